"""The exact results that solvers target, derived from the result format alone."""

from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from itertools import product
from typing import NamedTuple

from ulpspec.cases.operand_domains import Dyadic, OperandDomain
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format

MAX_TARGET_DEPTH = 1 << 21
"""A depth that requests the closest result that a solver can produce."""
THOROUGH_EFFORT = 0.5
"""From this effort up, every edge case is targeted from every side and with both signs."""


class RoundingBoundary(Enum):
    """The points at which a rounding mode changes its result, as the last bit of `halves`."""

    NUMBERS = 0
    TIES = 1


def get_rounding_boundary(mode: Rounding) -> RoundingBoundary:
    """Return the kind of boundary at which `mode` changes its result."""
    return (
        RoundingBoundary.TIES
        if mode in (Rounding.NEAREST, Rounding.NEAREST_AWAY)
        else RoundingBoundary.NUMBERS
    )


class TargetResult(NamedTuple):
    """The result `sign * (halves + side * 2**-depth) * 2**exponent`; `halves` counts half ulps."""

    sign: int
    halves: int
    exponent: int
    side: int = 0
    depth: int = 0
    pinned: bool = True
    """If false, any `halves` with the same length and the same last two bits is accepted."""

    def compute_magnitude(self, max_depth: int) -> Dyadic:
        """Return the absolute value, with its last bit no deeper than `max_depth`."""
        if not self.side:
            return self.halves, self.exponent
        depth = max(min(self.depth, max_depth), 1)
        return (self.halves << depth) + self.side, self.exponent - depth


Values = tuple[Dyadic, ...]


class SolverStrategy(NamedTuple):
    """One method of solving for a target; `solve` returns its closest solution, or None."""

    solve: Callable[[TargetResult], Values | None]
    max_depth: int
    """Every depth up to this one is targeted."""
    extra_depth: int = 0
    """The supported depth beyond `max_depth`, where only critical depths are targeted."""
    underflows: bool = True
    """Whether the strategy can produce an inexact subnormal result."""


# Half ulps to add to a significand, a side and a depth. The last two are quarters of an ulp.
_TAILS = [
    (1, 0, 0),
    (1, 1, MAX_TARGET_DEPTH),
    (1, -1, MAX_TARGET_DEPTH),
    (0, 0, 0),
    (0, 1, MAX_TARGET_DEPTH),
]
_TAILS += [(2, -1, MAX_TARGET_DEPTH), (1, 1, 1), (1, -1, 1)]


def list_shift_counts(dense_limit: int, limit: int) -> list[int]:
    """Return every shift count up to `dense_limit`, then critical ones up to `limit`.

    A count is critical if it is near a word boundary or overflows a shift count field.
    """
    words = [*range(32, 321, 32), *(1 << n for n in range(9, limit.bit_length())), limit]
    near = {word + step for word in words for step in (-1, 0, 1, 3)}
    return sorted(n for n in near.union(range(dense_limit + 1)) if n <= limit)


