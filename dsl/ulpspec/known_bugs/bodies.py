"""Finds the known bugs in a body's steps that lead to its observed results."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ulpspec.known_bugs.candidates import enumerate_wrong_values
from ulpspec.known_bugs.executions import Execution
from ulpspec.known_bugs.index import KnownBugIndex
from ulpspec.known_bugs.symptoms import (
    Evaluation,
    FlagDeviation,
    WrongValue,
    evaluate_operation,
    get_dependent_flags,
    is_nan_bits,
)
from ulpspec.model.bodies import Body, Compute, Constant, Value, Variable
from ulpspec.model.known_bugs import Failure, KnownBug
from ulpspec.model.modes import ALL_FLAGS, Environment
from ulpspec.model.types import Format, Scalar, Vector, get_lane_types

_MAX_EXECUTIONS = 4096
"""The search limit for one case. A case that exceeds it is reported as new."""


class Observation(NamedTuple):
    """The inputs and observed outputs of one case.

    Both mappings are keyed by the index in `body.outputs`.
    """

    inputs: Sequence[int]
    outputs: Mapping[int, int]
    """The observed bits that an explanation must reproduce."""
    wrong_values: Mapping[int, WrongValue]
    """The subset of `outputs` that is not allowed."""


class BodyMatcher:
    """A matcher of the observed results of `body` against the known `bugs` of its steps.

    `any_nan` is true if a NaN result may have more payload bits than the LangRef allows.
    """

    def __init__(
        self,
        bugs: KnownBugIndex,
        body: Body,
        environment: Environment,
        strict: bool,
        any_nan: bool,
        llvm_version: int = 0,
    ) -> None:
        self.body, self.environment, self.strict, self.any_nan = body, environment, strict, any_nan
        self.llvm_version = llvm_version
        self.output_lanes = [
            (v, i) for v in body.results for i in range(len(get_lane_types(v.type)))
        ]
        self.operands = {value for step in body.steps for value in step.operands}
        self.buggy_steps: dict[Value, tuple[Compute, KnownBugIndex]] = {}
        """Each step that some of `bugs` concern, keyed by each of its results."""
        constants: set[Value] = set()
        for step in body.steps:
            is_constant = all(isinstance(v, Constant) or v in constants for v in step.operands)
            constants.update(step.results * is_constant)
            if isinstance(step, Compute):
                name = step.operation.with_lanes(None).name
                if active := bugs.filter_by_name(name):
                    active = active.replace_configuration(constant=is_constant)
                    self.buggy_steps |= dict.fromkeys(step.results, (step, active))

    def match_values(self, observation: Observation) -> KnownBug | None:
        """Return the first bug of an execution that gives `observation.outputs`, or None."""
        live_values = {self.output_lanes[index][0] for index in observation.outputs}
        for step in reversed(self.body.steps):
            if not live_values.isdisjoint(step.results):
                live_values.update(step.operands)
        executions = self._search_executions(observation, live_values & self.operands)
        return next(filter(None, (self._match_outputs(e, observation) for e in executions)), None)

    def list_flag_deviations(self, observation: Observation) -> Iterator[FlagDeviation]:
        """Yield the flag deviations of each execution that gives `observation.outputs`."""
        executions = self._search_executions(observation, self.operands)
        yield from self._list_step_deviations(correct_execution := next(executions))
        for execution in executions:
            if bug := self._match_outputs(execution, observation):
                added = execution.possible_flags & ~correct_execution.possible_flags
                lost = correct_execution.required_flags & ~execution.required_flags
                dependent = execution.dependent_flags
                yield FlagDeviation(bug, added | dependent, lost | dependent)
                yield from self._list_step_deviations(execution)

    def _list_step_deviations(self, execution: Execution) -> Iterator[FlagDeviation]:
        for step, bugs in self.buggy_steps.values():
            for lane in range(step.operation.lanes or 1):
                for evaluation in self._evaluate_step(execution, step, lane):
                    yield from bugs.list_flag_deviations(evaluation)

    def _search_executions(
        self, observation: Observation, variables: set[Value]
    ) -> Iterator[Execution]:
        """Yield the correct execution, then those overriding `variables`, fewest first."""

        def search_breadth_first() -> Iterator[Execution]:
            correct_execution = Execution(
                self.body, observation.inputs, self.environment, self.strict, self.llvm_version
            )
            queue = deque([correct_execution])
            yield correct_execution
            while queue:
                parent = queue.popleft()
                last_index = max((variable.index for variable in parent.overrides), default=-1)
                for variable in self.buggy_steps:
                    assert isinstance(variable, Variable)
                    if variable in variables and variable.index > last_index:
                        for child in self._override_result(parent, variable, observation):
                            queue.append(child)
                            yield child

        return islice(search_breadth_first(), _MAX_EXECUTIONS)

    def _override_result(
        self, parent: Execution, variable: Variable, observation: Observation
    ) -> Iterator[Execution]:
        """Yield one execution for each wrong value that a bug can give to `variable`."""
        (step, bugs), type = self.buggy_steps[variable], variable.type
        bugs = bugs.filter_by_failure(Failure.WRONG_VALUE)
        if not bugs or isinstance(type, Vector) or not (expected := parent.read_lanes(variable)[0]):
            return
        hints = [(self.body.outputs[index], bits) for index, bits in observation.outputs.items()]
        visited: set[int | None] = set()
        for evaluation in self._evaluate_step(parent, step, 0):
            for bug, configuration in bugs.find_triggered_bugs(evaluation):
                for wrong_value in enumerate_wrong_values(
                    bug, configuration, evaluation, type, expected, hints
                ):
                    if (bits := wrong_value.bits if wrong_value else None) not in visited:
                        visited.add(bits)
                        flags = get_dependent_flags(wrong_value) if wrong_value else ALL_FLAGS
                        flags *= step.operation.intrinsic.arithmetic
                        yield replace(
                            parent,
                            overrides={**parent.overrides, variable: bits},
                            bug=parent.bug or bug,
                            dependent_flags=parent.dependent_flags | flags,
                        )

    def _match_outputs(self, execution: Execution, observation: Observation) -> KnownBug | None:
        """Return the first bug that makes `execution` give `observation.outputs`, or None.

        Each output must be allowed in `execution`, or be explained by a bug in its own step.
        """
        first_bug = execution.bug
        for index, bits in observation.outputs.items():
            (value, lane), type = self.output_lanes[index], self.body.outputs[index]
            if execution.overrides or not (wrong_value := observation.wrong_values.get(index)):
                members = execution.read_lanes(value)[lane]
                if not members or contains_value(members, type, bits, self.any_nan):
                    continue
                wrong_value = WrongValue(type, bits, members)
            if not (bug := self._match_step_result(execution, value, lane, wrong_value)):
                return None
            first_bug = first_bug or bug
        return first_bug

    def _match_step_result(
        self, execution: Execution, value: Value, lane: int, wrong_value: WrongValue
    ) -> KnownBug | None:
        if value in self.buggy_steps:
            step, bugs = self.buggy_steps[value]
            for evaluation in self._evaluate_step(execution, step, lane):
                if bug := bugs.match_value(evaluation, wrong_value):
                    return bug
        return None

    def _evaluate_step(
        self, execution: Execution, step: Compute, lane: int
    ) -> Iterator[Evaluation]:
        operation, environment = step.operation.with_lanes(None), self.environment
        if step.rounding:
            environment = environment._replace(rounding=step.rounding)
        for operands in execution.list_operands(step, lane):
            yield evaluate_operation(operation, operands, environment)


def contains_value(members: Sequence[int], type: Scalar, bits: int, any_nan: bool) -> bool:
    """Return whether `bits` is in `members`; with `any_nan`, a NaN may have extra bits set."""
    if any_nan and isinstance(type, Format) and is_nan_bits(type, bits):
        nans = (member & ~type.sign_bit for member in members if is_nan_bits(type, member))
        return any(bits & nan == nan for nan in nans)
    return bits in members
