"""Fast paths for common meanings, specialised for a format and a rounding mode.

Each takes the general function, and falls back to it for unhandled operands and for errors.
"""

from .binary import difference, product, quotient, total
from .conversions import conversion, to_integer, unsigned_conversion
from .others import fused, root

__all__ = [
    "conversion",
    "difference",
    "fused",
    "product",
    "quotient",
    "root",
    "to_integer",
    "total",
    "unsigned_conversion",
]
