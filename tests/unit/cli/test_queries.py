"""`gen eval`, `gen verify`, `gen list` and usage errors."""

import re

import pytest

from support import gen

VALID_VECTOR_LINE = "3F800000 33800000 3F800001 01"


def get_output_field(output, label):
    return re.search(rf"^  {label} +(.*)", output, re.MULTILINE)[1]


def test_eval_explains_a_tie():
    output = gen("eval", "fadd.f32", "1", "0x1p-24").stdout
    assert get_output_field(output, "exact") == "0x1.000001p+0  1.000000059604644775390625"
    assert get_output_field(output, "above").startswith(
        "0x3F800001  0x1.000002p+0  1.00000011920928955078125"
    )
    assert get_output_field(output, "result") == f"0x3F800000  0x1p+0  1  [0 01111111 {'0' * 23}]"
    assert "it is a tie; tonearest takes the lower neighbour, which is even" in output
    assert get_output_field(output, "flags") == "01  inexact"


@pytest.mark.parametrize(
    ("arguments", "result", "flags"),
    [
        ("fadd.f32 0x3F800000 0x33800000 --rounding upward", "0x3F800001", "01"),
        ("fsub.f16 -1.5 -1.5 --rounding downward", "0x8000", "00"),
        ("fmul.f32 prev(min_normal) next(1)", "0x00800000", "01"),
        ("fmul.f32 prev(min_normal) next(1) --tininess before", "0x00800000", "03"),
        ("fmul.f16 -min_normal 0.5 --denormal-outputs preserve-sign", "0x8000", "03"),
        ("fadd.f16 min_subnormal 0 --denormal-inputs positive-zero", "0x0000", "00"),
        ("fptrunc.f16.f64 -0.1 --rounding odd", "0xAE67", "01"),
        ("fdiv.f16 -Infinity -inf", "0x7E00", "10"),
        ("uitofp.f32.i24 -1", "0x4B7FFFFF", "00"),
        ("pow.f128 1.5 1e4000", "0x7FFF" + "0" * 28, "05"),
    ],
)
def test_eval_prints_result_and_flags(arguments, result, flags):
    output = gen("eval", *arguments.split()).stdout
    assert (
        get_output_field(output, "result").split()[0],
        get_output_field(output, "flags").split()[0],
    ) == (result, flags)


def test_eval_prints_bound_when_exact_value_is_not_computed():
    assert get_output_field(gen("eval", "exp.f64", "1e300").stdout, "exact") == "(over 0x1p+300000)"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval fad.f32 1 2", "did you mean 'fadd.f32'?"),
        ("eval fadd.f32 1", "takes 2 values"),
        ("eval fadd.f32 1 3F800000", "write 0x3F800000"),
        ("eval fadd.f16 1 0x3F800000", "fits in half"),
        ("eval fadd.f32 1 1,5", "not a number"),
        ("eval fadd.f32 1 2 --roundng upward", "no such option: --roundng"),
        ("evl fadd.f32", "did you mean 'eval'?"),
        ("absent.ulp -o out", "absent.ulp: no such file or directory"),
        ("-o out --emit vectros", "did you mean 'vectors'?"),
        ("-o out --emit vectors --only fad.f32", "did you mean 'fadd.f32'?"),
        ("list --only fad.f32", "did you mean 'fadd.f32'?"),
    ],
)
def test_invalid_arguments_are_usage_errors(tmp_path, arguments, message):
    assert message in gen(*arguments.split(), status=2, cwd=tmp_path).stderr
    assert not list(tmp_path.iterdir())


def run_verify(text, status=0, operation="fadd.f32"):
    return gen("verify", operation, "--rounding", "upward", input=text, status=status)


def test_verify_accepts_bom_crlf_comments_tabs_and_lowercase():
    line = VALID_VECTOR_LINE
    text = f"\ufeff{line}\r\n\r\n# café\n  {line.lower()}  # a tie\n{line.replace(' ', chr(9))}"
    assert run_verify(text).stdout == "3 checked, 0 not allowed\n"


