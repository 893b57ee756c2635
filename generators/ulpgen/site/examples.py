"""Examples for an intrinsic's page: the spec's own cases, and hard cases worked in every mode."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from ulpgen.site.calls import DisplayValue, ExampleCall, group_by_result, list_lane_names
from ulpgen.site.drawings import offset_from_ticks
from ulpgen.site.families import IntrinsicFamily, select_example_operation
from ulpgen.site.sections import group_by
from ulpspec.cases import Case, Size, generate_cases
from ulpspec.model.intrinsics import Operation
from ulpspec.oracle.explanation import RoundingExplanation
from ulpspec.oracle.notation import format_decimal, format_hex_number
from ulpspec.oracle.numbers import make_decoder

_MAX_WORKED_EXAMPLES, _MAX_EXPLICIT_EXAMPLES = 5, 24
_CASE_CLASS_PRIORITY = (
    "ties hardest integers cancellation overflow underflow reduction near_exact carry remainders"
    " limits neighbours subnormals inexact exact stated specials"
)
"""The case classes, the most instructive first."""


class ExplicitExample(NamedTuple):
    """A `case` line of the spec, with its doc comment."""

    calls: list[ExampleCall]
    """One call for each rounding mode that gives the same result."""
    doc: str


class Neighbour(NamedTuple):
    """A representable value adjacent to an exact result."""

    value: DisplayValue
    modes: list[str]
    """The rounding modes that select it."""


class RoundingInterval(NamedTuple):
    """The two neighbours of an exact result, and its position between them."""

    lower: Neighbour
    upper: Neighbour
    position: float


class WorkedExample(NamedTuple):
    """A case evaluated in every rounding mode."""

    kind: str
    calls: list[ExampleCall]
    """One for each mode."""
    bits: list[tuple[str, DisplayValue]]
    exact: tuple[str, str] | None
    """In hex and in decimal."""
    between: RoundingInterval | None


def list_explicit_examples(family: IntrinsicFamily) -> list[ExplicitExample]:
    """Return the `case` lines of `family`, each for the most familiar types it applies to."""
    operations = family.first.operations
    rows = []
    for span in dict.fromkeys(case.span for case in family.first.cases):
        types = {case.types for case in family.first.cases if case.span == span}
        operation = select_example_operation(
            [op for op in operations if op.types in types] or operations
        )
        for case in (case for case in operation.cases if case.span == span):
            calls = (ExampleCall(operation, case.operands, mode) for mode in case.roundings)
            rows += [ExplicitExample(group, span.doc) for group in group_by_result(calls)]
    return rows[:_MAX_EXPLICIT_EXAMPLES]


def list_worked_examples(family: IntrinsicFamily) -> list[WorkedExample]:
    """Return one worked example for each of the most instructive case classes of `family`."""
    operation = family.example
    if family.first.cover == ():
        return []
    cases = generate_cases(operation, operation.roundings[0], Size.SAMPLE)
    classes = group_by(cases, lambda case: case.kind.partition(":")[0])
    candidates = (
        _select_worked_example(operation, name, classes[name])
        for name in _CASE_CLASS_PRIORITY.split()
        if name in classes
    )
    return list(
        islice((candidate for candidate in candidates if candidate.exact), _MAX_WORKED_EXAMPLES)
    ) or [_select_worked_example(operation, name, classes[name]) for name in list(classes)[:1]]


def _select_worked_example(operation: Operation, kind: str, cases: Sequence[Case]) -> WorkedExample:
    """Return an example from `cases`, preferring inexact results and short nonzero operands."""
    calls = [ExampleCall.from_operands(operation, case.operands) for case in cases]
    calls.sort(
        key=lambda call: ("0" in call.arguments or "-0" in call.arguments, call.get_text_length())
    )
    return _build_worked_example(
        operation, next(filter(_get_inexact_rounding, calls), calls[0]).operands, kind
    )


def _get_inexact_rounding(call: ExampleCall) -> RoundingExplanation | None:
    """Return the last rounding of the first result of `call`, or None if it is exact."""
    rounded, result = call.explanation.roundings[0], call.results[0].values[0]
    return rounded if rounded and rounded.exact != make_decoder(result.type)(result.bits) else None


def _build_worked_example(
    operation: Operation, operands: tuple[int, ...], kind: str
) -> WorkedExample:
    calls = [ExampleCall(operation, operands, mode) for mode in operation.roundings]
    first, type = calls[0], operation.outputs[0]
    bits = list(zip(list_lane_names(operation), first.values, strict=True))
    bits += [("result", value) for value in first.results[0].values if value.hex]
    if not (rounded := _get_inexact_rounding(first)):
        return WorkedExample(kind, calls, bits, None, None)
    exact = format_hex_number(rounded.exact, type.width + 32), format_decimal(rounded.exact, 20)
    if not rounded.neighbours or rounded.position is None:
        return WorkedExample(kind, calls, bits, exact, None)

    def make_neighbour(encoding: int) -> Neighbour:
        matching_calls = [call for call in calls if call.results[0].outcome.values[0] == encoding]
        names = [call.rounding if len(calls) > 1 else "result" for call in matching_calls]
        return Neighbour(DisplayValue(type, encoding), names)

    lower, upper = map(make_neighbour, rounded.neighbours)
    return WorkedExample(
        kind,
        calls,
        bits,
        exact,
        RoundingInterval(lower, upper, offset_from_ticks(rounded.position)),
    )
