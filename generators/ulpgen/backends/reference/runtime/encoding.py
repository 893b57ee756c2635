"""Floating-point formats, integer types, and the values that their bit patterns encode."""

from functools import cache
from typing import Literal, Self

from .exact import wrap_integer
from .number import INFINITE, QUIET, RATIONAL, SIGNALLING, Number, number


class Value(Number):
    """A number as a type encodes it. An integer is read as signed."""

    __slots__ = ("bits", "type")

    def __init__(
        self, type: Type, bits: int, sign: int, numerator: int, exponent: int, kind: int, flags: int
    ) -> None:
        self.type, self.bits, self.flags = type, bits, flags
        self.sign, self.numerator, self.exponent = sign, numerator, exponent
        self.kind, self.denominator, self.bounds = kind, 1, None

    def copy(self) -> Self:
        return type(self)(
            self.type, self.bits, self.sign, self.numerator, self.exponent, self.kind, 0
        )

    @property
    def unsigned(self) -> Number:
        """The bit pattern, as a number."""
        pattern = Number(0, self.bits)
        pattern.flags = self.flags
        return pattern

    @property
    def is_normal(self) -> bool:
        return self.numerator > 0 and not self.is_subnormal

    @property
    def is_subnormal(self) -> bool:
        return isinstance(self.type, Format) and 0 < self.numerator < self.type.one

    def flip_sign(self) -> Value:
        return self.copy_sign(-self)

    def clear_sign(self) -> Value:
        return self.copy_sign(abs(self))

    def copy_sign(self, source: Number) -> Value:
        """Return this value with the sign bit of `source`.

        An unsigned zero and the NaN of its format are unchanged.
        """
        format, bits = self.type, self.bits
        assert isinstance(format, Format)
        if self.sign != source.sign and (self.numerator or format.specials != "unsigned_zero"):
            bits ^= format.sign_bit
        return format.decode(bits, self.flags | source.flags)


class Type:
    """The base of formats and integer types. `suffix` is its name in operations, as `f32`."""

    suffix: str
    width: int
    max: Number

    def decode(self, bits: int, flags: int = 0) -> Value:
        raise NotImplementedError

    def from_bits(self, x: Number) -> Value:
        """Return the value whose bit pattern is the low bits of the integer `x`."""
        return self.decode(wrap_integer(x, self.width), x.flags)

    def from_truth(self, truth: bool) -> Value:
        return self.decode(int(truth))

    def __repr__(self) -> str:
        return self.suffix


class Integer(Type):
    """A two's complement integer type."""

    def __init__(self, width: int) -> None:
        self.suffix, self.width = f"i{width}", width
        half = 1 << width - 1
        self.min, self.max, self.umax = number(-half), number(half - 1), number(2 * half - 1)

    def decode(self, bits: int, flags: int = 0) -> Value:
        sign = bits >> self.width - 1
        return Value(self, bits, sign, (1 << self.width) - bits if sign else bits, 0, 0, flags)


@cache
def integer(width: int) -> Integer:
    """Return the unique integer type of `width` bits."""
    return Integer(width)


BOOLEAN = integer(1)


class Format(Type):
    """A binary floating-point format.

    `specials` says which encodings are not numbers: with `ieee`, the top exponent's; with `nan`,
    all ones; with `unsigned_zero`, that of -0. A magnitude's *rank* counts its steps above zero,
    and is its encoding unless the leading bit is stored.
    """

    def __init__(
        self,
        suffix: str,
        exponent_bits: int,
        precision: int,
        bias: int,
        specials: Literal["ieee", "nan", "unsigned_zero", "none"] = "ieee",
        stores_one: bool = False,
    ) -> None:
        self.suffix, self.exponent_bits, self.precision = suffix, exponent_bits, precision
        self.bias, self.specials, self.stores_one = bias, specials, stores_one
        self.field_bits = precision - 1 + stores_one
        self.width = 1 + exponent_bits + self.field_bits
        self.sign_bit = 1 << self.width - 1
        self.one = one = 1 << precision - 1
        self.offset = bias + precision - 1
        """A number is its significand times `2**(biased exponent - offset)`."""

        self.max_rank = (one << exponent_bits) - 1 - {"ieee": one, "nan": 1}.get(specials, 0)
        self.max_bits = self.from_rank(self.max_rank)
        self.zeros = (0, 0 if specials == "unsigned_zero" else self.sign_bit)
        self.inf_bits = self.from_rank(self.max_rank + 1) if specials == "ieee" else None
        self.nan_bits = None if specials == "none" else self.max_bits + 1
        if self.inf_bits:
            self.nan_bits = self.inf_bits | one >> 1

        self.emin, self.emax = 1 - bias, self.max_rank // one - bias
        self.max = self.decode(self.max_bits)
        self.min_normal, self.min_subnormal = self.decode(self.from_rank(one)), self.decode(1)
        self.epsilon = number(1, 1, 1 - precision)

    def from_rank(self, rank: int) -> int:
        """Return the encoding of the magnitude that is `rank` steps above zero."""
        biased = rank >> self.precision - 1
        return rank + (biased + 1) * self.one if self.stores_one and biased else rank

    def decode(self, bits: int, flags: int = 0) -> Value:
        """Return the value that `bits` encodes, with `flags`."""
        sign, magnitude = bits >> self.width - 1, bits & self.sign_bit - 1
        biased = magnitude >> self.field_bits
        significand = magnitude - (biased << self.field_bits)
        if self.stores_one and biased and significand < self.one:
            kind = SIGNALLING  # the x87 rejects these as invalid operands
        elif magnitude <= self.max_bits and (magnitude or bits in self.zeros):
            significand, biased = (significand | self.one, biased) if biased else (significand, 1)
            return Value(
                self,
                bits,
                sign,
                significand,
                biased - self.offset if significand else 0,
                RATIONAL,
                flags,
            )
        elif magnitude == self.inf_bits:
            kind = INFINITE
        else:
            kind = SIGNALLING if self.inf_bits and not significand & self.one >> 1 else QUIET
        return Value(self, bits, sign, 0, 0, kind, flags)
