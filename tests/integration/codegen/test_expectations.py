"""Tests of `expect` patterns against the real llc and FileCheck."""

import re

import pytest

from support import LLVM_VERSIONS
from support.codegen import run_spec

# On AArch64 this is `fmul s0, s0, s1`, `fadd s0, s0, s2`, `fmul s0, s0, s1`, `ret`.
BODY = "(a, b, c: float) { return (a * b + c) * b"
PASSING_EXPECTATIONS = [
    "`fmul s0, a, b`",
    "`fmul   s0,a,b`",
    "`fmul {x:s}, a, b` then `fadd {y:s}, x, c` then next `fmul s0, {y}, b`",
    "`ret` and `fadd ...`",
    "`fmul ...` and `fadd ...` then `ret` and `fmul ...`",
    "`f* _, _, c`",
    "`... c`",
    "`fadd ..., c`",
    "`fadd ... c`",
    "`fadd {s}, ...`",
    "`fmul {x:s}, x, b`",
    "2 times `fmul ...`",
    "`fadd ...` then 1 times `fmul ...` then `ret`",
    "no `fmadd ...` or `fmul {d}, ...`",
    "no `fmu ...`",
    "no `mul ...`",
    "`fmul ...` then no `fmul ...` then `fadd ...`",
    "```\n fadd ...\n fmul ...\n ```",
    "`fadd {sum:s}, ...` then raw `CHECK-NEXT: fmul [[sum]], {{s[0-9]}}`",
    "no `RUN: false` or `CHECK: x` or `END.` or `a \\{\\{ b`",
]
FAILING_EXPECTATIONS = [
    "`fmul s0, b, a`",
    "`fmul s0, a`",
    "`mul s0, a, b`",
    "`fmul s0, a, s`",
    "`fmul s0, a, s ...`",
    "`... 2`",
    "`fmul {d}, ...`",
    "`fmul {x:s}, _, x`",
    "`ret` then `fadd ...`",
    "`fadd ...` then next `ret`",
    "`fadd ...` and `fadd ...`",
    "`fadd ...` and `ret` then `fmul ...` and `fmul ...`",
    "1 times `fmul ...`",
    "3 times `fmul ...`",
    "no `fmul ...`",
    "no `fsub ...` or `ret`",
    "`fmul ...` then no `fadd ...` then `ret`",
    "raw `CHECK: fdiv`",
]


def parse_failed_test_names(result):
    return set(re.findall(r"test: +(\w+)", result.stdout))


def build_expectation_spec(expectations):
    return "\n".join(f"test t{i}{BODY} expect aarch64: {e} }}" for i, e in enumerate(expectations))


def test_matched_pattern_passes_filecheck(tmp_path):
    result = run_spec(tmp_path, build_expectation_spec(PASSING_EXPECTATIONS))
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize("some", [FAILING_EXPECTATIONS[:9], FAILING_EXPECTATIONS[9:]])
def test_unmatched_pattern_fails_filecheck(tmp_path, some):
    assert parse_failed_test_names(run_spec(tmp_path, build_expectation_spec(some))) == {
        f"t{i}" for i in range(len(some))
    }


def test_a_failure_shows_the_line_row_target_pattern_and_assembly(tmp_path):
    spec = """test "{op}_half"(a, b: half) for op in [fadd, fsub] {
      return op(a, b)
      expect aarch64_fp16: `fadd a, a, b`
    }"""
    assert (
        "mine.ulp:4: error: expected string not found in input\n"
        "  test:     fsub_half\n"
        "  row:      op = fsub\n"
        "  target:   aarch64_fp16\n"
        "  expected: `fadd a, a, b`\n"
        "  check:    {{^}} fadd h0, h0, h1{{ *(//.*)?$}}\n"
        "  assembly:\n"
        "            fsub    h0, h0, h1\n"
        "            ret\n"
    ) in run_spec(tmp_path, spec).stdout


def test_check_is_scoped_to_its_function(tmp_path):
    spec = """
    test hi(a, b: float)  { return a + b  expect gfx900: `v_mul_f32_e32 ...` }
    test hi2(a, b: float) { return a * b  expect gfx900: no `v_add_f32_e32 ...` }
    test RUN(a, b: float) { return a + b  expect gfx900: `v_add_f32_e32 ...` }"""
    assert parse_failed_test_names(run_spec(tmp_path, spec)) == {"hi"}


