"""Derives from an operation's semantics which input classes apply, and the effort for each."""

from collections.abc import Iterable, Iterator
from functools import cached_property

from ulpspec.cases import operands
from ulpspec.cases.operand_domains import ClassifiedInputs
from ulpspec.cases.primitives import generate_call_cases
from ulpspec.cases.result_classification import make_term_evaluator
from ulpspec.cases.rounding import generate_rounding_cases
from ulpspec.cases.search import find_threshold_cases
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.cases.solver_selection import recognise_shape
from ulpspec.cases.specials import generate_special_cases
from ulpspec.cases.sticky import Completion, complete_integral_cases, get_sticky_plan
from ulpspec.cases.target_results import RoundingBoundary, get_rounding_boundary
from ulpspec.cases.term_analysis import (
    collect_primitives,
    find_final_roundings,
    has_inner_rounding,
    is_integral_rounding,
    is_widening,
    list_operand_indices,
    resolve_term_types,
)
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import IEEE_ROUNDINGS, Rounding
from ulpspec.model.terms import ELEMENTARY, Apply, Term, walk_subterms
from ulpspec.model.types import Format, Integer, Scalar, get_lane_types

LOW_EFFORT = 0.125
"""The effort for classes that need no solver. At an effort of 1, every sweep is complete."""
_INTERCHANGE = {(16, 11), (32, 24), (64, 53), (128, 113)}
_RARELY_ROUNDED_PRIMITIVES = {"integral", "rem", "exponent"}
"""Terms with these primitives are nearly always exact, and have their own input classes."""


