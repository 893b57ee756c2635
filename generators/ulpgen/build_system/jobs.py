"""The contract between the pipeline and the backends."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ulpgen.lit_support.driver.kernels import matches_selection
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Tininess
from ulpspec.support.diagnostics import InputError, format_unknown_name_error
from ulpspec.support.source import Span


class File(NamedTuple):
    """A generated file."""

    path: str
    """Relative to the output directory, with forward slashes."""
    text: str


@dataclass(frozen=True)
class Job:
    """A call of a module-level function whose files depend on its arguments alone.

    Arguments are model objects, scalars, and tuples, lists or dicts of them. Passing the whole
    catalogue works, but makes every edit repeat the job.
    """

    function: Callable[..., Iterable[File]]
    arguments: tuple[object, ...]
    names: tuple[str, ...] = ()
    """The operations and tests in its files, for `--only`. A job with none always runs."""
    group: str = ""
    """Jobs of one group run together, and so share cached cases and outcomes. Those that work
    on an intrinsic's cases give its family."""


@dataclass(frozen=True)
class Request:
    """The catalogue and options that a generator plans its jobs from."""

    catalogue: Catalogue
    deep: bool = False
    """Whether to use many more cases for execution and vectors."""
    tininess: Tininess = Tininess.AFTER
    """The tininess rule for vectors; each target specifies its own."""


class TestInfo(NamedTuple):
    """One line of `gen list`."""

    name: str
    aliases: tuple[str, ...]
    """Every name by which `--only` selects the test."""
    span: Span
    count_cases: Callable[[], int]
    """Can be slow, so it is called only for the selected tests."""


class Backend(Protocol):
    """A module of `ulpgen.backends`. It needs no compiler and writes no file itself."""

    def plan_jobs(self, request: Request) -> Iterable[Job]:
        """Return the jobs for `request` without doing their work, which may be cached."""

    def list_tests(self, catalogue: Catalogue) -> Iterable[TestInfo]:
        """Return the tests that `gen list` shows. An operation is listed once, by `vectors`."""


def list_operation_names(operations: Iterable[Operation]) -> tuple[str, ...]:
    """Return every name by which `--only` can select one of `operations`."""
    names = ((op.name, op.intrinsic.name, op.intrinsic.family) for op in operations)
    return tuple(dict.fromkeys(name for aliases in names for name in aliases))


def matches_globs(names: Iterable[str], globs: Sequence[str]) -> bool:
    """Return whether the `--only` patterns `globs` select any of `names`."""
    return matches_selection(names, globs)


def check_globs(names: Collection[str], globs: Sequence[str]) -> None:
    """Raise `InputError` if one of `globs` matches none of `names`."""
    for glob in globs:
        if not matches_globs(names, [glob]):
            raise InputError(
                f"--only: {format_unknown_name_error('operation or test', glob, sorted(names))}"
            )
