"""Checks the statements of a C test, and names them."""

import re
from collections import Counter
from collections.abc import Sequence

from ulpspec.c.lowering import lower_statement
from ulpspec.c.semantics import TypedExpression, check_expression_types
from ulpspec.model.c import CVariable, LanguageOptions, Statement
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression
from ulpspec.syntax.c_expressions import TOKEN

_OPERATOR_NAMES = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "!": "not",
    "?": "then",
    ":": "else",
}
_OPERATOR_NAMES |= {
    "==": "eq",
    "!=": "ne",
    "<": "lt",
    "<=": "le",
    ">": "gt",
    ">=": "ge",
    "=": "gets",
}
_OPERATOR_NAMES |= {
    "++": "inc",
    "--": "dec",
    **{f"{op}=": f"{_OPERATOR_NAMES[op]}_assign" for op in "+-*/"},
}
_UNARY_OPERATOR_NAMES = {"+": "plus", "-": "neg"}


def check_statement(
    node: Expression, doc: str, variables: Sequence[CVariable], compiler: LanguageOptions
) -> Statement:
    """Type-check the C statement `node` over `variables`, and return its model."""
    if not isinstance(node, ast.Code):
        raise SpecError(node.span, "expected a C statement between backticks, such as `a += b`")
    code = " ".join(node.text.split()).removesuffix(";").strip()
    tree = check_expression_types(code, node.span, variables, compiler)
    subexpressions = list(tree.walk())
    _check_effects(tree, subexpressions)
    names = {subexpression.text for subexpression in subexpressions if subexpression.kind == "name"}
    builtins = tuple(
        subexpression.text
        for subexpression in subexpressions
        if subexpression.kind in ("call", "predicate")
    )
    forms = (form for name in builtins for form in compiler.lowerings[name].intrinsic.forms)
    statement = Statement(
        name=_derive_statement_name(code),
        code=code,
        doc=doc,
        variables=tuple(variable for variable in variables if variable.name in names),
        types=tuple(
            dict.fromkeys(subexpression.type.element.name for subexpression in subexpressions)
        ),
        builtins=builtins,
        since=max((form.since for form in forms if form.since), default=None),
        span=node.span,
    )
    if any(
        subexpression.operands and (subexpression.is_constant or subexpression.kind == "call")
        for subexpression in subexpressions
    ):
        lower_statement(statement, compiler)  # only these can type-check but fail to lower
    return statement


def check_constrained_builtins(statement: Statement, compiler: LanguageOptions) -> None:
    """Reject a builtin in `statement` that raises flags but has no constrained form.

    Strict code would call the library for it.
    """
    for name in statement.builtins:
        intrinsic = compiler.lowerings[name].intrinsic
        if intrinsic.exceptions and not intrinsic.get_form(constrained=True):
            message = (
                f"LLVM has no constrained {intrinsic.name}; test {name} without strict options"
            )
            raise SpecError(statement.span, message)


def _check_effects(tree: TypedExpression, subexpressions: Sequence[TypedExpression]) -> None:
    updates = [
        subexpression
        for subexpression in subexpressions
        if subexpression.kind == "assignment" or subexpression.text in ("++", "--")
    ]
    if not updates or updates[0] is not tree:
        raise SpecError(tree.span, "unused result; assign it to a variable")
    use_counts = Counter(
        subexpression.text for subexpression in subexpressions if subexpression.kind == "name"
    )
    for update in updates[1:]:
        if use_counts[name := update.operands[0].text] > 1:
            raise SpecError(update.span, f"unsequenced modification and use of '{name}'")
    if tree.text == "=" and [tree.operands[0].text] == [p.text for p in tree.operands[1].walk()]:
        raise SpecError(tree.span, f"self-assignment of '{tree.operands[0].text}'")


def _derive_statement_name(code: str) -> str:
    """Return an identifier for `code`: `h = -h * 2` becomes `h_gets_neg_h_mul_2`."""
    words, after_operand = [], False
    for token in TOKEN.findall(code):
        sign = _UNARY_OPERATOR_NAMES.get(token) if not after_operand else None
        words.append(sign or _OPERATOR_NAMES.get(token) or token.removeprefix("__builtin_"))
        after_operand = token[-1].isalnum() or token in (")", "++", "--")
    return "_".join(re.findall(r"[^\W_]+", " ".join(words)))[:100]
