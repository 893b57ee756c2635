"""Expands matrices and fragments, which substitute expressions for names before type checking."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, count, islice, product
from math import prod

from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, create_node, is_name, list_items

Bindings = Mapping[str, Expression]


def expand_matrix[N: (ast.Test, ast.FoldingDeclaration, ast.Lowering, ast.CSuiteRow, ast.CCase)](
    declaration: N,
) -> list[tuple[N, Bindings]]:
    """Return a copy of `declaration` for each row of its matrix, with that row's bindings."""
    template = declaration.replace(matrix=None)
    return [
        (substitute_in_children(template, row), row)
        for row in expand_matrix_rows(declaration.matrix)
    ]


def expand_matrix_rows(matrix: ast.Matrix | None) -> list[Bindings]:
    """Return the bindings of each row of `matrix` that passes its filter.

    If `matrix` is None, return one empty row.
    """
    if not matrix:
        return [{}]
    axes = [_expand_axis(axis) for axis in matrix.axes]
    names = [name for axis in axes for name in axis[0]]
    if duplicate := next((name for name in names if names.count(name) > 1), None):
        raise SpecError(matrix.span, f"'{duplicate}' is bound twice")
    if (size := prod(map(len, axes))) > limits.MATRIX_ROWS:
        raise SpecError(
            matrix.span, f"matrix row count {size:,} exceeds the limit of {limits.MATRIX_ROWS:,}"
        )
    rows = list(map(merge_axis_bindings, product(*axes)))
    if matrix.condition:
        _check_filter(matrix.condition, rows)
        rows = [
            row
            for row in rows
            if evaluate_matrix_filter(substitute_bindings(matrix.condition, row))
        ]
        if not rows:
            raise SpecError(matrix.condition.span, "the 'where' filter excludes every row")
    return rows


def merge_axis_bindings(choices: Iterable[Bindings]) -> Bindings:
    """Merge `choices`, one per axis, into a row. A later axis may refer to an earlier one."""
    row: dict[str, Expression] = {}
    for choice in choices:
        row |= {name: substitute_with_size_limit(value, row) for name, value in choice.items()}
    return row


def _expand_axis(axis: ast.Range | ast.Table) -> list[dict[str, Expression]]:
    if isinstance(axis, ast.Range):
        if not isinstance(axis.values, ast.List) or not axis.values.items:
            raise SpecError(axis.values.span, "expected a list of values, such as [a, b]")
        return [{axis.name.text: value} for value in axis.values.items]
    header, *rows = axis.rows
    names = [cell.text for cell in header.cells if isinstance(cell, ast.Name)]
    if len(set(names)) < len(header.cells) or not rows:
        raise SpecError(header.span, "a table starts with distinct column names, and has rows")
    for row in rows:
        if len(row.cells) != len(names):
            raise SpecError(row.span, f"expected {len(names)} cells, but found {len(row.cells)}")
    return [dict(zip(names, row.cells, strict=True)) for row in rows]


def _check_filter(condition: Expression, rows: list[Bindings]) -> None:
    """Reject unknown names in `condition`: a misspelled one would silently match nothing."""
    valid_names = {"true", "false", *rows[0]} | {
        node.text
        for value in {value for row in rows for value in row.values()}
        for node in value.walk()
        if isinstance(node, ast.Name)
    }
    for node in condition.walk():
        if isinstance(node, ast.Name) and node.text not in valid_names:
            raise SpecError(
                node.span,
                format_unknown_name_error("column or value", node.text, sorted(valid_names)),
            )


def evaluate_matrix_filter(condition: Expression) -> bool:
    """Evaluate the filter `condition`, whose bound names are already substituted.

    Equality and `in` compare unparsed text; the ordering operators compare integers.
    """
    match condition:
        case ast.Name() if is_name(condition, "true", "false"):
            return is_name(condition, "true")
        case ast.Tuple() if len(condition.items) == 1:
            return evaluate_matrix_filter(condition.items[0])
        case ast.Unary(operator="not"):
            return not evaluate_matrix_filter(condition.operand)
        case ast.Binary(operator="and" | "or" as operator):
            return (all if operator == "and" else any)(
                map(evaluate_matrix_filter, (condition.left, condition.right))
            )
        case ast.Binary(operator="=="):
            return unparse_expression(condition.left) == unparse_expression(condition.right)
        case ast.Binary(operator="!="):
            return unparse_expression(condition.left) != unparse_expression(condition.right)
        case ast.Binary(operator="in"):
            return unparse_expression(condition.left) in map(
                unparse_expression, list_items(condition.right)
            )
        case ast.Binary(operator="<" | "<=" | ">" | ">=" as operator):
            left, right = unparse_expression(condition.left), unparse_expression(condition.right)
            if left.isdecimal() and right.isdecimal() and len(left + right) < 100:
                order = "<" if int(left) < int(right) else "=" if left == right else ">"
                return order in operator
    raise SpecError(condition.span, "expected a comparison, such as `a != b` or `a in [x, y]`")


def unparse_expression(node: Expression) -> str:
    """Return `node` as text for templates. A list or tuple gives its comma-separated items."""
    match node:
        case ast.Text():
            return node.text
        case ast.List() | ast.Tuple():
            return ", ".join(map(unparse_expression, node.items))
        case ast.Unary():
            return f"{'not ' if node.operator == 'not' else '-'}{unparse_expression(node.operand)}"
        case ast.Binary():
            return (
                f"{unparse_expression(node.left)} {node.operator} {unparse_expression(node.right)}"
            )
        case ast.Call():
            arguments = ", ".join(map(unparse_expression, node.arguments))
            return f"{unparse_expression(node.callee)}({arguments})"
        case ast.Index():
            indices = ", ".join(map(unparse_expression, node.items))
            return f"{unparse_expression(node.subject)}[{indices}]"
        case ast.VectorType():
            return f"<{unparse_expression(node.lanes)} x {unparse_expression(node.element)}>"
    return node.span.text


