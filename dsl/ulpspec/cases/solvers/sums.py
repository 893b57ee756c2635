"""The solver for sums and differences."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import product

from ulpspec.cases.solvers.base import Proposals, Solver
from ulpspec.cases.target_results import (
    RoundingBoundary,
    SolverStrategy,
    TargetResult,
    Values,
    list_shift_counts,
)


class SumSolver(Solver):
    """The solver for `x + y`."""

    passes = 2, 2, 2, 1
    random_case_count = 40

    def compute_exponent_range(self) -> tuple[int, int]:
        x, y = self.domains
        return min(x.low, y.low), max(x.high, y.high) + 1

    @cached_property
    def precision(self) -> int:
        return min(domain.precision for domain in self.domains)

    @cached_property
    def target_counts(self) -> Counter[object]:
        """A count per class of targets, used to alternate the position of the smaller operand."""
        return Counter()

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        return [
            SolverStrategy(partial(self.solve_target, direction), self.precision)
            for direction in (1, -1)
        ]

    def solve_target(self, direction: int, target: TargetResult) -> Values | None:
        """Return operands whose sum is `target`, or None.

        One operand has the low bits of `target`, and is added or subtracted according to
        `direction`; the other is the remainder.
        """
        rng = self.rng
        key = (
            direction,
            target.sign,
            target.halves & 3,
            target.pinned and target.halves,
        )
        self.target_counts[key] += 1
        swap = self.target_counts[key] & 1
        large, small = self.domains[swap], self.domains[1 - swap]
        max_depth = small.precision - (target.side == direction or not target.halves & 1)
        if target.side == direction and not target.halves & 1:
            max_depth = target.depth  # the operand is that one bit, however far down
        total, exponent = target.compute_magnitude(min(max_depth, target.exponent - small.low))
        ending_length = target.exponent + 1 - exponent
        ending = direction * total % (1 << ending_length)
        free_bits = min(small.precision, total.bit_length()) - ending_length
        lengths = (
            (free_bits, free_bits, free_bits, 0)
            if target.pinned
            else (free_bits, rng.draw_between(0, free_bits), 0)
        )
        for length in lengths[rng.draw_bits(2) == 0 :]:
            part = direction * (
                ending | (rng.draw_significand(length) << ending_length if length > 0 else 0)
            )
            values = (target.sign * (total - part), exponent), (target.sign * part, exponent)
            if large.encode(*values[0]) is not None and small.encode(*values[1]) is not None:
                return values[::-1] if swap else values
        return None

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        yield from super().generate_targets(strategy, boundary)
        yield from self.targets.generate_binade_end_targets(boundary)
        yield from self.targets.generate_binade_boundary_targets(boundary)

    def propose_extra_cases(self, times: float) -> Proposals:
        for kind, pairs in (
            ("alignment", self.generate_alignment_pairs),
            ("cancellation", self.generate_cancellation_pairs),
        ):
            for pair in pairs(times):
                sign = self.rng.draw_sign()
                yield kind, tuple((sign * m, e) for m, e in pair[:: self.rng.draw_sign()])
        yield from (
            ("alignment", pair) for pair in self.generate_guard_bit_pairs(times, (0, 1, -1))
        )
        for order in (1, -1):
            x, y = self.domains[::order]
            for top in self.list_subnormal_exponents(x, times):
                other = y.low + self.rng.draw_between(0, y.precision + top - x.low - 2)
                yield "subnormals", (x.draw_value(self.rng, top), y.draw_value(self.rng, other))[
                    ::order
                ]

    def generate_alignment_pairs(self, times: float) -> Iterator[Values]:
        """Yield operand pairs for every critical exponent difference."""
        (x, y), rng, precision = self.domains, self.rng, self.precision
        for distance in rng.repeat_items(
            list_shift_counts(max(precision + 24, 72), x.high - y.low), times
        ):
            for sign in (1, -1):
                top = rng.draw_between(min(y.low + distance + precision, x.high), x.high)
                is_single_bit = distance > precision and rng.draw_bits(1)
                small = (
                    (sign, top - distance)
                    if is_single_bit
                    else y.draw_value(rng, top - distance, sign)
                )
                yield x.draw_value(rng, top, 1), small

    def generate_guard_bit_pairs(self, times: float, endings: Sequence[int]) -> Iterator[Values]:
        """Yield pairs whose smaller operand crosses the guard, round and sticky positions.

        The larger operand is at the end of a binade. `endings` are the bits after the smaller
        operand's leading one.
        """
        one, precision = 1 << self.precision - 1, self.precision
        close = [0, 1, 2, *range(precision - 2, precision + 3)]
        larger = [(one, -1), (one + 1, -1), (2 * one - 1, 1)]
        rows = list(product(close, larger, [one + n % one for n in endings], (1, -1)))
        for distance, (a, direction), b, order in self.rng.repeat_items(rows, times):
            sign, exponent = self.rng.draw_sign(), self.targets.draw_exponent(distance) + 1
            yield ((sign * a, exponent), (sign * direction * b, exponent - distance))[::order]

    def generate_cancellation_pairs(self, times: float) -> Iterator[Values]:
        """Yield operand pairs that cancel to every result length, including zero."""
        x, rng, precision = self.domains[0], self.rng, self.precision
        one = 1 << precision - 1
        for result_length in rng.repeat_items(range(1, precision), times):
            residual, a = rng.draw_significand(result_length), rng.draw_significand(precision)
            tiny = x.low + rng.draw_between(1, precision - result_length + 1)
            for exponent in (self.targets.draw_exponent(0) + 1, tiny):
                yield (a | residual, exponent), (-(a & ~residual), exponent)
            # The operands lie on both sides of a power of two.
            above = one + rng.draw_between(0, (residual - 1) // 2)
            exponent = self.targets.draw_exponent(1) + 2
            yield (above, exponent), (residual - 2 * above, exponent - 1)
        for top in rng.repeat_items(
            [0, x.low, x.low + precision, x.high, 1, x.low + 2], times + 0.3
        ):
            mantissa, exponent = x.draw_value(rng, top)
            yield (mantissa, exponent), (-mantissa, exponent)
