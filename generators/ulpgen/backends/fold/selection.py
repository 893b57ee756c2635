"""Selects a small, representative set of calls for one file."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice

from ulpgen.backends.fold.expectations import (
    FoldExpectation,
    get_fold_expectation,
    list_rule_versions,
)
from ulpgen.backends.fold.values import Call, Mode, Subject, compute_call_outcomes
from ulpspec.cases import Case, Size, generate_cases
from ulpspec.model.folding import FoldRule
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import INEXACT, Exceptions, Rounding
from ulpspec.model.types import Format
from ulpspec.oracle.notation import format_hex_float

_GENERATED_CASES_PER_FILE = 120
"""How many generated cases the operations of a file share among them."""
_MIN_CASES_PER_OPERATION = 1
"""All that an operation gets if no known version folds it. It waits for a version that does."""
_MODE_STRIDE = 7
"""Neighbouring modes differ little. Steps of this size still visit each of them."""


def select_calls(subjects: Sequence[Subject], rules: Sequence[FoldRule]) -> list[Call]:
    """Return the calls that test `subjects` under `rules`.

    The operation with the most common types is tested in every mode; the others cycle through the
    modes.
    """
    primary = max(subjects, key=_rank_primary_candidate)
    # A rule with `lanes` may govern only some members of the family.
    vectorized = [primary, subjects[0]] + [
        next((s for s in subjects if rule.applies_to(s.operation.intrinsic, s.form)), primary)
        for rule in rules
        if rule.lanes
    ]
    calls: list[Call] = []
    for index, subject in enumerate(subjects):
        if not (modes := subject.modes):
            continue
        mode_cycle = islice(cycle(modes), index, None, _MODE_STRIDE)
        sample = (
            Call(subject, modes[0], (case,)) for case in _get_small_cases(subject.operation)[:4]
        )
        folds = any(_may_fold(call, rules) for call in sample)
        case_count = max(
            _MIN_CASES_PER_OPERATION, _GENERATED_CASES_PER_FILE // len(subjects) if folds else 0
        )
        scalars = [
            *_select_explicit_calls(subject, mode_cycle),
            *_select_generated_calls(subject, mode_cycle, index, case_count),
        ]
        if subject is primary:
            calls += _select_calls_for_all_modes(subject, folds)
        calls += scalars
        if scalars and subject in vectorized:
            calls += _select_vector_calls(scalars, rules)
    unique: dict[object, Call] = {}
    for call in calls:
        unique.setdefault((call.operation, call.mode, *(c.operands for c in call.lanes)), call)
    return list(unique.values())


def _rank_primary_candidate(subject: Subject) -> tuple[int, ...]:
    widths = [type.width for type in subject.operation.types]
    return widths.count(64) + widths.count(32), len(subject.operation.cases), widths.count(64)


def _may_fold(call: Call, rules: Sequence[FoldRule]) -> bool:
    rule_versions = list_rule_versions(rules, call.subject.since)
    return not rule_versions or any(
        get_fold_expectation(call, rules, n) is not FoldExpectation.NOT_FOLDED
        for n in rule_versions
    )


def _get_small_cases(operation: Operation) -> Sequence[Case]:
    return generate_cases(operation, operation.roundings[0], Size.SMALL)


def _select_explicit_calls(subject: Subject, mode_cycle: Iterator[Mode]) -> Iterator[Call]:
    """Yield a call for each `case` line in each rounding mode that it names, or else in one."""
    for explicit_case in subject.operation.cases:
        lanes = (Case(explicit_case.operands, "stated", explicit_case.span),)
        if explicit_case.roundings == subject.operation.roundings:
            yield Call(subject, next(mode_cycle), lanes)
            continue
        for mode in subject.modes:
            if mode.rounding in explicit_case.roundings and mode.exceptions in (
                None,
                Exceptions.IGNORE,
            ):
                yield Call(subject, mode, lanes)


def _select_generated_calls(
    subject: Subject, mode_cycle: Iterator[Mode], offset: int, count: int
) -> Iterator[Call]:
    """Yield up to `count` evenly spaced cases. `offset` varies them between operations."""
    cases = [case for case in _get_small_cases(subject.operation) if case.kind != "stated"]
    for index in range(count := min(count, len(cases))):
        case_index = (offset + index * len(cases) // count) % len(cases)
        yield Call(subject, next(mode_cycle), (cases[case_index],))


def _select_calls_for_all_modes(subject: Subject, folds: bool) -> Iterator[Call]:
    """Yield one case of each kind that folding may distinguish, in each relevant mode."""
    operation, kinds = subject.operation, dict[tuple[int, str], Case]()
    for case in sorted(_get_small_cases(operation), key=lambda case: case.kind != "stated"):
        flags = compute_call_outcomes(operation, operation.roundings[0], case.operands)[0].flags
        kinds.setdefault((flags, _classify_special_operands(operation, case)), case)
    ordinary = [kind for kind in ((0, ""), (INEXACT, "")) if kind in kinds]
    for kind in kinds if folds else ordinary[-1:]:
        for mode in subject.modes:
            if kind in ordinary or mode.rounding in (Rounding.NEAREST, None):
                yield Call(subject, mode, (kinds[kind],))


def _classify_special_operands(operation: Operation, case: Case) -> str:
    """Return the first of "snan", "nan" and "inf" among the operands, or "" if all are finite."""
    pairs = zip(operation.inputs, case.operands, strict=True)
    text = " ".join(
        format_hex_float(type, bits) for type, bits in pairs if isinstance(type, Format)
    )
    return next((word for word in ("snan", "nan", "inf") if word in text), "")


def _select_vector_calls(scalars: Sequence[Call], rules: Sequence[FoldRule]) -> Iterator[Call]:
    """Yield for each lane count a vector whose lanes all fold, and one with arbitrary lanes."""
    intrinsic, form = scalars[0].operation.intrinsic, scalars[0].subject.form
    for count in sorted(
        {n for rule in rules if rule.applies_to(intrinsic, form) for n in rule.lanes}
    ):
        base_call = scalars[count % len(scalars)]
        cases = [_copy_immediates(call, base_call) for call in scalars]
        foldable_cases = [
            case for case in cases if _may_fold(base_call._replace(lanes=(case,)), rules)
        ]
        for pool in filter(None, (foldable_cases, cases[::-1])):
            yield base_call._replace(lanes=tuple(islice(cycle(pool), count)))


def _copy_immediates(call: Call, base_call: Call) -> Case:
    """Return the case of `call` with the immediates of `base_call`.

    An immediate stays scalar, so all lanes must agree on it.
    """
    [case], [base_case], slots = call.lanes, base_call.lanes, call.operation.intrinsic.parameters
    operands = ((base_case if slot.immediate else case).operands[i] for i, slot in enumerate(slots))
    return case._replace(operands=tuple(operands))
