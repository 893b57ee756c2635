"""Matches expectations to targets, selectors and versions, and rejects any left unmatched."""

import re
from collections.abc import Iterator, Sequence
from functools import cache

from ulpspec.model.assembly import Assembly
from ulpspec.model.suites import CheckSequence, TargetCheck
from ulpspec.model.targets import Target
from ulpspec.model.versions import VersionSet
from ulpspec.sema.suites.assembly import check_assemblies
from ulpspec.sema.suites.check_sequences import ArgumentLocations
from ulpspec.sema.suites.definitions import SuiteFunctionDefinition
from ulpspec.sema.suites.expectations import FOLD_KEYWORDS, ExpectClause
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import is_name


class ExpectationCoverage:
    """Builds checks from expectations, and tracks which `expect` lines have applied."""

    def __init__(self, scope: SymbolTable) -> None:
        self.scope, self.assemblies = scope, check_assemblies(scope)
        self._applied: set[Span] = set()
        """The spans of the `expect` clauses that applied to at least one row."""

    def build_checks(
        self,
        definition: SuiteFunctionDefinition,
        expected: Sequence[ExpectClause[ast.Expect]],
        targets: Sequence[Target],
        since: int,
    ) -> Iterator[TargetCheck]:
        """Yield the checks that `expected` requires of `definition` on each of `targets`.

        Raise `SpecError` if a target, selector or LLVM version from `since` on has no check.
        """
        settings = definition.settings
        languages = {target.assembly: self._get_assembly(target) for target in targets}
        layout = definition.parameters, definition.stores, settings.convention
        arguments = {
            name: ArgumentLocations(assembly, *layout) for name, assembly in languages.items()
        }

        codes = (
            n.text
            for expectation in expected
            for n in expectation.node.walk()
            if isinstance(n, ast.Code)
        )
        value_names = {*re.findall(r"\{(\w+):\w+\}", " ".join(codes)), *definition.builder.bound}
        value_names -= {parameter.name for parameter in definition.parameters}

        @cache
        def get_version_ranges(index: int, selector: str) -> list[VersionSet]:
            return expected[index].compute_version_ranges(selector, since)

        @cache
        def get_check_sequences(index: int, language: str | None) -> tuple[CheckSequence, ...]:
            node, origin = expected[index].node, expected[index].origin
            self._applied.add(origin)
            return arguments[language].build_check_sequences(node, origin, value_names)

        for target in targets:
            applicable_indices = [
                i
                for i, expectation in enumerate(expected)
                if target in (expectation.targets or targets)
            ]
            for selector in settings.get_selectors(target):
                target_checks = [
                    TargetCheck(target, selector, version_range, check_sequence)
                    for index in applicable_indices
                    for version_range in get_version_ranges(index, selector)
                    for check_sequence in get_check_sequences(index, target.assembly)
                ]
                if uncovered_version := _find_first_uncovered_version(
                    [check.versions for check in target_checks], since
                ):
                    description = (
                        f"{target.name} with {selector}"
                        + f" on LLVM {uncovered_version}" * bool(target_checks)
                    )
                    advice = "add an 'expect', or narrow the test with 'targets', 'isel' or 'since'"
                    message = f"no expectation covers {description}; {advice}"
                    raise SpecError(definition.test.name.span, message)
                yield from target_checks

    def build_fold_expectations(
        self, expected: Sequence[ExpectClause[ast.ExpectSet]], since: int
    ) -> list[tuple[VersionSet, bool]]:
        """Return the version ranges of the `expect folded` and `expect unfolded` lines.

        Each range is paired with whether the cases must fold.
        """
        fold_expectations: list[tuple[VersionSet, bool]] = []
        for expectation in expected:
            for node in (n for c in expectation.conditions for n in c.walk() if is_name(n, "isel")):
                raise SpecError(node.span, "opt has no instruction selector; remove 'isel'")
            for version_range in expectation.compute_version_ranges("sdag", since):
                if any(version_range.overlaps(other) for other, _ in fold_expectations):
                    raise SpecError(
                        expectation.origin, "duplicate folding expectation for the test"
                    )
                self._applied.add(expectation.origin)
                fold_expectations.append((version_range, FOLD_KEYWORDS[expectation.node.name.text]))
        return fold_expectations

    def check_all_applied(self, test: ast.Test) -> None:
        """Raise `SpecError` for an `expect` line of `test` that has never applied."""
        for clause in test.clauses:
            if isinstance(clause, (ast.Expect, ast.ExpectSet)) and clause.span not in self._applied:
                message = "'expect' matches none of the test's rows, targets and versions"
                raise SpecError(clause.span, message)

    def _get_assembly(self, target: Target) -> Assembly:
        if not target.assembly:
            return Assembly()
        name = ast.Name(target.span, text=target.assembly)
        return self.scope.resolve_name(name, "assembly", self.assemblies)


def _find_first_uncovered_version(covered: Sequence[VersionSet], since: int) -> int | None:
    """Return the first version from `since` on that is in none of `covered`, or None."""
    boundaries = (since, *(version_range.end for version_range in covered if version_range.end))
    return min(
        (v for v in boundaries if not any(v in version_range for version_range in covered)),
        default=None,
    )
