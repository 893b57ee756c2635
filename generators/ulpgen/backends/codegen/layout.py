"""Divides a suite into files, such that every RUN line of a file checks each of its functions."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ulpgen.lit_support.driver.machines import list_selector_options
from ulpspec.model.suites import OLDEST_LLVM, CheckSequence, Suite, SuiteFunction
from ulpspec.model.targets import Target
from ulpspec.model.versions import VersionSet


class Run(NamedTuple):
    """One llc invocation."""

    target: Target
    selector: str
    options: tuple[str, ...]
    separator: str | None
    """The token between two instructions on one line of the output."""

    @property
    def name(self) -> str:
        return self.target.name + f".{self.selector}" * (self.selector != "sdag")

    @property
    def arguments(self) -> tuple[str, ...]:
        selector_options = list_selector_options(self.selector, self.options)
        return (*self.target.llc_options, *selector_options, *self.options)

    def split_instructions(self, assembly: str) -> str:
        """Return `assembly` with a line break before each separator: one instruction per line."""
        if not self.separator:
            return assembly
        return assembly.replace(f" {self.separator} ", f"\n {self.separator} ")

    def build_split_command(self) -> str:
        """Return the equivalent of `split_instructions` as a stage of a shell pipeline."""
        return f"sed 's/ {self.separator} /\\n&/g'"


class Layout(NamedTuple):
    """The functions and llc invocations of one test file."""

    path: str
    """As below llvm/test/CodeGen."""
    suite: Suite
    functions: tuple[SuiteFunction, ...]
    runs: tuple[Run, ...]

    @property
    def since(self) -> int:
        return self.functions[0].since

    @property
    def backend(self) -> str:
        return self.runs[0].target.backend

    def group_check_sequences(self) -> dict[tuple[Run, VersionSet], list[list[CheckSequence]]]:
        """Return each function's check sequences, by run and version range with equal checks."""
        groups = {}
        for run in self.runs:
            key = run.target, run.selector
            run_checks = [
                [c for c in f.checks if (c.target, c.selector) == key] for f in self.functions
            ]
            boundaries = {
                boundary
                for checks in run_checks
                for c in checks
                for boundary in (c.versions.first, c.versions.end)
            }
            starts = sorted(filter(None, boundaries))
            for first, end in zip(starts, [*starts[1:], None], strict=True):
                sequences = [
                    [c.sequence for c in checks if first in c.versions] for checks in run_checks
                ]
                groups[run, VersionSet(first, end)] = sequences
        return groups


def list_layouts(suite: Suite) -> Iterator[Layout]:
    """Yield the layout of each test file of `suite`.

    A back end's first file has the suite's name. The others add a distinguishing suffix.
    """
    groups: dict[tuple[frozenset[Run], int], tuple[tuple[Run, ...], list[SuiteFunction]]] = {}
    for function in suite.functions:
        runs = dict.fromkeys(
            Run(c.target, c.selector, function.options, c.sequence.syntax.separator)
            for c in function.checks
        )
        for backend in dict.fromkeys(run.target.backend for run in runs):
            backend_runs = tuple(run for run in runs if run.target.backend == backend)
            groups.setdefault((frozenset(backend_runs), function.since), (backend_runs, []))[
                1
            ].append(function)
    path_counts = Counter[str]()
    for backend_runs, functions in groups.values():
        path = f"{backend_runs[0].target.backend}/{suite.name}"
        if path_counts[path]:
            since = functions[0].since
            path += f".llvm{since}" if since > OLDEST_LLVM else f".{functions[0].name}"
        path_counts[path] += 1
        number = f".{path_counts[path]}" * (path_counts[path] > 1)
        yield Layout(f"{path}{number}.ll", suite, tuple(functions), backend_runs)
