"""A pattern matches exactly the allowed constants, in every notation that opt prints."""

import re

from hypothesis import given
from hypothesis import strategies as st

from ulpgen.emit.constant_patterns import (
    build_constant_regexes,
    build_decimal_range_regexes,
    build_line_end_pattern,
    to_python_regex,
)
from ulpspec.model.types import Integer, Vector
from ulpspec.oracle.results import ValueSet

I8, I32 = Integer(8), Integer(32)


def matches_constant(types, lane_sets, text):
    return bool(
        re.match(
            to_python_regex(build_line_end_pattern(build_constant_regexes(types, [lane_sets]))),
            text,
        )
    )


def make_value_set(*values):
    return ValueSet.from_patterns(values)


@given(st.integers(0, 3000), st.integers(0, 3000), st.sampled_from([0, 10**9 - 1500, 2**112]))
def test_a_decimal_range_is_exact(low, length, base):
    low, high = base + low, base + low + length
    pattern = re.compile("|".join(build_decimal_range_regexes(low, high)))
    nearby = range(max(0, low - 1100), high + 1100)
    assert [n for n in nearby if pattern.fullmatch(str(n))] == list(range(low, high + 1))


@given(st.lists(st.integers(0, 255), min_size=2, max_size=6, unique=True))
def test_a_scalar_pattern_is_exact(bounds):
    bounds.sort()
    ranges = tuple(zip(bounds[::2], bounds[1::2], strict=False))
    accepted = [
        bits
        for bits in range(256)
        if matches_constant([I8], (ValueSet(ranges),), str(I8.to_signed(bits)))
    ]
    assert accepted == [bits for low, high in ranges for bits in range(low, high + 1)]


@given(st.integers(0, 2**32 - 20), st.integers(0, 18))
def test_i32_range_pattern_is_exact_at_its_bounds(low, length):
    for bits in range(max(0, low - 12), min(2**32, low + 32)):
        text, lane_sets = str(I32.to_signed(bits)), (ValueSet(((low, low + length),)),)
        assert matches_constant([I32], lane_sets, text) == (low <= bits <= low + length)


def test_single_value_pattern_is_an_anchored_literal():
    assert (
        build_line_end_pattern(build_constant_regexes([I32], [(make_value_set(12),)])) == "12{{$}}"
    )
    assert not matches_constant([I32], (make_value_set(12),), "123")


def test_poison_passes_only_where_it_is_allowed():
    assert matches_constant([I8], (ValueSet.from_type(I8, allows_poison=True),), "poison")
    assert matches_constant([I8], (ValueSet.from_type(I8, allows_poison=True),), "-7")
    assert not matches_constant([I8], (ValueSet.from_type(I8),), "poison")


def test_splat_and_zeroinitializer_match_only_if_all_lanes_allow_the_value():
    pair = [Vector(2, I8)]
    for text in ["<i8 0, i8 0>", "<i8 1, i8 2>", "splat (i8 0)", "zeroinitializer"]:
        assert matches_constant(pair, (make_value_set(0, 1), make_value_set(0, 2)), text)
    for text in ["<i8 2, i8 1>", "splat (i8 1)", "splat (i8 2)", "poison"]:
        assert not matches_constant(pair, (make_value_set(0, 1), make_value_set(0, 2)), text)
    assert not matches_constant(pair, (make_value_set(0), make_value_set(2)), "zeroinitializer")


def test_multiple_results_match_struct_constant():
    assert matches_constant([I32, I8], (make_value_set(5), make_value_set(255)), "{ i32 5, i8 -1 }")
    assert matches_constant([I32, I8], (make_value_set(0), make_value_set(0)), "zeroinitializer")
    assert not matches_constant(
        [I32, I8], (make_value_set(5), make_value_set(255)), "{ i32 5, i8 1 }"
    )
