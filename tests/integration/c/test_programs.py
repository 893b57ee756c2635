"""The self-checking C programs pass with real compilers and report injected faults."""

import re
import shlex
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import (
    LLVM_VERSIONS,
    SPECS,
    gen,
    require_llvm,
    require_tools,
    run_command,
    run_lit,
    write_spec,
)
from ulpgen.lit_support.toolchain import find_toolchain
from ulpgen.runner.collectors.c import Program, read_reports

SELECTED_PROGRAMS = ["fadd", "fptrunc", "lrint", "sincos", "fneg", "strict_float16", "strict_bf16"]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    directory = tmp_path_factory.mktemp("with space")
    gen(SPECS, "-o", directory, "--emit", "c", *(f"--only={name}" for name in SELECTED_PROGRAMS))
    return directory / "c" / "execute"


def compile_and_run(source, *options):
    """Compile `source` with gcc and `options`, without lit, and run the program."""
    require_tools("gcc")
    program = source.with_suffix(".exe")
    compilation = run_command(
        "gcc", "-Wall", "-Wextra", "-Werror", *options, source, "-lm", "-o", program
    )
    assert compilation.returncode == 0, compilation.stderr
    return run_command(program)


def collect_findings(catalogue, source, target, output, failed=True):
    require_llvm("22", "clang", "ld.lld")
    require_tools("aarch64-linux-gnu-gcc", "qemu-aarch64")
    program = Program(catalogue, source, catalogue.targets[target], find_toolchain("22"))
    with ThreadPoolExecutor() as pool:
        return list(program.collect_findings(output, failed, pool))


def generate_user_programs(tmp_path, spec):
    gen(write_spec(tmp_path, spec), "-o", tmp_path / "out", "--emit", "c")
    return tmp_path / "out" / "c" / "execute"


@pytest.mark.parametrize(("version", "cc"), [*((v, "clang") for v in LLVM_VERSIONS), ("22", "gcc")])
def test_programs_pass_on_host(out, version, cc):
    require_llvm(version, "clang")
    require_tools("gcc")
    result = run_lit(out, f"-Dllvm={version}", f"-Dcc={cc}", "-v")
    assert result.returncode == 0, result.stdout
    assert int(re.search(r"Passed *: (\d+)", result.stdout)[1]) >= len(SELECTED_PROGRAMS) - 1


@pytest.mark.parametrize("cc", ["clang", "gcc"])
def test_programs_pass_on_big_endian_target_with_tininess_before_rounding(out, cc):
    require_llvm("22", "clang", "ld.lld")
    require_tools("s390x-linux-gnu-gcc", "qemu-s390x")
    files = [out / "fptrunc.c", out / "sincos.c"]
    result = run_lit(*files, "-Dllvm=22", f"-Dcc={cc}", "-Dtarget=s390x", "-Dlevel=O2", "-v")
    assert "Passed: 2" in result.stdout, result.stdout


def test_a_missing_type_is_unsupported_and_never_passes(out):
    partly_unsupported = compile_and_run(out / "fadd.c", "-DHAVE_Float16=0")
    assert partly_unsupported.returncode == 0
    assert 'UNSUPPORTED test=fadd.f16 why="needs half in C"' in partly_unsupported.stdout
    fully_unsupported = compile_and_run(out / "strict_float16.c", "-DHAVE_Float16=0")
    assert (fully_unsupported.returncode, "\n0 cases passed" in fully_unsupported.stdout) == (
        77,
        True,
    )
    require_llvm("22", "clang")
    result = run_lit(out / "strict_float16.c", "-Dllvm=22", "-Dcflags=-DHAVE_Float16=0")
    assert "Unsupported: 1" in result.stdout


def inject_program_fault(source_directory, output_directory, name, old, new):
    """Copy program `name` with `old` replaced by `new`, to simulate a miscompilation."""
    source = (source_directory / name).read_text()
    assert old in source
    (output_directory / name).write_text(source.replace(old, new))
    return output_directory / name


ADD = "OUT(float, 0) = a + b;"


@pytest.mark.parametrize(
    ("wrong", "kind"),
    [
        ("fesetround(FE_TONEAREST); " + ADD, "wrong-value"),
        ("OUT(float, 0) = a + b + 0.0f;", "wrong-value"),
        (ADD + " feclearexcept(FE_OVERFLOW);", "wrong-flags"),
        (ADD + " feraiseexcept(FE_INEXACT);", "wrong-flags"),
        ("OUT(float, 0) = a + b; if (isunordered(a, a)) OUT(float, 0) = a;", "wrong-value"),
    ],
    ids=["mode", "zero sign", "lost flag", "added flag", "signalling NaN"],
)
def test_faulty_kernel_fails_with_mismatch_report(out, tmp_path, wrong, kind):
    result = compile_and_run(inject_program_fault(out, tmp_path, "fadd.c", ADD, wrong), f"-I{out}")
    report = next(read_reports(result.stdout))
    assert result.returncode == 1
    assert (report["test"], report["kind"]) == ("fadd.f32", kind)
    assert re.fullmatch(r"[0-9A-F]{8},[0-9A-F]{8}", report["operands"])
    assert report["allowed"] != report["observed"]
    assert report["class"]
    file, line = report["spec"].split(":")
    assert "`a + b`" in (SPECS / file).read_text().splitlines()[int(line) - 1]


def test_a_statement_that_rounds_twice_fails(out, tmp_path):
    source = inject_program_fault(
        out, tmp_path, "strict_float16.c", "  h = d;", "  volatile float f = d; h = f;"
    )
    result = compile_and_run(source, f"-I{out}")
    if result.returncode == 77:
        pytest.skip("this gcc has no _Float16")
    assert {report["test"] for report in read_reports(result.stdout)} == {"strict_float16.h_gets_d"}


