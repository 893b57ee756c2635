"""Evaluation errors, and the limits that bound evaluation time."""

MAX_PRECISION = 1 << 17
MAX_BITS = 1 << 22
"""Significant bits of an intermediate result, not counting the gaps between distant terms."""
MAX_SCALE_BITS = 1 << 17
"""Bits of the exponent of `scale`, and of the exponent of an exact power."""
MAX_TERMS = 64
"""Terms of a sum that is kept symbolic."""
MAX_POWER_BITS = 1 << 16
"""Bits on each side of the binary point in the argument of an exponential that is kept symbolic."""
MAX_REDUCTION_BITS = 1 << 20
"""Integer bits of the argument of `sin`, `cos` or `tan`."""


class Undecided(ArithmeticError):
    """No precision decides the result, or an intermediate result exceeds a limit."""


class DomainError(ValueError):
    """The spec needs an integer where these operands give a fraction, an infinity or a NaN."""
