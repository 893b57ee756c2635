"""Elementary functions with the special cases of C's Annex F, for correct rounding.

A result is exact where possible, and otherwise has bounds that rounding refines. Only those bounds
need mpmath, whose approximations are trusted except for their last `GUARD_BITS` bits.
"""

from collections.abc import Callable
from fractions import Fraction
from functools import wraps

from .errors import MAX_POWER_BITS, MAX_REDUCTION_BITS, MAX_SCALE_BITS, Undecided
from .exact import join_terms
from .expansions import UNIT, Expansion, Term
from .number import (
    INF,
    ONE,
    POLE,
    RATIONAL,
    UNDEFINED,
    ZERO,
    Bounds,
    Number,
    number,
    propagate_flags,
    propagate_nan,
)
from .reals import (
    GUARD_BITS,
    OUT_OF_RANGE_SIZE,
    Approximation,
    approximate_with_mpmath,
    enclose_exponential,
    make_irrational,
    perturb,
    sqrt,
)

MAX_EXACT_POWER_BITS = 4096
"""A power with more bits is neither representable in any format nor a tie."""

Unary = Callable[[Number], Number]


def _make_real(
    approximate: Approximation, near: Number = ZERO, side: int = 0, bits: int = 0
) -> Number:
    """Return the irrational number that `approximate` approximates.

    Approximations cannot distinguish it from a number `near` that matches its first `bits` bits, so
    `side` says whether its magnitude is greater (1) or less (-1).
    """

    def enclose(precision: int) -> Bounds:
        x, (low, high) = near, sorted((0, side))
        if bits < precision:
            x, low, high = approximate(precision + GUARD_BITS), -1, 1
        inner, outer = perturb(x, low, precision), perturb(x, high, precision)
        return (outer, inner) if x.sign else (inner, outer)

    return make_irrational(enclose)


def _wrap_unary(function: Unary) -> Unary:
    @wraps(function)
    def wrapper(x: Number) -> Number:
        if x.is_nan:
            return propagate_nan(x)
        return function(join_terms(x, f"an argument of {function.__name__}"))

    return propagate_flags(wrapper)


def _make_exponential(power: Approximation) -> Number:
    estimate = power(GUARD_BITS)
    return make_irrational(lambda precision: enclose_exponential(power, estimate, precision))


def _attach_expansion(name: str, x: Number, result: Number) -> Number:
    """Attach to `result`, of exp, sinh, cosh or tanh of `x`, its magnitude in powers of e."""
    if result.bounds and max(x.size, -x.lowest_bit) <= MAX_POWER_BITS:
        power = x.numerator * Fraction(2) ** x.exponent
        if name == "exp":
            result.bounds.expansion = Expansion((Term(-power if x.sign else power, 0, 1),))
        else:
            sinh, cosh = ((Term(-power, -1, sign), Term(power, -1, 1)) for sign in (-1, 1))
            numerator, denominator = cosh if name == "cosh" else sinh, (
                cosh if name == "tanh" else UNIT
            )
            result.bounds.expansion = Expansion(numerator, denominator)
    return result


@_wrap_unary
def exp(x: Number) -> Number:
    if x.is_inf:
        return ZERO if x.sign else INF
    return ONE if x.is_zero else _attach_expansion("exp", x, _make_exponential(lambda _: x))


def exp2(x: Number) -> Number:
    return pow(number(2), x)


def exp10(x: Number) -> Number:
    return pow(number(10), x)


@propagate_flags
def pow(x: Number, y: Number) -> Number:
    if (x == 1 or y.is_zero) and not (x.is_snan or y.is_snan):
        return ONE
    if x.is_nan or y.is_nan:
        return propagate_nan(x, y)
    x, y = (join_terms(operand, "an argument of pow") for operand in (x, y))
    base, sign = abs(x), int(x.is_negative and y.is_odd)
    if x.numerator and x.sign and y.is_finite and not y.is_integer:
        return UNDEFINED
    if base == 1:
        result = ONE
    elif x.is_zero and y.sign and y.is_finite:
        result = POLE
    elif not (x.numerator and y.numerator):
        result = INF if (base > 1) != y.is_negative else ZERO
    else:
        logarithm = approximate_with_mpmath("log", base)
        result = _compute_rational_power(base, y) or _make_exponential(lambda n: y * logarithm(n))
    return result.with_sign(sign)


def _compute_rational_power(base: Number, y: Number) -> Number | None:
    root_count = max(-y.lowest_bit, 0)
    for _ in range(root_count):
        if (base := sqrt(base)).kind != RATIONAL:
            return None
    binary_exponent = base.lowest_bit
    if y.size + root_count + binary_exponent.bit_length() > MAX_SCALE_BITS:
        return None
    count = Number(0, y.numerator, y.exponent + root_count).floor()
    odd_part = base.numerator >> binary_exponent - base.exponent
    if (odd_part.bit_length() - 1) * count > MAX_EXACT_POWER_BITS:
        return None
    power = Number(0, odd_part**count, binary_exponent * count)
    return ONE / power if y.sign else power


