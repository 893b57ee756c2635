"""Files in specs/ mark each error with `^ message` under its column, or `#<` in column one."""

import re
from pathlib import Path

import pytest

from support import gen, write_spec
from ulpspec.api import load_catalogue
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecErrors

EXAMPLES = sorted(Path(__file__).with_name("specs").glob("*.ulp"))


def collect_spec_errors(*paths):
    """Return the line, column and message of each error raised by loading `paths`."""
    with pytest.raises(SpecErrors) as raised:
        load_catalogue(paths)
    return [(error.span.line, error.span.column, error.message) for error in raised.value.errors]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_annotated_errors_are_reported_at_their_locations(path):
    expected, source_line_number = [], 0
    for line_number, line in enumerate(path.read_text().splitlines(), 1):
        if annotation := re.match(r"(# *\^|#(?=<))<? (.*)", line):
            expected.append((source_line_number, len(annotation[1]), annotation[2]))
        else:
            source_line_number = line_number
    assert collect_spec_errors(path) == expected


def test_an_error_shows_the_line_and_a_caret(tmp_path):
    write_spec(tmp_path, "\tintrinsic f(a: hlaf) -> half { value a }")
    assert gen("check", "mine.ulp", status=2, cwd=tmp_path).stderr == (
        "mine.ulp:2:17: error: unknown type 'hlaf'; did you mean 'half'?\n"
        "   intrinsic f(a: hlaf) -> half { value a }\n"
        "                  ^~~~\n"
        "1 error\n"
    )


def test_import_cycle_error_lists_the_files(tmp_path):
    (tmp_path / "a.ulp").write_text('import "b.ulp"')
    (tmp_path / "b.ulp").write_text('import "a.ulp"')
    assert collect_spec_errors(tmp_path / "a.ulp") == [
        (1, 8, "import cycle: a.ulp -> b.ulp -> a.ulp")
    ]


@pytest.mark.parametrize(
    ("data", "place"),
    [("# fine\n# café\n".encode("cp1252"), (2, 6)), ("x".encode("utf-16"), (1, 1))],
)
def test_non_utf8_spec_is_rejected(tmp_path, data, place):
    (tmp_path / "a.ulp").write_bytes(data)
    assert collect_spec_errors(tmp_path) == [
        (
            *place,
            f"invalid UTF-8 byte {next(b for b in data if b > 0x7F):#x}; save the file as UTF-8",
        )
    ]


def test_oversized_spec_file_is_rejected(tmp_path):
    (tmp_path / "a.ulp").write_text("#" * (limits.FILE_BYTES + 1))
    assert collect_spec_errors(tmp_path) == [
        (1, 1, "file size exceeds the limit of 1,048,576 bytes")
    ]


@pytest.mark.parametrize(
    "value",
    [
        "a" + " + a" * 5000,
        "-" * 5000 + "a",
        "if true then a else " * 2000 + "a",
        "a" + "[0]" * 5000,
        "<" * 3000 + "a",
    ],
    ids=["sum", "signs", "ifs", "suffixes", "vectors"],
)
def test_deeply_nested_expression_is_rejected(tmp_path, value):
    [(line, _, message)] = collect_spec_errors(
        write_spec(tmp_path, f"intrinsic f(a: half) -> half {{ value {value} }}")
    )
    assert line == 2
    assert re.search("depth .*exceeds the .*limit|at most", message)


def test_let_expansion_size_is_limited(tmp_path):
    lets = "".join(f"let x{i + 1} = x{i} * x{i}\n" for i in range(60))
    spec = write_spec(tmp_path, f"intrinsic f(x0: half) -> half {{\n{lets} value round(x60) }}")
    [(_, _, message)] = collect_spec_errors(spec)
    assert "5,000 nodes" in message


def build_doubling_chain(pattern, separator="\n"):
    """Repeat `pattern` 35 times, with `@` as the step's name and `$` as the previous one."""
    steps = (pattern.replace("@", f"n{n + 1}").replace("$", f"n{n}") for n in range(35))
    return separator.join(steps)


