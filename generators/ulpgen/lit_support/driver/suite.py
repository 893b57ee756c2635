"""The lit format for files of kernels.

    -Donly=GLOB,GLOB   just these operations and kernels
    -Dtimeout=SECONDS  how long one kernel may run; compiling it may take a tenth of that

A test whose every failure is of an operation, stage and kind that known.json lists is an expected
failure. `gen run` is stricter: it also holds each failing case against the bug's condition.
"""

import json
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path
from typing import Any

import lit.Test

from .denormals import upgrade_denormal_attributes
from .execution import Execution, Failure, compile_harness, create_executions
from .formats import PerTargetFormat, TargetTest
from .kernels import Kernel, read_kernels, read_tables
from .machines import ExecutionTarget
from .tools import LimitedToolRunner, ToolError

MAX_REPORTED_FAILURES = 50


class Kernels(PerTargetFormat):
    """The lit format that compiles and executes a file of kernels on each target."""

    def __init__(self, config: Any, lit_config: Any) -> None:
        super().__init__(config, lit_config)
        self.inputs = Path(config.test_source_root, "llvm", "execute", "Inputs")
        self.globs = [glob for glob in lit_config.params.get("only", "").split(",") if glob]
        self.timeout_seconds = int(lit_config.params.get("timeout", 30))
        self.keep_results = "results" in lit_config.params

    def getTestsForPath(
        self, suite: Any, path: tuple[str, ...], lit_config: Any, config: Any
    ) -> Iterator[TargetTest]:
        """Yield a test for each target that at least one selected kernel of the file applies to."""
        if tests := list(super().getTestsForPath(suite, path, lit_config, config)):
            text = Path(tests[0].getSourcePath()).read_text("utf-8")
            target_sets = {tuple(names.split(",")) for names in re.findall(r" targets=(\S+)", text)}
            if text.count("\n; KERNEL: ") > text.count(" targets="):
                target_sets = {()}
            if self.globs:
                kernels = read_kernels(Path(tests[0].getSourcePath()))
                target_sets = {tuple(k.targets) for k in kernels if k.is_selected(self.globs)}
            for test in tests:
                if any(map(self.machines[test.path_in_suite[-1]].matches_names, target_sets)):
                    yield test

    def execute(self, test: TargetTest, lit_config: Any) -> Any:
        machine = self.machines[test.path_in_suite[-1]]
        if problem := self.missing_dependencies[machine.name]:
            return lit.Test.Result(lit.Test.UNSUPPORTED, problem)
        path, major = Path(test.getSourcePath()), test.config.llvm_major
        applicable = [
            kernel
            for kernel in read_kernels(path)
            if kernel.is_selected(self.globs) and machine.matches_names(kernel.targets)
        ]
        reasons = [_explain_unsupported(kernel, machine, major) for kernel in applicable]
        supported = [
            kernel for kernel, reason in zip(applicable, reasons, strict=True) if not reason
        ]
        skipped = {kernel.name: kernel.skip_reason for kernel in supported if kernel.skip_reason}
        kernels = [
            kernel._replace(text=upgrade_denormal_attributes(kernel.text, major))
            for kernel in supported
            if not kernel.skip_reason
        ]
        with tempfile.TemporaryDirectory(prefix="ulpgen-") as directory:
            tools = LimitedToolRunner(
                Path(directory), test.config.environment["PATH"], self.timeout_seconds
            )
            executions = create_executions(kernels, machine, tools)
            try:
                for execution in executions:
                    cache_directory = Path(test.suite.exec_root).absolute()
                    harness = compile_harness(
                        self.inputs / "harness.c", machine, tools, cache_directory
                    )
                    execution.run(
                        read_tables(path, major), self.inputs, harness, self.timeout_seconds
                    )
            except ToolError as error:
                return lit.Test.Result(lit.Test.UNRESOLVED, error.output)
        output = "".join(f"{reason}\n" for reason in dict.fromkeys(reasons) if reason)
        if self.keep_results:
            unsupported_count = len(applicable) - len(kernels)
            self.save_results(
                Path(test.getExecPath()), executions, unsupported_count, skipped, output
            )
        if executions:
            result = self.classify_results(executions, machine, major)
        else:
            output = f"no kernel runs on this target and LLVM\n{output}"
            result = lit.Test.Result(lit.Test.UNSUPPORTED, output)
        for name, reason in skipped.items():
            lit_config.warning(f"skipping @{name} on {machine.name}: {reason}")
            result.output += f"skipped: @{name}: {reason}\n"
        return result

    def save_results(
        self,
        path: Path,
        executions: list[Execution],
        unsupported_count: int,
        skipped: dict[str, str],
        output: str,
    ) -> None:
        """Write the results beside `path` as JSON, for `gen run`.

        A kernel counts once for each instruction selector.
        """
        ran = [execution.kernels[name] for execution in executions for name in execution.ran]
        tried = [name for execution in executions for name in execution.kernels]
        results = {
            "ran": len(ran),
            "unsupported": unsupported_count,
            "not_run": len(tried) - len(ran),
            "operations": sorted({op for kernel in ran for op in kernel.ops}),
            "tried": sorted(set(tried)),
            "failures": [failure for execution in executions for failure in execution.failures],
            "skipped": skipped,
            "output": "" if executions else output,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_name(f"{path.name}.json").write_text(json.dumps(results), "utf-8")

    def classify_results(
        self, executions: list[Execution], machine: ExecutionTarget, major: int
    ) -> Any:
        """Return the lit result: FAIL for new failures, XFAIL for only known ones, else PASS."""
        bugs = [
            bug | {"pattern": re.compile("|".join(map(translate, bug["operations"])))}
            for bug in json.loads((self.inputs / "known.json").read_text("utf-8"))
            if major in (bug["versions"] or [major]) and _affects_machine(bug, machine)
        ]
        new_failures, known_counts = [], Counter[str]()
        for execution in executions:
            for failure in execution.failures:
                kernel = execution.kernels[failure.kernel]
                if name := next(
                    (b["name"] for b in bugs if _matches_bug(b, kernel, failure)), None
                ):
                    known_counts[name] += 1
                else:
                    new_failures.append(_format_failure(failure))
        ran_count = sum(len(execution.ran) for execution in executions)
        kernel_count = sum(len(execution.kernels) for execution in executions)
        lines = [
            f"{ran_count} of {kernel_count} kernels ran",
            *new_failures[:MAX_REPORTED_FAILURES],
        ]
        lines += [f"... and {len(new_failures) - MAX_REPORTED_FAILURES} more"] * (
            len(new_failures) > MAX_REPORTED_FAILURES
        )
        lines += [f"known: {name}, in {count} kernels" for name, count in known_counts.items()]
        code = lit.Test.FAIL if new_failures else lit.Test.XFAIL if known_counts else lit.Test.PASS
        return lit.Test.Result(code, "\n".join(lines) + "\n")


def _explain_unsupported(kernel: Kernel, machine: ExecutionTarget, major: int) -> str | None:
    """Return why `kernel` cannot be built for `machine` with LLVM `major`, or None."""
    if kernel.since > major:
        return f"@{kernel.name} requires LLVM {kernel.since} or later"
    if not machine.supports_operations(kernel.ops, kernel.strict):
        return f"@{kernel.name} matches 'lacks' of the target {machine.name}"
    return None


def _affects_machine(bug: dict[str, Any], machine: ExecutionTarget) -> bool:
    """Return whether `bug` applies to `machine`.

    A target with its own runner inherits its base's bugs, except the emulator's.
    """
    if bug.get("fault") == "emulator":
        return machine.name in (bug["targets"] or [machine.name])
    return machine.matches_names(bug["targets"])


def _matches_bug(bug: dict[str, Any], kernel: Kernel, failure: Failure) -> bool:
    composed = len(kernel.ops) > 1 or not kernel.table.startswith("".join(kernel.ops))
    stages = bug["stages"] + ["optimize"] * ("codegen" in bug["stages"])  # llc runs after opt too
    kinds = bug["failures"] + ["wrong-flags"] * (composed and "wrong-value" in bug["failures"])
    test = re.sub(r"(\.x\d+)?(\.strict)?$", "", kernel.name)
    return (
        failure.stage in stages
        and failure.kind in kinds
        and bug["strict"] in (None, kernel.strict)
        and bug["vector"] in (None, " x " in kernel.text)
        and any(map(bug["pattern"].match, [test, *kernel.ops]))
    )


def _format_failure(failure: Failure) -> str:
    heading, detail = f"{failure.kind}: @{failure.kernel} ({failure.stage})", failure.details[0]
    heading += " with GlobalISel" * (failure.selector == "gisel")
    if failure.kind.startswith("wrong-"):
        rounding, lane, results, flags, *cases = detail.split("|")
        heading += f", {len(failure.details)} cases"
        detail = f"{rounding}, expected {cases[int(lane) % len(cases)]}, got {results} {flags}"
    return f"{heading}\n    {detail}"
