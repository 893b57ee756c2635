"""Tests of the built wheel on a user spec, outside the checkout."""

import os
import sys
import sysconfig

import pytest

from support import ROOT, require_llvm, require_tools, run_command, run_lit, write_spec

NEWTON_STEP_SPEC = """
## One Newton step toward a reciprocal.
intrinsic newton<T in [half, float, double]>(a: T, b: T) -> T {
  llvm plain as fma(fneg(a), b, 2)
  c    `fma{T.suffix}(-a, b, 2)` where T.width > 16
  value round(2 - a * b)
  case (0.5, 2) -> 1
}"""


@pytest.fixture(scope="module")
def installed_gen(tmp_path_factory):
    """The installed gen; its venv shares our libraries but not the editable ulpgen."""
    directory = tmp_path_factory.mktemp("wheel")
    environment, python = directory / "env", directory / "env" / "bin" / "python"

    def run_checked(*command):
        result = run_command(*command, cwd=ROOT)
        assert result.returncode == 0, result.stdout + result.stderr

    run_checked(
        sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", directory
    )
    run_checked(sys.executable, "-m", "venv", "--without-pip", environment)
    [wheel] = directory.glob("*.whl")
    run_checked(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", wheel)
    libraries = [path for path in sys.path if path.endswith("site-packages")]
    site_packages = sysconfig.get_path("purelib", "venv", {"base": environment})
    with open(os.path.join(site_packages, "libraries.pth"), "w") as file:
        file.write("\n".join(libraries))
    return environment / "bin" / "gen"


def test_installed_gen_emits_passing_tests_for_user_intrinsic(installed_gen, tmp_path):
    write_spec(tmp_path, NEWTON_STEP_SPEC)
    result = run_command(installed_gen, "mine.ulp", "-o", "my out", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    output_directory = tmp_path / "my out"
    assert (
        "3F000000 40000000 3F800000 00"
        in (output_directory / "vectors/newton.f32.upward.txt").read_text()
    )
    result = run_command(
        sys.executable, "-m", "pytest", "-q", output_directory / "reference", cwd=tmp_path
    )
    assert result.returncode == 0, result.stdout
    require_llvm("22", "clang")
    require_tools("gcc")
    for subdirectory in ("llvm/fold", "c/execute"):
        result = run_lit("-v", "-Dllvm=22", output_directory / subdirectory)
        assert result.returncode == 0 and "PASS: " in result.stdout, result.stdout + result.stderr
