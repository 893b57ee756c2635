"""Each fault injected into the compiler is reported with its kind, and with no other finding."""

import os
import resource

import pytest

from support import run_lit

FABS = ("--target", "aarch64", "--only", "fabs.f32", "--only", "fabs.f64")
SCALAR_FABS = r"%r = call float @llvm.fabs.f32\(float %a\)"


def summarize_findings(findings):
    return {(f["kind"], *f["ops"], f["strict"], f["stage"]) for f in findings}


def test_unmodified_compiler_has_no_findings(out, llvm, gen_run):
    result = gen_run(out, "--llvm", llvm, *FABS)
    assert result.findings == []
    assert "New findings: none" in result.text


def test_tools_inherit_library_path_and_disable_core_dumps(out, planted, gen_run):
    def enable_core_dumps():
        resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)

    tools = planted("", line='[ "$LD_LIBRARY_PATH $(ulimit -c)" = "/my/llvm/lib 0" ] || exit 1')
    options = {
        "env": os.environ | {"LD_LIBRARY_PATH": "/my/llvm/lib"},
        "preexec_fn": enable_core_dumps,
    }
    assert gen_run(out, "--llvm", tools, *FABS, **options).findings == []


@pytest.mark.parametrize(
    ("edit", "kind", "message"),
    [
        ("%r = fneg float %a", "wrong-value", ""),
        (r"&\n  call void @llvm.trap()", "crash", "SIGTRAP"),
        (r"&\n  br label %loop\nloop:\n  br label %loop\nafter:", "timeout", "ran for over"),
        (r"%r = call float @llvm.amdgcn.rcp.f32(float %a)", "crash", "Cannot select"),
        (r"&\n  call void @nowhere()", "link-error", "undefined symbol: nowhere"),
    ],
    ids=["miscompile", "trap", "hang", "llc-abort", "missing-helper"],
)
def test_injected_fault_is_reported_with_its_kind(out, llvm, planted, gen_run, edit, kind, message):
    tools = planted(f"s/{SCALAR_FABS}/{edit}/\n$a declare void @nowhere()")
    result = gen_run(out, "--llvm", tools, *FABS, "--timeout=2", status=1)
    assert summarize_findings(result.findings) == {(kind, "fabs.f32", False, "codegen")}
    (finding,) = result.findings
    assert message in finding["observed"]
    assert result.reproduce(finding).returncode != 0
    assert result.reproduce(finding, llvm).returncode == 0


def test_crash_without_function_name_does_not_mask_other_faults(out, planted, gen_run):
    abort = 'grep -q "@fabs.v4f32(ptr" "$file" && kill -SEGV $$'
    tools = planted(r"s/call double @llvm.fabs.f64\(double %a\)/fneg double %a/", line=abort)
    result = gen_run(out, "--llvm", tools, *FABS, status=1)
    assert summarize_findings(result.findings) == {
        ("crash", "fabs.v4f32", False, "codegen"),
        ("wrong-value", "fabs.f64", False, "codegen"),
    }


def test_compiler_hang_is_reported_as_timeout(out, planted, gen_run):
    tools = planted("", line='grep -q "@fabs.v4f32(ptr" "$file" && while :; do :; done')
    result = gen_run(
        out, "--llvm", tools, "--target=aarch64", "--only=fabs.v[24]f32", "--timeout=5", status=1
    )
    assert summarize_findings(result.findings) == {("timeout", "fabs.v4f32", False, "codegen")}


def test_missing_flag_is_reported_as_wrong_flags(out, llvm, planted, gen_run):
    tools = planted("s/constrained.rint.f32/constrained.nearbyint.f32/")
    result = gen_run(out, "--llvm", tools, "--target=aarch64", "--only=rint.f32", status=1)
    assert summarize_findings(result.new) == {("wrong-flags", "rint.f32", True, "codegen")}
    assert result.new[0]["allowed"].endswith(" X") and result.new[0]["observed"].endswith(" -")
    assert result.reproduce(result.new[0]).returncode == 1
    assert result.reproduce(result.new[0], llvm).returncode == 0


