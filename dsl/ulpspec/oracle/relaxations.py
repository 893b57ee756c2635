"""The transformations that the LangRef allows for a step of a body, given its flags and adjacent
steps.
"""

from functools import cache
from typing import NamedTuple

from ulpspec.model.bodies import Body, Compute, FastMath, Step, Value
from ulpspec.model.intrinsics import FormStyle, Intrinsic, Nondeterminism, Operation
from ulpspec.model.terms import Apply, Sort
from ulpspec.model.types import Format


class StepRelaxation(NamedTuple):
    """The ways in which the LangRef relaxes the semantics of one step."""

    is_unbounded: bool = False
    """Whether a rewrite without an error bound may replace the step."""
    may_stay_signalling: bool = False
    """Whether a step that must quiet a NaN may be optimized away."""


def find_step_relaxations(body: Body) -> list[StepRelaxation]:
    """Return the relaxation of each of `body.steps`."""
    contracted, elidable = _find_contracted_steps(body), _find_elidable_steps(body)
    return [StepRelaxation(step in contracted, step in elidable) for step in body.steps]


def allows_approximation(step: Compute) -> bool:
    """Return whether a fast-math flag of `step` permits a result without an error bound."""
    intrinsic = step.operation.intrinsic
    if not (intrinsic.arithmetic and isinstance(step.operation.outputs[0], Format)):
        return False
    if FastMath.REASSOC in step.fast_math:
        return True
    is_conversion = step.operation.inputs[0] != step.operation.outputs[0]
    return not {FastMath.ARCP, FastMath.AFN}.isdisjoint(step.fast_math) and (
        is_conversion or _has_approximable_term(intrinsic)
    )


def must_flush_operands(step: Compute, strict: bool) -> bool:
    """Return whether a fold of `step` is checked for flushing its subnormal operands.

    The LangRef requires that of every operation, but LLVM does it only for arithmetic
    instructions, comparisons and `canonicalize`, and a suite's case cannot be a known bug.
    """
    operation = step.operation
    is_instruction = (
        step.get_form(strict).style is FormStyle.INSTRUCTION and len(operation.types) == 1
    )
    return is_instruction or has_nondeterminism(operation.intrinsic, Nondeterminism.QUIET_NAN)


@cache
def list_version_boundaries(*operations: Operation) -> tuple[int, ...]:
    """Return the LLVM versions from which one of `operations` allows fewer results, in order."""
    rules = (rule for operation in operations for rule in operation.intrinsic.rules)
    return tuple(
        sorted(
            {
                alternative.before
                for rule in rules
                for alternative in rule.alternatives
                if alternative.before
            }
        )
    )


@cache
def has_nondeterminism(intrinsic: Intrinsic, nondeterminism: Nondeterminism) -> bool:
    """Return whether some result alternative of `intrinsic` declares `nondeterminism`."""
    return any(
        nondeterminism in alternative.nondeterminisms
        for rule in intrinsic.rules
        for alternative in rule.alternatives
    )


@cache
def _has_approximable_term(intrinsic: Intrinsic) -> bool:
    """Return whether `intrinsic` divides, or computes a root or an elementary function."""
    terms = (term for term in intrinsic.walk_terms() if isinstance(term, Apply))
    return any(term.kind is Sort.REAL or term.primitive == "rem" for term in terms)


def _find_contracted_steps(body: Body) -> set[Step]:
    """Return the `contract` steps that may absorb an earlier one in a way that no `Fusion` has."""
    unrounded: set[Value] = set()
    contracted: set[Step] = set()
    for step in body.steps:
        inherited = sum(value in unrounded for value in step.operands)
        if isinstance(step, Compute) and FastMath.CONTRACT in step.fast_math:
            unrounded.update(step.results)
            if inherited > len(step.fusions) and step.operation.intrinsic.roundings:
                contracted.add(step)
        elif inherited and not (isinstance(step, Compute) and step.operation.intrinsic.roundings):
            unrounded.update(step.results)
    return contracted


def _find_elidable_steps(body: Body) -> set[Step]:
    """Return the `quiet` steps that the LangRef lets a compiler drop, as it does `canonicalize`:
    those whose operand comes from arithmetic, and those whose result only arithmetic reads."""
    quieting_steps = [
        step
        for step in body.steps
        if isinstance(step, Compute)
        and has_nondeterminism(step.operation.intrinsic, Nondeterminism.QUIET_NAN)
    ]
    if not quieting_steps:
        return set()
    arithmetic_values: set[Value] = set()
    for step in body.steps:
        if _is_arithmetic(step) or not arithmetic_values.isdisjoint(step.operands):
            arithmetic_values.update(step.results)
    observed_values = set(body.results)
    for step in reversed(body.steps):
        reads_bits = not _is_arithmetic(step) or step in quieting_steps
        if reads_bits and not observed_values.isdisjoint(step.results):
            observed_values.update(step.operands)
    return {
        step
        for step in quieting_steps
        if observed_values.isdisjoint(step.results)
        or not arithmetic_values.isdisjoint(step.operands)
    }


def _is_arithmetic(step: Step) -> bool:
    """Return whether `step` is floating-point arithmetic that may pass a signalling NaN on."""
    if not isinstance(step, Compute):
        return False
    intrinsic = step.operation.intrinsic
    return intrinsic.arithmetic and not has_nondeterminism(intrinsic, Nondeterminism.QUIET_NAN)
