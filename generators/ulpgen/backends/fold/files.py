"""Renders a folding test for lit and FileCheck."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ulpgen.backends.fold.expectations import (
    FoldExpectation,
    get_fold_expectation,
    list_rule_versions,
)
from ulpgen.backends.fold.families import Family, TestFile
from ulpgen.backends.fold.functions import (
    Check,
    FoldFunction,
    build_fold_function,
    format_function_name,
)
from ulpgen.backends.fold.known_bugs import find_affected_versions
from ulpgen.backends.fold.values import Call
from ulpgen.emit.ir_declarations import UNKNOWN_INTRINSIC_PATTERN
from ulpgen.emit.templates import render_template
from ulpspec.model.versions import ALL_VERSIONS, VersionSet
from ulpspec.oracle.relaxations import list_version_boundaries


class CheckedFunction(NamedTuple):
    """A named test function with its FileCheck directives."""

    name: str
    function: FoldFunction
    checks: dict[str, list[Check]]
    """By prefix."""


def assign_function_names(calls: Sequence[Call]) -> dict[str, Call]:
    """Return `calls` keyed by unique function names."""
    names, name_counts = {}, Counter[str]()
    for call in calls:
        name_counts[name := format_function_name(call)] += 1
        names[f"{name}.{name_counts[name]}" if name_counts[name] > 1 else name] = call
    return names


def render_fold_test(family: Family, file: TestFile, upstream: int | None = None) -> str:
    """Return the text of `file`. With `upstream`, it checks only that LLVM version."""
    subject, bug = file.calls[0].subject, file.bug
    # No rule should specify a version with the bug, and no fixed version is known.
    rules = () if bug else family.rules
    llvm_versions = [upstream] if upstream else list_rule_versions(rules, family.since)
    functions = []
    for name, call in assign_function_names(file.calls).items():
        fold_function = build_fold_function(call, upstream or 0)
        checks = _group_checks_by_prefix(
            fold_function,
            {n: get_fold_expectation(call, rules, n) for n in llvm_versions},
            upstream,
        )
        for version in () if upstream else list_version_boundaries(call.operation):
            if (version_checks := build_fold_function(call, version).value) != fold_function.value:
                checks[f"SINCE{version}"] = version_checks
        functions.append(CheckedFunction(name, fold_function, checks))
    used_prefixes = {
        prefix for checked in functions for prefix, checks in checked.checks.items() if checks
    }
    runs: dict[str, list[int]] = {}
    for version in llvm_versions:
        if prefixes := [
            prefix for prefix in ("KNOWN", f"LLVM{version}") if prefix in used_prefixes
        ]:
            runs.setdefault(",".join(prefixes), []).append(version)
    return render_template(
        "backends/fold/test.ll.j2",
        family=family,
        subject=subject,
        rules=rules,
        bug=bug,
        failing=(
            _list_xfail_features(find_affected_versions(file.calls[0], bug), upstream)
            if bug
            else []
        ),
        upstream=upstream,
        runs=runs,
        boundaries=sorted(p.removeprefix("SINCE") for p in used_prefixes if p.startswith("SINCE")),
        unknown_intrinsic=UNKNOWN_INTRINSIC_PATTERN,
        functions=functions,
        declarations=sorted(
            {line for checked in functions for line in checked.function.declarations}
        ),
    )


def _group_checks_by_prefix(
    fold_function: FoldFunction, expectations: dict[int, FoldExpectation], upstream: int | None
) -> dict[str, list[Check]]:
    if upstream:
        return {"CHECK": fold_function.verdicts[expectations[upstream]] or fold_function.value}
    prefixes = {f"LLVM{version}": expected for version, expected in expectations.items()}
    if len(set(expectations.values())) == 1:
        prefixes = {"KNOWN": prefixes.popitem()[1]}
    return {p: fold_function.verdicts[expected] for p, expected in prefixes.items()} | {
        "ANY": fold_function.value
    }


def _list_xfail_features(affected: VersionSet, upstream: int | None) -> list[str]:
    """Return the lit features under which the test of a known bug fails."""
    if upstream:
        return ["*"] * (upstream in affected)
    return ["*"] if affected == ALL_VERSIONS else [f"llvm-{version}" for version in affected]
