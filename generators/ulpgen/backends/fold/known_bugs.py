"""Finds the calls that trigger a known bug."""

from collections.abc import Iterator, Sequence

from ulpgen.backends.fold.values import Call, Mode, Subject, compute_allowed_folds
from ulpspec.cases import Case
from ulpspec.known_bugs.index import KnownBugIndex
from ulpspec.known_bugs.symptoms import (
    Evaluation,
    FlagDeviation,
    WrongValue,
    evaluate_operation,
    get_dependent_flags,
    get_operation_signature,
    match_flags,
)
from ulpspec.model.bodies import Compute
from ulpspec.model.known_bugs import KnownBug, Stage, TestConfiguration
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.versions import ALL_VERSIONS, MAX_VERSION, VersionSet
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.literals import encode_literal_lanes


def find_affected_versions(call: Call, bug: KnownBug) -> VersionSet:
    """Return the LLVM versions in which `call` triggers `bug`."""
    versions = bug.affected_versions or (ALL_VERSIONS.first, MAX_VERSION)
    return VersionSet.from_versions(
        [n for n in versions if any(_triggers_bug(call, case, bug, n) for case in call.lanes)]
    )


def _triggers_bug(call: Call, case: Case, bug: KnownBug, version: int) -> bool:
    affected, unaffected = set[Evaluation](), set[Evaluation]()
    for rounding in call.roundings:
        if index := _select_bug(bug, call, rounding, version):
            *values, flags = call.get_condition_values(case, rounding)
            evaluation = Evaluation(get_operation_signature(call.operation), tuple(values), flags)
            (affected if any(index.find_triggered_bugs(evaluation)) else unaffected).add(evaluation)
    # One constant serves all modes: if it is correct in one, it is in all with the same result.
    return bool(affected - unaffected)


def _select_bug(bug: KnownBug, call: Call, rounding: Rounding, version: int) -> KnownBugIndex:
    configuration = TestConfiguration(
        Stage.FOLD,
        version,
        strict=call.subject.constrained,
        rounding=rounding,
        dynamic=not call.mode.rounding,
        exceptions=call.mode.exceptions or "none",
        lanes=len(call.lanes),
        constant=True,
    )
    return KnownBugIndex.select_bugs([bug], [call.operation.name], configuration)


def explains_fold(
    bug: KnownBug, call: Call, version: int, observed: Sequence[int] | None, lost_flags: bool
) -> bool:
    """Return whether `bug` explains how the single-lane `call` folded, in some rounding mode.

    `observed` holds the bits of each output; it is None if the result is correct. `lost_flags` is
    true if the call was removed although it must raise a flag.
    """
    for rounding in call.roundings:
        index = _select_bug(bug, call, rounding, version)
        operands, outputs = call.lanes[0].operands, call.operation.outputs
        evaluation = evaluate_operation(call.operation, operands, Environment(rounding))
        lost = evaluation.flags * lost_flags
        for lanes in compute_allowed_folds(
            call._replace(mode=Mode(rounding, call.mode.exceptions))
        ).alternatives:
            wrong_values = [
                WrongValue(type, bits, values.bounds)
                for type, bits, values in zip(outputs, observed or (), lanes, strict=False)
                if not values.contains(bits)
            ]
            flag_deviations = list(index.list_flag_deviations(evaluation))
            flag_deviations += (
                FlagDeviation(bug, 0, get_dependent_flags(wrong_value))
                for wrong_value in wrong_values
            )
            if (
                (wrong_values if observed else lost)
                and all(index.match_value(evaluation, wrong_value) for wrong_value in wrong_values)
                and (not lost or match_flags(flag_deviations, 0, lost))
            ):
                return True
    return False


def list_witness_calls(subjects: Sequence[Subject], bug: KnownBug) -> Iterator[Call]:
    """Yield the witness of `bug` as a call, in each mode in which it triggers the bug."""
    for subject in subjects:
        if bug.witness and bug.witness.callee_name == subject.operation.name:
            operands = sum(
                map(encode_literal_lanes, bug.witness.arguments, subject.operation.parameters), ()
            )
            lanes = (Case(operands, "stated", bug.witness.span),)
            calls = (Call(subject, mode, lanes) for mode in subject.modes)
            yield from (call for call in calls if find_affected_versions(call, bug))


def list_expansion_calls(call: Call) -> Iterator[Call]:
    """Yield each scalar step in the expansion of `call`, with operands it may receive."""
    if not (body := call.subject.expansion):
        return
    environment = Environment(call.roundings[0])
    for index, step in enumerate(body.steps):
        if isinstance(step, Compute) and not step.operation.lanes:
            body_prefix = body.replace_steps(body.steps[:index], step.operands)
            evaluate = make_body_oracle(body_prefix, environment, call.subject.constrained)
            operands = tuple(lane.bounds[0] for lane in evaluate(call.lanes[0].operands).lanes)
            subject = Subject(
                step.operation, step.get_form(call.subject.constrained), step.expansion
            )
            inner_call = Call(subject, call.mode, (call.lanes[0]._replace(operands=operands),))
            yield inner_call
            yield from list_expansion_calls(inner_call)
