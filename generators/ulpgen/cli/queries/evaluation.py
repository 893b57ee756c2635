"""Formats the output of `gen eval`."""

from collections.abc import Iterator, Sequence

from ulpspec.model.intrinsics import Nondeterminism, Operation
from ulpspec.model.modes import Environment
from ulpspec.model.types import Format, Scalar, Type, Vector, get_lane_types
from ulpspec.oracle.explanation import RoundingExplanation, explain_operation
from ulpspec.oracle.lanes import join_outcomes, split_operands
from ulpspec.oracle.notation import (
    format_bit_fields,
    format_decimal,
    format_flag_names,
    format_hex_bits,
    format_hex_float,
    format_hex_number,
    format_value,
)
from ulpspec.oracle.numbers import make_decoder
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Outcome
from ulpspec.oracle.value_parsing import parse_value_argument
from ulpspec.support.diagnostics import InputError

_NONDETERMINISM_NOTES = {
    Nondeterminism.NAN: "any quiet NaN is allowed",
    Nondeterminism.QUIET_NAN: "any quiet NaN is allowed",
    Nondeterminism.ANY: "any value is allowed",
    Nondeterminism.POISON: "poison: any value is allowed",
}


def format_evaluation(
    operation: Operation, environment: Environment, operand_texts: Sequence[str]
) -> Iterator[str]:
    """Yield the lines that explain the result of `operation` on `operand_texts`."""
    for text in operand_texts:
        if text.startswith("--"):
            raise InputError(f"no such option: {text}")
    names = _make_lane_labels(
        [parameter.name for parameter in operation.intrinsic.parameters], operation.parameters
    )
    if len(operand_texts) != len(names):
        raise InputError(
            f"{operation} takes {len(names)} values ({' '.join(names)}), not {len(operand_texts)}"
        )
    operands, exact = zip(*map(parse_value_argument, operand_texts, operation.inputs), strict=True)
    scalar = operation.with_lanes(None)
    lanes = list(map(make_oracle(scalar, environment), split_operands(operation, operands)))
    outcome = join_outcomes([alternatives[0] for alternatives in lanes])
    explanation = None if operation.lanes else explain_operation(operation, environment, operands)
    mode = f", rounding {environment.rounding}" if operation.intrinsic.roundings else ""
    yield f"{operation}{mode}"
    for name, type, bits, text, is_exact in zip(
        names, operation.inputs, operands, operand_texts, exact, strict=True
    ):
        yield _format_row(
            name, _describe_value(type, bits) + ("" if is_exact else f"  (nearest to {text})")
        )
    result_count = len(operation.results)
    labels = _make_lane_labels(
        [f"result{f' {i + 1}' * (result_count > 1)}" for i in range(result_count)],
        operation.results,
    )
    for index, (label, type) in enumerate(zip(labels, operation.outputs, strict=True)):
        rounded = explanation.roundings[index] if explanation else None
        yield ""
        if rounded:
            yield from _format_rounding(type, rounded)
        yield _format_row(label, _describe_value(type, outcome.values[index]))
        if reason := _NONDETERMINISM_NOTES.get(outcome.freedoms[index]) or (
            rounded and rounded.reason
        ):
            yield _format_row("", reason)
    yield _format_row(
        "flags",
        f"{outcome.flags:02X}  {format_flag_names(outcome.flags) if outcome.flags else 'none'}",
    )
    for flag, cause in explanation.causes.items() if explanation else ():
        yield _format_row("", f"{flag}: {cause}")
    if outcome.optional:
        yield _format_row("", f"optional: {format_flag_names(outcome.optional)}")
    for index, (_, *alternatives) in enumerate(lanes):
        prefix = f"in lane {index}, " if operation.lanes else ""
        for alternative in alternatives:
            yield _format_row(
                "or else", prefix + _describe_alternative(scalar.outputs, alternative)
            )
    if explanation:
        yield _format_row(
            "rule", f"{explanation.rule.span}: {' '.join(explanation.rule.span.text.split())}"
        )


def _describe_alternative(types: Sequence[Scalar], outcome: Outcome) -> str:
    text = ", ".join(map(format_value, types, outcome.values))
    if outcome.range_end is None:
        text += f", raising {format_flag_names(outcome.flags)}"
    else:
        text = f"from {text} to {format_value(types[0], outcome.range_end)}, in compiler tests"
    return f"{text}, but not from LLVM {outcome.before} on" if outcome.before else text


def _make_lane_labels(names: Sequence[str], types: Sequence[Type]) -> list[str]:
    return [
        f"{name}[{lane}]" if isinstance(type, Vector) else name
        for name, type in zip(names, types, strict=True)
        for lane in range(len(get_lane_types(type)))
    ]


def _format_rounding(type: Scalar, rounded: RoundingExplanation) -> Iterator[str]:
    yield _format_row(
        "exact",
        f"{format_hex_number(rounded.exact, type.width + 32)}  {format_decimal(rounded.exact)}",
    )
    if rounded.neighbours:
        for label, bits in zip(("below", "above"), rounded.neighbours, strict=True):
            yield _format_row(label, _describe_value(type, bits))


def _describe_value(type: Scalar, bits: int) -> str:
    parts = [f"0x{format_hex_bits(type, bits)}", format_hex_float(type, bits)]
    if isinstance(type, Format):
        if (value := make_decoder(type)(bits))[1]:
            parts.append(format_decimal(value))
        parts.append(f"[{' '.join(format_bit_fields(type, bits))}]")
    elif type.width > 1 and type.to_signed(bits) < 0:
        parts.append(f"(unsigned {bits})")
    return "  ".join(parts)


def _format_row(label: str, text: str) -> str:
    return f"  {label:<9} {text}".rstrip()
