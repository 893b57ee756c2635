"""Compares the output of small specs with tests/golden/expected. `--update-golden` rewrites it."""

import shutil
from difflib import unified_diff
from pathlib import Path

import pytest

from support import gen

DIRECTORY = Path(__file__).parent
SUFFIX = ".golden"
"""Keeps formatters, linters and pytest away from the expected files."""
EXCLUDED_GLOBS = [
    # Bookkeeping.
    ".ulpgen-manifest.json",
    "**/Inputs/specs.json",
    # Support code that does not depend on the specs.
    "lit.cfg.py",
    "toolchain.py",
    "ulpdriver/*.py",
    "llvm/codegen/*.py",
    "llvm/*/lit.local.cfg",
    "**/harness.[ch]",
    "reference/ulpref/runtime/**",
]


def read_files(directory):
    paths = (path.relative_to(directory) for path in directory.rglob("*") if path.is_file())
    return {
        path.as_posix().removesuffix(SUFFIX): (directory / path).read_bytes().decode()
        for path in paths
        if not any(map(path.full_match, EXCLUDED_GLOBS))
    }


def write_expected_files(directory, files):
    shutil.rmtree(directory, ignore_errors=True)
    for name, text in files.items():
        path = directory / f"{name}{SUFFIX}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def format_diff(expected, actual):
    return "".join(
        line
        for name in sorted(expected | actual)
        for line in unified_diff(
            expected.get(name, "(missing file)\n").splitlines(keepends=True),
            actual.get(name, "(missing file)\n").splitlines(keepends=True),
            f"expected/{name}",
            f"actual/{name}",
        )
    )


@pytest.mark.parametrize(
    ("name", "outputs"), [("llvm", "llvm"), ("c", "c"), ("reference", "reference,vectors")]
)
def test_output_matches_the_golden_files(name, outputs, tmp_path, pytestconfig):
    gen(DIRECTORY / "specs" / f"{name}.ulp", "-o", tmp_path, "--emit", outputs, "-j", 1)
    actual, expected_directory = read_files(tmp_path), DIRECTORY / "expected" / name
    if pytestconfig.getoption("--update-golden"):
        write_expected_files(expected_directory, actual)
    if diff := format_diff(read_files(expected_directory), actual):
        hint = "If the change is intended, run `pytest tests/golden --update-golden`."
        pytest.fail(f"{diff}\n{hint}", pytrace=False)
