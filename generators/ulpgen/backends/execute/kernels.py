"""Kernels: functions that wrap a body and take only pointers, so no float ABI is involved."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ulpgen.backends.execute.calls import emit_call, needs_call
from ulpgen.emit.ir_functions import Block, list_function_attributes
from ulpspec.model.bodies import Body, Compute, Constant, Value, Variable
from ulpspec.model.compositions import ScalarOnly, find_first_version
from ulpspec.model.known_bugs import Stage
from ulpspec.model.suites import OLDEST_LLVM, SuiteFunction
from ulpspec.model.types import Integer, Scalar, Type, Vector, get_element_type, get_lane_types

MAX_POINTER_ARGUMENTS = 12
"""A kernel with more operands and results takes one array of pointers. harness.c must agree."""
STAGES = (Stage.CODEGEN, Stage.OPTIMIZE)


@dataclass(frozen=True)
class Kernel:
    """One function under test, and the configurations in which it is executed."""

    name: str
    body: Body
    """What one lane computes."""
    strict: bool
    lanes: int = 1
    targets: tuple[str, ...] = ()
    """Empty for all."""
    stages: tuple[Stage, ...] = STAGES
    test: str = ""
    """The composition or test that it stands for; empty for a single operation."""
    types: Mapping[str, Scalar] = field(default_factory=dict)
    """The composition's type parameters."""
    function: SuiteFunction | None = None
    """The suite's test, whose settings apply."""
    skip_reason: str = ""
    """Why it cannot be executed; empty if it can."""

    @property
    def llc_options(self) -> tuple[str, ...]:
        return self.function.options if self.function else ()

    @property
    def callee(self) -> SuiteFunction | None:
        """The function that the kernel calls, unless the body is inline."""
        return self.function if self.function and needs_call(self.function) else None

    @property
    def vectorized_body(self) -> Body:
        """The body applied to all lanes of the kernel."""
        return vectorize_function(self.body, self.lanes) if self.lanes > 1 else self.body

    @property
    def operations(self) -> list[str]:
        """The scalar names of the body's operations, which globs are matched against."""
        return self.body.scalar_operation_names

    def get_first_version(self, scalars: Iterable[ScalarOnly]) -> int | None:
        """Return the first LLVM version that accepts the kernel: 0 for all, None for none."""
        if function := self.function:
            version = max(function.since, function.steps.get_first_version(self.strict))
            return version if version > OLDEST_LLVM else 0
        return find_first_version(self.body, self.strict, self.lanes, scalars)


class TestGroup(NamedTuple):
    """Kernels that share a table of cases."""

    name: str
    purpose: str
    kernels: Sequence[Kernel]
    cases: Callable[[], str]
    """Computes the table, which `gen run` has no need to do."""


def format_kernel_name(stem: str, strict: bool, lanes: int = 1) -> str:
    """Return `stem` with suffixes for the number of `lanes` and for `strict`."""
    return stem + f".x{lanes}" * (lanes > 1) + ".strict" * strict


def vectorize_function(body: Body, lanes: int) -> Body:
    """Return the scalar `body` applied lane by lane to vectors of `lanes` elements."""

    def vectorize_variable(value: Variable) -> Variable:
        return Variable(value.index, Vector(lanes, get_element_type(value.type)))

    def vectorize_value(value: Value) -> Value:
        if isinstance(value, Variable):
            return vectorize_variable(value)
        return Constant(Vector(lanes, get_element_type(value.type)), value.lanes * lanes)

    def vectorize_step(step: Compute) -> Compute:
        slots = zip(step.operands, step.operation.intrinsic.parameters, strict=True)
        return step._replace(
            operation=step.operation.with_lanes(lanes),
            operands=tuple(
                [value if slot.immediate else vectorize_value(value) for value, slot in slots]
            ),
            results=tuple(map(vectorize_variable, step.results)),
            expansion=step.expansion and vectorize_function(step.expansion, lanes),
            constrained_expansion=step.constrained_expansion
            and vectorize_function(step.constrained_expansion, lanes),
        )

    steps = (vectorize_step(step) for step in body.steps if isinstance(step, Compute))
    return replace(
        body.replace_steps(steps, map(vectorize_value, body.results)),
        arguments=tuple(map(vectorize_variable, body.arguments)),
    )


def get_storage_type(type: Type) -> Type:
    """Return the type that holds `type` in memory, with each lane padded to whole bytes."""
    element = get_element_type(type)
    if not element.width % 8:
        return type
    padded = Integer(get_byte_size(element) * 8)
    return Vector(type.lanes, padded) if isinstance(type, Vector) else padded


def get_byte_size(type: Scalar) -> int:
    """Return the number of bytes that `type` occupies, rounded up."""
    return (type.width + 7) // 8


def format_table_layout(body: Body) -> str:
    """Return the table header for `body`: the bytes and lanes of each operand and result."""

    def format_size(value: Value) -> str:
        first, *others = get_lane_types(value.type)
        return str(get_byte_size(first)) + f"x{len(others) + 1}" * bool(others)

    return " ".join([*map(format_size, body.arguments), "->", *map(format_size, body.results)])


def emit_kernel(
    name: str, body: Body, strict: bool, callee: SuiteFunction | None = None
) -> tuple[str, list[str]]:
    """Return the IR of the kernel `name`, and the declarations that it needs.

    With a `callee`, the kernel calls it instead of computing `body` inline, and the IR includes its
    definition.
    """
    block = Block(strict)
    names = [block.allocate_name(body.names[argument.index]) for argument in body.arguments]
    sources = [block.allocate_name(f"{name[1:]}.in") for name in names]
    destinations = [block.allocate_name("out") for _ in body.results]
    pointers = sources + destinations
    if len(pointers) > MAX_POINTER_ARGUMENTS:
        array = block.allocate_name("pointers")
        for index, pointer in enumerate(pointers):
            element = block.emit_assignment(
                "element", f"getelementptr ptr, ptr {array}, i32 {index}"
            )
            block.lines.append(f"{pointer} = load ptr, ptr {element}")
        pointers = [array]
    for argument, local, source in zip(body.arguments, names, sources, strict=True):
        storage_type = get_storage_type(argument.type)
        value = f"load {storage_type.llvm}, ptr {source}"
        if storage_type is not argument.type:
            loaded = block.emit_assignment("bytes", value)
            value = f"trunc {storage_type.llvm} {loaded} to {argument.type.llvm}"
        block.lines.append(f"{local} = {value}")
    call = emit_call(block, name, callee, names) if callee else None
    values = call.results if call else block.emit_body(body, names)
    for result, value, destination in zip(body.results, values, destinations, strict=True):
        storage_type = get_storage_type(result.type)
        if storage_type is not result.type:
            value = block.emit_assignment(
                "bytes", f"zext {result.type.llvm} {value} to {storage_type.llvm}"
            )
        block.lines.append(f"store {storage_type.llvm} {value}, ptr {destination}")
    parameters = ", ".join(f"ptr {pointer}" for pointer in pointers)
    function_attributes = [
        *list_function_attributes(body, strict),
        *(call.caller_attributes if call else ()),
    ]
    header = " ".join([f"define void @{name}({parameters})", *function_attributes, "{"])
    text = "\n  ".join([header, *block.lines, "ret void\n}"])
    return f"{text}\n{call.definitions}" if call else text, list(block.declarations)
