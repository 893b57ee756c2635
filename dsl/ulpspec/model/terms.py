"""Typed expressions: the meaning of an intrinsic, in terms of primitives.

The oracle interprets terms and the reference is compiled from them. Terms are scalar: the
checker gives each lane of a vector operand an `Operand` of its own.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from fractions import Fraction

from ulpspec.model.modes import Rounding
from ulpspec.model.types import Scalar, TypeParameter
from ulpspec.support.source import Span


class Sort(StrEnum):
    """The kind of a term whose value is not a bit pattern."""

    TRUTH = "a condition"
    EXACT = "an exact number"
    """An integer times a power of two, a signed zero, an infinity or a NaN."""
    REAL = "a real number"
    """An exact value whose binary expansion may be infinite, such as a quotient or a root."""


Encoded = Scalar | TypeParameter
"""The kind of a term whose value is a bit pattern."""
Kind = Sort | Encoded


@dataclass(frozen=True)
class Operand:
    """A reference to the scalar input at `index`."""

    index: int
    name: str
    kind: Encoded


@dataclass(frozen=True)
class Literal:
    """A number that is not negative."""

    value: Fraction
    kind: Sort


@dataclass(frozen=True)
class Limit:
    """A constant of a type, such as `T.max`: the value of `type.limits[name]`."""

    type: Encoded
    name: str
    kind: Sort = Sort.EXACT


@dataclass(frozen=True)
class Apply:
    """A primitive applied to terms. With E for encoded, X exact, R exact or real and B truth:
    value(E) -> X            a float's value or an integer's signed value; a NaN keeps its sign
                             and whether it signals; an x86_fp80 encoding that the x87 rejects is
                             a signalling NaN, and a pseudo-denormal has its value
    unsigned(E) -> X         the bit pattern
    from_bits(X) -> E        an integer modulo 2**width, as a bit pattern
    round(R) -> E            IEEE rounding with its flags; any NaN gives `nan_bits`, and raises
                             invalid if it signals. Where the format has no infinity, its NaN
                             stands in, or else its largest number, with the argument's sign; an
                             infinite argument then raises invalid. Where it has no NaN, a NaN
                             gives 0, raises invalid and leaves the result unspecified
    saturate(R) -> E         as round, but overflow gives the largest number, and so does an
                             infinity, which raises no flag
    flip_sign(E), clear_sign(E), copy_sign(E, X) -> E
                             only the sign bit changes (never, for an unsigned zero or its NaN)
    true, false -> B         inf, nan -> X (both positive; the NaN is quiet)
    + - * /, sqrt (R) -> R   exact, with IEEE's special cases: a NaN propagates, and raises
                             invalid if it signals; inf - inf, 0 * inf and the like raise invalid;
                             x / 0 raises divbyzero; x - x is -0 when rounding downward
    neg(R), abs(R), copysign(R, X) -> R     raise nothing, and keep a NaN signalling
    rem(X, X) -> X           C's fmod
    scale(X, X) -> X         x * 2**n, for an integer n
    exponent(X) -> X         floor(log2(abs(x))); a NaN propagates, an infinity gives inf, and a
                             zero gives -inf and raises divbyzero
    integral(X) -> X         rounds to an integer, keeps the sign, and raises no inexact
    bitand, bitor, bitxor (X, X) -> X       on integers, in two's complement
    ELEMENTARY (X) -> R      with the special cases and flags of C's Annex F
    isnan, issnan, isinf, isfinite, iszero, isinteger, isodd, signbit (X) -> B
    issubnormal(E), isnormal(E) -> B
    == != < <= > >= (X, X) -> B             quiet; only != holds for a NaN
    and, or, not (B) -> B    if(B, any, any)

    Flags that arise while a truth value is computed are dropped. Where an integer is required, a
    fraction, an infinity or a NaN is an error.
    """

    primitive: str
    arguments: tuple[Term, ...]
    kind: Kind
    rounding: Rounding | None = None
    """For round, saturate, integral, + and -: a mode that replaces the environment's."""
    span: Span | None = field(default=None, compare=False, repr=False)
    """For the root of a whole expression: where to report an error in its evaluation."""


Term = Operand | Literal | Limit | Apply

SCALE_LIMIT = 1 << 21
"""A scale bound far outside the exponent range of any format."""

ELEMENTARY = {
    **dict.fromkeys(["exp", "exp2", "exp10", "log", "log2", "log10"], 1),
    **dict.fromkeys(["sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"], 1),
    **dict.fromkeys(["pow", "atan2"], 2),
}
"""The elementary functions, with how many arguments each takes."""


def walk_subterms(term: Term) -> Iterator[Term]:
    """Yield `term` and all its subterms in preorder."""
    stack = [term]
    while stack:
        yield (subterm := stack.pop())
        if isinstance(subterm, Apply):
            stack += subterm.arguments[::-1]
