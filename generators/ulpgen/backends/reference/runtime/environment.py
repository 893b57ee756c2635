"""The floating-point environment, and the primitives that depend on it."""

from functools import reduce
from typing import NamedTuple

from .encoding import Format, Value
from .flags import INVALID
from .number import ONE, Number, add, extract_leading_bits, number, propagate_nan
from .reals import REFINED_PRECISION, find_sign, get_expansion, iterate_precisions, split_terms
from .rounding import (
    TIE,
    Packer,
    encode_infinity,
    get_increment_table,
    make_packer,
    shift_and_round,
)

_OUT_OF_RANGE = 1 << 20
"""An exponent outside the range of every format."""


class Environment(NamedTuple):
    """The rounding mode, the tininess rule and the denormal modes."""

    rounding: str = "tonearest"
    tininess: str = "after"
    denormal_inputs: str = "ieee"
    denormal_outputs: str = "ieee"

    def using(self, rounding: str) -> Environment:
        """Return a copy with the rounding mode `rounding`."""
        return Environment(rounding, self.tininess, self.denormal_inputs, self.denormal_outputs)

    def add(self, x: Number, y: Number) -> Number:
        """Return the exact sum of `x` and `y`. The mode decides only the sign of x - x."""
        return add(x, y, int(self.rounding == "downward"))

    def subtract(self, x: Number, y: Number) -> Number:
        return self.add(x, -y)

    def integral(self, x: Number) -> Number:
        """Round `x` to an integer with the same sign, without raising inexact."""
        if x.is_nan:
            return propagate_nan(x).raising(x.flags)
        if x.is_integer if x.bounds else x.exponent >= 0:
            return x
        increments = get_increment_table(self.rounding)[x.sign]
        if x.bounds:
            rounded = _round_terms(abs(x), increments).with_sign(x.sign)
        else:
            rounded = Number(x.sign, shift_and_round(x.numerator, -x.exponent, increments))
        rounded.flags = x.flags
        return rounded

    def round(self, format: Format, x: Number, saturate: bool = False) -> Value:
        """Round `x` to `format`. With `saturate`, overflow gives the largest finite number."""
        if x.is_finite:
            significand, exponent = _truncate_with_sticky_bit(x, format.precision + 2)
            bits, flags = self.get_packer(format, saturate)(x.sign, significand, exponent)
        elif x.is_inf:
            bits = encode_infinity(format, x.sign, saturate)
            flags = 0 if format.inf_bits or saturate else INVALID
        else:
            bits = format.nan_bits or 0
            flags = INVALID if x.is_snan or format.nan_bits is None else 0
        return format.decode(bits, x.flags | flags)

    def saturate(self, format: Format, x: Number) -> Value:
        """Round `x` to `format`, clamping overflow to the largest finite number."""
        return self.round(format, x, saturate=True)

    def get_packer(self, format: Format, saturate: bool = False) -> Packer:
        """Return the function that rounds to `format` in this environment."""
        return make_packer(format, self.rounding, self.tininess, self.denormal_outputs, saturate)

    def flush_input(self, x: Value) -> Value:
        """Return the operand `x`, flushed to zero if it is subnormal."""
        format = x.type
        if not (isinstance(format, Format) and x.is_subnormal):
            return x
        return format.decode(format.zeros[x.sign] if self.denormal_inputs == "preserve-sign" else 0)


def _round_terms(x: Number, increments: list[int]) -> Number:
    """Round `x`, a positive non-integer sum of distant terms, to an integer."""
    integer_part = reduce(add, map(Environment("towardzero").integral, split_terms(x)))
    if integer_part > x:
        integer_part = add(integer_part, -ONE)
    remainder = TIE + (x.compare(add(integer_part, number(1, 1, -1))) or 0)
    return add(integer_part, number(increments[4 * integer_part.is_odd + remainder]))


def _truncate_with_sticky_bit(x: Number, count: int) -> tuple[int, int]:
    """Return a significand and an exponent that round as `x` does, using a sticky bit."""
    if not x.bounds:
        if x.denominator == 1:
            return x.numerator, x.exponent
        bits, exponent, sticky = extract_leading_bits(x, count)
        return bits << 1 | sticky, exponent - 1
    for precision in iterate_precisions():
        low, high = x.bounds(precision)
        if low.numerator and low.size > _OUT_OF_RANGE:
            return 1, _OUT_OF_RANGE
        if high.numerator and high.size < -_OUT_OF_RANGE:
            return 1, -_OUT_OF_RANGE
        if low.numerator:
            bits, exponent, _ = extract_leading_bits(low, count)
            if high <= (boundary := Number(0, bits + 1, exponent)):
                return bits << 1 | 1, exponent - 1
            is_refined = precision > REFINED_PRECISION and high <= Number(0, bits + 2, exponent)
            if is_refined and x.bounds.expansion and (subtrahend := get_expansion(-boundary)):
                return 2 * bits + 2 + find_sign(x.bounds.expansion.add(subtrahend)), exponent - 1
    raise AssertionError("the precision iterator must raise Undecided when exhausted")
