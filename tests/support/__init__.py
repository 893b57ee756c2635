"""Shared test helpers that run gen, lit and the LLVM tools."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ulpgen.lit_support.toolchain import NoToolchain, find_toolchain

ROOT = Path(__file__).resolve().parents[2]
SPECS = ROOT / "specs"
LLVM_VERSIONS = ["19", "22"]


def run_command(*command, **options):
    """Run `command` and return the completed process with its output captured as text."""
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def gen(*arguments, status=0, **options):
    """Run gen in a subprocess, assert that it exits with `status`, and return the result."""
    result = run_command(sys.executable, "-m", "ulpgen", *arguments, **options)
    assert "Traceback" not in result.stderr, result.stderr
    assert result.returncode == status, result.stdout + result.stderr
    return result


def run_lit(*arguments, **options):
    """Run lit with `arguments` and return the completed process."""
    return run_command(Path(sys.executable).with_name("lit"), *arguments, **options)


def skip_missing_dependency(dependency):
    """Skip the test for lack of `dependency`, or fail it if ULPGEN_NO_SKIP is set (in CI)."""
    (pytest.fail if os.environ.get("ULPGEN_NO_SKIP") else pytest.skip)(f"needs {dependency}")


def require_tools(*programs):
    """Skip the test unless all `programs` are on PATH."""
    for program in programs:
        if not shutil.which(program):
            skip_missing_dependency(program)


def require_llvm(version, *tools):
    """Return the directory with opt, llc, FileCheck and `tools` of LLVM `version`.

    Skip the test if one of them is missing.
    """
    try:
        directory = find_toolchain(version).directory
    except NoToolchain:
        skip_missing_dependency(f"llvm-{version}")
    for tool in ("opt", "llc", "FileCheck", *tools):
        if not (directory / tool).exists():
            skip_missing_dependency(f"{tool} from LLVM {version}")
    return directory


def create_faulty_llvm(directory, llvm_directory, tool, script):
    """Create a toolchain in `directory` that pipes `tool` output through the sed `script`.

    The other tools are symlinks into `llvm_directory`. Return `directory`.
    """
    directory.mkdir()
    for program in llvm_directory.iterdir():
        if program.name != tool:
            (directory / program.name).symlink_to(program)
    (directory / "edit.sed").write_text(script + "\n")
    (directory / tool).write_text(
        "#!/bin/bash\nset -o pipefail\n"
        f'[ "$1" = --version ] && exec "{llvm_directory / tool}" "$@"\n'
        f'"{llvm_directory / tool}" "$@" | sed -E -f "{directory / "edit.sed"}"\n'
    )
    (directory / tool).chmod(0o755)
    return directory


def write_spec(directory, text, name="mine.ulp"):
    """Write a user spec that imports the catalogue to `directory` and return its path."""
    path = directory / name
    path.write_text(f"import catalogue\n{text}\n", encoding="utf-8")
    return path