class CasePlan:
    """The case generators that apply to `operation`, with efforts multiplied by `scale`."""

    def __init__(self, operation: Operation, scale: int) -> None:
        self.operation, self.inputs, self.scale = operation, operation.inputs, scale
        rules = operation.intrinsic.rules
        self.conditions = [
            resolve_term_types(operation, rule.condition) for rule in rules if rule.condition
        ]
        self.values = [
            [resolve_term_types(operation, v) for v in rule.alternatives[0].values]
            for rule in rules
        ]

    @cached_property
    def shared_cases(self) -> ClassifiedInputs:
        """The cases for every rounding mode."""
        effort = max(self.efforts.values(), default=LOW_EFFORT * self.scale)
        parts = [
            generate_special_cases(self.inputs, effort),
            *self.generate_solved_cases(None),
            *self.generate_primitive_cases(),
        ]
        if len(self.inputs) == 1:
            parts += self.generate_single_operand_cases()
        parts.append(
            operands.generate_random_cases(SeededRandom(*self.inputs), self.inputs, 12 * self.scale)
        )
        return self.substitute_immediates(merge_cases(parts))

    def generate_boundary_cases(self, boundary: RoundingBoundary) -> ClassifiedInputs:
        """Return the extra cases for modes with `boundary`, or for all if the mode is fixed."""
        boundaries = [boundary] if self.operation.intrinsic.roundings else list(RoundingBoundary)
        return self.substitute_immediates(
            merge_cases(
                part for selected in boundaries for part in self.generate_solved_cases(selected)
            )
        )

    def get_completion(self, mode: Rounding, deep: bool) -> Completion:
        """Return the sticky bit cases for `mode`; for non-LLVM types only if `deep`."""
        operation, modes = self.operation, self.operation.intrinsic.roundings
        scalar = len(operation.outputs) == 1 and len(self.inputs) == len(operation.parameters)
        if not scalar or any(slot.immediate for slot in operation.intrinsic.parameters):
            return Completion({})
        if not deep and not all(type.llvm for type in (*self.inputs, *operation.outputs)):
            return Completion({})
        mode = mode if modes else Rounding.NEAREST
        if len(self.inputs) == 1 and any(is_integral_rounding(v) for (v,) in self.values):
            return complete_integral_cases(operation, mode)
        if len(self.efforts) != 1:
            return Completion({})
        ((rounding, effort),) = self.efforts.items()
        (exact,), mode = rounding.arguments, rounding.rounding or mode
        shape = None if self.is_loosely_specified(exact) else recognise_shape(exact)
        if not shape or len(shape.operands) != len(self.inputs):
            return Completion({})
        plan = get_sticky_plan(
            exact, _get_result_format(rounding), self.inputs, effort, get_rounding_boundary(mode)
        )
        added, redundant = plan.get_completion(mode)
        if deep or rounding.rounding or not set(IEEE_ROUNDINGS) <= set(modes):
            return Completion(added)
        return Completion(added, redundant.difference(self.shared_cases))

    def is_loosely_specified(self, exact: Term) -> bool:
        """Return whether there are several results, no flags, or a rounding inside `exact`."""
        intrinsic = self.operation.intrinsic
        has_alternatives = len(intrinsic.rules[-1].alternatives) > 1
        return has_alternatives or not intrinsic.exceptions or has_inner_rounding(exact)

    @cached_property
    def roundings(self) -> list[Apply]:
        """The final roundings that ordinary operands reach, and that can change a value."""
        reached_rules = {len(self.conditions)}
        if any(next(find_final_roundings(v), None) for values in self.values[:-1] for v in values):
            predicates = list(map(make_term_evaluator, self.conditions))
            for row in operands.generate_random_cases(SeededRandom(), self.inputs, 16):
                reached_rules.add(
                    next(
                        (i for i, predicate in enumerate(predicates) if predicate(row)),
                        len(predicates),
                    )
                )
        candidates = (
            r
            for rule in sorted(reached_rules)
            for v in self.values[rule]
            for r in find_final_roundings(v)
        )
        return [
            rounding
            for rounding in dict.fromkeys(candidates)
            if list_operand_indices(rounding)
            and not is_widening(rounding)
            and not collect_primitives(rounding) & _RARELY_ROUNDED_PRIMITIVES
        ]

    @cached_property
    def efforts(self) -> dict[Apply, float]:
        """The effort for each rounding to solve for.

        An elementary function alone has no equation to solve.
        """
        selected = [
            r for r in select_evenly_spaced(self.roundings, 8) if not _is_elementary(r.arguments[0])
        ]
        return {rounding: self.compute_effort(rounding) / len(selected) for rounding in selected}

    def compute_effort(self, rounding: Apply) -> float:
        """Return the effort for `rounding`.

        It is highest where one result is specified, flags included, in IEEE 754 interchange
        formats.
        """
        (exact,) = rounding.arguments
        types = [
            _get_result_format(rounding),
            *(self.inputs[index] for index in list_operand_indices(exact)),
        ]
        if self.is_loosely_specified(exact):
            return self.scale * LOW_EFFORT
        if "scale" in collect_primitives(exact):
            return self.scale * 2 * LOW_EFFORT
        return self.scale * _compute_type_weight(types)

    def generate_solved_cases(
        self, boundary: RoundingBoundary | None
    ) -> Iterator[ClassifiedInputs]:
        """Yield the cases of each rounding, for `boundary` or, if None, for every mode."""
        for rounding, effort in self.efforts.items():
            (exact,) = rounding.arguments
            yield generate_rounding_cases(
                exact, _get_result_format(rounding), self.inputs, effort, boundary
            )

    def generate_primitive_cases(self) -> Iterator[ClassifiedInputs]:
        """Yield the cases that each primitive in the operation's rules requires."""
        terms = [*self.conditions, *(value for values in self.values for value in values)]
        calls = dict.fromkeys(
            t for term in terms for t in walk_subterms(term) if isinstance(t, Apply)
        )
        result = next((t for t in self.operation.outputs if isinstance(t, Format)), None)
        rng, effort = SeededRandom(*self.inputs), LOW_EFFORT * self.scale
        cases_by_call = {
            (indices, id(cases)): cases
            for call in calls
            for indices, cases in generate_call_cases(call, self.inputs, result, effort)
        }
        for (indices, _), cases in select_evenly_spaced(list(cases_by_call.items()), 32):
            if indices != tuple(range(len(self.inputs))):
                cases = {
                    operands.fill_remaining_operands(rng, self.inputs, indices, r): k
                    for r, k in cases.items()
                }
            yield cases

    def generate_single_operand_cases(self) -> Iterator[ClassifiedInputs]:
        """Yield the threshold and bit length cases of an operation with one input."""
        (type,), effort = self.inputs, LOW_EFFORT
        if isinstance(type, Integer):
            effort = _compute_type_weight([type, *self.operation.outputs])
        else:
            for rounding in self.roundings:
                if not recognise_shape(rounding.arguments[0]):
                    yield find_threshold_cases(rounding, _get_result_format(rounding), type)
        yield operands.generate_length_cases(type, effort * self.scale)

    def substitute_immediates(self, cases: ClassifiedInputs) -> ClassifiedInputs:
        """Return `cases` with the immediate operands taken from the explicit cases.

        LLVM accepts only a few values for an immediate.
        """
        slots = zip(self.operation.intrinsic.parameters, self.operation.parameters, strict=True)
        immediate = [slot.immediate for slot, type in slots for _ in get_lane_types(type)]
        if not (indices := [index for index, flag in enumerate(immediate) if flag]):
            return cases
        explicit_rows = [case.operands for case in self.operation.cases] or [(0,) * len(immediate)]
        choices = list(
            dict.fromkeys(tuple(row[index] for index in indices) for row in explicit_rows)
        )
        substituted: ClassifiedInputs = {}
        for case_index, (row, kind) in enumerate(cases.items()):
            # Special values get every immediate; the other cases cycle through them.
            for choice in (
                choices if kind.startswith("specials") else [choices[case_index % len(choices)]]
            ):
                bits_by_index = dict(zip(indices, choice, strict=True))
                substituted.setdefault(
                    tuple(bits_by_index.get(i, bits) for i, bits in enumerate(row)), kind
                )
        return substituted


def merge_cases(parts: Iterable[ClassifiedInputs]) -> ClassifiedInputs:
    """Return the union of `parts`. A duplicate input keeps its first kind."""
    cases: ClassifiedInputs = {}
    for part in parts:
        cases = cases | part | cases
    return cases


def _compute_type_weight(types: list[Scalar]) -> float:
    if not all(type.llvm for type in types):
        return LOW_EFFORT / 2
    standard = (
        (t.width, t.precision) in _INTERCHANGE if isinstance(t, Format) else t.width in (32, 64)
        for t in types
    )
    if all(standard):
        return 1
    return 0.5 if len(set(types)) == 1 else LOW_EFFORT


def _get_result_format(rounding: Apply) -> Format:
    assert isinstance(rounding.kind, Format)
    return rounding.kind


def _is_elementary(term: Term) -> bool:
    name = term.primitive if isinstance(term, Apply) else ""
    return name in ELEMENTARY and collect_primitives(term) <= {name, "value"}
