"""Tests that are compiled and run: kernels in IR, tables of cases, and a harness in C."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ulpgen.backends.execute.compositions import (
    build_composition_test_groups,
    build_suite_test_groups,
)
from ulpgen.backends.execute.kernels import (
    STAGES,
    Kernel,
    TestGroup,
    emit_kernel,
    format_table_layout,
)
from ulpgen.backends.execute.libcall_fallbacks import build_libcall_fallbacks
from ulpgen.backends.execute.operations import build_operation_test_groups
from ulpgen.build_system.jobs import File, Job, Request, TestInfo, list_operation_names
from ulpgen.build_system.provenance import normalize_spacing
from ulpgen.emit.driver_files import make_driver_job
from ulpgen.emit.templates import escape_comment_text, render_template
from ulpspec.cases import Size
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.compositions import CompositionRule, ScalarOnly
from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.known_bugs import KnownBug, Stage
from ulpspec.model.types import Format
from ulpspec.sema.composition_expansion import expand_compositions
from ulpspec.support.source import Source, Span
from ulpspec.syntax import ast

EXECUTE_DIRECTORY = "llvm/execute"
SPEC_SNAPSHOT_PATH = f"{EXECUTE_DIRECTORY}/Inputs/specs.json"


class KernelSubject(NamedTuple):
    """The operation family, composition rule or suite that one file of kernels tests."""

    stem: str
    span: Span
    build_test_groups: Callable[..., Iterable[TestGroup]]
    arguments: tuple[Any, ...]


def plan_jobs(request: Request) -> Iterator[Job]:
    catalogue = request.catalogue
    found = list(list_kernel_subjects(catalogue, Size.DEEP if request.deep else Size.DEFAULT))
    for subject, names, group in found:
        yield Job(generate_subject_files, (subject, catalogue.compositions.scalars), names, group)
    yield make_driver_job(request)
    yield Job(generate_libcall_fallback_file, (catalogue.formats,))
    yield Job(generate_shared_files, (catalogue.known, catalogue.specs, request.deep))


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    for rule in catalogue.compositions.rules:
        yield TestInfo(rule.name, (rule.name,), rule.span, partial(_count_compositions, rule))


def _count_compositions(rule: CompositionRule) -> int:
    return sum(1 for _ in expand_compositions(rule))


def list_kernel_subjects(
    catalogue: Catalogue, size: Size
) -> Iterator[tuple[KernelSubject, tuple[str, ...], str]]:
    """Yield each subject in `catalogue` with its names for `--only` and its job group."""
    families: dict[str, list[Operation]] = {}
    for operation in catalogue.subjects:
        if operation.in_llvm:
            families.setdefault(operation.intrinsic.family, []).append(operation)
    for family, operations in families.items():
        first = operations[0].intrinsic
        expands = any(form.expansion for op in operations for form in op.intrinsic.forms)
        arguments = (tuple(operations), size, _list_helpers(catalogue, family) if expands else ())
        subject = KernelSubject(
            f"operations/{family}", first.span, build_operation_test_groups, arguments
        )
        yield subject, list_operation_names(operations), family
    for rule in catalogue.compositions.rules:
        subject = KernelSubject(
            f"compositions/{rule.name}", rule.span, build_composition_test_groups, (rule,)
        )
        yield subject, (rule.name,), ""
    for suite in catalogue.suites.suites:
        if suite.execute:
            names = (suite.name, *(function.name for function in suite.functions))
            yield KernelSubject(
                f"suites/{suite.name}", suite.span, build_suite_test_groups, (suite,)
            ), names, ""


def _list_helpers(catalogue: Catalogue, family: str) -> tuple[Intrinsic, ...]:
    """Return the intrinsics that the expansions of `family` may use.

    Other expanded intrinsics that no expansion names are omitted, so that editing one of them does
    not make this family's tests stale.
    """
    forms = (form for intrinsic in catalogue.intrinsics for form in intrinsic.forms)
    nodes = (node for form in forms if form.expansion for node in form.expansion.walk())
    families = {
        family,
        *(node.text.partition(".")[0] for node in nodes if isinstance(node, ast.Name)),
    }
    return tuple(
        intrinsic
        for intrinsic in catalogue.intrinsics
        if intrinsic.family in families
        or intrinsic.operator
        or not any(f.expansion for f in intrinsic.forms)
    )


def generate_subject_files(subject: KernelSubject, scalars: Sequence[ScalarOnly]) -> Iterator[File]:
    """Yield the IR file and the case table file of `subject`, unless it has no tests."""
    tables: dict[str, str] = {}
    """From a table's text to its name: many compositions mean the same."""
    parts = []
    for test_group in subject.build_test_groups(*subject.arguments):
        text = f"{format_table_layout(test_group.kernels[0].body)}\n{test_group.cases()}"
        table = tables.setdefault(text, test_group.name)
        versions = ((kernel, kernel.get_first_version(scalars)) for kernel in test_group.kernels)
        entries = (
            _format_kernel_entry(kernel, table, since)
            for kernel, since in versions
            if since is not None
        )
        parts.append(f"; {escape_comment_text(test_group.purpose)}\n" + "\n".join(entries))
    if parts:
        directory, name = subject.stem.split("/")
        template_variables = {"span": subject.span, "name": name, "directory": directory}
        yield File(
            f"{EXECUTE_DIRECTORY}/{subject.stem}.ll",
            render_template("backends/execute/kernels.ll.j2", parts=parts, **template_variables),
        )
        cases = "\n".join(f"table {table} {text}" for text, table in tables.items())
        header = (
            f"# Generated by ulpgen: the cases for ../{name}.ll. harness.c explains the format.\n\n"
        )
        yield File(f"{EXECUTE_DIRECTORY}/{directory}/Inputs/{name}.txt", header + cases)


