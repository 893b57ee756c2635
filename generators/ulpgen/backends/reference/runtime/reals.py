"""Numbers without a single mantissa, represented by bounds that are refined on demand."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import isqrt

from .errors import MAX_BITS, MAX_PRECISION, MAX_TERMS, Undecided
from .expansions import Expansion, Sum, Term, collect_terms
from .number import (
    INF,
    IRRATIONAL,
    ONE,
    RATIONAL,
    UNDEFINED,
    ZERO,
    Bounds,
    Enclosure,
    Number,
    add,
    extract_leading_bits,
    propagate_flags,
    propagate_nan,
)

GUARD_BITS = 40
"""The number of trailing bits of mpmath's approximations that are not trusted."""
REFINED_PRECISION = 400
"""Above this precision, bounds are worth a costlier method: the first attempts have failed."""
OUT_OF_RANGE_SIZE = 22
"""e to a power with more integer bits than this is outside the range of every format."""

Approximation = Callable[[int], Number]


@dataclass
class Magnitude:
    """Bounds on a magnitude, with the exact forms that show cancellation."""

    enclose: Enclosure
    expansion: Expansion | None = None
    square: Number | None = None
    """Known for the root of a rational."""

    def __post_init__(self) -> None:
        self._bounds_cache: dict[int, Bounds] = {}

    def __call__(self, precision: int) -> Bounds:
        if precision not in self._bounds_cache:
            low, high = self.enclose(precision)
            if self.expansion and precision > REFINED_PRECISION:
                other_low, other_high = _enclose_expansion(self.expansion, precision)
                low, high = max(low, other_low), min(high, other_high)
            low = ZERO if low.sign else _round_magnitude(low, precision, 0)
            self._bounds_cache[precision] = low, _round_magnitude(high, precision, 1)
        return self._bounds_cache[precision]


def iterate_precisions() -> Iterator[int]:
    """Yield doubling precisions, and raise `Undecided` after `MAX_PRECISION`."""
    precision = 96
    while precision < 2 * MAX_PRECISION:
        yield precision
        precision *= 2
    raise Undecided(f"the result is still undecided at {MAX_PRECISION} bits")


def make_irrational(enclose: Enclosure, expansion: Expansion | None = None) -> Number:
    """Return the nonzero number whose signed value `enclose` bounds and `expansion` equals."""
    if expansion and len(expansion.numerator) == len(expansion.denominator) == 1:
        [numerator_term], [denominator_term] = expansion
        if numerator_term.power == denominator_term.power:
            sign, exponent = (
                int(numerator_term.mantissa < 0),
                numerator_term.exponent - denominator_term.exponent,
            )
            return Number(
                sign, abs(numerator_term.mantissa), exponent, RATIONAL, denominator_term.mantissa
            )
    enclose = cache(enclose)
    for precision in iterate_precisions():
        low, high = enclose(precision)
        sign = int(high.sign or high.is_zero)
        if sign or not low.sign or low.is_zero:
            break
        if expansion:
            sign = int(find_sign(expansion) < 0)
            break
    if sign:
        magnitude = Magnitude(
            lambda n: _negate_bounds(enclose(n)), expansion and expansion.negate()
        )
    else:
        magnitude = Magnitude(enclose, expansion)
    return Number(sign, 0, 0, IRRATIONAL, 1, magnitude)


def compute_bounds(x: Number, precision: int) -> Bounds:
    """Return bounds with finite binary expansions on the finite number `x`."""
    if x.bounds:
        magnitude = x.bounds(precision)
    elif x.denominator == 1:
        return x, x
    else:
        magnitude = _round_magnitude(x, precision, 0), _round_magnitude(x, precision, 1)
    return _negate_bounds(magnitude) if x.sign else magnitude


def get_expansion(x: Number) -> Expansion | None:
    """Return the expansion of the finite number `x`, or None if it has none."""
    if x.bounds:
        expansion = x.bounds.expansion
    else:
        parts = Term(0, x.exponent, x.numerator), Term(0, 0, x.denominator)
        expansion = Expansion(*(collect_terms([part]) for part in parts))
    return expansion.negate() if expansion and x.sign else expansion


