"""Fast paths for round(a + b), round(a - b), round(a * b) and round(a / b).

The rounding of a normal result is inlined, because a call would double the cost.
"""

from collections.abc import Callable
from functools import partial

from ..definition import Function, Result
from ..encoding import Format
from ..environment import Environment
from ..flags import DIVIDE_BY_ZERO, INEXACT, INVALID
from ..rounding import ABOVE_HALF, BELOW_HALF, get_increment_table
from . import wide
from .layout import (
    SPECIAL_POWER,
    compute_increment,
    compute_sticky_increment,
    compute_tie_mask,
    get_decoding_tables,
    get_exponent_addends,
    get_power_limit,
    restrict_to_single_format,
)
from .scale import ExponentTables

InfinityHandler = Callable[[int, int, bool, bool], Result | None]
"""From two operands and whether each is infinite, to the result or None for an invalid one."""


def _make_special_handler(
    format: Format, general: Function, infinity_handler: InfinityHandler
) -> Function:
    """Return a function for two operands of which at least one is a NaN or an infinity."""
    inf, nan, mask = format.inf_bits, format.nan_bits, format.sign_bit - 1
    if not (inf and nan) or format.stores_one:
        return general
    quiet, invalid = (nan, 0), (nan, INVALID)

    def handle_special(a: int, b: int) -> Result:
        x, y = a & mask, b & mask
        if x > inf or y > inf:
            return invalid if inf < x < nan or inf < y < nan else quiet
        return infinity_handler(a, b, x == inf, y == inf) or invalid

    return handle_special


def _make_adder(env: Environment, format: Format, general: Function, negate: int) -> Function:
    shift, bases, powers, signs = get_decoding_tables(format)
    precision, offset, sign_bit = format.precision, format.offset, format.sign_bit
    pack, power_limit, ties = (
        env.get_packer(format),
        get_power_limit(format, env),
        compute_tie_mask(env),
    )
    second_signs, flip = signs[::-1] if negate else signs, negate * sign_bit
    zero_result = format.zeros[env.rounding == "downward"], 0

    # Beyond this gap, the smaller operand only decides which way the larger one is rounded.
    max_gap, drop_counts = precision + 1, range(precision + 3)
    adjustments = [
        (step[BELOW_HALF], step[4 + ABOVE_HALF] - 1) for step in get_increment_table(env.rounding)
    ]
    tables_by_sign = [
        (
            get_exponent_addends(format, sign),
            [compute_increment(env, sign, drop_count) for drop_count in drop_counts],
        )
        for sign in (0, 1)
    ]
    halves = [1 << drop_count >> 1 for drop_count in drop_counts]
    sticky_masks = [half - 1 for half in halves]

    def handle_infinity(a: int, b: int, a_is_inf: bool, b_is_inf: bool) -> Result | None:
        if not a_is_inf:
            return b ^ flip, 0
        return None if b_is_inf and a != b ^ flip else (a, 0)

    handle_special = _make_special_handler(format, general, handle_infinity)

    def add(a: int, b: int) -> Result:
        if type(a) is not int or type(b) is not int:
            return general(a, b)
        i, j = a >> shift, b >> shift
        if i < 0 or j < 0:
            return general(a, b)
        try:
            high, low = powers[i], powers[j]
        except IndexError:
            return general(a, b)
        sign, other_sign = signs[i], second_signs[j]
        if high >= low:
            if high == SPECIAL_POWER:
                return handle_special(a, b)
            gap = high - low
            if gap > max_gap and high < power_limit:
                if b == bases[j]:
                    return a, 0
                adjustment = adjustments[sign][0 if sign == other_sign else 1]
                return a + adjustment if adjustment else a, INEXACT
            x, y = a - bases[i] << gap, b - bases[j]
        else:
            if low == SPECIAL_POWER:
                return handle_special(a, b)
            gap, sign, other_sign = low - high, other_sign, sign
            if gap > max_gap and low < power_limit:
                if negate:
                    b ^= flip
                if a == bases[i]:
                    return b, 0
                adjustment = adjustments[sign][0 if sign == other_sign else 1]
                return b + adjustment if adjustment else b, INEXACT
            x, y, low = b - bases[j] << gap, a - bases[i], high
        if sign == other_sign:
            x += y
        elif gap or x > y:
            x -= y
        elif x == y:
            return zero_result
        else:
            x, sign = y - x, other_sign
        drop_count = x.bit_length() - precision
        power = low + drop_count
        if power < power_limit and gap <= max_gap:
            exponent_addends, increments = tables_by_sign[sign]
            if drop_count > 0:
                bits = (x + increments[drop_count] >> drop_count) + exponent_addends[power]
                if x & sticky_masks[drop_count]:
                    return bits, INEXACT
                return (bits & ties, INEXACT) if x & halves[drop_count] else (bits, 0)
            if power > 0 and x:
                return (x << -drop_count) + exponent_addends[power], 0
        return pack(sign, x, low - offset)

    return add


