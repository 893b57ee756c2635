"""Interval arithmetic on mpmath numbers, whose exponents have no limit."""

from collections.abc import Callable

from mpmath.libmp import (
    finf,
    fzero,
    mpf_add,
    mpf_div,
    mpf_exp,
    mpf_ge,
    mpf_ln2,
    mpf_mul,
    mpf_neg,
    mpf_pos,
    mpf_shift,
    mpf_sub,
)

from ulpspec.model.terms import SCALE_LIMIT
from ulpspec.oracle.numbers import ONE, Number, floor, get_exponent_bound, make_dyadic

Bounds = tuple[Number, Number]
"""mpmath numbers that lie strictly below and above a value, or that both equal it."""
Approximation = Callable[[int], Number]
"""Maps a precision to a number with about that many correct bits."""

GUARD_BITS = 32
REFINED_PRECISION = 400
"""Above this precision, bounds are worth a costlier method: the first attempts have failed."""
OUT_OF_RANGE_SIZE = SCALE_LIMIT.bit_length()
"""e to a power with more integer bits than this is outside the range of every format."""


def widen_to_bounds(x: Number, precision: int) -> Bounds:
    """Return bounds around a positive `x` whose relative error is below `2**-precision`."""
    error = make_dyadic(1, x[2] + x[3] - precision)
    return mpf_add(x, mpf_neg(error), precision + 8, "f"), mpf_add(x, error, precision + 8, "c")


def enclose_below(x: Number, precision: int) -> Bounds:
    """Return bounds on a value below `x` by a relative amount under `2**-precision`."""
    return widen_to_bounds(x, precision)[0], x


def enclose_above(x: Number, precision: int) -> Bounds:
    """Return bounds on a value above `x` by a relative amount under `2**-precision`."""
    return x, widen_to_bounds(x, precision)[1]


def negate_bounds(x: Bounds) -> Bounds:
    """Return bounds on the negation of the value that `x` encloses."""
    return mpf_neg(x[1]), mpf_neg(x[0])


def intersect_bounds(x: Bounds, y: Bounds) -> Bounds:
    """Return the intersection of the intervals `x` and `y`."""
    return x[0] if mpf_ge(x[0], y[0]) else y[0], y[1] if mpf_ge(x[1], y[1]) else x[1]


def add_bounds(x: Bounds, y: Bounds, precision: int) -> Bounds:
    """Return bounds on the sum of `x` and `y`, rounded outward to `precision` bits."""
    return _add_rounded(x[0], y[0], precision, "f"), _add_rounded(x[1], y[1], precision, "c")


def multiply_bounds(x: Bounds, y: Bounds, precision: int) -> Bounds:
    """Return bounds on the product of the positive values that `x` and `y` enclose."""
    low = mpf_mul(clamp_to_zero(x[0]), clamp_to_zero(y[0]), precision, "f")
    return low, mpf_mul(x[1], y[1], precision, "c")


def divide_bounds(x: Bounds, y: Bounds, precision: int) -> Bounds:
    """Return bounds on the quotient of the positive values that `x` and `y` enclose."""
    high = finf if clamp_to_zero(y[0]) == fzero else mpf_div(x[1], y[0], precision, "c")
    return mpf_div(clamp_to_zero(x[0]), y[1], precision, "f"), high


def clamp_to_zero(bound: Number) -> Number:
    """Return `bound`, or zero if it is negative."""
    return fzero if bound[0] else bound


def _add_rounded(x: Number, y: Number, precision: int, direction: str) -> Number:
    """Return `x + y` rounded to `precision` bits in `direction`.

    mpmath's shortcut for a small addend can round the wrong way if the other has a long mantissa.
    """
    if x[1] and y[1]:
        if get_exponent_bound(x) < get_exponent_bound(y):
            x, y = y, x
        sticky_exponent = min(x[2], get_exponent_bound(x) - precision) - 3
        if get_exponent_bound(y) < sticky_exponent:
            y = make_dyadic(-1 if y[0] else 1, sticky_exponent)
    total: Number = mpf_pos(mpf_add(x, y), precision, direction)
    return total


def enclose_exponential(power: Approximation, estimate: Number, precision: int) -> Bounds:
    """Return bounds on e to a nonzero `power`; `estimate` has the leading bits of `power`."""
    size, bits = get_exponent_bound(estimate), precision + GUARD_BITS
    if size < -precision:
        return (enclose_below if estimate[0] else enclose_above)(ONE, precision)
    if size <= OUT_OF_RANGE_SIZE:
        return widen_to_bounds(mpf_exp(power(bits + GUARD_BITS), bits), precision)
    if precision < size + REFINED_PRECISION:
        # Enough to show overflow or underflow, without computing every bit of the exponent.
        exponent = 1 << min(size - 2, 4096)
        return (
            (fzero, make_dyadic(1, -exponent)) if estimate[0] else (make_dyadic(1, exponent), finf)
        )
    x, ln2 = power(bits + size), mpf_ln2(bits + size)
    exponent = floor(mpf_div(x, ln2, size + GUARD_BITS))
    reduced = mpf_sub(x, mpf_mul(make_dyadic(exponent), ln2))
    return widen_to_bounds(mpf_shift(mpf_exp(reduced, bits), exponent), precision)
