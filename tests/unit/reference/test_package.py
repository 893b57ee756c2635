"""out/reference as gen writes it."""

import shutil
import sys

import pytest

from support import SPECS, gen, run_command, write_spec

ONLY = ["--only", "fadd", "--only", "fdiv", "--only", "fptrunc", "--only", "exp.f32"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    out = tmp_path_factory.mktemp("with space") / "out"
    gen(SPECS, "-o", out, "--emit", "reference", *ONLY)
    return out / "reference"


def run_python(*arguments, **options):
    return run_command(sys.executable, "-B", *arguments, **options)


def test_generated_tests_pass_from_any_directory(reference, tmp_path):
    result = run_python("-m", "pytest", "-q", reference, cwd=tmp_path)
    table_count = len(list((reference / "expected").iterdir()))
    assert table_count >= 4
    assert result.returncode == 0 and f"{table_count} passed" in result.stdout, result.stdout


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("(rest == TIE and odd)", "rest == TIE"),
        ("rest >= TIE", "rest > TIE"),
        ("rest: not negative", "rest: True"),
        ("rest: not odd", "rest: False"),
        ('tininess == "after"', "True"),
    ],
)
def test_generated_tests_detect_mutated_rounding_rule(reference, tmp_path, right, wrong):
    copy = shutil.copytree(reference, tmp_path / "reference")
    rounding = copy / "ulpref/runtime/rounding.py"
    assert rounding.read_text().count(right) == 1
    rounding.write_text(rounding.read_text().replace(right, wrong))
    result = run_python("-m", "pytest", "-qx", copy)
    assert result.returncode == 1 and "but ulpref gives" in result.stdout, result.stdout


@pytest.mark.parametrize(
    "command", [["black", "--check"], ["ruff", "check", "--no-cache"], ["mypy", "--strict"]]
)
def test_package_passes_black_ruff_and_mypy(reference, tmp_path, command):
    result = run_python("-m", *command, reference, cwd=tmp_path)
    assert result.returncode == 0, result.stdout + result.stderr


def test_arithmetic_needs_only_the_standard_library(reference):
    script = "import ulpref; print(ulpref.sqrt('f16', 0x4000), ulpref.log2('f16', 0x4800))"
    result = run_python("-S", "-E", "-c", script, cwd=reference)
    assert result.stdout == "(15784, 1) (16896, 0)\n", result.stderr


def test_package_includes_user_intrinsic_and_catalogue(tmp_path):
    spec = "intrinsic rsqrt<T in floats>(a: T) -> T { rounding all  value round(1 / sqrt(a)) }"
    gen(write_spec(tmp_path, spec), "-o", tmp_path / "out", "--emit", "reference")
    reference = tmp_path / "out/reference"
    assert "1 passed" in run_python("-m", "pytest", "-q", reference).stdout
    script = "from ulpref import *; print(rsqrt('f16', 0x4400), fneg('f16', 0))"
    assert run_python("-c", script, cwd=reference).stdout == "(14336, 0) (32768, 0)\n"
