"""The function IR: basic blocks over the catalogue's operations, typed and in SSA form."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import NamedTuple, cast

from ulpspec.model.interning import Interned
from ulpspec.model.intrinsics import Form, FormStyle, Operation
from ulpspec.model.modes import Denormals, Exceptions, Rounding
from ulpspec.model.types import Format, Scalar, Type, get_lane_types


class FastMath(StrEnum):
    """The fast-math flags, in the order in which LLVM prints them."""

    REASSOC = "reassoc"
    NNAN = "nnan"
    NINF = "ninf"
    NSZ = "nsz"
    ARCP = "arcp"
    CONTRACT = "contract"
    AFN = "afn"


@dataclass(frozen=True, eq=False)
class Variable(metaclass=Interned):
    """An argument, or an instruction's result."""

    index: int
    """The index in `Body.names`, where arguments come first."""
    type: Type


class Constant(NamedTuple):
    """A constant operand, with the bit pattern of each lane."""

    type: Type
    lanes: tuple[int, ...]


Value = Variable | Constant


class Fusion(NamedTuple):
    """The fused multiply-add that may replace a `contract` sum."""

    operation: Operation
    operands: tuple[Value, ...]
    negated: int | None
    """The operand whose sign a subtraction flips."""


class Compute(NamedTuple):
    """A step that applies an operation to its operands."""

    operation: Operation
    operands: tuple[Value, ...]
    results: tuple[Variable, ...]
    fast_math: tuple[FastMath, ...] = ()
    rounding: Rounding | None = None
    """The rounding mode; None for the current mode."""
    exceptions: Exceptions | None = None
    """The exception behaviour, if the spec requests the constrained form for the step."""
    fusions: tuple[Fusion, ...] = ()
    expansion: Body | None = None
    """What to write in IR, where LLVM has no name for the operation."""
    constrained_expansion: Body | None = None
    """Replaces `expansion` in a strict function."""
    bare_excess: bool = False
    """Whether it is a C conversion for excess precision that no cast surrounds."""

    def get_expansion(self, strict: bool) -> Body | None:
        return (
            self.constrained_expansion if strict and self.constrained_expansion else self.expansion
        )

    def get_form(self, strict: bool) -> Form:
        """Return the step's IR form in a `strict` or plain function.

        An intrinsic with no constrained form stays plain in a strict function.
        """
        intrinsic = self.operation.intrinsic
        return intrinsic.get_form(strict) or intrinsic.forms[0]

    def get_first_version(self, strict: bool) -> int:
        """Return the first LLVM version that accepts the step, or 0.

        Before LLVM 20, fast-math flags were not allowed on `fpext`, `fptrunc` or a call with
        several results.
        """
        form = self.get_form(strict)
        is_conversion = form.style is FormStyle.INSTRUCTION and len(self.operation.types) > 1
        requires_llvm_20 = self.fast_math and (is_conversion or len(self.results) > 1)
        return max(form.since or 0, 20 if requires_llvm_20 else 0)


class ShuffleKind(Enum):
    """The vector operation that a `Shuffle` represents."""

    EXTRACT = auto()
    INSERT = auto()
    SHUFFLE = auto()
    BUILD = auto()
    SPLAT = auto()


class Shuffle(NamedTuple):
    """A step that selects lanes by `mask`, which indexes the concatenated operands."""

    kind: ShuffleKind
    operands: tuple[Value, ...]
    mask: tuple[int, ...]
    results: tuple[Variable, ...]


class Reinterpret(NamedTuple):
    """A bitcast that changes the number of lanes, and so depends on the byte order."""

    operands: tuple[Value, ...]
    results: tuple[Variable, ...]


class Load(NamedTuple):
    """An instruction that reads the global variable `symbol`."""

    symbol: str
    result: Variable

    @property
    def operands(self) -> tuple[Value, ...]:
        return ()

    @property
    def results(self) -> tuple[Variable, ...]:
        return (self.result,)


class Store(NamedTuple):
    """An instruction that writes `value` to the global variable `symbol`."""

    value: Value
    symbol: str

    @property
    def operands(self) -> tuple[Value, ...]:
        return (self.value,)

    @property
    def results(self) -> tuple[Variable, ...]:
        return ()


class Phi(NamedTuple):
    """An instruction that selects the operand for the predecessor that branched to its block."""

    operands: tuple[Value, ...]
    predecessors: tuple[str, ...]
    """The block label for each operand."""
    result: Variable

    @property
    def results(self) -> tuple[Variable, ...]:
        return (self.result,)

    def get_incoming_value(self, predecessor: str) -> Value:
        return self.operands[self.predecessors.index(predecessor)]


class Branch(NamedTuple):
    """A terminator that jumps to the block labelled `target`."""

    target: str

    @property
    def operands(self) -> tuple[Value, ...]:
        return ()

    @property
    def targets(self) -> tuple[str, ...]:
        return (self.target,)


