"""Input limits, well above real use. Exceeding one raises an error instead of running slowly."""

import sys

FILE_BYTES = 1 << 20
NESTING = 40
"""The maximum nesting depth of brackets, imports and fragments."""
EXPRESSION_DEPTH = 100
EXPRESSION_SIZE = 5_000
"""Nodes in one expression, once fragments and `let` names are expanded."""
TEXT_GROWTH = 100_000
"""Characters that placeholders may add to one name, string or piece of code."""
MATRIX_ROWS = 10_000
LANES = 64
PARAMETERS = 64
"""Operands of one intrinsic, counting each lane."""
INTEGER_BITS = 1024
EXPONENT_BITS = 19
PRECISION = 256
LITERAL_DIGITS = 1_000
LITERAL_EXPONENT = 300_000
EXACT_BITS = 1 << 22
"""Significant bits of an intermediate result, not counting the gaps between distant terms."""
SCALE_BITS = 1 << 17
"""Bits of the exponent of `scale`, and of the exponent of an exact power."""
SYMBOLIC_TERMS = 64
"""Terms of a sum that is kept symbolic."""
SYMBOLIC_POWER_BITS = 1 << 16
"""Bits on each side of the binary point in the argument of an exponential that is kept symbolic."""
REDUCTION_BITS = 1 << 20
"""Integer bits of the argument of `sin`, `cos` or `tan`."""

# textX takes over a dozen stack frames for each of the EXPRESSION_DEPTH levels of an expression.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 50 * EXPRESSION_DEPTH))