def _format_kernel_entry(kernel: Kernel, table: str, since: int) -> str:
    """Return the IR of `kernel`, preceded by the KERNEL line with the driver's settings."""
    settings = {
        "table": table,
        "ops": ",".join(kernel.operations),
        "lanes": kernel.lanes if kernel.lanes > 1 else None,
        "since": since,
        "targets": ",".join(kernel.targets),
        "stages": ",".join(kernel.stages) if kernel.stages != STAGES else None,
    }
    if function := kernel.function:
        settings["test"] = function.name
        settings["isel"] = ",".join(
            f"{target.name}:{'+'.join(selectors)}"
            for target, selectors in function.selectors.items()
            if selectors != target.selectors
        )
        settings["options"] = ";".join(function.options)
    settings["skip"] = kernel.skip_reason  # last, because it contains spaces
    line = " ".join(f"{key}={value}" for key, value in settings.items() if value)
    text, _ = emit_kernel(kernel.name, kernel.vectorized_body, kernel.strict, kernel.callee)
    return f"; KERNEL: {line}\n{text}\n"


def generate_libcall_fallback_file(formats: dict[str, Format]) -> Iterator[File]:
    """Yield the IR file that defines the fallback conversion libcalls for `formats`."""
    yield File(
        f"{EXECUTE_DIRECTORY}/Inputs/stand-ins.ll",
        "\n".join(build_libcall_fallbacks(formats).values()),
    )


def generate_shared_files(
    known_bugs: Iterable[KnownBug], specs: Iterable[tuple[Source, bool, bool]], deep: bool
) -> Iterator[File]:
    """Yield the lit configuration, the harness, the known bug list and the spec snapshot."""
    package_directory = Path(__file__).parent
    yield File(
        f"{EXECUTE_DIRECTORY}/lit.local.cfg",
        (package_directory / "lit.local.cfg.in").read_text("utf-8"),
    )
    yield File(
        f"{EXECUTE_DIRECTORY}/Inputs/harness.c",
        (package_directory / "harness.c").read_text("utf-8"),
    )
    keys: tuple[str, ...] = (
        "name",
        "operations",
        "stages",
        "failures",
        "versions",
        "targets",
        "strict",
        "vector",
    )
    keys += ("fault",)
    executed = (bug for bug in known_bugs if {Stage.CODEGEN, Stage.OPTIMIZE} & {*bug.stages})
    lines = (
        json.dumps({k: getattr(bug, k) for k in keys} | {"versions": [*bug.affected_versions]})
        for bug in executed
    )
    yield File(f"{EXECUTE_DIRECTORY}/Inputs/known.json", "[\n" + ",\n".join(lines) + "\n]\n")
    # `gen run` classifies failures by the specs that the tests were generated from.
    files = [
        {
            "name": source.name,
            "given": is_input,
            "borrowed": is_library,
            "text": normalize_spacing(source.text),
        }
        for source, is_input, is_library in specs
    ]
    yield File(SPEC_SNAPSHOT_PATH, json.dumps({"deep": deep, "files": files}, indent=1) + "\n")
