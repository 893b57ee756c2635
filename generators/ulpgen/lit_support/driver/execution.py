"""Compiles, links and runs one file of kernels on one target."""

import hashlib
import os
import re
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .kernels import Kernel
from .machines import ExecutionTarget
from .tools import CALLEE_SUFFIX, LimitedToolRunner, Module, ToolError

OPTIMIZED_SUFFIX = ".O2"
"""The name suffix of a kernel that opt has processed."""


class Failure(NamedTuple):
    """One kind of failure of one kernel at one stage."""

    kernel: str
    stage: str
    kind: str
    details: list[str]
    """The harness's line for each wrong case, without the kind; or else one message. If a
    kernel dies, the harness's line follows the message."""
    selector: str = "sdag"


class Execution:
    """Kernels that share an instruction selector and their options for llc."""

    def __init__(
        self,
        kernels: list[Kernel],
        machine: ExecutionTarget,
        tools: LimitedToolRunner,
        selector: str,
    ) -> None:
        # Scalars go first, so that vector forms of crashing operations can be skipped.
        self.kernels = {k.name: k for k in sorted(kernels, key=lambda kernel: kernel.lanes > 1)}
        self.machine, self.tools, self.selector = machine, tools, selector
        self.llc_command = machine.build_llc_command(selector, kernels[0].options)
        self.failures: list[Failure] = []
        self.ran: set[str] = set()
        self._crashing_operations: list[tuple[set[str], bool]] = []

    def get_kernel(self, symbol: str) -> Kernel:
        return self.kernels[symbol.removesuffix(OPTIMIZED_SUFFIX)]

    def record_failure(self, symbol: str, kind: str, details: list[str]) -> None:
        stage = "optimize" if symbol.endswith(OPTIMIZED_SUFFIX) else "codegen"
        self.failures.append(
            Failure(self.get_kernel(symbol).name, stage, kind, details, self.selector)
        )

    def run(
        self, tables: dict[str, str], inputs: Path, harness: Path, timeout_seconds: int
    ) -> None:
        """Compile, link and execute the kernels on `tables`, and collect `failures`."""
        objects = list(self.compile(self.build_module("codegen", "")))
        for module in self.optimize_modules():
            objects += self.compile(module)
        if objects:
            program, symbols = self.link(objects, inputs, harness)
            self.execute(program, symbols, tables, timeout_seconds)
        # A failure that also occurs without opt is not attributed to opt.
        codegen_details = {
            (f.kernel, f.kind): {*f.details} for f in self.failures if f.stage == "codegen"
        }
        for failure in self.failures:
            if failure.stage == "optimize":
                seen = codegen_details.get((failure.kernel, failure.kind), ())
                failure.details[:] = [line for line in failure.details if line not in seen]
        self.failures = [failure for failure in self.failures if failure.details]

    def build_module(self, stage: str, suffix: str) -> Module:
        """Return a module of the kernels for `stage`, with `suffix` added to their names."""
        selected = (kernel for kernel in self.kernels.values() if stage in kernel.stages)
        functions = {k.name + suffix: _add_suffix(k, suffix) for k in selected}
        return Module(functions, f'target triple = "{self.machine.triple}"\n')

    def optimize_modules(self) -> Iterator[Module]:
        """Yield modules of the functions that opt -O2 changes; the others are already compiled."""

        def run_opt(*options: str) -> Iterator[Module]:
            command = ["opt", "-S", *options, *self.machine.llc]
            on_failure = self.record_compile_failure if options else lambda symbol, error: None
            for path in self.tools.compile_in_batches(
                command,
                self.build_module("optimize", OPTIMIZED_SUFFIX),
                on_failure,
                self.should_compile,
            ):
                yield Module.parse(path.read_text("utf-8"))

        def normalize_body(text: str) -> str:
            return re.sub(r"tail | #\d+", "", text.partition("\n")[2])

        before = {
            symbol: normalize_body(text)
            for module in run_opt()
            for symbol, text in module.functions.items()
            if "codegen" in self.get_kernel(symbol).stages
        }
        for functions, declarations in run_opt("-O2"):
            changed = {
                s: text for s, text in functions.items() if normalize_body(text) != before.get(s)
            }
            yield Module(changed, declarations)

    def compile(self, module: Module) -> Iterator[Path]:
        """Yield the object files for the functions of `module` that llc can compile."""
        command = [*self.llc_command, "-function-sections"]
        return self.tools.compile_in_batches(
            command, module, self.record_compile_failure, self.should_compile
        )

    def record_compile_failure(self, symbol: str, error: ToolError) -> None:
        """Record that compiling `symbol` failed with `error`."""
        self.record_failure(symbol, error.kind, [error.summary])
        kernel = self.get_kernel(symbol)
        is_single_operation = symbol == "".join(kernel.ops) + ".strict" * kernel.strict
        if is_single_operation or error.kind == "timeout":
            self._crashing_operations.append((set(kernel.ops), kernel.strict))

    def should_compile(self, symbol: str) -> bool:
        """Return False if `symbol` contains operations known to crash or hang the compiler.

        An operation that crashes llc by itself would crash it again, and a hang is too slow to
        repeat.
        """
        kernel = self.get_kernel(symbol)
        crashing_sets = (
            ops for ops, strict in self._crashing_operations if strict == kernel.strict
        )
        return not any(ops.issubset(kernel.ops) for ops in crashing_sets)

    def link(self, objects: list[Path], inputs: Path, harness: Path) -> tuple[Path, dict[str, int]]:
        """Link `objects`, and return the program and the index of each runnable kernel."""
        options = ("--sections", "--relocations", "--wide")
        listing = self.tools.run("llvm-readelf", *options, *objects).stdout
        defined = dict.fromkeys(re.findall(r"\] \.text\.(\S+)", listing))
        symbols = [name for name in defined if name.removesuffix(OPTIMIZED_SUFFIX) in self.kernels]
        declarations = "".join(f"declare void @{symbol}()\n" for symbol in symbols)
        pointers = ", ".join(f"ptr @{symbol}" for symbol in symbols)
        index = f"{declarations}@kernels = constant [{len(symbols)} x ptr] [{pointers}]\n"
        program, index_file = self.tools.create_file(".exe"), self.tools.create_file(".ll", index)

        def link_and_list_undefined(*extra_objects: Path) -> set[str]:
            files = [harness, index_file, *extra_objects, *objects]
            options = ["-Wno-override-module", "-Wl,--warn-unresolved-symbols", *self.machine.link]
            warnings = self.tools.run(*self.machine.cc, *files, "-o", program, *options).stderr
            return set(re.findall(r"undefined symbol: (\S+)", warnings))

        undefined = unresolved = link_and_list_undefined()
        helpers = Module.parse((inputs / "stand-ins.ll").read_text("utf-8")).functions
        if self.machine.stand_ins and (supplied := sorted(undefined.intersection(helpers))):
            # Not clang, which may be of another version and pass a half in another way.
            source = self.tools.create_file(".ll", "".join(helpers[name] for name in supplied))
            output = self.tools.create_file(".o")
            self.tools.run(*self.machine.build_llc_command(), source, "-o", output)
            unresolved = link_and_list_undefined(output)
        runnable = {symbol: kernel_index for kernel_index, symbol in enumerate(symbols)}
        sections = re.split(r"Relocation section '\.rela?\.text\.(\S+)'", listing)
        for function, relocations in zip(sections[1::2], sections[2::2], strict=True):
            symbol = function.removesuffix(CALLEE_SUFFIX)
            needed = undefined.intersection(relocations.partition("\n\n")[0].split())
            if needed and symbol in runnable:
                self.record_failure(
                    symbol, "link-error", [f"undefined symbol: {', '.join(sorted(needed))}"]
                )
                if needed & unresolved or self.get_kernel(symbol).strict:
                    del runnable[symbol]
        return program, runnable

    def execute(
        self, program: Path, symbols: dict[str, int], tables: dict[str, str], timeout_seconds: int
    ) -> None:
        """Run `symbols` in `program`. After a kernel crashes it, restart at the next kernel."""
        pending = sorted(symbols, key=lambda symbol: self.get_kernel(symbol).table)
        machine = self.machine
        while pending:
            script = [
                f"target {machine.tininess == 'before':d} {machine.any_nan:d} {timeout_seconds}\n"
            ]
            table = ""
            for symbol in pending:
                kernel = self.get_kernel(symbol)
                if kernel.table != table:
                    script.append(tables[table := kernel.table])
                script.append(f"run {symbols[symbol]} {kernel.lanes} {kernel.strict:d}\n")
            output, status, errors = _run_program(
                [*machine.launcher, str(program)], "".join(script), self.tools
            )
            _, *reports = re.split(r"^run \d+\s*\n", output, flags=re.M)
            if not reports:
                raise ToolError("crash", f"the program did not start on {machine.name}:\n{errors}")
            for symbol, report in zip(pending, reports, strict=False):
                self.ran.add(self.get_kernel(symbol).name)
                for kind in ("wrong-value", "wrong-flags") if report else ():
                    if lines := re.findall(rf"^{kind}\|(.*?)\r?\n", report, re.M):
                        self.record_failure(symbol, kind, lines)
            if not reports[-1].rstrip().endswith("end"):
                kind, message = _describe_termination(status, timeout_seconds)
                signal_reports = re.findall(r"^died\|(.*?)\r?\n", reports[-1], re.M)
                self.record_failure(
                    pending[len(reports) - 1], kind, ["\n".join(message + signal_reports)]
                )
            pending = pending[len(reports) :]


