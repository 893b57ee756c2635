"""Runs a generated suite through lit, and collects the result of each test."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ulpgen.backends.execute import EXECUTE_DIRECTORY as KERNELS
from ulpgen.build_system.parallel import get_core_count, track_progress
from ulpgen.lit_support.driver.execution import Failure
from ulpgen.lit_support.toolchain import Toolchain
from ulpgen.runner.collectors.c import Program
from ulpgen.runner.collectors.fold import collect_fold_findings as fold_findings
from ulpgen.runner.generated_suite import GeneratedSuite
from ulpgen.runner.platforms import probe_platform
from ulpgen.runner.results import RunResults, TestResult
from ulpgen.runner.selection import (
    FILECHECK_DIRECTORIES,
    FOLD_DIRECTORY,
    PROGRAM_DIRECTORY,
    check_selection_is_current,
    find_test_files,
    hash_kernels,
    warn_if_generated_by_earlier_version,
)
from ulpspec.support.diagnostics import InputError, format_unknown_name_error


class RunOptions(NamedTuple):
    """The targets, tests and shard to run, and the limits for running them."""

    targets: Sequence[str] = ()
    only: Sequence[str] = ()
    shard: tuple[int, int] = (1, 1)
    workers: int | None = None
    timeout: int = 30

    @property
    def filecheck_directories(self) -> list[str]:
        """The directories of the tests that execute nothing."""
        return [FOLD_DIRECTORY] if self.targets else [FOLD_DIRECTORY, *FILECHECK_DIRECTORIES]


def run_suite(suite: GeneratedSuite, llvm: Toolchain, run_options: RunOptions) -> RunResults:
    """Run the tests of `suite` that `run_options` select, with the toolchain `llvm`."""
    machines, skipped = suite.machines, {}
    for name in run_options.targets:
        if name in suite.catalogue.targets and name not in machines:
            raise InputError(f"--target: {name} has no runner, so it cannot execute tests")
        if name not in machines:
            raise InputError(f"--target: {format_unknown_name_error('target', name, machines)}")
    check_selection_is_current(
        suite, [*run_options.filecheck_directories, PROGRAM_DIRECTORY], run_options.only
    )
    warn_if_generated_by_earlier_version(suite)
    for name in run_options.targets or machines:
        if problem := machines[name].find_missing_dependency(
            llvm.path, llvm.major, llvm.backends()
        ):
            if run_options.targets:
                raise InputError(f"cannot run on {name}: {problem}")
            skipped[name] = problem
    targets = [
        name for name in dict.fromkeys(run_options.targets or machines) if name not in skipped
    ]
    platforms = {name: probe_platform(machines[name], llvm) for name in targets}
    with TemporaryDirectory(prefix="ulpgen-", ignore_cleanup_errors=True) as temp_directory:
        lit = _LitRunner(suite, llvm, run_options, Path(temp_directory))
        tests = [
            *lit.run_filecheck_tests(),
            *lit.run_kernel_tests(targets),
            *lit.run_c_programs(targets),
        ]
    shard, shard_count = run_options.shard
    tests.sort(key=lambda test: test.name)
    skipped |= {f"@{name}": reason for test in tests for name, reason in test.skipped.items()}
    only = list(run_options.only)
    return RunResults(
        llvm.version, str(llvm.directory), only, [shard], shard_count, platforms, skipped, tests
    )


class _LitRunner:
    def __init__(
        self, suite: GeneratedSuite, llvm: Toolchain, run_options: RunOptions, temp_directory: Path
    ) -> None:
        self.suite = suite
        self.llvm = llvm
        self.run_options = run_options
        self.temp_directory = temp_directory
        self.catalogue = suite.catalogue

    def run_filecheck_tests(self) -> Iterator[TestResult]:
        for test in self.run_lit(
            "Matching",
            self.select_paths(self.run_options.filecheck_directories, self.run_options.only),
        ):
            if test.path.startswith(FOLD_DIRECTORY) and test.code in ("FAIL", "XFAIL"):
                new_findings = fold_findings(self.catalogue, self.suite.root / test.path, self.llvm)
                test.findings = list(new_findings)
            yield test

    def run_kernel_tests(self, targets: list[str]) -> Iterator[TestResult]:
        parameters = {"target": ",".join(targets), "only": ",".join(self.run_options.only)}
        parameters |= {"timeout": str(self.run_options.timeout), "results": "yes"}
        options = [f"-D{key}={value}" for key, value in parameters.items()]
        hash_once = cache(hash_kernels)
        for test in self.run_lit(
            "Executing", [self.suite.root / KERNELS] * bool(targets), *options
        ):
            result_path = self.temp_directory / f"{test.path}.json"
            test.path, _, test.target = test.path.rpartition("/")
            if test.code in ("PASS", "FAIL", "XFAIL") or result_path.exists():
                fields = json.loads(result_path.read_text("utf-8"))
                fields["failures"] = [Failure(*failure) for failure in fields["failures"]]
                # lit's result is provisional: triage classifies each failure later.
                code = "UNSUPPORTED" if test.code == "UNSUPPORTED" else "PASS"
                test = TestResult(test.path, test.target, code, test.seconds, **fields)
            test.digest = hash_once(self.suite.root / test.path)
            yield test

    def run_c_programs(self, targets: list[str]) -> Iterator[TestResult]:
        files = self.select_paths([PROGRAM_DIRECTORY], self.run_options.only)
        with ThreadPoolExecutor(self.run_options.workers or get_core_count()) as pool:
            for name in targets:
                target = self.catalogue.targets[name]
                for test in self.run_lit(
                    f"C on {name}", files, "-a", f"-Dtarget={name}", "-Dlevel=O2"
                ):
                    program = Program(
                        self.catalogue, self.suite.root / test.path, target, self.llvm
                    )
                    new_findings = program.collect_findings(test.output, test.code == "FAIL", pool)
                    test.target, test.findings = name, list(new_findings)
                    test.output *= test.code != "PASS"
                    yield test

    def select_paths(self, directories: Iterable[str], globs: Sequence[str]) -> list[Path]:
        """Return the files under `directories` that `globs` select, or all of `directories`.

        lit cannot run less than a whole file.
        """
        if globs:
            return find_test_files(self.suite, directories, globs)
        return [path for directory in directories if (path := self.suite.root / directory).is_dir()]

    def run_lit(
        self, description: str, paths: Sequence[Path], *options: str
    ) -> Iterator[TestResult]:
        if not paths:
            return
        report, (shard, shard_count) = self.temp_directory / "lit.json", self.run_options.shard
        report.unlink(missing_ok=True)
        command = [sys.executable, "-u", "-c", "from lit.main import main; main()", *options]
        workers = self.run_options.workers or get_core_count()
        command += [f"-Dllvm={self.llvm.directory}", f"-Dscratch={self.temp_directory}"]
        command += [f"--num-shards={shard_count}", f"--run-shard={shard}", "--order=lexical"]
        command += [f"--output={report}", f"--workers={workers}", "--allow-empty-runs"]
        with subprocess.Popen(
            [*command, *(str(path.absolute()) for path in paths)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            # lit kills its workers on Ctrl-C, which leaves their temporary files.
            env=os.environ | {"TMPDIR": str(self.temp_directory)},
        ) as lit:
            preamble = _track_lit_output(lit.stdout or (), description)
        if not report.exists():
            if re.search(r"did not discover any tests|shard does not contain any", preamble):
                return
            raise InputError(f"lit stopped before it ran a test:\n{preamble.strip()}")
        for entry in json.loads(report.read_text("utf-8"))["tests"]:
            path = entry["name"].partition(" :: ")[2]
            yield TestResult(
                path, None, entry["code"], entry.get("elapsed") or 0, entry.get("output") or ""
            )


def _track_lit_output(lines: Iterable[str], description: str) -> str:
    """Show a progress bar for lit's output `lines`, and return the text before the first test."""
    lines, preamble = iter(lines), ""
    for line in lines:
        if start := re.match(r"-- Testing: (\d+)", line):
            result_lines = (line for line in lines if re.match(r"[A-Z]+: .* \(\d+ of \d+", line))
            list(track_progress(result_lines, int(start[1]), description))
        preamble += line
    return preamble
