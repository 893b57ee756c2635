"""Reads the `key value, value` lines of a declaration."""

import re
from collections.abc import Iterable, Sequence

from ulpspec.sema.schemas import PROPERTY_SCHEMAS
from ulpspec.support.diagnostics import (
    AlreadyReported,
    Diagnostics,
    SpecError,
    format_unknown_name_error,
)
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

SAFE_WORD_PATTERN = r"[A-Za-z0-9_+][\w.+=,-]*|-[\w.+=,-]+"
"""Matches text that has no special meaning to a shell, to lit or in a path."""


class Properties:
    """The property values of one declaration, by key. Reports unknown and duplicate keys."""

    def __init__(
        self,
        owner: ast.Text,
        nodes: Iterable[ast.Property],
        keyword: str,
        diagnostics: Diagnostics,
        clause_keywords: Sequence[str] = (),
    ) -> None:
        """Read the properties `nodes` of a `keyword` declaration whose name is `owner`.

        `clause_keywords` are accepted as keys too, as an incomplete clause parses as a property.
        """
        keys = [*PROPERTY_SCHEMAS[keyword], *clause_keywords]
        self.owner, self.has_unknown_key = owner, False
        self.values: dict[str, list[Expression]] = {}
        for node in nodes:
            key = node.key.text
            if key not in keys:
                self.has_unknown_key = True
                diagnostics.add(
                    SpecError(node.key.span, format_unknown_name_error("property", key, keys))
                )
            elif key in self.values:
                diagnostics.add(SpecError(node.key.span, f"'{key}' is given twice"))
            else:
                self.values[key] = node.values

    def __contains__(self, key: str) -> bool:
        return key in self.values

    def get_all(self, key: str) -> list[Expression]:
        """Return the values of `key`, or an empty list if it is absent."""
        return self.values.get(key, [])

    def get_optional(self, key: str) -> Expression | None:
        """Return the single value of `key`, or None if it is absent."""
        nodes = self.get_all(key)
        if len(nodes) > 1:
            raise SpecError(nodes[1].span, f"'{key}' takes one value")
        return nodes[0] if nodes else None

    def require_values(self, key: str) -> list[Expression]:
        """Return the values of `key`, or raise an error if it is absent."""
        if key in self:
            return self.values[key]
        if self.has_unknown_key:
            raise AlreadyReported
        raise SpecError(self.owner.span, f"'{self.owner.text}' needs a '{key}'")

    def require_value(self, key: str) -> Expression:
        """Return the single value of `key`, or raise an error if it is absent."""
        return self.get_optional(key) or self.require_values(key)[0]

    def get_optional_word(self, key: str) -> str | None:
        """Return the value of `key` as validated by `parse_word`, or None if it is absent."""
        node = self.get_optional(key)
        return parse_word(node) if node else None


def parse_text(node: Expression) -> str:
    """Return the text of `node`, which must be a name, a string or a number."""
    if not isinstance(node, (ast.Name, ast.String, ast.Number)):
        raise SpecError(node.span, "expected a name or a quoted string")
    return node.text


def parse_word(node: Expression, pattern: str = SAFE_WORD_PATTERN) -> str:
    """Return the text of `node`, which must match `pattern`."""
    text = parse_text(node)
    if not re.fullmatch(pattern, text, re.ASCII):
        raise SpecError(node.span, f"{text!r} contains a character that is not allowed here")
    return text


def parse_identifier(node: Expression) -> str:
    """Return the text of `node`, which must be a valid name.

    A valid name is safe as a file name, and as a symbol once its dots and dashes are replaced.
    """
    text = parse_text(node)
    if not re.fullmatch(r"[A-Za-z_]\w*([.-]\w+)*", text, re.ASCII) or len(text) > 120:
        raise SpecError(
            node.span,
            f"{text!r} is not a valid name: use at most 120 letters, digits and _, joined by"
            " . or -, and do not start with a digit",
        )
    return text


def parse_integer(node: Expression, low: int, high: int) -> int:
    """Return the decimal integer `node`, which must be from `low` to `high` inclusive."""
    if isinstance(node, ast.Unary) and node.operator == "-" and low < 0:
        return -parse_integer(node.operand, 0, -low)
    digits = node.text if isinstance(node, ast.Number) else ""
    if not (digits.isdecimal() and len(digits) < 12 and low <= int(digits) <= high):
        raise SpecError(node.span, f"expected an integer from {low} to {high}")
    return int(digits)


def parse_choice[Choice: str](
    node: Expression, description: str, options: Iterable[Choice]
) -> Choice:
    """Return the member of `options` that `node` names.

    A dash in an option is written as an underscore, or in quotes. `description` names the kind of
    option in the error message.
    """
    options_by_name = {option.replace("-", "_"): option for option in options}
    if (name := parse_text(node).replace("-", "_")) not in options_by_name:
        raise SpecError(
            node.span, format_unknown_name_error(description, parse_text(node), options_by_name)
        )
    return options_by_name[name]
