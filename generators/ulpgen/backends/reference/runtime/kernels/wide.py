"""Products and quotients of normal numbers in a format such as fp128, without tables.

With so many exponents the tables exceed the processor's cache, and arithmetic is faster.
"""

from ..definition import Function, Result
from ..encoding import Format
from ..environment import Environment
from ..flags import INEXACT
from .layout import compute_increment, compute_sticky_increment, get_power_limit


def is_applicable(env: Environment, format: Format) -> bool:
    """Return whether this module's fast paths apply to `format` in `env`."""
    return (
        format.exponent_bits > 12 and format.specials == "ieee" and get_power_limit(format, env) > 0
    )


def make_multiplier(env: Environment, format: Format, fallback: Function) -> Function:
    """Return a function that multiplies normal operands, and passes others to `fallback`."""
    precision, one, bias, offset = format.precision, format.one, format.bias, 2 * format.offset
    shift, mask, count = precision - 1, one - 1, 1 << format.exponent_bits
    pack, power_limit, long_start = (
        env.get_packer(format),
        get_power_limit(format, env),
        2 * one * one,
    )
    increments = [compute_increment(env, sign, precision) for sign in (0, 1)]

    def multiply(a: int, b: int) -> Result:
        if type(a) is int and type(b) is int:
            i, j, sign = a >> shift, b >> shift, 0
            if i >= count:
                i, sign = i - count, 1
            if j >= count:
                j, sign = j - count, 1 - sign
            if i > 0 and j > 0 and i <= power_limit and j <= power_limit:
                x, head = (a & mask | one) * (b & mask | one), i + j - bias
                if x < long_start:
                    x, head = x + x, head - 1
                if head >= 0 and head < power_limit - 1 and x & mask:
                    high_bits = (head + count if sign else head) << shift
                    return (x + increments[sign] >> precision) + high_bits, INEXACT
                return pack(sign, x, head + bias - offset)
        return fallback(a, b)

    return multiply


def make_divider(env: Environment, format: Format, fallback: Function) -> Function:
    """Return a function that divides normal operands, and passes others to `fallback`."""
    precision, one, bias = format.precision, format.one, format.bias
    shift, mask, count, long_shift = (
        precision - 1,
        one - 1,
        1 << format.exponent_bits,
        precision + 1,
    )
    pack, power_limit = env.get_packer(format), get_power_limit(format, env)
    increments = [compute_sticky_increment(env, sign) for sign in (0, 1)]

    def divide(a: int, b: int) -> Result:
        if type(a) is int and type(b) is int:
            i, j, sign = a >> shift, b >> shift, 0
            if i >= count:
                i, sign = i - count, 1
            if j >= count:
                j, sign = j - count, 1 - sign
            if i > 0 and j > 0 and i <= power_limit and j <= power_limit:
                x, y, head = a & mask | one, b & mask | one, i - j + bias - 1
                if x < y:
                    x, head = x + x, head - 1
                x, remainder = divmod(x << precision, y)
                if head >= 0 and head < power_limit - 1 and remainder:
                    high_bits = (head + count if sign else head) << shift
                    return (x + increments[sign] >> 1) + high_bits, INEXACT
                return pack(sign, x + x + 1 if remainder else x + x, head + 1 - bias - long_shift)
        return fallback(a, b)

    return divide
