"""Parses a spec with textX into nested lists, which the cache can store as JSON."""

import re
import unicodedata
from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from textx import TextXSyntaxError, metamodel_from_file

from ulpspec.support import limits
from ulpspec.support.diagnostics import Diagnostics, SpecError, format_alternatives
from ulpspec.support.source import Source, Span

Tree = list[Any]
"""[kind, start, end, fields]"""

_PRECEDENCE_LEVELS = ["or", "and", "not", "== != < <= > >= in", "^", "&", "<< >>", "+ -", "* /"]
_PRECEDENCE = {
    operator: i for i, level in enumerate(_PRECEDENCE_LEVELS) for operator in level.split()
}
_TOKEN = re.compile(r'#.*|"[^"\n]*"|```(?:.|\n)*?```|`[^`\n]*`|[][(){}]|^[A-Za-z]', re.MULTILINE)
_UNUSUAL_CHARACTER = re.compile(r"[ \t\r\n]*[A-Za-z0-9_]*([^ -~\t\r\n])")
"""An invisible or non-ASCII character in the next token, or directly after it."""


@cache
def load_metamodel() -> Any:
    """Return the textX metamodel of the spec grammar."""
    return metamodel_from_file(Path(__file__).with_name("grammar.tx"), autokwd=True)


def parse(source: Source, diagnostics: Diagnostics) -> list[Tree]:
    """Return the declarations of `source` as trees.

    A declaration with a syntax error is reported to `diagnostics` and returned as a `Broken` tree.
    """
    try:
        return _parse_range(source, 0, len(source.text))
    except SpecError:
        pass
    # textX stops at its first error, so look for the others one declaration at a time.
    trees = []
    for start, end in pairwise([0, *_find_declaration_offsets(source.text), len(source.text)]):
        try:
            trees += _parse_range(source, start, end)
        except SpecError as error:
            diagnostics.add(error)
            words = re.findall(r"[\w.]+", source.text[start:end].partition("\n")[0])
            trees.append(["Broken", start, end, {"text": "".join(words[1:2])}])
    return trees


def _find_declaration_offsets(text: str) -> Iterator[int]:
    tokens = list(_TOKEN.finditer(text))
    is_balanced = sum((token[0] == "{") - (token[0] == "}") for token in tokens) == 0
    depth = 0
    for token in tokens:
        depth += (token[0] == "{") - (token[0] == "}")
        if token[0].isalpha() and (depth == 0 or not is_balanced):
            yield token.start()


def _parse_range(source: Source, start: int, end: int) -> list[Tree]:
    text, depth = source.text[start:end], 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("(", "[", "{")) - (token[0] in (")", "]", "}"))
        if depth > limits.NESTING:
            span = Span(source, start + token.start(), start + token.end())
            raise SpecError(span, f"bracket depth {depth} exceeds the limit of {limits.NESTING}")
    try:
        spec = load_metamodel().model_from_str(text)
        trees = [
            _convert_to_tree(match, source, start) for match in getattr(spec, "declarations", [])
        ]
        _check_depth(trees, source, 0)
        return trees
    except TextXSyntaxError as error:
        line = sum(len(line) + 1 for line in text.split("\n")[: error.line - 1])
        raise _convert_syntax_error(error, source, start + line + error.col - 1, end) from None
    except RecursionError:
        raise SpecError(
            Span(source, start, start + 1), "nesting depth exceeds the parser's recursion limit"
        ) from None


def _check_depth(trees: list[Any], source: Source, depth: int) -> None:
    """Reject `trees` that exceed the depth limit, which all recursive traversals rely on."""
    for tree in trees:
        if isinstance(tree, list) and tree and isinstance(tree[-1], dict):
            if depth > limits.EXPRESSION_DEPTH:
                span = Span(source, tree[1], tree[2])
                raise SpecError(
                    span, f"expression depth {depth} exceeds the limit of {limits.EXPRESSION_DEPTH}"
                )
            _check_depth(list(tree[3].values()), source, depth + 1)
        elif isinstance(tree, list):
            _check_depth(tree, source, depth)


