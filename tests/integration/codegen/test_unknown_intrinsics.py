"""A call of an intrinsic that LLVM does not have fails in every kind of test."""

import pytest

from support import LLVM_VERSIONS, gen, require_llvm, run_lit, write_spec
from support.codegen import run_spec

MESSAGE = "LLVM has no such intrinsic"
UNKNOWN = "intrinsic x86.sse.no.such(a: float) -> float { llvm plain  value round(a + 1) }\n"
SUITE_TESTS = {
    "codegen": "test t(a: float) { return x86.sse.no.such(a)  expect x86_64: no `mulss ...` }",
    "folding": "test t(a: float) { return x86.sse.no.such(a)  case (1) }",
}


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_unknown_intrinsic_fails_its_folding_test(tmp_path, version):
    require_llvm(version)
    spec = write_spec(tmp_path, UNKNOWN)
    gen(spec, "-o", tmp_path / "out", "--emit", "llvm", "-j1")
    result = run_lit(tmp_path / "out/llvm/fold", "-v", f"-Dllvm={version}")
    assert result.returncode == 1
    assert MESSAGE in result.stdout
    result = gen("record", spec, "-o", tmp_path / "recorded", "--llvm", version, status=1)
    assert f"{MESSAGE}: declare float @llvm.x86.sse.no.such(float)" in result.stderr


@pytest.mark.parametrize("version", LLVM_VERSIONS)
@pytest.mark.parametrize("kind", SUITE_TESTS)
def test_unknown_intrinsic_fails_suite_test(tmp_path, kind, version):
    result = run_spec(tmp_path, UNKNOWN + SUITE_TESTS[kind], version)
    assert result.returncode == 1
    assert MESSAGE in result.stdout
    options = ["-o", tmp_path / "recorded", "--llvm", version, "--only", "t"]
    assert MESSAGE in gen("record", tmp_path / "mine.ulp", *options, status=1).stderr


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_an_auto_upgraded_intrinsic_passes(tmp_path, version):
    spec = """
    intrinsic x86.sse.sqrt.ps(a: <4 x float>) -> <4 x float> {
      llvm plain
      value [round(sqrt(a[0])), round(sqrt(a[1])), round(sqrt(a[2])), round(sqrt(a[3]))]
    }
    test t(a: <4 x float>) { return x86.sse.sqrt.ps(a)  expect x86_64: `sqrtps ...`  case (4) }"""
    result = run_spec(tmp_path, spec, version)
    assert result.stdout.count("PASS: ") == 2, result.stdout


def test_a_strict_test_requires_the_version_that_has_its_constrained_form(tmp_path):
    spec = """
    intrinsic late(a: float) -> float { llvm plain, constrained since 21  value round(a + 1) }
    test t(a: float) { strict  return late(a)  expect x86_64: `retq` }"""
    assert "UNSUPPORTED: " in run_spec(tmp_path, spec, "19").stdout
