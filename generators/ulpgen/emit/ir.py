"""Formats constants, types and operations as LLVM IR."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from ulpspec.model.intrinsics import Form, FormStyle, Operation
from ulpspec.model.types import Format, Integer, Scalar, Type, Vector
from ulpspec.oracle.notation import format_value


class Instruction(NamedTuple):
    """The text of one IR instruction, with the declaration that it needs."""

    text: str
    """What follows `%name = `."""
    declaration: str | None
    symbol: str
    """The opcode, or the function's name without its `@`."""


def format_constant(type: Type, lanes: Sequence[int]) -> str:
    """Return the constant `lanes` without its type, in a syntax valid in all LLVM versions."""
    if isinstance(type, Vector):
        return (
            f"<{', '.join(f'{type.element.llvm} {format_scalar(type.element, b)}' for b in lanes)}>"
        )
    return format_scalar(type, lanes[0])


@lru_cache(maxsize=1 << 12)
def format_scalar(type: Scalar, bits: int) -> str:
    """Return the IR literal for the value of `type` with the bit pattern `bits`."""
    if isinstance(type, Integer):
        return ("false", "true")[bits] if type.width == 1 else str(type.to_signed(bits))
    if type.llvm_hex:
        if type.width == 128:  # the low half comes first
            bits = bits >> 64 | bits % (1 << 64) << 64
        return f"0x{type.llvm_hex}{bits:0{type.width // 4}X}"
    text = format_value(type, bits)
    if text.lstrip("-").replace(".", "").isdigit():
        return text if "." in text else f"{text}.0"
    return f"0x{_convert_to_double_bits(type, bits):016X}"


def _convert_to_double_bits(format: Format, bits: int) -> int:
    """Return `bits` widened to a double. A NaN keeps its payload and its quiet bit."""
    exponent, fraction = divmod(bits % format.sign_bit, 1 << format.fraction_bits)
    if format.width == 64:
        return bits
    if exponent > format.emax + format.bias:
        exponent = 0x7FF
    elif exponent or fraction:
        shift = 0 if exponent else format.precision - fraction.bit_length()
        fraction = (fraction << shift) % (1 << format.fraction_bits)
        exponent = max(exponent, 1) - shift - format.bias + 1023
    return (bits >= format.sign_bit) << 63 | exponent << 52 | fraction << 53 - format.precision


def format_return_type(types: Sequence[Type]) -> str:
    """Return the IR type of a function returning `types`: a structure if there are several."""
    names = [str(type.llvm) for type in types] or ["void"]
    return names[0] if len(names) == 1 else f"{{ {', '.join(names)} }}"


def format_result_type(operation: Operation) -> str:
    """Return the IR type of the results of `operation`."""
    return format_return_type(operation.results)


def build_instruction(
    operation: Operation,
    form: Form,
    operands: Sequence[str],
    rounding: str = "dynamic",
    exceptions: str = "strict",
    fast_math: tuple[str, ...] = (),
    strictfp: bool = False,
) -> Instruction:
    """Return the instruction that applies `operation` in `form` to the untyped `operands`.

    `strictfp` is true if the enclosing function has that attribute, which every call then needs.
    """
    text, declaration, symbol = _build_instruction_template(
        operation, form, rounding, exceptions, fast_math, strictfp
    )
    return Instruction(text % tuple(operands), declaration, symbol)


@lru_cache(maxsize=1 << 12)
def _build_instruction_template(
    operation: Operation,
    form: Form,
    rounding: str,
    exceptions: str,
    fast_math: tuple[str, ...],
    strictfp: bool,
) -> Instruction:
    """Return the instruction with a `%s` placeholder for each operand."""
    intrinsic, result = operation.intrinsic, format_result_type(operation)
    typed_operands = [f"{type.llvm} %s" for type in operation.parameters]
    if form.style is FormStyle.INSTRUCTION:
        opcode, *predicate = (form.symbol or intrinsic.name).split()
        if len(set(operation.parameters)) == 1 and len(typed_operands) == 2:
            typed_operands[1] = "%s"
        first, *others = intrinsic.parameters
        is_cast = not others and intrinsic.results[0].element != first.element
        tokens = [
            opcode,
            *fast_math,
            *predicate,
            ", ".join(typed_operands),
            *(["to", result] * is_cast),
        ]
        return Instruction(" ".join(tokens), None, opcode)
    constrained = form.style is FormStyle.CONSTRAINED
    metadata = [form.metadata] if form.metadata else []
    if form.names_rounding or (constrained and intrinsic.roundings):
        metadata.append(f"round.{rounding}")
    if constrained:
        metadata.append(f"fpexcept.{exceptions}")
    name = form.symbol.format_map(operation.suffixes) if form.symbol else operation.name
    symbol = f"llvm.{'experimental.constrained.' * constrained}{name}"
    arguments = ", ".join([*typed_operands, *(f'metadata !"{item}"' for item in metadata)])
    types = ", ".join([*(str(t.llvm) for t in operation.parameters), *["metadata"] * len(metadata)])
    call = " ".join(["call", *fast_math, result, f"@{symbol}({arguments})"])
    suffix = " strictfp" * (constrained or strictfp)
    return Instruction(call + suffix, f"declare {result} @{symbol}({types})", symbol)
