"""Records opt's output for one file of folding tests."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from ulpgen.backends.codegen.filecheck import escape_literal
from ulpgen.build_system.jobs import File
from ulpgen.record.tools import RecordingError, ToolRunner, check_intrinsics, make_skipped_result

_FUNCTION = re.compile(r"^(define [^\n]*?@([\w.]+)\([^\n]*\n)(.*?)^\}", re.MULTILINE | re.DOTALL)
_PASS_DIRECTORIES = {"instsimplify": "InstSimplify", "instcombine": "InstCombine"}
_MAX_REPORTED_ERRORS = 10


def record_folding(file: File, tools: ToolRunner) -> Callable[[], File]:
    """Start opt on `file`, and return a function that waits for the recorded file.

    `file` has one RUN line, and CHECK lines that accept the oracle's results.
    """
    [command] = re.findall(r"^; RUN: (opt .*) < %s", file.text, re.MULTILINE)
    [pass_name] = re.findall(r"-passes=(\S+)", command)
    path = PurePosixPath(file.path).relative_to("llvm/fold")
    name = f"Transforms/{_PASS_DIRECTORIES.get(pass_name, pass_name)}/{path}"
    if re.search(r"^; XFAIL:", file.text, re.MULTILINE):
        return make_skipped_result(f"{name}: shows a known bug")
    for backend in re.findall(r"^; REQUIRES: (\w+)-registered-target", file.text, re.MULTILINE):
        if backend not in tools.backends:
            return make_skipped_result(f"{name}: this LLVM has no {backend} back end")
    return tools.pool.submit(
        _record_file, name, command, file.text, tools.save_test(file.text), tools
    ).result


def _record_file(name: str, command: str, text: str, test: Path, tools: ToolRunner) -> File:
    output = tools.compile_test(name, command.split(), test)
    check_intrinsics(name, output)
    bodies = {function: body for _, function, body in _FUNCTION.findall(output)}
    test.with_suffix(".out").write_text(output, "utf-8")
    if error_text := tools.run_filecheck(test, test.with_suffix(".out"), ["CHECK"]):
        raise RecordingError(_format_check_errors(name, text, error_text, bodies) or error_text)

    def insert_full_checks(function: re.Match[str]) -> str:
        code = (line for line in function[3].splitlines() if not line.startswith("; CHECK"))
        lines = [
            f"; CHECK-LABEL: @{function[2]}(",
            *_generate_check_lines(bodies[function[2]]),
            ";",
            *code,
            "}",
        ]
        return function[1] + "\n".join(lines)

    return File(name, tools.upgrade_ir(_FUNCTION.sub(insert_full_checks, text)))


def _generate_check_lines(body: str) -> Iterator[str]:
    """Yield a CHECK-NEXT line for each line of `body`.

    Values become FileCheck variables, as with LLVM's update_test_checks.py.
    """
    variables: dict[str, str] = {}

    def substitute_variable(value: re.Match[str]) -> str:
        if value[1] in variables:
            return f"[[{variables[value[1]]}]]"
        name = re.sub(r"^(?=\d)", "TMP", value[1].upper().replace(".", "_"))
        while name in variables.values():
            name += "_"
        variables[value[1]] = name
        return f"[[{name}:%.*]]"

    for line in body.splitlines():
        text = re.sub(r"%([\w.]+)", substitute_variable, escape_literal(line.strip()))
        yield "; CHECK-NEXT:    " + re.sub(r"#\d+$", "#{{[0-9]+}}", text) + "{{$}}"


def _format_check_errors(name: str, test: str, error_text: str, bodies: dict[str, str]) -> str:
    lines, reports = test.split("\n"), []
    for line_number in map(
        int, re.findall(r"\.ll:(\d+):\d+: error:", error_text)[:_MAX_REPORTED_ERRORS]
    ):
        header_index = max(i for i in range(line_number) if lines[i].startswith("define"))
        comment_index = max(i for i in range(header_index) if not lines[i]) + 1
        [function] = re.findall(r"@([\w.]+)\(", lines[header_index])
        reports += [
            f"{name}: error: opt does not give what the spec allows for {function}",
            *(f"  {line[2:]}" for line in lines[comment_index:header_index]),
            f"  expected: {lines[line_number - 1].partition(': ')[2].strip()}",
            "  opt gave:",
            *(f"  {line}" for line in bodies.get(function, "").splitlines()),
        ]
    return "\n".join(reports)
