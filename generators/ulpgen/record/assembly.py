"""Records llc's output for one file of a suite."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from pathlib import Path

from ulpgen.backends.codegen.explanations import explain, extract_function_lines
from ulpgen.backends.codegen.filecheck import Line, escape_literal
from ulpgen.backends.codegen.files import (
    NO_WARNINGS_CHECK,
    FileCheckInvocation,
    build_layout_checks,
    render_codegen_module,
)
from ulpgen.backends.codegen.layout import Layout, Run
from ulpgen.backends.codegen.preamble import PRINT_MODULE_COMMAND
from ulpgen.backends.codegen.prefixes import PrefixAllocator, PrefixConsumer
from ulpgen.build_system.jobs import File
from ulpgen.record.tools import RecordingError, ToolRunner, check_intrinsics, make_skipped_result

_AFTER_CODE = re.compile(r"\S*func_end\d+:|\s*\.section\b|\}$")


def record_assembly(layout: Layout, tools: ToolRunner) -> Callable[[], File]:
    """Start llc for each RUN line of `layout`.

    Return a function that waits for those runs and returns the recorded file.
    """
    name, major = f"CodeGen/{layout.path}", tools.llvm.major
    if layout.backend.lower() not in tools.backends:
        return make_skipped_result(f"{name}: this llc has no {layout.backend} back end")
    if layout.since > major:
        return make_skipped_result(f"{name}: needs LLVM {layout.since}")
    invocations, lines = build_layout_checks(layout)
    test = tools.save_test(render_codegen_module(layout, [NO_WARNINGS_CHECK], lines))
    selected_invocations = [
        invocation for invocation in invocations if major in invocation.versions
    ]
    module_future = tools.pool.submit(tools.compile_test, name, PRINT_MODULE_COMMAND.split(), test)
    llc_futures = [
        tools.pool.submit(_compile_and_check, name, run, selected_invocations, test, tools)
        for run in layout.runs
    ]

    def wait_for_file() -> File:
        check_intrinsics(name, module_future.result())
        failures = (future.exception() for future in llc_futures)
        if messages := [
            str(failure) for failure in failures if isinstance(failure, RecordingError)
        ]:
            raise RecordingError("\n".join(messages))
        return File(
            name,
            tools.upgrade_ir(
                _format_recorded_test(layout, [llc_future.result() for llc_future in llc_futures])
            ),
        )

    return wait_for_file


def _compile_and_check(
    name: str, run: Run, invocations: Sequence[FileCheckInvocation], test: Path, tools: ToolRunner
) -> str:
    """Return the assembly for `run`; raise `RecordingError` if it does not meet the spec."""
    assembly, temp_prefix = tools.compile_test(name, ["llc", *run.arguments], test), f"{test}.tmp"
    (output := Path(f"{temp_prefix}.{run.name}.s")).write_text(
        run.split_instructions(assembly), "utf-8"
    )
    errors = "".join(
        tools.run_filecheck(test, output, r.prefixes) for r in invocations if r.run == run
    )
    if errors:
        raise RecordingError(explain(test.read_text("utf-8"), errors, temp_prefix) or errors)
    return assembly


def _format_recorded_test(layout: Layout, outputs: Sequence[str]) -> str:
    readers = list(map(PrefixConsumer, layout.runs))
    prefixes, lines = PrefixAllocator[tuple[Line, ...]](readers), list[list[str]]()
    for function in layout.functions:
        bodies = (tuple(_generate_check_lines(output, function.name)) for output in outputs)
        lines.append([])
        for prefix, body in prefixes.assign_prefixes(dict(zip(readers, bodies, strict=True))):
            lines[-1] += [";"] * bool(lines[-1])
            lines[-1] += (f"; {prefix}{suffix}: {text}".rstrip() for suffix, text in body)
    header = []
    for reader in readers:
        prefix_list = ",".join(prefixes.get_prefixes(reader))
        option = f" --check-prefix{'es' * (',' in prefix_list)}={prefix_list}" * (
            prefix_list != "CHECK"
        )
        header.append(f"; RUN: llc {' '.join(reader.run.arguments)} < %s | FileCheck %s{option}")
    return render_codegen_module(layout, header, lines)


def _generate_check_lines(assembly: str, name: str) -> Iterator[Line]:
    """Yield checks for the label of function `name`, and for each line of its code."""
    lines = extract_function_lines(assembly, name)
    labels = (re.match(rf"(_?{name}:)|.*\s({name}\()", line) for line in lines)
    label = next(filter(None, labels), None)
    start = next((i for i, line in enumerate(lines) if "%bb.0:" in line), None)
    if not label or start is None:
        raise RecordingError(f"error: llc's output has no label and first block for {name}")
    # Anchored, so that a function named `hi` does not match `op_sel_hi:`.
    yield "-LABEL", "{{^}}" + escape_literal(label[1]) if label[1] else "{{ }}" + label[2]
    first, *code = takewhile(lambda line: not _AFTER_CODE.match(line), lines[start:])
    yield "", "      " + escape_literal(" ".join(first.split()))
    while code and not code[-1].strip():
        code.pop()
    for line in code:
        indent = "   " if line[:1].isspace() else " "
        # The anchor keeps `v2` from matching `v23`, and rejects a stray modifier.
        text = escape_literal(" ".join(line.split())) or "{{^ +}}"
        yield ("-NEXT", indent + text + "{{$}}") if line else ("-EMPTY", "")
