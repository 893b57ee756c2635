"""A Pygments lexer for specs. It runs the TextMate grammar's patterns, so the two agree."""

import json
from pathlib import Path
from typing import Any, ClassVar

from pygments.lexer import RegexLexer
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

TEXTMATE_GRAMMAR = Path(__file__).parent / "vscode" / "ulp.tmLanguage.json"

_TOKENS = {
    "comment.line.documentation.ulp": Comment.Special,
    "comment.line.number-sign.ulp": Comment.Single,
    "constant.language.ulp": Number,
    "constant.numeric.ulp": Number,
    "entity.name.function.ulp": Name.Function,
    "entity.name.tag.ulp": Name.Tag,
    "keyword.control.ulp": Keyword,
    "keyword.operator.ulp": Operator,
    "keyword.operator.word.ulp": Keyword,
    "meta.name.ulp": Name,
    "punctuation.ulp": Punctuation,
    "storage.type.ulp": Name.Builtin,
    "string.quoted.double.ulp": String.Double,
    "string.quoted.other.code.ulp": String.Backtick,
}


def _make_lexer_rule(pattern: dict[str, str]) -> tuple[str, object]:
    regex = pattern.get("match") or f"{pattern['begin']}(?s:.*?){pattern['end']}"
    return regex, _TOKENS[pattern["name"]]


_PATTERNS = json.loads(TEXTMATE_GRAMMAR.read_bytes())["patterns"]


class UlpLexer(RegexLexer):
    """The Pygments lexer for `.ulp` files."""

    name = "ulp"
    aliases = ("ulp",)
    filenames = ("*.ulp",)
    tokens: ClassVar[dict[str, Any]] = {
        "root": [*map(_make_lexer_rule, _PATTERNS), (r"\s+", Text.Whitespace)]
    }
