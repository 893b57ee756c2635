"""Known bugs in compilers, runtime libraries and emulators."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from fnmatch import fnmatchcase, translate
from functools import cached_property
from typing import NamedTuple

from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format
from ulpspec.model.versions import VersionSet
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression


class Stage(StrEnum):
    """The compiler stage that a test exercises."""

    FOLD = "fold"
    OPTIMIZE = "optimize"
    CODEGEN = "codegen"
    C = "c"


class Failure(StrEnum):
    """A kind of test failure."""

    WRONG_VALUE = "wrong-value"
    WRONG_FLAGS = "wrong-flags"
    CRASH = "crash"
    LINK_ERROR = "link-error"
    TIMEOUT = "timeout"


class TestConfiguration(NamedTuple):
    """The configuration in which an operation is tested.

    A bug's condition can reference each field by name.
    """

    stage: Stage
    llvm: int
    target: str | None = None
    """The target name; None if no target is involved, as in folding."""
    strict: bool = False
    """Whether the operation is constrained, or in strict C."""
    rounding: Rounding = Rounding.NEAREST
    """The mode in force at run time."""
    dynamic: bool = False
    """Whether the compiler is told that the mode is unknown."""
    exceptions: str = "none"
    lanes: int = 1
    constant: bool = False
    """Whether every operand is a compile-time constant."""
    mixed: bool = False
    """Whether a vector result is incorrect only when its lanes differ."""
    excess_precision: bool = False
    """Whether it is a conversion that a C compiler adds to compute in a wider type."""


@dataclass(frozen=True, eq=False)
class KnownBug:
    """A checked `known` declaration."""

    name: str
    operations: tuple[str, ...]
    """Globs over the names of scalar operations, tests and compositions."""
    stages: tuple[Stage, ...]
    failures: tuple[Failure, ...]
    versions: tuple[int, ...]
    """The LLVM versions in which it was seen. Empty for all, where LLVM is not at fault."""
    gcc_versions: tuple[int, ...]
    targets: tuple[str, ...]
    """Empty for all."""
    strict: bool | None
    """Whether the bug affects the strict form or the plain form; None for both."""
    vector: bool | None
    """Whether the bug affects vectors or scalars; None for both."""
    static_only: bool
    """Whether the bug affects only statically linked programs."""
    condition: Expression | None = field(repr=False)
    """The condition on inputs that triggers the bug; `ulpspec.sema.conditions` evaluates it."""
    symptom: Expression | None = field(repr=False)
    """A condition on the wrong value, `observed`."""
    adds: int
    loses: int
    """The flags that it may raise wrongly, and those that it may fail to raise."""
    messages: tuple[str, ...]
    """For a crash or a link error, globs of which one matches part of the tool's message."""
    formats: tuple[Format, ...] = field(repr=False)
    """The formats that its conditions reference."""
    witness: ast.Call | None = field(repr=False)
    rule: str
    """The requirement that it violates."""
    fault: str
    """The component at fault."""
    is_limitation: bool
    """Whether upstream declares the feature unsupported. Such entries are not counted as bugs."""
    link: str | None
    span: Span = field(repr=False)

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(map(translate, self.operations)))

    @cached_property
    def affected_versions(self) -> VersionSet:
        """The LLVM versions that matchers apply it to. Empty if `versions` is."""
        return VersionSet.from_versions(self.versions)

    def matches_operation(self, names: Iterable[str]) -> bool:
        """Return whether any of `names` matches one of the bug's operation globs."""
        return any(map(self._pattern.match, names))

    def matches_tool_message(self, kind: Failure, message: str) -> bool:
        """Return whether a crash, link error or timeout of `kind` with `message` matches."""
        globs = self.messages or ["*"]
        return kind in self.failures and any(fnmatchcase(message, f"*{glob}*") for glob in globs)

    def matches_configuration(self, configuration: TestConfiguration) -> bool:
        """Return whether the bug can occur in `configuration`, for some operation and operands."""
        return (
            configuration.stage in self.stages
            and (not self.versions or configuration.llvm in self.affected_versions)
            and (not self.targets or configuration.target in self.targets)
            and self.strict in (None, configuration.strict)
            and self.vector in (None, configuration.lanes > 1)
        )
