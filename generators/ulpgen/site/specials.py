"""Tables of an operation's results for zeros, infinities, NaNs and range limits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from ulpgen.site.calls import DisplayValue, ExampleCall, list_lane_names
from ulpgen.site.families import IntrinsicFamily
from ulpspec.model.intrinsics import Operation
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.value_parsing import parse_value_argument
from ulpspec.support.diagnostics import InputError


class Axis(NamedTuple):
    """The values along a table axis, in spec notation; a type uses those it can represent."""

    floats: str
    integers: str


LONG_AXIS = Axis(
    "-inf -max -2.5 -1 -0.5 -min_subnormal -0 0 min_subnormal min_normal 0.5 1 1.5 2.5 max inf"
    " nan snan",
    "min -1 0 1 2 max",
)
WIDE_AXIS = Axis("-inf -1 -0 0 min_subnormal 1 max inf nan snan", "min -1 0 1 2 max")
SHORT_AXIS = Axis("1 0 -0 inf -inf nan snan", "1 0 -1")
DEFAULT_OPERAND_AXIS = Axis("1 0", "1")


class SpecialValueTable(NamedTuple):
    """A table of calls on special values."""

    title: str
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[ExampleCall]]]


def parse_named_values(type: Scalar, names: str) -> dict[str, DisplayValue]:
    """Return those of the space-separated `names` that `type` represents exactly, by name."""
    values_by_name: dict[str, DisplayValue] = {}
    for name in names.split():
        with suppress(InputError):
            bits, is_exact = parse_value_argument(name, type)
            values_by_name |= {name: DisplayValue(type, bits)} if is_exact else {}
    return values_by_name


@lru_cache(maxsize=512)
def get_axis_values(type: Scalar, axis: Axis) -> list[DisplayValue]:
    """Return the distinct values of `type` along `axis`."""
    names = axis.floats if isinstance(type, Format) else axis.integers
    return list(dict.fromkeys(parse_named_values(type, names).values()))


def make_padded_call(operation: Operation, leading: Sequence[DisplayValue]) -> ExampleCall:
    """Return a call of `operation` on the `leading` operands, with 1 for the others."""
    padding = [
        get_axis_values(type, DEFAULT_OPERAND_AXIS)[0] for type in operation.inputs[len(leading) :]
    ]
    return ExampleCall.from_operands(operation, [value.bits for value in (*leading, *padding)])


def generate_special_calls(operation: Operation) -> Iterator[ExampleCall]:
    """Yield a call of `operation` for each combination of special values."""
    axes = [LONG_AXIS] if len(operation.inputs) == 1 else [WIDE_AXIS, WIDE_AXIS, SHORT_AXIS]
    for leading in product(*map(get_axis_values, operation.inputs, axes)):
        yield make_padded_call(operation, leading)


def build_special_value_tables(family: IntrinsicFamily) -> list[SpecialValueTable]:
    """Return the tables for `family`; none for a single operand, where a list is clearer."""
    operation = family.example
    if (
        same_input_variants := [
            variant for variant in family.variants if variant.inputs == operation.inputs
        ]
    )[1:]:
        return [_build_variant_table(same_input_variants)]
    if len(operation.inputs) == 1:
        return []
    if len(operation.inputs) == 2:
        return [_build_operand_pair_table(operation)]
    return [
        _build_operand_pair_table(operation, third)
        for third in get_axis_values(operation.inputs[2], SHORT_AXIS)
    ]


def _build_operand_pair_table(operation: Operation, *third: DisplayValue) -> SpecialValueTable:
    names = list_lane_names(operation)
    row_values, column_values = (get_axis_values(type, WIDE_AXIS) for type in operation.inputs[:2])
    rows = [
        (str(a), [make_padded_call(operation, (a, b, *third)) for b in column_values])
        for a in row_values
    ]
    title = _format_fixed_operands(names[2:], rows[0][1][0].values[2:])
    return SpecialValueTable(
        title, f"{names[0]} ↓ {names[1]} →", list(map(str, column_values)), rows
    )


def _build_variant_table(variants: Sequence[Operation]) -> SpecialValueTable:
    """Return a table with a row per variant, and a column per value of the first operand."""
    first = variants[0]
    names, column_values = list_lane_names(first), get_axis_values(first.inputs[0], WIDE_AXIS)
    rows = [
        (variant.intrinsic.name, [make_padded_call(variant, [a]) for a in column_values])
        for variant in variants
    ]
    title = _format_fixed_operands(names[1:], rows[0][1][0].values[1:])
    return SpecialValueTable(title, f"{names[0]} →", list(map(str, column_values)), rows)


def _format_fixed_operands(names: Sequence[str], fixed: Sequence[DisplayValue]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in zip(names, fixed, strict=True))