def test_fault_in_opt_is_attributed_to_optimize_stage(out, planted, gen_run):
    only_o2 = '[[ "$*" = *-O2* ]] || exec "$(dirname "$(readlink "$(dirname "$0")/llc")")/opt" "$@"'
    tools = planted(f"s/{SCALAR_FABS}/%r = fneg float %a/", "opt", only_o2)
    result = gen_run(out, "--llvm", tools, *FABS, status=1)
    assert summarize_findings(result.findings) == {("wrong-value", "fabs.f32", False, "optimize")}
    assert result.reproduce(result.findings[0]).returncode == 1


def test_swapped_lanes_are_detected_and_reproduced(out, llvm, planted, gen_run):
    swap = r"%s = shufflevector <2 x float> %a, <2 x float> poison, <2 x i32> <i32 1, i32 0>"
    tools = planted(rf"s/(%r = .*fabs.v2f32.*)%a\)/{swap}\n  \1%s)/")
    result = gen_run(out, "--llvm", tools, *FABS, status=1)
    assert summarize_findings(result.findings) == {("wrong-value", "fabs.v2f32", False, "codegen")}
    assert result.reproduce(result.findings[0]).returncode == 1
    assert result.reproduce(result.findings[0], llvm).returncode == 0


def test_fault_in_last_lane_is_detected_and_reproduced(out, llvm, planted, gen_run):
    overwrite_lane = r"%r = insertelement <2 x float> %s, float 0.0, i32 1"
    tools = planted(rf"s/%r( = .*fabs.v2f32.*)/%s\1\n  {overwrite_lane}/")
    result = gen_run(out, "--llvm", tools, *FABS, status=1)
    assert summarize_findings(result.findings) == {("wrong-value", "fabs.v2f32", False, "codegen")}
    for finding in result.findings:
        assert result.reproduce(finding).returncode == 1
        assert result.reproduce(finding, llvm).returncode == 0


def test_reproducer_keeps_other_result_that_triggers_fault(out, llvm, planted, gen_run):
    both_stored = f'grep -q "store float" "$file" || exec "{llvm / "llc"}" "$@"'
    tools = planted("s/store i32 %[^,]*/store i32 77/", line=both_stored)
    only = "--only=nested_parts.frexp.float.neg_x"
    result = gen_run(out, "--llvm", tools, "--target=aarch64", only, status=1)
    assert {finding["kind"] for finding in result.new} == {"wrong-value"}
    assert result.reproduce(result.new[0]).returncode == 1
    assert result.reproduce(result.new[0], llvm).returncode == 0


def test_known_bug_does_not_mask_new_bug_in_same_operation(out, planted, gen_run):
    tools = planted("s/sitofp i32 %n to bfloat/uitofp i32 %n to bfloat/")
    result = gen_run(out, "--llvm", tools, "--target=x86_64", "--only=sitofp.bf16.i32", status=1)
    plain_findings = [
        f for f in result.findings if f["ops"] == ["sitofp.bf16.i32"] and not f["strict"]
    ]
    assert {f["known"] for f in plain_findings if f["kind"] == "wrong-value"} == {
        None,
        "int-to-bfloat-rounds-twice",
    }
    assert summarize_findings(result.new) == {("wrong-value", "sitofp.bf16.i32", False, "codegen")}


def test_standalone_lit_fails_only_with_faulty_compiler(out, llvm, planted, tmp_path):
    options = (
        "-v",
        out / "llvm/execute/operations/fabs.ll",
        "-Dtarget=aarch64",
        f"-Dscratch={tmp_path}",
    )
    assert run_lit(*options, f"-Dllvm={llvm}").returncode == 0
    faulty_result = run_lit(*options, f"-Dllvm={planted(f's/{SCALAR_FABS}/%r = fneg float %a/')}")
    assert faulty_result.returncode == 1
    assert "wrong-value: @fabs.f32 (codegen)" in faulty_result.stdout
