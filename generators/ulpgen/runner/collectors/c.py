"""Converts the output or the build errors of a C program into findings."""

import re
import shlex
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ulpgen.backends.c.configuration import to_c_identifier
from ulpgen.emit.driver_files import make_execution_target
from ulpgen.lit_support.driver.tools import LimitedToolRunner, ToolError
from ulpgen.lit_support.toolchain import Toolchain
from ulpgen.runner.collectors.c_reproducers import (
    Report,
    build_kernel_reproducer,
    build_program_reproducer,
)
from ulpgen.runner.collectors.c_symptoms import SymptomChecker
from ulpgen.runner.findings import Finding, Reproducer
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.known_bugs import Failure, Stage
from ulpspec.model.modes import Rounding
from ulpspec.model.targets import Target

_TIMEOUT_SECONDS = 30


def read_reports(output: str) -> Iterator[Report]:
    """Yield the fields of each FAIL or KNOWN line in `output`."""
    for line in re.findall(r"^(?:# \| )?(?:FAIL|KNOWN) (\w+=.* ops=.*)$", output, re.MULTILINE):
        yield {key: value.strip('"') for key, value in re.findall(r'(\w+)=(".*?"|\S*)', line)}


class Program:
    """A generated program, as built for one target."""

    def __init__(self, catalogue: Catalogue, path: Path, target: Target, llvm: Toolchain) -> None:
        self.path, self.source, self.target, self.llvm = path, path.read_text("utf-8"), target, llvm
        dialect = catalogue.c.dialects.get(target.dialect or "")
        self.types = dialect.types if dialect else {type.name: type for type in catalogue.c.types}
        self.bugs = {bug.name: bug for bug in catalogue.known}
        self.symptom_checker = SymptomChecker(catalogue, target, llvm.major)

    def collect_findings(self, output: str, failed: bool, pool: Executor) -> Iterator[Finding]:
        """Yield the findings in lit's `output`.

        A kernel that did not run is retried in isolation before a failure is attributed to it.
        """
        reports, groups = list(read_reports(output)), dict[object, list[Report]]()
        unexplained = failed and all("id" in report for report in reports)
        candidates = [report for report in reports if "operands" not in report]
        candidates += self.list_compiled_kernels() if unexplained else []
        fatal = list(filter(None, pool.map(self.retry_kernel, candidates)))
        for report in [*(self.check_symptom(r) for r in reports if "operands" in r), *fatal]:
            groups.setdefault((report["test"], report["kind"], report.get("id")), []).append(report)
        for first, *others in groups.values():
            yield self.make_finding(first, self.build_reproducer(first), 1 + len(others))
        if unexplained and all("id" in report for report in fatal):
            program_reproducer = build_program_reproducer(self.path, self.target)
            if failure := self.run_reproducer(program_reproducer):
                yield self.make_finding(
                    {"test": self.path.stem, "ops": ""} | failure, program_reproducer, 1
                )

    def check_symptom(self, report: Report) -> Report:
        """Return `report` with the `id` of the bug that explains its wrong value, or no `id`."""
        if "id" not in report or "bugs" not in report or report["kind"] != Failure.WRONG_VALUE:
            return report
        if bug := self.symptom_checker.match_report(report):
            return report | {"id": bug.name}
        return {key: value for key, value in report.items() if key != "id"}

    def build_reproducer(self, report: Report) -> Reproducer:
        """Return a reproducer for the kernel and case of `report`."""
        return build_kernel_reproducer(report, self.source, self.target, self.types)

    def make_finding(self, report: Report, reproducer: Reproducer, case_count: int) -> Finding:
        """Return the finding for `report`, which represents `case_count` failing cases."""
        return Finding(
            test=report["test"],
            kind=Failure(report["kind"]),
            ops=tuple(filter(None, report["ops"].split(","))),
            strict=True,
            stage=Stage.C,
            target=self.target.name,
            known=report.get("id"),
            reproducer=reproducer,
            rounding=Rounding(report.get("rounding", Rounding.NEAREST)),
            operands=tuple(filter(None, report.get("operands", "").split(","))),
            allowed=report.get("allowed", ""),
            observed=report["observed"],
            cases=case_count,
        )

    def list_compiled_kernels(self) -> list[Report]:
        """Return a report stub for each kernel that remains after preprocessing."""
        source = build_program_reproducer(self.path, self.target).source
        with self.open_tools() as tools:
            try:
                preprocessed = tools.run(
                    *make_execution_target(self.target).cc, "-E", tools.create_file(".c", source)
                ).stdout
            except ToolError:
                return []
        tests = re.findall(r'RUN\("(.*?)", "(.*?)"', self.source)
        return [
            {"test": n, "ops": ops}
            for n, ops in tests
            if f"test_{to_c_identifier(n)}_cases" in preprocessed
        ]

    def retry_kernel(self, report: Report) -> Report | None:
        """Run the kernel of `report` in isolation and return its failure, or None.

        The failure keeps its known bug only if it matches that bug.
        """
        if not (failure := self.run_reproducer(self.build_reproducer(report))):
            return None
        bug = self.bugs.get(report.get("id", ""))
        is_known = bug and bug.matches_tool_message(Failure(failure["kind"]), failure["observed"])
        return (report if is_known else {"test": report["test"], "ops": report["ops"]}) | failure

    def run_reproducer(self, reproducer: Reproducer) -> Report | None:
        """Build and run `reproducer`. Return its failure, or None if it passes."""
        with self.open_tools() as tools:
            files = {
                "%s": tools.create_file(".c", reproducer.source),
                "%t": tools.create_file(".exe"),
            }
            try:
                for command in reproducer.command.split(" && ", 1):
                    tools.run(*(files.get(word, word) for word in shlex.split(command)))
            except ToolError as error:
                missing = ", ".join(re.findall(r"undefined symbol: (\S+)", error.output))
                if missing:
                    return {"kind": Failure.LINK_ERROR, "observed": f"undefined symbol: {missing}"}
                # The driver's message for a crashed compiler names only the signal.
                passes = re.findall(r"Running pass '(.*?)' on function", error.output)
                is_driver_error = passes and "unable to execute command" in error.summary
                location = f" in {passes[-1]}" if is_driver_error else ""
                return {"kind": error.kind, "observed": error.summary + location}
        return None

    @contextmanager
    def open_tools(self) -> Iterator[LimitedToolRunner]:
        """Yield a tool runner that works in a temporary directory."""
        with TemporaryDirectory(prefix="ulpgen-") as directory:
            yield LimitedToolRunner(Path(directory), self.llvm.path, _TIMEOUT_SECONDS)
