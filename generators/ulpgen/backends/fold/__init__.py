"""Folding tests: opt folds calls with constant operands, and FileCheck verifies the results."""

from collections.abc import Iterator

from ulpgen.backends.fold.families import Family, list_family_files, list_fold_families
from ulpgen.backends.fold.files import render_fold_test
from ulpgen.build_system.jobs import File, Job, Request, TestInfo, list_operation_names
from ulpspec.model.catalogue import Catalogue


def plan_jobs(request: Request, upstream: int | None = None) -> Iterator[Job]:
    """`upstream` asks for files that check that one version alone, as those in LLVM's tree do."""
    for family in list_fold_families(request.catalogue):
        operations = [subject.operation for subject in family.subjects]
        if not upstream or upstream >= family.since:
            group = operations[0].intrinsic.family
            yield Job(
                generate_folding_files, (family, upstream), list_operation_names(operations), group
            )


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    return iter(())


def generate_folding_files(family: Family, upstream: int | None) -> Iterator[File]:
    """Yield the folding tests of `family`, for only the LLVM version `upstream` if given."""
    for file in list_family_files(family):
        yield File(f"llvm/fold/{file.path}", render_fold_test(family, file, upstream))
