"""Fast paths for round(a) from a format or an integer, and integral(a) as an integer."""

from ..definition import FastPathFactory, Function, Result
from ..encoding import Format, Type
from ..environment import Environment
from ..flags import INEXACT
from ..rounding import get_increment_table, shift_and_round
from .layout import (
    SPECIAL_POWER,
    compute_increment,
    compute_tie_mask,
    get_decoding_tables,
    get_power_limit,
    is_tabulated,
)

_MAX_TABULATED_BITS = 256
"""The greatest bit length of an integer that has a table entry."""


def conversion(env: Environment, result: Type, source: Type, general: Function) -> Function:
    """Return the fast path for round(a) from another format or a signed integer."""
    assert isinstance(result, Format)
    if not isinstance(source, Format):
        return _make_integer_converter(env, result, source, general, 1 << source.width - 1)
    if not is_tabulated(source):
        return general
    shift, bases, powers, signs = get_decoding_tables(source)
    offset, end = source.offset, 1 << source.width
    pack, ties, power_limit = (
        env.get_packer(result),
        compute_tie_mask(env),
        get_power_limit(result, env),
    )
    drop_count, rebias = source.precision - result.precision, result.bias - source.bias
    extra, sticky_mask, half = (
        max(-drop_count, 0),
        (1 << max(drop_count - 1, 0)) - 1,
        1 << max(drop_count, 0) >> 1,
    )

    def compute_addend(base: int, power: int, sign: int) -> int:
        high_bits = sign * result.sign_bit + (power + rebias - 1) * result.one
        if drop_count <= 0:
            return high_bits - (base << extra)
        return (high_bits << drop_count) - base + compute_increment(env, sign, drop_count)

    # Between normal numbers, the head alone decides what to add.
    normal = {
        head: compute_addend(bases[head], power, signs[head])
        for head, power in enumerate(powers)
        if 1 < power < SPECIAL_POWER and 0 < power + rebias < power_limit
    }

    def convert(a: int) -> Result:
        if type(a) is not int:
            return general(a)
        if (normal_addend := normal.get(i := a >> shift)) is not None:
            if drop_count <= 0:
                return (a << extra) + normal_addend, 0
            if a & sticky_mask:
                return a + normal_addend >> drop_count, INEXACT
            return (
                (a + normal_addend >> drop_count & ties, INEXACT)
                if a & half
                else (a + normal_addend >> drop_count, 0)
            )
        if 0 <= a < end and powers[i] != SPECIAL_POWER:
            return pack(signs[i], a - bases[i], powers[i] - offset)
        return general(a)

    return convert


def unsigned_conversion(
    env: Environment, result: Type, source: Type, general: Function
) -> Function:
    """Return the fast path for round(a) from an unsigned integer."""
    assert isinstance(result, Format)
    return _make_integer_converter(env, result, source, general, 1 << source.width)


def _make_integer_converter(
    env: Environment, result: Format, source: Type, general: Function, first_negative: int
) -> Function:
    pack, end, power_limit = env.get_packer(result), 1 << source.width, get_power_limit(result, env)

    def compute_entry(sign: int, length: int) -> tuple[int, int, int] | None:
        """Return the count of bits to drop, the addend and the sticky mask, or None."""
        drop_count, power = length - result.precision, length - 1 + result.bias
        if not (0 < length <= _MAX_TABULATED_BITS and 0 < power < power_limit):
            return None
        addend = sign * result.sign_bit + (power - 1) * result.one
        if drop_count <= 0:
            return drop_count, addend, 0
        return (
            drop_count,
            (addend << drop_count) + compute_increment(env, sign, drop_count),
            (1 << drop_count - 1) - 1,
        )

    entries = [
        [compute_entry(sign, length) for length in range(source.width + 1)] for sign in (0, 1)
    ]

    def convert(n: int) -> Result:
        if type(n) is not int or not 0 <= n < end:
            return general(n)
        sign = 0
        if n >= first_negative:
            sign, n = 1, end - n
        if entry := entries[sign][n.bit_length()]:
            drop_count, addend, sticky_mask = entry
            if drop_count <= 0:
                return (n << -drop_count) + addend, 0
            if n & sticky_mask:
                return n + addend >> drop_count, INEXACT
        return pack(sign, n, 0)

    return convert


def to_integer(rounding: str | None, *, signed: bool, inexact: bool) -> FastPathFactory:
    """Return a factory of fast paths for numbers well inside the integer's range.

    If `rounding` is None, the environment's mode applies.
    """

    def specialise(env: Environment, result: Type, source: Type, general: Function) -> Function:
        if not (isinstance(source, Format) and is_tabulated(source) and result.width > 1):
            return general
        shift, bases, powers, signs = get_decoding_tables(source)
        offset, end, inexact_flag = source.offset, 1 << result.width, INEXACT * inexact
        by_sign, power_limit = (
            get_increment_table(rounding or env.rounding),
            source.bias + result.width - 2,
        )
        operand_limit = source.sign_bit << signed

        def convert(a: int) -> Result:
            if type(a) is not int or not 0 <= a < operand_limit:
                return general(a)
            if (power := powers[i := a >> shift]) >= power_limit:
                return general(a)
            x, drop_count, flags = a - bases[i], offset - power, 0
            if drop_count <= 0:
                n = x << -drop_count
            elif (n := x >> drop_count) << drop_count != x:
                n, flags = shift_and_round(x, drop_count, by_sign[signs[i]]), inexact_flag
            return end - n if signs[i] and n else n, flags

        return convert

    return specialise
