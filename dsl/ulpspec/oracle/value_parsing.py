"""Parses command-line values. An inexact number is rounded to nearest."""

import re
from pathlib import Path

from ulpspec.model.types import Format, Scalar, count_hex_digits
from ulpspec.oracle.literals import encode_literal
from ulpspec.support.diagnostics import InputError, SpecError
from ulpspec.support.source import Source, Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

_BIT_PATTERN = re.compile(r"(?<!bits\()(?<!nan\()\b0x[0-9a-f_]+(?![\w.])")
"""A hexadecimal integer, except as the argument of `bits` or the payload of a NaN."""


def parse_value_argument(text: str, type: Scalar) -> tuple[int, bool]:
    """Return the bits of `text` in `type`, and whether they represent it exactly."""
    span = Span(Source(Path(), "", text), 0, len(text))
    normalized = text.strip().lower().replace("infinity", "inf")
    is_float, digits = isinstance(type, Format), count_hex_digits(type)
    if is_float:
        normalized = _BIT_PATTERN.sub(r"bits(\g<0>)", normalized)
    if re.fullmatch(rf"(?!\d+(e\d+)?$)[0-9a-f]{{{digits}}}", normalized):
        raise InputError(f"{text}: write 0x{text} for a bit pattern")
    try:
        if normalized.count("(") > 8:
            raise SpecError(
                span, f"parenthesis count {normalized.count('(')} exceeds the limit of 8"
            )
        try:
            return encode_literal(_parse_value_node(normalized, span, False), type), True
        except SpecError:
            return encode_literal(_parse_value_node(normalized, span, is_float), type), False
    except SpecError as error:
        raise InputError(f"{text[:80]}: {error.message}") from None


def _parse_value_node(text: str, span: Span, rounded: bool) -> Expression:
    """Parse `text` to a literal node. This avoids the start-up time of textX."""

    def make_call(name: str, argument: Expression) -> Expression:
        callee = ast.Name(span, text=name)
        return ast.Call(span, callee=callee, arguments=[argument])

    if parts := re.fullmatch(r"([-+])([^-+].*)", text):
        operand = _parse_value_node(parts[2], span, rounded)
        negated = ast.Unary(span, operator="-", operand=operand)
        return negated if parts[1] == "-" else operand
    if parts := re.fullmatch(r"([a-z]+)\((.*)\)", text):
        return make_call(
            parts[1], _parse_value_node(parts[2], span, rounded and parts[1] in ("next", "prev"))
        )
    if text[:1].isalpha():
        return ast.Name(span, text=text)
    number = ast.Number(span, text=text)
    return make_call("round", number) if rounded else number
