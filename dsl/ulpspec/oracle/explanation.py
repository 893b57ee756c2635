"""Explains an operation's result: the exact value, its neighbours, and the cause of each flag."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

from ulpspec.model.intrinsics import Operation, Rule
from ulpspec.model.modes import (
    DIVIDE_BY_ZERO,
    INEXACT,
    INVALID,
    OVERFLOW,
    UNDERFLOW,
    Denormals,
    Environment,
    Rounding,
    get_flag_names,
)
from ulpspec.model.terms import Apply, Sort, Term
from ulpspec.model.types import Format
from ulpspec.oracle.arithmetic import EvaluationStatus, is_integer
from ulpspec.oracle.interpreter import Interpreter
from ulpspec.oracle.numbers import (
    RATIO,
    SNAN,
    Number,
    get_exponent_bound,
    get_tag,
    make_decoder,
    to_fraction,
    with_sign,
)
from ulpspec.oracle.operations import flush_subnormal_operands, make_oracle
from ulpspec.oracle.outcomes import Outcome
from ulpspec.oracle.reals import TINY, truncate_with_sticky_bit
from ulpspec.oracle.rounding import make_rounder


@dataclass(frozen=True)
class RoundingExplanation:
    """The last rounding that produced one output."""

    exact: Number
    neighbours: tuple[int, int] | None
    """The encodings just below and just above, unless the value is exact or out of range."""
    position: Fraction | None
    """How far the value lies from the lower neighbour toward the upper one, between 0 and 1."""
    reason: str


@dataclass(frozen=True)
class Explanation:
    """The outcomes of one evaluation, with the rule, roundings and flag causes behind them."""

    outcomes: tuple[Outcome, ...]
    rule: Rule
    """The rule of the spec that matched the operands."""
    roundings: tuple[RoundingExplanation | None, ...]
    """For each output of the preferred outcome; None where nothing was rounded."""
    causes: dict[str, str]
    """Why each flag was raised, by the flag's name."""


def explain_operation(
    operation: Operation, environment: Environment, operands: Sequence[int]
) -> Explanation:
    """Return the explanation of the result of `operation`, which has no `lanes`, on `operands`."""
    outcomes = make_oracle(operation, environment)(operands)
    if not operation.intrinsic.roundings:
        environment = environment._replace(rounding=Rounding.NEAREST)
    if operation.intrinsic.arithmetic:
        operands = flush_subnormal_operands(operation.inputs, operands, environment.denormal_inputs)
    interpreter = Interpreter(operation.resolve_type, environment)
    rule = next(
        rule
        for rule in operation.intrinsic.rules
        if not rule.condition or interpreter.compile_located_term(rule.condition)(operands)
    )
    alternative, flags = rule.alternatives[0], outcomes[0].flags
    roundings = tuple(
        _explain_last_rounding(term, bits, interpreter, operands)
        for term, bits in zip(alternative.values, outcomes[0].values, strict=True)
    )
    has_signalling_operand = any(
        get_tag(make_decoder(t)(bits)) == SNAN
        for t, bits in zip(operation.inputs, operands, strict=True)
    )
    causes = {
        INVALID: (
            "an operand is a signalling NaN"
            if has_signalling_operand
            else "there is no result to give"
        ),
        DIVIDE_BY_ZERO: "finite operands give an exact infinity",
        OVERFLOW: "rounded with no limit on the exponent, it exceeds the largest number",
        UNDERFLOW: f"it is inexact, and below the smallest normal {environment.tininess} rounding",
        INEXACT: "the result differs from the exact value",
    }
    for flag in (
        DIVIDE_BY_ZERO,
        OVERFLOW,
        UNDERFLOW,
        *([] if has_signalling_operand else [INVALID]),
    ):
        if alternative.raises & flag:
            causes[flag] = f"the rule at {rule.span} raises it"
    causes_by_name = {
        get_flag_names(flag)[0]: cause for flag, cause in causes.items() if flags & flag
    }
    return Explanation(outcomes, rule, roundings, causes_by_name)


