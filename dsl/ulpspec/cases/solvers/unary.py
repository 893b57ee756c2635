"""The solvers for conversions, scaling by a power of two, and square roots."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import count, islice

from ulpspec.cases.operand_domains import OperandDomain, strip_trailing_zeros
from ulpspec.cases.solvers.base import Proposals, Solver
from ulpspec.cases.solvers.modular import compute_modular_sqrt
from ulpspec.cases.target_results import RoundingBoundary, SolverStrategy, TargetResult, Values
from ulpspec.model.types import Integer


def _compute_max_depth(domain: OperandDomain, target: TargetResult) -> int:
    """Return the greatest depth of a bit in an operand that also holds `target.halves`."""
    return domain.precision - (target.halves - (target.side < 0)).bit_length()


class ConversionSolver(Solver):
    """The solver for `x`."""

    def compute_exponent_range(self) -> tuple[int, int]:
        (x,) = self.domains
        return x.low, x.high - (isinstance(x.type, Integer) and not x.unsigned)

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        length = min(
            self.domains[0].precision, self.targets.highest + self.format.precision - self.low + 1
        )
        return [SolverStrategy(self.solve_target, max(length - self.format.precision - 1, 1))]

    def solve_target(self, target: TargetResult) -> Values:
        """Return the operand that is closest to `target`."""
        (x,) = self.domains
        mantissa, exponent = target.compute_magnitude(
            min(_compute_max_depth(x, target), target.exponent - x.low)
        )
        return (((x.sign if x.unsigned else target.sign) * mantissa, exponent),)

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        if not isinstance(self.domains[0].type, Integer):
            yield from super().generate_targets(strategy, boundary)
            return
        yield from self.targets.generate_binade_targets(boundary)
        yield from self.targets.generate_boundary_significand_targets(strategy, boundary, 4)
        # The longest integers have every depth, and often a path of their own.
        for target in self.targets.generate_depth_targets(strategy, boundary, 2):
            yield target._replace(exponent=self.targets.highest) if target.sign > 0 else target


class ScalingSolver(Solver):
    """The solver for `x * 2**n`."""

    def compute_exponent_range(self) -> tuple[int, int]:
        x = self.domains[0]
        return 2 * x.low - x.high, 2 * x.high - x.low

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        return [SolverStrategy(self.solve_target, self.domains[0].precision)]

    def solve_target(self, target: TargetResult) -> Values:
        """Return an operand and a power of two whose product is closest to `target`."""
        x, rng = self.domains[0], self.rng
        mantissa, exponent = strip_trailing_zeros(
            *target.compute_magnitude(_compute_max_depth(x, target))
        )
        highest = x.high - mantissa.bit_length() + 1
        start = rng.choose_item(
            [x.low, highest, -mantissa.bit_length(), rng.draw_between(x.low, highest)]
        )
        return (target.sign * mantissa, start), (exponent - start, 0)

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        return self.targets.generate_subnormal_targets(strategy, boundary)


class SquareRootSolver(Solver):
    """The solver for `sqrt(x)`."""

    random_case_count = 56

    def compute_exponent_range(self) -> tuple[int, int]:
        (x,) = self.domains
        return x.low // 2 - self.format.precision, x.high // 2

    @cached_property
    def strategies(self) -> Sequence[SolverStrategy]:
        return [SolverStrategy(self.solve_target, self.domains[0].precision)]

    def solve_target(self, target: TargetResult) -> Values | None:
        """Return an operand whose square root is close to `target`, or None."""
        rng, length = self.rng, target.halves.bit_length()
        if target.pinned:
            return self.make_near_square(target.halves, target.exponent, target.side)
        if not target.side:
            root_length = rng.draw_between(1, (self.domains[0].precision + 1) // 2)
            return self.make_near_square(
                rng.draw_significand(root_length), target.exponent + length - root_length, 0
            )
        size = max(length + 1 - target.depth, 3)
        for attempt in range(40):
            zeros = 0 if target.halves & 1 else rng.choose_item([1, rng.draw_between(1, size // 2)])
            remainder = target.side * rng.draw_uniform(max(size - 2 * zeros, 3) + attempt // 4) | 7
            for root, square in self.find_near_squares(length - zeros, remainder):
                if not (root << zeros ^ target.halves) & 3 or not target.halves & 1:
                    return ((square, 2 * (target.exponent + zeros)),)
        return None

    def make_near_square(self, root: int, exponent: int, step: int) -> Values:
        """Return the operand that is `step` ulps from the square of `root * 2**exponent`."""
        (x,) = self.domains
        square, exponent = x.truncate_value(root * root << x.precision, 2 * exponent - x.precision)
        return ((square + step, exponent),)

    def find_near_squares(self, length: int, remainder: int) -> Iterator[tuple[int, int]]:
        """Yield odd roots of `length` bits, each with a representable `root**2 + remainder`."""
        precision, rng = self.domains[0].precision, self.rng
        for low_bit_count in (2 * length - precision, 2 * length - precision - 1)[
            :: rng.draw_sign()
        ]:
            low_bit_count = max(low_bit_count, 3)
            lifted = compute_modular_sqrt(-remainder, low_bit_count)
            free_bit_count = max(length - low_bit_count, 0)
            for low in (lifted, -lifted):
                root = (
                    low % (1 << low_bit_count - 1)
                    | rng.draw_bits(free_bit_count + 1) << low_bit_count - 1
                    | 1 << length - 1
                )
                root %= 1 << length
                if (
                    0
                    < strip_trailing_zeros(square := root * root + remainder, 0)[0]
                    < 1 << precision
                ):
                    yield root, square

    def propose_boundary_cases(self, boundary: RoundingBoundary) -> Proposals:
        yield from super().propose_boundary_cases(boundary)
        # Few roots come very close, so take them all, from the closest on.
        length = self.format.precision + boundary.value
        remainders = (remainder for n in count(0, 8) for remainder in (-1 - n, 7 + n))
        for remainder in islice(remainders, int(min(96 * self.effort, 1 << length - 2))):
            for _, square in self.find_near_squares(length, remainder):
                yield None, (
                    (square, 2 * (self.targets.draw_exponent(length) + 1 - boundary.value)),
                )

    def propose_extra_cases(self, times: float) -> Proposals:
        (x,), rng = self.domains, self.rng
        for top in self.list_subnormal_exponents(x, times):
            yield "subnormals", (x.draw_value(rng, top, 1),)
        for _ in range(int(32 * times)):
            # Runs in the root are where an estimated digit is too large by one.
            root, exponent = rng.draw_pattern(x.precision), rng.draw_between(-3, 3) - x.precision
            yield "patterns", self.make_near_square(root, exponent, rng.draw_bits(1))
        # A square exposes any error; these index every entry of an initial estimate table.
        longest = (x.precision + 1) // 2
        roots = [
            rng.draw_significand(n) | 1 for n in rng.repeat_items(range(1, longest + 1), times)
        ]
        roots += rng.draw_stratified(longest, int(64 * times))
        for root in roots:
            exponent = (
                rng.choose_item([x.low + 1, rng.draw_between(x.low + 1, x.high - 2 * longest)]) // 2
            )
            yield None, self.make_near_square(root, exponent, 0)
            yield None, self.make_near_square(root, exponent, rng.draw_sign())
