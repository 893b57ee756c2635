"""The floating-point environment: rounding, flags, tininess and flushing."""

from enum import StrEnum
from typing import NamedTuple


class Rounding(StrEnum):
    """A rounding mode."""

    NEAREST = "tonearest"
    TOWARD_ZERO = "towardzero"
    DOWNWARD = "downward"
    UPWARD = "upward"
    NEAREST_AWAY = "tonearestaway"
    ODD = "odd"


IEEE_ROUNDINGS = tuple(mode for mode in Rounding if mode is not Rounding.ODD)


class Exceptions(StrEnum):
    """The floating-point exception behavior of a constrained call."""

    IGNORE = "ignore"
    MAY_TRAP = "maytrap"
    STRICT = "strict"


class Tininess(StrEnum):
    """Whether underflow is detected before or after rounding."""

    AFTER = "after"
    BEFORE = "before"


class Denormals(StrEnum):
    """A denormal mode: whether subnormals are flushed, and to which zero."""

    IEEE = "ieee"
    PRESERVE_SIGN = "preserve-sign"
    POSITIVE_ZERO = "positive-zero"


class Environment(NamedTuple):
    """The floating-point modes in which an operation is evaluated."""

    rounding: Rounding = Rounding.NEAREST
    tininess: Tininess = Tininess.AFTER
    denormal_inputs: Denormals = Denormals.IEEE
    denormal_outputs: Denormals = Denormals.IEEE


# Flags are plain integers with TestFloat's values: enum arithmetic would dominate the oracle.
INEXACT, UNDERFLOW, OVERFLOW, DIVIDE_BY_ZERO, INVALID = 1, 2, 4, 8, 16
ALL_FLAGS = 31
FLAGS = {
    "invalid": INVALID,
    "divbyzero": DIVIDE_BY_ZERO,
    "overflow": OVERFLOW,
    "underflow": UNDERFLOW,
    "inexact": INEXACT,
}


def get_flag_names(flags: int) -> list[str]:
    """Return the names of the exception flags that are set in the mask `flags`."""
    return [name for name, flag in FLAGS.items() if flags & flag]
