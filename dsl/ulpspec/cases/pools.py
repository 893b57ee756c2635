"""Test values of one type, for bodies that consist of several operations."""

from functools import cache

from ulpspec.cases.operand_domains import OperandDomain, apply_sign
from ulpspec.cases.specials import get_nan_encodings, get_special_magnitudes
from ulpspec.model.types import Format, Scalar


@cache
def get_interesting_values(type: Scalar) -> tuple[int, ...]:
    """Return a few dozen encodings of `type`, with both signs, by decreasing priority.

    Any prefix is therefore a useful subset. Besides the special values, they include halves,
    neighbours of one, the limits of narrower formats and of integers, and ties of narrower formats
    with a sticky bit set.
    """
    domain = OperandDomain(type)
    precision = domain.precision
    narrower = [bits for bits in (8, 11, 24, 53) if bits + 2 < precision]
    if isinstance(type, Format):
        one = 1 << precision - 1
        values = [(3, -1), (1, -1), (2, 0), (5, -1), (3, 0), (one + 1, 1 - precision)]
        values += [(2 * one - 1, -precision), (2 * one - 1, -precision - 1), (1, -precision)]
        values += [(4 * one // 3, -precision - 1), (one + 1, 0)]
        values += [(1, n) for n in (7, 8, 15, 16, 31, 32, 63, 64, 128, -25, -150)]
        values += [(one + (one >> bits) + 1, 1 - precision) for bits in narrower]
    else:
        values = [(3, 0), (7, 0), (type.width - 1, 0), (255, 0), (65520, 0), (1, 32)]
        values += [((1 << bits) + 1, 0) for bits in narrower]
        values += [((1 << precision - 2) + (1 << precision - 2 - bits) + 1, 0) for bits in narrower]
    encoded = [domain.encode(*value) for value in values]
    pool = [
        *get_special_magnitudes(type),
        *get_nan_encodings(type)[:2],
        *(bits for bits in encoded if bits is not None),
    ]
    return tuple(dict.fromkeys(apply_sign(type, bits, sign) for bits in pool for sign in (1, -1)))
