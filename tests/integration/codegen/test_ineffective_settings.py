"""A setting or a pattern that cannot take effect is an error at its source location."""

import pytest

from support import gen, write_spec
from support.codegen import run_spec
from ulpspec.api import load_catalogue
from ulpspec.support.diagnostics import SpecErrors


def build_test(clauses, parameters="a: float"):
    return f"suite NAME {{ test t({parameters}) {{ let b = -a  return b  {clauses} }} }}"


RET = "expect aarch64: `ret`"
C_SUITE = "c NAME(x, y, z: float) { case `x = y + y`  %s }"
# A declaration, the text that the error points to, and part of the message.
ERROR_CASES = [
    (build_test("expect aarch64: no `fadd|fsub ...`"), "`fadd|fsub ...`", "cannot match"),
    (build_test("expect aarch64: no `fadd s0,, s1`"), "`fadd s0,, s1`", "cannot match"),
    (build_test("expect aarch64: no `fadd …`"), "`fadd …`", "assembly is ASCII"),
    (build_test("expect aarch64: no `fadd _, b, _`"), "`fadd _, b, _`", "'b' is not bound"),
    (
        build_test("expect aarch64: `fneg {x:s}, a`  expect aarch64: no `fmov _, x`"),
        "`fmov _, x`",
        "'x' is not bound",
    ),
    (build_test("expect aarch64: no `fneg s1, a` then `fneg ...`"), "`fneg s1, a`", "cannot fail"),
    (build_test(f"{RET} then no `nop` then next `ret`"), "`ret`", "'next' must follow"),
    (build_test(f"{RET} then no `nop` then raw `CHECK-NEXT: x`"), "`nop`", "cannot fail"),
    (build_test('case (1)  options "-O0"'), "options", "llc does not compile"),
    (build_test("case (1)  isel gisel"), "isel", "llc does not compile"),
    (build_test("case (1)  targets aarch64"), "targets", "llc does not compile"),
    (build_test("case (1)  convention fastcc"), "convention", "llc does not compile"),
    (build_test("case (1)", "a: volatile float"), "volatile", "llc does not compile"),
    (build_test(f"addrspace 1  {RET}"), "addrspace", "no load or store"),
    (build_test(f"targets aarch64[sdag]  isel gisel  {RET}"), "isel", "its own selectors"),
    (build_test(f"strict where 1 == 2  {RET}"), "strict where 1 == 2", "never holds"),
    (build_test(f"execute where llvm != 19  {RET}"), "llvm", "not on 'llvm'"),
    (build_test("case (1)  expect folded where isel == sdag"), "isel", "no instruction selector"),
    (build_test("targets aarch64  expect aarch64, fiji: `ret`"), "fiji", "not among"),
    (build_test("targets aarch64, fiji  execute"), "t", "fiji has no runner"),
    (build_test("targets fiji  execute"), "t", "needs a target with a runner"),
    (
        "suite NAME { ir `@g = global i8 0`  test t { return half(1) } }",
        "ir `@g = global i8 0`",
        "only llc",
    ),
    (
        f"suite NAME {{ test t(a: float) {{ strict  return fcmp.olt[nnan](a, a)  {RET} }} }}",
        "t",
        "no fast-math flags on constrained fcmp.olt",
    ),
    ("assembly NAME like arm { pass i32 in r 0 to 1 for fastc }", "fastc", "'fastcc'"),
    ("assembly NAME like arm { load i32 with `ldr {value:r}` }", "`ldr {value:r}`", "{address}"),
    ("assembly NAME { register r `r{n}`  register r `x{n}` }", "register r `x{n}`", "twice"),
    ("assembly NAME { prefix `{p:any}` }", "`{p:any}`", "cannot capture"),
    (C_SUITE % 'options "-frounding-math"', '"-frounding-math"', "add 'on TARGETS'"),
    (C_SUITE % "pragma `STDC FENV_ACCESS ON`", "`STDC FENV_ACCESS ON`", "add 'on TARGETS'"),
    (C_SUITE % "on x86_64  execute no  inputs y in [1]", "y in [1]", "'execute no'"),
    (C_SUITE % "inputs z in [1]", "z", "no statement uses 'z'"),
    (C_SUITE % "inputs y in [1], y in [2]", "y", "given twice"),
    (
        "c NAME(x: _Float16) { case `x = __builtin_sqrtf16(x)` }",
        "`x = __builtin_sqrtf16(x)`",
        "no 'library'",
    ),
    ("fold NAME { intrinsics minimumnum  form plain  llvm 19  when true }", "19", "need LLVM"),
    (
        "fold NAME { intrinsics fadd  form plain  llvm 22  when true  pass instcombine }",
        None,
        "with instsimplify",
    ),
]
# Errors in these suppress the checks of C suites, so they are loaded separately.
C_DECLARATION_ERROR_CASES = [
    ("ctype NAME { format float  rank 4  sign unsigned }", "unsigned", "on a floating type"),
    ("ctype NAME { format float  rank 4  library `1` }", "`1`", "without a 'suffix'"),
    ("ctype NAME { format i32  rank 4  suffix i }", "i", "on an integer type"),
    ("ctype NAME { format half  rank 1  promoted float  excess double }", "double", "'promoted'"),
    ("dialect NAME { detect `1`  native float }", "float", "has no 'excess'"),
    ("dialect NAME { detect `1`  native _Float16 }", "_Float16", "not among"),
    ("dialect NAME { detect `1`  types __fp16, (__fp16, 22) }", "__fp16", "given twice"),
    ('lower "+" to fadd without double', "double", "on an operator"),
    ('lower "__NAME" to fcmp.olt returning long', "long", "on an operator or a comparison"),
    ('lower "__NAME" to lrint returning double', "double", "takes an integer type"),
    ('lower "__NAME" to sqrt without int', "int", "has no 'suffix'"),
]


