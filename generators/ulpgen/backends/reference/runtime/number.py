"""Exact numbers with IEEE 754's special cases.

A number stores the flags raised while computing it. A boolean cannot store flags, so conditions
raise none.
"""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Self

from .errors import MAX_BITS, Undecided
from .expansions import MAX_GAP
from .flags import DIVIDE_BY_ZERO, INVALID

if TYPE_CHECKING:
    from .reals import Magnitude

RATIONAL, IRRATIONAL, INFINITE, QUIET, SIGNALLING = range(5)

Bounds = tuple["Number", "Number"]
Enclosure = Callable[[int], Bounds]
"""From a precision to numbers strictly below and above a value."""


def propagate_flags[**P](function: Callable[P, Number]) -> Callable[P, Number]:
    """Decorate `function` so that its result includes the flags of its arguments."""

    @wraps(function)
    def wrapper(*arguments: P.args, **options: P.kwargs) -> Number:
        result = function(*arguments, **options)
        for x in arguments:
            if isinstance(x, Number) and x.flags:
                result = result.raising(x.flags)
        return result

    return wrapper


class Number:
    """An exact number: a rational, an irrational, an infinity or a NaN.

    A rational is `numerator / denominator * 2**exponent`; an irrational has `bounds` on its
    magnitude. An exact sum whose terms are too far apart for one mantissa is stored as an
    irrational. Irrational arithmetic is in `reals`, which depends on this module and so is imported
    lazily.
    """

    __slots__ = ("bounds", "denominator", "exponent", "flags", "kind", "numerator", "sign")

    def __init__(
        self,
        sign: int,
        numerator: int,
        exponent: int = 0,
        kind: int = RATIONAL,
        denominator: int = 1,
        bounds: Magnitude | None = None,
    ) -> None:
        self.sign, self.numerator, self.exponent = sign, numerator, exponent
        self.kind, self.denominator, self.bounds = kind, denominator, bounds
        self.flags = 0

    def raising(self, flags: int) -> Self:
        """Return a copy with `flags` added to its flags."""
        copy = self.copy()
        copy.flags = self.flags | flags
        return copy

    def copy(self) -> Self:
        return type(self)(
            self.sign, self.numerator, self.exponent, self.kind, self.denominator, self.bounds
        )

    def with_sign(self, sign: int) -> Number:
        """Return a copy whose sign bit is `sign`."""
        result = Number(
            sign, self.numerator, self.exponent, self.kind, self.denominator, self.bounds
        )
        result.flags = self.flags
        return result

    @property
    def is_nan(self) -> bool:
        return self.kind >= QUIET

    @property
    def is_snan(self) -> bool:
        return self.kind == SIGNALLING

    @property
    def is_inf(self) -> bool:
        return self.kind == INFINITE

    @property
    def is_finite(self) -> bool:
        return self.kind < INFINITE

    @property
    def is_zero(self) -> bool:
        return self.kind == RATIONAL and not self.numerator

    @property
    def is_negative(self) -> bool:
        """Whether the sign is set, as it can be for a zero or a NaN."""
        return self.sign == 1

    @property
    def is_integer(self) -> bool:
        return self.is_zero or (self.is_finite and self.lowest_bit >= 0)

    @property
    def is_odd(self) -> bool:
        return self.is_finite and not self.is_zero and self.lowest_bit == 0

    @property
    def lowest_bit(self) -> int:
        """The exponent of the least significant set bit."""
        if self.bounds:
            from .reals import split_terms

            return split_terms(self)[0].exponent
        return self.exponent + (self.numerator & -self.numerator).bit_length() - 1

    @property
    def size(self) -> int:
        """The least n with `abs(self) < 2**n`, for a number whose binary expansion ends."""
        return self.exponent + self.numerator.bit_length()

    def floor(self) -> int:
        """Return the floor. Requires a single mantissa and an exponent of moderate size."""
        signed = -self.numerator if self.sign else self.numerator
        return signed << self.exponent if self.exponent >= 0 else signed >> -self.exponent

    def compare(self, other: Number | int) -> int | None:
        """Return -1, 0 or 1 if less than, equal to or greater than `other`; None if unordered."""
        x, y = self, number(other) if isinstance(other, int) else other
        if x.kind >= QUIET or y.kind >= QUIET:
            return None
        left, right = x.numerator, y.numerator
        if not (left and right):
            if x.bounds or y.bounds:
                difference = add(x, -y)
                return 0 if difference.is_zero else -1 if difference.sign else 1
            left, right = 2 if x.kind else bool(left), 2 if y.kind else bool(right)
        elif x.exponent >= y.exponent:
            left <<= min(x.exponent - y.exponent, right.bit_length())
        else:
            right <<= min(y.exponent - x.exponent, left.bit_length())
        left, right = -left if x.sign else left, -right if y.sign else right
        return (left > right) - (left < right)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Number | int) and self.compare(other) == 0

    def __lt__(self, other: Number | int) -> bool:
        return self.compare(other) == -1

    def __le__(self, other: Number | int) -> bool:
        return self.compare(other) in (-1, 0)

    def __gt__(self, other: Number | int) -> bool:
        return self.compare(other) == 1

    def __ge__(self, other: Number | int) -> bool:
        return self.compare(other) in (0, 1)

    def __neg__(self) -> Number:
        return self.with_sign(1 - self.sign)

    def __abs__(self) -> Number:
        return self.with_sign(0)

    def __mul__(self, other: Number) -> Number:
        return _multiply(self, other)

    def __truediv__(self, other: Number) -> Number:
        return _divide(self, other)


