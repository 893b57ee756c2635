"""Finds the test files that --only selects, and rejects stale tests and mismatched results."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from ulpgen.backends.c import list_c_suite_names
from ulpgen.backends.codegen import list_test_names
from ulpgen.backends.execute import EXECUTE_DIRECTORY as KERNELS
from ulpgen.backends.execute import SPEC_SNAPSHOT_PATH
from ulpgen.build_system.jobs import list_operation_names, matches_globs
from ulpgen.build_system.output_directory import read_manifest
from ulpgen.lit_support.driver.kernels import read_kernels
from ulpgen.runner.generated_suite import GeneratedSuite
from ulpgen.runner.results import RunResults
from ulpspec.support.cache import compute_digest
from ulpspec.support.diagnostics import InputError

FOLD_DIRECTORY, PROGRAM_DIRECTORY = "llvm/fold", "c/execute"
FILECHECK_DIRECTORIES = ("llvm/codegen", "c/frontend")
"""These only match text, so they pass or fail but give no findings."""
_MAX_LISTED_PATHS = 20


def find_test_files(
    generated_suite: GeneratedSuite, directories: Iterable[str], globs: Sequence[str]
) -> list[Path]:
    """Return the files under `directories` with an operation or test that matches `globs`."""
    catalogue = generated_suite.catalogue
    aliases = (list_operation_names([operation]) for operation in catalogue.subjects)
    operations = {name for names in aliases if matches_globs(names, globs) for name in names}
    suites = [
        *map(list_test_names, catalogue.suites.suites),
        *map(list_c_suite_names, catalogue.c.suites),
    ]
    suite_globs = [names[0] for names in suites if matches_globs(names, globs)]

    def is_selected(path: Path) -> bool:
        family = re.sub(r"^constrained\.|\.\d+$", "", path.stem)
        return family in operations or matches_globs([path.stem], [*globs, *suite_globs])

    return [
        path
        for directory in directories
        for path in sorted((generated_suite.root / directory).rglob("*"))
        if path.suffix in (".ll", ".c") and "Inputs" not in path.parts[-3:]
        if not globs or is_selected(path)
    ]


def has_kernel(paths: Iterable[Path], globs: Sequence[str]) -> bool:
    """Return whether a file in `paths` has a kernel that `globs` select."""
    return any(kernel.is_selected(globs) for path in paths for kernel in read_kernels(path))


def list_kernel_files(suite: GeneratedSuite) -> list[Path]:
    """Return the sorted paths of the execution tests in `suite`."""
    paths = (suite.root / KERNELS).glob("*/*.ll")
    return sorted(path for path in paths if path.parent.name != "Inputs")


def check_globs(suite: GeneratedSuite, globs: Sequence[str]) -> None:
    """Raise `InputError` if one of `globs` matches no test in `suite`."""
    for glob in globs:
        # Reading kernels is slow, so start with the files that are named like the glob.
        paths = sorted(list_kernel_files(suite), key=lambda path: not glob.startswith(path.stem))
        if not (
            find_test_files(
                suite, [FOLD_DIRECTORY, PROGRAM_DIRECTORY, *FILECHECK_DIRECTORIES], [glob]
            )
            or has_kernel(paths, [glob])
        ):
            raise InputError(f"--only {glob} matches no test in {suite.root}")


def check_selection_is_current(
    suite: GeneratedSuite, directories: Sequence[str], globs: Sequence[str]
) -> None:
    """Raise `InputError` if the run would use a stale file of `suite`.

    `directories` are those that the run uses in addition to `KERNELS`.
    """

    def generate_selected_paths(stale_paths: frozenset[str]) -> Iterator[Path]:
        for directory in directories:
            if files := find_test_files(suite, [directory], globs):
                yield from (*files, *(suite.root / directory).glob("*.h"))
        for path in list_kernel_files(suite):
            if path.relative_to(suite.root).as_posix() in stale_paths:
                yield from [path] * has_kernel([path], globs)

    if stale_paths := read_manifest(suite.root).provenance.stale_paths:
        paths = generate_selected_paths(stale_paths)
        _reject_stale_files(suite, (path.relative_to(suite.root).as_posix() for path in paths))


def warn_if_generated_by_earlier_version(directory: GeneratedSuite) -> None:
    """Only earlier versions write a manifest without the digest of the specs."""
    manifest = read_manifest(directory.root)
    if manifest.files and not manifest.provenance.specs_digest:
        print(
            f"warning: an earlier ulpgen generated {directory.root}. Its tests have that version's"
            " expected values, and its C programs do not check the symptoms of known bugs."
            f" Regenerate it with `gen SPECS -o {directory.root}`.",
            file=sys.stderr,
        )


def check_results_are_current(suite: GeneratedSuite, results: RunResults) -> None:
    """Raise `InputError` if kernels or expected values changed since `results` were saved."""
    _reject_stale_files(suite, (test.path for test in results.tests))
    digests = {(test.path, test.digest) for test in results.tests if test.digest}
    if changed := {
        path for path, saved_digest in digests if hash_kernels(suite.root / path) != saved_digest
    }:
        raise InputError(
            f"--from: the results are for other specs; these tests differ or are missing:\n"
            f"{_format_paths(suite, changed)}\n"
            f"Run them again, or generate {suite.root} from the specs and options of the results."
        )


def hash_kernels(path: Path) -> str:
    """Return a digest of the kernels at `path` and their tables, or "" if a file is missing.

    Comments are excluded, because they contain spec line numbers.
    """
    try:
        kernels = re.sub(rb"(?m)^;(?! KERNEL: ).*\n", b"", path.read_bytes())
        return compute_digest(kernels + (path.parent / "Inputs" / f"{path.stem}.txt").read_bytes())
    except FileNotFoundError:
        return ""


def _reject_stale_files(suite: GeneratedSuite, paths: Iterable[str]) -> None:
    if stale := read_manifest(suite.root).provenance.stale_paths & {SPEC_SNAPSHOT_PATH, *paths}:
        raise InputError(
            "these files are stale: the specs changed, and gen --only or --emit excluded them:\n"
            f"{_format_paths(suite, stale)}\n"
            f"Run `gen SPECS -o {suite.root}` without --only and --emit, or select only current"
            " tests with `gen run --only`."
        )


def _format_paths(suite: GeneratedSuite, paths: Iterable[str]) -> str:
    lines = [f"  {suite.root / path}" for path in sorted(paths)]
    if (hidden_count := len(lines) - _MAX_LISTED_PATHS) > 0:
        lines[_MAX_LISTED_PATHS:] = [f"  and {hidden_count:,} more"]
    return "\n".join(lines)