def create_executions(
    kernels: list[Kernel], machine: ExecutionTarget, tools: LimitedToolRunner
) -> list[Execution]:
    """Return one `Execution` for each distinct llc command that `kernels` need."""
    groups: dict[tuple[str, tuple[str, ...]], list[Kernel]] = {}
    for kernel in kernels:
        for selector in machine.get_selectors(kernel.selectors):
            groups.setdefault((selector, kernel.options), []).append(kernel)
    return [Execution(group, machine, tools, selector) for (selector, _), group in groups.items()]


def _add_suffix(kernel: Kernel, suffix: str) -> str:
    """Return the text of `kernel`, with `suffix` added to its name and to its callee's."""
    text = kernel.text.replace("(", f"{suffix}(", 1)
    return text.replace(f"{CALLEE_SUFFIX}(", f"{suffix}{CALLEE_SUFFIX}(")


def _run_program(
    command: list[str], script: str, tools: LimitedToolRunner
) -> tuple[str, int | None, str]:
    """Return the stdout, the exit status (None after a timeout) and the stderr of `command`."""
    try:
        process = subprocess.run(
            command,
            input=script.encode(),
            capture_output=True,
            cwd=tools.directory,
            timeout=40 * tools.timeout_seconds,
        )
    except subprocess.TimeoutExpired as error:
        return (error.stdout or b"").decode(errors="replace"), None, "it timed out"
    return (
        process.stdout.decode(errors="replace"),
        process.returncode,
        process.stderr.decode(errors="replace"),
    )


