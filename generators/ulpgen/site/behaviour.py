"""Finds an example call for each cause of a flag, and for each nondeterministic rule."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ulpgen.site.calls import ExampleCall
from ulpgen.site.families import IntrinsicFamily
from ulpgen.site.formulas import format_condition
from ulpgen.site.specials import generate_special_calls
from ulpspec.cases import Size, generate_cases
from ulpspec.model.intrinsics import Nondeterminism, Rule
from ulpspec.model.modes import FLAGS, OVERFLOW, UNDERFLOW

_UNSPECIFIED = frozenset({Nondeterminism.ANY, Nondeterminism.POISON})
_MAX_TYPE_COMBINATIONS = 64


class FlagCause(NamedTuple):
    """A reason for raising a flag, with an example call."""

    flag: str
    reason: str
    """In the notation of doc comments."""
    call: ExampleCall


class NondeterministicRule(NamedTuple):
    """A rule that allows several outcomes, with an example call if one was found."""

    rule: Rule
    call: ExampleCall | None


class Behaviour(NamedTuple):
    """The flags that an intrinsic raises, and its nondeterminism."""

    causes: list[FlagCause]
    choices: list[NondeterministicRule]
    makes_nans: bool

    @property
    def raised_flags(self) -> list[str]:
        return list(dict.fromkeys(cause.flag for cause in self.causes))

    @property
    def unraised_flags(self) -> list[str]:
        return [flag for flag in FLAGS if flag not in self.raised_flags]


def list_example_calls(family: IntrinsicFamily) -> list[ExampleCall]:
    """Return candidate calls for `family`: explicit cases first, then the others by length."""
    operation = family.example
    explicit_operands = [
        c.operands for c in operation.cases if operation.roundings[0] in c.roundings
    ]
    other_calls = list(generate_special_calls(operation))
    if family.first.cover != ():
        cases = generate_cases(operation, operation.roundings[0], Size.SAMPLE)
        other_calls += [ExampleCall.from_operands(operation, case.operands) for case in cases]
    other_calls.sort(key=ExampleCall.get_text_length)
    return [
        *(ExampleCall.from_operands(operation, operands) for operands in explicit_operands),
        *other_calls,
    ]


def analyze_behaviour(family: IntrinsicFamily, calls: Sequence[ExampleCall]) -> Behaviour:
    """Return the flag causes and nondeterministic rules of `family`, with example `calls`."""
    nondeterministic_calls = {
        call.explanation.rule.span: call
        for call in reversed(calls)
        if _is_nondeterministic_call(call)
    }
    rules = [rule for rule in family.first.rules if _is_nondeterministic_rule(rule)]
    return Behaviour(
        _find_flag_causes(family, calls),
        [NondeterministicRule(rule, nondeterministic_calls.get(rule.span)) for rule in rules],
        any(
            Nondeterminism.NAN in result.outcome.freedoms
            for call in calls
            for result in call.results
        ),
    )


def _find_flag_causes(family: IntrinsicFamily, calls: Sequence[ExampleCall]) -> list[FlagCause]:
    # A conversion may overflow in one format and never in another.
    is_conversion = len(family.example.inputs) == 1 < len(family.example.types)
    other_operations = family.first.operations[:_MAX_TYPE_COMBINATIONS] if is_conversion else ()
    causes: dict[tuple[str, str], FlagCause] = {}
    for call in chain(calls, *map(generate_special_calls, other_operations)):
        for flag in call.results[0].required:
            # Explaining is slow, and one example of inexact is sufficient.
            allows_repeats = flag != "inexact" and call.operation == family.example
            if allows_repeats or all(flag != seen_flag for seen_flag, _ in causes):
                reason = _describe_flag_cause(call, flag)
                causes.setdefault((flag, reason), FlagCause(flag, reason, call))
    return sorted(causes.values(), key=lambda cause: -FLAGS[cause.flag])


def _describe_flag_cause(call: ExampleCall, flag: str) -> str:
    rule = call.explanation.rule
    if rule.alternatives[0].raises & FLAGS[flag]:
        return (
            f"`{format_condition(rule, call.operation.intrinsic)}`"
            if rule.condition
            else "the last rule applies"
        )
    reason = call.explanation.causes[flag]
    is_range_flag = FLAGS[flag] & (OVERFLOW | UNDERFLOW)
    return re.sub(r"\bit\b", "the value", reason, count=1) if is_range_flag else reason


def _is_nondeterministic_call(call: ExampleCall) -> bool:
    outcome = call.results[0].outcome
    unspecified = _UNSPECIFIED.intersection(outcome.freedoms)
    return bool(len(call.results) > 1 or outcome.optional or unspecified)


def _is_nondeterministic_rule(rule: Rule) -> bool:
    first, *others = rule.alternatives
    return bool(others or first.optional or _UNSPECIFIED.intersection(first.nondeterminisms))
