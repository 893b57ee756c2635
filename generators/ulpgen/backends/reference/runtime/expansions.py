"""Symbolic quotients of sums of `mantissa * 2**exponent * e**power` terms.

They hold sums whose exponents are too far apart for one mantissa, and exponentials, whose
cancellation no interval can show. Such a sum is zero only if the terms of each power cancel.
"""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from .errors import MAX_BITS, MAX_TERMS

MAX_GAP = 1 << 17
"""Terms with at least this many zero bits between them keep separate mantissas."""


class Term(NamedTuple):
    """The value `mantissa * 2**exponent * e**power`."""

    power: Fraction | int
    exponent: int
    mantissa: int


Sum = tuple[Term, ...]
UNIT: Sum = (Term(0, 0, 1),)


def collect_terms(terms: Iterable[Term]) -> Sum:
    """Return `terms` with like terms merged, sorted by power and exponent, with odd mantissas."""
    collected: list[Term] = []
    for power, exponent, mantissa in sorted(terms):
        last = collected[-1] if collected and collected[-1].power == power else None
        if last and exponent - last.exponent - last.mantissa.bit_length() < MAX_GAP:
            unit = min(exponent, collected.pop().exponent)
            mantissa = (mantissa << exponent - unit) + (last.mantissa << last.exponent - unit)
            exponent = unit
        if mantissa:
            zeros = (mantissa & -mantissa).bit_length() - 1
            collected.append(Term(power, exponent + zeros, mantissa >> zeros))
    return tuple(collected)


def _multiply_sums(left: Sum, right: Sum) -> Sum:
    return collect_terms(Term(p + q, e + f, m * n) for p, e, m in left for q, f, n in right)


class Expansion(NamedTuple):
    """`numerator / denominator`, where the denominator is positive."""

    numerator: Sum
    denominator: Sum = UNIT

    def negate(self) -> Expansion:
        return Expansion(tuple(Term(p, e, -m) for p, e, m in self.numerator), self.denominator)

    def add(self, other: Expansion) -> Expansion:
        (a, b), (c, d) = self, other
        if b == d:
            return Expansion(collect_terms(a + c), b)
        return Expansion(
            collect_terms(_multiply_sums(a, d) + _multiply_sums(c, b)), _multiply_sums(b, d)
        )

    def multiply(self, other: Expansion) -> Expansion:
        return Expansion(*map(_multiply_sums, self, other, strict=True))

    def is_too_large(self) -> bool:
        return max(map(len, self)) > MAX_TERMS or any(
            sum(term.mantissa.bit_length() for term in terms) > MAX_BITS for terms in self
        )
