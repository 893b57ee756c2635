"""Emulates IEEE 754 arithmetic with MPFR: maps operand bits to result bits and flags."""

from functools import cache

import gmpy2

from ulpspec.model.modes import DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW
from ulpspec.model.types import Format

WIDE_CONTEXT = gmpy2.context(precision=1024)
MODES = {
    "tonearest": gmpy2.RoundToNearest,
    "tonearestaway": gmpy2.RoundToNearest,
    "towardzero": gmpy2.RoundToZero,
    "odd": gmpy2.RoundToZero,
    "downward": gmpy2.RoundDown,
    "upward": gmpy2.RoundUp,
}


@cache
def get_format_context(format, mode, extra_bits=0):
    precision = format.precision + extra_bits
    limits = {"emin": format.emin - precision + 2, "emax": format.emax + 1}
    return gmpy2.context(precision=precision, round=mode, subnormalize=True, **limits)


@cache
def get_unbounded_context(format, mode):
    return gmpy2.context(precision=format.precision, round=mode)


def decode(type, bits):
    if not isinstance(type, Format):
        return type.to_signed(bits)
    exponent, fraction = divmod(type.to_rank(bits), one := 1 << type.precision - 1)
    if exponent > type.emax + type.bias:
        x = gmpy2.nan() if fraction else gmpy2.inf()
    else:
        significand = gmpy2.mpfr(fraction + one * bool(exponent), type.precision)
        power = max(exponent, 1) - type.bias - type.precision + 1
        x = get_unbounded_context(type, 0).mul(significand, WIDE_CONTEXT.exp2(power))
    return get_unbounded_context(type, 0).minus(x) if bits & type.sign_bit else x


def encode(format, x):
    sign = format.sign_bit * gmpy2.is_signed(x)
    if not gmpy2.is_regular(x):
        return None if gmpy2.is_nan(x) else sign | format.inf_bits * gmpy2.is_infinite(x)
    significand, power = map(int, x.as_mantissa_exp())
    binade = max(gmpy2.get_exp(x) - 1, format.emin)
    shift = power - binade + format.precision - 1
    steps = abs(significand) << shift if shift >= 0 else abs(significand) >> -shift
    return sign | format.from_rank((binade - format.emin << format.precision - 1) + steps)


def evaluate_in_format(function, format, rounding, values):
    """Return the bits and flags of `function(context, *values)` in `format`.

    Tininess is detected after rounding.
    """

    def call_in_context(context):
        context.clear_flags()
        return function(context, *values)

    mode = MODES[rounding]
    if rounding == "tonearestaway":
        # MPFR lacks this mode. It differs from nearest-even only where one more bit is exact.
        call_in_context(extended_context := get_format_context(format, mode, 1))
        mode = mode if extended_context.inexact else gmpy2.RoundAwayZero
    result = call_in_context(context := get_format_context(format, mode))
    if (bits := encode(format, result)) is None:
        return None, INVALID * (not any(value != value for value in values))
    flags = INEXACT * context.inexact | OVERFLOW * context.overflow
    if flags & INEXACT and format.to_rank(bits) <= 1 << format.precision - 1:
        if rounding == "tonearestaway":
            mode = gmpy2.RoundToNearest  # both modes round a tie just below min_normal up
        is_tiny = (
            gmpy2.cmp_abs(
                call_in_context(get_unbounded_context(format, mode)), WIDE_CONTEXT.exp2(format.emin)
            )
            < 0
        )
        flags |= UNDERFLOW * is_tiny
    if rounding == "odd" and flags & INEXACT:
        bits |= 1
    return bits, flags | DIVIDE_BY_ZERO * context.divzero
