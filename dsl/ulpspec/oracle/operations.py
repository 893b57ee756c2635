"""The oracle: every outcome that a spec allows for given operands."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from operator import call

from ulpspec.model.intrinsics import Nondeterminism, Operation, ResultAlternative
from ulpspec.model.modes import ALL_FLAGS, INEXACT, OVERFLOW, Denormals, Environment, Rounding
from ulpspec.model.types import Format, Scalar, SpecialEncodings
from ulpspec.oracle.interpreter import Interpreter
from ulpspec.oracle.notation import format_hex_number
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    ZERO,
    Number,
    floor,
    get_exponent_bound,
    get_tag,
    is_nan,
    make_cached_decoder,
)
from ulpspec.oracle.outcomes import Outcome
from ulpspec.oracle.reals import DomainError, UndecidedValueError, truncate_with_sticky_bit
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span

Oracle = Callable[[Sequence[int]], tuple[Outcome, ...]]
"""Maps the bits of each of `operation.inputs` to the outcomes, the preferred one first."""

_MAX_ULPS_BITS = limits.EXPONENT_BITS + limits.PRECISION + 1
"""No format has more than 2 to this power of encodings."""


@lru_cache(maxsize=4096)
def make_oracle(
    operation: Operation,
    environment: Environment = Environment(),  # noqa: B008
    stream: bool = False,
) -> Oracle:
    """Return a function from the operands of the scalar `operation` to its outcomes.

    Set `stream` if operands rarely recur, so that their decoded values are not cached.
    """
    assert not operation.lanes, "apply the scalar operation to each lane"
    intrinsic = operation.intrinsic
    if not intrinsic.roundings:
        environment = environment._replace(rounding=Rounding.NEAREST)
    interpreter = Interpreter(operation.resolve_type, environment, stream)
    *conditional_rules, default_rule = intrinsic.rules
    rules = [
        (
            interpreter.compile_term(rule.condition),
            _compile_alternatives(operation, rule.alternatives, interpreter),
            rule.span,
        )
        for rule in conditional_rules
        if rule.condition
    ]
    evaluate = evaluate_default = _compile_alternatives(
        operation, default_rule.alternatives, interpreter
    )
    if rules:

        def evaluate(operands: Sequence[int]) -> tuple[Outcome, ...]:
            for condition, evaluate_rule, span in rules:
                try:
                    if condition(operands):
                        return evaluate_rule(operands)
                except UndecidedValueError as error:
                    raise _locate_error(error, span, operation, operands) from None
            return evaluate_default(operands)

    if intrinsic.accuracy:
        accuracy = interpreter.compile_term(intrinsic.accuracy, interpreter.discarded_status)
        evaluate = _add_tolerance(operation, evaluate, accuracy)
    if environment.denormal_inputs is not Denormals.IEEE and intrinsic.arithmetic:
        return lambda bits: evaluate(
            flush_subnormal_operands(operation.inputs, bits, environment.denormal_inputs)
        )
    return evaluate


def _locate_error(
    error: UndecidedValueError, span: Span, operation: Operation, operands: Sequence[int]
) -> SpecError:
    operand_text = ", ".join(f"{bits:#x}" for bits in operands)
    return SpecError(span, f"for {operation}({operand_text}), {error}")


def _compile_alternatives(
    operation: Operation, alternatives: Sequence[ResultAlternative], interpreter: Interpreter
) -> Oracle:
    evaluate_first = _compile_alternative(operation, alternatives[0], interpreter)
    if not alternatives[1:]:
        return evaluate_first
    evaluate_others = _compile_alternatives(operation, alternatives[1:], interpreter)

    def evaluate(operands: Sequence[int]) -> tuple[Outcome, ...]:
        preferred, remaining = evaluate_first(operands), evaluate_others(operands)
        return preferred if preferred == remaining else tuple(dict.fromkeys(preferred + remaining))

    return evaluate


def _compile_alternative(
    operation: Operation, alternative: ResultAlternative, interpreter: Interpreter
) -> Oracle:
    status, closures = interpreter.status, list(map(interpreter.compile_term, alternative.values))
    single_closure = closures[0] if len(closures) == 1 else None
    flag_mask = ALL_FLAGS if operation.intrinsic.exceptions else 0
    raises, optional = alternative.raises, alternative.optional & flag_mask
    before = alternative.before
    range_end = alternative.range_end and interpreter.compile_located_term(alternative.range_end)
    declared_freedoms: tuple[Nondeterminism, ...] = tuple(
        Nondeterminism.NONE if declared is Nondeterminism.QUIET_NAN else declared
        for declared in alternative.nondeterminisms
    )
    new_tuple = tuple.__new__  # a third of the cost of calling Outcome

    def get_nondeterminism(index: int, bits: int) -> Nondeterminism:
        type = operation.outputs[index]
        if declared_freedoms[index] is not Nondeterminism.NONE or not alternative.rounded[index]:
            return declared_freedoms[index]
        if status.unspecified:
            return Nondeterminism.ANY
        if not is_nan(interpreter.decoder(type)(bits)):
            return Nondeterminism.NONE
        return (
            Nondeterminism.QUIET_NAN
            if alternative.nondeterminisms[index] is Nondeterminism.QUIET_NAN
            else Nondeterminism.NAN
        )

    def evaluate(operands: Sequence[int]) -> tuple[Outcome, ...]:
        status.flags = raises
        try:
            values = (
                (single_closure(operands),)
                if single_closure
                else tuple([value(operands) for value in closures])
            )
            end = range_end(operands) if range_end else None
        except UndecidedValueError as error:
            status.made_nan = status.unspecified = False
            raise _locate_error(error, alternative.span, operation, operands) from None
        freedoms = declared_freedoms
        if status.made_nan:
            freedoms = tuple(map(get_nondeterminism, range(len(values)), values))
            status.made_nan = status.unspecified = False
        flags = (raises if range_end else status.flags) & flag_mask
        return (new_tuple(Outcome, (values, flags, freedoms, optional, None, before, end)),)

    return evaluate


def _add_tolerance(
    operation: Operation, evaluate: Oracle, accuracy: Callable[[Sequence[int]], Number]
) -> Oracle:
    """Wrap `evaluate` so that its outcomes carry the tolerance given by `accuracy`.

    C's special cases and overflow must still be exact.
    """
    decoders = [make_cached_decoder(type) for type in operation.inputs + operation.outputs]
    span = getattr(operation.intrinsic.accuracy, "span", None) or operation.intrinsic.span

    def evaluate_with_tolerance(operands: Sequence[int]) -> tuple[Outcome, ...]:
        try:
            max_ulps, outcomes = _count_ulps(accuracy(operands)), []
        except UndecidedValueError as error:
            raise _locate_error(error, span, operation, operands) from None
        for outcome in evaluate(operands):
            flags, numbers = outcome.flags, map(call, decoders, (*operands, *outcome.values))
            is_ordinary = not flags & OVERFLOW and (flags & INEXACT or all(x[1] for x in numbers))
            ulps = max_ulps if is_ordinary or max_ulps == inf else 0
            outcomes.append(Outcome(*outcome[:4], ulps, *outcome[5:]))
        return tuple(outcomes)

    return evaluate_with_tolerance


def _count_ulps(accuracy: Number) -> float:
    """Return the value of an `accuracy` clause, rounded down to whole ulps."""
    if is_nan(accuracy) or (accuracy[0] and get_tag(accuracy) != ZERO):
        raise DomainError(f"accuracy is {format_hex_number(accuracy)}; it must be at least 0")
    if get_tag(accuracy) == INF:
        return inf
    if get_tag(accuracy) == IRRATIONAL:
        accuracy = truncate_with_sticky_bit(accuracy, _MAX_ULPS_BITS)
    return (
        floor(accuracy) if get_exponent_bound(accuracy) <= _MAX_ULPS_BITS else 1 << _MAX_ULPS_BITS
    )


def flush_subnormal_operands(
    inputs: Sequence[Scalar], operands: Sequence[int], mode: Denormals
) -> Sequence[int]:
    """Return `operands` with each subnormal replaced by zero, if `mode` requires that."""

    def flush_operand(type: Scalar, bits: int) -> int:
        if not isinstance(type, Format) or not 0 < bits % type.sign_bit < 1 << type.precision - 1:
            return bits
        preserves_sign = (
            mode is Denormals.PRESERVE_SIGN and type.specials is not SpecialEncodings.UNSIGNED_ZERO
        )
        return bits & type.sign_bit if preserves_sign else 0

    return operands if mode is Denormals.IEEE else tuple(map(flush_operand, inputs, operands))
