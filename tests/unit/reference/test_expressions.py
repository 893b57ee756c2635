"""Any well-typed expression compiles to black-formatted code that matches the oracle."""

from random import Random

import black
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.reference import (
    assert_reference_matches_oracle,
    build_reference_package,
    draw_environment,
    draw_operands,
    generate_package_files,
)
from ulpspec.api import load_catalogue
from ulpspec.model.modes import Rounding
from ulpspec.model.terms import ELEMENTARY

FORMATS = """
format half  { exponent 5  precision 11 }
format ext   { exponent 7  precision 20  leading_bit stored }
format e4m3  { exponent 4  precision 4   specials nan }
format fnuz  { exponent 4  precision 4   specials unsigned_zero }
format e2m3  { exponent 2  precision 4   specials none }
types mine = half, ext, e4m3, fnuz, e2m3
"""
# Nonterminals: B is a condition, E a value of type T, X an exact number and R a real number.
# The first list of each nonterminal contains its terminal productions.
GRAMMAR = {
    "E": (
        ["a", "b", "lambda"],
        ["round[T]($R)", "saturate[T]($R)", "round[T, $M]($R)", "from_bits[T]($X)", "-($E)"],
        ["abs($E)", "copysign($E, $X)", "(if $B then $E else $E)"],
    ),
    "X": (
        ["a", "b", "n", "lambda", "0", "1", "3", "0.25", "1e30", "inf", "nan", "T.max", "T.emin"],
        ["$E", "($X + $X)", "($X - $X)", "($X * $X)", "-($X)", "abs($X)", "copysign($X, $X)"],
        ["rem($X, $X)", "scale($X, n)", "exponent($X)", "integral($X)", "integral[$M]($X)"],
        ["bitand($X, $X)", "bitor($X, n)", "bitxor($X, $X)", "unsigned($E)", "round[half]($R)"],
        ["(if $B then $X else $X)"],
    ),
    "R": (
        ["a", "b", "0.1", "(a / b)", "sqrt(a)"],
        ["$X", "($R + $R)", "($R - $R)", "($R * $R)", "($R / $R)", "sqrt($R)", "-($R)", "abs($R)"],
        ["copysign($R, $X)", "(if $B then $R else $R)"],
        [f"{name}({', '.join(['round[T]($X)'] * count)})" for name, count in ELEMENTARY.items()],
    ),
    "B": (
        ["true", "false", "a < b", "isnan(b)"],
        [f"$X {operator} $X" for operator in ("==", "!=", "<", "<=", ">", ">=")],
        [f"is{what}($X)" for what in ("nan", "snan", "inf", "finite", "zero", "integer", "odd")],
        ["signbit($X)", "isnormal($E)", "issubnormal($E)", "($B and $B)", "($B or $B)", "not ($B)"],
    ),
    "M": (list(Rounding), list(Rounding)),
}


def expand_grammar(random, text, depth):
    head, *placeholders = text.split("$")
    for placeholder in placeholders:
        leaves, *branches = GRAMMAR[placeholder[0]]
        choices = random.choice(branches) if random.random() < depth / 2 else leaves
        head += expand_grammar(random, random.choice(choices), depth - 1) + placeholder[1:]
    return head


def build_and_verify_package(directory, declarations, random, count=12):
    (path := directory / "mine.ulp").write_text(FORMATS + declarations)
    catalogue = load_catalogue([path])
    for file in generate_package_files(catalogue):
        if "/operations/" in file.path or file.path.endswith("ulpref/__init__.py"):
            assert black.format_str(file.text, mode=black.Mode(line_length=100)) == file.text
    package, decided_count = build_reference_package(catalogue), 0
    for operation in (
        instance for intrinsic in catalogue.intrinsics for instance in intrinsic.operations
    ):
        cases = draw_operands(random, operation, count)
        decided_count += assert_reference_matches_oracle(
            package, operation, draw_environment(random), cases
        )
    assert decided_count
    return package


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 1 << 32))
def test_random_expressions_match_oracle(tmp_path, seed):
    random = Random(seed)
    template = """intrinsic f{}<T in mine>(a: T, b: T, lambda: T, n: i8) -> (T, i8) {{
      rounding all
      let shared = $X
      when $B and shared > 1 -> (round[T]($R), shared * 1) raises inexact, divbyzero
      value (round[T]($R * shared), if $B and isinteger(shared) then abs(shared * 2) else $B)
    }}
    intrinsic g{}<T in mine>(a: T, b: T, lambda: T, n: i8) -> T {{ rounding all  value $E }}
    """
    build_and_verify_package(
        tmp_path,
        "".join(expand_grammar(random, template.format(n, n), 3) for n in range(4)),
        random,
    )


