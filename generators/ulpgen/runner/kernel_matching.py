"""Decides which known bug, if any, explains a kernel's failure.

A bug explains a wrong case only if its condition holds for that case and its symptom leads to the
observed result: in the composition that it names, or in one of the kernel's operations.
"""

from collections.abc import Iterator, Mapping, Sequence

from ulpgen.backends.execute.kernels import Kernel
from ulpgen.lit_support.driver.machines import ExecutionTarget
from ulpgen.runner.mismatches import Mismatch, find_wrong_values, parse_value_set
from ulpspec.known_bugs.bodies import BodyMatcher, Observation
from ulpspec.known_bugs.index import ActiveBug, KnownBugIndex
from ulpspec.known_bugs.symptoms import (
    Evaluation,
    FlagDeviation,
    WrongValue,
    get_dependent_flags,
    get_test_signature,
    match_flags,
)
from ulpspec.model.known_bugs import KnownBug, Stage, TestConfiguration
from ulpspec.model.modes import Environment, Rounding, Tininess
from ulpspec.model.types import get_lane_types


class KernelMatcher:
    """Matches the failures of one kernel, stage, LLVM version and target against known bugs."""

    def __init__(
        self,
        bugs: Sequence[KnownBug],
        kernel: Kernel,
        stage: Stage,
        llvm: int,
        machine: ExecutionTarget,
    ) -> None:
        self.kernel, self.machine, target = kernel, machine, machine.name
        self.llvm_version = llvm
        exceptions = "strict" if kernel.strict else "none"
        base = TestConfiguration(
            stage, llvm, target, kernel.strict, Rounding.NEAREST, kernel.strict, exceptions
        )
        lanes = max(
            [
                kernel.lanes,
                *(len(get_lane_types(t)) for op in kernel.body.operations for t in op.parameters),
            ]
        )
        names = kernel.operations + [kernel.test] * bool(kernel.test)
        entries: list[ActiveBug] = []
        for name in (target, *machine.stands_for):
            # Emulator bugs do not apply to a target with a different runner.
            candidates = (bug for bug in bugs if name == target or bug.fault != "emulator")
            configuration = base._replace(target=name, lanes=lanes)
            codegen = configuration._replace(stage=Stage.CODEGEN)  # llc runs after opt too
            entries += KnownBugIndex.select_bugs(candidates, names, configuration, codegen).entries
        self.bugs = KnownBugIndex(entries)
        self._matchers: dict[tuple[Rounding, bool], _MismatchMatcher] = {}

    def match_mismatch(self, mismatch: Mismatch) -> KnownBug | None:
        """Return the first bug involved in `mismatch`, or None.

        Known bugs must explain every wrong output and every wrong flag.
        """
        if not self.bugs:
            return None
        rounding, mixed = key = mismatch.rounding, len(mismatch.operands) > 1
        if key not in self._matchers:
            bugs = self.bugs.replace_configuration(rounding=rounding, mixed=mixed)
            self._matchers[key] = _MismatchMatcher(
                bugs, self.kernel, rounding, self.machine, self.llvm_version
            )
        return self._matchers[key].match_mismatch(mismatch)


class _MismatchMatcher:
    """Matches the mismatches of one kernel, in one rounding mode, against known bugs."""

    def __init__(
        self,
        bugs: KnownBugIndex,
        kernel: Kernel,
        rounding: Rounding,
        machine: ExecutionTarget,
        llvm_version: int,
    ) -> None:
        self.kernel, body, self.any_nan = kernel, kernel.body, machine.any_nan
        environment = Environment(rounding, Tininess(machine.tininess))
        self.step_matcher = BodyMatcher(
            bugs, body, environment, kernel.strict, machine.any_nan, llvm_version
        )
        self.test_bugs = bugs.filter_by_name(kernel.test) if kernel.test else None
        self.parameters = tuple((body.names[entry.index], entry.type) for entry in body.arguments)

    def match_mismatch(self, mismatch: Mismatch) -> KnownBug | None:
        wrong_values = find_wrong_values(mismatch, self.kernel.body, self.any_nan)
        first_bug = None
        for index, wrong in wrong_values.items():
            if not (bug := self._match_output(mismatch, index, wrong)):
                return None
            first_bug = first_bug or bug
        # The harness reports the values of one lane, but the flags of all lanes together.
        if first_bug and (
            len(mismatch.operands) > 1 or not (mismatch.spurious_flags or mismatch.missing_flags)
        ):
            return first_bug
        flag_explanations = self._list_flag_explanations(mismatch, wrong_values, first_bug)
        flags_bug = match_flags(flag_explanations, mismatch.spurious_flags, mismatch.missing_flags)
        return flags_bug and (first_bug or flags_bug)

    def _match_output(
        self, mismatch: Mismatch, index: int, wrong_value: WrongValue
    ) -> KnownBug | None:
        if self.test_bugs:
            evaluation = self._evaluate_test(mismatch, mismatch.case, index)
            if bug := self.test_bugs.match_value(evaluation, wrong_value):
                return bug
        observation = Observation(mismatch.case, {index: wrong_value.bits}, {index: wrong_value})
        return self.step_matcher.match_values(observation)

    def _list_flag_explanations(
        self, mismatch: Mismatch, wrong_values: Mapping[int, WrongValue], value_bug: KnownBug | None
    ) -> Iterator[FlagDeviation]:
        if value_bug:
            for flags in map(get_dependent_flags, wrong_values.values()):
                yield FlagDeviation(value_bug, flags, flags)
        for inputs in mismatch.operands:
            if self.test_bugs:
                evaluation = self._evaluate_test(mismatch, inputs, mismatch.output or 0)
                yield from self.test_bugs.list_flag_deviations(evaluation)
            outputs = dict(enumerate(mismatch.observed)) if inputs == mismatch.case else {}
            yield from self.step_matcher.list_flag_deviations(
                Observation(inputs, outputs, wrong_values)
            )

    def _evaluate_test(self, mismatch: Mismatch, inputs: Sequence[int], index: int) -> Evaluation:
        """Return the evaluation of a whole test, whose `result` is the output at `index`."""
        type, types = self.kernel.body.outputs[index], tuple(self.kernel.types.items())
        expected = parse_value_set(type, mismatch.allowed[index]).bounds[0]
        signature = get_test_signature(self.parameters, (type,), types)
        return Evaluation(signature, (*inputs, expected), mismatch.required)
