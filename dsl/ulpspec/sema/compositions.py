"""Checks `compose`, `list` and `scalar` declarations."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from ulpspec.model.bodies import FastMath
from ulpspec.model.compositions import CompositionRule, Compositions, ScalarOnly, find_first_version
from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.known_bugs import Stage
from ulpspec.model.modes import Exceptions, Rounding
from ulpspec.model.types import Format, TypeParameter
from ulpspec.model.versions import MAX_VERSION
from ulpspec.oracle.columns import is_scalar_body
from ulpspec.sema.bodies.builder import BUILTIN_FUNCTIONS, LITERAL_CALLS, LITERAL_NAMES
from ulpspec.sema.composition_expansion import generate_bodies, get_axis_names
from ulpspec.sema.macro_expansion import check_expression_size
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_text,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.sema.targets import GLOB_PATTERN, list_lacks_globs
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.support.source import FileOnlySpan
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, get_operator, get_text, is_name, list_items

_STAGES = (Stage.CODEGEN, Stage.OPTIMIZE)
_ARITIES = {"unary": 1, "binary": 2, "ternary": 3}
_IMPLICIT_INTRINSICS = ("select", "fneg", "fma")
"""The intrinsics that `if`, `-x` and `contract` use implicitly."""


def check_compositions(scope: SymbolTable) -> Compositions:
    """Check the `compose` and `scalar` declarations in `scope` and return their model."""
    value_sets, rules = _ValueSets(scope), []
    user_defined_names = [
        intrinsic.name
        for intrinsic in value_sets.intrinsics
        if scope.is_in_input_source(intrinsic.span)
    ]
    user_defined_names += [
        name for name, format in scope.formats.items() if scope.is_in_input_source(format.span)
    ]
    scalars: list[ScalarOnly] = []
    for scalar in scope.get_declarations(ast.ScalarOnly):
        with scope.diagnostics.collect_errors():
            before = parse_integer(scalar.version, 1, MAX_VERSION) if scalar.version else None
            scalars += (ScalarOnly(parse_word(glob, GLOB_PATTERN), before) for glob in scalar.globs)
            for glob in (
                scalar.globs
                if scope.is_in_input_source(scalar.span) and not scope.invalid_names
                else ()
            ):
                _check_operation_glob(glob, value_sets.intrinsics)
    for glob in (
        list_lacks_globs(scope) if value_sets.intrinsics and not scope.invalid_names else ()
    ):
        with scope.diagnostics.collect_errors():
            _check_operation_glob(glob, value_sets.intrinsics)
    for node in scope.get_declarations_by_name(ast.Composition).values():
        is_input = scope.is_in_input_source(node.span)
        if (is_input or user_defined_names) and not scope.invalid_names:
            with scope.diagnostics.collect_errors():
                properties = Properties(node.name, node.properties, "compose", scope.diagnostics)
                rule = _build_composition_rule(
                    scope,
                    value_sets,
                    node,
                    properties,
                    None if is_input else frozenset(user_defined_names),
                )
                if is_input:
                    _check_names(rule, value_sets.global_names)
                    _check_targets(scope, rule, properties)
                    _check_variants(rule, properties, scalars)
                if is_input or {*user_defined_names} & {
                    *rule.formats,
                    *(intrinsic.name for intrinsic in rule.intrinsics),
                }:
                    rules.append(rule)
    return Compositions(tuple(rules), tuple(scalars))


def _check_operation_glob(glob: ast.String, intrinsics: Sequence[Intrinsic]) -> None:
    names = (operation.name for intrinsic in intrinsics for operation in intrinsic.operations)
    candidates = (prefix + name for name in names for prefix in ("", "constrained."))
    if not any(fnmatchcase(candidate, glob.text) for candidate in candidates):
        raise SpecError(glob.span, f"'{glob.text}' matches no operation, such as fadd.f32")


def _check_targets(scope: SymbolTable, rule: CompositionRule, properties: Properties) -> None:
    runnable = (target for target in scope.targets.values() if target.runner)
    names = {name for target in runnable for name in (target.name, *target.stands_for)}
    for node in properties.get_all("targets"):
        if names.isdisjoint(target.name for target in scope.resolve_targets([node])):
            raise SpecError(node.span, f"{parse_text(node)} has no runner to execute '{rule.name}'")


def _check_variants(
    rule: CompositionRule, properties: Properties, scalars: Sequence[ScalarOnly]
) -> None:
    """Raise `SpecError` if a form, lane count or `like` model of `rule` applies to no row."""
    forms = {parse_text(node) == "strict": node for node in properties.get_all("form")}
    lane_counts = {
        parse_integer(node, 1, limits.LANES): node for node in properties.get_all("lanes")
    }
    models, has_kernel = list(rule.models), False
    for body, fitting_models in generate_bodies(rule):
        models = [model for model in models if model not in fitting_models]
        for strict in rule.get_forms(body):
            for lane_count in rule.lanes if is_scalar_body(body) else (1,):
                if find_first_version(body, strict, lane_count, scalars) is not None:
                    forms.pop(strict, None)
                    lane_counts.pop(lane_count, None)
                    has_kernel = True
        if has_kernel and not (forms or lane_counts or models):
            return
    if lane_counts and (has_kernel or not forms):
        node = next(iter(lane_counts.values()))
        cause = "each has a vector already, or an operation without a vector form"
        raise SpecError(
            node.span, f"'lanes {parse_text(node)}' yields no kernel in any row: {cause}"
        )
    for strict, node in forms.items():
        cause = "an operation without a constrained form" if strict else "a constrained operation"
        cause += ", or no vector form" * bool(lane_counts)
        message = f"'form {parse_text(node)}' yields no kernel in any row: each has {cause}"
        raise SpecError(node.span, message)
    if not has_kernel:
        message = "every row mixes constrained operations with ones that have no constrained form"
        raise SpecError(rule.value.span, message)
    message = "'like' applies to no row: expected one scalar operation on the parameters of 'value'"
    raise SpecError(models[0].span, message)


def _build_composition_rule(
    scope: SymbolTable,
    value_sets: _ValueSets,
    node: ast.Composition,
    properties: Properties,
    focus: frozenset[str] | None,
) -> CompositionRule:
    if matrix := node.matrix:
        matrix = matrix.replace(axes=list(map(value_sets.expand_axis, matrix.axes)))
    value = scope.expand_fragments(properties.require_value("value"))
    models = properties.get_all("like")
    parts: list[Node] = [part for part in (matrix, value, *models, *node.parameters) if part]
    parts += (
        form.expansion
        for candidate in value_sets.intrinsics
        for form in candidate.forms
        if form.expansion
    )
    tokens = {get_text(n) or get_operator(n) for p in parts for n in p.walk()}
    name_prefixes = {candidate.partition(".")[0] for candidate in tokens if candidate}
    forms = [
        parse_choice(n, "form", ["plain", "strict"]) == "strict" for n in properties.get_all("form")
    ]
    lanes = [parse_integer(n, 1, limits.LANES) for n in properties.get_all("lanes")]
    stages = [parse_choice(n, "stage", _STAGES) for n in properties.get_all("stage")]
    return CompositionRule(
        name=parse_identifier(node.name),
        parameters=tuple(node.parameters),
        matrix=matrix,
        value=value,
        inputs=tuple(value_sets.expand_members(properties.get_all("inputs"))),
        models=tuple(models),
        forms=tuple(dict.fromkeys(forms or [False])),
        lanes=tuple(dict.fromkeys(lanes or [1])),
        stages=tuple(stage for stage in _STAGES if stage in stages or not stages),
        targets=tuple(
            target.name for target in scope.resolve_targets(properties.get_all("targets"))
        ),
        intrinsics=tuple(
            candidate
            for candidate in value_sets.intrinsics
            if {candidate.name, candidate.operator} & {*tokens, *_IMPLICIT_INTRINSICS} - {None}
            or candidate.family in name_prefixes
            or any(form.expansion for form in candidate.forms)
        ),
        formats={name: format for name, format in scope.formats.items() if name in tokens},
        focus=focus,
        span=FileOnlySpan.from_span(node.span),
    )


def _check_names(rule: CompositionRule, global_names: set[str]) -> None:
    """Raise `SpecError` for an undefined name in `rule`.

    Expansion silently omits invalid rows, so a misspelled name must be detected before it.
    """
    valid_names = (
        global_names
        | get_axis_names(rule.matrix)
        | {parameter.name.text for parameter in rule.parameters}
    )
    axes = rule.matrix.axes if rule.matrix else []
    for node in (
        rule.value,
        *rule.inputs,
        *rule.models,
        *(a.values for a in axes if isinstance(a, ast.Range)),
    ):
        for name in (part for part in node.walk() if isinstance(part, ast.Name)):
            if not all(
                part in valid_names or re.fullmatch(r"i\d+", part) for part in name.text.split(".")
            ):
                raise SpecError(
                    name.span, format_unknown_name_error("name", name.text, sorted(valid_names))
                )


class _ValueSets:
    """The names that expand to several values in a matrix axis or in `inputs`."""

    def __init__(self, scope: SymbolTable) -> None:
        self.scope, self.lists = scope, scope.get_declarations_by_name(ast.ValueList)
        self.intrinsics = [
            intrinsic for overloads in scope.intrinsics.values() for intrinsic in overloads
        ]
        self.global_names = {
            part for intrinsic in self.intrinsics for part in intrinsic.name.split(".")
        }
        self.global_names.update(scope.formats, BUILTIN_FUNCTIONS, LITERAL_CALLS, LITERAL_NAMES)
        self.global_names.update(FastMath, Rounding, Exceptions, ["fast", "dynamic"])
        self.groups: dict[str, list[str]] = {}
        for intrinsic in self.intrinsics:
            if (
                intrinsic.forms
                and intrinsic.lanewise
                and not intrinsic.targets
                and intrinsic.cover != ()
            ):
                if intrinsic.family != intrinsic.name:
                    self.groups.setdefault(intrinsic.family, []).append(intrinsic.name)
                if group := _get_arity_group(intrinsic):
                    self.groups.setdefault(group, []).append(intrinsic.name)

    def expand_axis(self, axis: ast.Range | ast.Table) -> ast.Range | ast.Table:
        if not isinstance(axis, ast.Range):
            return axis
        members = [
            self.scope.expand_fragments(member)
            for member in self.expand_members(list_items(axis.values))
        ]
        return axis.replace(values=ast.List(axis.values.span, items=members))

    def expand_members(
        self, nodes: Iterable[Expression], active: tuple[str, ...] = ()
    ) -> Iterator[Expression]:
        count = 0
        for node in nodes:
            for member in self._expand_node(node, active):
                if (count := count + 1) > limits.MATRIX_ROWS:
                    raise SpecError(
                        node.span, f"list length exceeds the limit of {limits.MATRIX_ROWS:,}"
                    )
                yield member

    def _expand_node(self, node: Expression, active: tuple[str, ...]) -> Iterable[Expression]:
        if is_name(node, *active) or len(active) > limits.NESTING:
            raise SpecError(
                node.span,
                f"'{node.span.text}' is recursive or exceeds the depth limit of {limits.NESTING}",
            )
        if is_name(node, *self.lists):
            return self.expand_members(self.lists[node.text].members, (*active, node.text))
        if is_name(node, *self.scope.type_sets):
            return [
                node.replace(text=t.name)
                for t in self.scope.resolve_type_parameter("", node).members
                if t.llvm
            ]
        if is_name(node, *self.groups):
            return [node.replace(text=name) for name in self.groups[node.text]]
        check_expression_size(node, node)
        return [node]


def _get_arity_group(intrinsic: Intrinsic) -> str | None:
    """Return `unary`, `binary` or `ternary` by the arity of `intrinsic`, or None.

    Its operands and its single result must have the same floating-point type. An intrinsic that
    only has an accuracy bound is in `unary_library` and so on.
    """
    kind, *others = (slot.element for slot in intrinsic.results + intrinsic.parameters)
    is_floating_point = isinstance(kind, TypeParameter) and all(
        isinstance(t, Format) for t in kind.members
    )
    if (
        not is_floating_point
        or len(intrinsic.results) > 1
        or any(other != kind for other in others)
    ):
        return None
    names = (name for name, arity in _ARITIES.items() if arity == len(others))
    return next((name + "_library" * bool(intrinsic.accuracy) for name in names), None)
