"""Tables indexed by the sign and exponent of a product or quotient of two normal numbers.

Each operand's head maps to an integer. Their sum is the *key*: one lookup with it gives whether the
result is normal, and the addend that encodes its exponent and sign.
"""

from collections.abc import Callable
from typing import Any

from ..definition import Result
from ..encoding import Format
from ..environment import Environment
from . import wide
from .layout import SPECIAL_POWER, get_decoding_tables, get_exponent_addends, get_power_limit


class ExponentTables:
    """The keys and per-key tables of multiplication or division in one format."""

    def __init__(self, env: Environment, format: Format, divides: bool) -> None:
        self.format, self.pack, self.power_limit = (
            format,
            env.get_packer(format),
            get_power_limit(format, env),
        )
        _, bases, powers, signs = get_decoding_tables(format)
        count = 1 << format.exponent_bits
        origin = count + 1 - format.bias if divides else format.bias
        self.powers = range(-origin, 2 * count - origin)
        """What the keys of one sign stand for: the result's power is that, or one more."""
        if not self.power_limit or wide.is_applicable(env, format):
            self.powers, self.left_keys, self.right_keys = (
                range(0),
                [0] * len(bases),
                [0] * len(bases),
            )
            return

        # One block of keys per count of negative operands, then keys for non-normal operands.
        block_size = len(self.powers)

        def compute_keys(part: Callable[[int], int]) -> list[int]:
            return [
                (
                    part(power) + sign * block_size
                    if power != SPECIAL_POWER and head % count
                    else 3 * block_size
                )
                for head, (power, sign) in enumerate(zip(powers, signs, strict=True))
            ]

        self.left_keys = compute_keys(lambda power: power)
        self.right_keys = compute_keys(lambda power: count - power) if divides else self.left_keys

    def build_addends(
        self, power_offset: int, extra_bits: int, increment: Callable[[int], int]
    ) -> list[Any]:
        """Return, by key, `get_exponent_addends` for the power plus `power_offset`.

        An entry is None unless the result is certain to be normal.
        """

        def build_block(sign: int) -> list[int | None]:
            table = get_exponent_addends(self.format, sign, extra_bits, increment(sign))
            return [
                table[p + power_offset] if 0 < p < self.power_limit - 1 else None
                for p in self.powers
            ]

        return self._join_blocks(build_block)

    def build_range_results(self) -> list[Result | None]:
        """Return, by key, the result if the exponents alone put it out of range, else None."""
        format = self.format
        lowest, highest = -format.precision, format.emax + format.bias

        def build_block(sign: int) -> list[Result | None]:
            tiny, huge = (self.pack(sign, 1, p - format.bias) for p in (lowest - 1, highest + 1))
            return [tiny if p < lowest else huge if p > highest else None for p in self.powers]

        return self._join_blocks(build_block)

    def _join_blocks(self, build_block: Callable[[int], list[Any]]) -> list[Any]:
        if not self.powers:
            return [None]
        positive = build_block(0)
        return positive + build_block(1) + positive + [None] * (3 * len(positive) + 1)
