import pytest

from support import LLVM_VERSIONS, SPECS, create_faulty_llvm, require_llvm, run_lit
from support.codegen import write_tests

MIX, SCALAR, SELECT = "AMDGPU/mad-mix", "AMDGPU/scalar-operands", "ARM/half-select"

# The file, a sed script for llc's output, and a test that must then fail.
CORRUPTIONS = {
    "changed op_sel": (MIX, r"s/op_sel:\[1,0,0\]/op_sel:[0,1,0]/", "fneg_before_extract"),
    "changed op_sel_hi": (MIX, r"s/op_sel_hi:\[1,1,0\]/op_sel_hi:[1,1,1]/", "float_addend_id"),
    "lost neg": (MIX, r"s/, -v0,/, v0,/", "fneg_after_fpext"),
    "lost abs": (MIX, r"s/\|v2\|/v2/", "float_addend_fabs"),
    "stray clamp": (MIX, r"s/(v_mad_mix_f32.*\])$/\1 clamp/", "low_halves"),
    "lost clamp": (MIX, r"s/ clamp$//", "clamped"),
    "longer register": (MIX, r"s/(v_mad_f32 v0, v0, v1, v2)$/\13/", "all_float_id"),
    "wrong constant": (MIX, r"s/0x367c0000/0x367c0001/", "constant_half_subnormal_x1"),
    "flushing mad": (MIX, r"s/v_fma_f32/v_mad_f32/", "ieee_fmuladd_half_addend"),
    "second SGPR": (SCALAR, r"s/(v_fma_f32 v0, s0, s0), v0/\1, s1/", "two_scalars_aab"),
    "another SGPR": (SCALAR, r"s/(v_fma_f32 v0, s6, s6), s6/\1, s7/", "one_scalar_thrice"),
    "wrong half of a pair": (SCALAR, r"s/v1, 0x40900000/v0, 0x40900000/", "two_literals_double"),
    "literal moved twice": (SCALAR, r"/s_mov_b32.*0x44800000/p", "shared_literal_not_first"),
    "swapped select": (
        SELECT,
        r"s/(vselge.f16\s+s[0-9]+), (s[0-9]+), (s[0-9]+)/\1, \3, \2/",
        "select_oge",
    ),
    "swapped compare": (SELECT, r"s/(vcmp.f16\s+)(s[0-9]+), (s[0-9]+)/\1\3, \2/", "select_ogt"),
    "wrong condition": (SELECT, r"s/vselvs/vseleq/", "select_uno"),
    "flags never moved": (SELECT, r"/vmrs/d", "select_ogt"),
    "quiet compare": ("AArch64/strict-operations", r"s/fcmpe/fcmp/", "strict_fcmps"),
    "wrong rounding": ("RISCV/static-rounding", r"s/, rdn/, rtz/", "floor_half_to_i64"),
    "wrong variant": ("X86/fma", r"s/vfnmsub213/vfnmsub231/", "vfnmsub_ss"),
    "swapped division": (
        "NVPTX/rounding-modes",
        r"s/(div.rz.f32\s+%r3), %r1, %r2/\1, %r2, %r1/",
        "div_rz_float",
    ),
}


@pytest.fixture(scope="module")
def tests(catalogue, tmp_path_factory):
    return write_tests(catalogue, tmp_path_factory.mktemp("with space"))


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_the_same_files_pass_on_each_version(tests, version):
    require_llvm(version)
    result = run_lit(tests, "-v", f"-Dllvm={version}")
    assert result.returncode == 0, result.stdout
    assert result.stdout.count("PASS: ") == len(list(tests.rglob("*.ll")))


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupted_assembly_fails_filecheck(tests, tmp_path, corruption):
    path, script, name = CORRUPTIONS[corruption]
    tools = create_faulty_llvm(tmp_path / "bin", require_llvm("22"), "llc", script)
    result = run_lit(tests / "codegen" / f"{path}.ll", "-v", f"-Dllvm={tools}")
    assert result.returncode == 1
    assert f"test:     {name}\n" in result.stdout


def test_three_suites_modelled_on_llvm_tests_total_at_most_300_lines():
    names = ["amdgpu-mad-mix", "amdgpu-scalar-operands", "arm-half-select"]
    texts = [(SPECS / "suites" / f"{name}.ulp").read_text() for name in names]
    assert sum(text.count("\n") for text in texts) <= 300
