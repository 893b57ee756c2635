"""Runs opt and llc on many functions at once, so that one that crashes does not hide the rest."""

import os
import re
import resource
import signal
import subprocess
from collections.abc import Callable, Iterator
from itertools import count, islice
from math import ceil
from pathlib import Path
from typing import NamedTuple

CALLEE_SUFFIX = "..callee"
"""Ends the name of the function that a kernel calls. No name in a spec has two dots in a row."""
_FUNCTION = re.compile(r"^define [^@]*@([^(]+).*\n(?:(?!}).*\n)*}\n", re.M)
_FAILING_FUNCTION = re.compile(r"""on function ['"]@?([^'"]+)|[Ii]n function:? ([\w.-]+)""")
_MAX_BATCH_SIZE, _MIN_BATCH_SIZE = 512, 16
"""Functions in one call. After a crash there are few, as more crashes tend to follow."""
_MEMORY_LIMIT_KIB = 2 << 20
"""A compiler in an infinite loop can exhaust memory before its CPU time."""
_LIMIT_EXCEEDED = re.compile(r"out of memory|bad_alloc|CPU time limit exceeded")
_WALL_CLOCK_FACTOR = 30
"""A blocked process uses no CPU time, so it is killed after this multiple of its limit."""
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "HOME", "ASAN_OPTIONS", "UBSAN_OPTIONS")
"""Variables that LLVM may need to start. Others, such as CPATH, break cross-compiling."""


def build_tool_environment(search_path: str) -> dict[str, str]:
    """Return a minimal process environment whose PATH is `search_path`."""
    return {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ} | {
        "PATH": search_path
    }


class Module(NamedTuple):
    """An LLVM IR module, split into its functions by name and its remaining text."""

    functions: dict[str, str]
    declarations: str = ""
    """Declarations, attributes and the like."""

    @classmethod
    def parse(cls, text: str) -> Module:
        functions: dict[str, str] = {}
        for match in _FUNCTION.finditer(text):
            name = match[1].removesuffix(CALLEE_SUFFIX)
            functions[name] = functions.get(name, "") + match[0]
        return cls(functions, _FUNCTION.sub("", text))


class ToolError(Exception):
    """A tool crashed, reported an error or timed out."""

    def __init__(self, kind: str, output: str) -> None:
        super().__init__(output)
        self.kind, self.output = kind, output

    @property
    def summary(self) -> str:
        """The most informative output line, without the parts that vary between functions."""
        error = re.search(r"(?:LLVM ERROR|error): .*|Assertion .*|UNREACHABLE.*", self.output)
        passes = re.findall(r"""Running pass ['"](.*?)['"] on function""", self.output)
        error = None if self.kind == "timeout" else error  # whichever limit it reached first
        line = error[0] if error else self.output.strip().splitlines()[-1]
        line = re.sub(
            r"0x[0-9a-f]{6,}:? ?|\bt\d+:? ?|<unknown>:0:0: |\S+\.ll\S* |in function .*?\): ",
            "",
            line,
        )
        line = re.sub(r"(Cannot select: .*? = \S+).*", r"\1", line)
        return line + (f" in {passes[-1]}" if passes and not error and self.kind == "crash" else "")


