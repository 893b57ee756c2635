"""Types of operands and results. A value of a scalar type is its bit pattern, as an int."""

from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction
from functools import cached_property

from ulpspec.model.interning import Interned
from ulpspec.support.source import Span


class SpecialEncodings(StrEnum):
    """Which encodings of a format are not numbers."""

    IEEE = "ieee"
    """The top exponent holds infinities and NaNs."""
    NAN = "nan"
    """No infinity; all ones, of either sign, is the NaN."""
    UNSIGNED_ZERO = "unsigned_zero"
    """No infinity and no -0, whose encoding is the NaN."""
    NONE = "none"
    """Every encoding is a number."""


@dataclass(frozen=True, eq=False)
class Format:
    """A binary floating-point format."""

    name: str
    suffix: str
    """As in operation names: `f32`."""
    exponent_bits: int
    precision: int
    """Significand bits, the leading one included."""
    bias: int
    specials: SpecialEncodings
    explicit_one: bool
    """Whether the leading bit is stored, as in x86_fp80."""
    llvm: str | None
    """LLVM's name for the type, if it has one."""
    llvm_hex: str | None
    """How LLVM writes constants: the letter after `0x`, or None for a double's bits."""
    span: Span = field(repr=False)

    @cached_property
    def fraction_bits(self) -> int:
        """Width of the stored significand field."""
        return self.precision - (not self.explicit_one)

    @cached_property
    def width(self) -> int:
        return 1 + self.exponent_bits + self.fraction_bits

    @cached_property
    def sign_bit(self) -> int:
        return 1 << (self.width - 1)

    @cached_property
    def emin(self) -> int:
        return 1 - self.bias

    @cached_property
    def emax(self) -> int:
        return (self.max_bits >> self.fraction_bits) - self.bias

    @cached_property
    def max_bits(self) -> int:
        """The encoding of the largest finite number."""
        if self.specials is SpecialEncodings.IEEE:
            return self.sign_bit - (1 << self.fraction_bits) - 1
        return self.sign_bit - (2 if self.specials is SpecialEncodings.NAN else 1)

    @cached_property
    def max_rank(self) -> int:
        """The rank of the largest finite number."""
        return self.to_rank(self.max_bits)

    @cached_property
    def inf_bits(self) -> int | None:
        return self.from_rank(self.max_rank + 1) if self.specials == "ieee" else None

    @cached_property
    def quiet_bit(self) -> int:
        """The bit that makes a NaN quiet, or 0 where NaNs have no payload."""
        return 1 << (self.precision - 2) if self.specials is SpecialEncodings.IEEE else 0

    @cached_property
    def nan_bits(self) -> int | None:
        """The positive quiet NaN with no payload."""
        if self.inf_bits is not None:
            return self.inf_bits | self.quiet_bit
        return {
            SpecialEncodings.NAN: self.sign_bit - 1,
            SpecialEncodings.UNSIGNED_ZERO: self.sign_bit,
        }.get(self.specials)

    def to_rank(self, bits: int) -> int:
        """Return the number of representable steps from zero to the magnitude of `bits`."""
        bits &= self.sign_bit - 1
        if not self.explicit_one:
            return bits
        implicit_bit = 1 << (self.precision - 1)
        return (bits >> self.precision) * implicit_bit + bits % implicit_bit

    def from_rank(self, rank: int) -> int:
        """Return the positive encoding that is `rank` representable steps above zero."""
        if not self.explicit_one:
            return rank
        implicit_bit = 1 << (self.precision - 1)
        exponent, fraction = divmod(rank, implicit_bit)
        return exponent << self.precision | (implicit_bit if exponent else 0) | fraction

    @cached_property
    def limits(self) -> dict[str, Fraction | int]:
        """The constants that a spec can reference, such as `T.max`, by name."""
        implicit_bit = 1 << (self.precision - 1)
        return {
            "max": (implicit_bit + self.max_bits % implicit_bit)
            * Fraction(2) ** (self.emax - self.precision + 1),
            "min_normal": Fraction(2) ** self.emin,
            "min_subnormal": Fraction(2) ** (self.emin - self.precision + 1),
            "epsilon": Fraction(1, implicit_bit),
            "precision": self.precision,
            "emin": self.emin,
            "emax": self.emax,
            "width": self.width,
        }

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Integer(metaclass=Interned):
    """An integer type. As in LLVM it is signless: each operation interprets the bits."""

    width: int

    @property
    def name(self) -> str:
        return f"i{self.width}"

    suffix = llvm = name

    @cached_property
    def limits(self) -> dict[str, Fraction | int]:
        half = 1 << (self.width - 1)
        return {"min": -half, "max": half - 1, "umax": 2 * half - 1, "width": self.width}

    def to_signed(self, bits: int) -> int:
        """Return the value of `bits` in two's complement."""
        return bits - (bits >> (self.width - 1) << self.width)

    def __str__(self) -> str:
        return self.name


Scalar = Format | Integer
BOOLEAN = Integer(1)


@dataclass(frozen=True)
class TypeParameter:
    """A type parameter of an intrinsic, with the types that it ranges over."""

    name: str
    members: tuple[Scalar, ...]
    """The types that the default suite covers."""
    any_integer: bool = False
    """Whether an integer of any other width is valid too."""

    def accepts_type(self, type: Scalar) -> bool:
        """Return whether `type` is a valid argument for this parameter."""
        return type in self.members or (self.any_integer and isinstance(type, Integer))

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Vector(metaclass=Interned):
    """A fixed-length vector type."""

    lanes: int
    element: Scalar

    @property
    def width(self) -> int:
        return self.lanes * self.element.width

    @property
    def suffix(self) -> str:
        return f"v{self.lanes}{self.element.suffix}"

    @cached_property
    def llvm(self) -> str | None:
        return self.element.llvm and f"<{self.lanes} x {self.element.llvm}>"

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>"


Type = Scalar | Vector


def get_lane_types(type: Type) -> tuple[Scalar, ...]:
    """Return the type of each lane of `type`. A scalar has one lane."""
    return (type.element,) * type.lanes if isinstance(type, Vector) else (type,)


def get_element_type(type: Type) -> Scalar:
    """Return the element type of a vector `type`, or a scalar `type` itself."""
    return type.element if isinstance(type, Vector) else type


def count_hex_digits(type: Scalar) -> int:
    """Return the number of hexadecimal digits in a bit pattern of `type`."""
    return (type.width + 3) // 4