def map_children[N: Node](node: N, transform: Callable[[Expression], Expression]) -> N:
    """Return `node` with `transform` applied to its outermost subexpressions.

    The key of a property is not transformed.
    """
    if isinstance(node, ast.Text):
        return node
    fields = dict(node.fields)
    for name, value in fields.items():
        if type(value) is list:
            fields[name] = [
                transform(item) if isinstance(item, Expression) else map_children(item, transform)
                for item in value
            ]
        elif isinstance(value, Expression):
            if name != "key":
                fields[name] = transform(value)
        elif isinstance(value, Node):
            fields[name] = map_children(value, transform)
    return create_node(type(node), node.span, fields)


def substitute_bindings(node: Expression, bindings: Bindings) -> Expression:
    """Apply `bindings` to names, parts of dotted names, and `{name}` in strings and code."""
    if not bindings:
        return node
    if isinstance(node, ast.Name):
        if node.text in bindings:
            return bindings[node.text]
        if "." not in node.text:
            return node
        return _substitute_placeholders(node, re.split(r"(\w+)", node.text), bindings)
    if isinstance(node, (ast.String, ast.Code)):
        return _substitute_placeholders(node, re.split(r"(\{\w+\})", node.text), bindings)
    return substitute_in_children(node, bindings)


def substitute_in_children[N: Node](node: N, bindings: Bindings) -> N:
    """Return `node` with `substitute_bindings` applied to the expressions in it."""
    if not bindings:
        return node
    return map_children(node, lambda child: substitute_bindings(child, bindings))


def _substitute_placeholders(node: ast.Text, pieces: list[str], bindings: Bindings) -> Expression:
    """Return `node` with the text of `pieces`, whose odd indices may hold placeholders."""
    names = {piece: piece.strip("{}") for piece in pieces[1::2]}
    texts = {
        piece: unparse_expression(bindings[name])
        for piece, name in names.items()
        if name in bindings
    }
    if not texts:
        return node
    pieces[1::2] = [texts.get(piece, piece) for piece in pieces[1::2]]
    if sum(map(len, pieces)) > len(node.text) + limits.TEXT_GROWTH:
        raise SpecError(
            node.span, f"placeholders may add at most {limits.TEXT_GROWTH:,} characters"
        )
    return node.replace(text="".join(pieces))


def substitute_with_size_limit(node: Expression, bindings: Bindings) -> Expression:
    """Apply `substitute_bindings` to `node` and check the size of the result.

    Use it where the result may itself be bound, and so grow with every substitution.
    """
    substituted = substitute_bindings(node, bindings)
    if substituted is not node:
        check_expression_size(substituted, node)
    return substituted


def inline_fragments(
    root: Expression, find_fragment: Callable[[Expression], ast.Fragment | None]
) -> Expression:
    """Inline every fragment call in `root`; `find_fragment` resolves a callee or gives None."""
    step_counter = count()  # bounds the time: fragments that discard arguments evade the size limit

    def inline_calls(node: Expression, active: tuple[str, ...]) -> Expression:
        if next(step_counter) > limits.EXPRESSION_SIZE * limits.NESTING:
            raise _make_size_error(root)
        node = map_children(node, lambda child: inline_calls(child, active))
        if not isinstance(node, ast.Call) or not (fragment := find_fragment(node.callee)):
            return node
        name = node.callee_name
        if name in active:
            raise SpecError(node.span, f"fragments cannot recurse: {' -> '.join([*active, name])}")
        if len(active) >= limits.NESTING:
            raise SpecError(
                node.span, f"fragment depth {len(active) + 1} exceeds the limit of {limits.NESTING}"
            )
        parameters = [parameter.text for parameter in fragment.parameters]
        for index, parameter in enumerate(fragment.parameters):
            if parameter.text in parameters[:index]:
                raise SpecError(parameter.span, f"'{parameter.text}' is declared twice")
        if len(node.arguments) != len(parameters):
            raise SpecError(node.span, f"expected {name}({', '.join(parameters)})")
        body = substitute_bindings(
            fragment.body, dict(zip(parameters, node.arguments, strict=True))
        )
        check_expression_size(body, node)
        body = inline_calls(body, (*active, name))
        check_expression_size(body, node)
        return body

    check_expression_size(root, root)
    return inline_calls(root, ())


def check_expression_size(expression: Node, error_node: Node) -> None:
    """Raise `SpecError` at `error_node` if `expression` exceeds the size or depth limit."""
    level, remaining_count = [expression], limits.EXPRESSION_SIZE
    for _ in range(limits.EXPRESSION_DEPTH + 1):
        level = list(
            islice(chain.from_iterable(node.get_children() for node in level), remaining_count + 1)
        )
        if not level:
            return
        if (remaining_count := remaining_count - len(level)) < 0:
            break
    raise _make_size_error(error_node)


def _make_size_error(error_node: Node) -> SpecError:
    return SpecError(
        error_node.span,
        f"expanded expression exceeds the limit of {limits.EXPRESSION_SIZE:,} nodes"
        f" or the depth limit of {limits.EXPRESSION_DEPTH}",
    )