def split_terms(x: Number) -> list[Number]:
    """Return the widely separated terms of the finite exact number `x`, in ascending order."""
    if not (expansion := get_expansion(x)):
        raise Undecided(f"an exact sum has more than {MAX_TERMS} distant terms or {MAX_BITS} bits")
    return [Number(int(m < 0), abs(m), exponent) for _, exponent, m in expansion.numerator]


def add_reals(x: Number, y: Number, zero_sign: int) -> Number:
    """Return the sum of the finite nonzero `x` and `y`, which cannot share a mantissa."""
    has_roots = (x.bounds or y.bounds) and _get_rational_square(x) and _get_rational_square(y)
    if has_roots and (ratio := y / x).kind == RATIONAL:
        factor = add(ONE, ratio)
        return ZERO.with_sign(zero_sign) if factor.is_zero else x * factor
    expansion = _combine_expansions(Expansion.add, x, y)
    if expansion and not expansion.numerator:
        return ZERO.with_sign(zero_sign)
    return make_irrational(
        lambda n: _add_bounds(compute_bounds(x, n), compute_bounds(y, n), n), expansion
    )


def multiply_magnitudes(x: Number, y: Number) -> Number:
    """Return the product of the positive `x` and `y`, of which at least one is irrational."""
    if (left := _get_rational_square(x)) and (right := _get_rational_square(y)):
        return sqrt(left * right)

    def enclose(precision: int) -> Bounds:
        (a, b), (c, d) = compute_bounds(x, precision), compute_bounds(y, precision)
        return a * c, b * d

    return make_irrational(enclose, _combine_expansions(Expansion.multiply, x, y))


def invert_magnitude(x: Number) -> Number:
    """Return the reciprocal of the positive irrational `x`."""
    if square := _get_rational_square(x):
        return x / square

    def enclose(precision: int) -> Bounds:
        low, high = compute_bounds(x, precision)
        return ONE / high, ONE / low

    expansion = get_expansion(x)
    return make_irrational(
        enclose, expansion and Expansion(expansion.denominator, expansion.numerator)
    )


@propagate_flags
def sqrt(x: Number) -> Number:
    if x.is_nan:
        return propagate_nan(x)
    if x.sign and not x.is_zero:
        return UNDEFINED
    if x.is_zero or x.is_inf:
        return x
    if x.kind == RATIONAL:
        square = x.numerator * x.denominator << (x.exponent & 1)
        if (root := isqrt(square)) ** 2 == square:
            return Number(0, root, x.exponent >> 1, RATIONAL, x.denominator)

    def bound_root(y: Number, precision: int, step: int) -> Number:
        if not y.numerator:
            return y
        shift = 2 * precision + (y.exponent & 1)
        return Number(0, isqrt((y.numerator << shift) - step) + step, (y.exponent - shift) >> 1)

    def enclose(precision: int) -> Bounds:
        low, high = compute_bounds(x, precision)
        return bound_root(low, precision, 0), bound_root(high, precision, 1)

    return Number(0, 0, 0, IRRATIONAL, 1, Magnitude(enclose, None, None if x.bounds else x))


def find_sign(expansion: Expansion) -> int:
    """Return the sign of `expansion` as -1, 0 or 1."""
    if not expansion.numerator:
        return 0
    candidates = (
        _enclose_sum(expansion.numerator, precision) for precision in iterate_precisions()
    )
    return next(1 if low >= 0 else -1 for low, high in candidates if low >= 0 or high <= 0)


def approximate_with_mpmath(function: str, *arguments: Number) -> Approximation:
    """Return a function that evaluates mpmath's `function` of `arguments` at a precision."""

    def approximate(precision: int) -> Number:
        from mpmath import libmp  # type: ignore[import-untyped, unused-ignore]

        # mpmath can go wrong when it works with fewer bits than its arguments have.
        precision += max((x.numerator.bit_length() for x in arguments), default=0)
        raw = (
            libmp.from_man_exp(-x.numerator if x.sign else x.numerator, x.exponent)
            for x in arguments
        )
        sign, mantissa, exponent, _ = getattr(libmp, f"mpf_{function}")(*raw, precision)
        return Number(sign, int(mantissa), int(exponent))

    return approximate


def perturb(x: Number, direction: int, precision: int) -> Number:
    """Return `x * (1 + direction * 2**-precision)`."""
    return x * Number(0, (1 << precision) + direction, -precision)


