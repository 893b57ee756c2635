"""The generic rules must keep detecting a sample of LLVM's real miscompiles."""

import pytest

from support import gen, require_llvm, require_tools

RUNS = [
    (
        "19",
        "x86_64_v3",
        {
            "fma.f16": "fma-half-rounds-twice",
            "fneg.f16": "half-sign-operations-quiet-snan",
            "sitofp.bf16.i32": "int-to-bfloat-rounds-twice",
            "uitofp.v4f32.v4i32": "x86-strict-vector-zero-is-negative",
            "fsub.f64": "fold-dynamic-zero-sign",
            "nested_parts.frexp.float": "frexp-of-frexp",
            "narrowed.fmul.bfloat.bfloat.float": "bfloat-operands-narrowed-to-half",
        },
    ),
    (
        "22",
        "aarch64",
        {
            "fma.bf16": "fma-bfloat-rounds-twice",
            "fptrunc.bf16.f32": "aarch64-bfloat-ignores-rounding-mode",
            "fcmp.olt.f128.strict": "fp128-quiet-compare-signals",
        },
    ),
    ("22", "riscv64_zfh", {"select_literal.fcmp.olt.float": "select-to-minimum-orders-zeros"}),
    ("22", "x86_64", {"llrint.i64.f16": "x86-strict-half-to-long-garbage"}),
]


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    path = tmp_path_factory.mktemp("real-bugs")
    names = sorted({kernel.partition(".")[0] for _, _, bugs in RUNS for kernel in bugs})
    gen("-o", path, "--emit=llvm", *(f"--only={name}" for name in names))
    return path


@pytest.mark.parametrize(("version", "target", "bugs"), RUNS, ids=[run[1] for run in RUNS])
def test_known_miscompile_is_detected_and_its_reproducer_fails(
    directory, gen_run, version, target, bugs
):
    require_tools("qemu-aarch64", "qemu-riscv64")
    require_llvm(version, "clang", "ld.lld")
    only = (f"--only={kernel}" for kernel in bugs)
    result = gen_run(directory, "--llvm", version, "--target", target, *only)
    executed = [finding for finding in result.findings if finding["stage"] != "fold"]
    examples = {finding["known"]: finding for finding in executed}
    for bug in bugs.values():
        reproduction = result.reproduce(examples[bug])
        assert (reproduction.returncode, reproduction.stdout[:4]) == (1, "got "), bug
