"""Denormal modes take effect on every LLVM version. ULPGEN_LLVM_23 names LLVM 23's binaries."""

import os

import pytest

from support import LLVM_VERSIONS, gen, require_llvm, run_lit, write_spec
from support.codegen import run_spec, write_tests
from ulpgen.lit_support.driver.denormals import upgrade_denormal_attributes
from ulpspec.api import load_catalogue

# The setting, and its attribute as opt 23 prints it.
ATTRIBUTES = {
    "preserve_sign": "denormal_fpenv(preservesign)",
    "preserve_sign[float]": "denormal_fpenv(float: preservesign)",
    "ieee[float], positive_zero": "denormal_fpenv(positivezero, float: ieee)",
}
MODES = "\n".join(
    f"test t{index}(a: float) {{ denormals {setting}  return a * a  case (2)"
    "  expect x86_64: `mulss ...` }"
    for index, setting in enumerate(ATTRIBUTES)
)
# The reciprocal estimate tests for a denormal operand only if denormals are not flushed.
FLUSHING = """
test flush(a: float) {
  denormals preserve_sign
  return canonicalize(a)
  case (min_subnormal)
  expect folded
}
test estimate(a: float) {
  denormals preserve_sign
  attributes "reciprocal-estimates=sqrtf"
  return sqrt[fast](a)
  expect x86_64: `cmpeqss ...`
}"""


def test_llvm_23_reads_denormal_fpenv_from_the_same_files(tmp_path):
    """opt and llc report version 23 and log their input; LLVM 22 compiles it without the modes."""
    tools, real_tools = tmp_path / "bin", require_llvm("22")
    tools.mkdir()
    (tools / "FileCheck").symlink_to(real_tools / "FileCheck")
    for name in ("opt", "llc"):
        (tools / name).write_text(
            f'#!/bin/sh\nif [ "$1" = --version ]; then "{real_tools / name}" --version'
            ' | sed "s/version 22/version 23/"; exit; fi\n'
            f'tee -a "{tmp_path / name}.log" | sed "s/denormal_fpenv([^)]*)//"'
            f' | "{real_tools / name}" "$@"\n'
        )
        (tools / name).chmod(0o755)
    spec = write_spec(tmp_path, MODES)
    tests = write_tests(load_catalogue([spec]), tmp_path / "out")
    assert run_lit(tests, f"-Dllvm={tools}").stdout.count("PASS: ") == 2
    texts = [(tmp_path / f"{name}.log").read_text() for name in ("opt", "llc")]
    gen("record", spec, "-o", tmp_path / "recorded", "--llvm", tools)
    texts += (path.read_text() for path in (tmp_path / "recorded").rglob("*.ll"))
    assert len(texts) == 4
    for text in texts:
        assert all(attribute in text for attribute in ATTRIBUTES.values())
        assert '"denormal-fp-math"=' not in "".join(
            line for line in text.splitlines() if line.startswith("define")
        )


def test_different_output_and_input_modes_are_upgraded_from_llvm_23():
    ir = 'attributes #0 = { "denormal-fp-math"="ieee,preserve-sign" }'
    assert upgrade_denormal_attributes(ir, 22) == ir
    expected = "attributes #0 = { denormal_fpenv(ieee|preservesign) }"
    assert upgrade_denormal_attributes(ir, 23) == expected


@pytest.mark.parametrize("llvm", [*LLVM_VERSIONS, *filter(None, [os.getenv("ULPGEN_LLVM_23")])])
def test_opt_and_llc_flush_denormals(tmp_path, llvm):
    result = run_spec(tmp_path, FLUSHING + MODES, llvm)
    assert result.stdout.count("PASS: ") == 2, result.stdout
    gen("record", tmp_path / "mine.ulp", "-o", tmp_path / "recorded", "--llvm", llvm)
    recorded = (tmp_path / "recorded/Transforms/InstSimplify/suites/mine.ll").read_text()
    assert "ret i32 0{{$}}" in recorded
    assert run_lit(tmp_path / "recorded", f"-Dllvm={llvm}").returncode == 0
    without_mode = FLUSHING.replace("preserve_sign", "ieee")
    assert "test:     estimate" in run_spec(tmp_path, without_mode, llvm).stdout
