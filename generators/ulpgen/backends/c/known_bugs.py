"""Finds the known bugs that affect a C test."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import filterfalse

from ulpgen.backends.c.programs import list_fatal_failures
from ulpspec.cases import Case
from ulpspec.known_bugs.index import ActiveBug, KnownBugIndex
from ulpspec.known_bugs.symptoms import (
    Evaluation,
    Signature,
    get_operation_signature,
    get_test_signature,
)
from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import KnownBug, Stage, TestConfiguration
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.targets import Target
from ulpspec.model.types import Scalar, Type
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Outcome
from ulpspec.syntax.ast import is_name

BugMatcher = Callable[[Sequence[int], Outcome], tuple[KnownBug, ...]]

STRICT_C = TestConfiguration(Stage.C, 0, strict=True, dynamic=True, exceptions="strict")


def describe_bug(bug: KnownBug) -> str:
    """Return the description of `bug`, the rule that it violates and its link."""
    return " ".join([bug.span.doc, f"The rule: {bug.rule}.", bug.link or ""])


def list_witness_cases(bug: KnownBug, operation: Operation) -> list[Case]:
    """Return the witness of `bug` as a case, if it calls `operation`.

    The bug's test then does not depend on which cases are sampled.
    """
    if not (witness := bug.witness) or witness.callee_name != operation.name:
        return []
    operands = sum(map(encode_literal_lanes, witness.arguments, operation.parameters), ())
    return [Case(operands, "witness", witness.span)]


def find_blocking_bugs(
    operations: Sequence[Operation], bugs: Iterable[KnownBug], test: str = ""
) -> tuple[KnownBug, ...]:
    """Return the `bugs` that prevent `test`, or one of `operations`, from building or running."""
    return tuple(
        bug
        for bug in filter(list_fatal_failures, bugs)
        if bug.matches_operation([test])
        or any(_select_bugs([bug], op, STRICT_C) for op in operations)
    )


@lru_cache(maxsize=4096)
def find_matching_bugs(
    operation: Operation, rounding: Rounding, bugs: tuple[KnownBug, ...]
) -> BugMatcher:
    """Return a function from operands and their outcome to the `bugs` that may affect it."""
    scalar = operation.with_lanes(None)
    index = _select_bugs(
        filterfalse(list_fatal_failures, bugs), operation, STRICT_C._replace(rounding=rounding)
    )
    match_scalar = _make_bug_matcher(index, get_operation_signature(scalar))
    if not (index and (lanes := operation.lanes)):
        return match_scalar
    evaluate = make_oracle(scalar, Environment(rounding))

    def match_any_lane(operands: Sequence[int], _: Outcome) -> tuple[KnownBug, ...]:
        columns = (operands[lane::lanes] for lane in range(lanes))
        return tuple(bug for column in columns for bug in match_scalar(column, evaluate(column)[0]))

    return match_any_lane


@lru_cache(maxsize=64)
def find_matching_statement_bugs(
    test: str,
    variables: tuple[tuple[str, Type], ...],
    outputs: tuple[Scalar, ...],
    rounding: Rounding,
    bugs: tuple[KnownBug, ...],
) -> BugMatcher:
    """Return a matcher like that of `find_matching_bugs`, for `bugs` that name `test`.

    Their conditions refer to the statement's `variables`.
    """
    configuration = STRICT_C._replace(rounding=rounding)
    index = KnownBugIndex((bug, configuration) for bug in filterfalse(list_fatal_failures, bugs))
    return _make_bug_matcher(index.filter_by_name(test), get_test_signature(variables, outputs))


def _make_bug_matcher(index: KnownBugIndex, signature: Signature) -> BugMatcher:
    def match_case(operands: Sequence[int], outcome: Outcome) -> tuple[KnownBug, ...]:
        evaluation = Evaluation(signature, (*operands, *outcome.values), outcome.flags)
        return tuple(bug for bug, _ in index.find_triggered_bugs(evaluation))

    return match_case if index else lambda operands, outcome: ()


def is_excess_precision_bug(bug: KnownBug) -> bool:
    """Return whether the condition of `bug` refers to `excess_precision`."""
    nodes = bug.condition.walk() if bug.condition else ()
    return any(is_name(node, "excess_precision") for node in nodes)


@lru_cache(maxsize=256)
def ignores_pragmas(bug: KnownBug, operation: Operation, target: Target) -> bool:
    """Return whether `bug` affects the conversion `operation` only for excess precision."""
    zeros = (0,) * (len(operation.inputs) + len(operation.outputs))
    evaluation = Evaluation(get_operation_signature(operation.with_lanes(None)), zeros, 0)
    index = _select_bugs([bug], operation, STRICT_C)
    is_triggered = [
        any(index.replace_configuration(excess_precision=excess).find_triggered_bugs(evaluation))
        for excess in (False, True)
    ]
    return is_triggered == [False, True] and (not bug.targets or target.name in bug.targets)


def _select_bugs(
    bugs: Iterable[KnownBug], operation: Operation, configuration: TestConfiguration
) -> KnownBugIndex:
    """Return the `bugs` that match `operation`, assuming a compiler and a target that have each.

    One program serves every compiler and target: config.h distinguishes them.
    """
    names = [operation.with_lanes(None).name]
    entries: list[ActiveBug] = []
    for bug in bugs:
        llvm, target = next(iter(bug.versions), 0), next(iter(bug.targets), None)
        assumed = configuration._replace(llvm=llvm, target=target, lanes=operation.lanes or 1)
        entries += KnownBugIndex.select_bugs([bug], names, assumed).entries
    return KnownBugIndex(entries)
