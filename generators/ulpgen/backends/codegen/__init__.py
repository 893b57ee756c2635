"""Target tests: llc compiles each suite's functions, and FileCheck verifies the assembly."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ulpgen.backends.codegen.files import render_codegen_test
from ulpgen.backends.codegen.folds import generate_suite_folding_files
from ulpgen.backends.codegen.layout import list_layouts
from ulpgen.build_system.jobs import File, Job, Request, TestInfo
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.suites import Suite, SuiteFunction

CODEGEN_DIRECTORY = "llvm/codegen"


def plan_jobs(request: Request) -> Iterator[Job]:
    compiled: list[str] = []
    for suite in request.catalogue.suites.suites:
        if any(function.checks for function in suite.functions):
            compiled += list_test_names(suite)
            yield Job(generate_suite_files, (suite,), list_test_names(suite))
        if any(function.cases for function in suite.functions):
            yield Job(generate_suite_folding_files, (suite,), list_test_names(suite))
    if compiled:
        yield Job(generate_lit_support_files, (), tuple(compiled))


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    for suite in catalogue.suites.suites:
        for function in suite.functions:
            name, aliases = f"{suite.name}/{function.name}", (suite.name, function.name)
            yield TestInfo(name, aliases, function.span, partial(_count_cases, function))


def _count_cases(function: SuiteFunction) -> int:
    """A case is the test on one target and selector, or with one set of constants."""
    return len({(check.target, check.selector) for check in function.checks}) + len(function.cases)


def list_test_names(suite: Suite) -> tuple[str, ...]:
    """Return every name by which `--only` can select `suite`."""
    return suite.name, *(function.name for function in suite.functions)


def generate_suite_files(suite: Suite) -> Iterator[File]:
    """Yield the llc tests of `suite`."""
    for layout in list_layouts(suite):
        yield File(f"{CODEGEN_DIRECTORY}/{layout.path}", render_codegen_test(layout))


def generate_lit_support_files() -> Iterator[File]:
    """Yield the files with which lit explains a failure in the spec's terms.

    The tests also run without them.
    """
    for name in ("lit.local.cfg.in", "explained_test.py.in", "explanations.py"):
        text = Path(__file__).with_name(name).read_text("utf-8")
        yield File(f"{CODEGEN_DIRECTORY}/{name.removesuffix('.in')}", text)
