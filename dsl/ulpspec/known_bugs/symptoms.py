"""Evaluates a known bug's `symptom`, `adds` and `loses` for one operation or test."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import KnownBug, TestConfiguration
from ulpspec.model.modes import DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW, Environment
from ulpspec.model.types import Format, Scalar, Type
from ulpspec.oracle.operations import make_oracle
from ulpspec.sema.conditions import (
    NamedValues,
    Predicate,
    add_symptom_values,
    build_named_values,
    compile_bug_predicate,
    get_condition_signature,
)
from ulpspec.support.diagnostics import SpecError


@dataclass(frozen=True, eq=False)
class Signature:
    """The names that a condition can use. Hashed by identity, as it is a cache key."""

    variables: NamedValues
    types: Mapping[str, Scalar]


class Evaluation(NamedTuple):
    """The correct evaluation of a scalar operation, or of a whole test, on one set of operands."""

    signature: Signature
    values: tuple[int, ...]
    """The bits of each of `signature.variables`: the operands, then the expected results."""
    flags: int


class WrongValue(NamedTuple):
    """An observed bit pattern that is outside the expected ranges."""

    type: Scalar
    bits: int
    bounds: Sequence[int]
    """The endpoints of the expected ranges."""

    @property
    def ulps(self) -> int:
        """The distance from the nearest expected value."""
        ordinal = get_ordinal(self.type, self.bits)
        return min(abs(ordinal - get_ordinal(self.type, bound)) for bound in self.bounds)


class FlagDeviation(NamedTuple):
    """The flags that `bug` may raise spuriously, and those that it may fail to raise."""

    bug: KnownBug
    added: int
    lost: int


def get_ordinal(type: Scalar, bits: int) -> int:
    """Return the index of `bits` among the values of `type`, in ascending order."""
    if isinstance(type, Format):
        return -type.to_rank(bits) if bits & type.sign_bit else type.to_rank(bits)
    return bits


def is_nan_bits(type: Scalar, bits: int) -> bool:
    """Return whether `bits` encodes a NaN of `type`."""
    return isinstance(type, Format) and type.to_rank(bits) > type.max_rank + bool(type.inf_bits)


@lru_cache(maxsize=4096)
def get_operation_signature(operation: Operation) -> Signature:
    """Return the names that a condition on `operation` can use."""
    return Signature(*get_condition_signature(operation))


@lru_cache(maxsize=4096)
def get_test_signature(
    parameters: tuple[tuple[str, Type], ...],
    outputs: tuple[Scalar, ...],
    types: tuple[tuple[str, Scalar], ...] = (),
) -> Signature:
    """Return the names that a condition on a test with `parameters` and `outputs` can use."""
    return Signature(build_named_values(parameters, outputs), dict(types))


def evaluate_operation(
    operation: Operation, operands: Sequence[int], environment: Environment
) -> Evaluation:
    """Return the preferred evaluation of `operation` on `operands` in `environment`."""
    expected = make_oracle(operation, environment)(operands)[0]
    values = (*operands, *expected.values)
    return Evaluation(get_operation_signature(operation), values, expected.flags)


def meets_symptom(
    bug: KnownBug, configuration: TestConfiguration, evaluation: Evaluation, wrong_value: WrongValue
) -> bool:
    """Return whether `wrong_value` satisfies the symptom of `bug`, if it has one.

    A symptom that is undefined for `wrong_value`, as `bitand` is for a NaN, does not match.
    """
    predicate = _compile_symptom(bug, configuration, evaluation.signature, wrong_value.type)
    try:
        return not predicate or predicate(
            (*evaluation.values, wrong_value.bits, wrong_value.ulps, evaluation.flags)
        )
    except SpecError:
        return False


def match_flags(deviations: Iterable[FlagDeviation], added: int, lost: int) -> KnownBug | None:
    """Return the first contributing bug if `deviations` together cover `added` and `lost`."""
    first_bug = None
    for deviation in deviations:
        if added & deviation.added or lost & deviation.lost:
            first_bug = first_bug or deviation.bug
            added, lost = added & ~deviation.added, lost & ~deviation.lost
            if not (added or lost):
                return first_bug
    return None


def get_dependent_flags(wrong_value: WrongValue) -> int:
    """Return the flags that can differ because `wrong_value` replaced the expected value."""
    type, values = wrong_value.type, (wrong_value.bits, *wrong_value.bounds)
    if not isinstance(type, Format):
        return INVALID | INEXACT
    ranks = {type.to_rank(bits) for bits in values if not is_nan_bits(type, bits)}
    flags = INVALID * any(is_nan_bits(type, bits) for bits in values)
    if len(ranks) > 1 or (ranks and flags):
        flags |= INEXACT | UNDERFLOW * (min(ranks) <= 1 << type.precision - 1)
        flags |= OVERFLOW * (max(ranks) >= type.max_rank)
        flags |= DIVIDE_BY_ZERO * (max(ranks) > type.max_rank)
    return flags


@lru_cache(maxsize=1 << 14)
def _compile_symptom(
    bug: KnownBug, configuration: TestConfiguration, names: Signature, type: Scalar
) -> Predicate | None:
    if not bug.symptom:
        return None
    variables = add_symptom_values(names.variables, type)
    return compile_bug_predicate(bug, bug.symptom, variables, names.types, configuration)
