"""Checks `fold` declarations and compiles their conditions."""

import fnmatch
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain

from ulpspec.model.bodies import Body
from ulpspec.model.folding import DEFAULT_PASS, Folding, FoldRule
from ulpspec.model.intrinsics import Form, Intrinsic, Operation
from ulpspec.model.modes import Exceptions, Rounding
from ulpspec.model.versions import MAX_VERSION
from ulpspec.sema.bodies import OverloadTable, build_form_expansion
from ulpspec.sema.conditions import ConfigurationConstants, Predicate, compile_operation_predicate
from ulpspec.sema.macro_expansion import expand_matrix
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_text,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.support.source import FileOnlySpan
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, is_name, list_items

_PASSES = [DEFAULT_PASS, "instcombine"]
_MAX_LANES = 8


def check_folding(scope: SymbolTable) -> Folding:
    """Check the `fold` declarations in `scope`; return their rules and the form expansions."""
    rows, rules = [], list[FoldRule]()
    for declaration in scope.get_declarations(ast.FoldingDeclaration):
        with scope.diagnostics.collect_errors():
            rows += [row for row, _ in expand_matrix(declaration)]
    by_name: dict[str, list[Intrinsic]] = {}
    for intrinsic in chain(*scope.intrinsics.values()):
        for name in {intrinsic.name: None, intrinsic.family: None}:
            by_name.setdefault(name, []).append(intrinsic)
    for node in scope.deduplicate_declarations((row.name.text, row) for row in rows).values():
        with scope.diagnostics.collect_errors():
            rule = _build_fold_rule(scope, node, by_name)
            _check_pass(scope, rule, rules)
            rules.append(rule)
    return Folding(tuple(rules), dict(_generate_expansions(scope)))


def _check_pass(scope: SymbolTable, rule: FoldRule, earlier_rules: Sequence[FoldRule]) -> None:
    """Raise `SpecError` if `rule` and an earlier rule test one family with different passes.

    The tests of one family and form share a file, so they must run the same pass.
    """

    def get_families(fold_rule: FoldRule) -> set[str]:
        return {i.family for name in fold_rule.intrinsics for i in scope.intrinsics[name]}

    for other in earlier_rules:
        if other.pass_name != rule.pass_name and other.constrained == rule.constrained:
            for family in sorted(get_families(rule) & get_families(other)):
                first, conflicting = sorted(
                    (other, rule), key=lambda fold_rule: scope.is_in_input_source(fold_rule.span)
                )
                message = f"rule {first.name} tests {family} with {first.pass_name}"
                advice = f"use that pass, or replace the rule by naming this one {first.name}"
                raise SpecError(
                    conflicting.span, f"{message}, not {conflicting.pass_name}; {advice}"
                )


def _generate_expansions(scope: SymbolTable) -> Iterator[tuple[tuple[Operation, Form], Body]]:
    overload_table = OverloadTable.from_symbol_table(scope)
    for intrinsic in chain(*scope.intrinsics.values()):
        for form in (form for form in intrinsic.forms if form.expansion):
            with scope.diagnostics.collect_errors():
                for operation in (
                    candidate for candidate in intrinsic.operations if candidate.in_llvm
                ):
                    yield (operation, form), build_form_expansion(overload_table, operation, form)


def compile_fold_condition(
    condition: Expression,
    operation: Operation,
    version: int,
    rounding: Rounding | None,
    exceptions: Exceptions | None,
) -> Predicate:
    """Compile `condition` to a predicate on the cases of `operation` in LLVM `version`.

    `rounding` is None for round.dynamic, and `exceptions` is None for a plain form.
    """
    constants: ConfigurationConstants = {
        "llvm": version,
        "dynamic": rounding is None,
        "rounding": rounding or Rounding.NEAREST,
        "exceptions": exceptions or "none",
    }
    return _compile_cached_condition(
        condition,
        operation,
        tuple((n, constants[n]) for n in _find_referenced_names(condition, *constants)),
    )


@lru_cache(maxsize=256)
def _find_referenced_names(condition: Expression, *names: str) -> list[str]:
    """Return the `names` that `condition` references. Cache keys can omit the others."""
    return [name for name in names if any(is_name(node, name) for node in condition.walk())]


@lru_cache(maxsize=1024)
def _compile_cached_condition(
    condition: Expression, operation: Operation, constants: tuple[tuple[str, str | int], ...]
) -> Predicate:
    return compile_operation_predicate(condition, operation, dict(constants))