@pytest.mark.parametrize("mistakes", [ERROR_CASES, C_DECLARATION_ERROR_CASES], ids=["tests", "c"])
def test_ineffective_setting_is_reported_once_at_its_location(tmp_path, mistakes):
    lines = [text.replace("NAME", f"n{index}") for index, (text, _, _) in enumerate(mistakes)]
    with pytest.raises(SpecErrors) as raised:
        load_catalogue([write_spec(tmp_path, "\n".join(lines))])
    errors = raised.value.errors
    assert [error.span.line - 2 for error in errors] == list(range(len(mistakes)))
    for error, line, (_, location, message) in zip(errors, lines, mistakes, strict=True):
        assert error.span.text == (location or line)
        assert message in error.message


def test_setting_effective_in_one_row_is_accepted(tmp_path):
    spec = """suite s {
      targets aarch64  addrspace 1  strict
      test folded { strict where false  return half(1) + 1 }
      test stored(a: float) { store a  expect: `ret` }
    }
    test "t{n}"(a: float) for n in [1, 2, 3] {
      strict where n == 1  strict where n == 2
      return a + a  expect aarch64: `ret`
    }"""
    suites = load_catalogue([write_spec(tmp_path, spec)]).suites.suites
    strict = [function.name for suite in suites for function in suite.functions if function.strict]
    assert strict == ["stored", "t1", "t2"]


def test_attributes_apply_to_folding_tests(tmp_path):
    result = run_spec(
        tmp_path, "test t { attributes optnone  return half(1) + 1  expect unfolded }"
    )
    assert result.returncode == 0, result.stdout


def test_an_attribute_fails_on_the_versions_that_ignore_it(tmp_path):
    spec = build_test(f'attributes "unsafe-fp-math=true"  {RET}')
    message = "error: LLVM 22 and later ignore the attribute unsafe-fp-math"
    assert run_spec(tmp_path, spec, "19").returncode == 0
    result = run_spec(tmp_path, spec, "22")
    assert result.returncode == 1
    assert message in result.stdout
    options = ["-o", tmp_path / "recorded", "--llvm", "22"]
    assert message in gen("record", tmp_path / "mine.ulp", *options, status=1).stderr
