"""Number theory for products, quotients and roots that are very close to a rounding boundary."""

from functools import lru_cache
from math import isqrt

from ulpspec.cases.seeded_random import SeededRandom


def compute_modular_inverse(odd: int, bits: int) -> int:
    """Return the inverse of `odd` modulo 2**bits, by Newton's method (faster than `pow`)."""
    mask, result, correct_bits = (1 << bits) - 1, 3 * odd & 31 ^ 2, 5
    while correct_bits < bits:
        result, correct_bits = result * (2 - odd * result) & mask, 2 * correct_bits
    return result & mask


def compute_modular_sqrt(residue: int, bits: int) -> int:
    """Return a root modulo 2**bits of a `residue` that is 1 modulo 8, by Hensel lifting."""
    mask, reciprocal, correct_bits = (2 << bits) - 1, 1, 3
    while correct_bits <= bits:
        reciprocal = reciprocal * (3 - residue * reciprocal * reciprocal >> 1) & mask
        correct_bits = 2 * correct_bits - 2
    return residue * reciprocal & mask >> 1


def find_factors_with_ending(
    rng: SeededRandom, widths: tuple[int, int], length: int, ending: int, bits: int
) -> tuple[int, int] | None:
    """Return factors of at most `widths` bits whose product has `length` bits, or None.

    The low `bits` bits of the product equal those of `ending`.
    """
    first, second = widths
    # Each bit by which the ending exceeds the solved factor halves the success rate.
    if not 0 < bits <= min(length, second + 3) or length > first + second:
        return None
    longest, mask = min(second, length), (1 << bits) - 1
    shortest = min(max(bits, length - first), longest)
    for _ in range(60):
        solved_length = rng.draw_between(shortest, longest)
        a = rng.draw_significand(max(min(length - solved_length + rng.draw_bits(1), first), 1)) | 1
        b = ending * compute_modular_inverse(a, bits) & mask
        if solved_length > bits:
            b |= rng.draw_significand(solved_length - bits) << bits
        if not b >> second and (a * b).bit_length() == length:
            return a, b
    return None


def find_factors_near_power(
    widths: tuple[int, int], n: int, side: int
) -> tuple[int, int, int] | None:
    """Return factors of 2**m + `side`, and m, or None.

    m is the greatest exponent up to `n` for which an algebraic identity gives factors that fit
    `widths`.
    """
    for m in range(min(n, sum(widths)), 0, -1):
        half, third = 1 << m // 2, 1 << m // 3
        pairs = []
        if side < 0 and m % 2 == 0:
            pairs.append((half + 1, half - 1))
        if side > 0 and m % 4 == 2:
            middle = 1 << (m + 2) // 4  # Aurifeuille's factors
            pairs.append((half + middle + 1, half - middle + 1))
        if m % 3 == 0:
            pairs.append((third * third - side * third + 1, third + side))
        for a, b in [*pairs, ((1 << m) + side, 1)]:
            if a.bit_length() <= widths[0] and b.bit_length() <= widths[1]:
                return a, b, m
    return None


ProductApproximation = tuple[int, int, int, int]
"""The number of bits to which `a * b` matches a target times 2**shift; then a, b, shift."""


@lru_cache(maxsize=1024)
def find_products_near(
    widths: tuple[int, int], target: int, side: int
) -> list[ProductApproximation]:
    """Return products on `side` of an odd `target`, closest last; for side 0, equal to it."""
    first, second = widths
    runs = [(1 << n) - 1 for n in range(2, target.bit_length()) if target % ((1 << n) - 1) == 0]
    candidates = {1, 3, 5, 7, *runs}
    if side:
        # Around these the product moves most slowly, if the target is near a power of two.
        one, rng = 1 << first - 1, SeededRandom(target)
        candidates |= {one + isqrt(m * one >> 2) + step for m in range(32) for step in (0, 1)}
        candidates |= {rng.draw_significand(first) for _ in range(64)}
    approximations = set()
    for a in candidates:
        shift = second + a.bit_length() - target.bit_length()
        if shift < 0 or a >> first:
            continue
        shift -= shift > 0 and (target << shift) // a >> second > 0
        below, remainder = divmod(target << shift, a)
        b = below + (side > 0) - (side < 0 and not remainder)
        if 0 < b <= 1 << second and (side or not remainder):
            approximations.add(
                ((a * b).bit_length() - (a * b - (target << shift)).bit_length(), a, b, shift)
            )
    return sorted(approximations)
