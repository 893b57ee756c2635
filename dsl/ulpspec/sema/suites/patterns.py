"""Parses instruction patterns, and resolves the names in them to registers."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ulpspec.model.assembly import (
    Assembly,
    Capture,
    Pattern,
    PatternPart,
    Reference,
    RegisterClass,
    Wildcard,
)
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast

ANY = "any"
_MAX_PATTERN_LENGTH = 400
_NAME = r"[A-Za-z]\w*(?:\.ptr)?"
_SUBSCRIPT = r"\[(?P<low>\d{1,3})(?::(?P<high>\d{1,3}))?\]"
_BRACED = re.compile(rf"\{{(?P<name>{_NAME})?(?:{_SUBSCRIPT})?(?::(?P<kind>\w+))?\}}")
_TOKEN = re.compile(r"\\.| ?\.\.\. ?|\{[A-Za-z:][^{} ,]*\}|(?:[\w%$]|\.(?!\.\.))+|, ?|.", re.DOTALL)


class RegisterBinding(NamedTuple):
    """The register that a name in a pattern is bound to."""

    registers: RegisterClass | None
    number: int | None = None
    """Known for an argument, and None for a capture."""
    length: int = 1


class PatternParser:
    """A parser for the patterns of one check sequence.

    It parses them in order, because a pattern may reference earlier captures.
    """

    def __init__(
        self,
        assembly: Assembly,
        names: Mapping[str, RegisterBinding],
        unassigned_reasons: Mapping[str, str],
    ) -> None:
        self.assembly, self.names = assembly, dict(names)
        self.unassigned_reasons = unassigned_reasons
        """Why each of the other arguments has no register."""
        self._current_captures: set[str] = set()
        """The names captured by the current pattern."""

    def parse_instruction(self, node: ast.Text) -> Pattern:
        """Parse `node` as an instruction pattern, rejecting one that matches any instruction."""
        pattern = self.parse_fragment(node)
        if not any(
            re.search(r"\w", p) if isinstance(p, str) else type(p) is not Wildcard
            for p in pattern.parts
        ):
            raise SpecError(node.span, "the pattern matches any instruction, so it cannot fail")
        return pattern

    def parse_fragment(self, node: ast.Text) -> Pattern:
        """Parse `node` as a pattern for part of a line, which may be punctuation alone."""
        text = " ".join(node.text.split())
        self._current_captures.clear()
        if len(text) > _MAX_PATTERN_LENGTH or not text.isprintable():
            raise SpecError(
                node.span, f"a pattern has at most {_MAX_PATTERN_LENGTH} printable characters"
            )
        if character := next((c for c in text if not c.isascii()), None):
            raise SpecError(node.span, f"assembly is ASCII, so {character!r} cannot match")
        if "{{" in text or re.search(r"\[\[\w", text):
            message = "patterns need no regular expressions; use `...`, `*` and `_`, or `raw`"
            raise SpecError(node.span, message)
        return Pattern(tuple(self._parse_tokens(_TOKEN.findall(text), node)), node.span)

    def _parse_tokens(self, tokens: list[str], node: ast.Text) -> Iterator[PatternPart]:
        depth, in_operands = 0, False
        for previous_token, token, next_token in zip(
            ["", *tokens], tokens, [*tokens[1:], ""], strict=False
        ):
            depth += (token in "([") - (token in ")]")
            in_operands |= " " in token or token == "..."
            if token.strip() == "...":
                yield _classify_ellipsis(previous_token, next_token)
            elif token.startswith(","):
                # Printers differ on a space inside brackets, but never put one between digits.
                is_between_digits = (
                    token == "," and previous_token.isdigit() and next_token.isdigit()
                )
                yield from (
                    (",",) if is_between_digits else (",", Wildcard.SPACE) if depth > 0 else (", ",)
                )
            elif token in ("*", "_"):
                in_word = token == "_" and "*" in (previous_token, next_token)
                yield token if in_word else Wildcard.WORD if token == "*" else Wildcard.OPERAND
            elif token.startswith("{") and len(token) > 1:
                yield self._parse_placeholder(token, node)
            elif (
                in_operands and self._is_defined(token.partition(".")[0]) and previous_token != "*"
            ):
                name, dot, suffix = token.partition(".")
                yield from (self._resolve_reference(name, node), dot + suffix)
            else:
                yield token.removeprefix("\\") or token

    def _is_defined(self, name: str) -> bool:
        return name in self.names or name in self.unassigned_reasons

    def _parse_placeholder(self, token: str, node: ast.Text) -> PatternPart:
        if not (match := _BRACED.fullmatch(token)) or not (match["name"] or match["kind"]):
            message = rf"expected {{name}} or {{name:class}}, not {token}; write \{{ for a brace"
            raise SpecError(node.span, message)
        name, kind, classes = match["name"], match["kind"], self.assembly.classes
        if name in (*classes, ANY) and not (kind or match["low"] or self._is_defined(name)):
            name, kind = None, name
        if kind and kind not in (*classes, ANY):
            raise SpecError(
                node.span, format_unknown_name_error("register class", kind, [*classes, ANY])
            )
        if kind and not (name and (self._is_defined(name) or match["low"])):
            if name:
                self.names[name] = RegisterBinding(classes.get(kind))
                self._current_captures.add(name)
            return Capture(classes.get(kind), name)
        if not self._is_defined(name or ""):
            message = format_unknown_name_error(
                "argument, capture or column", name or "", self.names
            )
            raise SpecError(
                node.span, f"{message} (write {{{name}:any}} to capture it, or \\{{ for a brace)"
            )
        low = int(match["low"]) if match["low"] else None
        length = int(match["high"]) - (low or 0) + 1 if match["high"] else 1
        return self._resolve_reference(name or "", node, classes.get(kind), low, length)

    def _resolve_reference(
        self,
        name: str,
        node: ast.Text,
        view: RegisterClass | None = None,
        low: int | None = None,
        length: int = 1,
    ) -> PatternPart:
        if name in self.unassigned_reasons:
            raise SpecError(node.span, f"'{name}' has no register: {self.unassigned_reasons[name]}")
        registers, number, bound_length = self.names[name]
        if low is None and view in (None, registers):
            has_fixed_register = registers and number is not None
            return (
                registers.format_register(number or 0, bound_length)
                if registers and has_fixed_register
                else Reference(name)
            )
        if low is not None and not (registers and registers.is_range and length > 0):
            raise SpecError(node.span, f"'{name}' is not a register range with the given subrange")
        classes = self.assembly.classes.values()
        bank = [c for c in classes if registers and c.bank == registers.bank]
        candidate_views = [c for c in bank if c.is_range == (length > 1)]
        view = view or next(iter(candidate_views), None)
        if not (view and registers and view in candidate_views) or (
            number is None and not (view.is_numbered and registers.is_numbered)
        ):
            message = f"'{name}' is in {registers.name if registers else ANY}, and has no such view"
            raise SpecError(node.span, message)
        if number is None and low is not None and name in self._current_captures:
            raise SpecError(
                node.span, f"a subrange of '{name}' can be used only in a later pattern"
            )
        if number is None:
            return Reference(name, view, low or 0, length)
        if (
            (low or 0) + length > bound_length
            or ("{n}" in view.spellings[0]) != ("{n}" in registers.spellings[0])
            or ("{n}" not in view.spellings[0] and number >= len(view.spellings))
        ):
            raise SpecError(node.span, f"'{name}' has no such subrange or view")
        return view.format_register(number + (low or 0), length)


def _classify_ellipsis(previous_token: str, next_token: str) -> Wildcard:
    """Return the wildcard for a `...` between `previous_token` and `next_token`.

    The wildcard consumes adjacent spaces, but never extends an adjacent word.
    """
    follows_delimiter = previous_token.strip() in (
        ",",
        "[",
        "(",
        ":",
    )
    precedes_delimiter = next_token.strip() in (",", "]", ")", ";")
    if not previous_token:
        return Wildcard.START
    if follows_delimiter:
        return Wildcard.ANYTHING if precedes_delimiter or not next_token else Wildcard.START
    return Wildcard.REST if precedes_delimiter or not next_token else Wildcard.BETWEEN