class ConditionalBranch(NamedTuple):
    """A terminator that jumps to one of two blocks, depending on the i1 `condition`."""

    condition: Value
    true_target: str
    false_target: str

    @property
    def operands(self) -> tuple[Value, ...]:
        return (self.condition,)

    @property
    def targets(self) -> tuple[str, ...]:
        return self.true_target, self.false_target

    def get_target(self, condition_bit: int) -> str:
        return self.true_target if condition_bit else self.false_target


class Return(NamedTuple):
    """A terminator that returns `operands`."""

    operands: tuple[Value, ...] = ()

    @property
    def targets(self) -> tuple[str, ...]:
        return ()


Step = Compute | Shuffle | Reinterpret
"""An instruction that depends on neither memory nor control flow."""
Instruction = Step | Load | Store | Phi
Terminator = Branch | ConditionalBranch | Return

ENTRY_LABEL = "entry"


class BasicBlock(NamedTuple):
    """A labelled sequence of instructions, phis first, and the terminator that follows them."""

    label: str
    instructions: tuple[Instruction, ...]
    terminator: Terminator


class FunctionAttributes(NamedTuple):
    """The attributes that affect the semantics of every instruction in a function."""

    denormals: tuple[tuple[Format | None, Denormals], ...] = ()
    """The denormal modes; None stands for every format that is not listed."""


@dataclass(frozen=True)
class Body:
    """A function in SSA form. `ir.verifier` checks its invariants."""

    arguments: tuple[Variable, ...]
    blocks: tuple[BasicBlock, ...]
    """The entry block is first, every branch targets a later block, and only the last returns."""
    names: tuple[str, ...] = field(compare=False)
    """A name for each variable. They may repeat."""
    attributes: FunctionAttributes = field(default=FunctionAttributes())

    @classmethod
    def from_steps(
        cls,
        arguments: Iterable[Variable],
        steps: Iterable[Step],
        results: Iterable[Value],
        names: Iterable[str],
    ) -> Body:
        """Return the single-block function that executes `steps` and returns `results`."""
        return cls(tuple(arguments), (_build_entry_block(steps, results),), tuple(names))

    def replace_steps(self, steps: Iterable[Step], results: Iterable[Value]) -> Body:
        """Return a copy whose only block executes `steps` and returns `results`."""
        blocks = (_build_entry_block(steps, results),)
        return Body(self.arguments, blocks, self.names, self.attributes)

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """The instructions of a function that has one block and does not access memory."""
        [block] = self.blocks
        assert {Load, Store}.isdisjoint(map(type, block.instructions)), "the body accesses memory"
        return cast(tuple[Step, ...], block.instructions)

    @cached_property
    def results(self) -> tuple[Value, ...]:
        """The returned values."""
        return self.blocks[-1].terminator.operands

    @cached_property
    def blocks_by_label(self) -> dict[str, BasicBlock]:
        return {block.label: block for block in self.blocks}

    @cached_property
    def inputs(self) -> tuple[Scalar, ...]:
        """The type of each lane of each argument, as in `Operation`."""
        return tuple(lane for value in self.arguments for lane in get_lane_types(value.type))

    @cached_property
    def outputs(self) -> tuple[Scalar, ...]:
        return tuple(lane for value in self.results for lane in get_lane_types(value.type))

    def walk_instructions(self) -> Iterator[Instruction]:
        """Yield the instructions of every block, without the terminators."""
        for block in self.blocks:
            yield from block.instructions

    def walk_computations(self, strict: bool = False) -> Iterator[Compute]:
        """Yield the `Compute` steps of every block, including those inside expansions."""
        for block in self.blocks:
            for step in block.instructions:
                if isinstance(step, Compute):
                    yield step
                    if expansion := step.get_expansion(strict):
                        yield from expansion.walk_computations(strict)

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(dict.fromkeys(step.operation for step in self.walk_computations(self.strict)))

    @cached_property
    def scalar_operation_names(self) -> list[str]:
        """The names of the operations' scalar versions, against which globs are matched."""
        scalars = (op.with_lanes(None) if op.lanes else op for op in self.operations)
        return list(dict.fromkeys(operation.name for operation in scalars))

    @cached_property
    def strict(self) -> bool:
        """Whether any step is constrained, which requires all the others to be constrained."""
        return any(step.exceptions for step in self.walk_computations())

    @cached_property
    def assumed_roundings(self) -> frozenset[Rounding]:
        """The rounding modes that constrained steps assume. Running in another is undefined."""
        return frozenset(
            s.rounding for s in self.walk_computations(self.strict) if s.rounding and s.exceptions
        )

    @cached_property
    def since(self) -> int | None:
        """The first LLVM version that has every operation, if some version lacks one."""
        return self.get_first_version(self.strict) or None

    def get_first_version(self, strict: bool) -> int:
        """Return the first LLVM version that accepts the body in a `strict` or plain function.

        Return 0 if every version does.
        """
        return max(
            (step.get_first_version(strict) for step in self.walk_computations(strict)), default=0
        )


def _build_entry_block(steps: Iterable[Step], results: Iterable[Value]) -> BasicBlock:
    return BasicBlock(ENTRY_LABEL, tuple(steps), Return(tuple(results)))
