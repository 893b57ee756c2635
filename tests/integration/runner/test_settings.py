"""`execute` builds a kernel with its test's settings, or reports why it cannot."""

import os

import pytest

from support import LLVM_VERSIONS, gen, require_llvm, run_command, run_lit, write_spec
from ulpgen.lit_support.driver.kernels import read_kernels
from ulpgen.lit_support.driver.tools import LimitedToolRunner, ToolError

NAMES = [f"x{index}" for index in range(13)]
SPEC = f"""
target global like aarch64 {{ isel gisel }}
suite settings {{
  targets aarch64  execute
  test selector(a, b: float) {{ isel sdag, gisel  return a / b }}
  test level(a, b: float) {{ options "-O0"  return a / b }}
  test attribute(a, b: float) {{ attributes optsize  return a / b }}
  test convention(a, b: float) {{ convention fastcc  return a / b }}
  test extension(a: float, n: signext i16) {{ return a / sitofp[float](n), n }}
  test memory(a: volatile addrspace(1) float, b: global float) {{ store global a / b }}
  test no_nans(a, b: float) {{ attributes "no-nans-fp-math=true"  return fcmp.uno(a, b) }}
  test later(a: float) {{ since 99  return -a }}
  test uncallable(a, b: float) {{ convention ghccc  return a / b }}
}}
compose wide({", ".join(f"{name}: float" for name in NAMES)}) {{
  value ({" + ".join(NAMES[1:])}) / x0  inputs 1, 2, 3  stage codegen  targets aarch64
}}
compose quotient(a: float, b: float) {{ value a / b  inputs 1, 3  targets global }}
compose flagged(x: float)
  for e in [fpext[double, nnan](x), fptrunc[half, ninf](x)] {{
  value e  inputs 1, 2  form plain  lanes 1, 2  targets x86_64
}}
"""


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("settings")
    gen(write_spec(directory, SPEC), "-o", directory / "out", "--emit=llvm", "-j1")
    return directory / "out"


def test_correct_compiler_passes_and_skips_are_reported(output_directory, llvm, gen_run):
    result = gen_run(output_directory, "--llvm", llvm, "--target=aarch64", "--target=global")
    assert result.findings == []
    assert "SKIPPED @settings.uncallable: the harness cannot call" in result.text
    assert "10 kernels ran, 0 did not build and 2 are unsupported" in result.text


@pytest.mark.parametrize(
    ("test", "target", "condition"),
    [
        ("settings.selector", "aarch64", '[[ "$*" = *-global-isel* ]]'),
        ("settings.selector", "aarch64", '[[ "$*" != *-global-isel* ]]'),
        ("quotient", "global", '[[ "$*" = *-global-isel* ]]'),
        ("settings.level", "aarch64", '[[ "$*" = *-O0* && "$*" != *-O2* ]]'),
        ("settings.attribute", "aarch64", 'grep -q optsize "$file"'),
        ("settings.convention", "aarch64", 'grep -q "define fastcc" "$file"'),
        ("settings.extension", "aarch64", 'grep -q "define.*signext" "$file"'),
        ("settings.memory", "aarch64", 'grep -q "load volatile.*addrspace(1)" "$file"'),
        ("wide", "aarch64", "true"),
    ],
)
def test_miscompile_under_one_setting_is_found_and_reproduced(
    output_directory, llvm, planted, gen_run, test, target, condition
):
    tools = planted("s/= fdiv /= fmul /", line=f'{condition} || exec "{llvm / "llc"}" "$@"')
    arguments = ("--llvm", tools, f"--target={target}", f"--only={test}")
    result = gen_run(output_directory, *arguments, status=1)
    assert {(finding["test"], finding["kind"]) for finding in result.new} == {(test, "wrong-value")}
    finding = next(finding for finding in result.new if finding["stage"] == "codegen")
    assert result.reproduce(finding).returncode == 1
    assert result.reproduce(finding, llvm).returncode == 0


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_kernels_are_valid_on_each_supported_llvm_version(output_directory, version):
    paths = (output_directory / "llvm/execute").glob("[cs]*/*.ll")
    kernels = [kernel for path in paths for kernel in read_kernels(path)]
    assert {kernel.since for kernel in kernels if kernel.name.startswith("flagged")} == {20}
    module = "".join(kernel.text for kernel in kernels if kernel.since <= int(version))
    verifier = run_command(
        require_llvm(version) / "opt", "-passes=verify", "-disable-output", input=module
    )
    assert module and verifier.returncode == 0, verifier.stderr


@pytest.mark.parametrize(("target", "status"), [("aarch64", 0), ("board", 1)])
def test_lit_does_not_apply_emulator_bugs_to_a_board(llvm, tmp_path, target, status):
    spec = """target board like aarch64 { runner "qemu-aarch64" }
      intrinsic own(a: float) -> float {
        rounding none  exceptions none  llvm plain "fabs.f32"  cover specials  value a }
      known "mine" { operations "own*"  stage codegen  kind wrong_value  targets aarch64
        rule "It is its own magnitude"  fault emulator }"""
    gen(write_spec(tmp_path, spec), "-o", tmp_path / "out", "--emit=llvm", "--only=own")
    kernels = tmp_path / "out/llvm/execute"
    assert run_lit(kernels, f"-Dllvm={llvm}", f"-Dtarget={target}").returncode == status


def test_tool_that_exceeds_its_cpu_time_is_a_timeout(tmp_path):
    with pytest.raises(ToolError) as exception_info:
        LimitedToolRunner(tmp_path, os.environ["PATH"], 1).run("sh", "-c", "while :; do :; done")
    assert exception_info.value.kind == "timeout"