@pytest.mark.parametrize("mistake", ["cpu gfx9000", 'features "+fast-fmaff"'])
def test_an_unknown_cpu_or_feature_fails(tmp_path, mistake):
    spec = f"""target mine like gfx900 {{ {mistake} }}
    test add(a, b: float) {{ return a + b  expect mine: `v_add_f32_e32 ...` }}"""
    result = run_spec(tmp_path, spec)
    assert result.returncode == 1
    assert re.search(r"does not accept the target mine:\n'.*' is not a recognized", result.stdout)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_where_clause_selects_expectation_by_llvm_version(tmp_path, version):
    spec = """
    test add(a, b: float) {
      return a + b
      expect sm_70 where llvm < 21:  `add.rn.f32 %f* ...`
      expect sm_70 where llvm >= 21: `add.rn.f32 %r* ...`
    }
    test newer(a, b: float) { return minimumnum(a, b)  expect sm_70: `min.f32 _, a, b;` }"""
    result = run_spec(tmp_path, spec, version)
    assert result.returncode == 0, result.stdout
    assert result.stdout.count("UNSUPPORTED: ") == (version == "19")
    swapped_spec = spec.replace("llvm < 21", "llvm > 20").replace("llvm >= 21", "llvm <= 20")
    assert parse_failed_test_names(run_spec(tmp_path, swapped_spec, version)) == {"add"}


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_specs_with_signatures_memory_and_raw_ir_pass(tmp_path, version):
    spec = r"""
    test backfill(a: float, b: double, c: float) {
      return fpext[double](a + c) + b
      expect armv7: `vadd.f32 {x:s}, s0, s1` then `vadd.f64 d0, _, b`
      expect armv7: `vadd.f32 _, a, c`
    }
    test views(v: <4 x float>, x: float, n: signext i16) {
      return v * splat[4](x), sitofp[float](n)
      expect aarch64: `fmul v0.4s, v.4s, {x:v}.s[0]` and `scvtf s1, n`
    }
    test memory(a: loaded addrspace(3) float, b: global addrspace(1) float) {
      store addrspace(3) a + b to sum
      expect gfx900: `ds_read_b32 {x:vgpr}, {a.ptr}` then `ds_write_b32 sum, {vgpr}`
    }
    test two_results(x: double) -> (double, i32) {
      let (fraction, power) = frexp(x)
      return fraction, power
      expect gfx900: `v_frexp_mant_f64_e32 {vgprs}, x` and `v_frexp_exp_i32_f64_e32 {vgpr}, x`
    }
    test lanes(u, v: <4 x float>, x: float) {
      return insert(shuffle(u, v, [0, 4, 1, 5]), x, 3) + [x, 1, 2, x]
      attributes optsize, "no-nans-fp-math=true"
      options "-O1", "-verify-machineinstrs"
      expect x86_64_avx: `vaddps ...`
    }
    test one_condition(c: i1, u, v: <4 x float>) {
      return select(c, u, v)
      expect x86_64: "testb $1, %dil"
    }
    test braces(a: float, u: <4 x float>, p: loaded float) {
      return insert(u, p, 1) + splat[4](a)
      expect aarch64: `ld1 { u.s }[1], [{p.ptr}]`
    }
    test no_assembly_declared(a, b: double) { return a / b  expect s390x: `ddbr %f0, {r:any}` }
    suite escapes {
      ir `declare float @opaque(float)`
      test called(a: float) {
        ir `%r = call float @opaque(float %a)` gives r: float
        return r + r
        expect riscv64: `call opaque` then `fadd.s fa0, fa0, fa0`
      }
      test branches(c: i1, a: float) -> float {
        ir ```
          br i1 %c, label %yes, label %no
          yes:
            %r = call float @opaque(float %a)
            ret float %r
          no:
            ret float %a
        ```
        expect riscv64: `beqz ...` then `call opaque`
      }
    }"""
    result = run_spec(tmp_path, spec, version)
    assert result.returncode == 0, result.stdout


def test_constant_inputs_generate_folding_tests(tmp_path):
    spec = """
    test constant { return fma[half](1.5, 2, 0.25) * 2  expect folded }
    test twice_rounded(a: double) { return fptrunc[half](fptrunc[float](a))
      case (0x1.0020000001p0) -> 1  case (nan)  expect folded }
    test kept { return sqrt[double, upward](2)  expect unfolded }"""
    assert run_spec(tmp_path, spec).returncode == 0
    text = (tmp_path / "an output/llvm/fold/suites/mine.ll").read_text()
    assert "ret i16 18048{{$}}" in text  # 6.5
    assert run_spec(tmp_path, spec.replace("unfolded", "folded")).returncode == 1
