"""Executes a body in which known bugs have replaced the results of some steps."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice, product

from ulpspec.model.bodies import Body, Compute, Constant, Step, Value, Variable
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.modes import ALL_FLAGS, Environment
from ulpspec.model.types import get_lane_types
from ulpspec.oracle.columns import evaluate_columns

Members = Sequence[int] | None
"""The bit patterns that one lane may hold. None stands for any."""

_MAX_OPERAND_COMBINATIONS = 64


@dataclass(frozen=True)
class Execution:
    """An execution of `body` on `inputs` in which `overrides` replace some step results."""

    body: Body
    inputs: Sequence[int]
    environment: Environment
    strict: bool
    llvm_version: int
    overrides: Mapping[Variable, int | None] = field(default_factory=dict)
    """The wrong value of each replaced scalar result, or None if it is arbitrary."""
    bug: KnownBug | None = None
    """The cause of the first override."""
    dependent_flags: int = 0
    """The flags that the replaced steps may get wrong along with their results."""

    def read_lanes(self, value: Value) -> Sequence[Members]:
        """Return the bit patterns that each lane of `value` may hold."""
        if isinstance(value, Constant):
            return [(bits,) for bits in value.lanes]
        if value.index < len(self.body.arguments):
            start = sum(
                len(get_lane_types(argument.type))
                for argument in self.body.arguments[: value.index]
            )
            return [
                (bits,) for bits in self.inputs[start : start + len(get_lane_types(value.type))]
            ]
        return self._state[0][value]

    def list_operands(self, step: Compute, lane: int) -> Iterator[tuple[int, ...]]:
        """Yield the operands that lane `lane` of `step` may receive."""
        operands = map(self.read_lanes, step.operands)
        if step.operation.lanes:
            choices = [lanes[lane % len(lanes)] or () for lanes in operands]
        else:
            choices = [members or () for lanes in operands for members in lanes]
        return islice(product(*choices), _MAX_OPERAND_COMBINATIONS)

    @property
    def required_flags(self) -> int:
        return self._state[1]

    @property
    def possible_flags(self) -> int:
        return self._state[2]

    @cached_property
    def _state(self) -> tuple[dict[Value, list[Members]], int, int]:
        """The lanes of each step's results, the required flags and the possible flags."""
        constants: dict[Value, Value] = {
            variable: Constant(variable.type, (bits,))
            for variable, bits in self.overrides.items()
            if bits is not None
        }
        steps = tuple(
            step._replace(operands=tuple(constants.get(v, v) for v in step.operands))
            for step in self.body.steps
        )
        variables = tuple(result for step in steps for result in step.results)
        results = tuple(constants.get(variable, variable) for variable in variables)
        body = self.body.replace_steps(steps, results)
        columns = evaluate_columns(
            body, [tuple(self.inputs)], self.environment, self.strict, self.llvm_version
        )
        members = (column[0] for column in columns.results)
        lanes: dict[Value, list[Members]] = {
            variable: [next(members) for _ in get_lane_types(variable.type)]
            for variable in variables
        }
        required, possible = columns.flags[0] if self.strict else (0, ALL_FLAGS)
        arbitrary: set[Value] = {v for v, bits in self.overrides.items() if bits is None}
        for step in steps if arbitrary else ():
            if arbitrary.intersection(self._list_live_operands(step, lanes, arbitrary)):
                arbitrary.update(step.results)
                if isinstance(step, Compute) and step.operation.intrinsic.arithmetic:
                    required, possible = 0, ALL_FLAGS
        lanes |= {v: [None] * len(lanes[v]) for v in variables if v in arbitrary}
        return lanes, required, possible

    def _list_live_operands(
        self, step: Step, lanes: Mapping[Value, Sequence[Members]], arbitrary: set[Value]
    ) -> Sequence[Value]:
        """Return the operands of `step`, without the arm that a `select` does not choose."""
        if not (isinstance(step, Compute) and step.operation.intrinsic.name == "select"):
            return step.operands
        condition, if_true, if_false = step.operands
        if condition in arbitrary:
            return step.operands
        members = lanes.get(condition) or self.read_lanes(condition)
        return [
            if_true if bit else if_false
            for lane_members in members
            for bit in lane_members or (0, 1)
        ]
