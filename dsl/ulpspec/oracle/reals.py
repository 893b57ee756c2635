"""Numbers with no finite binary expansion, represented by bounds that are refined on demand."""

from collections.abc import Callable, Iterator

from mpmath.libmp import fzero, mpf_div, mpf_ge, mpf_le, mpf_pos

from ulpspec.model.terms import SCALE_LIMIT
from ulpspec.oracle.intervals import REFINED_PRECISION, Bounds, intersect_bounds, negate_bounds
from ulpspec.oracle.numbers import IRRATIONAL, ONE, RATIO, Number, make_dyadic, with_sign
from ulpspec.support.diagnostics import InputError
lazy from ulpspec.oracle.expansions import Expansion

Enclosure = Callable[[int], Bounds]

MAX_PRECISION = 1 << 17
HUGE, TINY = make_dyadic(1, SCALE_LIMIT // 2), make_dyadic(1, -SCALE_LIMIT // 2)
"""Beyond these, every number rounds alike in every format."""


class UndecidedValueError(InputError):
    """An expression has no computable value for some operands."""

    def __init__(
        self,
        message: str = f"the result is still undecided at {MAX_PRECISION} bits: irrational parts"
        " of the expression may cancel, as in log(a) / log(a); simplify it or round the parts",
    ) -> None:
        super().__init__(message)


class DomainError(UndecidedValueError):
    """A primitive is not defined for an argument."""


class LimitError(UndecidedValueError):
    """An intermediate result exceeds one of `limits`."""


class CachedEnclosure:
    """An enclosure that caches its bounds, since every rounding mode requests the same ones."""

    def __init__(
        self, enclosure: Enclosure, square: Number | None = None, expansion: Expansion | None = None
    ) -> None:
        self.enclosure, self.expansion = enclosure, expansion
        self.square = square
        """The square of the value if it is the root of a rational, else None."""
        self.bounds_cache: dict[int, Bounds] = {}
        self.truncation_cache: dict[int, Number] = {}

    def __call__(self, precision: int) -> Bounds:
        if precision not in self.bounds_cache:
            enclosed = self.enclosure(precision)
            if self.expansion and precision > REFINED_PRECISION:
                enclosed = intersect_bounds(enclosed, self.expansion.compute_bounds(precision))
            self.bounds_cache[precision] = enclosed
        return self.bounds_cache[precision]


def make_irrational(
    sign: int,
    magnitude: Enclosure,
    square: Number | None = None,
    expansion: Expansion | None = None,
) -> Number:
    """Return the number with `sign` whose absolute value `magnitude` encloses."""
    return (sign, 0, IRRATIONAL, CachedEnclosure(magnitude, square, expansion))


def from_bounds(enclosure: Enclosure, expansion: Expansion | None = None) -> Number:
    """Return a nonzero number from an `enclosure` and any `expansion` of its signed value."""
    enclosure = CachedEnclosure(enclosure)
    for precision in iterate_precisions(64):
        low, high = enclosure(precision)
        sign = 1 if mpf_ge(low, fzero) else -1 if mpf_le(high, fzero) else 0
        if not sign and expansion:
            sign = expansion.find_sign()
        if sign > 0:
            return make_irrational(0, enclosure, None, expansion)
        if sign < 0:
            negated = expansion.negate() if expansion else None
            return make_irrational(1, lambda bits: negate_bounds(enclosure(bits)), None, negated)
    raise UndecidedValueError


def compute_enclosing_bounds(x: Number, precision: int) -> Bounds:
    """Return bounds on the finite nonzero `x`, computed to `precision` bits."""
    sign, mantissa, tag, parts = x
    if mantissa:
        return x, x
    if tag == RATIO:
        parts = [with_sign(part, 0) for part in parts]
        magnitude = mpf_div(*parts, precision, "f"), mpf_div(*parts, precision, "c")
    else:
        magnitude = parts(precision)
    return negate_bounds(magnitude) if sign else magnitude


def truncate_with_sticky_bit(x: Number, bits: int) -> Number:
    """Return the ratio or irrational `x` truncated, with a sticky bit appended.

    The result is finite, and rounds like `x` to any precision below `bits` bits.
    """
    sign, _, tag, parts = x
    if tag == RATIO:
        (_, numerator, numerator_exponent, _), (
            _,
            denominator,
            denominator_exponent,
            denominator_bits,
        ) = parts
        shift = bits + denominator_bits
        mantissa = (numerator << shift) // denominator << 1 | 1
        return (
            sign,
            mantissa,
            numerator_exponent - denominator_exponent - shift - 1,
            mantissa.bit_length(),
        )
    if bits not in parts.truncation_cache:
        parts.truncation_cache[bits] = _truncate_magnitude(parts, bits)
    return with_sign(parts.truncation_cache[bits], sign)


def _truncate_magnitude(magnitude: CachedEnclosure, bits: int) -> Number:
    for precision in iterate_precisions(bits + 16):
        low, high = magnitude(precision)
        if mpf_ge(low, HUGE) or mpf_le(high, TINY):
            return HUGE if mpf_ge(low, ONE) else TINY
        if low[1] and not low[0]:
            _, mantissa, exponent, length = mpf_pos(low, bits, "f")
            mantissa, exponent = mantissa << (bits - length), exponent - (bits - length)
            if mpf_le(high, boundary := make_dyadic(mantissa + 1, exponent)):
                return 0, mantissa << 1 | 1, exponent - 1, bits + 1
            expansion = magnitude.expansion if precision > REFINED_PRECISION else None
            if expansion and mpf_le(high, make_dyadic(mantissa + 2, exponent)):
                return make_dyadic(2 * mantissa + 2 + expansion.compare_to(boundary), exponent - 1)
    raise UndecidedValueError


def iterate_precisions(precision: int) -> Iterator[int]:
    """Yield `precision`, doubling it each time, up to `MAX_PRECISION`."""
    while precision <= MAX_PRECISION:
        yield precision
        precision *= 2