@pytest.mark.parametrize("wrong", ["OUT(float, 0) = a - b;", ADD + " feraiseexcept(FE_INVALID);"])
def test_finding_reproducer_fails_until_bug_is_fixed(out, tmp_path, catalogue, wrong):
    tools = require_llvm("22", "clang", "ld.lld")
    source = inject_program_fault(out, tmp_path, "fadd.c", ADD, wrong)
    output = compile_and_run(source, f"-I{out}").stdout
    finding = collect_findings(catalogue, source, "aarch64", output)[0]
    assert (finding.ops, finding.known, finding.stage) == (("fadd.f32",), None, "c")
    text = finding.reproducer.source
    fixed = re.sub(r"  out0.value = .*", "  out0.value = a + b;", text)
    command = finding.reproducer.command.replace("%s", "bug.c").replace("%t", "./bug")
    for variant, expected in [(text, "wrong, as reported\n"), (fixed, "not as reported\n")]:
        (tmp_path / "bug.c").write_text(variant)
        result = run_command(
            "sh", "-c", f"PATH={shlex.quote(str(tools))}:$PATH; {command}", cwd=tmp_path
        )
        assert result.stdout == expected, result.stderr


@pytest.mark.parametrize(
    ("wrong", "kind", "words"),
    [
        ("void absent(void); absent();", "link-error", "undefined symbol: absent"),
        ("__builtin_trap();", "crash", "signal"),
    ],
)
def test_program_failure_is_attributed_to_its_kernel(out, tmp_path, catalogue, wrong, kind, words):
    directory = shutil.copytree(out, tmp_path / "execute")
    source = inject_program_fault(out, directory, "fadd.c", ADD, f"{ADD} {wrong}")
    [finding] = collect_findings(catalogue, source, "aarch64", "")
    assert (finding.kind, finding.ops, finding.known) == (kind, ("fadd.f32",), None)
    assert words in finding.observed


def test_failure_outside_kernels_uses_whole_program_as_reproducer(out, tmp_path, catalogue):
    directory = shutil.copytree(out, tmp_path / "execute")
    source = inject_program_fault(out, directory, "fneg.c", "return summary();", "abort();")
    [finding] = collect_findings(catalogue, source, "aarch64", "")
    assert (finding.kind, finding.test) == ("crash", "fneg")
    assert "abort();" in finding.reproducer.source
    assert '#include "' not in finding.reproducer.source


def test_excluded_kernel_is_a_finding_only_if_it_fails(out, catalogue):
    require_tools("arm-linux-gnueabihf-gcc", "qemu-arm")
    line = "KNOWN id=c-arm-no-d2h kind=link-error test=fptrunc.{0} ops=fptrunc.{0}\n"
    output = line.format("f16.f64") + line.format("f32.f64")
    [finding] = collect_findings(catalogue, out / "fptrunc.c", "armv7", output, failed=False)
    assert (finding.test, finding.known) == ("fptrunc.f16.f64", "c-arm-no-d2h")
    assert finding.observed == "undefined symbol: __aeabi_d2h"


FDIM = """
intrinsic fdim<T in floats>(a: T, b: T) -> T {
  rounding all
  c `%s{T.suffix}(a, b)`
  when a <= b -> 0
  value round(a - b)
}
"""


@pytest.mark.parametrize(("function", "status"), [("fdim", 0), ("fmax", 1)])
def test_a_new_intrinsic_needs_only_a_c_clause(tmp_path, function, status):
    result = compile_and_run(generate_user_programs(tmp_path, FDIM % function) / "fdim.c", "-O2")
    assert result.returncode == status, result.stdout


BUGGY = """
intrinsic twice(a: float) -> float {
  rounding all
  c `(a == 3 ? (feraiseexcept(FE_%s), 0) : 0, a + a)`
  value round(a + a)
  case (3)
}
known "spurious-flag" {
  operations "twice"  stage c  kind wrong_flags  adds divbyzero  when a == %d
  rule "doubling is exact"  fault runtime
}
"""


@pytest.mark.parametrize(
    ("flag", "operand", "status"),
    [("DIVBYZERO", 3, 0), ("INVALID", 3, 1), ("DIVBYZERO", 1, 1)],
    ids=["as recorded", "another flag", "another operand"],
)
def test_known_bug_suppresses_only_matching_failures(tmp_path, flag, operand, status):
    directory = generate_user_programs(tmp_path, BUGGY % (flag, operand))
    result = compile_and_run(directory / "twice.c", "-Wno-unused-value")
    assert result.returncode == status, result.stdout
    if not status:
        assert "KNOWN id=spurious-flag kind=wrong-flags" in result.stdout
        witness = directory.parent / "known" / "spurious-flag.c"
        assert compile_and_run(witness, "-Wno-unused-value").returncode == 1


def test_static_linking_bug_is_xfail_only_when_statically_linked(tmp_path):
    require_llvm("22", "clang", "ld.lld")
    require_tools("qemu-x86_64")
    gen(SPECS, "-o", tmp_path, "--emit", "c", "--only", "acos.f80")
    test = tmp_path / "c" / "known" / "c-glibc-acosl-spurious-overflow.c"
    assert "Expectedly Failed: 1" in run_lit(test, "-Dllvm=22", "-Dtarget=x86_64").stdout
    assert "Expectedly" not in (host := run_lit(test, "-Dllvm=22")).stdout and host.returncode == 0
