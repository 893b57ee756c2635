"""Expected results: a set of bit patterns for each lane, and the flags."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, Self

from ulpspec.model.modes import ALL_FLAGS
from ulpspec.model.types import Scalar

type Ranges = tuple[tuple[int, int], ...]
"""Sorted, disjoint, inclusive ranges of bit patterns."""


class ValueSet(NamedTuple):
    """The values that one lane may hold."""

    ranges: Ranges
    allows_poison: bool = False

    @classmethod
    def from_patterns(cls, patterns: Iterable[int]) -> Self:
        """Return the set of the bit patterns in `patterns`."""
        return cls(tuple((bits, bits) for bits in sorted(patterns)))

    @classmethod
    def from_type(cls, type: Scalar, allows_poison: bool = False) -> Self:
        """Return the set of every bit pattern of `type`."""
        return cls(((0, (1 << type.width) - 1),), allows_poison)

    @property
    def is_empty(self) -> bool:
        return not (self.ranges or self.allows_poison)

    @property
    def pattern_count(self) -> int:
        return sum(high - low + 1 for low, high in self.ranges)

    @property
    def bounds(self) -> list[int]:
        """The first and the last pattern of each range."""
        return [bound for pair in self.ranges for bound in pair]

    def contains(self, bits: int) -> bool:
        """Return whether the bit pattern `bits` is in the set."""
        return any(low <= bits <= high for low, high in self.ranges)

    def covers_type(self, type: Scalar) -> bool:
        """Return whether the set is a single range with every bit pattern of `type`."""
        return self.ranges == ((0, (1 << type.width) - 1),)

    def iterate_patterns(self) -> Iterator[int]:
        """Yield each bit pattern of the set, in ascending order."""
        return (bits for low, high in self.ranges for bits in range(low, high + 1))

    def intersection(self, other: ValueSet) -> ValueSet:
        """Return the values that are in both this set and `other`."""
        pairs = ((max(a, c), min(b, d)) for a, b in self.ranges for c, d in other.ranges)
        ranges = tuple((low, high) for low, high in pairs if low <= high)
        return ValueSet(ranges, self.allows_poison and other.allows_poison)

    def union(self, *others: ValueSet) -> ValueSet:
        """Return the values that are in this set or in one of `others`."""
        merged: list[tuple[int, int]] = []
        for low, high in sorted(pair for value_set in (self, *others) for pair in value_set.ranges):
            if merged and low <= merged[-1][1]:
                merged[-1] = (merged[-1][0], max(high, merged[-1][1]))
            else:
                merged.append((low, high))
        return ValueSet(
            tuple(merged), any(value_set.allows_poison for value_set in (self, *others))
        )


type LaneSets = tuple[ValueSet, ...]
"""One set for each lane of each result. The lanes are independent of each other."""


class ExpectedResult(NamedTuple):
    """The allowed values of each lane, with the required and the optional flags."""

    lanes: LaneSets
    required_flags: int
    optional_flags: int

    @property
    def possible_flags(self) -> int:
        return self.required_flags | self.optional_flags

    def admits(self, values: Sequence[int], flags: int | None = None) -> bool:
        """Return whether `values`, and `flags` unless that is None, are allowed."""
        return (flags is None or flags & ~self.optional_flags == self.required_flags) and all(
            map(ValueSet.contains, self.lanes, values, strict=True)
        )


def merge_results(alternatives: Sequence[ExpectedResult]) -> ExpectedResult:
    """Return the narrowest single result that admits whatever one of `alternatives` does."""
    if len(alternatives) == 1:
        return alternatives[0]
    required, possible = ALL_FLAGS, 0
    for alternative in alternatives:
        required &= alternative.required_flags
        possible |= alternative.possible_flags
    lanes = map(ValueSet.union, *(alternative.lanes for alternative in alternatives), strict=True)
    return ExpectedResult(tuple(lanes), required, possible & ~required)
