"""Descriptions of a target's assembly language, and instruction patterns."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ulpspec.support.source import Span
from ulpspec.syntax import ast


@dataclass(frozen=True)
class RegisterClass:
    """A set of registers and their assembly syntax."""

    name: str
    spellings: tuple[str, ...]
    """`{n}` stands for a register's number, and `{last}` for the last one in a range."""
    bank: str
    """Classes of one bank are views of the same registers."""

    @property
    def is_range(self) -> bool:
        return "{last}" in self.spellings[0]

    @property
    def is_numbered(self) -> bool:
        """Whether a number alone identifies a register of the class."""
        return len(self.spellings) == 1 and "{n}" in self.spellings[0]

    def format_register(self, number: int, length: int = 1) -> str:
        """Return the assembly name of register `number`, or of a range of `length` registers."""
        if "{n}" not in self.spellings[0]:
            return self.spellings[number]
        last = str(number + length - 1)
        return self.spellings[0].replace("{n}", str(number)).replace("{last}", last)


@dataclass(frozen=True)
class ArgumentPassingRule:
    """A rule that assigns each argument of `types` the first free register in `numbers`."""

    types: tuple[str, ...]
    registers: RegisterClass
    numbers: range
    size: int
    """How many of the bank's smallest registers one argument takes."""
    convention: str | None


@dataclass(frozen=True)
class LineSyntax:
    """What a line of assembly may contain besides one mnemonic and its operands."""

    comment: str | None = None
    separator: str | None = None
    """The token between two instructions on one line."""
    prefixes: tuple[Pattern, ...] = ()
    terminators: tuple[Pattern, ...] = ()
    mnemonic_suffixes: tuple[Pattern, ...] = ()
    """The suffixes that a `no` pattern may omit after the mnemonic."""
    operand_suffixes: tuple[Pattern, ...] = ()
    """The suffixes that a `no` pattern may omit after the last operand."""


@dataclass(frozen=True)
class Assembly:
    """A checked `assembly` declaration."""

    syntax: LineSyntax = LineSyntax()
    classes: dict[str, RegisterClass] = field(default_factory=dict)
    passing: tuple[ArgumentPassingRule, ...] = ()
    loads: dict[str, ast.Code] = field(default_factory=dict)
    """By type, the pattern of the instruction that loads `{value}` from `{address}`."""
    receives: dict[str, ast.Code] = field(default_factory=dict)
    """The patterns that load argument `{index}`, if arguments are not passed in registers."""


class Wildcard(Enum):
    """A wildcard in an instruction pattern."""

    WORD = auto()
    """`*`"""
    OPERAND = auto()
    """`_`"""
    START = auto()
    """`...` before the first word"""
    REST = auto()
    """`...` after a word, which it must not lengthen"""
    BETWEEN = auto()
    """`...` between two words"""
    ANYTHING = auto()
    SPACE = auto()
    """A space that may be absent."""


@dataclass(frozen=True)
class Capture:
    """A register that the compiler chooses. It has no name if nothing refers to it again."""

    registers: RegisterClass | None
    """The register class to match; None for an operand of any kind."""
    name: str | None = None


@dataclass(frozen=True)
class Reference:
    """A back-reference to a captured register, or to a part or another view of it."""

    name: str
    view: RegisterClass | None = None
    """None for the very same text."""
    offset: int = 0
    length: int = 1


PatternPart = str | Wildcard | Capture | Reference


@dataclass(frozen=True)
class Pattern:
    """A pattern for one whole instruction."""

    parts: tuple[PatternPart, ...]
    span: Span = field(repr=False, compare=False)