class TargetGenerator:
    """Generates targets in `format` for results with bits from 2**low to 2**high."""

    def __init__(
        self, rng: SeededRandom, format: Format, low: int, high: int, effort: float
    ) -> None:
        self.rng, self.format, self.low, self.high, self.effort = rng, format, low, high, effort
        self.precision, self.one = format.precision, 1 << format.precision - 1
        self.bottom = OperandDomain(format).low - 1
        """The exponent of half the smallest subnormal."""
        self.highest = min(format.emax, high) - self.precision
        """The exponent of half an ulp in the highest binade that a result can reach."""

    def draw_exponent(self, depth: int) -> int:
        """Return the half-ulp exponent of a normal binade that can hold a bit at `depth`."""
        lowest = min(max(self.bottom, self.low + depth), self.highest)
        if self.rng.draw_bits(1):
            return self.rng.draw_between(lowest, self.highest)
        return min(max(self.rng.draw_between(-4, 8) - self.precision, lowest), self.highest)

    def draw_target(
        self, length: int, exponent: int, ending: int, side: int, depth: int, sign: int = 0
    ) -> TargetResult:
        """Return a target with any significand of `length` bits.

        `ending` gives the last two bits of `halves`.
        """
        halves = self.rng.draw_significand(length) << 1 & ~3 | ending | 1 << length
        return TargetResult(sign or self.rng.draw_sign(), halves, exponent, side, depth, length < 3)

    def draw_sensitive_endings(self, boundary: RoundingBoundary) -> Sequence[tuple[int, int]]:
        """Return endings of `halves`, each with the side where a lost sticky bit misrounds."""
        if boundary is RoundingBoundary.TIES:
            return (1, 1), (3, -1)
        ending = 2 * self.rng.draw_bits(1)
        return (ending, 1), (2 - ending, -1)

    def repeat_with_signs(self, items: Sequence[int], times: float) -> list[tuple[int, int]]:
        """Return `items` paired with both signs, each `times` times at full effort."""
        return self.rng.repeat_items(list(product(items, (1, -1))), times * self.effort / 2)

    def get_boundary_significands(self, depth: int) -> list[tuple[int, int]]:
        """Return the significands, with exponents, at which the kind of a result changes."""
        one, bottom, top = self.one, self.bottom, self.format.emax - self.precision
        candidates = [
            (2 * one - 1, self.draw_exponent(depth)),  # a carry into the next binade
            (one + self.format.max_bits % one, top),
            (one - 1, bottom),  # tiny before rounding
            (2 * one - 1, bottom - 1),  # tiny after rounding
            (0, bottom),
            (1, bottom),
        ]
        if self.effort >= THOROUGH_EFFORT:
            candidates += [
                (one, self.draw_exponent(depth)),
                (one, top + 1),
                (one, bottom),
                (2, bottom),
            ]
        return [(n, e) for n, e in candidates if self.low - 1 <= e <= self.high - n.bit_length()]

    def generate_edge_targets(self, strategy: SolverStrategy) -> Iterator[TargetResult]:
        """Yield every tail on even, odd and boundary significands."""
        rng, precision, thorough = self.rng, self.precision, self.effort >= THOROUGH_EFFORT
        for extra, side, depth in _TAILS if thorough else _TAILS[:6]:
            reachable_depth = min(depth, strategy.max_depth)
            for sign in (1, -1) if thorough else (rng.draw_sign(),):
                for ending in (extra, extra + 2 & 3):
                    yield self.draw_target(
                        precision, self.draw_exponent(reachable_depth), ending, side, depth, sign
                    )
                    if self.low <= self.bottom + 1:
                        length = rng.draw_between(precision // 2, precision - 1)
                        yield self.draw_target(length, self.bottom, ending, side, depth, sign)
                for significand, exponent in self.get_boundary_significands(reachable_depth):
                    if halves := 2 * significand + extra:
                        yield TargetResult(sign, halves, exponent, side, depth)

    def generate_boundary_targets(
        self, boundary: RoundingBoundary, count: int
    ) -> Iterator[TargetResult]:
        """Yield about `count` results that lie exactly on a rounding boundary."""
        for ending, sign in self.repeat_with_signs([boundary.value, boundary.value + 2], count / 2):
            yield self.draw_target(self.precision, self.draw_exponent(1), ending, 0, 0, sign)

    def generate_depth_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary, times: float
    ) -> Iterator[TargetResult]:
        """Yield a single bit at every depth, on each side of `boundary`."""
        for depth, sign in self.repeat_with_signs(
            list_shift_counts(strategy.max_depth, strategy.max_depth + strategy.extra_depth)[1:],
            times,
        ):
            for ending, side in self.draw_sensitive_endings(boundary):
                yield self.draw_target(
                    self.precision, self.draw_exponent(depth), ending, side, depth, sign
                )

    def generate_closest_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary, count: int
    ) -> Iterator[TargetResult]:
        """Yield many targets at the greatest depths.

        An iterative algorithm that terminates too early fails only there.
        """
        for depth, sign in self.repeat_with_signs(
            range(max(strategy.max_depth - 3, 1), strategy.max_depth + 1), count / 8
        ):
            for ending, side in self.draw_sensitive_endings(boundary):
                yield self.draw_target(
                    self.precision, self.draw_exponent(0), ending, side, depth, sign
                )

    def generate_boundary_significand_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary, count: int
    ) -> Iterator[TargetResult]:
        """Yield single bits at `count` depths around each boundary significand."""
        for depth, sign in self.repeat_with_signs(
            range(1, strategy.max_depth + 1), count / max(strategy.max_depth, 1)
        ):
            for significand, exponent in self.get_boundary_significands(depth):
                side = self.rng.draw_sign()
                halves = 2 * significand + (1 if boundary is RoundingBoundary.TIES else 1 - side)
                if halves and (strategy.underflows or exponent > self.bottom):
                    yield TargetResult(sign, halves, exponent, side, depth)

    def generate_binade_end_targets(self, boundary: RoundingBoundary) -> Iterator[TargetResult]:
        """Yield every depth where a sum has just carried or lost its leading bit."""
        for depth, sign in self.repeat_with_signs(range(1, self.precision + 1), 1):
            for significand, side in ((self.one, 1), (2 * self.one - 1, self.rng.draw_sign())):
                yield TargetResult(
                    sign, 2 * significand + boundary.value, self.draw_exponent(depth), side, depth
                )

    def generate_binade_boundary_targets(
        self, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        """Yield results on `boundary` where a sum has just carried or lost its leading bit."""
        ends = [self.one, self.one + 1, 2 * self.one - 2, 2 * self.one - 1]
        for significand, sign in self.repeat_with_signs(
            ends, 10 if boundary is RoundingBoundary.TIES else 2
        ):
            yield TargetResult(sign, 2 * significand + boundary.value, self.draw_exponent(2))

    def generate_subnormal_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        """Yield subnormal results for every denormalization shift and for every depth.

        Each shift gets a bit that only the shift discards, and a bit far below.
        """
        if self.low > self.bottom or not strategy.underflows:
            return
        rng, precision = self.rng, self.precision
        for length in rng.repeat_items(range(1, precision), self.effort):
            above, below = self.draw_sensitive_endings(boundary)
            yield self.draw_target(length, self.bottom, boundary.value + 2 * rng.draw_bits(1), 0, 0)
            yield self.draw_target(length, self.bottom, *above, max(precision - length - 1, 1))
            yield self.draw_target(
                length, self.bottom, *rng.choose_item([above, below]), MAX_TARGET_DEPTH
            )
        for depth in rng.repeat_items(range(1, strategy.max_depth + 1), self.effort):
            length = rng.draw_between(min(3, precision - 1), precision - 1)
            yield self.draw_target(
                length, self.bottom, *self.draw_sensitive_endings(boundary)[0], depth
            )

    def generate_binade_targets(self, boundary: RoundingBoundary) -> Iterator[TargetResult]:
        """Yield targets in every binade, for a narrow source where each has its own shift."""
        for exponent, sign in self.repeat_with_signs(range(self.low, self.highest + 1), 2):
            above, below = self.draw_sensitive_endings(boundary)
            yield self.draw_target(self.precision, exponent, *above, MAX_TARGET_DEPTH, sign)
            ending, side = self.rng.choose_item([below, (above[0], 0), (below[0], 0)])
            yield self.draw_target(self.precision, exponent, ending, side, MAX_TARGET_DEPTH, sign)

    def generate_out_of_range_targets(self, times: float) -> Iterator[TargetResult]:
        """Yield results far above and far below the range, at every critical distance."""
        rng, precision, format = self.rng, self.precision, self.format
        below = list_shift_counts(max(precision + 24, 80), format.emin - self.low)[precision + 1 :]
        above = select_evenly_spaced(list_shift_counts(3, self.high - format.emax)[1:], 24)
        tops = [format.emin - n for n in below] + [format.emax + n for n in above]
        for top in rng.repeat_items(tops, times):
            length = rng.choose_item([1, rng.draw_between(1, precision), precision])
            length = max(min(length, top - self.low), 1)
            yield TargetResult(rng.draw_sign(), rng.draw_significand(length), top - length + 1)
