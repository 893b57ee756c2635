"""Checks the invariants of a function: its control flow, its SSA form and its types."""

from collections.abc import Iterable

from ulpspec.model.bodies import (
    BasicBlock,
    Body,
    Compute,
    ConditionalBranch,
    Constant,
    Instruction,
    Load,
    Phi,
    Reinterpret,
    Shuffle,
    Store,
    Terminator,
    Value,
    Variable,
)
from ulpspec.model.ir.control_flow import compute_dominators, compute_predecessors
from ulpspec.model.types import BOOLEAN, Type, get_element_type, get_lane_types


class VerificationError(Exception):
    """A function violates an invariant of the IR."""


def verify_function(body: Body) -> None:
    """Raise `VerificationError` if `body`, or an expansion in it, is malformed."""
    _verify_terminators(body)
    predecessors = compute_predecessors(body)
    for block in body.blocks:
        if not predecessors[block.label] and block is not body.blocks[0]:
            raise VerificationError(f"block '{block.label}' is unreachable")
        _verify_phis(block, predecessors[block.label])
    _verify_definitions(body)
    _verify_uses(body)
    symbol_types: dict[str, Type] = {}
    for block in body.blocks:
        for instruction in block.instructions:
            _verify_types(instruction, symbol_types)
        if isinstance(block.terminator, ConditionalBranch):
            _require_types("the branch condition", block.terminator.operands, [BOOLEAN])


def _verify_terminators(body: Body) -> None:
    if not body.blocks:
        raise VerificationError("the function has no entry block")
    labels = [block.label for block in body.blocks]
    for index, (label, instructions, terminator) in enumerate(body.blocks):
        later_labels = labels[index + 1 :]
        if label in later_labels:
            raise VerificationError(f"two blocks have the label '{label}'")
        if not isinstance(terminator, Terminator):
            raise VerificationError(f"block '{label}' does not end in a terminator")
        if any(isinstance(instruction, Terminator) for instruction in instructions):
            raise VerificationError(f"block '{label}' has more than one terminator")
        if later_labels and not terminator.targets:
            raise VerificationError(f"block '{label}' returns, but is not the last block")
        for target in terminator.targets:
            if target not in later_labels:
                raise VerificationError(f"the target '{target}' of '{label}' is not a later block")


def _verify_phis(block: BasicBlock, predecessors: list[str]) -> None:
    phis = [instruction for instruction in block.instructions if isinstance(instruction, Phi)]
    if phis != list(block.instructions[: len(phis)]):
        raise VerificationError(f"a phi in block '{block.label}' follows another instruction")
    for phi in phis:
        if not predecessors or sorted(phi.predecessors) != sorted(predecessors):
            raise VerificationError(
                f"a phi in block '{block.label}' lists {list(phi.predecessors)},"
                f" but the predecessors are {predecessors}"
            )
        if len(phi.operands) != len(predecessors):
            raise VerificationError(
                f"a phi in block '{block.label}' needs one operand for each predecessor"
            )


def _verify_definitions(body: Body) -> None:
    indices: set[int] = set()
    for variable in (*body.arguments, *_list_results(body.walk_instructions())):
        if variable.index in indices:
            raise VerificationError(f"%{variable.index} is defined more than once")
        if variable.index not in range(len(body.names)):
            raise VerificationError(f"%{variable.index} has no name")
        indices.add(variable.index)


def _verify_uses(body: Body) -> None:
    dominators = compute_dominators(body)
    available_at_exit: dict[str, set[Variable]] = {}
    for label, instructions, terminator in body.blocks:
        strict_dominators = dominators[label] - {label}
        available = set(body.arguments).union(*(available_at_exit[d] for d in strict_dominators))
        for instruction in instructions:
            if isinstance(instruction, Phi):
                # A phi uses each operand at the end of the corresponding predecessor.
                for value, predecessor in zip(
                    instruction.operands, instruction.predecessors, strict=True
                ):
                    _verify_operands([value], available_at_exit[predecessor], label)
            else:
                _verify_operands(instruction.operands, available, label)
            if isinstance(instruction, Compute):
                for fusion in instruction.fusions:
                    _verify_operands(fusion.operands, available, label)
            available.update(instruction.results)
        _verify_operands(terminator.operands, available, label)
        available_at_exit[label] = available


def _verify_operands(operands: Iterable[Value], available: set[Variable], label: str) -> None:
    for value in operands:
        if isinstance(value, Constant):
            if len(value.lanes) != len(get_lane_types(value.type)):
                raise VerificationError(f"a constant of {value.type} has {len(value.lanes)} lanes")
        elif value not in available:
            raise VerificationError(
                f"no definition of {value.type} %{value.index} dominates its use in block '{label}'"
            )


def _verify_types(instruction: Instruction, symbol_types: dict[str, Type]) -> None:
    """Check the types of `instruction`. The first access to a symbol sets its `symbol_types`."""
    match instruction:
        case Compute():
            _verify_computation(instruction)
        case Shuffle():
            _verify_shuffle(instruction)
        case Reinterpret((source,), (result,)) if source.type.width == result.type.width:
            pass
        case Reinterpret():
            raise VerificationError("a bitcast needs one operand and one result of the same width")
        case Load(symbol, value) | Store(value, symbol):
            _require_types(f"@{symbol}", [value], [symbol_types.setdefault(symbol, value.type)])
        case Phi(operands, _, result):
            _require_types("the operands of a phi", operands, [result.type] * len(operands))


def _verify_computation(step: Compute) -> None:
    operation = step.operation
    _require_types(f"the operands of {operation}", step.operands, operation.parameters)
    _require_types(f"the results of {operation}", step.results, operation.results)
    for fused, operands, _ in step.fusions:
        _require_types(f"the operands of {fused}", operands, fused.parameters)
    for expansion in filter(None, (step.expansion, step.constrained_expansion)):
        verify_function(expansion)
        subject = f"the expansion of {operation}"
        _require_types(f"the arguments of {subject}", expansion.arguments, operation.parameters)
        _require_types(f"the results of {subject}", expansion.results, operation.results)


def _verify_shuffle(step: Shuffle) -> None:
    if len({get_element_type(value.type) for value in (*step.operands, *step.results)}) != 1:
        raise VerificationError("the operands and the result of a shuffle differ in element type")
    lane_count = sum(len(get_lane_types(value.type)) for value in step.operands)
    if not all(index in range(lane_count) for index in step.mask):
        raise VerificationError(f"the mask {step.mask} is out of range for {lane_count} lanes")
    if [len(get_lane_types(result.type)) for result in step.results] != [len(step.mask)]:
        raise VerificationError(f"the mask {step.mask} needs one result of {len(step.mask)} lanes")


def _require_types(subject: str, values: Iterable[Value], types: Iterable[Type]) -> None:
    actual, expected = [value.type for value in values], list(types)
    if actual != expected:
        actual_text, expected_text = (", ".join(map(str, each)) for each in (actual, expected))
        raise VerificationError(f"expected ({expected_text}) for {subject}, not ({actual_text})")


def _list_results(instructions: Iterable[Instruction]) -> list[Variable]:
    return [result for instruction in instructions for result in instruction.results]
