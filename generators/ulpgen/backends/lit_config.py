"""The configuration that lets stock lit run any part of the output."""

from collections.abc import Iterator
from pathlib import Path

from ulpgen import lit_support
from ulpgen.build_system.jobs import File, Job, Request, TestInfo
from ulpspec.model.catalogue import Catalogue


def plan_jobs(request: Request) -> Iterator[Job]:
    yield Job(generate_lit_config, ())


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    return iter(())


def generate_lit_config() -> Iterator[File]:
    """Yield `lit.cfg.py` and the toolchain module that it imports."""
    directory = Path(lit_support.__path__[0])
    yield File("lit.cfg.py", (directory / "lit.cfg.py.in").read_text("utf-8"))
    yield File("toolchain.py", (directory / "toolchain.py").read_text("utf-8"))
