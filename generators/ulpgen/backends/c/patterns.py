"""FileCheck patterns for a lowered statement: every instruction, in order, with its data flow."""

import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import lru_cache
from math import isfinite

from ulpgen.emit import ir
from ulpspec.model.bodies import (
    ENTRY_LABEL,
    BasicBlock,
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
    Terminator,
    Value,
    Variable,
)
from ulpspec.model.c import Contraction, FloatingPointOptions
from ulpspec.model.intrinsics import FormStyle
from ulpspec.model.types import Format, get_element_type

Line = tuple[str, str]
"""A directive's suffix, and its pattern."""


@lru_cache(maxsize=64)
def build_body_patterns(
    body: Body,
    settings: FloatingPointOptions,
    command_line: FloatingPointOptions,
    may_ignore_pragmas: bool,
) -> tuple[Line, ...]:
    """Return the FileCheck directives that match the IR of `body`.

    If `may_ignore_pragmas`, conversions for excess precision may ignore the pragmas, which is a
    known bug.
    """
    writer = _PatternEmitter(body, settings, command_line, may_ignore_pragmas)
    return tuple(line for block in body.blocks for line in writer.emit_block(block))


class _PatternEmitter:
    def __init__(
        self,
        body: Body,
        settings: FloatingPointOptions,
        command_line: FloatingPointOptions,
        may_ignore_pragmas: bool,
    ) -> None:
        self.settings, self.command_line = settings, command_line
        self.tolerated_settings = command_line if may_ignore_pragmas else settings
        self.body = body
        self.names: dict[Value, str] = {}
        self.uses: Counter[str] = Counter()
        self.captured_labels: set[str] = set()
        for block in body.blocks[1:]:
            self.allocate_name(block.label)  # reserves the name, which a C variable may share

    def allocate_name(self, stem: str) -> str:
        stem = re.sub(r"\W|\d+$", "", stem).upper()
        self.uses[stem] += 1
        return f"{stem}{self.uses[stem] if self.uses[stem] > 1 else ''}"

    def define_variable(self, value: Variable) -> str:
        self.names[value] = self.allocate_name(self.body.names[value.index])
        return f"[[{self.names[value]}:%.+]] ="

    def format_operand(self, value: Value) -> str:
        return (
            _format_constant(value) if isinstance(value, Constant) else f"[[{self.names[value]}]]"
        )

    def format_label(self, label: str, pattern: str = ".+") -> str:
        """Return a reference to `label`. The first one captures its text with `pattern`."""
        capture = "" if label in self.captured_labels else f":{pattern}"
        self.captured_labels.add(label)
        return f"[[{label.upper()}{capture}]]"

    def emit_block(self, block: BasicBlock) -> Iterator[Line]:
        if block.label == ENTRY_LABEL:
            yield "NEXT", "entry:"
        else:
            yield "EMPTY", ""
            yield "NEXT", f"{self.format_label(block.label)}:"
        for instruction in block.instructions:
            yield "NEXT", self.format_instruction(instruction)
        yield "NEXT", self.format_terminator(block.terminator)

    def format_terminator(self, terminator: Terminator) -> str:
        match terminator:
            case Return():
                return "ret void"
            case Branch(target):
                return f"br label %{self.format_label(target)}"
            case ConditionalBranch(condition):
                targets = (f"label %{self.format_label(t, '[^,]+')}" for t in terminator.targets)
                return f"br i1 {self.format_operand(condition)}, {', '.join(targets)}"

    def format_instruction(self, instruction: Instruction) -> str:
        match instruction:
            case Load(symbol, result):
                load = f"load volatile {result.type.llvm}, ptr @{symbol},"
                return f"{self.define_variable(result)} {load}"
            case Store(value, symbol):
                operand = f"{value.type.llvm} {self.format_operand(value)}"
                return f"store volatile {operand}, ptr @{symbol},"
            case Phi(operands, predecessors, result):
                incoming = ", ".join(
                    f"[ {self.format_operand(value)}, %{self.format_label(label)} ]"
                    for value, label in zip(operands, predecessors, strict=True)
                )
                phi = f"phi{self.format_contract_flag(False)} {result.type.llvm} {incoming}"
                return f"{self.define_variable(result)} {phi}"
        assert isinstance(instruction, Compute), f"C does not lower to {instruction}"
        return self.format_computation(instruction)

    def format_computation(self, step: Compute) -> str:
        [result] = step.results
        intrinsic = step.operation.intrinsic
        form = intrinsic.get_form(self.settings.constrained) or intrinsic.get_form(False)
        assert form
        modes = [self.settings, self.tolerated_settings] if step.bare_excess else [self.settings]
        text = ir.build_instruction(
            step.operation,
            form,
            list(map(self.format_operand, step.operands)),
            _join_alternatives(mode_settings.rounding_mode for mode_settings in modes),
            _join_alternatives(mode_settings.exception_mode for mode_settings in modes),
            fast_math=("FLAGS",),
        ).text.removesuffix(" strictfp")
        arithmetic = intrinsic.arithmetic and all(
            operand.type == result.type for operand in step.operands
        )
        text = text.replace(" FLAGS", self.format_contract_flag(arithmetic), 1)
        end = "{{$}}" if form.style is FormStyle.INSTRUCTION else ""
        return f"{self.define_variable(result)} {text}{end}"

    def format_contract_flag(self, arithmetic: bool) -> str:
        """Return the pattern for the `contract` flag.

        Which instructions besides `arithmetic` ones carry it depends on Clang's version.
        """
        fast = [
            candidate.contraction is Contraction.FAST
            for candidate in (self.settings, self.command_line)
        ]
        return " contract" * fast[0] if arithmetic else "{{( contract)?}}" * any(fast)


def _join_alternatives(alternatives: Iterable[str]) -> str:
    first, *others = dict.fromkeys(alternatives)
    return f"{{{{({'|'.join([first, *others])})}}}}" if others else first


def _format_constant(constant: Constant) -> str:
    """Return the pattern for `constant` as LLVM prints it.

    A float or a double is in decimal if six digits round-trip.
    """
    type = get_element_type(constant.type)
    text = ir.format_scalar(type, constant.lanes[0])
    if not isinstance(type, Format) or type.llvm_hex:
        return text
    literal = int(text, 16).to_bytes(8) if text.startswith("0x") else struct.pack(">d", float(text))
    [value], hexadecimal = struct.unpack(">d", literal), f"0x{int.from_bytes(literal):X}"
    decimal = f"{value:.5e}".replace("e", "0e")
    if not isfinite(value) or float(decimal) != value:
        return hexadecimal
    # Unless the digits are exact, LLVM's own rounding of them decides.
    return (
        decimal
        if Decimal(decimal) == value
        else _join_alternatives([re.escape(decimal), hexadecimal])
    )