@lru_cache(maxsize=1024)
def number(numerator: int, denominator: int = 1, exponent: int = 0) -> Number:
    """Return `numerator / denominator * 2**exponent`."""
    return Number(int(numerator < 0), abs(numerator), exponent, RATIONAL, denominator)


ZERO, ONE = number(0), number(1)
INF, NAN = Number(0, 0, 0, INFINITE), Number(0, 0, 0, QUIET)
UNDEFINED = NAN.raising(INVALID)
POLE = INF.raising(DIVIDE_BY_ZERO)


def propagate_nan(*operands: Number) -> Number:
    """Return the NaN result for `operands`, with the invalid flag if one is signalling."""
    return UNDEFINED if any(x.is_snan for x in operands) else NAN


@propagate_flags
def add(x: Number, y: Number, zero_sign: int = 0) -> Number:
    """Return the exact sum of `x` and `y`. `zero_sign` is the sign of x - x."""
    if x.kind == y.kind == RATIONAL and abs(x.exponent - y.exponent) < MAX_GAP:
        unit = min(x.exponent, y.exponent)
        left, right = (
            x.numerator * y.denominator << x.exponent - unit,
            y.numerator * x.denominator << y.exponent - unit,
        )
        if x.sign == y.sign:
            sign, numerator = x.sign, left + right
        else:
            sign = x.sign if left > right else y.sign if left < right else zero_sign
            numerator = abs(left - right)
        return Number(sign, numerator, unit, RATIONAL, x.denominator * y.denominator)
    if x.is_nan or y.is_nan:
        return propagate_nan(x, y)
    if x.is_inf and y.is_inf and x.sign != y.sign:
        return UNDEFINED
    if x.is_zero and y.is_zero:
        return ZERO.with_sign(x.sign if x.sign == y.sign else zero_sign)
    if x.is_inf or y.is_zero:
        return x
    if y.is_inf or x.is_zero:
        return y
    from .reals import add_reals

    return add_reals(x, y, zero_sign)


@propagate_flags
def _multiply(x: Number, y: Number) -> Number:
    sign = x.sign ^ y.sign
    if x.kind == y.kind == RATIONAL:
        if (x.numerator | x.denominator).bit_length() + (
            y.numerator | y.denominator
        ).bit_length() > MAX_BITS:
            raise Undecided(f"an exact product has more than {MAX_BITS} significant bits")
        return Number(
            sign,
            x.numerator * y.numerator,
            x.exponent + y.exponent,
            RATIONAL,
            x.denominator * y.denominator,
        )
    if x.is_nan or y.is_nan:
        return propagate_nan(x, y)
    if x.is_zero or y.is_zero:
        return UNDEFINED if x.is_inf or y.is_inf else ZERO.with_sign(sign)
    if x.is_inf or y.is_inf:
        return INF.with_sign(sign)
    from .reals import multiply_magnitudes

    return multiply_magnitudes(abs(x), abs(y)).with_sign(sign)


@propagate_flags
def _divide(x: Number, y: Number) -> Number:
    if y.is_zero:
        return x * (POLE if x.is_finite and not x.is_zero else INF).with_sign(y.sign)
    if y.kind == RATIONAL:
        return x * Number(y.sign, y.denominator, -y.exponent, RATIONAL, y.numerator)
    if y.kind != IRRATIONAL:
        return x * (ZERO.with_sign(y.sign) if y.is_inf else y)
    from .reals import invert_magnitude

    return x * invert_magnitude(abs(y)).with_sign(y.sign)


def extract_leading_bits(x: Number, count: int) -> tuple[int, int, bool]:
    """Return at least `count` bits of the rational `x`, their exponent and a sticky bit."""
    shift = count + x.denominator.bit_length() - x.numerator.bit_length()
    bits, remainder = divmod(x.numerator << max(shift, 0), x.denominator << max(-shift, 0))
    return bits, x.exponent - shift, remainder > 0
