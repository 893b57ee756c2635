"""The oracle for bodies: it propagates the set of values that each lane may hold through the steps.

The sets are over-approximations, for two reasons: the lanes are treated as independent, and a set
that is too large to enumerate leaves every value that depends on it unconstrained.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from itertools import product
from math import prod
from typing import NamedTuple

from ulpspec.model.bodies import Body, Compute, Constant, FastMath, Reinterpret, Shuffle, Value
from ulpspec.model.intrinsics import FormStyle, Nondeterminism, Operation
from ulpspec.model.modes import ALL_FLAGS, Denormals, Environment, Exceptions, Rounding
from ulpspec.model.types import Format, Scalar, get_element_type, get_lane_types
from ulpspec.oracle.numbers import INF, NAN, SNAN, ZERO, get_tag, make_decoder
from ulpspec.oracle.operations import Oracle, make_oracle
from ulpspec.oracle.outcomes import Contract, Outcome, compute_expected_results
from ulpspec.oracle.relaxations import (
    StepRelaxation,
    allows_approximation,
    find_step_relaxations,
    has_nondeterminism,
    must_flush_operands,
)
from ulpspec.oracle.results import ExpectedResult, LaneSets, ValueSet

_MAX_COMBINATION_COUNT = 4096

Lane = tuple[int, ...] | None
"""The bit patterns that a lane may hold, or one of the two constants below."""
ANY_VALUE: Lane = ()
POISON: Lane = None
"""Any value, or poison."""


Flags = tuple[int, int]
"""The required flags and the possible flags."""


class StepSemantics(NamedTuple):
    """The settings that determine the results of a step. See `make_body_oracle`."""

    environment: Environment
    strict: bool
    llvm_version: int = 0
    denormals: tuple[tuple[Format | None, Denormals], ...] = ()
    is_folded: bool = False


def make_body_oracle(
    body: Body,
    environment: Environment = Environment(),  # noqa: B008
    strict: bool = False,
    big_endian: bool = False,
    llvm_version: int = 0,
    is_folded: bool = False,
) -> Callable[[Sequence[int]], ExpectedResult]:
    """Return a function from the bits of `body.inputs` to every result that LLVM allows.

    `strict` is as for the IR writer. In plain IR every flag is optional. An `llvm_version` of 0
    allows what any version does. If the body `is_folded`, its denormal modes are binding; at run
    time they are only an assumption about how the hardware is configured.
    """
    strict = strict or body.strict
    semantics = StepSemantics(
        environment, strict, llvm_version, body.attributes.denormals, is_folded
    )
    steps = [
        (
            StepEvaluator(step, semantics, relaxation)
            if isinstance(step, Compute)
            else _make_lane_move_evaluator(step, big_endian)
        )
        for step, relaxation in zip(body.steps, find_step_relaxations(body), strict=True)
    ]

    def evaluate(operands: Sequence[int]) -> ExpectedResult:
        remaining = iter(operands)
        variable_lanes: list[list[Lane]] = [
            [(next(remaining),) for _ in get_lane_types(a.type)] for a in body.arguments
        ]

        def read_lanes(value: Value) -> list[Lane]:
            if isinstance(value, Constant):
                return [(bits,) for bits in value.lanes]
            return variable_lanes[value.index]

        required, possible = 0, 0 if strict else ALL_FLAGS
        for step in steps:
            results, flags = step(read_lanes)
            variable_lanes += results
            required, possible = required | flags[0], possible | flags[1]
        lanes = (lane for value in body.results for lane in read_lanes(value))
        value_sets = (
            ValueSet.from_patterns(lane) if lane else ValueSet.from_type(type, lane is POISON)
            for lane, type in zip(lanes, body.outputs, strict=True)
        )
        return ExpectedResult(tuple(value_sets), required, possible & ~required)

    return evaluate


LaneReader = Callable[[Value], list[Lane]]
StepResult = tuple[list[list[Lane]], Flags]
ScalarStepResult = tuple[list[Lane], Flags]


def _make_lane_move_evaluator(
    step: Shuffle | Reinterpret, big_endian: bool
) -> Callable[[LaneReader], StepResult]:
    def move_lanes(read_lanes: LaneReader) -> StepResult:
        lanes = [lane for value in step.operands for lane in read_lanes(value)]
        if isinstance(step, Shuffle):
            return [[lanes[lane_index] for lane_index in step.mask]], (0, 0)
        order = -1 if big_endian else 1
        source_width, target_width = (
            get_element_type(value.type).width for value in (*step.operands, *step.results)
        )
        return [_regroup_lanes(lanes[::order], source_width, target_width)[::order]], (0, 0)

    return move_lanes


def _regroup_lanes(lanes: list[Lane], source_width: int, target_width: int) -> list[Lane]:
    """Regroup `lanes` of `source_width` bits, least significant first, to `target_width` bits."""
    result: list[Lane] = []
    for start in range(0, source_width * len(lanes), target_width):
        sources = lanes[start // source_width : (start + target_width - 1) // source_width + 1]
        combinations = _enumerate_combinations(sources) or ()
        words = (
            sum(bits << source_width * i for i, bits in enumerate(parts)) for parts in combinations
        )
        patterns = tuple(
            dict.fromkeys((word >> start % source_width) % (1 << target_width) for word in words)
        )
        result.append(POISON if POISON in sources else patterns)
    return result


def _enumerate_combinations(lanes: Sequence[Lane]) -> Iterable[tuple[int, ...]] | None:
    enumerated_lanes = [lane for lane in lanes if lane]
    if (
        len(enumerated_lanes) < len(lanes)
        or prod(map(len, enumerated_lanes)) > _MAX_COMBINATION_COUNT
    ):
        return None
    return product(*enumerated_lanes)


class StepEvaluator:
    """A callable that computes the allowed results and flags of one `Compute` step."""

    def __init__(self, step: Compute, semantics: StepSemantics, relaxation: StepRelaxation) -> None:
        environment, strict, self.llvm_version, denormals, is_folded = semantics
        self.step, form = step, step.get_form(strict)
        operation, flags = step.operation, set(step.fast_math)
        constrained = form.style is FormStyle.CONSTRAINED
        self.contract = Contract.CONSTRAINED if constrained else Contract.PLAIN
        self.raises = strict and operation.intrinsic.arithmetic
        self.exception_behavior = (
            (step.exceptions or Exceptions.STRICT) if constrained else Exceptions.IGNORE
        )
        self.is_select = (
            form.style is FormStyle.INSTRUCTION and operation.intrinsic.name == "select"
        )
        self.poison_tags = [NAN, SNAN] * (FastMath.NNAN in flags) + [INF] * (FastMath.NINF in flags)
        self.ignores_zero_sign = FastMath.NSZ in flags
        self.unbounded = relaxation.is_unbounded or allows_approximation(step)
        self.may_stay_signalling = relaxation.may_stay_signalling
        self.may_poison = bool(self.poison_tags) or has_nondeterminism(
            operation.intrinsic, Nondeterminism.POISON
        )
        environment = environment._replace(rounding=step.rounding or environment.rounding)
        self.environments = _list_denormal_environments(
            operation, environment, dict(denormals), is_folded and must_flush_operands(step, strict)
        )
        if strict and not constrained and not step.rounding:
            # An unconstrained operation may be folded in the default rounding mode.
            self.environments += [e._replace(rounding=Rounding.NEAREST) for e in self.environments]
        self.scalar_operation = operation.with_lanes(None)
        self.oracles = _make_oracles(self.scalar_operation, self.environments)

    def __call__(self, read_lanes: LaneReader) -> StepResult:
        step = self.step
        results, flags = self.evaluate_all_lanes([read_lanes(value) for value in step.operands])
        for fusion in step.fusions:
            operands = [read_lanes(value) for value in fusion.operands]
            if fusion.negated is not None:
                sign = 1 << fusion.operation.outputs[0].width - 1
                operands[fusion.negated] = [
                    lane and tuple(bits ^ sign for bits in lane)
                    for lane in operands[fusion.negated]
                ]
            fused, _ = self.evaluate_all_lanes(operands, fusion.operation.with_lanes(None))
            results = [list(map(_merge_lanes, results[0], fused[0]))]
        return results, self.compute_guaranteed_flags(flags)

    def compute_guaranteed_flags(self, flags: Flags) -> Flags:
        """Return what the IR guarantees about the `flags` that the operation raises."""
        if not self.raises:
            return 0, 0
        if self.exception_behavior is Exceptions.IGNORE or self.step.fast_math:
            return 0, ALL_FLAGS
        return flags if self.exception_behavior is Exceptions.STRICT else (0, flags[1])

    def evaluate_all_lanes(
        self, operands: list[list[Lane]], fused: Operation | None = None
    ) -> StepResult:
        """Return the results and flags of the step, or of `fused`, for all lanes of `operands`."""
        operation = self.step.operation
        if not operation.lanes:
            lanes, flags = self.evaluate_lane(
                [lane for operand in operands for lane in operand], fused
            )
            remaining = iter(lanes)
            return [
                [next(remaining) for _ in get_lane_types(type)] for type in operation.results
            ], flags
        columns, required, possible = [], 0, 0
        for i in range(operation.lanes):
            lanes, flags = self.evaluate_lane(
                [operand[i % len(operand)] for operand in operands], fused
            )
            columns.append(lanes)
            required, possible = required | flags[0], possible | flags[1]
        return [list(row) for row in zip(*columns, strict=True)], (required, possible)

    def evaluate_lane(
        self, lanes: Sequence[Lane], fused: Operation | None = None
    ) -> ScalarStepResult:
        """Return the results and flags of one lane of the step, or of the multiply-add `fused`."""
        operation, has_fast_math = fused or self.scalar_operation, bool(self.step.fast_math)
        inputs, outputs = operation.inputs, operation.outputs
        if self.is_select and lanes[0] is not POISON:
            # Poison in the unselected arm is ignored, and fast-math flags apply only to the result.
            selected = reduce(_merge_lanes, (lanes[2 - bit] for bit in lanes[0] or (0, 1)))
            return [self.apply_fast_math(selected, outputs[0])], (0, 0)
        if has_fast_math:
            lanes = list(map(self.apply_fast_math, lanes, inputs))
        if (combinations := _enumerate_combinations(lanes)) is None or self.unbounded:
            is_poison = self.may_poison or POISON in lanes
            return [POISON if is_poison else ANY_VALUE] * len(outputs), (0, ALL_FLAGS)
        oracles = _make_oracles(fused, self.environments) if fused else self.oracles
        lane_sets: list[LaneSets] = []
        required, possible = ALL_FLAGS, 0
        for operands in combinations:
            for evaluate in oracles:
                outcomes = evaluate(operands)
                if self.may_stay_signalling:
                    outcomes = tuple(map(_allow_signalling_nans, outcomes))
                alternatives = compute_expected_results(
                    outcomes, self.contract, inputs, operands, outputs, self.llvm_version
                )
                for values, required_flags, optional in alternatives:
                    lane_sets.append(values)
                    required = required & required_flags
                    possible = possible | required_flags | optional
        results = list(map(_merge_value_sets, zip(*lane_sets, strict=True)))
        return list(map(self.apply_fast_math, results, outputs)) if has_fast_math else results, (
            required,
            possible,
        )

    def apply_fast_math(self, lane: Lane, type: Scalar) -> Lane:
        """Return the values that the fast-math flags allow for the operand or result `lane`."""
        if not (self.step.fast_math and isinstance(type, Format)):
            return lane
        if not lane:
            return POISON if self.poison_tags else lane
        tags = [get_tag(make_decoder(type)(bits)) for bits in lane]
        if any(value_tag in self.poison_tags for value_tag in tags):
            return POISON
        return (
            _merge_lanes(lane, (0, type.sign_bit))
            if self.ignores_zero_sign and ZERO in tags
            else lane
        )


def _list_denormal_environments(
    operation: Operation,
    environment: Environment,
    modes: dict[Format | None, Denormals],
    must_flush: bool,
) -> list[Environment]:
    """Return `environment` with each combination of flushing that the function's `modes` allow.

    Flushing is optional for results, and also for operands unless `must_flush`.
    """

    def list_modes(types: Iterable[Scalar]) -> list[Denormals]:
        formats = (type for type in types if isinstance(type, Format))
        return [modes.get(type, modes.get(None, Denormals.IEEE)) for type in formats]

    if not modes:
        return [environment]
    input_modes = list_modes(operation.inputs)
    if not (must_flush and input_modes):
        input_modes.append(environment.denormal_inputs)
    output_modes = [environment.denormal_outputs, *list_modes(operation.outputs)]
    return [
        environment._replace(denormal_inputs=inputs, denormal_outputs=outputs)
        for inputs, outputs in dict.fromkeys(product(input_modes, output_modes))
    ]


def _allow_signalling_nans(outcome: Outcome) -> Outcome:
    freedoms = (
        Nondeterminism.NAN if nondeterminism is Nondeterminism.QUIET_NAN else nondeterminism
        for nondeterminism in outcome.freedoms
    )
    return outcome._replace(freedoms=tuple(freedoms))


def _make_oracles(operation: Operation, environments: Iterable[Environment]) -> list[Oracle]:
    return [make_oracle(operation, environment) for environment in dict.fromkeys(environments)]


@lru_cache(maxsize=1 << 12)
def _merge_value_sets(value_sets: tuple[ValueSet, ...]) -> Lane:
    """Return the union of `value_sets` as a lane."""
    if any(value_set.allows_poison for value_set in value_sets):
        return POISON
    if any(value_set.pattern_count > _MAX_COMBINATION_COUNT for value_set in value_sets):
        return ANY_VALUE
    return tuple(
        dict.fromkeys(bits for value_set in value_sets for bits in value_set.iterate_patterns())
    )


def _merge_lanes(a: Lane, b: Lane) -> Lane:
    if a is None or b is None:
        return POISON
    return tuple(dict.fromkeys(a + b)) if a and b else ANY_VALUE
