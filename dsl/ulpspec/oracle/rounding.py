"""Rounds exact numbers to floating-point formats and to integers, for the oracle."""

from collections.abc import Callable

from ulpspec.model.modes import (
    INEXACT,
    INVALID,
    OVERFLOW,
    UNDERFLOW,
    Denormals,
    Environment,
    Rounding,
    Tininess,
)
from ulpspec.model.types import Format, SpecialEncodings
from ulpspec.oracle.arithmetic import (
    EvaluationStatus,
    compare_numbers,
    is_integer,
    is_odd,
    split_terms,
)
from ulpspec.oracle.exact import sum_terms
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    ONE,
    RATIO,
    SNAN,
    ZERO,
    Number,
    is_nan,
    make_dyadic,
    negate,
    with_sign,
)
from ulpspec.oracle.reals import truncate_with_sticky_bit

# Whether an inexact magnitude rounds up, given the sign, the kept bits, and the round and sticky
# bits as `rest`: 1 is below half an ulp, 2 is a tie and 3 is above.
_ROUND_UP_PREDICATES: dict[Rounding, Callable[[int, int, int], int]] = {
    Rounding.NEAREST: lambda sign, kept, rest: rest + (kept & 1) > 2,
    Rounding.NEAREST_AWAY: lambda sign, kept, rest: rest >= 2,
    Rounding.TOWARD_ZERO: lambda sign, kept, rest: False,
    Rounding.DOWNWARD: lambda sign, kept, rest: sign,
    Rounding.UPWARD: lambda sign, kept, rest: not sign,
    Rounding.ODD: lambda sign, kept, rest: not kept & 1,
}


# The same as tables, indexed by the sign and by the last kept bit followed by `rest`.
_INCREMENT_TABLES = {
    mode: [[int(goes_up(sign, last >> 2, last & 3)) for last in range(8)] for sign in (0, 1)]
    for mode, goes_up in _ROUND_UP_PREDICATES.items()
}


def _round_mantissa(mantissa: int, discarded_bit_count: int, increments: list[int]) -> int:
    """Round off the low `discarded_bit_count` bits of an odd, and so inexact, `mantissa`."""
    extended_mantissa = (
        int(mantissa) >> (discarded_bit_count - 2) | 1
        if discarded_bit_count > 1
        else int(mantissa) << 1
    )
    return (extended_mantissa >> 2) + increments[extended_mantissa & 7]


def round_to_integral(status: EvaluationStatus, rounding: Rounding, x: Number) -> Number:
    """Return `x` rounded to an integral value in the mode `rounding`."""
    sign, mantissa, exponent, _ = x
    if is_nan(x):
        return status.propagate_nan(x)
    if not mantissa and exponent == IRRATIONAL and not is_integer(x):
        return with_sign(_round_terms(with_sign(x, 0), _INCREMENT_TABLES[rounding][sign]), sign)
    if not mantissa or exponent >= 0:
        return x
    return with_sign(
        make_dyadic(_round_mantissa(mantissa, -exponent, _INCREMENT_TABLES[rounding][sign])), sign
    )


def _round_terms(x: Number, increments: list[int]) -> Number:
    """Round `x`, a positive non-integer sum of distant terms, to an integer."""
    integer_part = sum_terms(
        [round_to_integral(EvaluationStatus(), Rounding.TOWARD_ZERO, t) for t in split_terms(x)]
    )
    if compare_numbers(integer_part, x) == 1:
        integer_part = sum_terms([integer_part, negate(ONE)])
    round_bits = 2 + (compare_numbers(x, sum_terms([integer_part, make_dyadic(1, -1)])) or 0)
    return sum_terms(
        [integer_part, make_dyadic(increments[is_odd(integer_part) << 2 | round_bits])]
    )


def make_rounder(
    format: Format, environment: Environment, status: EvaluationStatus, saturate: bool = False
) -> Callable[[Number], int]:
    """Return a function that rounds a number to `format` and raises its flags in `status`."""
    precision, emin, sign_bit = format.precision, format.emin, format.sign_bit
    last_rank, has_explicit_one = format.max_rank, format.explicit_one
    increments = _INCREMENT_TABLES[environment.rounding]
    tiny_before = environment.tininess is Tininess.BEFORE
    denormal_mode = environment.denormal_outputs

    def encode_zero(sign: int) -> int:
        return sign_bit if sign and format.specials is not SpecialEncodings.UNSIGNED_ZERO else 0

    def encode_nan() -> int:
        status.made_nan = True
        if format.nan_bits is None:
            status.flags |= INVALID
            status.unspecified = True
        return format.nan_bits or 0

    def encode_infinity(sign: int) -> int:
        if saturate or format.nan_bits is None:
            return sign * sign_bit | format.max_bits
        return sign * sign_bit | (encode_nan() if format.inf_bits is None else format.inf_bits)

    def encode_special(sign: int, tag: int) -> int:
        if tag == ZERO:
            return encode_zero(sign)
        if tag == SNAN or (tag == INF and format.inf_bits is None and not saturate):
            status.flags |= INVALID
        return encode_infinity(sign) if tag == INF else encode_nan()

    def round(x: Number) -> int:
        sign, mantissa, exponent, length = x
        if not mantissa:
            if exponent < RATIO:
                return encode_special(sign, exponent)
            sign, mantissa, exponent, length = truncate_with_sticky_bit(x, precision + 2)
        binade = exponent + length - 1 - emin
        discarded_bit_count = length - precision
        is_tiny = binade < 0
        if is_tiny:
            if binade == -1 and discarded_bit_count > 0 and not tiny_before:
                is_tiny = (
                    not _round_mantissa(mantissa, discarded_bit_count, increments[sign])
                    >> precision
                )
            if is_tiny and denormal_mode is not Denormals.IEEE:
                status.flags |= UNDERFLOW | INEXACT
                return encode_zero(sign and denormal_mode is Denormals.PRESERVE_SIGN)
            discarded_bit_count, binade = discarded_bit_count - binade, 0
        if discarded_bit_count > 0:
            # `_round_mantissa` inlined: the call would cost 5% of an evaluation.
            extended_mantissa = (
                int(mantissa) >> (discarded_bit_count - 2) | 1
                if discarded_bit_count > 1
                else int(mantissa) << 1
            )
            significand = (extended_mantissa >> 2) + increments[sign][extended_mantissa & 7]
            status.flags |= UNDERFLOW | INEXACT if is_tiny else INEXACT
        else:
            significand = int(mantissa) << -discarded_bit_count
        # A carry out of the significand correctly increments the exponent.
        rank = (binade << (precision - 1)) + significand
        if rank > last_rank:
            status.flags |= OVERFLOW | INEXACT
            if increments[sign][0b111]:
                return encode_infinity(sign)
            rank = last_rank
        elif not rank:
            return encode_zero(sign)
        return sign * sign_bit | (format.from_rank(rank) if has_explicit_one else rank)

    return round
