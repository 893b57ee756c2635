"""C types, their formats on each target, and tests written as C statements."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple

from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.modes import Exceptions, Rounding
from ulpspec.model.targets import Target
from ulpspec.model.types import Format, Scalar, Type, Vector
from ulpspec.support.source import Span
from ulpspec.syntax.ast import Expression


@dataclass(frozen=True, eq=False)
class CType:
    """A C type with its format chosen: there is one of these for each format of `long double`."""

    name: str
    scalar: Scalar
    unsigned: bool
    rank: int
    """Of two floating types, or two integer types, the usual conversions choose the higher."""
    varies: bool
    """Whether the type has other formats on other targets."""
    condition: str | None
    """The preprocessor condition for the type; None if every compiler supports it."""
    suffix: str | None
    """The suffix of its math function names."""
    library: str | None
    """The preprocessor condition for the math functions; None if no library has them."""
    literal: str | None
    """The suffix of its literals."""
    promoted: str | None
    """For a type that is only for storage, the type that its values become."""
    excess: str | None
    """The wider type in which a compiler may carry out its arithmetic."""
    span: Span = field(repr=False)

    @property
    def floating(self) -> bool:
        return isinstance(self.scalar, Format)

    @cached_property
    def symbol(self) -> str:
        """The identifier that represents the type in macro and function names."""
        words = [*re.findall(r"[^\W_]+", self.name), *[self.scalar.suffix] * self.varies]
        return "_".join(words)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Dialect:
    """Clang's C for one architecture."""

    name: str
    condition: str
    """The preprocessor's test for the architecture."""
    types: dict[str, CType]
    since: dict[str, int]
    """For types that came later than others, the first Clang that has them."""
    native: dict[str, str | None]
    """Types whose arithmetic has no excess precision, each with the feature that this takes."""
    cc1: tuple[str, ...]
    """What `clang -cc1` needs besides the target's triple, CPU and features."""
    gcc: str | None
    """The name of the cross compiler."""
    span: Span = field(repr=False)


class CValueType(NamedTuple):
    """A scalar or vector C type."""

    element: CType
    lanes: int | None = None
    """Set for one of GCC's vector types."""

    @property
    def llvm(self) -> Type:
        return Vector(self.lanes, self.element.scalar) if self.lanes else self.element.scalar

    def __str__(self) -> str:
        return f"<{self.lanes} x {self.element}>" if self.lanes else str(self.element)


@dataclass(frozen=True, eq=False)
class Lowering:
    """The intrinsic that Clang emits for an operator, a conversion or a builtin."""

    intrinsic: Intrinsic
    result: str | None
    """A builtin's integer result type."""
    without: tuple[str, ...]
    """The types that a builtin has no variant for."""


class Contraction(StrEnum):
    """A `-ffp-contract` mode."""

    OFF = "off"
    ON = "on"
    """Within an expression, as `llvm.fmuladd`."""
    FAST = "fast"
    """Left to the optimizer, by the `contract` flag."""


class ExcessPrecision(Enum):
    """How arithmetic on a type with excess precision is carried out."""

    NONE = auto()
    OPERATORS = auto()
    """Clang: the types stay, but operators on the narrow type hand wide values to each other."""
    OPERANDS = auto()
    """GCC: as if every operand were converted to the wide type first."""


class FloatingPointOptions(NamedTuple):
    """The floating-point modes selected by command-line options and pragmas."""

    exceptions: Exceptions | None = None
    """The exception behaviour; None until an option or pragma sets it."""
    rounding_math: bool = False
    environment_access: bool = False
    contraction: Contraction = Contraction.OFF
    native_half: bool = False
    """Whether storage-only types compute in their own format."""
    excess: ExcessPrecision = ExcessPrecision.OPERATORS

    @property
    def exception_mode(self) -> Exceptions:
        implied = Exceptions.STRICT if self.environment_access else Exceptions.IGNORE
        return self.exceptions or implied

    @property
    def rounding_mode(self) -> str:
        return "dynamic" if self.rounding_math else Rounding.NEAREST

    @property
    def constrained(self) -> bool:
        return self.rounding_math or self.exception_mode is not Exceptions.IGNORE


@dataclass(frozen=True, eq=False)
class LanguageOptions:
    """The types, lowerings and modes that determine the semantics of a C statement."""

    types: dict[str, CType]
    lowerings: dict[str, Lowering]
    settings: FloatingPointOptions
    native: tuple[str, ...] = ()
    """The types that need no excess precision here."""


@dataclass(frozen=True, eq=False)
class Configuration:
    """The target and options of one Clang invocation."""

    target: Target
    variant: tuple[str, ...]
    """The options of its `on` line, as written."""
    arguments: tuple[str, ...]
    """The arguments for `clang -cc1`."""
    compiler: LanguageOptions
    command_line: FloatingPointOptions
    """The settings before any pragma."""
    since: int | None


@dataclass(frozen=True)
class CVariable:
    """A variable declared by a C test."""

    name: str
    type: str
    lanes: int | None
    inputs: tuple[Expression, ...] = field(default=(), repr=False)
    """Literals to run it with, besides the usual values."""


@dataclass(frozen=True, eq=False)
class Statement:
    """A checked statement of a C test."""

    name: str
    code: str
    doc: str
    variables: tuple[CVariable, ...]
    """The variables that the statement references."""
    types: tuple[str, ...]
    """The types of its variables, casts, constants and builtins."""
    builtins: tuple[str, ...]
    """The lowering names of the statement's builtins."""
    since: int | None
    """The first Clang that lowers its builtins."""
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class CSuite:
    """A checked `c` declaration."""

    name: str
    doc: str
    variables: tuple[CVariable, ...]
    pragmas: tuple[str, ...]
    configurations: tuple[Configuration, ...]
    statements: tuple[Statement, ...]
    executed: bool
    span: Span = field(repr=False)


@dataclass(frozen=True)
class CSuites:
    """The catalogue's C types, dialects, lowerings and C tests."""

    types: tuple[CType, ...]
    dialects: dict[str, Dialect]
    lowerings: dict[str, Lowering]
    suites: tuple[CSuite, ...]


def find_c_types(types: Iterable[CType], scalar: Scalar, unsigned: bool = False) -> list[CType]:
    """Return the `types` that can represent `scalar` in arithmetic, in order of preference."""
    candidates = [
        t for t in types if t.scalar == scalar and t.unsigned == unsigned and not t.promoted
    ]
    return [type for type in candidates if not type.condition][:1] or candidates
