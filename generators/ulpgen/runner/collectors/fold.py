"""Diagnoses a failed folding test. Folding more or fewer calls than expected is not a finding."""

import re
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ulpgen.backends.fold.families import Family, TestFile, list_family_files, list_fold_families
from ulpgen.backends.fold.files import assign_function_names, render_fold_test
from ulpgen.backends.fold.functions import Check, build_fold_function
from ulpgen.backends.fold.known_bugs import explains_fold, find_affected_versions
from ulpgen.backends.fold.values import Call, Mode, compute_allowed_folds
from ulpgen.emit.constant_patterns import to_python_regex
from ulpgen.lit_support.toolchain import Toolchain
from ulpgen.runner.findings import Finding, Reproducer
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.known_bugs import Failure, KnownBug, Stage
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Scalar
from ulpspec.oracle.notation import format_hex_bits
from ulpspec.oracle.results import ValueSet
from ulpspec.syntax.ast import is_name

_TIMEOUT_SECONDS = 60


def collect_fold_findings(catalogue: Catalogue, path: Path, llvm: Toolchain) -> Iterator[Finding]:
    """Yield one finding for each operation and failure kind in the test at `path`.

    `catalogue` is the one that the test was generated from.
    """
    for family in list_fold_families(catalogue):
        if re.fullmatch(rf"{re.escape(family.name)}(\.\d+)?\.ll", path.name):
            for file in list_family_files(family):
                if path.match(f"fold/{file.path}"):
                    yield from _collect_file_findings(family, file, llvm)


def _collect_file_findings(family: Family, file: TestFile, llvm: Toolchain) -> Iterator[Finding]:
    groups: dict[object, list[tuple[Call, Failure, str]]] = {}
    for call, kind, output in _find_failing_calls(family, file.calls, llvm):
        groups.setdefault((call.operation, kind), []).append((call, kind, output))
    for group in groups.values():
        call, kind, output = min(group, key=lambda failure: len(failure[0].lanes))
        rounding = _find_failing_rounding_mode(call, output, llvm.major)
        alternatives = compute_allowed_folds(
            call._replace(mode=Mode(rounding, call.mode.exceptions)), llvm.major
        ).alternatives
        sets = (
            " ".join(map(_format_allowed_values, call.emitted_operation.outputs, lanes))
            for lanes in alternatives
        )
        is_known = file.bug and is_explained(file.bug, call, llvm.major, kind, output)
        source = render_fold_test(replace(family, rules=()), TestFile("", [call]), llvm.major)
        command = f"opt {' '.join(family.opt_options)} < %s | FileCheck %s"
        columns = zip(*(case.operands for case in call.lanes), strict=True)
        operands = [bits for column in columns for bits in column]
        yield Finding(
            test=next(
                name
                for name, candidate in assign_function_names(file.calls).items()
                if candidate is call
            ),
            kind=kind,
            ops=(call.emitted_operation.name,),
            strict=call.subject.constrained,
            stage=Stage.FOLD,
            target=None,
            known=file.bug.name if file.bug and is_known else None,
            reproducer=Reproducer(".ll", source, command),
            rounding=rounding,
            operands=tuple(map(format_hex_bits, call.emitted_operation.inputs, operands)),
            allowed=" or ".join(sets),
            observed=_format_observed(call, kind, output),
            cases=len(group),
        )


def is_explained(bug: KnownBug, call: Call, version: int, kind: Failure, output: str) -> bool:
    """Return whether `bug` explains the failure `kind` of `call` in LLVM `version`.

    `output` is the function's body after folding or, for a crash, the message of opt.
    """
    if version not in find_affected_versions(call, bug):
        return False
    if kind is Failure.CRASH:
        return bug.matches_tool_message(kind, output)
    lost_flags = not all(
        _matches_check(check, output) for check in build_fold_function(call).value[:-1]
    )
    if kind is Failure.WRONG_FLAGS:
        return explains_fold(bug, call, version, None, lost_flags)
    if observed := _parse_result(call, output):
        return explains_fold(bug, call, version, observed, lost_flags)
    # Poison has no bits to test, so only an entry that accepts any value explains it.
    return kind in bug.failures and (not bug.symptom or is_name(bug.symptom, "true"))


def _parse_result(call: Call, body: str) -> list[int] | None:
    """Return the bits of each output of `body`, or None unless all are integer constants."""
    types, text = call.emitted_operation.outputs, body.rpartition("ret ")[2].strip()
    literals = re.findall(r"\bi\d+ (-?\d+|true|false)\b", text) or ["0"] * text.endswith(
        "zeroinitializer"
    )
    if len(literals) == 1 and re.search(r"splat|zeroinitializer", text):
        literals *= len(types)
    if len(literals) != len(types):
        return None
    numbers = (int({"true": "1", "false": "0"}.get(literal, literal)) for literal in literals)
    return [number % (1 << type.width) for number, type in zip(numbers, types, strict=True)]


def _find_failing_calls(
    family: Family, calls: Sequence[Call], llvm: Toolchain
) -> Iterator[tuple[Call, Failure, str]]:
    """Yield each failing call with its failure kind and its folded body or opt's message."""
    result = subprocess.run(
        [llvm.directory / "opt", *family.opt_options],
        input=render_fold_test(family, TestFile("", list(calls))),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=_TIMEOUT_SECONDS,
    )
    if result.returncode and calls[1:]:
        yield from _find_failing_calls(family, calls[: len(calls) // 2], llvm)
        yield from _find_failing_calls(family, calls[len(calls) // 2 :], llvm)
        return
    if result.returncode:
        yield calls[0], Failure.CRASH, result.stderr.strip().partition("\n")[0]
        return
    bodies = dict(re.findall(r"@([\w.]+)\(\).*\{\n((?:  .*\n)+)", result.stdout))
    for name, call in assign_function_names(calls).items():
        *call_checks, value_check = build_fold_function(call, llvm.major).value
        if not _matches_check(value_check, body := bodies.get(name, "")):
            yield call, Failure.WRONG_VALUE, body
        elif not all(_matches_check(check, body) for check in call_checks):
            yield call, Failure.WRONG_FLAGS, body


def _matches_check(check: Check, body: str) -> bool:
    return bool(re.search(to_python_regex(check.pattern), body, re.MULTILINE))


def _find_failing_rounding_mode(call: Call, body: str, llvm_version: int) -> Rounding:
    """Return a rounding mode in which the folded `body` is wrong, for round.dynamic."""
    for rounding in call.roundings:
        static_call = call._replace(mode=Mode(rounding, call.mode.exceptions))
        if not _matches_check(build_fold_function(static_call, llvm_version).value[-1], body):
            return rounding
    return call.roundings[0]


def _format_observed(call: Call, kind: Failure, output: str) -> str:
    if kind is Failure.WRONG_FLAGS:
        return "no flags, because the call was removed"
    if kind is Failure.WRONG_VALUE and (observed := _parse_result(call, output)):
        return " ".join(map(format_hex_bits, call.emitted_operation.outputs, observed))
    return output.strip().rpartition("\n")[2].strip()


def _format_allowed_values(type: Scalar, values: ValueSet) -> str:
    ranges = (
        "..".join(format_hex_bits(type, bits) for bits in dict.fromkeys(r)) for r in values.ranges
    )
    return "|".join(["poison", *ranges] if values.allows_poison else ranges)
