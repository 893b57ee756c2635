"""Lookup tables that decode and encode bit patterns in few operations.

In Python, indexing is much cheaper than arithmetic. A pattern's *head* is the bits above its
fraction, and its *power* is its biased exponent, or 1 for a subnormal.
"""

from collections.abc import Callable
from functools import cache, lru_cache, wraps
from typing import NamedTuple

from ..definition import FastPathFactory, Function
from ..encoding import Format, Type
from ..environment import Environment
from ..rounding import ABOVE_HALF, BELOW_HALF, TIE, get_increment_table

SPECIAL_POWER = 1 << 20
"""The power of a head whose patterns are not all finite numbers."""
MAX_EXPONENT_BITS = 15


class DecodingTables(NamedTuple):
    """A format's significand bases, powers and signs, indexed by head."""

    shift: int
    """`bits >> shift` is the head."""
    bases: list[int]
    """`bits - bases[head]` is the significand."""
    powers: list[int]
    signs: list[int]


@cache
def get_decoding_tables(format: Format) -> DecodingTables:
    """Return the tables that decode the bit patterns of `format`."""
    one, count = format.one, format.sign_bit // format.one
    if format.stores_one:
        powers = [power for biased in range(count // 2) for power in (SPECIAL_POWER, biased)]
        bases = [head // 2 * 2 * one for head in range(2 * count)]
        powers[:2] = 1, 1
    else:
        powers, bases = list(range(count)), list(range(-one, (2 * count - 1) * one, one))
        powers[0], bases[0], bases[count] = 1, 0, format.sign_bit
    if format.specials in ("ieee", "nan"):
        powers[-1] = SPECIAL_POWER
    powers *= 2
    if format.specials == "unsigned_zero":
        powers[count] = SPECIAL_POWER
    return DecodingTables(format.precision - 1, bases, powers, [0] * count + [1] * count)


def get_power_limit(format: Format, env: Environment) -> int:
    """Return the exclusive limit of powers, from 1, that can be rounded by add and shift."""
    if format.stores_one or env.rounding == "odd":
        return 0
    return format.emax + format.bias


def compute_increment(env: Environment, sign: int, drop_count: int) -> int:
    """Return the rounding increment to add before dropping `drop_count` bits."""
    increments = get_increment_table(env.rounding)[sign]
    return (
        (1 << drop_count) - 1
        if increments[BELOW_HALF]
        else increments[ABOVE_HALF] << drop_count >> 1
    )


def compute_sticky_increment(env: Environment, sign: int) -> int:
    """Return the increment to add before dropping one bit when the sticky bit is set."""
    return compute_increment(env, sign, 2) + 1 >> 1


def compute_tie_mask(env: Environment) -> int:
    """Return a mask that clears the last bit on a tie if `env` rounds ties to even."""
    increments = get_increment_table(env.rounding)[0]
    return -2 if increments[ABOVE_HALF] and not increments[TIE] else -1


@lru_cache(maxsize=64)
def get_exponent_addends(
    format: Format, sign: int, extra_bits: int = 0, increment: int = 0
) -> list[int]:
    """Return, by power, the addend that turns a significand into an encoding.

    Both have `extra_bits` extra low bits, and each addend includes `increment`.
    """
    step = format.one << extra_bits
    start = (sign * format.sign_bit << extra_bits) - step + increment
    return list(range(start, start + (step << format.exponent_bits), step))


def is_tabulated(format: Format) -> bool:
    """Return whether `format` has few enough exponents for lookup tables."""
    return format.exponent_bits <= MAX_EXPONENT_BITS


def restrict_to_single_format(
    kernel: Callable[[Environment, Format, Function], Function],
) -> FastPathFactory:
    """Decorate `kernel` to apply only if operands and result share a tabulated format."""

    @wraps(kernel)
    def specialise(env: Environment, result: Type, operand: Type, general: Function) -> Function:
        if operand is result and isinstance(result, Format) and is_tabulated(result):
            return kernel(env, result, general)
        return general

    return specialise
