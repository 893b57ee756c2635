"""The base class of the solvers."""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cached_property

from ulpspec.cases.operand_domains import Dyadic, OperandDomain, get_leading_exponent
from ulpspec.cases.seeded_random import SeededRandom
from ulpspec.cases.target_results import (
    THOROUGH_EFFORT,
    RoundingBoundary,
    SolverStrategy,
    TargetGenerator,
    TargetResult,
    Values,
)
from ulpspec.model.types import Format

Proposals = Iterator[tuple[str | None, Values | None]]
"""Values with their kind, or with None where the result alone determines the kind."""


class Solver(ABC):
    """Solves one shape of expression.

    A proposal may differ from its target: the oracle classifies the actual result.
    """

    passes = 2, 2, 2, 2
    """How often to visit each depth, for precisions up to 16, 32 and 64, and beyond."""
    random_case_count = 24
    """The number of inputs with runs and with random bits to add."""

    def __init__(
        self,
        domains: Sequence[OperandDomain],
        constant: Dyadic,
        format: Format,
        rng: SeededRandom,
        effort: float,
    ) -> None:
        self.domains, self.constant, self.format = domains, constant, format
        self.rng, self.effort = rng, effort
        self.low, self.high = self.compute_exponent_range()
        self.targets = TargetGenerator(rng, format, self.low, self.high, effort)

    @abstractmethod
    def compute_exponent_range(self) -> tuple[int, int]:
        """Return the exponents of the lowest and the highest bit that a result can have."""

    @cached_property
    @abstractmethod
    def strategies(self) -> Sequence[SolverStrategy]:
        """The solver's strategies, by decreasing priority."""

    def propose_shared_cases(self) -> Proposals:
        """Yield the cases for every rounding mode."""
        for strategy in self.strategies if self.effort >= THOROUGH_EFFORT else self.strategies[:2]:
            yield from (
                (None, strategy.solve(target))
                for target in self.targets.generate_edge_targets(strategy)
            )
        yield from self.propose_extra_cases(min(self.effort, 1) / self.format.precision)

    def propose_boundary_cases(self, boundary: RoundingBoundary) -> Proposals:
        """Yield the cases for the rounding modes with `boundary`."""
        for strategy in self.strategies:
            yield from (
                (None, strategy.solve(target))
                for target in self.generate_targets(strategy, boundary)
            )
        yield from self.propose_extra_cases(self.effort)

    def generate_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        """Yield the targets for `strategy` around `boundary`."""
        yield from self.targets.generate_boundary_targets(boundary, 16)
        yield from self.generate_depth_targets(strategy, boundary)
        yield from self.targets.generate_subnormal_targets(strategy, boundary)
        yield from self.targets.generate_boundary_significand_targets(
            strategy, boundary, 12 // len(self.strategies)
        )

    def generate_depth_targets(
        self, strategy: SolverStrategy, boundary: RoundingBoundary
    ) -> Iterator[TargetResult]:
        """Return targets at every depth, repeated as `passes` specifies for the precision."""
        passes = self.passes[bisect_left((16, 32, 64), self.format.precision)]
        return self.targets.generate_depth_targets(strategy, boundary, passes)

    def propose_extra_cases(self, times: float) -> Proposals:
        """Yield out-of-range results, and cases that are defined by their operands."""
        solve = self.strategies[0].solve
        for target in self.targets.generate_out_of_range_targets(times):
            # At the limits of the range only a power of two is representable.
            power = TargetResult(
                target.sign, 1, get_leading_exponent((target.halves, target.exponent))
            )
            yield None, solve(target) or solve(power)

    def list_subnormal_exponents(self, domain: OperandDomain, times: float) -> list[int]:
        """Return the leading bit exponents of the subnormals in `domain`, `times` times each."""
        return self.rng.repeat_items(range(domain.low, domain.low + domain.precision - 1), times)
