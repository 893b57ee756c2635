"""Decides which `expect` lines apply to each target, instruction selector and LLVM version."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from ulpspec.model.targets import Target
from ulpspec.model.versions import VersionSet
from ulpspec.sema.macro_expansion import (
    check_expression_size,
    evaluate_matrix_filter,
    substitute_bindings,
    substitute_in_children,
)
from ulpspec.sema.properties import parse_choice, parse_integer
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, is_name, list_items

SELECTORS = ["sdag", "gisel"]
FOLD_KEYWORDS = {"folded": True, "unfolded": False}
_MAX_LLVM_VERSION = 99


class ExpectClause[N: Node](NamedTuple):
    """An `expect` line, with the targets and conditions under which it applies."""

    node: N
    """An `Expect`, or an `ExpectSet` that names a verdict."""
    targets: tuple[Target, ...]
    """The targets that the clause applies to; empty for all of the test's targets."""
    conditions: tuple[Expression, ...]
    origin: Span
    """The test's own line that brought it in."""

    def compute_version_ranges(self, selector: str, since: int) -> list[VersionSet]:
        """Return the LLVM version ranges, from `since` on, where it applies to `selector`."""
        if not self.conditions:
            return [VersionSet(since)]
        compared = (n for c in self.conditions for n in c.walk() if _mentions_llvm(n))
        numbers = {
            parse_integer(n, 1, _MAX_LLVM_VERSION)
            for c in compared
            for n in c.walk()
            if isinstance(n, ast.Number)
        }
        starts = sorted({since, *(v for n in numbers for v in (n, n + 1) if v > since)})
        ranges = []
        pairs = zip(starts, [*starts[1:], None], strict=True)
        for applies, run in groupby(
            pairs, lambda pair: self._evaluate_conditions(selector, pair[0])
        ):
            first, *_ = members = list(run)
            ranges += [VersionSet(first[0], members[-1][1])] * applies
        return ranges

    def _evaluate_conditions(self, selector: str, version: int) -> bool:
        bindings = {
            "isel": ast.Name(self.origin, text=selector),
            "llvm": ast.Number(self.origin, text=str(version)),
        }
        return all(
            evaluate_matrix_filter(substitute_bindings(condition, bindings))
            for condition in self.conditions
        )


def _mentions_llvm(node: Node) -> bool:
    return isinstance(node, ast.Binary) and any(
        is_name(child, "llvm") for child in node.get_children()
    )


def expand_expectations(
    scope: SymbolTable,
    sets: dict[str, ast.ExpectationSet],
    clauses: Iterable[ast.Expect | ast.ExpectSet],
) -> tuple[list[ExpectClause[ast.Expect]], list[ExpectClause[ast.ExpectSet]]]:
    """Return the `expect` lines in `clauses`, with references to the named `sets` expanded.

    The first list has the lines with patterns, and the second those with `folded` or `unfolded`.
    """
    patterns: list[ExpectClause[ast.Expect]] = []
    folds: list[ExpectClause[ast.ExpectSet]] = []

    def expand_clause(
        node: ast.Expect | ast.ExpectSet,
        conditions: tuple[Expression, ...],
        origin: Span,
        active: tuple[str, ...],
    ) -> None:
        conditions += (node.condition,) if node.condition else ()
        if len(patterns) + len(folds) > limits.EXPRESSION_DEPTH or len(active) > limits.NESTING:
            raise SpecError(
                origin,
                f"the test exceeds the limit of {limits.EXPRESSION_DEPTH} expectations"
                f" or the depth limit of {limits.NESTING}",
            )
        if isinstance(node, ast.Expect):
            names = [
                name for target_list_node in node.targets for name in list_items(target_list_node)
            ]
            patterns.append(ExpectClause(node, scope.resolve_targets(names), conditions, origin))
        elif is_name(node.name, *FOLD_KEYWORDS) and not node.arguments:
            folds.append(ExpectClause(node, (), conditions, origin))
        elif is_name(node.name, *scope.targets, *scope.groups) and node.name.text not in sets:
            raise SpecError(node.name.span, "expected ':' and a pattern after the target")
        else:
            expectation_set = scope.resolve_name(
                node.name, "expectation", dict.fromkeys(FOLD_KEYWORDS, None) | sets
            )
            if node.name.text in active or expectation_set is None:
                raise SpecError(node.span, f"expectation '{node.name.text}' is recursive")
            parameters = [parameter.text for parameter in expectation_set.parameters]
            if len(node.arguments) != len(parameters):
                raise SpecError(
                    node.span, f"expected {expectation_set.name.text}({', '.join(parameters)})"
                )
            bindings = dict(zip(parameters, node.arguments, strict=True))
            for argument in node.arguments:
                check_expression_size(argument, node)
            for clause in expectation_set.clauses:
                expand_clause(
                    substitute_in_children(clause, bindings),
                    conditions,
                    origin,
                    (*active, expectation_set.name.text),
                )

    for clause in clauses:
        expand_clause(clause, (), clause.span, ())
    return patterns, folds


def check_condition_names(
    owner: ast.Test | ast.ExpectationSet, columns: Sequence[str], value_names: Iterable[str]
) -> None:
    """Reject unknown names in the `where` conditions of `owner`.

    A misspelled name would silently match nothing, or everything.
    """
    valid_names = {"llvm", "isel", "true", "false", *SELECTORS, *columns, *value_names}
    for clause in owner.clauses:
        if not isinstance(clause, (ast.Expect, ast.ExpectSet, ast.Switch)):
            continue
        for node in clause.condition.walk() if clause.condition else ():
            if isinstance(node, ast.Binary) and is_name(node.left, "isel"):
                for selector_node in (
                    selector_node
                    for selector_node in list_items(node.right)
                    if not is_name(selector_node, *columns)
                ):
                    parse_choice(selector_node, "selector", SELECTORS)
            if isinstance(node, ast.Name) and node.text not in valid_names:
                raise SpecError(
                    node.span,
                    format_unknown_name_error("column or value", node.text, sorted(valid_names)),
                )
