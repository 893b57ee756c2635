"""Exact arithmetic with IEEE 754's special cases, which mpmath lacks."""

from collections.abc import Callable

from mpmath.libmp import mpf_add, mpf_cmp, mpf_mul, mpf_sqrt, sqrtrem

from ulpspec.model.modes import DIVIDE_BY_ZERO, INVALID
from ulpspec.oracle.expansions import MAX_GAP, Expansion, expand_magnitude, expand_signed
from ulpspec.oracle.intervals import (
    Bounds,
    add_bounds,
    clamp_to_zero,
    divide_bounds,
    multiply_bounds,
)
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    NAN,
    ONE,
    RATIO,
    SNAN,
    ZERO,
    Number,
    get_tag,
    is_nan,
    make_dyadic,
    make_ratio,
    make_special,
    negate,
    with_sign,
)
from ulpspec.oracle.reals import LimitError, compute_enclosing_bounds, from_bounds, make_irrational
from ulpspec.support.limits import EXACT_BITS, SYMBOLIC_TERMS


class EvaluationStatus:
    """The exception flags and NaN state that one evaluation has accumulated."""

    __slots__ = ("flags", "made_nan", "unspecified")

    def __init__(self) -> None:
        self.flags = 0
        self.made_nan = self.unspecified = False

    def signal_invalid(self) -> Number:
        """Raise the invalid flag and return a quiet NaN."""
        self.flags |= INVALID
        return make_special(NAN)

    def signal_divide_by_zero(self, sign: int) -> Number:
        """Raise the divide-by-zero flag and return the infinity with `sign`."""
        self.flags |= DIVIDE_BY_ZERO
        return make_special(INF, sign)

    def propagate_nan(self, *operands: Number) -> Number:
        """Return a quiet NaN, and raise the invalid flag if one of `operands` is signalling."""
        return self.signal_invalid() if SNAN in map(get_tag, operands) else make_special(NAN)


def add(status: EvaluationStatus, x: Number, y: Number, zero_sign: int = 0) -> Number:
    """Return `x + y` exactly. `zero_sign` is the sign of `x - x` in the rounding mode."""
    if x[1] and y[1] and abs(x[2] - y[2]) < MAX_GAP:
        total: Number = mpf_add(x, y)
        return total if total[1] else make_special(ZERO, zero_sign)
    if is_nan(x) or is_nan(y):
        return status.propagate_nan(x, y)
    x_tag, y_tag = get_tag(x), get_tag(y)
    if x_tag == y_tag and x_tag in (ZERO, INF) and x[0] != y[0]:
        return status.signal_invalid() if x_tag == INF else make_special(ZERO, zero_sign)
    if x_tag == INF or y_tag == ZERO:
        return x
    if y_tag == INF or x_tag == ZERO:
        return y
    if IRRATIONAL in (x_tag, y_tag):
        if (
            _compute_rational_square(x)
            and _compute_rational_square(y)
            and get_tag(quotient := divide(status, y, x)) != IRRATIONAL
        ):
            factor = add(status, ONE, quotient, zero_sign)
            return factor if get_tag(factor) == ZERO else multiply(status, x, factor)
    else:
        (a, b), (c, d) = _split_ratio(x), _split_ratio(y)
        a, c = with_sign(_multiply_dyadics(a, d), x[0]), with_sign(_multiply_dyadics(c, b), y[0])
        if abs(a[2] - c[2]) < MAX_GAP:
            numerator = mpf_add(a, c)
            return (
                make_ratio(numerator[0], numerator, _multiply_dyadics(b, d))
                if numerator[1]
                else make_special(ZERO, zero_sign)
            )
    expansion = _combine_expansions(Expansion.add, expand_signed(x), expand_signed(y))
    if expansion and not expansion.numerator:
        return make_special(ZERO, zero_sign)
    return _to_rational(expansion) or from_bounds(
        lambda precision: add_bounds(
            compute_enclosing_bounds(x, precision),
            compute_enclosing_bounds(y, precision),
            precision,
        ),
        expansion,
    )


