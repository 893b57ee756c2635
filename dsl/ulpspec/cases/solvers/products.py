"""The solvers for products and quotients."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from ulpspec.cases.operand_domains import strip_trailing_zeros
from ulpspec.cases.solvers.base import Proposals, Solver
from ulpspec.cases.solvers.modular import (
    compute_modular_inverse,
    find_factors_near_power,
    find_factors_with_ending,
    find_products_near,
)
from ulpspec.cases.target_results import RoundingBoundary, SolverStrategy, TargetResult, Values


class ProductSolver(Solver):
    """The solver for `x * y`."""

    passes = 4, 4, 2, 2
    random_case_count = 64
    power = 1
    """The power of `y`."""

    def compute_exponent_range(self) -> tuple[int, int]:
        x, y = self.domains[:2]
        return x.low + y.low, x.high + y.high + 1

    @cached_property
    def widths(self) -> tuple[int, int]:
        return self.domains[0].precision, self.domains[1].precision

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        return [SolverStrategy(self.solve_product, self.widths[1] - 1)]

    def distribute_exponent(self, a: int, b: int, exponent: int) -> Values | None:
        """Return operands with significands `a` and `b` that split a sign and `exponent`.

        One operand is often subnormal. Return None if no split is in range.
        """
        rng, (x, y), power = self.rng, self.domains[:2], self.power
        if power > 0 and x.precision == y.precision and rng.draw_bits(1):
            a, b = b, a
        (a, a_zeros), (b, b_zeros) = strip_trailing_zeros(a, 0), strip_trailing_zeros(b, 0)
        exponent += a_zeros + power * b_zeros
        ends = exponent - power * y.low, exponent - power * (y.high - b.bit_length() + 1)
        low, high = max(x.low, min(ends)), min(x.high - a.bit_length() + 1, max(ends))
        if low > high:
            return None
        style, sign = rng.draw_bits(3), rng.draw_sign()
        if style < 4:
            y_near_one = exponent + power * b.bit_length() + rng.draw_between(-3, 3)
            first = min(max(y_near_one, low), high)
        else:
            first = low if style == 4 else high if style == 5 else rng.draw_between(low, high)
        return (sign * a, first), (sign * b, power * (exponent - first))

    def solve_product(self, target: TargetResult) -> Values | None:
        """Return two factors whose product is `target`, or None."""
        (first, second), length = self.widths, target.halves.bit_length()
        max_depth = min(first + second - length, second - 1)
        odd, exponent = strip_trailing_zeros(target.halves, target.exponent)
        if (
            target.side
            and odd.bit_length() < first - 2
            and (target.pinned or target.depth > max_depth)
        ):
            # odd * (2**n + side) can go deeper than an inverse does, and needs no search.
            widths = first - (odd - 1).bit_length(), second
            factorization = find_factors_near_power(widths, target.depth + length - 1, target.side)
            if factorization and (target.pinned or factorization[2] - length > max_depth):
                return self.distribute_exponent(
                    target.sign * odd * factorization[0],
                    factorization[1],
                    exponent - factorization[2],
                )
        if target.pinned:
            if not (approximations := find_products_near(self.widths, odd, target.side)):
                return None
            index = bisect_left(
                approximations, (target.depth + length - 1,), hi=len(approximations) - 1
            )
            _, a, b, shift = (
                approximations[index] if target.side else self.rng.choose_item(approximations)
            )
            return self.distribute_exponent(target.sign * a, b, exponent - shift)
        total, exponent = target.compute_magnitude(max_depth)
        bits = target.exponent - exponent + 2
        pair = find_factors_with_ending(self.rng, self.widths, total.bit_length(), total, bits)
        return pair and self.distribute_exponent(target.sign * pair[0], pair[1], exponent)

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        yield from super().generate_targets(strategy, boundary)
        yield from self.targets.generate_closest_targets(
            strategy, boundary, 64 if self.power > 0 else 128
        )

    def propose_extra_cases(self, times: float) -> Proposals:
        yield from super().propose_extra_cases(times)
        rng, (x, y) = self.rng, self.domains
        for _ in range(int(32 * times)):
            # Runs in the result make a carry ripple, or an estimated digit too large by one.
            result, b = rng.draw_pattern(x.precision + y.precision), rng.draw_uniform(y.precision)
            a = result // b if self.power > 0 else result * b
            a = (a >> max(a.bit_length() - x.precision, 0)) + rng.draw_bits(1)
            exponent = rng.draw_between(-3, 3) - x.precision - self.power * y.precision
            yield "patterns", self.distribute_exponent(rng.draw_sign() * a, b, exponent)
        for top in self.list_subnormal_exponents(x, times):
            other = self.power * rng.draw_between(0, y.high)
            yield "subnormals", (x.draw_value(rng, top), y.draw_value(rng, other))
        for top in self.list_subnormal_exponents(y, times):
            other = self.power * rng.draw_between(0, x.high)
            yield "subnormals", (x.draw_value(rng, other), y.draw_value(rng, top))


class QuotientSolver(ProductSolver):
    """The solver for `x / y`."""

    power = -1

    def compute_exponent_range(self) -> tuple[int, int]:
        x, y = self.domains
        return x.low - y.high - 1, x.high - y.low

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        return [SolverStrategy(self.solve_quotient, self.widths[1])]

    def solve_quotient(self, target: TargetResult) -> Values | None:
        """Return a dividend and a divisor whose quotient is `target`, or None."""
        if not target.side:
            return self.solve_exact_quotient(target)
        if target.pinned:
            return self.solve_closest_quotient(target)
        (first, second), rng, length = self.widths, self.rng, target.halves.bit_length()
        # A number is a count of whole ulps, and a tie an odd count of half ulps.
        tie = target.halves & 1
        zeros = 1 - tie
        for attempt in range(60):
            # count * b + remainder has enough trailing zeros to fit the dividend.
            b = rng.draw_significand(second) | 1
            remainder = target.side * (
                (1 << max(second - target.depth - zeros, 0) | tie) + attempt // 20 * 2
            )
            low_bit_count = max(length - zeros + second - first - rng.draw_bits(1), 2)
            count = (
                target.halves >> zeros + low_bit_count << low_bit_count
                | -remainder * compute_modular_inverse(b, low_bit_count) % (1 << low_bit_count)
            )
            a, shift = strip_trailing_zeros(count * b + remainder, zeros)
            has_expected_ending = not tie or count & 3 == target.halves & 3
            if has_expected_ending and count.bit_length() + zeros == length and 0 < a < 1 << first:
                return self.distribute_exponent(target.sign * a, b, target.exponent + shift)
        return None

    def solve_exact_quotient(self, target: TargetResult) -> Values | None:
        """Return operands with an exact quotient, for a `target` on a boundary."""
        (first, second), rng = self.widths, self.rng
        quotient, exponent = strip_trailing_zeros(target.halves, target.exponent)
        if not target.pinned and not target.halves & 1:
            shift = rng.draw_between(0, quotient.bit_length() - 1)
            quotient, exponent = quotient >> shift, exponent + shift
        b = rng.draw_significand(max(min(first - quotient.bit_length(), second), 1))
        quotient *= target.sign
        return self.distribute_exponent(quotient * b, b, exponent) or self.distribute_exponent(
            quotient, 1, exponent
        )

    def solve_closest_quotient(self, target: TargetResult) -> Values | None:
        """Return the closest of a few quotients on the side of the boundary that `target` has."""
        (first, second), candidates = self.widths, []
        total, exponent = target.compute_magnitude(2 * second)
        one = 1 << second - 1
        for b in (2 * one - 1, one + 1, one, 2 * one - 1 - self.rng.draw_bits(second // 2)):
            shift = max((total * b).bit_length() - first, 0)
            a = target.side * -(target.side * -total * b >> shift)  # rounded away from the boundary
            candidates.append(
                (abs((a << shift) - total * b) * 4 * one // b, a, b, exponent + shift)
            )
        _, a, b, exponent = min(candidates)
        return self.distribute_exponent(target.sign * a, b, exponent)

    def propose_extra_cases(self, times: float) -> Proposals:
        yield from super().propose_extra_cases(times)
        # An exact quotient exposes any error; these index every entry of an estimate table.
        (first, second), rng = self.widths, self.rng
        length = max(min(first * 2 // 3, second), 1)
        for b in rng.draw_stratified(length, int(80 * times)):
            quotient = rng.draw_sign() * rng.draw_uniform(max(first - length, 1))
            yield None, self.distribute_exponent(
                quotient * b, b, self.targets.draw_exponent(0) + length
            )
