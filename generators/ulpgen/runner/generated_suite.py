"""A generated suite, with the specs that it was generated from."""

import json
from functools import cached_property
from pathlib import Path

from ulpgen.backends.execute import EXECUTE_DIRECTORY, SPEC_SNAPSHOT_PATH, list_kernel_subjects
from ulpgen.backends.execute.kernels import Kernel
from ulpgen.backends.execute.libcall_fallbacks import build_libcall_fallbacks
from ulpgen.emit.driver_files import make_execution_target
from ulpgen.lit_support.driver.machines import ExecutionTarget
from ulpspec.cases import Size
from ulpspec.model.catalogue import Catalogue
from ulpspec.sema.catalogue import check_specs
from ulpspec.support.diagnostics import InputError
from ulpspec.support.source import Source
from ulpspec.syntax.loader import restore_specs


class GeneratedSuite:
    """An output directory, and the catalogue restored from its snapshot of the specs."""

    def __init__(self, root: Path) -> None:
        self.root = root
        try:
            snapshot = json.loads((root / SPEC_SNAPSHOT_PATH).read_text("utf-8"))
            self.size = Size.DEEP if snapshot["deep"] else Size.DEFAULT
            files = [
                (
                    Source(root / SPEC_SNAPSHOT_PATH / f["name"], f["name"], f["text"]),
                    f["given"],
                    f["borrowed"],
                )
                for f in snapshot["files"]
            ]
        except FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError:
            raise InputError(
                f"{root} contains no LLVM tests; generate them with `gen -o {root}`"
            ) from None
        self.catalogue: Catalogue = check_specs(restore_specs(files), confirmed=True)

    @cached_property
    def machines(self) -> dict[str, ExecutionTarget]:
        return {
            name: make_execution_target(target)
            for name, target in self.catalogue.targets.items()
            if target.runner
        }

    @cached_property
    def libcall_fallbacks(self) -> dict[str, str]:
        return build_libcall_fallbacks(self.catalogue.formats)

    def build_kernels(self, path: str) -> dict[str, Kernel]:
        """Return the kernels of `path`, such as `llvm/execute/operations/fadd.ll`, by name."""
        return {
            kernel.name: kernel
            for subject, _, _ in list_kernel_subjects(self.catalogue, self.size)
            if path == f"{EXECUTE_DIRECTORY}/{subject.stem}.ll"
            for test_group in subject.build_test_groups(*subject.arguments)
            for kernel in test_group.kernels
        }