class LimitedToolRunner:
    """Runs tools in a working directory, with CPU time and memory limits."""

    def __init__(self, directory: Path, search_path: str, timeout_seconds: int) -> None:
        self.directory, self.timeout_seconds, self._file_counter = (
            directory,
            timeout_seconds,
            count(),
        )
        self._limits_memory = True
        # A symbolized stack trace takes a hundred times as long as the crash.
        self.environment = build_tool_environment(search_path)
        self.environment |= {"LLVM_DISABLE_SYMBOLIZATION": "1", "TMPDIR": str(directory)}
        # Thousands of crashes are expected. Unlike 0, a limit of 1 also stops a piped core dump.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_CORE)
        resource.setrlimit(resource.RLIMIT_CORE, (1 if hard_limit else 0, hard_limit))

    def create_file(self, suffix: str, text: str | None = None) -> Path:
        """Return a new path that ends in `suffix`, and write `text` to it if given."""
        path = self.directory / f"{next(self._file_counter)}{suffix}"
        if text is not None:
            path.write_text(text, "utf-8")
        return path

    def run(
        self, *command: str | Path, timeout_factor: float = 1
    ) -> subprocess.CompletedProcess[str]:
        """Run `command`, and raise `ToolError` if it fails or exceeds a limit.

        The limit is `timeout_factor` times the timeout in CPU time, which does not depend on the
        machine's load. At the limit, SIGXCPU makes LLVM print the function that it was compiling.
        """
        name, cpu_seconds = Path(command[0]).name, ceil(self.timeout_seconds * timeout_factor)
        # The shell calls setrlimit; preexec_fn is not safe in a process with threads.
        limits = f"ulimit -S -t {cpu_seconds}; "
        limits += f"ulimit -S -d {_MEMORY_LIMIT_KIB}; " * self._limits_memory
        try:
            process = subprocess.run(
                ["/bin/sh", "-c", f'{{ {limits}}} 2>/dev/null; exec "$@"', "sh", *command],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                cwd=self.directory,
                env=self.environment,
                timeout=_WALL_CLOCK_FACTOR * cpu_seconds,
            )
        except subprocess.TimeoutExpired:
            raise ToolError("timeout", f"\n{name} did not finish") from None
        if process.returncode and self._limits_memory and "Sanitizer" in process.stderr:
            self._limits_memory = False  # shadow memory exceeds any limit
            return self.run(*command, timeout_factor=timeout_factor)
        if _has_exceeded_limit(process):
            raise ToolError("timeout", f"{process.stderr}\n{name} did not finish")
        if process.returncode:
            cause = f"signal {-process.returncode}" if process.returncode < 0 else "an error"
            raise ToolError("crash", f"{process.stderr}\n{name} ended with {cause}")
        return process

    def compile_in_batches(
        self,
        command: list[str],
        module: Module,
        on_failure: Callable[[str, ToolError], None],
        should_compile: Callable[[str], bool] = lambda name: True,
    ) -> Iterator[Path]:
        """Yield output files that together contain each function that `command` can compile.

        `on_failure` is called for the others. `should_compile` is called as late as possible, so
        that it can take earlier failures into account.
        """
        pending, passed, batch_size = list(module.functions), list[str](), _MAX_BATCH_SIZE
        while batch := list(islice(filter(should_compile, pending), batch_size)):
            pending = batch + pending[pending.index(batch[-1]) + 1 :]
            source = self.create_file(
                ".ll", module.declarations + "".join(map(module.functions.__getitem__, batch))
            )
            output = self.create_file(".out")
            try:
                self.run(*command, source, "-o", output, timeout_factor=0.1 + len(batch) / 2000)
            except ToolError as error:
                named = (
                    first or second for first, second in _FAILING_FUNCTION.findall(error.output)
                )
                kernels = (name.removesuffix(CALLEE_SUFFIX) for name in named)
                failing_function = next((name for name in kernels if name in batch), None)
                if failing_function and error.kind == "timeout" and len(batch) > 1:
                    # Earlier functions may have used up the time, so retry this one alone.
                    passed += batch[: batch.index(failing_function)]
                    pending, batch_size = pending[batch.index(failing_function) :], 1
                elif failing_function or len(batch) == 1:
                    index = batch.index(failing_function or batch[0])
                    on_failure(batch[index], error)
                    passed += batch[:index]
                    pending, batch_size = pending[index + 1 :], min(
                        max(_MIN_BATCH_SIZE, 4 * index), _MAX_BATCH_SIZE
                    )
                else:
                    batch_size = len(batch) // 2
                continue
            yield output
            pending, batch_size = pending[len(batch) :], min(4 * batch_size, _MAX_BATCH_SIZE)
        if passed:  # their output was lost with the crash
            retry_module = Module(
                {name: module.functions[name] for name in passed}, module.declarations
            )
            yield from self.compile_in_batches(command, retry_module, on_failure, should_compile)


def _has_exceeded_limit(process: subprocess.CompletedProcess[str]) -> bool:
    if not process.returncode:
        # LLVM's handler for SIGXCPU deletes the output file, and may let the tool continue.
        return "Stack dump:" in process.stderr
    signalled = process.returncode in (-signal.SIGXCPU, 128 + signal.SIGXCPU)
    return signalled or bool(_LIMIT_EXCEEDED.search(process.stderr))
