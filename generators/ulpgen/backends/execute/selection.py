"""Lets `gen --only` and `gen list --only` take the name of a kernel, as `gen run --only` does."""

import re
from collections.abc import Collection, Iterator, Sequence

from ulpgen.backends.execute import list_kernel_subjects
from ulpgen.build_system.jobs import check_globs, matches_globs
from ulpspec.cases import Size
from ulpspec.model.catalogue import Catalogue


def resolve_globs(catalogue: Catalogue, names: Collection[str], globs: Sequence[str]) -> list[str]:
    """Return `globs`, with kernel globs replaced by the names of the kernels' owners.

    A glob that matches none of `names`, such as `fabs.v4f32`, is replaced by the operations, rules
    and tests whose kernels it matches. A glob that matches neither is an error.
    """
    resolved: list[str] = []
    for glob in globs:
        owners = () if matches_globs(names, [glob]) else _find_owners(catalogue, glob)
        resolved += sorted({owner for owner in owners if owner in names}) or [glob]
    check_globs(names, resolved)
    return resolved


def _find_owners(catalogue: Catalogue, glob: str) -> Iterator[str]:
    prefix = re.split(r"[*?\[]", glob)[0]
    for subject, names, _ in list_kernel_subjects(catalogue, Size.DEFAULT):
        # Building the kernels is slow, and their names start with one of the subject's.
        if any(name.startswith(prefix) or prefix.startswith(f"{name}.") for name in names):
            for test_group in subject.build_test_groups(*subject.arguments):
                for kernel in (
                    candidate
                    for candidate in test_group.kernels
                    if matches_globs([candidate.name], [glob])
                ):
                    if kernel.function:
                        yield kernel.function.name
                    else:
                        yield names[0] if kernel.test else kernel.operations[0]
