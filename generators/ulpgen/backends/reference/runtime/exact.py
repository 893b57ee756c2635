"""The primitives of the spec language that neither round nor need an environment."""

from collections.abc import Callable
from functools import reduce
from operator import and_, or_, xor

from .errors import MAX_BITS, MAX_SCALE_BITS, DomainError, Undecided
from .expansions import MAX_GAP
from .number import INF, POLE, UNDEFINED, ZERO, Number, add, number, propagate_flags, propagate_nan
from .reals import split_terms, sqrt

__all__ = ["bitand", "bitor", "bitxor", "copysign", "exponent", "rem", "scale", "sqrt"]


def require_integer(x: Number, description: str) -> Number:
    """Return `x`, or raise `DomainError` naming `description` if it is not an integer."""
    if not x.is_integer:
        value_kind = "a NaN" if x.is_nan else "an infinity" if x.is_inf else "a fraction"
        raise DomainError(f"{description} is {value_kind}, which is not an integer")
    return x


def wrap_integer(x: Number, width: int) -> int:
    """Return `x` modulo `2**width`."""
    require_integer(x, "an integer result or the argument of from_bits")
    terms = split_terms(x) if x.bounds else [x]
    return sum(term.floor() for term in terms if term.exponent < width) % (1 << width)


def join_terms(x: Number, description: str) -> Number:
    """Return the exact number `x` with a single mantissa. `description` names it in errors."""
    if not x.bounds:
        return x
    terms = split_terms(x)
    if terms[-1].size - (unit := terms[0].exponent) > MAX_BITS:
        raise Undecided(f"{description} has more than {MAX_BITS} significant bits")
    total = sum(Number(term.sign, term.numerator, term.exponent - unit).floor() for term in terms)
    return Number(x.sign, abs(total), unit).raising(x.flags)


@propagate_flags
def copysign(x: Number, y: Number) -> Number:
    return x.with_sign(y.sign)


@propagate_flags
def rem(x: Number, y: Number) -> Number:
    """Return the remainder of `x / y`, as C's fmod does."""
    if x.is_nan or y.is_nan:
        return propagate_nan(x, y)
    if x.is_inf or y.is_zero:
        return UNDEFINED
    if abs(x) < abs(y):
        return x
    if x.bounds or y.bounds:
        return _reduce_terms(abs(x), abs(y)).with_sign(x.sign)
    gap = x.exponent - y.exponent
    if gap < 0:
        return Number(x.sign, x.numerator % (y.numerator << -gap), x.exponent)
    return Number(x.sign, x.numerator * pow(2, gap, y.numerator) % y.numerator, y.exponent)


def _reduce_terms(x: Number, y: Number) -> Number:
    """Return `x` modulo `y`. Both are positive, and at least one has distant terms."""
    dividend_term, divisor_term = split_terms(x)[-1], split_terms(y)[-1]
    if dividend_term.size - divisor_term.size < MAX_GAP // 2:
        # The leading terms give the quotient to within 1.
        quotient = (
            Number(
                0, dividend_term.numerator, dividend_term.exponent - divisor_term.exponent
            ).floor()
            // divisor_term.numerator
        )
        remainder = add(x, Number(1, quotient) * y)
    else:
        y = join_terms(y, "the divisor of rem")
        remainder = reduce(add, (rem(term, y) for term in split_terms(x)))
    while remainder < 0:
        remainder = add(remainder, y)
    while remainder >= y:
        remainder = add(remainder, -y)
    return remainder


@propagate_flags
def scale(x: Number, n: Number) -> Number:
    """Return `x * 2**n`."""
    require_integer(n, "the exponent of scale")
    if x.is_nan:
        return propagate_nan(x)
    if x.is_zero or x.is_inf or n.is_zero:
        return x
    if n.bounds or n.size > MAX_SCALE_BITS:
        raise Undecided(f"the exponent of scale has more than {MAX_SCALE_BITS} bits")
    if x.bounds:
        return x * Number(0, 1, n.floor())
    return Number(x.sign, x.numerator, x.exponent + n.floor())


@propagate_flags
def exponent(x: Number) -> Number:
    """Return IEEE 754's logB of `x`: `floor(log2(abs(x)))`."""
    if x.numerator:
        return number(x.size - 1)
    if not x.bounds:
        return propagate_nan(x) if x.is_nan else INF if x.is_inf else -POLE
    size = split_terms(x)[-1].size
    return number(size - 1 if abs(x) >= Number(0, 1, size - 1) else size - 2)


@propagate_flags
def bitand(x: Number, y: Number) -> Number:
    return _apply_bitwise("bitand", and_, x, y)


@propagate_flags
def bitor(x: Number, y: Number) -> Number:
    return _apply_bitwise("bitor", or_, x, y)


@propagate_flags
def bitxor(x: Number, y: Number) -> Number:
    return _apply_bitwise("bitxor", xor, x, y)


def _apply_bitwise(name: str, operation: Callable[[int, int], int], x: Number, y: Number) -> Number:
    for argument in (x, y):
        require_integer(argument, f"an argument of {name}")
    if not (x.bounds or y.bounds) and max(x.exponent, y.exponent) < MAX_GAP:
        return number(operation(x.floor(), y.floor()))
    # Between two clusters of terms, every bit of an operand equals the sign of its lower terms.
    terms = [
        (term, operand_index)
        for operand_index, operand in enumerate((x, y))
        for term in split_terms(operand)
    ]
    terms.sort(key=lambda entry: entry[0].exponent, reverse=True)
    result, values = ZERO, [0, 0]
    while terms:
        unit = end = terms[-1][0].exponent
        sign_bits = operation(*values)
        while terms and terms[-1][0].exponent <= end + 1:
            term, operand_index = terms.pop()
            values[operand_index] += Number(term.sign, term.numerator, term.exponent - unit).floor()
            end = max(end, term.size)
        result = add(result, number(operation(*values) - sign_bits, 1, unit))
        values = [-(value < 0) for value in values]
    return result