@pytest.mark.parametrize(
    "meaning",
    [
        "1 / sqrt(a)",
        "exp(a) - 1",
        "a / sqrt(a * a + b * b)",
        "sqrt(sqrt(a / b) + 1 / 3)",
        "(a / b) / (b / 0.1 - a)",
        "log(a) / log(b) * sin(b)",
        "1 / (1 + exp(-a))",
        "tanh(a) - 1",
        "sin(a) - a",
    ],
)
def test_real_valued_expressions_match_oracle(tmp_path, meaning):
    declaration = (
        "intrinsic f<T in [mine, single]>(a: T, b: T) -> T { rounding all value round(@) }"
    )
    single = "format single { exponent 8  precision 24 }\n"
    build_and_verify_package(
        tmp_path, single + declaration.replace("@", meaning), Random(meaning), 60
    )


@pytest.mark.parametrize(
    ("meaning", "bits"),
    [
        ("sqrt(a) * sqrt(b)", 0x4400),
        ("sqrt(a) / sqrt(b)", 0x3800),
        ("2 * sqrt(a) - sqrt(b)", 0),
        ("b / sqrt(b) - sqrt(b)", 0),
    ],
)
def test_square_roots_cancel_exactly(tmp_path, meaning, bits):
    """The operands are a = 2 and b = 8."""
    declaration = "intrinsic f<T in mine>(a: T, b: T) -> T { rounding all value round(@) }"
    package = build_and_verify_package(
        tmp_path, declaration.replace("@", meaning), Random(meaning), 60
    )
    assert package.f("half", 0x4000, 0x4800) == (bits, 0)


def test_reserved_python_names_are_escaped(tmp_path):
    declarations = '''
    ## A """quoted""" \\N{remark} that ends in a "quote"
    intrinsic lookup<def in mine>(class: def, env: def, number: def, None: i8) -> def {
      rounding all
      value round(class * env + number / None + 1)
    }
    intrinsic lambda<Format in mine>(modes: Format, abs: Format, a1: Format) -> Format {
      rounding all
      value round(abs(modes + abs) + a1)
    }
    intrinsic my.op(a: <2 x half>, a1: half) -> half { rounding all value round(a[1] - a1) }
    intrinsic my_op(product: half) -> half {
      rounding all
      value round(product * product + product * product + product)
    }
    '''
    package = build_and_verify_package(tmp_path, declarations, Random(0))
    assert package.lambda_("half", 0x3C00, 0xC200, 0x3C00) == (0x4200, 0)
    assert package.my_op_([0, 0x4000], 0x3C00) == (0x3C00, 0)
    assert package.my_op(0x3C00) == (0x4200, 0)


@pytest.mark.parametrize(
    ("body", "result_for_600"),
    [
        (f"when n in {list(range(2, 1202, 2))} -> 1  value 0", 1),
        ("value " + "".join(f"if n == {i * 10} then {i} else " for i in range(90)) + "0", 60),
    ],
    ids=["600 items", "90 branches"],
)
def test_long_expressions_compile(tmp_path, body, result_for_600):
    package = build_and_verify_package(
        tmp_path, f"intrinsic f(n: i16) -> i16 {{ {body} }}", Random(0)
    )
    assert (package.f(600), package.f(601)) == ((result_for_600, 0), (0, 0))


def test_63_lane_reduction_compiles(tmp_path):
    declaration = """intrinsic total(start: half, v: <63 x half>) -> half {
      rounding all
      value ordered_sum(start, v)
    }"""
    package = build_and_verify_package(tmp_path, declaration, Random(0))
    assert package.total(0x3C00, [0x3C00] * 63) == (0x5400, 0)
