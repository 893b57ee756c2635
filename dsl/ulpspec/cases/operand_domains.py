"""The values that a floating-point or integer operand can represent."""

from collections.abc import Sequence
from fractions import Fraction

from ulpspec.cases.seeded_random import SeededRandom
from ulpspec.model.types import Format, Scalar, SpecialEncodings

Dyadic = tuple[int, int]
"""A signed mantissa, and the power of two that multiplies it."""
Operands = tuple[int, ...]
ClassifiedInputs = dict[Operands, str]
"""Inputs, each with its kind."""


class OperandDomain:
    """The values of `sign * 2**shift * x` for every finite `x` of a type."""

    def __init__(self, type: Scalar, unsigned: bool = False, sign: int = 1, shift: int = 0) -> None:
        self.type, self.unsigned, self.sign, self.shift = type, unsigned, sign, shift
        if isinstance(type, Format):
            self.precision, low, high = type.precision, type.emin - type.precision + 1, type.emax
        else:
            self.precision, low, high = type.width, 0, type.width - 1
        self.low, self.high = low + shift, high + shift
        """The exponents of the lowest and the highest bit that a value can have."""

    def encode(self, mantissa: int, exponent: int = 0) -> int | None:
        """Return the operand bits for `mantissa * 2**exponent`, or None if not representable."""
        type, negative, magnitude = self.type, mantissa * self.sign < 0, abs(mantissa)
        if not magnitude:
            return 0
        top = exponent + magnitude.bit_length() - 1
        if top > self.high:
            return None
        unit = top - self.precision + 1
        if unit < self.low:
            unit = self.low
        if exponent >= unit:
            magnitude <<= exponent - unit
        elif top < unit or magnitude & (1 << unit - exponent) - 1:
            return None
        else:
            magnitude >>= unit - exponent
        if isinstance(type, Format):
            bits = (unit - self.low << self.precision - 1) + magnitude
            if type.explicit_one:
                bits = type.from_rank(bits)
            return None if bits > type.max_bits else bits | type.sign_bit if negative else bits
        number = -magnitude if negative else magnitude
        bits = number % (1 << type.width)
        return bits if number == (bits if self.unsigned else type.to_signed(bits)) else None

    def truncate_value(self, mantissa: int, exponent: int) -> Dyadic:
        """Return `mantissa * 2**exponent` without the low bits that the type cannot hold."""
        excess = max(mantissa.bit_length() - self.precision, self.low - exponent, 0)
        kept = abs(mantissa) >> excess
        return -kept if mantissa < 0 else kept, exponent + excess

    def draw_value(self, rng: SeededRandom, top: int, sign: int = 0) -> Dyadic:
        """Return a value whose leading bit is at `top`, or as near as the range allows."""
        top = min(max(top, self.low), self.high)
        length = min(self.precision, top - self.low + 1)
        return (sign or rng.draw_sign()) * rng.draw_significand(length), top - length + 1

    def list_neighbours(self, value: Fraction | int, steps: int = 1) -> list[int]:
        """Return the encodings within `steps` of `value`, clamped to the largest number."""
        top, bottom = abs(value.numerator), value.denominator
        shift = self.precision + bottom.bit_length()
        mantissa, exponent = self.truncate_value((top << shift) // bottom, -shift)
        sign = -1 if value < 0 else 1
        if not isinstance(self.type, Format):
            near = (sign * (mantissa << exponent) + step for step in range(-steps, steps + 1))
            return [bits for number in near if (bits := self.encode(number)) is not None]
        bits = self.encode(mantissa, exponent)
        rank = self.type.to_rank(self.type.max_bits if bits is None else bits)
        ranks = range(max(rank - steps, 0), min(rank + steps, self.type.max_rank) + 1)
        return [apply_sign(self.type, self.type.from_rank(rank), sign) for rank in ranks]


def encode_operands(domains: Sequence[OperandDomain], values: Sequence[Dyadic]) -> Operands | None:
    """Return the operand bits for `values`, or None if any is not representable."""
    row = []
    for domain, (mantissa, exponent) in zip(domains, values, strict=True):
        if (bits := domain.encode(mantissa, exponent)) is None:
            return None
        row.append(bits)
    return tuple(row)


def apply_sign(type: Scalar, bits: int, sign: int) -> int:
    """Return `bits` negated if `sign` is negative and `type` has the negated value."""
    if sign > 0:
        return bits
    if not isinstance(type, Format):
        return -bits % (1 << type.width)
    if type.specials is SpecialEncodings.UNSIGNED_ZERO and not bits & ~type.sign_bit:
        return bits
    return bits ^ type.sign_bit


def get_leading_exponent(value: Dyadic) -> int:
    """Return the exponent of the leading bit of `value`."""
    return value[0].bit_length() + value[1] - 1


def strip_trailing_zeros(mantissa: int, exponent: int) -> Dyadic:
    """Return `mantissa * 2**exponent` with an odd mantissa, unless it is zero."""
    zeros = (mantissa & -mantissa or 1).bit_length() - 1
    return mantissa >> zeros, exponent + zeros


def subtract_dyadics(x: Dyadic, y: Dyadic) -> Dyadic:
    """Return the exact value of `x - y`."""
    unit = min(x[1], y[1])
    return (x[0] << x[1] - unit) - (y[0] << y[1] - unit), unit
