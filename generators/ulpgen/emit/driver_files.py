"""The generated files with which lit runs tests on targets."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ulpgen.build_system.jobs import File, Job, Request
from ulpgen.lit_support import driver
from ulpgen.lit_support.driver.machines import ExecutionTarget
from ulpspec.model.targets import Target


def make_driver_job(request: Request) -> Job:
    """Return the job that generates the test driver for every target with a runner."""
    targets = tuple(target for target in request.catalogue.targets.values() if target.runner)
    return Job(generate_driver_files, (targets,))


def generate_driver_files(targets: Sequence[Target]) -> Iterator[File]:
    """Yield the driver's modules, and a JSON description of `targets`."""
    for path in sorted(Path(driver.__path__[0]).glob("*.py")):
        yield File(f"ulpdriver/{path.name}", path.read_text("utf-8"))
    machines = [make_execution_target(target)._asdict() for target in targets]
    yield File("ulpdriver/targets.json", json.dumps(machines, indent=2) + "\n")


def make_execution_target(target: Target) -> ExecutionTarget:
    """Return the driver's description of `target`."""
    return ExecutionTarget(
        name=target.name,
        stands_for=list(target.stands_for),
        triple=target.triple,
        backend=target.backend,
        llc=list(target.llc_options),
        cflags=list(target.cflags),
        runner=list(target.runner or ()),
        native=list(target.native),
        tininess=target.tininess,
        any_nan=target.any_nan,
        stand_ins=target.stand_ins,
        lacks=list(target.lacks),
        selectors=list(target.selectors),
    )