def _convert_syntax_error(error: Any, source: Source, position: int, end: int) -> SpecError:
    """Return a `SpecError` that describes the expected tokens instead of their regexes."""
    patterns = [rule.to_match for rule in error.expected_rules if hasattr(rule, "to_match")]
    keywords = [p.removesuffix(r"\b") for p in patterns if re.fullmatch(r"\w+(\\b)?|\W{1,2}", p)]
    kinds = {"[A-Za-z_]": "a name", "0[xX]": "a number", '"[': "a string", "```": "`code`"}
    token_kinds = [
        kind for prefix, kind in kinds.items() if any(p.startswith(prefix) for p in patterns)
    ]
    if {"a name", "a number"} <= set(token_kinds):
        token_kinds, keywords = ["a value"], [w for w in keywords if w not in ("if", "(", "[", "<")]
    expected = list(dict.fromkeys([*(f"'{word}'" for word in keywords), *token_kinds]))
    if character_match := _UNUSUAL_CHARACTER.match(source.text, position, end):
        name = (
            f"U+{ord(character_match[1]):04X} {unicodedata.name(character_match[1], '')}".rstrip()
        )
        message = f"unexpected character {name}; outside comments and strings, use printable ASCII"
        return SpecError(Span(source, *character_match.span(1)), message)
    if not (next_token := re.compile(r"\w+|\S").search(source.text, position, end)):
        code = _TOKEN.sub(lambda t: " " * len(t[0]) if t[0][0] == "#" else t[0], source.text[:end])
        last = len(code.rstrip())
        closing_brackets = [word for word in expected if word in ("'}'", "')'", "']'")]
        missing = format_alternatives(closing_brackets or expected)
        return SpecError(Span(source, last, last), f"unexpected end of input; expected {missing}")
    span = Span(source, *next_token.span())
    if next_token[0] in '"`' and next_token[0] not in source.lines[span.line - 1][span.column :]:
        return SpecError(span, f"unterminated literal; expected a closing {next_token[0]}")
    if close_matches := get_close_matches(next_token[0], keywords, n=1):
        return SpecError(span, f"unexpected '{next_token[0]}'; did you mean '{close_matches[0]}'?")
    return SpecError(
        span, f"unexpected {next_token[0]!r}; expected {format_alternatives(expected)}"
    )


def _convert_to_tree(match: Any, source: Source, offset: int) -> Any:
    if isinstance(match, list):
        return [_convert_to_tree(item, source, offset) for item in match]
    if not hasattr(match, "_tx_position"):
        return match
    kind = type(match).__name__
    start, end = offset + match._tx_position, offset + match._tx_position_end
    fields = {
        name: _convert_to_tree(getattr(match, name), source, offset) for name in match._tx_attrs
    }
    if kind == "Operand":
        tree = fields["subject"]
        for suffix, _, stop, parts in fields["suffixes"]:
            tree = [suffix, tree[1], stop, {"callee" if suffix == "Call" else "subject": tree}]
            tree[3] |= parts
        return [*fields["prefixes"], tree]
    if kind == "Expression":
        tokens = fields["operands"][0]
        for operator, operand in zip(fields["operators"], fields["operands"][1:], strict=True):
            tokens += [operator, *operand]
        if len(tokens) > 2 * limits.EXPRESSION_DEPTH:
            raise SpecError(
                Span(source, start, end),
                f"an expression may chain at most {limits.EXPRESSION_DEPTH} operators",
            )
        return _climb_precedence(tokens[::-1], 0)
    if kind in ("String", "Code"):
        fields["text"] = fields["text"].strip(fields["text"][0])
    return [kind, start, end, fields]


def _climb_precedence(tokens: list[Tree], min_precedence: int) -> Tree:
    """Build an expression tree by precedence climbing, popping from the reversed `tokens`."""
    left = tokens.pop()
    if left[0] == "Prefix":
        operator = left[3]["text"]
        operand = _climb_precedence(
            tokens, _PRECEDENCE["not"] if operator == "not" else len(_PRECEDENCE_LEVELS)
        )
        left = ["Unary", left[1], operand[2], {"operator": operator, "operand": operand}]
    while tokens and _PRECEDENCE[operator := tokens[-1][3]["text"]] >= min_precedence:
        tokens.pop()
        # A right-associative `and` chain usually short-circuits on its first operand.
        right = _climb_precedence(tokens, _PRECEDENCE[operator] + (operator not in ("and", "or")))
        left = ["Binary", left[1], right[2], {"operator": operator, "left": left, "right": right}]
    return left
