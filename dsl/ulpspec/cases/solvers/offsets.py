"""The solver for a product plus a constant with one rounding, as in a Newton iteration."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from ulpspec.cases.operand_domains import get_leading_exponent, subtract_dyadics
from ulpspec.cases.solvers.base import Proposals
from ulpspec.cases.solvers.modular import find_factors_near_power, find_factors_with_ending
from ulpspec.cases.solvers.products import ProductSolver
from ulpspec.cases.target_results import (
    RoundingBoundary,
    SolverStrategy,
    TargetResult,
    Values,
    list_shift_counts,
)


class OffsetSolver(ProductSolver):
    """The solver for `x * y + constant`."""

    random_case_count = 60

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        depth_limit = max(self.targets.highest - self.constant[1], 1)
        dense_depth = min(sum(self.widths), depth_limit)
        return [
            SolverStrategy(
                self.solve_with_large_product,
                dense_depth,
                extra_depth=depth_limit - dense_depth,
                underflows=False,
            ),
            SolverStrategy(self.solve_with_similar_product, self.widths[1] - 1, underflows=False),
            SolverStrategy(self.solve_with_small_product, sum(self.widths), underflows=False),
        ]

    def solve_with_large_product(self, target: TargetResult) -> Values | None:
        """Solve with a product on the boundary, so large that the constant is only sticky."""
        constant, unit = self.constant
        if target.pinned or not target.side:
            return self.solve_product(target)
        exponent = min(unit + constant.bit_length() - 1 + target.depth, self.targets.highest)
        sign = target.side if constant > 0 else -target.side
        return self.solve_product(TargetResult(sign, target.halves, exponent, pinned=False))

    def solve_with_similar_product(self, target: TargetResult) -> Values | None:
        """Solve with a result near the constant in magnitude; the product sets its low bits."""
        rng, precision = self.rng, self.format.precision
        for _ in range(16 if target.halves.bit_length() > precision else 0):
            rescaled = target._replace(
                exponent=get_leading_exponent(self.constant) - precision + rng.draw_between(-2, 2)
            )
            total, exponent = rescaled.compute_magnitude(self.widths[1] - 1)
            required_product, unit = subtract_dyadics(
                (target.sign * total, exponent), self.constant
            )
            bits, sign = rescaled.exponent - unit + 2, rng.draw_sign()
            length = rng.choose_item(
                [required_product.bit_length(), rng.draw_between(bits, total.bit_length())]
            )
            if pair := find_factors_with_ending(
                rng, self.widths, length, sign * required_product, bits
            ):
                result = subtract_dyadics(self.constant, (-sign * pair[0] * pair[1], unit))
                if get_leading_exponent(result) == get_leading_exponent((total, exponent)):
                    return self.distribute_exponent(sign * pair[0], pair[1], unit)
        return None

    def solve_with_small_product(self, target: TargetResult) -> Values | None:
        """Solve with a product of a few half ulps of the constant, plus or minus a sticky bit."""
        halves, direction = target.halves & 3 or 4, self.rng.draw_sign()
        exponent = get_leading_exponent(self.constant) - self.format.precision
        if abs(self.constant[0]) == 1 and direction != self.constant[0]:
            exponent -= 1  # below a power of two the ulp halves
        return self.solve_product(
            TargetResult(direction, halves, exponent, target.side, target.depth)
        )

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        yield from self.targets.generate_boundary_targets(boundary, 12)
        yield from self.targets.generate_depth_targets(
            strategy, boundary, 1 if strategy is self.strategies[2] else 2
        )

    def propose_extra_cases(self, times: float) -> Proposals:
        rng, (first, second), (constant, unit) = self.rng, self.widths, self.constant
        for target in self.targets.generate_out_of_range_targets(times / 4):
            yield None, self.solve_product(target)
        for cancelled_bits in rng.repeat_items(range(2, first + second), times):
            yield "cancellation", self.solve_cancellation(cancelled_bits)
        yield "cancellation", self.distribute_exponent(-constant, 1, unit)
        for distance in rng.repeat_items(list_shift_counts(first + second, unit - self.low), times):
            a, b = rng.draw_significand(first), rng.draw_significand(second)
            exponent = get_leading_exponent(self.constant) - distance - (a * b).bit_length() + 1
            yield "alignment", self.distribute_exponent(rng.draw_sign() * a, b, exponent)

    def solve_cancellation(self, cancelled_bits: int) -> Values | None:
        """Return factors whose product cancels about `cancelled_bits` bits of the constant."""
        rng, (first, second), (constant, unit) = self.rng, self.widths, self.constant
        widths = first - (abs(constant) - 1).bit_length(), second
        if cancelled_bits > second and (
            factorization := find_factors_near_power(widths, cancelled_bits, rng.draw_sign())
        ):
            return self.distribute_exponent(
                -constant * factorization[0], factorization[1], unit - factorization[2]
            )
        a, shift = rng.draw_significand(first), first + second
        b = ((constant << shift) + (rng.draw_sign() * constant << shift >> cancelled_bits)) // -a
        excess_bits = max(b.bit_length() - second, 0)
        return self.distribute_exponent(a, b >> excess_bits, unit - shift + excess_bits)