def _build_fold_rule(
    scope: SymbolTable, node: ast.FoldingDeclaration, by_name: Mapping[str, list[Intrinsic]]
) -> FoldRule:
    properties = Properties(node.name, node.properties, "fold", scope.diagnostics)
    constrained = (
        parse_choice(properties.require_value("form"), "form", ["plain", "constrained"])
        == "constrained"
    )
    keeps, maybe, pass_name = map(properties.get_optional, ["keeps", "maybe", "pass"])
    lanes = tuple(parse_integer(count, 2, _MAX_LANES) for count in properties.get_all("lanes"))
    intrinsics = []
    for name in chain(*map(list_items, properties.require_values("intrinsics"))):
        with scope.diagnostics.collect_errors():
            intrinsics += _resolve_intrinsics(scope, name, by_name, constrained, bool(lanes))
    rule = FoldRule(
        name=parse_identifier(node.name),
        intrinsics=tuple(dict.fromkeys(intrinsic.name for intrinsic in intrinsics)),
        constrained=constrained,
        versions=tuple(
            parse_integer(version, 1, MAX_VERSION) for version in properties.require_values("llvm")
        ),
        folds=scope.expand_fragments(properties.require_value("when")),
        keeps=scope.expand_fragments(keeps) if keeps else None,
        maybe=scope.expand_fragments(maybe) if maybe else None,
        lanes=lanes,
        pass_name=parse_choice(pass_name, "pass", _PASSES) if pass_name else DEFAULT_PASS,
        span=FileOnlySpan.from_span(node.span),
    )
    forms = filter(None, (intrinsic.get_form(constrained) for intrinsic in intrinsics))
    since = min((form.since or 0 for form in forms), default=0)
    if max(rule.versions) < since and node.span.source not in scope.specs.library_sources:
        message = f"rule {rule.name} has no effect: its intrinsics need LLVM {since}"
        raise SpecError(properties.require_values("llvm")[0].span, message)
    # A condition that type-checks for one intrinsic does so for all with the same signature.
    signatures = {(overload.parameters, overload.results): overload for overload in intrinsics}
    for condition in filter(None, (rule.folds, rule.keeps, rule.maybe)):
        with scope.diagnostics.collect_errors():
            for intrinsic in signatures.values():
                _check_type_names(scope, condition, intrinsic)
                compile_fold_condition(condition, intrinsic.operations[0], 1, None, None)
    return rule


def _resolve_intrinsics(
    scope: SymbolTable,
    name: Expression,
    by_name: Mapping[str, list[Intrinsic]],
    constrained: bool,
    needs_vector_form: bool,
) -> list[Intrinsic]:
    """Return the intrinsics selected by `name`: an intrinsic name, a family or a glob."""
    text = parse_text(name)
    glob_matches = (
        intrinsic for key in fnmatch.filter(by_name, text) for intrinsic in by_name[key]
    )
    matches = by_name.get(text) or list(glob_matches)
    matches_with_form = [intrinsic for intrinsic in matches if intrinsic.get_form(constrained)]
    if name.span.source in scope.specs.library_sources:
        # The catalogue's rules do not apply to a user's override of an intrinsic.
        return [
            intrinsic
            for intrinsic in matches_with_form
            if intrinsic.span.source in scope.specs.catalogue
        ]
    if not matches and scope.invalid_names:
        raise AlreadyReported
    if not matches:
        raise SpecError(name.span, format_unknown_name_error("intrinsic", text, by_name))
    if not matches_with_form:
        form = "constrained" if constrained else "plain"
        raise SpecError(name.span, f"{text} has no {form} form")
    if needs_vector_form and not all(
        _has_vector_form(intrinsic) for intrinsic in matches_with_form
    ):
        raise SpecError(name.span, f"{text} has no vector form in LLVM; remove 'lanes'")
    return matches_with_form


def _has_vector_form(intrinsic: Intrinsic) -> bool:
    has_direct_form = any(not (form.expansion or form.scalar) for form in intrinsic.forms)
    return has_direct_form and intrinsic.lanewise


def _check_type_names(scope: SymbolTable, condition: Expression, intrinsic: Intrinsic) -> None:
    """Reject unknown type names in `condition`: `T == flaot` would always be false."""
    parameters = [parameter.name for parameter in intrinsic.type_parameters]
    for node in condition.walk():
        if isinstance(node, ast.Binary) and is_name(node.left, *parameters):
            for name in list_items(node.right):
                scope.resolve_scalar_type(name)
