"""A finding: one operation or test failing in one way, at one stage, on one target."""

from dataclasses import dataclass
from typing import NamedTuple

from ulpspec.model.known_bugs import Failure, Stage
from ulpspec.model.modes import Rounding


class Reproducer(NamedTuple):
    """A source file and a command that reproduce a finding."""

    suffix: str
    """`.ll` or `.c`."""
    source: str
    """A whole file. The report puts a comment on top, with the values, versions and command."""
    command: str
    """A shell command that fails while the bug exists. It runs in the file's directory, with LLVM's
    tools first on PATH; `%s` stands for the file and `%t` for a temporary file."""


@dataclass(frozen=True)
class Finding:
    """One operation or test failing in one way, at one stage, on one target."""

    test: str
    """The name of the kernel, function or program."""
    kind: Failure
    ops: tuple[str, ...]
    """The operations in the failing body."""
    strict: bool
    stage: Stage
    target: str | None
    """None where no target is involved, as in folding."""
    known: str | None
    """The name of the known bug that explains it."""
    reproducer: Reproducer
    rounding: Rounding = Rounding.NEAREST
    operands: tuple[str, ...] = ()
    """Bit patterns in upper-case hex, as in a vector file."""
    allowed: str = ""
    observed: str = ""
    """The values and flags or, for a crash or a link error, the tool's message."""
    cases: int = 1
    """How many cases fail in this way; the fields above describe the simplest."""
    cause: str = ""
    """A heuristic description of the failure, likely shared by findings with one root cause."""
