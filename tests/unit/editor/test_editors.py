"""Highlighting, and the entry points by which Pygments and textX find the language."""

import json
import re
import sys

import pytest
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, String

from support import ROOT, SPECS, run_command, write_spec
from ulpgen.editor.lexer import TEXTMATE_GRAMMAR, UlpLexer


def get_token_type(word, text):
    return next(token for token, lexeme in UlpLexer().get_tokens(text) if lexeme == word)


def run_textx(*arguments):
    return run_command(sys.executable, "-c", "from textx.cli import textx; textx()", *arguments)


def test_highlighted_keywords_match_grammar():
    rules = "".join(file.read_text() for file in (ROOT / "dsl").rglob("*.tx"))
    keywords = set(re.findall(r"'([a-z_]{2,})'", re.sub(r"(?m)^//.*", "", rules)))
    patterns = json.loads(TEXTMATE_GRAMMAR.read_text())["patterns"]
    listed = [p["match"] for p in patterns if p["name"] == "keyword.control.ulp"][-1]
    assert set(re.findall(r"[a-z_]{2,}", listed)) == keywords, f"update {TEXTMATE_GRAMMAR}"


def test_shipped_specs_have_no_error_tokens():
    for spec in SPECS.rglob("*.ulp"):
        assert [text for t, text in UlpLexer().get_tokens(spec.read_text()) if t is Error] == []


@pytest.mark.parametrize(
    ("word", "text", "token"),
    [
        ("c", "  c `a + b`", Keyword),
        ("c", "value round(a * b + c)", Name),
        ("x", "<2 x half>", Keyword),
        ("x", "atan2(y, x)", Name),
        ("format_of", "format_of", Name),
        ("rounding", "  rounding all", Name.Tag),
        ("holds", "  holds or b", Name),
        ("0x1.8p-53", "case (0x1.8p-53)", Number),
        ("## Adds.", "## Adds.", Comment.Special),
        ("`mov r0, #1`", "expect `mov r0, #1`", String.Backtick),
        ("```\nif # `\n```", "```\nif # `\n```", String.Backtick),
    ],
)
def test_lexer_assigns_expected_token_type(word, text, token):
    assert get_token_type(word, text) is token


def test_extension_manifest_matches_grammar_scope():
    directory = TEXTMATE_GRAMMAR.parent
    (grammar,) = json.loads((directory / "package.json").read_text())["contributes"]["grammars"]
    assert (
        json.loads((directory / grammar["path"]).read_text())["scopeName"] == grammar["scopeName"]
    )


def test_pygments_finds_the_lexer():
    assert isinstance(get_lexer_by_name("ulp"), UlpLexer)
    assert isinstance(get_lexer_for_filename("mine.ulp"), UlpLexer)


def test_textx_checks_syntax(tmp_path):
    assert run_textx("check", SPECS / "formats.ulp").returncode == 0
    assert run_textx("check", write_spec(tmp_path, "format {")).returncode == 1


def test_textx_generates_tests(tmp_path):
    spec = write_spec(tmp_path, "intrinsic twice(a: half) -> half { value round(a + a) }")
    result = run_textx("generate", spec, "--target", "tests")
    assert result.returncode == 0, result.stderr
    assert "3C00 4000 00\n" in (tmp_path / "out/vectors/twice.upward.txt").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [("format f { exponant 5 }", "did you mean 'exponent'?"), ("", "contains no declarations")],
)
def test_textx_reports_errors_without_traceback(tmp_path, text, message):
    (tmp_path / "mine.ulp").write_text(text)
    result = run_textx("generate", tmp_path / "mine.ulp", "--target", "tests")
    assert result.returncode == 1
    assert message in result.stderr and "Traceback" not in result.stderr
