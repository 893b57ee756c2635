"""The oracle for bodies, on many rows of operands at once.

Thousands of compositions apply the same operations to the same few values, so each step looks up
its results in a cache that all bodies share.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from ulpspec.model.bodies import Body, Compute, Constant, FastMath, Reinterpret, Step, Value
from ulpspec.model.intrinsics import Nondeterminism
from ulpspec.model.modes import Environment
from ulpspec.model.types import Scalar, Vector
from ulpspec.oracle.bodies import (
    ANY_VALUE,
    POISON,
    Flags,
    Lane,
    StepEvaluator,
    StepSemantics,
    make_body_oracle,
)
from ulpspec.oracle.relaxations import (
    StepRelaxation,
    find_step_relaxations,
    list_version_boundaries,
)
from ulpspec.oracle.results import ValueSet, merge_results

__all__ = ["Column", "ColumnResults", "Lane", "evaluate_columns"]

Column = Sequence[Lane]
"""The allowed bit patterns of one value in each row."""


class ColumnResults(NamedTuple):
    """The allowed results, flags and intermediate values of a body for each row."""

    results: list[Column]
    """One column for each of `body.outputs`."""
    flags: list[Flags]
    """For each row; empty for plain IR."""
    values: list[Column]
    """One for each variable, if the body is scalar."""


def evaluate_columns(
    body: Body,
    rows: Sequence[tuple[int, ...]],
    environment: Environment,
    strict: bool,
    llvm_version: int = 0,
) -> ColumnResults:
    """Return the allowed results of `body` for each of `rows`. See `make_body_oracle`."""
    if (
        not is_scalar_body(body)
        or body.attributes.denormals
        or any(map(_has_contract_flag, body.steps))
    ):
        return _evaluate_rows(body, rows, environment, strict, llvm_version)
    variable_columns: list[Column] = [list(zip(column)) for column in zip(*rows, strict=True)]
    flags = [(0, 0)] * len(rows) * strict

    def read_column(value: Value) -> Column:
        return (
            [value.lanes] * len(rows)
            if isinstance(value, Constant)
            else variable_columns[value.index]
        )

    for step, relaxation in zip(body.steps, find_step_relaxations(body), strict=True):
        assert isinstance(step, Compute)
        unbound_step = Compute(
            step.operation, (), (), step.fast_math, step.rounding, step.exceptions
        )
        uses_rounding = bool(step.operation.intrinsic.roundings)
        version = llvm_version if list_version_boundaries(step.operation) else 0
        step_cache = _get_step_cache(
            unbound_step,
            StepSemantics(environment if uses_rounding else Environment(), strict, version),
            relaxation,
        )
        operands = (
            zip(*map(read_column, step.operands), strict=True) if step.operands else repeat(())
        )
        *results, step_flags = zip(*map(step_cache.__getitem__, operands), strict=True)
        variable_columns += results
        if strict:
            flags = [(a | c, b | d) for (a, b), (c, d) in zip(flags, step_flags, strict=True)]
    return ColumnResults(list(map(read_column, body.results)), flags, variable_columns)


def is_scalar_body(body: Body) -> bool:
    """Return whether `body` has no vector value, so that it can be applied lane by lane."""
    values = [*body.arguments, *body.results]
    for step in body.steps:
        values += (*step.operands, *step.results)
    return not any(isinstance(value.type, Vector) for value in values)


def _has_contract_flag(step: Step) -> bool:
    return isinstance(step, Compute) and FastMath.CONTRACT in step.fast_math


class _StepCache(dict[tuple[Lane, ...], tuple[object, ...]]):
    """A cache from a step's operands to its results, followed by its flags."""

    def __init__(self, step: Compute, semantics: StepSemantics, relaxation: StepRelaxation) -> None:
        self.evaluator = StepEvaluator(step, semantics, relaxation)
        self.exact = (Nondeterminism.NONE,) * len(step.operation.outputs)
        is_plain = not (semantics.strict or step.fast_math or self.evaluator.is_select)
        self.oracle = self.evaluator.oracles[0] if is_plain else None

    def __missing__(self, operands: tuple[Lane, ...]) -> tuple[object, ...]:
        bits = [lane[0] for lane in operands if lane and len(lane) == 1]
        if self.oracle and len(bits) == len(operands):  # most steps have a single result
            first, *others = self.oracle(bits)
            if first.freedoms == self.exact and not (others or first.tolerance):
                return self.setdefault(operands, (*zip(first.values), None))
        results, flags = self.evaluator.evaluate_lane(operands)
        return self.setdefault(operands, (*results, self.evaluator.compute_guaranteed_flags(flags)))


_get_step_cache = lru_cache(maxsize=4096)(_StepCache)


def _evaluate_rows(
    body: Body,
    rows: Sequence[tuple[int, ...]],
    environment: Environment,
    strict: bool,
    llvm_version: int,
) -> ColumnResults:
    """Evaluate `body` on each of `rows`, in both byte orders if a bitcast regroups lanes."""
    regroups_lanes = any(isinstance(step, Reinterpret) for step in body.steps)
    oracles = [
        make_body_oracle(body, environment, strict, is_big_endian, llvm_version)
        for is_big_endian in {False, regroups_lanes}
    ]
    results: list[list[Lane]] = [[] for _ in body.outputs]
    flags = []
    for row in rows:
        expected = merge_results([evaluate(row) for evaluate in oracles])
        for column, type, values in zip(results, body.outputs, expected.lanes, strict=True):
            column.append(_convert_to_lane(type, values))
        flags.append((expected.required_flags, expected.possible_flags))
    return ColumnResults(list(results), flags if strict else [], [])


def _convert_to_lane(type: Scalar, values: ValueSet) -> Lane:
    if values.covers_type(type):
        return POISON if values.allows_poison else ANY_VALUE
    return tuple(values.iterate_patterns())
