"""Emits the C statements with which a kernel loads its operands and stores its results."""

from collections.abc import Iterable, Sequence
from itertools import count

from ulpspec.model.c import CValueType


def format_declaration(name: str, value_type: CValueType) -> str:
    """Return the C declaration of the variable `name`, without a semicolon."""
    type, lanes = value_type
    if not lanes:
        return f"{type} {name}"
    padded_lane_count = 1 << (lanes - 1).bit_length()
    return f"{type} __attribute__((vector_size({padded_lane_count} * sizeof({type})))) {name}"


def emit_operand_loads(
    operands: Iterable[tuple[str, CValueType]], qualifier: str = ""
) -> list[str]:
    """Return C statements that declare `operands` and initialize them from the inputs."""
    lines, indices = [], count()
    for name, (type, lanes) in operands:
        values = ", ".join(f"IN({type}, {next(indices)})" for _ in range(lanes or 1))
        declaration = qualifier + format_declaration(name, CValueType(type, lanes))
        lines.append(f"{declaration} = {f'{{{values}}}' if lanes else values};")
    return lines


def emit_result_stores(results: Iterable[tuple[str, CValueType]]) -> list[str]:
    """Return C statements that store each lane of `results` in the outputs."""
    indices = count()
    return [
        f"OUT({type}, {next(indices)}) = {name}{f'[{lane}]' if lanes else ''};"
        for name, (type, lanes) in results
        for lane in range(lanes or 1)
    ]


def emit_expression_stores(result_types: Sequence[CValueType], code: str) -> list[str]:
    """Return C statements that evaluate the expression `code` and store its results.

    Its value is the first result, and it may assign to `r0`, `r1` and so on.
    """
    if len(result_types) == 1 and not result_types[0].lanes:
        return emit_result_stores([(code, result_types[0])])
    results = [(f"r{index}", result_type) for index, result_type in enumerate(result_types)]
    return [
        *(f"{format_declaration(*result)};" for result in results),
        f"r0 = {code};",
        *emit_result_stores(results),
    ]
