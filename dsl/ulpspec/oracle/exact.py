"""The primitives that take only exact numbers, for exponents of any size."""

from collections.abc import Callable
from functools import partial, reduce

from mpmath.libmp import mpf_add

from ulpspec.oracle.arithmetic import (
    EvaluationStatus,
    add,
    compare_numbers,
    divide,
    is_integer,
    multiply,
    split_terms,
)
from ulpspec.oracle.expansions import MAX_GAP
from ulpspec.oracle.notation import format_hex_number
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    ZERO,
    Number,
    floor,
    get_exponent_bound,
    get_tag,
    is_nan,
    make_dyadic,
    make_special,
    negate,
    with_sign,
)
from ulpspec.oracle.reals import DomainError, LimitError
from ulpspec.support import limits

_add = partial(add, EvaluationStatus())


def sum_terms(terms: list[Number]) -> Number:
    """Return the exact sum of `terms`."""
    return reduce(_add, terms, make_special(ZERO))


def join_terms(x: Number, description: str) -> Number:
    """Return `x` with a single mantissa. `description` names `x` in a `LimitError`."""
    if get_tag(x) != IRRATIONAL:
        return x
    terms = split_terms(x)
    if get_exponent_bound(terms[-1]) - terms[0][2] > limits.EXACT_BITS:
        raise LimitError(f"{description} has more than {limits.EXACT_BITS:,} significant bits")
    joined: Number = reduce(mpf_add, terms)
    return joined


def require_integer(x: Number, description: str) -> Number:
    """Return `x`, or raise a `DomainError` that names `description` if it is not an integer."""
    if not is_integer(x):
        raise DomainError(f"{description} is {format_hex_number(x)}, which is not an integer")
    return x


def wrap_integer(width: int, x: Number) -> int:
    """Return the integer `x` modulo `2**width`."""
    if x[1] and 0 <= x[2] < width:
        return floor(x) % (1 << width)
    terms = split_terms(require_integer(x, "an integer result or the argument of from_bits"))
    return sum(floor(term) for term in terms if term[2] < width) % (1 << width)


def scale(status: EvaluationStatus, x: Number, n: Number) -> Number:
    """Return `x * 2**n` exactly, for an integer `n`."""
    require_integer(n, "the exponent of scale")
    if is_nan(x):
        return status.propagate_nan(x)
    if get_tag(x) in (ZERO, INF):
        return x
    if get_tag(n) == IRRATIONAL or get_exponent_bound(n) > limits.SCALE_BITS:
        raise LimitError(f"the exponent of scale has more than {limits.SCALE_BITS:,} bits")
    if x[1]:
        return (x[0], x[1], x[2] + floor(n), x[3])
    return multiply(status, x, make_dyadic(1, floor(n)))


def get_exponent(status: EvaluationStatus, x: Number) -> Number:
    """Return IEEE 754's logB of `x`."""
    if x[1]:
        return make_dyadic(get_exponent_bound(x) - 1)
    if is_nan(x):
        return status.propagate_nan(x)
    if get_tag(x) != IRRATIONAL:
        return make_special(INF) if get_tag(x) == INF else status.signal_divide_by_zero(1)
    *_, second, leading = split_terms(x)
    borrows = leading[1] == 1 and second[0] != leading[0]
    return make_dyadic(get_exponent_bound(leading) - 1 - borrows)


def compute_remainder(status: EvaluationStatus, x: Number, y: Number) -> Number:
    """Return C's `fmod(x, y)` exactly."""
    if x[1] and y[1]:
        return _reduce_term(x, y)
    if is_nan(x) or is_nan(y):
        return status.propagate_nan(x, y)
    if get_tag(x) == INF or get_tag(y) == ZERO:
        return status.signal_invalid()
    dividend, divisor = with_sign(x, 0), with_sign(y, 0)
    if compare_numbers(dividend, divisor) == -1:
        return x
    dividend_leading, divisor_leading = split_terms(dividend)[-1], split_terms(divisor)[-1]
    if get_exponent_bound(dividend_leading) - get_exponent_bound(divisor_leading) < MAX_GAP // 2:
        # The leading terms give the quotient to within 1.
        quotient = divide(
            status,
            _add(dividend_leading, negate(_reduce_term(dividend_leading, divisor_leading))),
            divisor_leading,
        )
        residual = _add(dividend, negate(multiply(status, quotient, divisor)))
    else:
        divisor = join_terms(divisor, "the divisor of rem")
        residual = sum_terms([_reduce_term(term, divisor) for term in split_terms(dividend)])
    while compare_numbers(residual, make_special(ZERO)) == -1:
        residual = _add(residual, divisor)
    while compare_numbers(residual, divisor) != -1:
        residual = _add(residual, negate(divisor))
    return with_sign(residual, x[0])


def _reduce_term(x: Number, y: Number) -> Number:
    """Return the remainder of `x / y`, where both have mantissas."""
    if get_exponent_bound(x) < get_exponent_bound(y):
        return x
    if (gap := x[2] - y[2]) < 0:
        return with_sign(make_dyadic(x[1] % (y[1] << -gap), x[2]), x[0])
    return with_sign(make_dyadic(x[1] * pow(2, gap, y[1]) % y[1], y[2]), x[0])


def apply_bitwise(name: str, operation: Callable[[int, int], int], x: Number, y: Number) -> Number:
    """Return the bitwise `operation` of the integers `x` and `y`, in two's complement."""
    for argument in (x, y):
        require_integer(argument, f"an argument of {name}")
    if IRRATIONAL not in (get_tag(x), get_tag(y)) and max(x[2], y[2]) < MAX_GAP:
        return make_dyadic(operation(floor(x), floor(y)))
    # Between two clusters of terms, every bit of an operand equals the sign of its lower terms.
    terms = [
        (term, operand_index)
        for operand_index, operand in enumerate((x, y))
        for term in split_terms(operand)
    ]
    clusters: list[tuple[int, list[int]]] = []
    end = 0
    for term, operand_index in sorted(terms, key=lambda entry: entry[0][2]):
        if not clusters or term[2] > end + 1:
            clusters.append((term[2], [0, 0]))
        exponent, values = clusters[-1]
        values[operand_index] += floor((term[0], term[1], term[2] - exponent, term[3]))
        end = max(end, get_exponent_bound(term))
    results, left_borrow, right_borrow = [], 0, 0
    for exponent, (left, right) in clusters:
        left, right = left + left_borrow, right + right_borrow
        digits = operation(left, right) - operation(left_borrow, right_borrow)
        results.append(make_dyadic(digits, exponent))
        left_borrow, right_borrow = -(left < 0), -(right < 0)
    return sum_terms(results)
