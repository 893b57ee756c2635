"""A lit format in which a file is one test for each target, named like `fadd.ll/aarch64`.

-Dtarget=NAME,NAME chooses targets.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lit.formats
import lit.Test

from .machines import ExecutionTarget, read_machines


class TargetTest(lit.Test.Test):  # type: ignore[misc]
    """A test whose path is that of its source file, followed by a target's name."""

    def getSourcePath(self) -> str:
        return str(self.suite.getSourcePath(self.path_in_suite[:-1]))


class PerTargetFormat(lit.formats.ShTest):  # type: ignore[misc]
    """A lit format that creates one test per file and selected target."""

    def __init__(self, config: Any, lit_config: Any) -> None:
        super().__init__()
        machines = read_machines(Path(config.test_source_root))
        selected = lit_config.params.get("target")
        self.machines: dict[str, ExecutionTarget] = {}
        self.missing_dependencies: dict[str, str | None] = {}
        backends = {name.removesuffix("-registered-target") for name in config.available_features}
        for name in selected.split(",") if selected else machines:
            if name not in machines:
                lit_config.fatal(f"unknown target '{name}'; expected one of {', '.join(machines)}")
            machine = self.machines[name] = machines[name]
            problem = machine.find_missing_dependency(
                config.environment["PATH"], config.llvm_major, backends
            )
            self.missing_dependencies[name] = problem
            if problem:
                lit_config.warning(f"skipping {name}: {problem}")

    def getTestsForPath(
        self, suite: Any, path: tuple[str, ...], lit_config: Any, config: Any
    ) -> Iterator[TargetTest]:
        for _ in super().getTestsForPath(suite, path, lit_config, config):
            yield from (TargetTest(suite, (*path, name), config) for name in self.machines)
