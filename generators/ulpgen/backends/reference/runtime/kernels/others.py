"""Fast paths for round(a * b + c) and round(sqrt(a)) on finite operands."""

from math import isqrt

from ..definition import Function, Result
from ..encoding import Format
from ..environment import Environment
from ..flags import INEXACT
from .layout import (
    SPECIAL_POWER,
    compute_increment,
    compute_sticky_increment,
    get_decoding_tables,
    get_exponent_addends,
    get_power_limit,
    restrict_to_single_format,
)


@restrict_to_single_format
def fused(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(a * b + c)."""
    shift, bases, powers, signs = get_decoding_tables(format)
    pack, offset, precision = env.get_packer(format), format.offset, format.precision
    power_limit, drop_limit = get_power_limit(format, env), 4 * precision
    tables_by_sign = [
        (
            get_exponent_addends(format, sign),
            [compute_increment(env, sign, drop_count) for drop_count in range(drop_limit)],
        )
        for sign in (0, 1)
    ]
    sticky_masks = [(1 << drop_count >> 1) - 1 for drop_count in range(drop_limit)]

    def multiply_add(a: int, b: int, c: int) -> Result:
        if not type(a) is type(b) is type(c) is int:
            return general(a, b, c)
        i, j, k = a >> shift, b >> shift, c >> shift
        if i < 0 or j < 0 or k < 0:
            return general(a, b, c)
        try:
            power, unit = powers[i] + powers[j], powers[k]
        except IndexError:
            return general(a, b, c)
        if power >= SPECIAL_POWER or unit == SPECIAL_POWER:
            return general(a, b, c)
        x, y, sign = (a - bases[i]) * (b - bases[j]), c - bases[k], signs[k]
        if (gap := power - offset - unit) >= 0:
            x <<= gap
        else:
            y, unit = y << -gap, unit + gap
        if signs[i] ^ signs[j] == sign:
            x += y
        elif x < y:
            x = y - x
        else:
            x, sign = x - y, 1 - sign
        drop_count = x.bit_length() - precision
        if (
            0 < drop_count < drop_limit
            and 0 < (power := unit + drop_count) < power_limit
            and x & sticky_masks[drop_count]
        ):
            exponent_addends, increments = tables_by_sign[sign]
            return (x + increments[drop_count] >> drop_count) + exponent_addends[power], INEXACT
        return pack(sign, x, unit - offset) if x else general(a, b, c)

    return multiply_add


@restrict_to_single_format
def root(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(sqrt(a))."""
    shift, bases, powers, _ = get_decoding_tables(format)
    pack, bias, power_limit = env.get_packer(format), format.bias, get_power_limit(format, env)
    one, sign_bit, extra = format.one, format.sign_bit, format.precision + 1

    # A root is never a tie, so one extra bit and whether it is exact decide.
    inexact_addends = get_exponent_addends(format, 0, 1, compute_sticky_increment(env, 0))

    def square_root(a: int) -> Result:
        if (
            type(a) is int
            and one <= a < sign_bit
            and (power := powers[i := a >> shift]) != SPECIAL_POWER
        ):
            power += bias
            x = isqrt(square := a - bases[i] << extra + (power & 1))
            if x * x == square:
                return pack(0, x, (power >> 1) - bias - shift - 1)
            if 1 < power < 2 * power_limit:
                return x + inexact_addends[power >> 1] >> 1, INEXACT
            return pack(0, x + x + 1, (power >> 1) - bias - shift - 2)
        return general(a)

    return square_root
