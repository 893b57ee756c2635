"""The geometry of the site's pictures. drawings.svg.j2 draws them, and site.css colours them."""

from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple

from ulpgen.site.calls import DisplayValue
from ulpspec.model.types import Format
from ulpspec.oracle.notation import format_bit_fields

_MIN_TICK_OFFSET = Fraction(1, 40)


class BitField(NamedTuple):
    """One field of an encoded value, with its binary digits."""

    name: str
    start: int
    """The offset in bits from the left."""
    digits: str


def split_bit_fields(value: DisplayValue) -> list[BitField]:
    """Return the bit fields of `value`; an integer has only one."""
    if not isinstance(value.type, Format):
        return [BitField("integer", 0, f"{value.bits:0{value.type.width}b}")]
    parts = format_bit_fields(value.type, value.bits)
    starts = accumulate(map(len, parts), initial=0)
    return list(map(BitField, ("sign", "exponent", "significand"), starts, parts))


class FieldBox(NamedTuple):
    """The rectangle for one bit field in a format's diagram."""

    name: str
    low: int
    high: int
    """The numbers of its last and first bits."""
    left: float
    width_fraction: float
    """The fraction of the diagram's width."""


def compute_field_layout(format: Format) -> list[FieldBox]:
    """Return a box for each field of `format`.

    A box grows with the field's bit count, from a minimum width that fits its label.
    """
    parts = split_bit_fields(DisplayValue(format, 0))
    min_widths = [0.05, 0.17, 0.2]
    spare_width = 1 - sum(min_widths)
    boxes, left = [], 0.0
    for (name, start, digits), min_width in zip(parts, min_widths, strict=True):
        box_width = min_width + spare_width * len(digits) / format.width
        high = format.width - 1 - start
        boxes.append(FieldBox(name, high - len(digits) + 1, high, left, box_width))
        left += box_width
    return boxes


def offset_from_ticks(position: Fraction) -> float:
    """Return where to draw `position`, so that it overlaps a tick only if it equals it."""
    for tick in (0, Fraction(1, 2), 1):
        if 0 < abs(position - tick) < _MIN_TICK_OFFSET:
            return float(tick + (_MIN_TICK_OFFSET if position > tick else -_MIN_TICK_OFFSET))
    return float(position)


def format_percentage(fraction: float) -> str:
    """Return `fraction` as an SVG percentage."""
    return f"{100 * fraction:.4g}%"
