"""Renders the llc tests that check the assembly against a suite's expectations."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ulpgen.backends.codegen.filecheck import (
    build_check_lines,
    escape_assembly_comment,
    format_directives,
)
from ulpgen.backends.codegen.layout import Layout, Run
from ulpgen.backends.codegen.preamble import build_preamble
from ulpgen.backends.codegen.prefixes import PrefixAllocator, PrefixConsumer
from ulpgen.emit.suite_functions import Definition, build_function_definition
from ulpgen.emit.templates import escape_comment_text, render_template
from ulpspec.model.suites import OLDEST_LLVM, CheckSequence
from ulpspec.model.versions import VersionSet

NO_WARNINGS_CHECK = "; LLC-NOT: (ignoring"


class FileCheckInvocation(NamedTuple):
    """One FileCheck command."""

    run: Run
    versions: VersionSet
    prefixes: list[str]


class LayoutChecks(NamedTuple):
    """The FileCheck invocations and the check lines of one file."""

    invocations: list[FileCheckInvocation]
    lines: list[list[str]]
    """For each function."""


def build_layout_checks(layout: Layout) -> LayoutChecks:
    """Return the FileCheck invocations and check lines of `layout`.

    FileCheck only reads forward, so the nth check sequence of every function has its own
    invocation.
    """
    sequences = layout.group_check_sequences()
    consumers = {
        PrefixConsumer(run, _format_version_label(versions, layout.since)): (run, versions)
        for run, versions in sequences
    }
    count = max(
        len(sequence_list) for functions in sequences.values() for sequence_list in functions
    )
    passes = [
        PrefixAllocator[CheckSequence]([*consumers], f"-{n + 1}" * bool(n)) for n in range(count)
    ]
    lines: list[list[str]] = []
    for index, function in enumerate(layout.functions):
        function_sequences = {
            consumer: sequences[key][index] for consumer, key in consumers.items()
        }
        lines.append([])
        for n, prefixes in enumerate(passes):
            for prefix, sequence in prefixes.assign_prefixes(
                {
                    r: sequence_list[n]
                    for r, sequence_list in function_sequences.items()
                    if sequence_list[n:]
                }
            ):
                expected = escape_assembly_comment(sequence.text)
                lines[-1].append(f"; {escape_comment_text(sequence.span)} expects {expected}")
                lines[-1] += format_directives(prefix, build_check_lines(sequence, function.name))
    invocations = [
        FileCheckInvocation(
            *key, ["LLC"] * (prefixes is passes[0]) + prefixes.get_prefixes(consumer)
        )
        for consumer, key in consumers.items()
        for prefixes in passes
        if prefixes.get_prefixes(consumer)
    ]
    return LayoutChecks(invocations, lines)


def _format_version_label(versions: VersionSet, since: int) -> str:
    if versions.first > since:
        return f"SINCE{versions.first}"
    return f"BEFORE{versions.end}" if versions.end else ""


def render_codegen_test(layout: Layout) -> str:
    """Return the text of the llc test for `layout`."""
    invocations, lines = build_layout_checks(layout)
    requirements = [f"{layout.backend.lower()}-registered-target"]
    requirements += [f"llvm-since-{layout.since}"] * (layout.since > OLDEST_LLVM)
    definitions = list(map(build_function_definition, layout.functions))
    preamble = build_preamble(definitions, layout.suite.raw)
    header = [
        f"; REQUIRES: {', '.join(requirements)}",
        *preamble.lines,
        *(
            f"; RUN: {command}"
            for command in _build_run_commands(layout, invocations, preamble.input_path)
        ),
        "",
        "; llc only warns of a CPU, a feature or an ABI that it does not know.",
        NO_WARNINGS_CHECK,
    ]
    return render_codegen_module(layout, header, lines, definitions)


def _build_run_commands(
    layout: Layout, invocations: Sequence[FileCheckInvocation], input_path: str
) -> Iterator[str]:
    for run in layout.runs:
        output = f'"%t.{run.name}.s"'
        llc = f"llc {' '.join(run.arguments)} < {input_path}"
        if run.separator:
            yield f"{llc} 2>&1 | {run.build_split_command()} > {output}"
        else:
            yield f"{llc} > {output} 2>&1"
        for _, versions, prefixes in (
            invocation for invocation in invocations if invocation.run == run
        ):
            command = f'FileCheck "%s" --input-file={output} --check-prefixes={",".join(prefixes)}'
            features = [f"llvm-since-{versions.first}"] * (versions.first > layout.since)
            features += [f"!llvm-since-{versions.end}"] * bool(versions.end)
            yield f"%if {' && '.join(features)} %{{ {command} %}}" if features else command


def render_codegen_module(
    layout: Layout,
    header: Sequence[str],
    lines: Sequence[Sequence[str]],
    definitions: Sequence[Definition] = (),
) -> str:
    """Return the functions of `layout` with `header` and each function's check `lines`.

    The IR does not depend on the checks.
    """
    definitions = definitions or list(map(build_function_definition, layout.functions))
    return render_template(
        "backends/codegen/test.ll.j2",
        suite=layout.suite,
        header=header,
        tests=[
            (f.doc, f.span, f.row, function_definition, check_lines)
            for f, function_definition, check_lines in zip(
                layout.functions, definitions, lines, strict=True
            )
        ],
        raw=layout.suite.raw,
        declarations=sorted({line for entry in definitions for line in entry.declarations}),
    )
