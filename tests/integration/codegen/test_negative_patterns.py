"""Patterns match every instruction of a line, and a `no` pattern can always fail."""

import re

import pytest

from support import LLVM_VERSIONS, gen, require_llvm, write_spec
from support.codegen import run_spec

DUAL_ISSUE = "(a, b: <2 x float>) { return [a[0] + b[0], a[1] * b[1]]"
SUM = "(a, b: float) { let sum = a + b  return sum"
CALL = "(a: double) { return fptrunc[half](a)"
BRANCH = """(c: i1, a: float) -> float { ir ```
  br i1 %c, label %yes, label %no
  yes:
    store volatile float %a, ptr null
    br label %no
  no:
    ret float %a
```"""
ATOMIC = "(n: i32) { ir `%r = atomicrmw add ptr null, i32 %n seq_cst` gives r: i32  return r"

# The target, the function, expectations that hold, and expectations that must fail.
SCENARIOS = {
    "dual issue": (
        "gfx1100",
        DUAL_ISSUE,
        [
            "`v_dual_mul_f32 v1, v1, v3` and `v_dual_add_f32 v0, v0, v2`",
            "`v_dual_add_f32 {x:vgpr}, x, _` then next `v_dual_mul_f32 {y:vgpr}, y, _`",
            "2 times `v_dual_* ...`",
            "`v_dual_add_f32 ... :: v_dual_mul_f32 ...` then next `s_setpc_b64 ...`",
            "raw `CHECK: v_dual_add_f32 {{.*}} :: v_dual_mul_f32`",
            "no `v_dual_sub_f32 ...`",
        ],
        [
            "no `v_*mul_f32* ...`",
            "no `v_dual_add_f32 v0, v0, v2`",
            "no `v_dual_add_f32 ... :: v_dual_mul_f32 ...`",
            "1 times `v_dual_* ...`",
            "`v_dual_add_f32 ..., v3`",
            "`v_dual_add_f32 ...` then no `v_dual_mul_f32 ...`",
        ],
    ),
    "operands and case": (
        "aarch64",
        SUM,
        ["no `fsub`", "no `fad`", "0 times `fmul`", "no `fadd s1, ...`", "no `FSUB ...`"],
        [
            *(f"no `{text}`" for text in ("fadd", "fadd*", "fadd *", "fadd _, _", "fadd s0,")),
            *(f"no `{text}`" for text in ("ret", "FADD ...", "fadd S0, ...", "fadd.* ...")),
            "0 times `fadd`",
        ],
    ),
    "encoding suffix": (
        "gfx900",
        SUM,
        ["no `v_add_f16 ...`", "no `v_add_f32_e64 ...`"],
        ["no `v_add_f32 ...`", "no `v_add_f32 v0, a, b`", "no `; %bb.0:`"],
    ),
    "type suffix": ("armv7", SUM, ["no `vadd.f64`"], ["no `vadd ...`"]),
    "size and symbol suffix": (
        "x86_64",
        CALL,
        ["no `...(%rip)`", "no `vzeroupper`", "no `call __truncsfhf2`"],
        ["no `ret`", "no `call ...`", "no `callq __truncdfhf2`", "no `callq *@plt`"],
    ),
    "prefix": (
        "x86_64",
        ATOMIC,
        ["`xaddl ...`", "`lock xaddl ...`"],
        ["no `xaddl ...`", "no `xadd`"],
    ),
    "one-line block": (
        "sm_70",
        "(v: <2 x half>) { return (v + v)[1]",
        ["`mov.b32 ...`"],
        ["no `mov.b32 ...`", "no `mov.b32 \\{_, {b16}}, {b32}`"],
    ),
    "predicate": (
        "sm_70",
        BRANCH,
        ["`bra ...`", "`_ bra ...`", "1 times `ret;`"],
        ["no `bra ...`", "no `bra`", "no `ret`", "no `st ...;`", "no `$L__BB*:`"],
    ),
}


@pytest.mark.parametrize("version", LLVM_VERSIONS)
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_exactly_the_violated_expectations_fail(tmp_path, scenario, version):
    target, function, satisfied, violated = SCENARIOS[scenario]
    expectations = {f"holds{index}": text for index, text in enumerate(satisfied)}
    expectations |= {f"fails{index}": text for index, text in enumerate(violated)}
    spec = "\n".join(
        f"test {name}{function} expect {target}: {text} }}" for name, text in expectations.items()
    )
    output = run_spec(tmp_path, spec, version).stdout
    expected = {name for name in expectations if name.startswith("fails")}
    assert set(re.findall(r"test: +(\w+)", output)) == expected, output


def test_record_checks_the_second_instruction_and_records_the_whole_line(tmp_path):
    require_llvm("22")
    spec = f"test t{DUAL_ISSUE} expect gfx1100: no `v_*mul_f32* ...` }}"
    options = ["-o", tmp_path / "out", "--llvm", "22"]
    assert "excluded string" in gen("record", write_spec(tmp_path, spec), *options, status=1).stderr
    gen("record", write_spec(tmp_path, spec.replace("no `", "`")), *options)
    assert "v2 :: v_dual_mul_f32" in (tmp_path / "out/CodeGen/AMDGPU/mine.ll").read_text()
