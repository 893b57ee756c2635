"""Symbolic quotients of sums of `coefficient * e**power` terms.

They hold sums whose exponents are too far apart for one mantissa, and results of `exp`, `sinh`,
`cosh` and `tanh`, whose cancellation no interval can show. By the Lindemann-Weierstrass theorem
such a sum is zero only if the terms of each power cancel, so equality is decidable.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cmp_to_key
from typing import NamedTuple

from mpmath.libmp import fzero, mpf_add, mpf_cmp, mpf_ge, mpf_le, mpf_mul, mpf_neg, mpf_sub

from ulpspec.oracle.intervals import (
    Bounds,
    add_bounds,
    divide_bounds,
    enclose_exponential,
    multiply_bounds,
    negate_bounds,
)
from ulpspec.oracle.numbers import ONE, RATIO, Number, get_exponent_bound, get_tag, with_sign
from ulpspec.oracle.reals import UndecidedValueError, iterate_precisions
from ulpspec.support import limits

MAX_GAP = 1 << 17
"""Terms with at least this many zero bits between them keep separate mantissas."""


class Monomial(NamedTuple):
    """`coefficient * e**power`. Both have finite binary expansions."""

    coefficient: Number
    power: Number = fzero


Sum = tuple[Monomial, ...]
UNIT: Sum = (Monomial(ONE),)


class Expansion(NamedTuple):
    """`numerator / denominator`, where the denominator is positive."""

    numerator: Sum
    denominator: Sum = UNIT

    def negate(self) -> Expansion:
        """Return `-self`."""
        negated = (Monomial(mpf_neg(coefficient), power) for coefficient, power in self.numerator)
        return Expansion(tuple(negated), self.denominator)

    def add(self, other: Expansion) -> Expansion:
        """Return `self + other`."""
        (a, b), (c, d) = self, other
        if b == d:
            return Expansion(_collect_terms(a + c), b)
        return Expansion(
            _collect_terms(_multiply_sums(a, d) + _multiply_sums(c, b)), _multiply_sums(b, d)
        )

    def multiply(self, other: Expansion) -> Expansion:
        """Return `self * other`."""
        return Expansion(*map(_multiply_sums, self, other, strict=True))

    def divide(self, divisor: Expansion) -> Expansion:
        """Return `self / divisor`, for a positive `divisor`."""
        return self.multiply(Expansion(divisor.denominator, divisor.numerator))

    def is_too_large(self) -> bool:
        """Return whether the term count or the coefficient bits exceed `limits`."""
        return max(map(len, self)) > limits.SYMBOLIC_TERMS or any(
            sum(term.coefficient[3] for term in terms) > limits.EXACT_BITS for terms in self
        )

    def find_sign(self) -> int:
        """Return the sign of the value: -1, 0 or 1."""
        if not self.numerator:
            return 0
        for precision in iterate_precisions(64):
            (low, high), _ = _enclose_sum(self.numerator, precision)
            if mpf_ge(low, fzero) or mpf_le(high, fzero):
                return -1 if mpf_le(high, fzero) else 1
        raise UndecidedValueError

    def compare_to(self, x: Number) -> int:
        """Return the sign of `self - x`, for an `x` with a mantissa."""
        return self.add(Expansion((Monomial(mpf_neg(x)),))).find_sign()

    def compute_bounds(self, precision: int) -> Bounds:
        """Return bounds on this positive expansion, computed to `precision` bits."""
        (numerator_bounds, numerator_power), (denominator_bounds, denominator_power) = (
            _enclose_sum(s, precision) for s in self
        )
        factor = _enclose_power(mpf_sub(numerator_power, denominator_power), precision)
        return multiply_bounds(
            divide_bounds(numerator_bounds, denominator_bounds, precision), factor, precision
        )


def expand_magnitude(x: Number) -> Expansion | None:
    """Return the expansion of `abs(x)` for a finite nonzero `x`, or None if it has none."""
    if x[1]:
        return Expansion((Monomial(with_sign(x, 0)),))
    if get_tag(x) == RATIO:
        return Expansion(*((Monomial(with_sign(part, 0)),) for part in x[3]))
    expansion: Expansion | None = x[3].expansion
    return expansion


def expand_signed(x: Number) -> Expansion | None:
    """Return the expansion of the finite nonzero `x`, or None if it has none."""
    expansion = expand_magnitude(x)
    return expansion.negate() if expansion and x[0] else expansion


def _collect_terms(terms: Iterable[Monomial]) -> Sum:
    """Merge like `terms`. Those of one power are in ascending order, `MAX_GAP` bits apart."""
    groups: dict[Number, list[Number]] = defaultdict(list)
    for coefficient, power in terms:
        groups[power].append(coefficient)
    collected: list[Monomial] = []
    for power, coefficients in groups.items():
        merged: list[Number] = []
        for coefficient in sorted(coefficients, key=lambda x: x[2]):
            if merged and coefficient[2] - get_exponent_bound(merged[-1]) < MAX_GAP:
                coefficient = mpf_add(merged.pop(), coefficient)
            if coefficient[1]:
                merged.append(coefficient)
        collected += (Monomial(coefficient, power) for coefficient in merged)
    return tuple(collected)


def _multiply_sums(left: Sum, right: Sum) -> Sum:
    if right == UNIT:
        return left
    return _collect_terms(Monomial(mpf_mul(a, b), mpf_add(p, q)) for a, p in left for b, q in right)


def _enclose_power(power: Number, precision: int) -> Bounds:
    return enclose_exponential(lambda _: power, power, precision) if power[1] else (ONE, ONE)


def _enclose_sum(terms: Sum, precision: int) -> tuple[Bounds, Number]:
    """Return bounds on the sum of `terms` divided by e to its greatest power, and that power."""
    max_power = max((term.power for term in terms), key=cmp_to_key(mpf_cmp))
    total = fzero, fzero
    for coefficient, power in terms:
        magnitude = with_sign(coefficient, 0)
        factor = _enclose_power(mpf_sub(power, max_power), precision)
        term = multiply_bounds((magnitude, magnitude), factor, precision)
        total = add_bounds(total, negate_bounds(term) if coefficient[0] else term, precision)
    return total, max_power
