"""Enumerates the allowed results of a lowered statement from the oracle's outcomes of its steps."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product
from math import prod
from typing import NamedTuple

from ulpspec.model.bodies import (
    BasicBlock,
    Body,
    Branch,
    Compute,
    ConditionalBranch,
    Constant,
    Load,
    Phi,
    Return,
    Store,
    Value,
)
from ulpspec.model.intrinsics import Nondeterminism, Operation
from ulpspec.model.modes import Environment
from ulpspec.oracle.lanes import join_outcomes, split_operands
from ulpspec.oracle.numbers import is_nan, make_decoder
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Outcome

MAX_PATHS = 256

TracedOperation = tuple[Operation, tuple[int, ...], Outcome]
"""An operation that ran, with its operands and one of its outcomes."""


class UnpredictableResultError(Exception):
    """The behaviour is undefined, or a later step depends on an unspecified value."""


class _AbstractValue(NamedTuple):
    lanes: tuple[int, ...]
    freedoms: tuple[Nondeterminism, ...]
    tolerance: float | None = None
    range_end: int | None = None


class _ExecutionPath(NamedTuple):
    """The state of one execution path after the steps evaluated so far."""

    values: dict[Value | str, _AbstractValue]
    """The value of each SSA variable, and of each C variable by name."""
    flags: int
    optional: int


def enumerate_statement_outcomes(
    body: Body,
    variables: Mapping[str, tuple[int, ...]],
    results: Sequence[str],
    environment: Environment,
    trace: list[TracedOperation],
) -> Iterator[Outcome]:
    """Yield each outcome that `body` may leave in the variables named by `results`.

    Each executed operation is appended to `trace`.
    """
    initial_path = _ExecutionPath(
        {name: _make_exact_value(lanes) for name, lanes in variables.items()}, 0, 0
    )
    paths = _Interpreter(body, environment, trace).execute_from(body.blocks[0], "", [initial_path])
    for values, flags, optional in paths:
        final_values = [values[name] for name in results]
        tolerances = [
            final_value.tolerance
            for final_value in final_values
            if final_value.tolerance is not None
        ]
        range_ends = [
            final_value.range_end
            for final_value in final_values
            if final_value.range_end is not None
        ]
        if range_ends and final_values[1:]:
            raise UnpredictableResultError
        yield Outcome(
            tuple([lane for final_value in final_values for lane in final_value.lanes]),
            flags,
            tuple([freedom for final_value in final_values for freedom in final_value.freedoms]),
            optional & ~flags,
            max(tolerances, default=None),
            range_end=next(iter(range_ends), None),
        )


def _make_exact_value(lanes: tuple[int, ...]) -> _AbstractValue:
    return _AbstractValue(lanes, (Nondeterminism.NONE,) * len(lanes))


def _read_value(path: _ExecutionPath, value: Value) -> _AbstractValue:
    return _make_exact_value(value.lanes) if isinstance(value, Constant) else path.values[value]


class _Interpreter(NamedTuple):
    body: Body
    environment: Environment
    trace: list[TracedOperation]

    def execute_from(
        self, block: BasicBlock, predecessor: str, paths: list[_ExecutionPath]
    ) -> list[_ExecutionPath]:
        """Continue `paths`, which enter `block` from `predecessor`, until the function returns."""
        for instruction in block.instructions:
            if isinstance(instruction, Compute):
                paths = self.execute_computation(instruction, paths)
                continue
            for path in paths:
                if isinstance(instruction, Load):
                    path.values[instruction.result] = path.values[instruction.symbol]
                elif isinstance(instruction, Store):
                    path.values[instruction.symbol] = _read_value(path, instruction.value)
                else:
                    assert isinstance(instruction, Phi), f"C does not lower to {instruction}"
                    incoming_value = instruction.get_incoming_value(predecessor)
                    path.values[instruction.result] = _read_value(path, incoming_value)
        match block.terminator:
            case Return():
                return paths
            case Branch(target):
                return self.execute_from(self.body.blocks_by_label[target], block.label, paths)
            case ConditionalBranch() as branch:
                final_paths = []
                for path in paths:
                    target = branch.get_target(_read_value(path, branch.condition).lanes[0])
                    successor = self.body.blocks_by_label[target]
                    final_paths += self.execute_from(successor, block.label, [path])
                    _check_path_count(final_paths)
                return final_paths

    def execute_computation(
        self, step: Compute, paths: list[_ExecutionPath]
    ) -> list[_ExecutionPath]:
        """Return a path for each outcome of `step` on each of `paths`."""
        new_paths = []
        for path in paths:
            operands = tuple([_read_value(path, operand) for operand in step.operands])
            bits, step_outcomes = _apply_operation(step.operation, self.environment, operands)
            for outcome in step_outcomes:
                self.trace.append((step.operation, bits, outcome))
                values = path.values if len(step_outcomes) == 1 else dict(path.values)
                values[step.results[0]] = _AbstractValue(
                    outcome.values, outcome.freedoms, outcome.tolerance, outcome.range_end
                )
                flags = path.flags | outcome.flags & ~outcome.optional
                new_paths.append(_ExecutionPath(values, flags, path.optional | outcome.optional))
        _check_path_count(new_paths)
        return new_paths


def _check_path_count(paths: Sequence[_ExecutionPath]) -> None:
    if len(paths) > MAX_PATHS:
        raise UnpredictableResultError


@lru_cache(maxsize=1 << 15)
def _apply_operation(
    operation: Operation, environment: Environment, operands: tuple[_AbstractValue, ...]
) -> tuple[tuple[int, ...], tuple[Outcome, ...]]:
    """Return the bits of `operands` and the outcomes of `operation` on them.

    Cached, because the statements of a suite share most of their steps and inputs.
    """
    bits = tuple([lane for operand in operands for lane in operand.lanes])
    freedoms = {freedom for operand in operands for freedom in operand.freedoms}
    lanes = list(
        map(make_oracle(operation.with_lanes(None), environment), split_operands(operation, bits))
    )
    if prod(map(len, lanes)) > MAX_PATHS:
        raise UnpredictableResultError
    step_outcomes = tuple(map(join_outcomes, product(*lanes))) if operation.lanes else lanes[0]
    is_undefined = any(Nondeterminism.POISON in outcome.freedoms for outcome in step_outcomes)
    has_inexact_operand = any(
        (operand.tolerance, operand.range_end) != (None, None) for operand in operands
    )
    if is_undefined or has_inexact_operand or Nondeterminism.ANY in freedoms:
        raise UnpredictableResultError
    if Nondeterminism.NAN in freedoms:
        step_outcomes = tuple(
            _propagate_unspecified_nans(operation, outcome) for outcome in step_outcomes
        )
    return bits, step_outcomes


def _propagate_unspecified_nans(operation: Operation, outcome: Outcome) -> Outcome:
    """Mark each NaN of `outcome` as having an unspecified sign and payload.

    Such a NaN stays unspecified through operations that only move bits.
    """
    pairs = zip(operation.outputs, outcome.values, strict=True)
    nans = [is_nan(make_decoder(type)(bits)) for type, bits in pairs]
    copies_sign = not operation.intrinsic.exceptions and len(operation.parameters) > 1
    if copies_sign and not all(nans):
        raise UnpredictableResultError
    freedoms = (
        Nondeterminism.NAN if nan else f for nan, f in zip(nans, outcome.freedoms, strict=True)
    )
    return outcome._replace(freedoms=tuple(freedoms))
