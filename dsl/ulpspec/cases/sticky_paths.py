"""The datapaths that produce a sticky bit, and operands that put a single bit on each.

A depth counts bits below the guard bit, as in `TargetResult`: the round bit has depth 1.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from ulpspec.cases.operand_domains import Dyadic, get_leading_exponent
from ulpspec.cases.solvers.base import Solver
from ulpspec.cases.solvers.fused import FusedSolver
from ulpspec.cases.solvers.products import ProductSolver, QuotientSolver
from ulpspec.cases.solvers.sums import SumSolver
from ulpspec.cases.solvers.unary import ConversionSolver, ScalingSolver
from ulpspec.cases.target_results import TargetResult, Values

DEPTH_MARGIN = 8
"""The number of depths that are covered beyond the widest datapath."""


class Datapath(NamedTuple):
    """The properties of an input that select the logic that computes its sticky bit."""

    subnormal: bool = False
    subtracts: bool = False
    """Whether the two terms of a sum have opposite signs."""
    exponent_change: int = 0
    """From the larger term to the result: 1 after a carry-out, negative after normalization."""
    product_is_smaller: bool = False


_NORMAL, _SUBNORMAL = Datapath(), Datapath(subnormal=True)


class Sweep(NamedTuple):
    """The results `boundary + side * 2**-depth` half ulps, in magnitude, on one datapath."""

    datapath: Datapath
    side: int
    max_depth: int
    """The bound where the boundary is a representable number."""
    max_tie_depth: int
    """The bound where the boundary is a tie."""
    solve: Callable[[TargetResult], Values | None]
    """Preserves the target's sign, side, depth and last bit of `halves`. May fail at random."""


def get_datapath(solver: Solver, values: Iterable[Dyadic], result_exponent: int) -> Datapath | None:
    """Return the datapath that computes the sticky bit for the operand `values`.

    `values` have odd mantissas, and `result_exponent` is that of the result's leading bit. Return
    None for a sum whose smaller term does not supply all the bits below the guard bit.
    """
    if result_exponent < solver.format.emin:
        return _SUBNORMAL
    if (shape := type(solver)) not in (SumSolver, FusedSolver):
        return _NORMAL
    first, *factors, last = values
    for mantissa, exponent in factors:
        first = first[0] * mantissa, first[1] + exponent
    large = max(last, first, key=get_leading_exponent)
    if not (first[0] and last[0]) or large[1] < result_exponent - solver.format.precision:
        return None
    subtracts = (first[0] < 0) != (last[0] < 0)
    exponent_change = result_exponent - get_leading_exponent(large)
    return Datapath(False, subtracts, exponent_change, shape is FusedSolver and large is last)


def list_sweeps(solver: Solver) -> list[Sweep]:
    """Return the sweeps for the shape of `solver`, with the most common datapath first."""
    targets, precision = solver.targets, solver.format.precision
    width = min(
        domain.precision
        for domain in solver.domains[: 1 if isinstance(solver, ScalingSolver) else 3]
    )
    underflow_depth = min(max(2 * precision, width) + DEPTH_MARGIN, targets.bottom - solver.low)
    subnormal = Sweep(
        _SUBNORMAL,
        1,
        underflow_depth,
        min(width - 1, underflow_depth),
        partial(_solve_subnormal, solver, width),
    )
    match solver:
        case SumSolver():
            return list(_list_sum_sweeps(solver, width, 3 * precision + DEPTH_MARGIN, False))
        case FusedSolver():
            bound = 4 * precision + DEPTH_MARGIN
            return [
                *_list_sum_sweeps(solver, width, bound, product_is_smaller=False),
                *_list_sum_sweeps(solver, width, bound, product_is_smaller=True),
                subnormal._replace(solve=partial(_solve_fused_subnormal, solver)),
            ]
        case QuotientSolver() | ScalingSolver():
            return [subnormal]  # a normal result is exact, or has infinitely many set bits
        case ConversionSolver() | ProductSolver() if not solver.constant[0]:
            strategy = solver.strategies[0]
            return [
                Sweep(_NORMAL, 1, strategy.max_depth, strategy.max_depth, strategy.solve),
                subnormal,
            ]
    return []


def _list_sum_sweeps(
    solver: Solver, width: int, bound: int, product_is_smaller: bool
) -> Iterator[Sweep]:
    """Yield the sweeps of an adder.

    `width` is the precision of a term, and `bound` the depth limit for a single-bit term.
    """
    lowest = solver.low if product_is_smaller else solver.domains[-1].low
    bound = min(bound, solver.targets.highest - lowest)
    overlap = min(width - 1, bound)
    for subtracts, exponent_change, side, max_depth in (
        (False, 0, 1, bound),
        (True, 0, -1, bound),
        (True, 0, 1, overlap),
        (False, 1, 1, overlap),
        (True, -1, 1, overlap),
        (True, -1, -1, bound),
    ):
        datapath = Datapath(False, subtracts, exponent_change, product_is_smaller)
        solve = partial(_solve_sum, solver, datapath, lowest)
        if isinstance(solver, FusedSolver) and datapath == Datapath(subtracts=side < 0):
            # A product can be a tie, so ties reach every depth.
            yield Sweep(datapath, side, bound, bound, solver.solve_with_small_addend)
        else:
            yield Sweep(datapath, side, max_depth, overlap, solve)


def _solve_sum(
    solver: Solver, datapath: Datapath, lowest: int, target: TargetResult
) -> Values | None:
    """Return terms of which the smaller holds the bits below the ulp.

    Its last bit is at least 2**`lowest`.
    """
    rng, halves, power_of_two = solver.rng, target.halves, 1 << solver.format.precision
    if datapath.exponent_change > 0:
        halves = power_of_two
    elif datapath.exponent_change < 0:
        halves = 2 * power_of_two - 2 * (target.side > 0)
    total, ulp = (halves << target.depth) + target.side, 2 << target.depth
    small = total % ulp - ulp * datapath.subtracts + ulp // 2 * (datapath.exponent_change > 0)
    exponent = max(target.exponent - target.depth, lowest)
    terms = [(target.sign * (total - small), exponent), (target.sign * small, exponent)]
    if not isinstance(solver, FusedSolver):
        return tuple(terms[:: rng.draw_sign()])
    product, addend = terms[::-1] if datapath.product_is_smaller else terms
    factors = solver.distribute_exponent(product[0], 1, product[1])
    return factors and (*factors, addend)


def _solve_subnormal(solver: Solver, width: int, target: TargetResult) -> Values | None:
    """Solve for as many low bits of `target` as fit in a significand of `width` bits."""
    length = max(min(width - target.depth, solver.format.precision), 0)
    mantissa = (target.halves % (1 << length) << target.depth) + 1
    return solver.strategies[0].solve(
        TargetResult(target.sign, mantissa, solver.targets.bottom - target.depth)
    )


def _solve_fused_subnormal(solver: FusedSolver, target: TargetResult) -> Values | None:
    halves = target.halves % (1 << solver.format.precision)
    return solver.solve_with_small_product(
        target._replace(halves=halves, exponent=solver.targets.bottom)
    )
