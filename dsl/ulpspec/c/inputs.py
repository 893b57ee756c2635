"""Generates the run-time values of a statement's variables.

The intrinsics' own programs test each operation's hard cases. These values are chosen to detect a
conversion that is missing, spurious or performed in the wrong type. None is a signalling NaN, whose
behaviour in an expression C leaves undefined.
"""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from random import Random
from typing import NamedTuple

from ulpspec.model.c import CVariable
from ulpspec.model.types import Format, Scalar, Type, get_element_type, get_lane_types
from ulpspec.oracle.literals import encode_literal_lanes, encode_nearest


class StatementInputs(NamedTuple):
    """The lanes of each variable for one run of a statement, and the category of these values."""

    values: dict[str, tuple[int, ...]]
    kind: str


def generate_statement_inputs(
    variables: Sequence[CVariable], types: Mapping[str, Type], formats: Sequence[Format]
) -> list[StatementInputs]:
    """Return distinct sets of values for `variables`, the explicit ones first.

    `formats` are all the formats that the statement computes in.
    """
    precisions = tuple(sorted({format.precision for format in formats}))
    names = [variable.name for variable in variables]
    input_rows = [
        StatementInputs(dict(zip(names, row, strict=True)), "stated")
        for row in _enumerate_explicit_inputs(variables, types)
    ]
    for kind in ("ordinary", "ties", "specials") if variables else ():
        pools = [
            _build_value_pool(get_element_type(types[name]), kind, precisions) for name in names
        ]
        # Each value of each pool appears once; its neighbours differ from row to row.
        for row in range(max(map(len, pools))):
            values = {
                name: tuple(
                    pool[(row * (1 + index % 2 * (len(pool) - 2)) + index + lane) % len(pool)]
                    for lane in range(len(get_lane_types(types[name])))
                )
                for index, (name, pool) in enumerate(zip(names, pools, strict=True))
            }
            input_rows.append(StatementInputs(values, kind))
    for number in (0, 3):
        equal_values = {
            n: tuple(_encode_value(Fraction(number), t) for t in get_lane_types(types[n]))
            for n in names
        }
        input_rows.append(StatementInputs(equal_values, "equal"))
    return list(
        {tuple(inputs.values.values()): inputs for inputs in reversed(input_rows)}.values()
    )[::-1]


def _enumerate_explicit_inputs(
    variables: Sequence[CVariable], types: Mapping[str, Type]
) -> Iterator[tuple[tuple[int, ...], ...]]:
    """Yield every combination of the values that `inputs` lists, with 1 for other variables."""
    if any(variable.inputs for variable in variables):
        yield from product(
            *(
                [encode_literal_lanes(node, types[variable.name]) for node in variable.inputs]
                or [
                    tuple(
                        _encode_value(Fraction(1), lane)
                        for lane in get_lane_types(types[variable.name])
                    )
                ]
                for variable in variables
            )
        )


def _encode_value(value: Fraction, type: Scalar) -> int:
    return (
        encode_nearest(value, type)[0]
        if isinstance(type, Format)
        else int(value) % (1 << type.width)
    )


@cache
def _build_value_pool(type: Scalar, kind: str, precisions: tuple[int, ...]) -> list[int]:
    if kind == "ordinary":
        random = Random(type.name)
        values = [Fraction(random.getrandbits(120) | 1 << 120, 1 << 120) for _ in range(5)]
        scales = map(Fraction, ["1", "-3", "20", "100", "-1/7"])
        return [
            _encode_value(value * scale, type) for value, scale in zip(values, scales, strict=True)
        ]
    if kind == "ties":
        # Ties of a narrower format, and values just above them that double rounding gets wrong.
        significand_bits = type.precision if isinstance(type, Format) else type.width - 1
        narrower_precisions = [
            precision for precision in precisions if precision < significand_bits
        ][:2] or [significand_bits - 1]
        unit = Fraction(1) if isinstance(type, Format) else Fraction(1 << significand_bits - 1)
        ties = [1 + Fraction(1, 1 << precision) for precision in narrower_precisions]
        above_ties = [(tie + Fraction(1, 1 << significand_bits - 1)) * unit for tie in ties]
        scaled_ties = [
            tie if unit == 1 else tie * (1 << p)
            for tie, p in zip(ties, narrower_precisions, strict=True)
        ]
        return [_encode_value(value, type) for value in (*scaled_ties, *above_ties, -above_ties[0])]
    if not isinstance(type, Format):
        sign_mask = 1 << type.width - 1
        return [0, 1, sign_mask - 1, sign_mask, 2 * sign_mask - 1]
    infinity, sign = type.inf_bits or 0, type.sign_bit
    return [infinity, type.nan_bits or 0, sign, type.max_bits, 1, infinity | sign, 0]