def _describe_termination(status: int | None, timeout_seconds: int) -> tuple[str, list[str]]:
    # A shell or ssh between here and the program reports a signal as 128 plus its number.
    signal_number = -status if status and status < 0 else (status or 0) - 128
    if status is None or signal_number == signal.SIGALRM:
        return "timeout", [f"the kernel ran for over {timeout_seconds} s"]
    if signal_number not in list(signal.Signals):
        return "crash", [f"the program ended with status {status}"]
    hint = "; does the runner have the target's features?" * (signal_number == signal.SIGILL)
    return "crash", [f"the program died of {signal.Signals(signal_number).name}{hint}"]


def compile_harness(
    source: Path, machine: ExecutionTarget, tools: LimitedToolRunner, cache_directory: Path
) -> Path:
    """Return the object file of the harness `source`, cached in `cache_directory`.

    Concurrent tests may each compile it; the rename is atomic.
    """
    key = repr((machine.cc, tools.environment["PATH"])).encode() + source.read_bytes()
    path = cache_directory / f"harness-{hashlib.sha256(key).hexdigest()[:16]}.o"
    if not path.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        temporary_path = path.with_suffix(f".{os.getpid()}")
        tools.run(*machine.cc, "-O2", "-c", source, "-o", temporary_path)
        temporary_path.replace(path)
    return path
