"""Calls with constant operands, and the constants that they may fold to."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from itertools import chain, product
from typing import NamedTuple

from ulpspec.cases import Case
from ulpspec.model.bodies import Body
from ulpspec.model.intrinsics import Form, FormStyle, Operation
from ulpspec.model.modes import IEEE_ROUNDINGS, Environment, Exceptions, Rounding
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, Outcome, compute_expected_results
from ulpspec.oracle.results import LaneSets, ValueSet, merge_results


class Mode(NamedTuple):
    """The rounding mode and exception behaviour of a call."""

    rounding: Rounding | None
    """None for round.dynamic."""
    exceptions: Exceptions | None = None
    """None for a plain form."""


class Subject(NamedTuple):
    """An operation in one of its forms."""

    operation: Operation
    form: Form
    expansion: Body | None = None

    @property
    def constrained(self) -> bool:
        return self.form.style is FormStyle.CONSTRAINED

    @property
    def since(self) -> int:
        """The first LLVM version that supports the form and its expansion, or 0."""
        return max(self.form.since or 0, (self.expansion and self.expansion.since) or 0)

    @property
    def modes(self) -> list[Mode]:
        """Every mode that a call can specify."""
        intrinsic = self.operation.intrinsic
        ieee_roundings = [mode for mode in self.operation.roundings if mode in IEEE_ROUNDINGS]
        if not self.constrained:
            supported_roundings = self.operation.roundings
            default = (
                Rounding.NEAREST
                if Rounding.NEAREST in supported_roundings
                else supported_roundings[0]
            )
            return list(map(Mode, ieee_roundings if self.form.names_rounding else [default]))
        roundings = (
            [*ieee_roundings, None] if intrinsic.roundings and ieee_roundings else [*ieee_roundings]
        )
        return [Mode(*pair) for pair in product(roundings, intrinsic.exceptions or Exceptions)]


class Call(NamedTuple):
    """A scalar or vector call with constant operands."""

    subject: Subject
    mode: Mode
    lanes: tuple[Case, ...]
    """One case for each lane."""

    @property
    def operation(self) -> Operation:
        """The scalar operation, even where there are several lanes."""
        return self.subject.operation

    @property
    def emitted_operation(self) -> Operation:
        """The operation as it appears in the IR: vectorized if there are several lanes."""
        return self.operation.with_lanes(len(self.lanes)) if self.lanes[1:] else self.operation

    @property
    def roundings(self) -> tuple[Rounding, ...]:
        """The modes that the call may run in."""
        if self.mode.rounding:
            return (self.mode.rounding,)
        return tuple(mode for mode in IEEE_ROUNDINGS if mode in self.operation.roundings)

    def get_condition_values(self, case: Case, rounding: Rounding) -> tuple[int, ...]:
        """Return the inputs of a condition: the operands, preferred results and flags of `case`."""
        preferred = compute_call_outcomes(self.operation, rounding, case.operands)[0]
        return (*case.operands, *preferred.values, preferred.flags)


class AllowedFolds(NamedTuple):
    """The constants that a call may fold to, and whether the call must be kept."""

    alternatives: tuple[LaneSets, ...]
    """The results that are right in every mode the call may run in. There may be none."""
    must_stay: bool
    """Whether removing the call would lose a flag."""


@lru_cache(maxsize=1024)
def compute_call_outcomes(
    operation: Operation, rounding: Rounding, operands: tuple[int, ...]
) -> tuple[Outcome, ...]:
    """Return the oracle's outcomes of `operation` on `operands`, the preferred one first."""
    return make_oracle(operation, Environment(rounding))(operands)


def compute_allowed_folds(call: Call, llvm_version: int = 0) -> AllowedFolds:
    """Return the allowed folds of `call`. An `llvm_version` of 0 allows those of any version."""
    lanes, raises_flag = [], False
    for case in call.lanes:
        per_mode = [
            _list_alternatives(call, rounding, case.operands, llvm_version)
            for rounding in call.roundings
        ]
        lanes.append(
            reduce(_intersect_alternatives, (alternatives for alternatives, _ in per_mode))
        )
        raises_flag |= any(flags for _, flags in per_mode)
    # Outputs go result by result, and lane by lane within a result.
    alternatives = tuple(tuple(chain(*zip(*choice, strict=True))) for choice in product(*lanes))
    return AllowedFolds(alternatives, raises_flag and call.mode.exceptions is Exceptions.STRICT)


def _list_alternatives(
    call: Call, rounding: Rounding, operands: tuple[int, ...], llvm_version: int
) -> tuple[list[LaneSets], bool]:
    """Return the allowed results of one lane, and whether each of them requires a flag."""
    operation = call.operation
    contract = Contract.CONSTRAINED if call.subject.constrained else Contract.PLAIN
    results = compute_expected_results(
        compute_call_outcomes(operation, rounding, operands),
        contract,
        operation.inputs,
        operands,
        operation.outputs,
        llvm_version,
    )
    raises = all(result.required_flags for result in results)
    if len(operation.outputs) == 1:
        return [merge_results(results).lanes], raises
    return [result.lanes for result in results], raises


def _intersect_alternatives(left: Sequence[LaneSets], right: Sequence[LaneSets]) -> list[LaneSets]:
    intersections = (tuple(map(ValueSet.intersection, *pair)) for pair in product(left, right))
    return list(
        dict.fromkeys(sets for sets in intersections if not any(values.is_empty for values in sets))
    )