@restrict_to_single_format
def total(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(a + b)."""
    return _make_adder(env, format, general, negate=0)


@restrict_to_single_format
def difference(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(a - b)."""
    return _make_adder(env, format, general, negate=1)


@restrict_to_single_format
def product(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(a * b)."""
    shift, bases, powers, signs = get_decoding_tables(format)
    precision, sign_bit, inf = format.precision, format.sign_bit, format.inf_bits or 0
    pack, ties, offset = env.get_packer(format), compute_tie_mask(env), 2 * format.offset

    # Two significands from 1 to 2 give a short product, below 2, or a long one.
    scale = ExponentTables(env, format, divides=False)
    keys, range_results, long_start = scale.left_keys, scale.build_range_results(), 2 << 2 * shift
    short_addends = scale.build_addends(0, shift, lambda sign: compute_increment(env, sign, shift))
    long_addends = scale.build_addends(
        1, precision, lambda sign: compute_increment(env, sign, precision)
    )
    short_half, long_half = 1 << shift >> 1, 1 << shift
    short_sticky_mask, long_sticky_mask = short_half - 1, long_half - 1

    def handle_infinity(a: int, b: int, a_is_inf: bool, b_is_inf: bool) -> Result | None:
        return ((a ^ b) & sign_bit | inf, 0) if a % sign_bit and b % sign_bit else None

    handle_special = _make_special_handler(format, general, handle_infinity)

    def multiply(a: int, b: int) -> Result:
        if type(a) is not int or type(b) is not int:
            return general(a, b)
        i, j = a >> shift, b >> shift
        if i < 0 or j < 0:
            return general(a, b)
        try:
            key = keys[i] + keys[j]
        except IndexError:
            return general(a, b)
        if (addend := short_addends[key]) is not None:
            x = (a - bases[i]) * (b - bases[j])
            if x < long_start:
                bits = x + addend >> shift
                if x & short_sticky_mask:
                    return bits, INEXACT
                return (bits & ties, INEXACT) if x & short_half else (bits, 0)
            bits = x + long_addends[key] >> precision
            if x & long_sticky_mask:
                return bits, INEXACT
            return (bits & ties, INEXACT) if x & long_half else (bits, 0)
        if result := range_results[key]:
            return result
        if (power := powers[i] + powers[j]) > SPECIAL_POWER:
            return handle_special(a, b)
        return pack(signs[i] ^ signs[j], (a - bases[i]) * (b - bases[j]), power - offset)

    return (
        wide.make_multiplier(env, format, multiply) if wide.is_applicable(env, format) else multiply
    )


@restrict_to_single_format
def quotient(env: Environment, format: Format, general: Function) -> Function:
    """Return the fast path for round(a / b)."""
    shift, bases, powers, signs = get_decoding_tables(format)
    precision, sign_bit, inf = format.precision, format.sign_bit, format.inf_bits or 0
    pack, long_shift, max_shift = env.get_packer(format), precision + 1, 2 * precision + 2

    # A normal quotient is never a tie, so one extra bit and the remainder decide.
    scale = ExponentTables(env, format, divides=True)
    dividend_keys, divisor_keys, range_results = (
        scale.left_keys,
        scale.right_keys,
        scale.build_range_results(),
    )
    short_addends, long_addends = (
        scale.build_addends(n, 1, partial(compute_sticky_increment, env)) for n in (0, 1)
    )

    def handle_infinity(a: int, b: int, a_is_inf: bool, b_is_inf: bool) -> Result | None:
        return None if a_is_inf and b_is_inf else ((a ^ b) & sign_bit | inf * a_is_inf, 0)

    handle_special = _make_special_handler(format, general, handle_infinity)

    def divide(a: int, b: int) -> Result:
        if type(a) is not int or type(b) is not int:
            return general(a, b)
        i, j = a >> shift, b >> shift
        if i < 0 or j < 0:
            return general(a, b)
        try:
            key = dividend_keys[i] + divisor_keys[j]
        except IndexError:
            return general(a, b)
        if (addend := short_addends[key]) is not None:
            x, y = a - bases[i], b - bases[j]
            if x < y:
                x, remainder = divmod(x << long_shift, y)
            else:
                x, remainder = divmod(x << precision, y)
                addend = long_addends[key]
            # An exact quotient leaves out the increment, in the last two bits.
            return (x + addend >> 1, INEXACT) if remainder else (x + (addend & -4) >> 1, 0)
        if result := range_results[key]:
            return result
        dividend_power, divisor_power = powers[i], powers[j]
        if dividend_power == SPECIAL_POWER or divisor_power == SPECIAL_POWER:
            return handle_special(a, b)
        x, y, sign = a - bases[i], b - bases[j], signs[i] ^ signs[j]
        if not y:
            return (sign * sign_bit | inf, DIVIDE_BY_ZERO) if x and inf else general(a, b)
        x, remainder = divmod(x << max_shift, y)
        return pack(sign, x | 1 if remainder else x, dividend_power - divisor_power - max_shift)

    return wide.make_divider(env, format, divide) if wide.is_applicable(env, format) else divide
