"""Formats the output of `gen list`."""

from collections.abc import Iterator, Sequence

from ulpgen.backends.execute.selection import resolve_globs
from ulpgen.backends.registry import list_all_tests
from ulpgen.build_system.jobs import matches_globs
from ulpspec.model.catalogue import Catalogue


def format_listing(catalogue: Catalogue, only: Sequence[str]) -> Iterator[str]:
    """Yield a line for each operation, test and composition rule that `only` selects."""
    tests = list_all_tests(catalogue)
    only = resolve_globs(catalogue, {alias for test in tests for alias in test.aliases}, only)
    for test in tests:
        if matches_globs(test.aliases, only):
            case_count = test.count_cases()
            unit = "case " if case_count == 1 else "cases"
            yield f"{test.name:<48} {case_count:>7,} {unit}  {test.span}"
