"""Records upstream-style tests that check every output line, if the output meets the spec."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ulpgen.backends import fold, lit_config
from ulpgen.backends.c import list_c_suite_names
from ulpgen.backends.codegen import list_test_names
from ulpgen.backends.codegen.folds import generate_suite_folding_files
from ulpgen.backends.codegen.layout import list_layouts
from ulpgen.backends.fold.families import list_fold_families
from ulpgen.build_system.jobs import (
    File,
    Job,
    Request,
    check_globs,
    list_operation_names,
    matches_globs,
)
from ulpgen.build_system.output_directory import Changes, OutputDirectory
from ulpgen.build_system.parallel import get_core_count
from ulpgen.lit_support.toolchain import Toolchain
from ulpgen.record.assembly import record_assembly
from ulpgen.record.folding import record_folding
from ulpgen.record.tools import RecordingError, RecordingSkipped, ToolRunner, make_skipped_result
from ulpspec.model.catalogue import Catalogue

_RECORDED_DIRECTORIES = ("CodeGen", "Transforms")


class Recording(NamedTuple):
    """The recorded files, and a message for each failed or skipped one."""

    files: list[File]
    failures: list[str]
    skipped: list[str]


def record_tests(
    catalogue: Catalogue, llvm: Toolchain, only: Sequence[str], workers: int | None
) -> Recording:
    """Record the tests of `catalogue` that `only` selects, with the toolchain `llvm`.

    Each tool starts as soon as its input is ready, and the results are collected afterwards.
    """
    recording = Recording([], [], [])
    with (
        TemporaryDirectory(prefix="ulpgen-") as temp_directory,
        ThreadPoolExecutor(workers or get_core_count()) as pool,
    ):
        try:
            for get_file in list(
                _start_recordings(catalogue, ToolRunner(llvm, Path(temp_directory), pool), only)
            ):
                try:
                    recording.files.append(get_file())
                except RecordingError as failure:
                    recording.failures.append(str(failure))
                except RecordingSkipped as reason:
                    recording.skipped.append(str(reason))
        finally:
            pool.shutdown(cancel_futures=True)
    return recording


def _start_recordings(
    catalogue: Catalogue, tools: ToolRunner, only: Sequence[str]
) -> Iterator[Callable[[], File]]:
    suites, major = catalogue.suites.suites, tools.llvm.major
    jobs = [
        Job(generate_suite_folding_files, (suite, major), list_test_names(suite))
        for suite in suites
    ]
    jobs += fold.plan_jobs(Request(catalogue), major)
    omissions = list(_find_omissions(catalogue, major))
    selectable = [*(job.names for job in jobs), *(names for names, _ in omissions)]
    check_globs({name for names in selectable for name in names}, only)
    yield from (
        make_skipped_result(reason) for names, reason in omissions if matches_globs(names, only)
    )
    for suite in (suite for suite in suites if matches_globs(list_test_names(suite), only)):
        yield from (record_assembly(layout, tools) for layout in list_layouts(suite))
    for job in (job for job in jobs if matches_globs(job.names, only)):
        yield from (record_folding(file, tools) for file in job.function(*job.arguments))


def _find_omissions(catalogue: Catalogue, llvm_major: int) -> Iterator[tuple[Sequence[str], str]]:
    """Yield the `--only` names of each test that gets no file, and the reason."""
    for family in list_fold_families(catalogue):
        if family.since > llvm_major:
            names = list_operation_names([subject.operation for subject in family.subjects])
            yield names, f"{family.name}: needs LLVM {family.since}"
    for suite in catalogue.suites.suites:
        for function in suite.functions:
            names, path = (suite.name, function.name), f"{suite.name}/{function.name}"
            if function.cases and function.since > llvm_major:
                yield names, f"the cases of {path}: needs LLVM {function.since}"
            if not (function.cases or function.checks):
                yield names, f"{path}: has no 'expect' pattern or 'case' to record"
    for c_suite in catalogue.c.suites:
        yield list_c_suite_names(c_suite), f"{c_suite.name}: C tests are not recorded"


def write_recording(files: Sequence[File], root: Path, complete: bool) -> Changes:
    """Write `files` and lit's configuration to `root`, and return the changes.

    A `complete` recording replaces an earlier one.
    """
    lit_files = (
        lit_config.generate_lit_config()
    )  # identical to gen's, so both can share an output directory
    with OutputDirectory(root) as directory:
        return directory.commit(
            directory.stage([*files, *lit_files]), _RECORDED_DIRECTORIES if complete else ()
        )
