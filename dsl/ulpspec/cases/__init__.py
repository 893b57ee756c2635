"""Generates the test inputs of an operation.

A case's kind is the name of its input class, as written in `cover`, optionally followed by a colon
and a detail.
"""

from enum import StrEnum, auto
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ulpspec.cases.operand_domains import ClassifiedInputs
from ulpspec.cases.plan import CasePlan, merge_cases
from ulpspec.cases.pools import get_interesting_values
from ulpspec.cases.seeded_random import select_evenly_spaced
from ulpspec.cases.selection import select_nan_cases, select_sample_cases, select_small_cases
from ulpspec.cases.target_results import RoundingBoundary, get_rounding_boundary
from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import is_name, select_nodes

__all__ = ["CLASSES", "Case", "Size", "check_cover", "generate_cases", "get_interesting_values"]

CLASSES = {
    "specials": "an operand",
    "exact": "a rounding whose result can be exact",
    "near_exact": "a rounding whose result can be inexact",
    "inexact": "a rounding whose result can be inexact",
    "ties": "a result that can fall near the middle of two numbers",
    "carry": "an inexact result just below a power of two",
    "overflow": "a result that can pass the largest number",
    "underflow": "a result that can fall below the smallest normal number",
    "cancellation": "a rounded sum of two terms, as in a + b or a * b + c",
    "alignment": "a rounded sum of two terms, as in a + b or a * b + c",
    "subnormals": "a single floating-point operand, or basic arithmetic",
    "lengths": "a single integer operand",
    "integers": "`integral`, `isinteger` or `isodd` of an operand",
    "limits": "a comparison with a constant, a domain with an edge, or `scale`",
    "neighbours": "a comparison of two operands",
    "remainders": "`rem` of two operands",
    "reduction": "`sin`, `cos` or `tan` of an operand",
    "hardest": "an elementary function of one operand with at most 11 bits of precision",
    "patterns": "an operand with more values than the other classes hold",
    "random": "an operand with more values than the other classes hold",
}
"""Each class, with what an intrinsic needs for it to have any cases."""

EXHAUSTIVE_BITS = 16
DEEP_SCALE = 16


class Size(StrEnum):
    """The size of a case set."""

    SMALL = auto()
    """The size for readable files: the explicit cases and one or two dozen of distinct kinds."""
    SAMPLE = auto()
    """The size for tables in programs: up to about 100 cases, from every class."""
    DEFAULT = auto()
    """The size for execution tests and test vectors."""
    DEEP = auto()
    """The largest size, which is exhaustive if the operands total 16 bits."""


class Case(NamedTuple):
    """One test input, with its kind and its source location."""

    operands: tuple[int, ...]
    """The bits of each of `operation.inputs`."""
    kind: str
    """The input class name and an optional detail: `ties: just above`."""
    span: Span
    """The `case` line, or else the intrinsic."""


def check_cover(intrinsic: Intrinsic) -> None:
    """Raise `SpecError` if the `cover` of `intrinsic` names an unknown or empty class."""
    if not intrinsic.cover:
        return
    for node in intrinsic.cover:
        if not is_name(node, *CLASSES, "all"):
            raise SpecError(
                node.span,
                format_unknown_name_error("input class", node.span.text, [*CLASSES, "all"]),
            )
    missing = {node.text: node for node in intrinsic.cover if is_name(node, *CLASSES)}
    for operation in select_evenly_spaced(intrinsic.operations, 16):
        if missing:
            plan = _get_case_plan(operation, 1)
            for kind in {
                *plan.shared_cases.values(),
                *plan.generate_boundary_cases(RoundingBoundary.TIES).values(),
            }:
                missing.pop(kind.partition(":")[0], None)
    for name, node in missing.items():
        reason = f"it needs {CLASSES[name]}; remove it, or state such inputs with `case`"
        raise SpecError(node.span, f"'{name}' has no cases for {intrinsic.name}: {reason}")