def enclose_exponential(power: Approximation, estimate: Number, precision: int) -> Bounds:
    """Return bounds on e to the nonzero `power`, whose leading bits are `estimate`."""
    size, bits, binary_exponent = estimate.size, precision + GUARD_BITS, 0
    if size + 2 <= -precision:
        other = perturb(ONE, -1 if estimate.sign else 1, precision)
        return (other, ONE) if estimate.sign else (ONE, other)
    if size <= OUT_OF_RANGE_SIZE:
        x = power(bits + GUARD_BITS)
    elif precision < size + REFINED_PRECISION:
        # Enough to show overflow or underflow, without computing every bit of the exponent.
        binary_exponent = 1 << min(size - 2, 4096)
        return (
            (ZERO, Number(0, 1, -binary_exponent))
            if estimate.sign
            else (Number(0, 1, binary_exponent), INF)
        )
    else:
        x, ln2 = power(bits + size), approximate_with_mpmath("ln2")(bits + size)
        binary_exponent = _round_magnitude(x / ln2, size + GUARD_BITS, 0).with_sign(x.sign).floor()
        x = add(x, Number(int(binary_exponent > 0), abs(binary_exponent)) * ln2)
    result = approximate_with_mpmath("exp", x)(bits) * Number(0, 1, binary_exponent)
    return perturb(result, -1, precision), perturb(result, 1, precision)


def _enclose_power(power: Fraction | int, precision: int) -> Bounds:
    if not power:
        return ONE, ONE
    x = Number(int(power < 0), abs(power.numerator), 1 - power.denominator.bit_length())
    return enclose_exponential(lambda _: x, x, precision)


def _enclose_sum(terms: Sum, precision: int) -> Bounds:
    """Return bounds on the sum of `terms`, divided by e to the last (greatest) power."""
    total = ZERO, ZERO
    for power, exponent, mantissa in terms:
        low, high = _enclose_power(power - terms[-1].power, precision)
        factor = Number(0, abs(mantissa), exponent)
        term = low * factor, high * factor
        total = _add_bounds(total, _negate_bounds(term) if mantissa < 0 else term, precision)
    return total


def _enclose_expansion(positive: Expansion, precision: int) -> Bounds:
    numerator_terms, denominator_terms = positive
    (a, b), (c, d) = _enclose_sum(numerator_terms, precision), _enclose_sum(
        denominator_terms, precision
    )
    low, high = _enclose_power(numerator_terms[-1].power - denominator_terms[-1].power, precision)
    return (
        _round_magnitude(a * low / d, precision, 0) if a > 0 else ZERO,
        _round_magnitude(b * high / c, precision, 1) if c > 0 else INF,
    )


def _add_bounds(x: Bounds, y: Bounds, precision: int) -> Bounds:
    def add_outward(a: Number, b: Number, outward_sign: int) -> Number:
        if a.numerator and b.numerator:
            a, b = (a, b) if a.size >= b.size else (b, a)
            if b.size < (negligible := min(a.exponent, a.size - precision) - 2):
                b = Number(b.sign, 1, negligible) if b.sign == outward_sign else ZERO
        return add(a, b)

    return add_outward(x[0], y[0], 1), add_outward(x[1], y[1], 0)


def _combine_expansions(
    operation: Callable[[Expansion, Expansion], Expansion], x: Number, y: Number
) -> Expansion | None:
    result = (
        operation(left, right)
        if (left := get_expansion(x)) and (right := get_expansion(y))
        else None
    )
    return None if result and result.is_too_large() else result


def _get_rational_square(x: Number) -> Number | None:
    """Return the square of `x` if it is a rational or the square root of one, else None.

    Such roots can cancel exactly, which bounds cannot show.
    """
    return x.bounds.square if x.bounds else x * x


def _negate_bounds(x: Bounds) -> Bounds:
    return -x[1], -x[0]


def _round_magnitude(x: Number, precision: int, increment: int) -> Number:
    """Return the magnitude of `x` rounded down to `precision`, or up if `increment` is 1."""
    if not x.numerator:
        return abs(x)
    bits, exponent, sticky = extract_leading_bits(x, precision)
    return Number(0, bits + increment * sticky, exponent)
