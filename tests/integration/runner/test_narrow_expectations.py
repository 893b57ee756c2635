"""A miscompile that only a too wide expectation would accept is a new finding."""

import pytest

from support import create_faulty_llvm, gen, require_llvm

FAMILIES = ["canonicalize", "minnum", "maxnum", "powi", "vector.reduce.fmin", "sin", "exp"]


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("narrow")
    selection = (f"--only={name}" for name in [*FAMILIES, "amdgcn.fmed3"])
    gen("-o", directory, "--emit", "llvm", *selection)
    return directory


def build_edit(operation, type, *instructions):
    """Return a sed script that renames the result of `operation` to %right, and appends
    `instructions`, which define %r."""
    call = rf"%r = (call {type} @llvm\.{operation}\(.* %[av].*)"
    return rf"s/{call}/%right = \1\n  " + r"\n  ".join(instructions) + "/"


def replace_result(type, condition, value):
    return (
        f"%is_planted = {condition}",
        f"%r = select i1 %is_planted, {type} {value}, {type} %right",
    )


FLIP_ZERO_SIGN = (
    "%flipped = fneg float %right",
    "%a.bits = bitcast float %a to i32",
    "%b.bits = bitcast float %b to i32",
    "%differ = icmp ne i32 %a.bits, %b.bits",
    "%equal = fcmp oeq float %a, %b",
    *replace_result("float", "and i1 %differ, %equal", "%flipped"),
)
MISCOMPILES = {
    "canonicalize-keeps-snan": (
        "canonicalize.f32",
        "float",
        replace_result("float", "fcmp uno float %a, %a", "%a"),
    ),
    "minnum-zero-sign": ("minnum.f32", "float", FLIP_ZERO_SIGN),
    "maxnum-zero-sign": ("maxnum.f32", "float", FLIP_ZERO_SIGN),
    "powi-huge-exponent": (
        "powi.f32.i32",
        "float",
        replace_result("float", "icmp sgt i32 %n, 1000000", "5.0"),
    ),
    "reduction-with-snan": (
        "vector.reduce.fmin.v2f32",
        "float",
        (
            "%lane = extractelement <2 x float> %v, i32 0",
            *replace_result("float", "call i1 @llvm.is.fpclass.f32(float %lane, i32 1)", "5.0"),
        ),
    ),
    # Only results below 2**-55 change, by a relative 2**-36, which exceeds glibc's known error.
    "huge-angle": (
        "sin.f64",
        "double",
        (
            "%size = call double @llvm.fabs.f64(double %right)",
            "%is_tiny = fcmp olt double %size, 0x3C80000000000000",
            "%angle = call double @llvm.fabs.f64(double %a)",
            "%is_huge = fcmp ogt double %angle, 1.0e9",
            "%wrong = fmul double %right, 0x3FF0000000010000",
            *replace_result("double", "and i1 %is_tiny, %is_huge", "%wrong"),
        ),
    ),
    # 1 becomes the unnormal with the same exponent, which lies between the neighbours of 1.
    "x87-unnormal": (
        "exp.f80",
        "x86_fp80",
        (
            "%is_one = fcmp oeq x86_fp80 %right, 0xK3FFF8000000000000000",
            "%is_inexact = fcmp one x86_fp80 %a, 0xK00000000000000000000",
            "%is_planted = and i1 %is_one, %is_inexact",
            "%right.bits = bitcast x86_fp80 %right to i80",
            "%bits = select i1 %is_planted, i80 u0x3FFF4000000000000000, i80 %right.bits",
            "%r = bitcast i80 %bits to x86_fp80",
        ),
    ),
}


@pytest.mark.parametrize("name", MISCOMPILES)
def test_injected_miscompile_is_a_new_finding(output_directory, planted, gen_run, name):
    operation, type, instructions = MISCOMPILES[name]
    target = "x86_64" if type == "x86_fp80" else "aarch64"
    tools = planted(build_edit(operation, type, *instructions))
    options = ("--llvm", tools, "--target", target, "--only", operation)
    result = gen_run(output_directory, *options, status=1)
    assert {(finding["kind"], *finding["ops"]) for finding in result.new} == {
        ("wrong-value", operation)
    }


def test_either_zero_passes_before_llvm_22(output_directory, gen_run):
    options = ("--target", "x86_64", "--only", "minnum.f32")
    assert gen_run(output_directory, "--llvm", require_llvm("19"), *options).findings == []
    findings = gen_run(output_directory, "--llvm", require_llvm("22"), *options).findings
    assert "x86-minnum-ignores-zero-sign" in {finding["known"] for finding in findings}


@pytest.mark.parametrize("operation", ["minnum.f32", "amdgcn.fmed3.f32"])
def test_fold_to_the_wrong_zero_is_a_new_finding(
    output_directory, llvm, gen_run, tmp_path, operation
):
    """A GPU intrinsic is not executed, so the miscompile is injected into the output of opt."""
    tools = create_faulty_llvm(tmp_path / "llvm", llvm, "opt", "s/ret i32 -2147483648$/ret i32 0/")
    options = ("--llvm", tools, "--target", "aarch64", "--only", operation)
    result = gen_run(output_directory, *options, status=1)
    folded = [
        finding
        for finding in result.new
        if finding["stage"] == "fold" and finding["ops"] == [operation]
    ]
    assert {(finding["allowed"], finding["observed"]) for finding in folded} == {
        ("80000000", "00000000")
    }
