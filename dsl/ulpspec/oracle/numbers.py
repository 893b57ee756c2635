"""Exact numbers, and their encodings.

A number is mpmath's raw (sign, odd mantissa, exponent, bit count). mpmath has no signed zero and
one NaN, so a number without a mantissa stores one of the tags below in its exponent field.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from mpmath.libmp import MPZ

from ulpspec.model.types import Format, Integer, Scalar, SpecialEncodings

Number = tuple[int, int, int, Any]

ZERO, INF, NAN, SNAN = range(4)
RATIO = 4
"""A quotient with no finite binary expansion; the last field holds its two parts, whose
signs mean nothing."""
IRRATIONAL = 5
"""The last field holds a function from a precision to open bounds on the magnitude. An exact sum
whose terms are too far apart for one mantissa has this tag too."""

ONE: Number = (0, MPZ(1), 0, 1)


def make_special(tag: int, sign: int = 0) -> Number:
    """Return the zero, infinity or NaN that has `tag` and `sign`."""
    return (sign, 0, tag, 0)


def make_dyadic(mantissa: int, exponent: int = 0, zero_sign: int = 0) -> Number:
    """Return `mantissa * 2**exponent`. A zero result has the sign `zero_sign`."""
    if not mantissa:
        return (zero_sign, 0, ZERO, 0)
    trailing_zero_count = (mantissa & -mantissa).bit_length() - 1
    odd_mantissa = abs(mantissa) >> trailing_zero_count
    return (
        int(mantissa < 0),
        MPZ(odd_mantissa),
        exponent + trailing_zero_count,
        odd_mantissa.bit_length(),
    )


def make_ratio(sign: int, numerator: Number, denominator: Number) -> Number:
    """Return the exact quotient of two finite nonzero magnitudes, with `sign`."""
    quotient, residual = divmod(numerator[1], denominator[1])
    if residual:
        return (sign, 0, RATIO, (numerator, denominator))
    return (sign, quotient, numerator[2] - denominator[2], quotient.bit_length())


def from_fraction(value: Fraction | int) -> Number:
    """Return `value` as an exact number."""
    if not value:
        return make_special(ZERO)
    return make_ratio(int(value < 0), make_dyadic(value.numerator), make_dyadic(value.denominator))


def to_fraction(x: Number) -> Fraction:
    """Return the value of `x`, which is a zero, a finite number or a ratio."""
    sign, mantissa, exponent, parts = x
    if get_tag(x) == RATIO:
        return (-1 if sign else 1) * abs(to_fraction(parts[0]) / to_fraction(parts[1]))
    return Fraction(int(-mantissa if sign else mantissa)) * Fraction(2) ** int(exponent)


def floor(x: Number) -> int:
    """Return the floor of `x`: a zero, or a number with a mantissa and a moderate exponent."""
    sign, mantissa, exponent, _ = x
    signed = int(-mantissa if sign else mantissa)
    return signed << exponent if exponent >= 0 else signed >> -exponent


def get_exponent_bound(x: Number) -> int:
    """Return the least n with `abs(x) < 2**n`, for an `x` with a mantissa."""
    return int(x[2] + x[3])


def get_tag(x: Number) -> int | None:
    """Return the tag of `x`, or None if `x` has a mantissa."""
    return None if x[1] else x[2]


def is_nan(x: Number) -> bool:
    """Return whether `x` is a quiet or signalling NaN."""
    return not x[1] and NAN <= x[2] <= SNAN


def with_sign(x: Number, sign: int) -> Number:
    """Return `x` with its sign replaced by `sign`."""
    return (sign, x[1], x[2], x[3])


def negate(x: Number) -> Number:
    """Return `x` with its sign flipped."""
    return (1 - x[0], x[1], x[2], x[3])


@cache
def make_decoder(type: Scalar) -> Callable[[int], Number]:
    """Return a function from bit patterns of `type` to values; an integer is read as signed."""
    if isinstance(type, Integer):
        return lambda bits: make_dyadic(type.to_signed(bits))
    return _make_float_decoder(type)


@cache
def make_cached_decoder(type: Scalar) -> Callable[[int], Number]:
    """Return a decoder for `type` that caches its results.

    It is faster for operands that recur, as a test's do in every mode, and slower for others.
    """
    return lru_cache(maxsize=1 << 13)(make_decoder(type))


def _make_float_decoder(format: Format) -> Callable[[int], Number]:
    sign_shift, magnitude_mask = format.width - 1, format.sign_bit - 1
    field_bits, leading_bit = format.fraction_bits, 1 << (format.precision - 1)
    field_mask = (1 << field_bits) - 1
    max_bits = format.max_bits
    has_explicit_one = format.explicit_one
    precision, offset = format.precision, format.bias + format.precision - 1

    def decode(bits: int) -> Number:
        sign, magnitude = bits >> sign_shift, bits & magnitude_mask
        exponent = magnitude >> field_bits
        if has_explicit_one and exponent and not bits & leading_bit:
            return (sign, 0, SNAN, 0)  # the x87 rejects these as invalid operands
        if magnitude > max_bits:
            if magnitude == format.inf_bits:
                return (sign, 0, INF, 0)
            return (sign, 0, SNAN if format.quiet_bit & ~bits else NAN, 0)
        if exponent:
            mantissa = bits & field_mask | leading_bit
            if bits & 1:
                return (sign, MPZ(mantissa), exponent - offset, precision)
        elif magnitude:
            mantissa, exponent = magnitude, 1
        else:
            return (
                sign,
                0,
                NAN if sign and format.specials is SpecialEncodings.UNSIGNED_ZERO else ZERO,
                0,
            )
        trailing_zero_count = (mantissa & -mantissa).bit_length() - 1
        mantissa >>= trailing_zero_count
        return (sign, MPZ(mantissa), exponent - offset + trailing_zero_count, mantissa.bit_length())

    return decode
