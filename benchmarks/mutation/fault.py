"""Faults: incorrect steps of the unit, optionally limited to some modes, signs or results."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

from benchmarks.mutation.unit import SoftFloatUnit, Value, copy_sign, get_leading_exponent

from ulpspec.model.modes import IEEE_ROUNDINGS, Rounding

Modes = tuple[Rounding, ...]
EVEN = (Rounding.NEAREST,)
NEAREST = (Rounding.NEAREST, Rounding.NEAREST_AWAY)
DIRECTED = (Rounding.TOWARD_ZERO, Rounding.DOWNWARD, Rounding.UPWARD)
WORD_WIDTHS = (32, 64, 128, 256)


class Fault(NamedTuple):
    """An incorrect replacement for one method of the unit."""

    kind: str
    detail: str
    step: str
    """The method of `Unit` that it replaces."""
    wrong: Callable[..., Any]
    """Takes the unit, the original method and the method's arguments."""
    modes: Modes = IEEE_ROUNDINGS
    negative: bool | None = None
    """The sign of the results that it affects."""
    subnormal: bool | None = None
    """Whether it affects only results below the normal range, or only the others."""

    def only(self, modes: Modes) -> Fault:
        return self._replace(modes=modes)

    def in_each(self, modes: Modes, signs=(None,), ranges=(None,)) -> Iterator[Fault]:
        """Yield a copy of the fault for each combination of `modes`, `signs` and `ranges`."""
        for mode, negative, subnormal in product(modes, signs, ranges):
            yield self._replace(modes=(mode,), negative=negative, subnormal=subnormal)

    def __str__(self) -> str:
        limits = [
            "" if self.modes == IEEE_ROUNDINGS else "/".join(self.modes),
            {None: "", True: "negative", False: "positive"}[self.negative],
            {None: "", True: "subnormal", False: "normal"}[self.subnormal],
        ]
        return ", ".join(filter(None, [f"{self.kind}: {self.detail}", *limits]))


def truncate_value(x: Value, exponent: int) -> Value:
    """Return `x` without its bits below 2**`exponent`."""
    shift = max(exponent - x[1], 0)
    return copy_sign(abs(x[0]) >> shift << shift, x[0]), x[1]


def round_to_precision(unit: SoftFloatUnit, x: Value, precision: int) -> Value:
    """Return `x` rounded to `precision` bits in the rounding mode of `unit`."""
    exponent = get_leading_exponent(x) - precision + 1
    return copy_sign(unit.shorten(x, exponent)[0], x[0]), exponent
