"""Accumulates the steps of a body, and builds those that only move lanes or bits."""

from collections.abc import Iterable, Iterator, Sequence

from ulpspec.model.bodies import (
    Body,
    Compute,
    Constant,
    FastMath,
    Fusion,
    Reinterpret,
    Shuffle,
    ShuffleKind,
    Step,
    Value,
    Variable,
)
from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.types import Type, Vector, get_element_type
from ulpspec.oracle.instantiation import instantiate_intrinsic
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax.ast import Node


class StepBuilder:
    """The variables and steps of a body under construction."""

    def __init__(self, arguments: Iterable[tuple[str, Type]]) -> None:
        self.names: list[str] = []
        self.arguments = tuple(self._create_variable(name, type) for name, type in arguments)
        self.steps: list[Step] = []
        self.producers: dict[Value, Step] = {}
        self.common_subexpressions: dict[Step, tuple[Variable, ...]] = {}
        """Results by step, so that a step repeated in a statement is computed once. Fragments can
        cause such repeats."""

    def _create_variable(self, name: str, type: Type) -> Variable:
        self.names.append(name)
        return Variable(len(self.names) - 1, type)

    def add_step(self, step: Step, name: str, types: Sequence[Type]) -> tuple[Variable, ...]:
        """Append `step` and return its result variables of `types`, or reuse an equal step's."""
        existing_results = self.common_subexpressions.get(step)
        if existing_results and [value.type for value in existing_results] == list(types):
            return existing_results
        results = self.common_subexpressions[step] = tuple(
            self._create_variable(name, type) for type in types
        )
        self.steps.append(step._replace(results=results))
        self.producers |= dict.fromkeys(results, self.steps[-1])
        return results

    def derive_name(self, value: Value, suffix: str) -> str:
        """Return a name such as `a.fpext` from `value` and `suffix`.

        Return `suffix` alone if `value` is a constant or has a long name.
        """
        stem = self.names[value.index] if isinstance(value, Variable) else ""
        return f"{stem}.{suffix}" if 0 < len(stem) <= 12 else suffix

    def add_shuffle(
        self,
        movement: ShuffleKind,
        operands: Sequence[Value],
        mask: Sequence[int],
        error_node: Node,
    ) -> Value:
        """Return the lanes of `operands` that `mask` selects, folding constant operands."""
        element, name = get_element_type(operands[0].type), movement.name.lower()
        if not 0 < len(mask) <= limits.LANES:
            raise SpecError(error_node.span, f"a vector has 1 to {limits.LANES} lanes")
        type = element if movement is ShuffleKind.EXTRACT else Vector(len(mask), element)
        constant_lanes = [value.lanes for value in operands if isinstance(value, Constant)]
        if len(constant_lanes) == len(operands):
            lanes = sum(constant_lanes, ())
            return Constant(type, tuple(lanes[lane_index] for lane_index in mask))
        if movement is ShuffleKind.EXTRACT:
            name = self.derive_name(operands[0], str(mask[0]))
        step = Shuffle(movement, tuple(operands), tuple(mask), ())
        return self.add_step(step, "vector" if movement is ShuffleKind.BUILD else name, [type])[0]

    def add_bitcast(self, value: Value, type: Type) -> Value:
        """Return the bits of `value` reinterpreted as `type`."""
        return self.add_step(Reinterpret((value,), ()), self.derive_name(value, "cast"), [type])[0]

    def find_fusions(self, sum: Compute, fma: Sequence[Intrinsic]) -> Iterator[Fusion]:
        """Yield each way to contract the sum or difference `sum` with a product operand."""
        operation = sum.operation
        fused = instantiate_intrinsic(fma[0], operation.types, operation.lanes) if fma else None
        for side, term in enumerate(sum.operands[:2]):
            step = self.producers.get(term)
            if not (isinstance(step, Compute) and FastMath.CONTRACT in step.fast_math):
                continue
            if fused and step.operation.intrinsic.operator == "*":
                negated = (2, 0)[side] if operation.intrinsic.operator == "-" else None
                yield Fusion(fused, (*step.operands, sum.operands[1 - side]), negated)

    def build_body(self, results: Iterable[Value]) -> Body:
        """Return the body of the steps so far, which returns `results`."""
        return Body.from_steps(self.arguments, self.steps, results, self.names)


def require_lane_count(value: Value, error_node: Node) -> int:
    """Return the lane count of `value`, or raise `SpecError` at `error_node` for a scalar."""
    if not isinstance(value.type, Vector):
        raise SpecError(error_node.span, f"expected a vector, but found {value.type}")
    return value.type.lanes
