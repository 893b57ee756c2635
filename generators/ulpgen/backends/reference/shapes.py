"""Recognises the semantics for which the runtime has a fast path."""

from collections.abc import Iterator
from fractions import Fraction

from ulpgen.backends.reference.expressions import can_fail
from ulpspec.model.intrinsics import Intrinsic, ResultAlternative
from ulpspec.model.modes import INEXACT
from ulpspec.model.terms import Apply, Limit, Literal, Operand, Sort, Term
from ulpspec.sema.terms import is_integer_kind

TermPattern = int | tuple[object, ...] | None
"""An operand's index, or a primitive with the patterns of its arguments."""

_A, _B, _C = (("value", index) for index in range(3))
_FAST_PATHS: dict[tuple[int, TermPattern], str] = {
    (2, ("+", _A, _B)): "total",
    (2, ("-", _A, _B)): "difference",
    (2, ("*", _A, _B)): "product",
    (2, ("/", _A, _B)): "quotient",
    (3, ("+", ("*", _A, _B), _C)): "fused",
    (1, ("sqrt", _A)): "root",
    (1, _A): "conversion",
    (1, ("unsigned", 0)): "unsigned_conversion",
}
"""Fast path names, by operand count and the pattern of the rounded term."""


def list_preferred_rules(intrinsic: Intrinsic) -> list[tuple[Term | None, ResultAlternative]]:
    """Return each rule's condition and first alternative.

    A trailing `when` that only adds alternatives is omitted.
    """
    *rules, (_, last) = ((rule.condition, rule.alternatives[0]) for rule in intrinsic.rules)
    while rules and (rules[-1][1].values, rules[-1][1].raises) == (last.values, last.raises):
        if (condition := rules[-1][0]) and can_fail(condition):
            break
        rules.pop()
    return [*rules, (None, last)]


def find_fast_path(intrinsic: Intrinsic) -> str | None:
    """Return the runtime's fast path for `intrinsic`, or None.

    It requires a known pattern over scalar operands of one type.
    """
    operands = intrinsic.parameters
    if not intrinsic.lanewise or len({slot.element for slot in operands}) > 1:
        return None
    match list_preferred_rules(intrinsic):
        case [
            (_, ResultAlternative((Apply("round", (exact,), _, None),), raises=0))
        ] if intrinsic.exceptions:
            return _FAST_PATHS.get((len(operands), _compute_pattern(exact)))
        case [
            *_,
            (
                _,
                ResultAlternative(
                    (Apply("from_bits", (Apply("integral") as integral,)),), raises=0
                ),
            ),
        ]:
            is_unary = len(operands) == 1 and _compute_pattern(integral.arguments[0]) == _A
            return _match_integer_conversion(intrinsic, integral) if is_unary else None
    return None


def _match_integer_conversion(intrinsic: Intrinsic, integral: Apply) -> str | None:
    """Return the fast path for `integral(a)`, or None.

    The preceding rules may only handle out-of-range values and raise inexact.
    """
    *guards, (_, last) = list_preferred_rules(intrinsic)
    [a], kind = integral.arguments, intrinsic.results[0].element
    inexact = bool(guards) and guards[-1][0] == Apply("!=", (integral, a), Sort.TRUTH)
    if inexact and ((alternative := guards.pop()[1]).values, alternative.raises) != (
        last.values,
        INEXACT,
    ):
        return None

    def make_comparisons(operator: str, *bounds: Term) -> set[Term]:
        return {Apply(operator, (x, bound), Sort.TRUTH) for x in (a, integral) for bound in bounds}

    negative = make_comparisons("<", Literal(Fraction(0), Sort.EXACT))
    outside = make_comparisons(">", Limit(kind, "max"), Limit(kind, "umax"))
    outside |= make_comparisons("<", Limit(kind, "min")) | {Apply("isnan", (a,), Sort.TRUTH)}
    tests = {test for condition, _ in guards if condition for test in _split_disjunction(condition)}
    if not (tests <= negative | outside and is_integer_kind(kind)):
        return None
    mode = f'"{integral.rounding}"' if integral.rounding else None
    signed, reported = not tests & negative, inexact and bool(intrinsic.exceptions)
    return f"to_integer({mode}, signed={signed}, inexact={reported})"


def _split_disjunction(condition: Term) -> Iterator[Term]:
    if isinstance(condition, Apply) and condition.primitive == "or":
        for side in condition.arguments:
            yield from _split_disjunction(side)
    else:
        yield condition


def _compute_pattern(term: Term) -> TermPattern:
    if isinstance(term, Apply) and not term.rounding:
        return (term.primitive, *map(_compute_pattern, term.arguments))
    return term.index if isinstance(term, Operand) else None
