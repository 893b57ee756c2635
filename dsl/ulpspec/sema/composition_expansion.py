"""Expands a `compose` rule into its compositions and selects their inputs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, product
from math import prod
from random import Random

from ulpspec.cases import Size, generate_cases
from ulpspec.model.bodies import Body, Compute
from ulpspec.model.compositions import Composition, CompositionRule, Rows
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format, Integer, Scalar, Type, Vector
from ulpspec.oracle.literals import encode_literal
from ulpspec.sema.bodies import OverloadTable, check_body
from ulpspec.sema.macro_expansion import (
    Bindings,
    evaluate_matrix_filter,
    expand_matrix_rows,
    merge_axis_bindings,
    substitute_bindings,
    substitute_with_size_limit,
    unparse_expression,
)
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, get_operator, get_text, is_name

MAX_INPUT_ROWS = 400
"""If the Cartesian product of the inputs has more rows than this, it is sampled."""
_OPERATOR_NAMES = {"-": "neg", "+": "plus", "*": "times", "/": "over", "&": "and", "^": "xor"}
_OPERATOR_NAMES |= {"<<": "shl", ">>": "shr"}


def expand_compositions(rule: CompositionRule) -> Iterator[Composition]:
    """Yield each distinct composition of `rule`, omitting ill-typed matrix rows.

    Unless `rule.focus` is set, raise `SpecError` if an axis value is ill-typed in every row.
    """
    overload_table = OverloadTable(rule.intrinsics, rule.formats)
    seen: set[Body] = set()
    name_counts: Counter[str] = Counter()
    errors: dict[Span, SpecError | None] = {}
    for row in expand_matrix_rows(rule.matrix):
        axis_texts = {axis: unparse_expression(node) for axis, node in row.items()}
        if rule.focus and rule.focus.isdisjoint(axis_texts.values()):
            continue
        try:
            body = _build_row_body(rule, overload_table, row, rule.value)
        except SpecError as error:
            errors = dict.fromkeys((node.span for node in row.values()), error) | errors
            continue
        errors |= dict.fromkeys(node.span for node in row.values())
        if body.steps and body not in seen:
            seen.add(body)
            name = ".".join([rule.name, *(_format_name_component(node) for node in row.values())])
            name_counts[name] += 1
            types = {axis: overload_table.resolve_type(node, {}) for axis, node in row.items()}
            yield Composition(
                name + f".{name_counts[name]}" * (name_counts[name] > 1),
                ", ".join(f"{axis} = {text}" for axis, text in axis_texts.items()) or rule.name,
                body,
                {axis: t for axis, t in types.items() if isinstance(t, Format | Integer)},
                partial(_build_input_rows, rule, overload_table, row, body),
            )
    if not rule.focus and (unresolved_error := next(filter(None, errors.values()), None)):
        raise unresolved_error


def generate_bodies(rule: CompositionRule) -> Iterator[tuple[Body, list[Expression]]]:
    """Yield each valid body of `rule` with the `like` models that apply to it.

    A random sample of the rows comes first, so that a caller that stops early avoids the cost of
    expanding the whole matrix.
    """
    overload_table, errors, has_valid_body = OverloadTable(rule.intrinsics, rule.formats), [], False
    sample = _sample_rows(rule.matrix) if rule.matrix else ()
    for row in chain(sample, _generate_rows(rule)):
        try:
            body = _build_row_body(rule, overload_table, row, rule.value)
            if not body.steps or not (has_valid_body or body.arguments):
                raise SpecError(rule.value.span, "expected operations on the parameters")
        except SpecError as error:
            errors.append(error)
            continue
        has_valid_body = True
        yield body, [
            model for model in rule.models if _match_model(rule, overload_table, row, model, body)
        ]
    if not has_valid_body:
        raise errors[0] if errors else SpecError(rule.span, "the matrix has no row")


def _generate_rows(rule: CompositionRule) -> Iterator[Bindings]:
    yield from expand_matrix_rows(rule.matrix)


def _sample_rows(matrix: ast.Matrix) -> Iterator[Bindings]:
    choices = [
        expand_matrix_rows(matrix.replace(axes=[axis], condition=None)) for axis in matrix.axes
    ]
    if (size := prod(map(len, choices))) > limits.MATRIX_ROWS:
        raise SpecError(
            matrix.span, f"matrix row count {size:,} exceeds the limit of {limits.MATRIX_ROWS:,}"
        )
    random = Random(0)
    for _ in range(min(500, 20 * size)):
        row = merge_axis_bindings(map(random.choice, choices))
        if not matrix.condition or evaluate_matrix_filter(
            substitute_bindings(matrix.condition, row)
        ):
            yield row


def get_axis_names(matrix: ast.Matrix | None) -> set[str]:
    """Return the names that the axes of `matrix` bind."""
    headers = (
        [a.name] if isinstance(a, ast.Range) else a.rows[0].cells
        for a in (matrix.axes if matrix else ())
    )
    return {unparse_expression(name) for names in headers for name in names}


def _build_row_body(
    rule: CompositionRule, overload_table: OverloadTable, row: Bindings, value: Expression
) -> Body:
    """Return the body of `value` for the matrix `row`, without the unused parameters."""
    value = substitute_with_size_limit(value, row)
    used_names = {node.text for node in value.walk() if isinstance(node, ast.Name)}
    parameters: list[tuple[str, Type]] = []
    for parameter in rule.parameters:
        type = overload_table.resolve_type(substitute_bindings(parameter.type, row), {})
        if not (type and type.llvm):
            raise SpecError(parameter.type.span, "expected a type that LLVM IR has")
        if parameter.name.text in used_names:
            parameters.append((parameter.name.text, type))
    return check_body(overload_table, parameters, value)


def _build_input_rows(
    rule: CompositionRule, overload_table: OverloadTable, row: Bindings, body: Body
) -> Rows:
    fixed, varying = _partition_inputs(rule)
    row_literals = [substitute_with_size_limit(node, row) for node in varying]
    pools = tuple(
        tuple(
            dict.fromkeys(
                _encode_valid_literals(fixed, type)
                + _encode_valid_literals.__wrapped__(row_literals, type)
            )
        )
        or _get_edge_case_values(type)
        for type in body.inputs
    )
    rows = _sample_combinations(pools)
    for model in rule.models:
        if model_match := _match_model(rule, overload_table, row, model, body):
            operation, indices = model_match
            cases = generate_cases(operation, Rounding.NEAREST, Size.SAMPLE)
            rows += tuple(tuple(case.operands[index] for index in indices) for case in cases)
    return tuple(dict.fromkeys(rows)) if rule.models else rows


@lru_cache(maxsize=64)
def _partition_inputs(
    rule: CompositionRule,
) -> tuple[tuple[Expression, ...], tuple[Expression, ...]]:
    """Return the inputs of `rule` that are row-independent, and those that name an axis."""
    axes = get_axis_names(rule.matrix)
    varying = tuple(n for n in rule.inputs if any(is_name(part, *axes) for part in n.walk()))
    return tuple(node for node in rule.inputs if node not in varying), varying


_CONSTANT_CACHE: dict[tuple[object, ...], int | None] = {}
"""Encodings keyed by type and literal structure, as each matrix row copies the nodes."""


@lru_cache(maxsize=1024)
def _encode_valid_literals(literals: Sequence[Expression], type: Scalar) -> tuple[int, ...]:
    encodings = []
    for node in literals:
        parts = ((n.__class__, get_text(n), get_operator(n)) for n in node.walk())
        if (key := (type, *parts)) not in _CONSTANT_CACHE:
            try:
                _CONSTANT_CACHE[key] = encode_literal(node, type)
            except SpecError:
                _CONSTANT_CACHE[key] = None
        encodings.append(_CONSTANT_CACHE[key])
    return tuple(bits for bits in encodings if bits is not None)


def _match_model(
    rule: CompositionRule,
    overload_table: OverloadTable,
    row: Bindings,
    node: Expression,
    body: Body,
) -> tuple[Operation, list[int]] | None:
    """Return the operation of the `like` model `node` and its operand index for each input.

    The inputs are those of `body`. Return None unless the model is one scalar operation on the
    parameters of `row`.
    """
    try:
        model = _build_row_body(rule, overload_table, row, node)
    except SpecError:
        return None
    match model.steps:
        case [Compute() as step] if model.inputs == body.inputs and not step.operation.lanes:
            indices = [step.operands.index(a) for a in model.arguments if a in step.operands]
            if not any(isinstance(value.type, Vector) for value in step.operands):
                return step.operation, indices
    return None


def build_edge_case_rows(types: Sequence[Scalar]) -> Rows:
    """Return edge-case input rows of `types`, for a body that specifies no inputs."""
    return _sample_combinations(tuple(map(_get_edge_case_values, types)))


def _get_edge_case_values(type: Scalar) -> tuple[int, ...]:
    if not isinstance(type, Format):
        sign_bit = 1 << type.width - 1
        return tuple(
            dict.fromkeys(n % (2 * sign_bit) for n in (0, 1, 2, -1, sign_bit, sign_bit - 1))
        )
    one = type.bias << type.precision - 1
    ranks = (0, 1, one, one + 1, one + (3 << type.precision - 2), type.max_rank)
    values = [*map(type.from_rank, ranks), type.inf_bits or 0, type.nan_bits or 0]
    return (*values, *(bits | type.sign_bit for bits in values), (type.inf_bits or 0) | 1)


@lru_cache(maxsize=1024)
def _sample_combinations(pools: tuple[tuple[int, ...], ...]) -> Rows:
    if prod(map(len, pools)) <= MAX_INPUT_ROWS:
        return tuple(product(*pools))
    random = Random(0)
    return tuple(dict.fromkeys(tuple(map(random.choice, pools)) for _ in range(MAX_INPUT_ROWS)))


def _format_name_component(node: Expression) -> str:
    """Return the axis value `node` as a name component: `neg_x` for `-x`, `0_5` for `0.5`."""
    if isinstance(node, ast.Name):
        return node.text
    parts = re.findall(r"\w+|<<|>>|[-+*/&^]", unparse_expression(node))
    return "_".join(_OPERATOR_NAMES.get(part, part) for part in parts) or "none"
