"""Seeded random choices, fast enough for millions of draws."""

from collections.abc import Sequence
from math import ceil
from random import Random

from ulpspec.model.types import Scalar


class SeededRandom:
    """A fast random generator whose sequence depends only on its seed."""

    def __init__(self, *seed: str | int | Scalar) -> None:
        """`seed` determines the output, so it holds only literals, numbers and type names."""
        seed_parts = (part.name if isinstance(part, Scalar) else str(part) for part in seed)
        source = Random(" ".join(seed_parts))
        self.draw_bits, self.draw_fraction = source.getrandbits, source.random

    def draw_between(self, low: int, high: int) -> int:
        """Return an integer from `low` to `high`, both inclusive."""
        return low + int(self.draw_fraction() * (high - low + 1))

    def choose_item[Item](self, items: Sequence[Item]) -> Item:
        """Return a uniformly chosen element of `items`."""
        return items[int(self.draw_fraction() * len(items))]

    def draw_sign(self) -> int:
        """Return 1 or -1."""
        return 1 - 2 * self.draw_bits(1)

    def draw_uniform(self, length: int) -> int:
        """Return a uniformly random integer of exactly `length` bits."""
        return 1 << length - 1 | self.draw_bits(length - 1)

    def draw_pattern(self, length: int) -> int:
        """Return an integer of `length` bits with long runs of equal bits.

        Such runs expose errors in carry propagation and digit estimation.
        """
        style, top = self.draw_bits(3), 1 << length - 1
        mask = (1 << int(self.draw_fraction() * length)) - 1
        if style < 2:
            body = mask
        elif style < 4:
            body = mask ^ (1 << int(self.draw_fraction() * length)) - 1
        elif style == 4:
            body = mask + 1 | self.draw_bits(1)
        elif style == 5:
            body = self.draw_bits(length) & mask
        elif style == 6:
            body = self.draw_bits(length) & ~mask
        else:
            body = self.draw_bits(length) & ~(0xFFFFFFFF << 32 * self.draw_between(0, length // 32))
        return top | (body ^ -self.draw_bits(1)) & top - 1

    def draw_significand(self, length: int) -> int:
        """Return an integer of `length` bits, either uniform or with long runs."""
        return self.draw_uniform(length) if self.draw_bits(1) else self.draw_pattern(length)

    def draw_stratified(self, length: int, count: int) -> list[int]:
        """Return integers of `length` bits, one from each of `count` equal intervals."""
        one = 1 << length - 1
        return [one + (n * one + self.draw_bits(length - 1)) // count for n in range(count)]

    def repeat_items[Item](self, items: Sequence[Item], times: float) -> list[Item]:
        """Return `items` repeated `times` times.

        The fractional part of `times` adds a stratified sample of `items`.
        """
        count = ceil(len(items) * (times % 1))
        sampled = [
            items[int((i + self.draw_fraction()) * len(items) / count)] for i in range(count)
        ]
        return [*items] * int(times) + sampled


def select_evenly_spaced[Item](items: Sequence[Item], count: float) -> list[Item]:
    """Return at most `count` evenly spaced `items`, including the first and the last."""
    steps = max(int(count) - 1, 1)
    if len(items) <= steps + 1:
        return list(items)
    return [items[i * (len(items) - 1) // steps] for i in range(steps + 1)]
