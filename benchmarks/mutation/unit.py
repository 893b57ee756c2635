"""A soft-float unit in small steps, so that a fault can replace any one of them.

It shares no arithmetic with the oracle or the solvers. A value is a signed mantissa and an
exponent; a quotient or a root ends in a set bit if it is inexact.
"""

from math import isqrt

from ulpspec.model.modes import DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW, Rounding
from ulpspec.model.types import Format, Scalar

Value = tuple[int, int]
Result = tuple[int | None, int]
"""The bits, or None for any quiet NaN, and the flags."""

FINITE, INFINITE, QUIET, SIGNALING = range(4)
ARITY = {"fadd": 2, "fmul": 2, "fdiv": 2, "sqrt": 1, "fma": 3, "fptrunc": 1}
MAX_ALIGNMENT_SHIFT = 600
"""A term that lies further below another than this is only a sticky bit."""


def get_leading_exponent(x: Value) -> int:
    """Return the exponent of the leading bit of `x`."""
    return x[0].bit_length() + x[1] - 1


def copy_sign(magnitude: int, sign_source: int) -> int:
    """Return `magnitude` with the sign of `sign_source`."""
    return -magnitude if sign_source < 0 else magnitude


class SoftFloatUnit:
    """A soft-float implementation of one operation, whose methods faults replace by name."""

    def __init__(self, name: str, source: Scalar, format: Format, tiny_before: bool) -> None:
        self.name, self.source, self.format, self.tiny_before = name, source, format, tiny_before
        self.precision, self.mode = format.precision, Rounding.NEAREST
        self.low = format.emin - format.precision + 1

    def __call__(self, mode: Rounding, operands: tuple[int, ...]) -> Result:
        self.mode = mode
        if not isinstance(self.source, Format):
            return self.from_integer(operands[0])
        classes, signs, values = zip(*map(self.unpack, range(3), operands), strict=False)
        if QUIET in classes or SIGNALING in classes:
            return self.nan(classes)
        result: Result = getattr(self, self.name)(classes, signs, *values)
        return result

    def unpack(self, position: int, bits: int) -> tuple[int, int, Value]:
        source = self.source
        assert isinstance(source, Format)
        sign, one = -1 if bits & source.sign_bit else 1, 1 << source.fraction_bits
        exponent, fraction = divmod(bits & ~source.sign_bit, one)
        if exponent > 2 * source.bias:
            kind = QUIET if fraction & source.quiet_bit else SIGNALING if fraction else INFINITE
            return kind, sign, (sign * (fraction or 1), 0)
        unit = max(exponent, 1) - source.bias - source.fraction_bits
        shift = 0 if exponent else source.precision - fraction.bit_length()
        return FINITE, sign, (sign * (fraction | one * bool(exponent)) << shift, unit - shift)

    def nan(self, classes: tuple[int, ...]) -> Result:
        return None, INVALID * (SIGNALING in classes)

    def signed(self, sign: int, bits: int | None, flags: int = 0) -> Result:
        return (bits or 0) | self.format.sign_bit * (sign < 0), flags

    def from_integer(self, bits: int) -> Result:
        negative = self.name == "sitofp" and bits >> self.source.width - 1
        return self.round((bits - (negative << self.source.width), 0)) if bits else (0, 0)

    def fptrunc(self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value) -> Result:
        if INFINITE in classes:
            return self.signed(signs[0], self.format.inf_bits)
        return self.round(x) if x[0] else self.signed(signs[0], 0)

    def fadd(self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value, y: Value) -> Result:
        if INFINITE in classes:
            if FINITE not in classes and signs[0] != signs[1]:
                return None, INVALID
            return self.signed(signs[classes.index(INFINITE)], self.format.inf_bits)
        total = self.add(x, y) if x[0] and y[0] else x if x[0] else y
        return self.round(total) if total[0] else self.signed(self.zero_sign(*signs), 0)

    def zero_sign(self, first: int, second: int) -> int:
        return first if first == second else -1 if self.mode is Rounding.DOWNWARD else 1

    def add(self, x: Value, y: Value) -> Value:
        large, small = (x, y) if get_leading_exponent(x) >= get_leading_exponent(y) else (y, x)
        small = self.align(small, get_leading_exponent(large))
        unit = min(large[1], small[1])
        return (large[0] << large[1] - unit) + (small[0] << small[1] - unit), unit

    def align(self, small: Value, leading: int) -> Value:
        """Return the smaller term, given the exponent `leading` of the other's leading bit."""
        return (
            small
            if leading - get_leading_exponent(small) < MAX_ALIGNMENT_SHIFT
            else (copy_sign(1, small[0]), leading - MAX_ALIGNMENT_SHIFT)
        )

    def fmul(self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value, y: Value) -> Result:
        sign, zero = signs[0] * signs[1], not (x[0] and y[0])
        if INFINITE in classes:
            return (None, INVALID) if zero else self.signed(sign, self.format.inf_bits)
        return self.signed(sign, 0) if zero else self.round(self.product(x, y))

    def product(self, x: Value, y: Value) -> Value:
        return copy_sign(self.multiply(abs(x[0]), abs(y[0])), x[0] * y[0]), x[1] + y[1]

    def multiply(self, a: int, b: int) -> int:
        return a * b

    def fma(
        self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value, y: Value, z: Value
    ) -> Result:
        kind, zero = max(classes[:2]), not (x[0] and y[0])
        if kind == INFINITE and zero:
            return None, INVALID
        product = (0, 0) if zero else (1, 0) if kind == INFINITE else self.product(x, y)
        return self.fadd((kind, classes[2]), (signs[0] * signs[1], signs[2]), product, z)

    def fdiv(self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value, y: Value) -> Result:
        sign = signs[0] * signs[1]
        if FINITE not in classes or not (x[0] or y[0]):
            return None, INVALID
        if classes[0] == INFINITE or not y[0]:
            return self.signed(sign, self.format.inf_bits, DIVIDE_BY_ZERO * (classes[0] == FINITE))
        if classes[1] == INFINITE or not x[0]:
            return self.signed(sign, 0)
        extra = 3 * self.precision
        return self.round((sign * self.divide(abs(x[0]), abs(y[0]), extra), x[1] - y[1] - extra))

    def divide(self, a: int, b: int, extra: int) -> int:
        quotient, remainder = divmod(a << extra, b)
        return quotient | bool(remainder)

    def sqrt(self, classes: tuple[int, ...], signs: tuple[int, ...], x: Value) -> Result:
        if x[0] < 0:
            return None, INVALID
        if INFINITE in classes or not x[0]:
            return self.signed(signs[0], self.format.inf_bits if x[0] else 0)
        extra = 3 * self.precision
        return self.round((self.root(x[0] << (x[1] & 1), extra), (x[1] >> 1) - extra))

    def root(self, a: int, extra: int) -> int:
        root = isqrt(a << 2 * extra)
        return root | (root * root != a << 2 * extra)

    def goes_up(self, sign: int, kept: int, rest: int, half: int) -> bool:
        if self.mode is Rounding.NEAREST:
            return rest > half or (rest == half and bool(kept & 1))
        if self.mode is Rounding.NEAREST_AWAY:
            return rest >= half
        return rest > 0 and self.mode is (Rounding.UPWARD if sign > 0 else Rounding.DOWNWARD)

    def shorten(self, x: Value, unit: int) -> tuple[int, bool]:
        """Return the magnitude of `x` rounded to units of 2**`unit`, and whether it is inexact."""
        magnitude, shift = abs(x[0]), unit - x[1]
        if shift <= 0:
            return magnitude << -shift, False
        shift = min(shift, magnitude.bit_length() + 2)
        kept, remainder = magnitude >> shift, magnitude & (1 << shift) - 1
        return kept + self.goes_up(x[0], kept, remainder, 1 << shift - 1), remainder > 0

    def ulp(self, x: Value) -> int:
        return max(get_leading_exponent(x) - self.precision + 1, self.low)

    def tiny(self, x: Value) -> bool:
        if self.tiny_before or get_leading_exponent(x) != self.format.emin - 1:
            return get_leading_exponent(x) < self.format.emin
        return not self.shorten(x, self.low - 1)[0] >> self.precision

    def round(self, x: Value) -> Result:
        unit = self.ulp(x)
        kept, inexact = self.shorten(x, unit)
        bits = (unit - self.low << self.precision - 1) + kept
        if bits > self.format.max_bits:
            return self.overflow(x[0])
        return self.signed(x[0], bits, inexact * (INEXACT | UNDERFLOW * self.tiny(x)))

    def overflow(self, sign: int) -> Result:
        bits = self.format.max_bits + self.goes_up(sign, 1, 3, 2)
        return self.signed(sign, bits, OVERFLOW | INEXACT)
