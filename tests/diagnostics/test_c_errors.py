"""Errors in C declarations are reported at the correct source span."""

import re

import pytest

from support import write_spec
from ulpspec.api import load_catalogue
from ulpspec.support.diagnostics import SpecErrors

C_SUITE_HEADER = "c mine(h, a: _Float16, n: int, v: <4 x float>) {"

# The spec, the text that the caret points at, and part of the message.
ERROR_CASES = [
    (C_SUITE_HEADER + " case `h = a + bb` }", "bb", "unknown variable 'bb'"),
    (C_SUITE_HEADER + " case `h = (flaot)a` }", "flaot", "did you mean 'float'?"),
    (C_SUITE_HEADER + " case `h = a +` }", "`h = a +`", "unexpected end of input"),
    (C_SUITE_HEADER + " case `h = a % a` }", "%", "C tests have no '%'"),
    (C_SUITE_HEADER + " case `h + a` }", "+", "assign it to a variable"),
    (C_SUITE_HEADER + " case `h = h++` }", "++", "unsequenced modification and use of 'h'"),
    (C_SUITE_HEADER + " case `n = n + 1` }", "+", "needs a floating-point operand"),
    (C_SUITE_HEADER + " case `v = v + a` }", "+", "vector operands need one type"),
    (C_SUITE_HEADER + " case `h = sqrtf(a)` }", "sqrtf", "did you mean '__builtin_sqrtf'?"),
    (
        C_SUITE_HEADER + " case `h = __builtin_powf(a)` }",
        "__builtin_powf",
        "expected __builtin_powf(a, b)",
    ),
    (C_SUITE_HEADER + " case `h = 1e99f` }", "1e99f", "does not fit in float"),
    (C_SUITE_HEADER + " case `n = (int)1e30` }", "`n = (int)1e30`", "has no unique value"),
    (C_SUITE_HEADER + " case `h = a; system(0)` }", ";", "C tests have no ';'"),
    (C_SUITE_HEADER + ' options "-frounding" case `h++` }', '"-frounding"', "'-frounding-math'?"),
    (
        C_SUITE_HEADER + " pragma `STDC FENV_ACESS ON` case `h++` }",
        "`STDC FENV_ACESS ON`",
        "did you mean",
    ),
    (C_SUITE_HEADER + " inputs a in [0.1] case `h = a` }", "0.1", "not exact in half"),
    (C_SUITE_HEADER + " on x86_46 case `h++` }", "x86_46", "did you mean 'x86_64'?"),
    (C_SUITE_HEADER + " execute no case `h++` }", "mine", "needs targets"),
    (C_SUITE_HEADER + " }", "mine", "needs a 'case'"),
    ("c mine(q: __float128) { on armv7 case `q++` }", "armv7", "no __float128 on armv7"),
    ("c mine(h: x86_fp80) { case `h++` }", "x86_fp80", "did you mean 'long double'?"),
    ("c mine(int: float) { case `int++` }", "int", "may be reserved in C"),
    ("c fadd(f: float) { case `f++` }", "fadd", "collides with the program of the intrinsic fadd"),
    ("ctype u { format half  rank 1  available `1 /* x` }", "`1 /* x`", "preprocessor condition"),
    ("ctype t { format double  rank 1  excess float }", "t", "cannot be computed as"),
    (
        'dialect d { detect `1`  types "long double" }',
        '"long double"',
        "specify the format of 'long double'",
    ),
    ('lower "%" to frem', '"%"', "unknown operator"),
    ('lower "__builtin_frexp" to frexp', "frexp", "one scalar"),
]


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """The errors of each spec in `ERROR_CASES`.

    A type declaration error suppresses the checks of C tests, so the two groups are loaded
    separately.
    """
    errors_by_spec = {}
    for are_tests in (True, False):
        specs = [spec for spec, _, _ in ERROR_CASES if spec.startswith("c ") == are_tests]
        lines = (spec.replace("mine", f"mine{i}") for i, spec in enumerate(specs))
        with pytest.raises(SpecErrors) as raised:
            load_catalogue([write_spec(tmp_path_factory.mktemp("mistakes"), "\n".join(lines))])
        for error in raised.value.errors:
            errors_by_spec.setdefault(specs[error.span.line - 2], []).append(error)
    return errors_by_spec


@pytest.mark.parametrize(("spec", "place", "message"), ERROR_CASES)
def test_invalid_declaration_reports_span_and_message(errors, spec, place, message):
    [error] = errors[spec]
    assert re.sub(r"mine\d+", "mine", error.span.text) == place
    assert message in error.message


def test_every_invalid_statement_is_reported(tmp_path):
    with pytest.raises(SpecErrors) as raised:
        load_catalogue(
            [write_spec(tmp_path, C_SUITE_HEADER + "\ncase `h = x`, `h = y`\ncase `h = z` }")]
        )
    assert [error.span.text for error in raised.value.errors] == ["x", "y", "z"]