@lru_cache(maxsize=256)
def generate_cases(operation: Operation, rounding: Rounding, size: Size) -> tuple[Case, ...]:
    """Return distinct, deterministic inputs for an `operation` without `lanes`.

    The explicit cases come first. Each `size` includes every case of the smaller sizes.
    """
    explicit = {
        case.operands: Case(case.operands, "stated", case.span)
        for case in operation.cases
        if rounding in case.roundings or not operation.intrinsic.roundings
    }
    if size in (Size.SMALL, Size.SAMPLE):
        derived = _derive_cases(operation, RoundingBoundary.TIES, size)
    else:
        derived = _generate_complete_cases(operation, rounding, size)
    return (*explicit.values(), *[case for case in derived if case.operands not in explicit])


def _generate_complete_cases(
    operation: Operation, rounding: Rounding, size: Size
) -> tuple[Case, ...]:
    """Return the cases for the mode's boundary, plus one per uncovered sticky bit depth."""
    derived = _derive_cases(operation, get_rounding_boundary(rounding), size)
    added, redundant = _get_case_plan(operation, 1).get_completion(rounding, size is Size.DEEP)
    if not added:
        return derived
    cases = {case.operands: case for case in derived if case.operands not in redundant}
    names = _get_cover_names(operation)
    for row, kind in added.items():
        if row not in cases and (not names or kind.partition(":")[0] in names):
            cases[row] = Case(row, kind, operation.intrinsic.span)
    return tuple(cases.values())


_get_case_plan = lru_cache(maxsize=64)(CasePlan)


@lru_cache(maxsize=256)
def _derive_cases(operation: Operation, boundary: RoundingBoundary, size: Size) -> tuple[Case, ...]:
    plan = _get_case_plan(operation, 1)
    if size is Size.SMALL:
        cases = select_small_cases(operation, _filter_by_cover(operation, plan.shared_cases))
    elif size is Size.SAMPLE:
        small_rows = (case.operands for case in _derive_cases(operation, boundary, Size.SMALL))
        cases = _filter_by_cover(operation, plan.shared_cases)
        cases = select_sample_cases(cases, [*small_rows, *select_nan_cases(operation, cases)])
    else:
        cases = _filter_by_cover(
            operation, merge_cases([plan.shared_cases, plan.generate_boundary_cases(boundary)])
        )
    if size is Size.DEEP:
        deep_plan = _get_case_plan(operation, DEEP_SCALE)
        deep_cases = _filter_by_cover(
            operation,
            merge_cases([deep_plan.shared_cases, deep_plan.generate_boundary_cases(boundary)]),
        )
        cases = merge_cases(
            [cases, deep_cases, plan.substitute_immediates(_enumerate_all_inputs(operation))]
        )
    span, new = operation.intrinsic.span, tuple.__new__  # much quicker than calling Case
    return tuple([new(Case, (row, kind, span)) for row, kind in cases.items()])


def _get_cover_names(operation: Operation) -> set[str]:
    """Return the class names in `cover`, or an empty set if it allows all."""
    names = {node.text for node in select_nodes(operation.intrinsic.cover or (), ast.Name)}
    return set() if "all" in names else names


def _filter_by_cover(operation: Operation, cases: ClassifiedInputs) -> ClassifiedInputs:
    """Return the `cases` in the classes that `cover` lists, or else the special values."""
    if not (names := _get_cover_names(operation)):
        return cases
    selected = {row: kind for row, kind in cases.items() if kind.partition(":")[0] in names}
    return selected or {row: kind for row, kind in cases.items() if kind.startswith("specials")}


def _enumerate_all_inputs(operation: Operation) -> ClassifiedInputs:
    types = operation.inputs
    if sum(type.width for type in types) > EXHAUSTIVE_BITS:
        return {}
    pools = (
        [
            b
            for b in range(1 << t.width)
            if not isinstance(t, Format) or t.from_rank(t.to_rank(b)) == b & ~t.sign_bit
        ]
        for t in types
    )
    return dict.fromkeys(product(*pools), "exhaustive")
