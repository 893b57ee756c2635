"""Parses the C expressions that tests contain between backticks."""

import re
from collections.abc import Collection
from typing import NamedTuple

from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span

TOKEN = re.compile(r"\.?\d(?:[eEpP][+-]|[\w.])*|\w+|\+\+|--|&&|\|\||<<|>>|[-+*/<>=!]=|\S", re.ASCII)
ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=")
COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
MAX_TOKENS = 120
"""Few enough that no expression can exhaust the stack."""

_PRECEDENCE_LEVELS = [ASSIGNMENTS, ("?",), COMPARISONS[:2], COMPARISONS[2:], ("+", "-"), ("*", "/")]
_PRECEDENCE = {
    operator: level for level, operators in enumerate(_PRECEDENCE_LEVELS) for operator in operators
}
_UNSUPPORTED_TOKENS = ("&&", "||", "<<", ">>", "%", "&", "|", "^", "~", "[", ",", ";")


class CSyntax(NamedTuple):
    """A node of an untyped C expression tree."""

    kind: str
    """name, number, prefix, postfix, binary, assignment, conditional, cast or call."""
    text: str
    """The name, the number, the operator, the cast's type or the function."""
    operands: tuple[CSyntax, ...]
    span: Span


def parse_c_expression(code: str, span: Span, variables: Collection[str]) -> CSyntax:
    """Parse the C expression `code`, whose `span` includes the backticks.

    A parenthesized name that is not in `variables` is a type.
    """
    parser = _CExpressionParser(code, span, variables)
    tree = parser.parse_expression()
    parser.expect_token("")
    return tree


class _CExpressionParser:
    def __init__(self, code: str, span: Span, variables: Collection[str]) -> None:
        self.span, self.variables, self.position = span, variables, 0
        self.offset = span.text.find(code)
        self.matches = list(TOKEN.finditer(code))
        self.tokens = [*(match[0] for match in self.matches), "", ""]
        if len(self.matches) > MAX_TOKENS:
            raise SpecError(span, f"a C statement may have at most {MAX_TOKENS} tokens")

    @property
    def token(self) -> str:
        return self.tokens[self.position]

    def get_token_span(self) -> Span:
        """Return the next token's span, or the whole span if a matrix has rewritten the code."""
        if self.offset < 0 or not self.token:
            return self.span
        start, end = (self.span.start + self.offset + n for n in self.matches[self.position].span())
        return Span(self.span.source, start, end)

    def consume_token(self) -> tuple[str, Span]:
        token_and_span = self.token, self.get_token_span()
        self.position += 1
        return token_and_span

    def make_syntax_error(self, expected: str) -> SpecError:
        if self.token in _UNSUPPORTED_TOKENS:
            return SpecError(
                self.get_token_span(), f"C tests have no {self.token!r}; expected {expected}"
            )
        problem = f"unexpected {self.token!r}" if self.token else "unexpected end of input"
        return SpecError(self.get_token_span(), f"{problem}; expected {expected}")

    def expect_token(self, token: str) -> None:
        if self.token != token:
            raise self.make_syntax_error(f"'{token}'" if token else "an operator, or the end")
        self.position += 1

    def parse_expression(self, min_precedence: int = 0) -> CSyntax:
        left = self.parse_unary()
        while (level := _PRECEDENCE.get(self.token, -1)) >= min_precedence:
            operator, span = self.consume_token()
            if operator == "?":
                then = self.parse_expression()
                self.expect_token(":")
                left = CSyntax("conditional", "?", (left, then, self.parse_expression(level)), span)
            elif operator in ASSIGNMENTS:
                left = CSyntax("assignment", operator, (left, self.parse_expression(level)), span)
            else:
                left = CSyntax("binary", operator, (left, self.parse_expression(level + 1)), span)
        return left

    def parse_unary(self) -> CSyntax:
        if self.token in ("+", "-", "!", "++", "--"):
            operator, span = self.consume_token()
            return CSyntax("prefix", operator, (self.parse_unary(),), span)
        if self.token == "(" and (type_tokens := self.peek_type_name()):
            self.position += 1
            span = self.get_token_span()
            self.position += len(type_tokens) + 1
            return CSyntax("cast", " ".join(type_tokens), (self.parse_unary(),), span)
        tree = self.parse_primary()
        while self.token in ("++", "--"):
            operator, span = self.consume_token()
            tree = CSyntax("postfix", operator, (tree,), span)
        return tree

    def peek_type_name(self) -> list[str]:
        end = self.position + 1
        while self.tokens[end].isidentifier() and self.tokens[end] not in self.variables:
            end += 1
        return self.tokens[self.position + 1 : end] if self.tokens[end] == ")" else []

    def parse_primary(self) -> CSyntax:
        if self.token == "(":
            self.position += 1
            tree = self.parse_expression()
            self.expect_token(")")
            return tree
        if not re.match(r"\.?\w", self.token, re.ASCII):
            raise self.make_syntax_error("a variable, a number or '('")
        text, span = self.consume_token()
        if not text.isidentifier():
            return CSyntax("number", text, (), span)
        if self.token != "(":
            return CSyntax("name", text, (), span)
        arguments: list[CSyntax] = []
        while not arguments or self.token == ",":
            self.position += 1
            arguments.append(self.parse_expression())
        self.expect_token(")")
        return CSyntax("call", text, tuple(arguments), span)