def test_verify_accepts_only_quiet_nans_and_specified_flags():
    lines = [
        "7F800001 00000000 FFC12345 10",
        "7F800001 00000000 7F800001 10",
        "7F800001 00000000 7FC00000 00",
        "3F800000 33800000 3F800000 01",
    ]
    output = run_verify("\n".join(lines), status=1).stdout
    assert re.findall(r"<stdin>:(\d)", output) == ["2", "3", "4"]
    assert "expected 3F800001 01 (0x1.000002p+0, raising inexact)" in output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "contains no line to check"),
        (f"{VALID_VECTOR_LINE}\n3F800000 33800000 3F80", "<stdin>:2: error: expected 4 fields"),
        (VALID_VECTOR_LINE.replace("3F800001", "3F80001"), "expected float as 8 hex digits"),
        (VALID_VECTOR_LINE.replace(" 01", " 20"), "expected flags"),
        ("0" * 100_000, "at most 65,536 characters"),
    ],
    ids=["empty", "cut short", "narrow", "flags", "endless"],
)
def test_verify_rejects_malformed_input(text, message):
    assert message in run_verify(text, status=2).stderr


@pytest.mark.parametrize("workers", [1, 2])
def test_verify_reports_a_long_stream_in_order(workers):
    lines, mismatch_line_numbers = [VALID_VECTOR_LINE] * 60_000, [1, 2_185, 2_186, 31_000, 60_000]
    for line_number in mismatch_line_numbers:
        lines[line_number - 1] = VALID_VECTOR_LINE.replace(" 01", " 00")
    lines[40_000] = "# a comment"
    arguments = ("verify", "fadd.f32", "--rounding", "upward", "-j", workers)
    output = gen(*arguments, input="\n".join(lines), status=1).stdout
    assert list(map(int, re.findall(r"<stdin>:(\d+)", output))) == mismatch_line_numbers
    assert output.endswith("59,999 checked, 5 not allowed\n")
    lines[50_000] = "3F80"
    assert "<stdin>:50001: error" in gen(*arguments, input="\n".join(lines), status=2).stderr


def test_verify_rejects_non_utf8_input(tmp_path):
    (tmp_path / "a.txt").write_text(VALID_VECTOR_LINE, "utf-16")
    assert "not UTF-8" in gen("verify", "fadd.f32", tmp_path / "a.txt", status=2).stderr


@pytest.mark.parametrize("operation", ["fma.f80", "fcmp.olt.f16", "frexp.f32.i32", "fadd.f6e2m3fn"])
def test_vectors_verify_and_list_counts_them(tmp_path, operation):
    gen("-o", tmp_path, "--emit", "vectors", "--only", operation)
    files = sorted((tmp_path / "vectors").iterdir())
    gen("verify", operation, "--rounding", files[0].name.split(".")[-2], files[0])
    count = sum(len(file.read_text().splitlines()) for file in files)
    assert gen("list", "--only", operation).stdout.split()[:2] == [operation, f"{count:,}"]


@pytest.mark.parametrize(
    ("operation", "option", "value"),
    [
        ("fptosi.i32.f32", "--rounding", "upward"),
        ("fptosi.i32.f32", "--tininess", "before"),
        ("fptosi.i32.f32", "--denormal-outputs", "preserve-sign"),
        ("sitofp.f32.i32", "--denormal-inputs", "preserve-sign"),
        ("fneg.f32", "--denormal-inputs", "positive-zero"),
    ],
)
def test_unsupported_mode_is_a_usage_error(operation, option, value):
    for command in (["eval", operation, "1"], ["verify", operation]):
        result = gen(*command, option, value, input="", status=2)
        assert f"{option} {value}: {operation} has no such mode" in result.stderr


def test_default_modes_are_accepted_for_every_operation():
    options = ["--rounding", "tonearest", "--tininess", "after", "--denormal-outputs", "ieee"]
    result = gen("verify", "fptosi.i32.f32", *options, input="3FC00000 00000001 00")
    assert result.stdout == "1 checked, 0 not allowed\n"
