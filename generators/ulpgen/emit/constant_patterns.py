"""FileCheck patterns for the integer constants that opt may print.

A result is checked as its bits, because the spelling of a float depends on the LLVM version.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice, takewhile

from ulpspec.model.types import Integer, Type, Vector, get_element_type, get_lane_types
from ulpspec.oracle.results import LaneSets, ValueSet

_MAX_ENUMERATED_VALUES = 16
"""Up to this many numbers are listed; beyond that, digit ranges are shorter."""


def get_integer_type(type: Type) -> Type:
    """Return the integer type with the lane count and element width of `type`."""
    integer = Integer(get_element_type(type).width)
    return Vector(type.lanes, integer) if isinstance(type, Vector) else integer


def build_constant_regexes(types: Sequence[Type], alternatives: Iterable[LaneSets]) -> list[str]:
    """Return regexes that together match every spelling of each result in `alternatives`."""
    return list(
        dict.fromkeys(
            spelling for sets in alternatives for spelling in _build_result_regexes(types, sets)
        )
    )


def build_line_end_pattern(alternatives: Sequence[str]) -> str:
    """Return a pattern for `alternatives` at the end of a line, so `1` does not match `12`."""
    text = _join_alternatives(alternatives)
    literal = text.replace("[{]", "{").replace("[}]", "}")
    return f"{{{{{text}$}}}}" if re.search(r"[][(|.+]", literal) else literal + "{{$}}"


def to_python_regex(pattern: str) -> str:
    """Return the FileCheck `pattern` as a regex for Python's `re`."""
    parts = re.split(r"\{\{(.*?)\}\}", pattern)
    return "".join(f"(?:{part})" if i % 2 else re.escape(part) for i, part in enumerate(parts))


def _build_result_regexes(types: Sequence[Type], sets: LaneSets) -> list[str]:
    lanes = iter(sets)
    parts = [
        _build_value_regexes(type, tuple(islice(lanes, len(get_lane_types(type)))))
        for type in types
    ]
    if len(types) == 1:
        return parts[0]
    fields = (f"{t.llvm} {_join_alternatives(part)}" for t, part in zip(types, parts, strict=True))
    return [
        f"[{{] {', '.join(fields)} [}}]",
        *_list_aggregate_keywords(reduce(ValueSet.intersection, sets)),
    ]


def _build_value_regexes(type: Type, lanes: LaneSets) -> list[str]:
    element = Integer(get_element_type(type).width)
    if not isinstance(type, Vector):
        return _build_scalar_regexes(element, lanes[0])
    elements = ", ".join(
        f"{element} {_join_alternatives(_build_scalar_regexes(element, lane))}" for lane in lanes
    )
    common_values = reduce(ValueSet.intersection, lanes)
    splat = (
        [
            rf"splat \({element} "
            rf"{_join_alternatives(_build_scalar_regexes(element, common_values))}\)"
        ]
        if not common_values.is_empty
        else []
    )
    return [f"<{elements}>", *splat, *_list_aggregate_keywords(common_values)]


def _list_aggregate_keywords(common_values: ValueSet) -> list[str]:
    """Return the IR keywords for an aggregate whose members all equal one of `common_values`."""
    keywords = {"zeroinitializer": common_values.contains(0), "poison": common_values.allows_poison}
    return [keyword for keyword, is_allowed in keywords.items() if is_allowed]


def _build_scalar_regexes(type: Integer, values: ValueSet) -> list[str]:
    poison = ["poison"] if values.allows_poison else []
    if type.width == 1:
        return [("false", "true")[bit] for bit in values.iterate_patterns()] + poison
    if values.pattern_count == 1 << type.width:
        return ["-?[0-9]+", *poison]
    if values.pattern_count <= _MAX_ENUMERATED_VALUES:
        return (
            _factor_common_prefix([str(type.to_signed(bits)) for bits in values.iterate_patterns()])
            + poison
        )
    half = 1 << type.width - 1
    positive = values.intersection(ValueSet(((0, half - 1),))).ranges
    negative = values.intersection(ValueSet(((half, 2 * half - 1),))).ranges
    return [
        *(digits for low, high in positive for digits in build_decimal_range_regexes(low, high)),
        *(
            f"-{d}"
            for low, high in negative
            for d in build_decimal_range_regexes(2 * half - high, 2 * half - low)
        ),
        *poison,
    ]


def _factor_common_prefix(numbers: list[str]) -> list[str]:
    """Return regexes for `numbers`, with a long common prefix written only once."""
    prefix_length = len(
        list(takewhile(lambda digits: len(set(digits)) == 1, zip(*numbers, strict=False)))
    )
    if not 2 < prefix_length < min(map(len, numbers)):
        return numbers
    return [
        numbers[0][:prefix_length]
        + _join_alternatives([number[prefix_length:] for number in numbers])
    ]


def build_decimal_range_regexes(low: int, high: int) -> Iterator[str]:
    """Yield regexes for the non-negative decimal numbers from `low` to `high`."""
    while low <= high:
        wildcard_digit_count = 0
        while (
            low
            and low % 10 ** (wildcard_digit_count + 1) == 0
            and low + 10 ** (wildcard_digit_count + 1) - 1 <= high
        ):
            wildcard_digit_count += 1
        step = 10**wildcard_digit_count
        stem, first = divmod(low // step, 10)
        last = min(9, first + (high - low + 1) // step - 1)
        yield f"{stem or ''}[{first}-{last}]{'[0-9]' * wildcard_digit_count}"
        low += (last - first + 1) * step


def _join_alternatives(alternatives: Sequence[str]) -> str:
    return alternatives[0] if len(alternatives) == 1 else f"({'|'.join(alternatives)})"
