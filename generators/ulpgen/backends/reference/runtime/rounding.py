"""The rounding rules, and the one function that rounds a magnitude into a format."""

from collections.abc import Callable
from functools import cache

from .encoding import Format
from .flags import INEXACT, OVERFLOW, UNDERFLOW

EXACT, BELOW_HALF, TIE, ABOVE_HALF = range(4)
"""The discarded bits, compared with half a unit in the last place."""

ROUNDING_RULES: dict[str, Callable[[bool, bool, int], bool]] = {
    "tonearest": lambda negative, odd, rest: rest == ABOVE_HALF or (rest == TIE and odd),
    "towardzero": lambda negative, odd, rest: False,
    "downward": lambda negative, odd, rest: negative,
    "upward": lambda negative, odd, rest: not negative,
    "tonearestaway": lambda negative, odd, rest: rest >= TIE,
    "odd": lambda negative, odd, rest: not odd,
}
"""For each mode, whether an inexact magnitude is incremented."""

Packer = Callable[[int, int, int], tuple[int, int]]
"""From a sign, a significand and an exponent to bits and flags."""


@cache
def get_increment_table(rounding: str) -> list[list[int]]:
    """Return the increment, 0 or 1, that the mode `rounding` applies to a magnitude.

    The table is indexed by sign, then by three bits: the last bit kept and the remainder class.
    """
    rule = ROUNDING_RULES[rounding]
    return [
        [
            int(remainder != EXACT and rule(negative, odd, remainder))
            for odd in (False, True)
            for remainder in range(4)
        ]
        for negative in (False, True)
    ]


def shift_and_round(significand: int, shift: int, increments: list[int]) -> int:
    """Round off the low `shift` bits of `significand`.

    `increments` is one sign's row of `get_increment_table`.
    """
    high_bits = significand >> shift - 1
    return (high_bits >> 1) + increments[
        (high_bits & 3) * 2 + (high_bits << shift - 1 != significand)
    ]


def encode_infinity(format: Format, sign: int, saturate: bool) -> int:
    """Return the bits of infinity in `format`, or else its NaN, or else its largest number.

    With `saturate`, always return the largest number.
    """
    if saturate or format.nan_bits is None:
        return sign * format.sign_bit | format.max_bits
    return sign * format.sign_bit | (format.inf_bits or format.nan_bits)


@cache
def make_packer(format: Format, rounding: str, tininess: str, flush: str, saturate: bool) -> Packer:
    """Return a function that rounds a sign, significand and exponent to `format`."""
    precision, lowest, max_rank = format.precision, format.emin + 1, format.max_rank
    highest, field_bits, stores_one = format.emax - format.emin, precision - 1, format.stores_one
    table, zeros, sign_bit = get_increment_table(rounding), format.zeros, format.sign_bit
    is_tininess_after, flushes, tiny_flags = (
        tininess == "after",
        flush != "ieee",
        UNDERFLOW | INEXACT,
    )

    overflows, underflows = [], []
    for sign, increments in enumerate(table):
        bits = encode_infinity(format, sign, saturate or not increments[4 + ABOVE_HALF])
        overflows.append((bits, OVERFLOW | INEXACT))
        bits = sign * sign_bit | 1 if increments[BELOW_HALF] and not flushes else zeros[sign]
        underflows.append((0 if flush == "positive-zero" else bits, tiny_flags))

    def pack(sign: int, significand: int, exponent: int) -> tuple[int, int]:
        if not significand:
            return zeros[sign], 0
        length = significand.bit_length()
        binade = exponent + length - lowest  # 0 for the smallest normal numbers
        if binade > highest:
            return overflows[sign]
        if binade < -precision:
            return underflows[sign]
        shift, flags = length - precision, INEXACT
        if binade < 0:
            carries = is_tininess_after and binade == -1 and shift > 0
            if not (carries and shift_and_round(significand, shift, table[sign]) >> precision):
                if flushes:
                    return underflows[sign]
                flags = tiny_flags
            shift, binade = shift - binade, 0
        if shift <= 0:
            rank, flags = significand << -shift, 0
        else:
            # Inlines `shift_and_round`, whose call would cost a tenth of an operation.
            shift -= 1
            high_bits = significand >> shift
            round_bits = (high_bits & 3) * 2
            if high_bits << shift != significand:
                round_bits += 1
            elif not round_bits & TIE:
                flags = 0
            rank = (high_bits >> 1) + 1 if table[sign][round_bits] else high_bits >> 1
            if not rank:
                return zeros[sign], flags
        if binade:
            rank += binade << field_bits  # a carry propagates into the exponent field
        if rank > max_rank:
            return overflows[sign]
        bits = format.from_rank(rank) if stores_one else rank
        return bits + sign_bit if sign else bits, flags

    return pack
