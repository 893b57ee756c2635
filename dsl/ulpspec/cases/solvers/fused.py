"""The solver for fused multiply-add."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from ulpspec.cases.operand_domains import Dyadic, get_leading_exponent, subtract_dyadics
from ulpspec.cases.solvers.base import Proposals
from ulpspec.cases.solvers.modular import find_factors_near_power, find_factors_with_ending
from ulpspec.cases.solvers.products import ProductSolver
from ulpspec.cases.solvers.sums import SumSolver
from ulpspec.cases.target_results import (
    RoundingBoundary,
    SolverStrategy,
    TargetResult,
    Values,
    list_shift_counts,
)


class FusedSolver(ProductSolver):
    """The solver for `x * y + z`."""

    passes = 2, 2, 1, 1
    random_case_count = 40

    def compute_exponent_range(self) -> tuple[int, int]:
        (low, high), z = super().compute_exponent_range(), self.domains[2]
        return min(low, z.low), max(high, z.high + 1)

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        z, length, second = self.domains[2], sum(self.widths), self.widths[1]
        depth_limit = self.targets.highest - z.low
        dense_depth = min(length + z.precision + 8, depth_limit)
        return [
            SolverStrategy(
                self.solve_with_small_addend,
                dense_depth,
                extra_depth=depth_limit - dense_depth,
                underflows=False,
            ),
            SolverStrategy(self.solve_with_small_product, length),
            SolverStrategy(partial(self.solve_with_large_addend, False), second - 1),
            SolverStrategy(
                partial(self.solve_with_large_addend, True), second - 2, underflows=False
            ),
            SolverStrategy(
                self.solve_with_correcting_addend, second + z.precision - 4, underflows=False
            ),
        ]

    def solve_with_small_addend(self, target: TargetResult) -> Values | None:
        """Solve with a product on the boundary and an addend that decides the rounding.

        Double rounding loses such an addend.
        """
        lowest = self.domains[2].low
        if not target.side or target.exponent <= lowest:
            factors = self.solve_product(target)
            return factors and (*factors, (0, 0))
        exponent = target.exponent
        if not target.pinned and target.depth <= self.targets.highest - lowest:
            exponent = max(exponent, lowest + target.depth)
        factors = self.solve_product(
            TargetResult(target.sign, target.halves, exponent, pinned=target.pinned)
        )
        return factors and (
            *factors,
            (target.sign * target.side, max(exponent - target.depth, lowest)),
        )

    def solve_with_small_product(self, target: TargetResult) -> Values | None:
        """Solve with the addend as the significand and the product as all the bits below it."""
        depth, direction = min(target.depth, target.exponent - self.low), self.rng.draw_sign()
        if not target.side:
            a, b, n = 1, direction * (target.halves & 1 or 2), 0
        elif not target.halves & 1:
            a, b, n = 1, target.side, max(depth, 1)
        elif factorization := find_factors_near_power(self.widths, depth, target.side * direction):
            a, b, n = factorization[0], direction * factorization[1], factorization[2]
        else:
            return None
        return self.complete_operands(
            target, a, b, (target.halves << n) + target.side, target.exponent - n
        )

    def solve_with_large_addend(self, cancels: bool, target: TargetResult) -> Values | None:
        """Solve with a product that has the low bits of `target`.

        The addend overlaps the product or, if `cancels`, cancels its leading bits.
        """
        rng, longest = self.rng, sum(self.widths)
        total, exponent = target.compute_magnitude(self.widths[1] - 1 - cancels)
        bits, length = target.exponent - exponent + 2, total.bit_length()
        if cancels:
            # The addend is then too coarse to set the last bits of the significand.
            cancelled_bits = rng.draw_between(1, max(longest - length, 1))
            length = min(length + cancelled_bits, longest)
            bits = min(bits + cancelled_bits, self.widths[1])
        else:
            length = rng.draw_between(min(bits, length), min(length, longest))
        direction = 1 if cancels else rng.draw_sign()
        pair = find_factors_with_ending(rng, self.widths, length, direction * total, bits)
        return pair and self.complete_operands(
            target, direction * pair[0], pair[1], total, exponent
        )

    def solve_with_correcting_addend(self, target: TargetResult) -> Values | None:
        """Solve with a product whose error from `target` takes every addend bit to correct."""
        rng, longest, precision = self.rng, sum(self.widths) - 1, self.domains[2].precision
        max_depth = precision - 2 if target.pinned else self.strategies[-1].max_depth
        total, exponent = target.compute_magnitude(
            min(max_depth, target.exponent - self.domains[2].low)
        )
        excess_bits = total.bit_length() - longest
        if excess_bits <= 0:
            # With a full-length product, the addend's carry runs through its lower half.
            shift = -excess_bits * (rng.draw_bits(2) == 0)
            a = rng.draw_significand(self.widths[0]) | 1
            b = (total << shift) // a + rng.draw_bits(1)
            return self.complete_operands(target, a, b, total << shift, exponent - shift)
        # The addend ends below the product, and its upper bits cancel the product's last ones.
        error = rng.draw_sign() * (rng.draw_uniform(max(precision - excess_bits, 2)) | 1)
        bits = target.exponent - exponent - excess_bits + 2
        ending = (total - target.side >> excess_bits) + error
        if not (pair := find_factors_with_ending(rng, self.widths, longest, ending, bits)):
            return None
        factors = self.distribute_exponent(target.sign * pair[0], pair[1], exponent + excess_bits)
        addend = self.domains[2].truncate_value(
            target.sign * (target.side - (error << excess_bits)), exponent
        )
        return factors and (*factors, addend)

    def complete_operands(
        self, target: TargetResult, a: int, b: int, total: int, exponent: int
    ) -> Values | None:
        """Return the factors `a` and `b`, with the addend that brings the result to `total`."""
        factors = self.distribute_exponent(target.sign * a, b, exponent)
        return factors and (
            *factors,
            self.domains[2].truncate_value(target.sign * (total - a * b), exponent),
        )

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        yield from self.targets.generate_boundary_targets(boundary, 8)
        yield from self.generate_depth_targets(strategy, boundary)
        yield from self.targets.generate_boundary_significand_targets(strategy, boundary, 3)
        if strategy is self.strategies[2]:
            yield from self.targets.generate_subnormal_targets(strategy, boundary)

    def propose_boundary_cases(self, boundary: RoundingBoundary) -> Proposals:
        yield from super().propose_boundary_cases(boundary)
        # With a representable product, the sum takes each path that an adder has.
        adder = SumSolver([self.domains[2]] * 2, self.constant, self.format, self.rng, self.effort)
        generate_sum_targets = adder.targets.generate_binade_boundary_targets
        sums = [
            strategy.solve(target)
            for strategy in adder.strategies
            for target in generate_sum_targets(boundary)
        ]
        for (mantissa, exponent), addend in filter(
            None, [*sums, *adder.generate_guard_bit_pairs(self.effort, [1])]
        ):
            factors = self.distribute_exponent(mantissa, 1, exponent)
            yield None, factors and (*factors, addend)

    def propose_extra_cases(self, times: float) -> Proposals:
        rng, z = self.rng, self.domains[2]
        for target in self.targets.generate_out_of_range_targets(times):
            factors = self.solve_product(target)
            yield None, factors and (*factors, (0, 0))
            if rng.draw_bits(2) == 0 or target.exponent > 0:
                addend = rng.choose_item([(rng.draw_sign(), z.low), z.draw_value(rng, z.high)])
                yield None, factors and (*factors, addend)
        yield from self.propose_alignment_cases(times)
        yield from self.propose_cancellation_cases(times)
        yield from self.propose_subnormal_cases(times)

    def draw_product(self, top: int, short: bool = False) -> tuple[Values, Dyadic] | None:
        """Return factors and their product, whose leading bit is at `top`, or None.

        If `short`, the product fits in the precision of a factor.
        """
        rng = self.rng
        a, b = (rng.draw_significand(max(w // 2, 1) if short else w) for w in self.widths)
        a, exponent = a * rng.draw_sign(), top + 1 - (a * b).bit_length()
        factors = self.distribute_exponent(a, b, exponent)
        return (factors, (a * b, exponent)) if factors else None

    def propose_alignment_cases(self, times: float) -> Proposals:
        """Yield cases for every critical exponent difference between product and addend."""
        rng, z, dense_limit = self.rng, self.domains[2], max(sum(self.widths) + 32, 72)
        floor, ceiling = z.low + z.precision, z.high - 1
        # A far smaller term affects the result only if the larger one is representable.
        for distance in rng.repeat_items(list_shift_counts(dense_limit, z.high - z.low), times):
            top = rng.draw_between(min(floor + distance, ceiling), ceiling)
            addend = z.draw_value(rng, top - distance)
            if distance < z.precision:  # of the bits that rounding drops, only the last is set
                magnitude = abs(addend[0]) >> distance << distance | 1
                addend = rng.draw_sign() * magnitude, addend[1]
            if drawn_product := self.draw_product(
                top, short=distance < z.precision or rng.draw_bits(2) > 0
            ):
                yield "alignment", (*drawn_product[0], addend)
        for distance in rng.repeat_items(
            list_shift_counts(dense_limit, ceiling - self.low)[1:], times
        ):
            top = rng.draw_between(
                min(max(floor, self.low + dense_limit // 2 + distance), ceiling), ceiling
            )
            if drawn_product := self.draw_product(top - distance) or self.draw_product(
                top - distance, True
            ):
                yield "alignment", (*drawn_product[0], z.draw_value(rng, top))
        # Below a power of two the ulp halves, so a product can matter from further down.
        for distance in rng.repeat_items(range(z.precision - 2, z.precision + 5), 4 * times):
            top = self.targets.draw_exponent(distance) + z.precision
            if drawn_product := self.draw_product(top - distance):
                yield "alignment", (*drawn_product[0], (_get_opposite_sign(drawn_product[1]), top))

    def propose_cancellation_cases(self, times: float) -> Proposals:
        """Yield cases where the addend cancels each number of leading product bits."""
        rng, z, length = self.rng, self.domains[2], sum(self.widths)
        for cancelled_bits in rng.repeat_items(range(1, length), times):
            tiny = z.low + cancelled_bits + rng.draw_between(-2, z.precision)
            yield "cancellation", self.solve_cancellation(
                cancelled_bits, self.targets.draw_exponent(length) + z.precision
            )
            if rng.draw_bits(1):
                yield "cancellation", self.solve_cancellation(cancelled_bits, tiny)
        for cancelled_bits in rng.repeat_items(range(2, length), 24 * times / length):
            yield "cancellation", self.solve_cross_binade_cancellation(
                cancelled_bits, rng.draw_sign()
            )
        for top in rng.repeat_items([0, z.low + z.precision, z.high, 3], 2 * times + 0.5):
            for short in (True, False):
                if drawn_product := self.draw_product(top, short):
                    yield "cancellation", (
                        *drawn_product[0],
                        z.truncate_value(-drawn_product[1][0], drawn_product[1][1]),
                    )
        for _ in range(int(12 * times) + 1):
            if drawn_product := self.draw_product(z.high + 1):
                addend = z.draw_value(rng, z.high, _get_opposite_sign(drawn_product[1]))
                yield "overflow: of the product alone", (*drawn_product[0], addend)

    def solve_cancellation(self, cancelled_bits: int, top: int) -> Values | None:
        """Return operands whose product leads at `top`, and their sum `cancelled_bits` lower."""
        rng, z = self.rng, self.domains[2]
        if cancelled_bits < z.precision - 1:
            if not (drawn_product := self.draw_product(top)):
                return None
            residual = rng.draw_sign() * 3, top - cancelled_bits - 1
            return *drawn_product[0], z.truncate_value(
                *subtract_dyadics(residual, drawn_product[1])
            )
        # The addend takes the product's upper half, and its lower half begins with zeros.
        length = max(sum(self.widths) - rng.draw_bits(1), cancelled_bits + 1)
        residual_bits = rng.draw_uniform(length - cancelled_bits) | 1
        sign = rng.draw_sign()
        exponent = top + 1 - length
        ending = rng.draw_sign() * residual_bits
        if not (
            pair := find_factors_with_ending(
                rng, self.widths, length, ending, max(length - z.precision, 1)
            )
        ):
            return None
        factors = self.distribute_exponent(sign * pair[0], pair[1], exponent)
        return factors and (*factors, (sign * (ending - pair[0] * pair[1]), exponent))

    def solve_cross_binade_cancellation(self, depth: int, side: int) -> Values | None:
        """Return a product and a cancelling addend on opposite sides of a power of two."""
        if not (factorization := find_factors_near_power(self.widths, depth, side)):
            return None
        precision, sign = self.domains[2].precision, self.rng.draw_sign()
        top = self.targets.draw_exponent(depth) + precision
        factors = self.distribute_exponent(
            sign * factorization[0], factorization[1], top - factorization[2]
        )
        addend = -sign * ((1 << precision) - (side > 0)), top - precision
        return factors and (*factors, addend)

    def propose_subnormal_cases(self, times: float) -> Proposals:
        """Yield cases with a subnormal of every length in each operand."""
        rng, (x, y, z) = self.rng, self.domains
        for order in (1, -1):
            for top in self.list_subnormal_exponents(x, times):
                factors = x.draw_value(rng, top), y.draw_value(
                    rng, rng.draw_between(y.high // 2, y.high)
                )
                size = top + get_leading_exponent(factors[1]) + rng.draw_between(-z.precision, 3)
                yield "subnormals", (*factors[::order], z.draw_value(rng, size))
        for top in self.list_subnormal_exponents(z, times):
            if drawn_product := self.draw_product(top + rng.draw_between(-4, z.precision - 2)):
                yield "subnormals", (*drawn_product[0], z.draw_value(rng, top))


def _get_opposite_sign(value: Dyadic) -> int:
    return 1 if value[0] < 0 else -1