SUMS = f"for n0 in [x], {build_doubling_chain('@ in [$ + $]', ', ')}"
ADD = "expect x86_64: `addss ...`"
TEXTS = f"""for n0 in ["x"], {build_doubling_chain('@ in ["{$}{$}"]', ', ')}"""
CALLS = (
    build_doubling_chain("fragment @(x) = $($(x))")
    + "\nintrinsic f(a: half) -> half { value n35(a) }"
)
SETS = f"expectation n0(p) {{ {ADD} }}\n" + build_doubling_chain(
    "expectation @(p) { expect $(ARGUMENT) }"
)
USE = '\ntest "t"(x: float) { return x + x  expect n35(x) }'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"compose c(x: float) {SUMS} {{ value n35 }}", "5,000 nodes"),
        (f'test "t"(x: float) {SUMS} {{ return n35  {ADD} }}', "5,000 nodes"),
        (f'test "{{n35}}"(x: float) {TEXTS} {{ return x + x  {ADD} }}', "100,000 characters"),
        ('fragment n0(x) = "{x}{x}"\n' + CALLS, "100,000 characters"),
        ("fragment n0(x) = x\n" + CALLS, "5,000 nodes"),
        (SETS.replace("ARGUMENT", "p + p") + USE, "5,000 nodes"),
        (SETS.replace("ARGUMENT", "`{p}{p}`") + USE, "100,000 characters"),
    ],
    ids=["compose", "test", "name", "string", "no growth", "argument", "pattern"],
)
def test_exponential_expansion_is_rejected(tmp_path, text, message):
    [(_, _, error)] = collect_spec_errors(write_spec(tmp_path, text))
    assert message in error


def test_type_set_members_are_deduplicated(tmp_path):
    sets = "types n0 = half\n" + build_doubling_chain("types @ = $, $")
    spec = write_spec(tmp_path, sets + "\nintrinsic f<T in n35>(a: T) -> T { value a }")
    assert [operation.name for operation in load_catalogue([spec]).subjects] == ["f.f16"]


def test_a_missing_import_of_the_catalogue_is_suggested(tmp_path):
    (tmp_path / "a.ulp").write_text("intrinsic f(a: half) -> i1 { value true }")
    [(_, _, message)] = collect_spec_errors(tmp_path)
    assert "import catalogue" in message


@pytest.mark.parametrize(
    ("character", "name"),
    [
        ("\N{NO-BREAK SPACE}", "U+00A0 NO-BREAK SPACE"),
        ("\N{ZERO WIDTH SPACE}", "U+200B ZERO WIDTH SPACE"),
        ("\N{MINUS SIGN}", "U+2212 MINUS SIGN"),
        ("\N{GREEK SMALL LETTER ALPHA}", "U+03B1 GREEK SMALL LETTER ALPHA"),
        ("\f", "U+000C"),
    ],
)
def test_unexpected_character_error_names_code_point_at_every_position(tmp_path, character, name):
    text = "format f { exponent 5 precision 3 } intrinsic g(a: f) -> f { value round(a + 1) }"
    for index in [0, *(match.start() for match in re.finditer(" |$", text))]:
        (tmp_path / "a.ulp").write_text(text[:index] + character + text[index:])
        [(line, column, message)] = collect_spec_errors(tmp_path)
        assert (line, column) == (1, index + 1)
        assert message.startswith(f"unexpected character {name};")


def test_let_expansion_depth_is_limited(tmp_path):
    lets = "".join(f"let x{i + 1} = x{i} + 1\n" for i in range(500))
    spec = write_spec(tmp_path, f"intrinsic f(x0: half) -> half {{\n{lets} value round(x500) }}")
    [(_, _, message)] = collect_spec_errors(spec)
    assert "depth limit of 100" in message