def multiply(status: EvaluationStatus, x: Number, y: Number) -> Number:
    """Return `x * y` exactly, raising any flags in `status`."""
    if x[1] and y[1] and x[3] + y[3] <= EXACT_BITS:
        product: Number = mpf_mul(x, y)
        return product
    if is_nan(x) or is_nan(y):
        return status.propagate_nan(x, y)
    sign, tags = x[0] ^ y[0], (get_tag(x), get_tag(y))
    if INF in tags:
        return status.signal_invalid() if ZERO in tags else make_special(INF, sign)
    if ZERO in tags:
        return make_special(ZERO, sign)
    if IRRATIONAL in tags:
        return _combine_square_roots(multiply, x, y) or _combine_irrationals(
            multiply_bounds, Expansion.multiply, x, y
        )
    (a, b), (c, d) = _split_ratio(x), _split_ratio(y)
    return make_ratio(sign, _multiply_dyadics(a, c), _multiply_dyadics(b, d))


def divide(status: EvaluationStatus, x: Number, y: Number) -> Number:
    """Return `x / y` exactly, raising any flags in `status`."""
    sign = x[0] ^ y[0]
    if x[1] and y[1]:
        return make_ratio(sign, x, y)
    if is_nan(x) or is_nan(y):
        return status.propagate_nan(x, y)
    x_tag, y_tag = get_tag(x), get_tag(y)
    if x_tag == y_tag and x_tag in (ZERO, INF):
        return status.signal_invalid()
    if x_tag == INF:
        return make_special(INF, sign)
    if y_tag == ZERO:
        return status.signal_divide_by_zero(sign)
    if x_tag == ZERO or y_tag == INF:
        return make_special(ZERO, sign)
    if IRRATIONAL in (x_tag, y_tag):
        return _combine_square_roots(divide, x, y) or _combine_irrationals(
            divide_bounds, Expansion.divide, x, y
        )
    (a, b), (c, d) = _split_ratio(x), _split_ratio(y)
    return make_ratio(sign, _multiply_dyadics(a, d), _multiply_dyadics(b, c))


def sqrt(status: EvaluationStatus, x: Number) -> Number:
    """Return the exact square root of `x`, raising any flags in `status`."""
    if is_nan(x):
        return status.propagate_nan(x)
    if get_tag(x) == ZERO:
        return x
    if x[0]:
        return status.signal_invalid()
    if get_tag(x) == INF:
        return x
    if get_tag(x) != IRRATIONAL:
        numerator, denominator = _split_ratio(x)
        if root := find_exact_sqrt(mpf_mul(numerator, denominator)):
            return make_ratio(0, root, denominator)

    def compute_enclosure(precision: int) -> Bounds:
        low, high = compute_enclosing_bounds(x, precision)
        return mpf_sqrt(clamp_to_zero(low), precision, "f"), mpf_sqrt(high, precision, "c")

    return make_irrational(0, compute_enclosure, square=None if get_tag(x) == IRRATIONAL else x)


def _compute_rational_square(x: Number) -> Number | None:
    """Return the square of `x` if `x` is a rational or the square root of one, else None.

    Such roots can cancel exactly, which interval bounds cannot prove.
    """
    return x[3].square if get_tag(x) == IRRATIONAL else multiply(EvaluationStatus(), x, x)


def _combine_square_roots(operation: Callable[..., Number], x: Number, y: Number) -> Number | None:
    """Return the product or quotient of `x` and `y` from their squares, if both are known."""
    if (left := _compute_rational_square(x)) and (right := _compute_rational_square(y)):
        return with_sign(
            sqrt(EvaluationStatus(), operation(EvaluationStatus(), left, right)), x[0] ^ y[0]
        )
    return None


def compute_sqrt_with_sticky_bit(status: EvaluationStatus, bits: int, x: Number) -> Number:
    """Return a number that rounds like the square root of `x` to fewer than `bits` bits.

    This is faster than computing bounds on the root.
    """
    sign, mantissa, exponent, _ = x
    if sign or not mantissa:
        return sqrt(status, x)
    root, residual = sqrtrem(mantissa << 2 * bits + (exponent & 1))
    if not residual:
        return make_dyadic(root, (exponent >> 1) - bits)
    return 0, root << 1 | 1, (exponent >> 1) - bits - 1, root.bit_length() + 1


