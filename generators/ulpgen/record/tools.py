"""Runs LLVM's tools for a recording."""

import shlex
import subprocess
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NoReturn, TextIO

from ulpgen.emit.ir_declarations import describe_unknown_intrinsics
from ulpgen.emit.removed_attributes import find_removed_attributes
from ulpgen.lit_support.driver.denormals import upgrade_denormal_attributes
from ulpgen.lit_support.toolchain import Toolchain
from ulpspec.support.diagnostics import InputError

_TIMEOUT_SECONDS = 600
_MAX_ERROR_LINES = 12


class RecordingError(Exception):
    """A tool failed, or its output is not what the spec expects."""


class RecordingSkipped(Exception):
    """This LLVM cannot run the test, or is known to get it wrong."""


class ToolRunner:
    """Runs the tools of one LLVM toolchain on temporary test files."""

    def __init__(self, llvm: Toolchain, temp_directory: Path, pool: Executor) -> None:
        self.llvm, self.pool = llvm, pool
        self._paths = (temp_directory / f"{n}.ll" for n in count())

    @cached_property
    def backends(self) -> set[str]:
        return self.llvm.backends()

    def upgrade_ir(self, test: str) -> str:
        """Return `test` in the IR syntax of this LLVM."""
        return upgrade_denormal_attributes(test, self.llvm.major)

    def save_test(self, test: str) -> Path:
        """Write the IR `test` to a new temporary file, and return its path."""
        (path := next(self._paths)).write_text(self.upgrade_ir(test), "utf-8")
        return path

    def compile_test(self, name: str, command: Sequence[str], test: Path) -> str:
        """Run `command` on `test`, and return its output.

        Raise `RecordingError` if it fails, or if llc warns of an unknown CPU or feature.
        """
        for version, message in find_removed_attributes(test.read_text("utf-8")):
            if self.llvm.major >= version:
                raise RecordingError(f"{name}: error: {message}")
        with test.open() as source:
            result = self._run_tool(command, stdin=source)
        if result.returncode or "(ignoring" in result.stderr:
            error_lines = list(dict.fromkeys(result.stderr.splitlines()))[:_MAX_ERROR_LINES]
            raise RecordingError(
                "\n  ".join([f"{name}: error: {shlex.join(command)} failed", *error_lines])
            )
        return result.stdout

    def run_filecheck(self, test: Path, output: Path, prefixes: Sequence[str]) -> str:
        """Check `output` against `test`, and return FileCheck's error text, or "" on success."""
        options = [f"--input-file={output}", f"--check-prefixes={','.join(prefixes)}"]
        result = self._run_tool(["FileCheck", str(test), *options, "--dump-input=never"])
        return result.stderr or "FileCheck failed" if result.returncode else ""

    def _run_tool(
        self, command: Sequence[str], stdin: TextIO | None = None
    ) -> subprocess.CompletedProcess[str]:
        tool = self.llvm.directory / command[0]
        if not tool.is_file():
            raise InputError(f"{self.llvm.directory} has no {command[0]}, which recording requires")
        try:
            return subprocess.run(
                [tool, *command[1:]],
                stdin=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise RecordingError(
                f"error: {shlex.join(command)} timed out after {_TIMEOUT_SECONDS} s"
            ) from None


def check_intrinsics(name: str, opt_output: str) -> None:
    """Raise `RecordingError` if `opt_output`, for file `name`, declares an unknown intrinsic."""
    if messages := describe_unknown_intrinsics(opt_output):
        raise RecordingError("\n".join(f"{name}: error: {message}" for message in messages))


def make_skipped_result(reason: str) -> Callable[[], NoReturn]:
    """Return a function that raises `RecordingSkipped` with `reason`."""

    def raise_skipped() -> NoReturn:
        raise RecordingSkipped(reason)

    return raise_skipped