def _compute_logarithm(x: Number, base: int | None) -> Number:
    if x.is_zero:
        return -POLE
    if x.sign:
        return UNDEFINED
    if x.is_inf or x == 1:
        return x if x.is_inf else ZERO
    natural = approximate_with_mpmath("log", x)
    if base is None:
        return _make_real(natural)
    binary_exponent = x.lowest_bit
    if base == 2 and x.size == binary_exponent + 1:
        return number(binary_exponent)
    if base == 10 and 0 < binary_exponent < x.numerator.bit_length() and x == 10**binary_exponent:
        return number(binary_exponent)
    return _make_real(lambda n: natural(n) / approximate_with_mpmath("log", number(base))(n))


@_wrap_unary
def log(x: Number) -> Number:
    return _compute_logarithm(x, None)


@_wrap_unary
def log2(x: Number) -> Number:
    return _compute_logarithm(x, 2)


@_wrap_unary
def log10(x: Number) -> Number:
    return _compute_logarithm(x, 10)


def _evaluate_with_leading_term(function: str, x: Number, first_term: Number, side: int) -> Number:
    """Return `function` of `x`, whose series continues with x**2 relative to `first_term`."""
    if x.is_zero:
        return first_term
    if x.size > MAX_REDUCTION_BITS:
        raise Undecided(f"the argument of {function} is at least 2**{MAX_REDUCTION_BITS}")
    return _make_real(approximate_with_mpmath(function, x), first_term, side, -2 * x.size)


@_wrap_unary
def sin(x: Number) -> Number:
    return UNDEFINED if x.is_inf else _evaluate_with_leading_term("sin", x, x, -1)


@_wrap_unary
def cos(x: Number) -> Number:
    return UNDEFINED if x.is_inf else _evaluate_with_leading_term("cos", x, ONE, -1)


@_wrap_unary
def tan(x: Number) -> Number:
    return UNDEFINED if x.is_inf else _evaluate_with_leading_term("tan", x, x, 1)


@_wrap_unary
def asin(x: Number) -> Number:
    return UNDEFINED if abs(x) > 1 else _evaluate_with_leading_term("asin", x, x, 1)


@_wrap_unary
def acos(x: Number) -> Number:
    if abs(x) > 1:
        return UNDEFINED
    return ZERO if x == 1 else _make_real(approximate_with_mpmath("acos", x))


def atan(x: Number) -> Number:
    return atan2(x, ONE)


@propagate_flags
def atan2(y: Number, x: Number) -> Number:
    if x.is_nan or y.is_nan:
        return propagate_nan(y, x)
    y, x = (join_terms(operand, "an argument of atan2") for operand in (y, x))
    if x.numerator and y.numerator:
        matching_bits = 0 if x.sign else 2 * (x.size - y.size - 1)
        return _make_real(approximate_with_mpmath("atan2", y, x), y / x, -1, matching_bits)
    if y.is_inf:
        eighths = 2 if x.is_finite else 3 if x.sign else 1
    else:
        eighths = 2 if y.numerator and x.is_zero else 4 * x.sign
    angle = (
        _make_real(lambda n: approximate_with_mpmath("pi")(n) * number(eighths, 1, -2))
        if eighths
        else ZERO
    )
    return angle.with_sign(y.sign)


def _compute_hyperbolic(name: str, x: Number, first_term: Number) -> Number:
    """Return sinh or cosh of a finite `x`.

    For a huge `x`, the width of the bounds exceeds `e**-abs(x)`, so that term is omitted.
    """
    if x.is_zero or x.size <= OUT_OF_RANGE_SIZE:
        return _attach_expansion(name, x, _evaluate_with_leading_term(name, x, first_term, 1))
    magnitude = _make_exponential(lambda _: abs(x)) * number(1, 1, -1)
    return _attach_expansion(name, x, magnitude.with_sign(first_term.sign))


@_wrap_unary
def sinh(x: Number) -> Number:
    return x if x.is_inf else _compute_hyperbolic("sinh", x, x)


@_wrap_unary
def cosh(x: Number) -> Number:
    return INF if x.is_inf else _compute_hyperbolic("cosh", x, ONE)


@_wrap_unary
def tanh(x: Number) -> Number:
    if abs(x) < 1:
        return _attach_expansion("tanh", x, _evaluate_with_leading_term("tanh", x, x, -1))
    limit = ONE.with_sign(x.sign)
    if x.is_inf:
        return limit
    # 1 - tanh(x) is below 2 / e**(2 * x), which is below 2**-x.
    matching_bits = min(abs(x), number(MAX_REDUCTION_BITS)).floor()
    return _attach_expansion(
        "tanh", x, _make_real(approximate_with_mpmath("tanh", x), limit, -1, matching_bits)
    )
