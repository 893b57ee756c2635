"""ValueSet agrees with Python's sets."""

from hypothesis import given
from hypothesis import strategies as st

from ulpspec.oracle.results import ValueSet

POISON = "poison"


@st.composite
def generate_value_sets(draw):
    bounds = sorted(draw(st.sets(st.integers(0, 30), max_size=8)))
    return ValueSet(tuple(zip(bounds[::2], bounds[1::2], strict=False)), draw(st.booleans()))


def convert_to_set(values):
    patterns = list(values.iterate_patterns())
    assert patterns == sorted(set(patterns)) == list(filter(values.contains, range(32)))
    assert len(patterns) == values.pattern_count
    return {*patterns, *([POISON] if values.allows_poison else [])}


@given(generate_value_sets(), generate_value_sets())
def test_union_and_intersection_agree_with_sets(left, right):
    assert convert_to_set(left.union(right)) == convert_to_set(left) | convert_to_set(right)
    shared = left.intersection(right)
    assert convert_to_set(shared) == convert_to_set(left) & convert_to_set(right)
    assert shared.is_empty == (not convert_to_set(shared))
