"""The exception flags, with the values that Berkeley TestFloat gives them."""

INEXACT = 1
UNDERFLOW = 2
OVERFLOW = 4
DIVIDE_BY_ZERO = 8
INVALID = 16
