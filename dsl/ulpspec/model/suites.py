"""Target tests: functions, and what each target must compile them to."""

from dataclasses import dataclass, field
from enum import Enum, auto

from ulpspec.model.assembly import LineSyntax, Pattern
from ulpspec.model.bodies import Body
from ulpspec.model.targets import Target
from ulpspec.model.types import Type
from ulpspec.model.versions import VersionSet
from ulpspec.support.source import Span

OLDEST_LLVM = 19


@dataclass(frozen=True)
class MemoryLocation:
    """Where a value is loaded from or stored to: a pointer argument, or a global."""

    name: str
    volatile: bool
    is_global: bool
    address_space: int

    @property
    def pointer_type(self) -> str:
        return f"ptr addrspace({self.address_space})" if self.address_space else "ptr"


@dataclass(frozen=True)
class Parameter:
    """A parameter of a test function, passed by value or loaded from `memory`."""

    name: str
    type: Type
    memory: MemoryLocation | None = None
    attributes: tuple[str, ...] = ()


class CheckOrder(Enum):
    """How the patterns of a check step match relative to the previous step."""

    LATER = auto()
    """Several patterns may come in any order."""
    NEXT = auto()
    ABSENT = auto()
    COUNTED = auto()
    RAW = auto()


@dataclass(frozen=True)
class CheckStep:
    """One step of a check sequence: patterns and their ordering constraint."""

    order: CheckOrder
    patterns: tuple[Pattern, ...]
    """A raw one is a single string: a FileCheck line after its `CHECK`."""
    count: int = 1


@dataclass(frozen=True)
class CheckSequence:
    """The check steps matched in one pass over a function's assembly."""

    stages: tuple[CheckStep, ...]
    syntax: LineSyntax
    text: str
    """The source text, with the matrix row substituted."""
    span: Span = field(repr=False)


@dataclass(frozen=True)
class TargetCheck:
    """A check sequence for one target, instruction selector and version range."""

    target: Target
    selector: str
    versions: VersionSet
    sequence: CheckSequence


@dataclass(frozen=True)
class FoldCase:
    """Constant operands for a folding test of a function."""

    operands: tuple[int, ...]
    """The bits of each of the body's inputs."""
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class SuiteFunction:
    """The function generated from one matrix row of a test."""

    name: str
    doc: str
    row: str
    """The matrix row label, such as `pred = olt, flags = nnan`."""
    parameters: tuple[Parameter, ...]
    raw: tuple[str, ...]
    """IR that comes before the body, which takes the values it gives as further arguments."""
    raw_value_names: tuple[str, ...]
    steps: Body
    stores: tuple[MemoryLocation | None, ...]
    """The store location of each result of the body; None if it is returned."""
    raw_return: tuple[Type, ...] | None
    """The result types, if the raw IR ends the function itself."""
    strict: bool
    convention: str | None
    attributes: tuple[str, ...]
    options: tuple[str, ...]
    """For llc."""
    since: int
    targets: tuple[Target, ...]
    selectors: dict[Target, tuple[str, ...]]
    """The instruction selectors for each target."""
    execute: bool
    checks: tuple[TargetCheck, ...]
    cases: tuple[FoldCase, ...]
    folds: tuple[tuple[VersionSet, bool], ...]
    """Whether the cases must fold, or must not, where the spec says."""
    span: Span = field(repr=False)

    @property
    def body(self) -> Body | None:
        """The function's body, or None if the function contains raw IR."""
        return None if self.raw else self.steps


@dataclass(frozen=True, eq=False)
class Suite:
    """A checked suite of target tests."""

    name: str
    doc: str
    raw: tuple[str, ...]
    """IR outside any function."""
    functions: tuple[SuiteFunction, ...]
    span: Span = field(repr=False)

    @property
    def execute(self) -> bool:
        return any(function.execute for function in self.functions)


@dataclass(frozen=True)
class Suites:
    """The suites of target tests in a catalogue."""

    suites: tuple[Suite, ...] = ()
    """The suites declared in the input files."""