def _explain_last_rounding(
    term: Term, result: int, interpreter: Interpreter, operands: Sequence[int]
) -> RoundingExplanation | None:
    while isinstance(term, Apply) and term.primitive == "if":
        condition, if_true, if_false = term.arguments
        term = if_true if interpreter.compile_located_term(condition)(operands) else if_false
    if not isinstance(term, Apply) or term.primitive not in ("round", "saturate", "from_bits"):
        return None
    if isinstance(inner := term.arguments[0], Apply) and inner.primitive == "integral":
        return _explain_integer_rounding(term, inner, interpreter, operands)
    if term.primitive == "from_bits":
        return None
    assert not isinstance(term.kind, Sort)
    format = interpreter.resolve(term.kind)
    assert isinstance(format, Format)
    exact = interpreter.compile_located_term(term.arguments[0])(operands)
    if not exact[1] and exact[2] < RATIO:
        return None
    status, mode = EvaluationStatus(), term.rounding or interpreter.environment.rounding
    low, high = (
        make_rounder(format, Environment(direction), status)(exact)
        for direction in (Rounding.DOWNWARD, Rounding.UPWARD)
    )
    if result not in (low, high) and interpreter.environment.denormal_outputs != Denormals.IEEE:
        return RoundingExplanation(exact, None, None, "it is tiny, so it is flushed to zero")
    if not status.flags & INEXACT:
        return RoundingExplanation(exact, None, None, "it is representable, so nothing is rounded")
    if status.flags & OVERFLOW:
        verb = "keeps" if format.to_rank(result) == format.max_rank else "goes past"
        return RoundingExplanation(
            exact, None, None, f"it is beyond the largest number, which {mode} {verb}"
        )
    approximation = exact if exact[1] else truncate_with_sticky_bit(exact, format.precision + 64)
    lower_value, upper_value = (to_fraction(make_decoder(format)(bits)) for bits in (low, high))
    position = (_approximate_as_fraction(approximation) - lower_value) / (upper_value - lower_value)
    side = "lower" if result == low else "upper"
    return RoundingExplanation(
        exact,
        (low, high),
        position,
        _format_rounding_reason(mode, position == Fraction(1, 2), side),
    )


def _explain_integer_rounding(
    encoding_term: Apply, integral_term: Apply, interpreter: Interpreter, operands: Sequence[int]
) -> RoundingExplanation | None:
    exact = interpreter.compile_located_term(integral_term.arguments[0])(operands)
    if not exact[1]:
        return None
    if is_integer(exact):
        return RoundingExplanation(exact, None, None, "it is an integer already")
    low, high = (
        interpreter.compile_located_term(
            replace(encoding_term, arguments=(replace(integral_term, rounding=direction),))
        )(operands)
        for direction in (Rounding.DOWNWARD, Rounding.UPWARD)
    )
    position = _approximate_as_fraction(exact) % 1
    side = "lower" if interpreter.compile_located_term(encoding_term)(operands) == low else "upper"
    mode = integral_term.rounding or interpreter.environment.rounding
    return RoundingExplanation(
        exact,
        (low, high),
        position,
        _format_rounding_reason(mode, position == Fraction(1, 2), side),
    )


def _approximate_as_fraction(x: Number) -> Fraction:
    """Return the value of `x`, which has a mantissa, or `TINY` if it underflows every format."""
    return to_fraction(
        with_sign(TINY, x[0]) if get_exponent_bound(x) < get_exponent_bound(TINY) else x
    )


def _format_rounding_reason(mode: Rounding, is_tie: bool, side: str) -> str:
    if mode in (Rounding.NEAREST, Rounding.NEAREST_AWAY) and not is_tie:
        return f"the {side} neighbour is nearer"
    suffixes = {
        Rounding.NEAREST: ", which is even",
        Rounding.NEAREST_AWAY: ", which is farther from zero",
        Rounding.TOWARD_ZERO: ", which is nearer to zero",
        Rounding.ODD: ", which is odd",
    }
    return f"{'it is a tie; ' * is_tie}{mode} takes the {side} neighbour{suffixes.get(mode, '')}"
