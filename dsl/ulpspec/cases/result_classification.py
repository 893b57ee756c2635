"""Classifies a case by the position of its exact result, as computed by the oracle."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any, cast

from ulpspec.cases.operand_domains import Operands
from ulpspec.model.modes import Environment
from ulpspec.model.terms import Term
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.interpreter import Interpreter
from ulpspec.oracle.numbers import NAN, RATIO, Number, make_special
from ulpspec.oracle.reals import UndecidedValueError, truncate_with_sticky_bit

NOT_FINITE = "specials: result"
_OVERFLOW_KIND = "overflow: beyond the largest number"
_KIND_BY_POSITION = {
    "exact": "exact",
    "just above a number": "near_exact: above",
    "just below a number": "near_exact: below",
    "tie": "ties: even",
    "just below a tie": "ties: just below",
    "just above a tie": "ties: just above",
    "inexact": "inexact",
}
_POSITION_BY_EIGHTHS = ["just above a number", "inexact", "inexact", "just below a tie"]
_POSITION_BY_EIGHTHS += ["just above a tie", "inexact", "inexact", "just below a number"]


def make_term_evaluator(term: Term) -> Callable[[Operands], Any]:
    """Return the oracle's closure for `term`, whose types must be resolved."""
    closure = Interpreter(lambda kind: cast(Scalar, kind), Environment()).compile_located_term(term)

    def evaluate(row: Operands) -> Any:
        try:
            return closure(row)
        except UndecidedValueError:
            # The error is reported, with its spec line, when the case's outcome is computed.
            return make_special(NAN) if not isinstance(term.kind, Format) else 0

    return evaluate


@lru_cache(maxsize=4)
def get_memoized_evaluator(term: Term) -> Callable[[Operands], Any]:
    """Return an evaluator of `term` that caches its results.

    The sticky bit measurement reuses the results that classified a solver's cases.
    """
    return cache(make_term_evaluator(term))


def truncate_expansion(x: Number, bits: int) -> Number:
    """Return `x` truncated to a finite expansion that agrees with it to `bits` bits."""
    try:
        return truncate_with_sticky_bit(x, bits) if not x[1] and x[2] >= RATIO else x
    except UndecidedValueError:
        return make_special(NAN)


def compute_boundary_distance(x: Number, precision: int) -> tuple[int, bool]:
    """Return the distance of a normal `x` from a boundary, and whether that is a tie.

    The distance is in units that are only suitable for ranking.
    """
    fraction_bits = 2 * precision + 16
    _, mantissa, _, length = truncate_expansion(x, precision + 1 + fraction_bits)
    fixed = int(mantissa << precision + 1 + fraction_bits >> length)
    nearest = fixed + (1 << fraction_bits - 1) >> fraction_bits
    return abs(fixed - (nearest << fraction_bits)), bool(nearest & 1)


def make_result_classifier(format: Format) -> Callable[[Number], str]:
    """Return a function that maps an exact result to its kind in `format`.

    "just" means within an eighth of an ulp, by magnitude.
    """
    precision, emin, emax = format.precision, format.emin, format.emax
    one = 1 << precision - 1
    largest = one + format.max_bits % one

    def classify_result(x: Number) -> str:
        _, mantissa, exponent, length = x if x[1] else truncate_expansion(x, precision + 4)
        if not mantissa:
            return NOT_FINITE if exponent else "exact: zero"
        top = exponent + length - 1
        if top > emax:
            return _OVERFLOW_KIND
        if top < emin - precision - 1:
            return "underflow: far below every subnormal"
        shift = (top if top > emin else emin) - precision - 2 - exponent
        eighths = int(mantissa >> shift if shift > 0 else mantissa << -shift)
        significand, fraction = eighths >> 3, eighths & 7
        position = (
            _POSITION_BY_EIGHTHS[fraction]
            if shift > 0 or fraction & 3
            else "tie" if fraction else "exact"
        )
        if top < emin:
            zone = (
                "almost normal"
                if significand == one - 1
                else "subnormal" if significand else "almost zero"
            )
            return f"underflow: {zone}, {position}"
        if top == emax and significand >= largest:
            return (
                f"overflow: at the largest number, {position}"
                if significand == largest
                else _OVERFLOW_KIND
            )
        if significand == 2 * one - 1 and position != "exact":
            return f"carry: {position}"
        return "ties: odd" if position == "tie" and significand & 1 else _KIND_BY_POSITION[position]

    return classify_result