def find_exact_sqrt(x: Number) -> Number | None:
    """Return the square root of the positive dyadic `x` if it is dyadic too, else None."""
    root, residual = sqrtrem(x[1])
    return None if residual or x[2] & 1 else (0, root, x[2] // 2, root.bit_length())


def compare_numbers(x: Number, y: Number) -> int | None:
    """Return -1, 0 or 1 as `x` is below, equal to or above `y`, or None if unordered."""
    if x[1] and y[1]:
        return int(mpf_cmp(x, y))
    if (x[2] == IRRATIONAL and not x[1]) or (y[2] == IRRATIONAL and not y[1]):
        difference = add(EvaluationStatus(), x, negate(y))
        if is_nan(difference):
            return None
        return 0 if get_tag(difference) == ZERO else -1 if difference[0] else 1
    left, right = _TAG_ORDER[x[0]][-1 if x[1] else x[2]], _TAG_ORDER[y[0]][-1 if y[1] else y[2]]
    return None if left is None or right is None else (left > right) - (left < right)


_TAG_ORDER = (0, 2, None, None, 1), (0, -2, None, None, -1)
"""The sort key of each tag, indexed by sign. The last entry is for a finite nonzero number."""


def split_terms(x: Number) -> list[Number]:
    """Return the terms of the finite exact `x`, in ascending order and `MAX_GAP` bits apart."""
    if get_tag(x) != IRRATIONAL:
        return [x] if x[1] else []
    if not (expansion := expand_signed(x)):
        raise LimitError(
            f"an exact sum has more than {SYMBOLIC_TERMS} distant terms or {EXACT_BITS:,} bits"
        )
    return [term.coefficient for term in expansion.numerator]


def is_integer(x: Number) -> bool:
    """Return whether the exact number `x` is an integer."""
    if x[1]:
        return x[2] >= 0
    return is_integer(split_terms(x)[0]) if x[2] == IRRATIONAL else x[2] == ZERO


def is_odd(x: Number) -> bool:
    """Return whether the exact number `x` is an odd integer."""
    return x[2] == 0 if x[1] else x[2] == IRRATIONAL and is_odd(split_terms(x)[0])


def _split_ratio(x: Number) -> Bounds:
    """Return the numerator and denominator of `abs(x)`, for a finite number or a ratio."""
    numerator, denominator = x[3] if get_tag(x) == RATIO else (x, ONE)
    return with_sign(numerator, 0), with_sign(denominator, 0)


def _multiply_dyadics(x: Number, y: Number) -> Number:
    if x[3] + y[3] > EXACT_BITS:
        raise LimitError(f"an exact product has more than {EXACT_BITS:,} significant bits")
    product: Number = mpf_mul(x, y)
    return product


def _combine_irrationals(
    bounds_operation: Callable[[Bounds, Bounds, int], Bounds],
    expansion_operation: Callable[[Expansion, Expansion], Expansion],
    x: Number,
    y: Number,
) -> Number:
    """Return a product or quotient, given that operation on bounds and on expansions."""
    sign, x, y = x[0] ^ y[0], with_sign(x, 0), with_sign(y, 0)
    expansion = _combine_expansions(expansion_operation, expand_magnitude(x), expand_magnitude(y))
    if rational := _to_rational(expansion):
        return with_sign(rational, sign)
    return make_irrational(
        sign,
        lambda bits: bounds_operation(
            compute_enclosing_bounds(x, bits), compute_enclosing_bounds(y, bits), bits
        ),
        None,
        expansion,
    )


def _combine_expansions(
    operation: Callable[[Expansion, Expansion], Expansion], x: Expansion | None, y: Expansion | None
) -> Expansion | None:
    result = operation(x, y) if x and y else None
    return None if result and result.is_too_large() else result


def _to_rational(expansion: Expansion | None) -> Number | None:
    match expansion:
        case Expansion([numerator], [denominator]) if numerator.power == denominator.power:
            return make_ratio(
                numerator.coefficient[0], numerator.coefficient, denominator.coefficient
            )
    return None
