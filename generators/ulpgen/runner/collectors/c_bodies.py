"""Converts C tests to single-block bodies, so that the matcher of LLVM kernels applies too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ulpspec.model.bodies import (
    ENTRY_LABEL,
    Body,
    Branch,
    Compute,
    ConditionalBranch,
    Constant,
    Instruction,
    Load,
    Phi,
    Return,
    Store,
    Value,
    Variable,
)
from ulpspec.model.intrinsics import Operation
from ulpspec.model.types import Type, get_lane_types


class PathBody(NamedTuple):
    """One control-flow path. Its branch conditions follow the test's outputs in `body.outputs`."""

    body: Body
    conditions: tuple[int, ...] = ()
    """The value of each branch condition on this path."""


def build_operation_body(operation: Operation) -> Body:
    """Return a body whose only step is `operation`."""
    types = operation.parameters + operation.results
    variables = tuple(Variable(index, type) for index, type in enumerate(types))
    operands = variables[: len(operation.parameters)]
    results = variables[len(operation.parameters) :]
    return Body.from_steps(
        operands, [Compute(operation, operands, results)], results, [""] * len(types)
    )


def build_path_bodies(
    body: Body, parameters: Sequence[tuple[str, Type]], written: Sequence[str]
) -> Iterator[PathBody]:
    """Yield a scalar body for each path through `body`, with one step per vector lane."""
    arguments: list[Variable] = []
    values: dict[Value | str, tuple[Value, ...]] = {}
    for name, type in parameters:
        lanes = [Variable(len(arguments) + i, lane) for i, lane in enumerate(get_lane_types(type))]
        values[name] = tuple(lanes)
        arguments += lanes
    for path in _Path(values, len(arguments)).follow_blocks(body, ENTRY_LABEL, ""):
        results = [lane for name in written for lane in path.values[name]]
        results += (value for value, _ in path.conditions)
        path_body = Body.from_steps(arguments, path.steps, results, [""] * path.variable_count)
        yield PathBody(path_body, tuple(bit for _, bit in path.conditions))


@dataclass(frozen=True)
class _Path:
    values: Mapping[Value | str, tuple[Value, ...]]
    """The lanes of each SSA variable of the lowered statement, and of each C variable by name."""
    variable_count: int
    steps: tuple[Compute, ...] = ()
    conditions: tuple[tuple[Value, int], ...] = ()

    def follow_blocks(self, body: Body, label: str, predecessor: str) -> Iterator[_Path]:
        """Yield each continuation of this path, which enters block `label` from `predecessor`."""
        block, path = body.blocks_by_label[label], self
        for instruction in block.instructions:
            path = path.append_instruction(instruction, predecessor)
        match block.terminator:
            case Return():
                yield path
            case Branch(target):
                yield from path.follow_blocks(body, target, label)
            case ConditionalBranch() as branch:
                [condition] = path.read_lanes(branch.condition)
                for bit in (0, 1):
                    start = replace(path, conditions=(*path.conditions, (condition, bit)))
                    yield from start.follow_blocks(body, branch.get_target(bit), label)

    def append_instruction(self, instruction: Instruction, predecessor: str) -> _Path:
        match instruction:
            case Load(symbol, result):
                return self.bind_lanes(result, self.values[symbol])
            case Store(value, symbol):
                return self.bind_lanes(symbol, self.read_lanes(value))
            case Phi() as phi:
                incoming_value = phi.get_incoming_value(predecessor)
                return self.bind_lanes(phi.result, self.read_lanes(incoming_value))
        assert isinstance(instruction, Compute), f"C does not lower to {instruction}"
        return self.append_computation(instruction)

    def append_computation(self, step: Compute) -> _Path:
        operation, operands = step.operation.with_lanes(None), map(self.read_lanes, step.operands)
        columns, steps, index = list(operands), [], self.variable_count
        for lane in range(step.operation.lanes or 1):
            results = tuple(Variable(index + i, type) for i, type in enumerate(operation.results))
            steps.append(Compute(operation, tuple(c[lane % len(c)] for c in columns), results))
            index += len(results)
        path = replace(self, variable_count=index, steps=(*self.steps, *steps))
        return path.bind_lanes(step.results[0], tuple(lane_step.results[0] for lane_step in steps))

    def read_lanes(self, value: Value) -> tuple[Value, ...]:
        return (value,) if isinstance(value, Constant) else self.values[value]

    def bind_lanes(self, key: Value | str, lanes: tuple[Value, ...]) -> _Path:
        return replace(self, values={**self.values, key: lanes})
