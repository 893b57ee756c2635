"""Compiles terms into closures over a tuple of operand bits."""

import operator
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from types import MethodType
from typing import Any

from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.terms import (
    ELEMENTARY,
    Apply,
    Encoded,
    Limit,
    Literal,
    Operand,
    Sort,
    Term,
    walk_subterms,
)
from ulpspec.model.types import Format, Scalar, SpecialEncodings, TypeParameter
from ulpspec.oracle import arithmetic, elementary, exact
from ulpspec.oracle.arithmetic import (
    EvaluationStatus,
    compare_numbers,
    compute_sqrt_with_sticky_bit,
)
from ulpspec.oracle.numbers import (
    INF,
    IRRATIONAL,
    NAN,
    SNAN,
    ZERO,
    Number,
    from_fraction,
    is_nan,
    make_cached_decoder,
    make_decoder,
    make_dyadic,
    make_special,
    negate,
    with_sign,
)
from ulpspec.oracle.reals import UndecidedValueError
from ulpspec.oracle.rounding import make_rounder, round_to_integral
from ulpspec.support.diagnostics import SpecError

Closure = Callable[[Sequence[int]], Any]

_PURE_PRIMITIVES: dict[str, Callable[..., Any]] = {
    "true": lambda: True,
    "false": lambda: False,
    "inf": lambda: make_special(INF),
    "nan": lambda: make_special(NAN),
    "unsigned": make_dyadic,
    "neg": negate,
    "abs": lambda x: with_sign(x, 0),
    "copysign": lambda x, y: with_sign(x, y[0]),
    "bitand": partial(exact.apply_bitwise, "bitand", operator.and_),
    "bitor": partial(exact.apply_bitwise, "bitor", operator.or_),
    "bitxor": partial(exact.apply_bitwise, "bitxor", operator.xor),
    "isnan": is_nan,
    "issnan": lambda x: not x[1] and x[2] == SNAN,
    "isinf": lambda x: not x[1] and x[2] == INF,
    "iszero": lambda x: not x[1] and x[2] == ZERO,
    "isfinite": lambda x: x[1] > 0 or x[2] in (ZERO, IRRATIONAL),
    "isinteger": arithmetic.is_integer,
    "isodd": arithmetic.is_odd,
    "signbit": lambda x: bool(x[0]),
    "==": lambda x, y: compare_numbers(x, y) == 0,
    "!=": lambda x, y: compare_numbers(x, y) != 0,
    "<": lambda x, y: compare_numbers(x, y) == -1,
    "<=": lambda x, y: compare_numbers(x, y) in (-1, 0),
    ">": lambda x, y: compare_numbers(x, y) == 1,
    ">=": lambda x, y: compare_numbers(x, y) in (0, 1),
    "not": operator.not_,
}
_FLAG_RAISING_PRIMITIVES: dict[str, Callable[..., Any]] = {
    "*": arithmetic.multiply,
    "/": arithmetic.divide,
    "sqrt": arithmetic.sqrt,
    "rem": exact.compute_remainder,
    "scale": exact.scale,
    "exponent": exact.get_exponent,
    **{name: partial(elementary.evaluate_function, name) for name in ELEMENTARY},
}


class Interpreter:
    """Interprets terms for one choice of types and one environment."""

    def __init__(
        self, resolve: Callable[[Encoded], Scalar], environment: Environment, stream: bool = False
    ) -> None:
        self.resolve, self.environment = resolve, environment
        self.decoder = make_decoder if stream else make_cached_decoder
        self.status, self.discarded_status = EvaluationStatus(), EvaluationStatus()
        self.constant_values: dict[Closure, Any] = {}
        """The values of the closures that depend on no operand."""

    def compile_located_term(self, term: Term, status: EvaluationStatus | None = None) -> Closure:
        """Compile `term` like `compile_term`, but raise a `SpecError` at its span, if any."""
        evaluate = self.compile_term(term, status)
        if not (isinstance(term, Apply) and (span := term.span)):
            return evaluate

        def evaluate_located(bits: Sequence[int]) -> Any:
            try:
                return evaluate(bits)
            except UndecidedValueError as error:
                names = {x.index: x.name for x in walk_subterms(term) if isinstance(x, Operand)}
                operands = ", ".join(f"{names[i]} = {bits[i]:#x}" for i in sorted(names))
                raise SpecError(span, f"for {operands}, {error}" if names else str(error)) from None

        return evaluate_located

    def compile_term(self, term: Term, status: EvaluationStatus | None = None) -> Closure:
        """Return a closure that evaluates `term` and raises its flags in `status`.

        The closure raises `UndecidedValueError` for operands that give the term no value.
        """
        if isinstance(term, Operand):
            return operator.itemgetter(term.index)
        if isinstance(term, Literal):
            return self.compile_constant(from_fraction(term.value))
        if isinstance(term, Limit):
            return self.compile_constant(from_fraction(self.resolve(term.type).limits[term.name]))
        # The flags that a condition raises are discarded.
        status = self.discarded_status if term.kind is Sort.TRUTH else status or self.status
        if term.primitive in ("and", "or", "if"):
            return self.compile_conditional(term, status)
        function, first_arguments = self.bind_primitive(term, status), term.arguments[:1]
        if not first_arguments:
            return self.compile_constant(function())
        if term.primitive == "round" and (radicand := _get_radicand(*first_arguments)):
            square = self.compile_term(radicand, status)
            bit_count = self.resolve_term_type(term).width + 2
            return lambda bits: function(
                compute_sqrt_with_sticky_bit(status, bit_count, square(bits))
            )
        # A call costs as much as the arithmetic, so the consuming closure decodes operands.
        match list(map(self.find_operand_decoder, term.arguments)):
            case [(decode, i)] if term.primitive in ("iszero", "isinf"):
                matching_encodings = frozenset(
                    filter(
                        lambda bits: function(decode(bits)),
                        self.list_extreme_encodings(*first_arguments),
                    )
                )
                return lambda bits: bits[i] in matching_encodings
            case [(decode, i)]:
                return lambda bits: function(decode(bits[i]))
            case [(decode, i), (decode_second, j)]:
                return lambda bits: function(decode(bits[i]), decode_second(bits[j]))
        a, *other_closures = arguments = [
            self.compile_term(argument, status) for argument in term.arguments
        ]
        if term.kind in (Sort.TRUTH, Sort.EXACT) and all(
            map(self.constant_values.__contains__, arguments)
        ):
            status.flags = 0
            with suppress(UndecidedValueError):  # an error only if an evaluation reaches this term
                value = function(*map(self.constant_values.get, arguments))
                if not status.flags:
                    return self.compile_constant(value)
        if second_reader := other_closures and self.find_operand_decoder(term.arguments[1]):
            decode_second, j = second_reader
            return lambda bits: function(a(bits), decode_second(bits[j]))
        if isinstance(operand := term.arguments[0], Operand) and not other_closures:
            return lambda bits: function(bits[operand.index])
        if not other_closures:
            return lambda bits: function(a(bits))
        if (b := other_closures[0]) in self.constant_values:
            constant_value = self.constant_values[b]
            return lambda bits: function(a(bits), constant_value)
        return lambda bits: function(a(bits), b(bits))

    def compile_constant(self, value: Any) -> Closure:
        """Return a closure that always returns `value`, and record it for constant folding."""

        def closure(bits: Sequence[int]) -> Any:
            return value

        self.constant_values[closure] = value
        return closure

    def compile_conditional(self, term: Apply, status: EvaluationStatus) -> Closure:
        """Compile `and`, `or` or `if`, folding a condition that depends only on the types."""
        condition, name = self.compile_term(term.arguments[0], status), term.primitive
        if condition in self.constant_values:
            if name == "if":
                return self.compile_term(
                    term.arguments[1 if self.constant_values[condition] else 2], status
                )
            short_circuits = bool(self.constant_values[condition]) == (name == "or")
            return condition if short_circuits else self.compile_term(term.arguments[1], status)
        second = self.compile_term(term.arguments[1], status)
        if name == "and":
            return lambda bits: condition(bits) and second(bits)
        if name == "or":
            return lambda bits: condition(bits) or second(bits)
        otherwise = self.compile_term(term.arguments[2], status)
        return lambda bits: second(bits) if condition(bits) else otherwise(bits)

    def find_operand_decoder(self, term: Term) -> tuple[Callable[[int], Number], int] | None:
        """Return the decoder and index of the operand whose value `term` is, or None."""
        operand = isinstance(term, Apply) and term.primitive == "value" and term.arguments[0]
        if isinstance(operand, Operand):
            return self.decoder(self.resolve(operand.kind)), operand.index
        return None

    def list_extreme_encodings(self, value: Term) -> tuple[int, ...]:
        """Return the only encodings for which the term `value` can be a zero or an infinity."""
        assert isinstance(value, Apply)
        if not isinstance(type := self.resolve_term_type(value), Format):
            return (0,)
        return tuple(bits | sign for bits in (0, type.inf_bits or 0) for sign in (0, type.sign_bit))

    def resolve_term_type(self, term: Apply) -> Scalar:
        """Return the type that the primitive `term` encodes to, or else decodes from."""
        kind = term.arguments[0].kind if isinstance(term.kind, Sort) else term.kind
        assert not isinstance(kind, Sort)
        return self.resolve(kind)

    def bind_primitive(self, term: Apply, status: EvaluationStatus) -> Callable[..., Any]:
        """Return the function that implements the primitive of `term`, bound to `status`."""
        name, rounding = term.primitive, term.rounding or self.environment.rounding
        if name in _PURE_PRIMITIVES:
            return _PURE_PRIMITIVES[name]
        if name in _FLAG_RAISING_PRIMITIVES:
            return MethodType(
                _FLAG_RAISING_PRIMITIVES[name], status
            )  # faster to call than a partial
        if name in ("+", "-"):
            add, zero_sign = arithmetic.add, int(rounding is Rounding.DOWNWARD)
            if name == "-":
                return lambda x, y: add(status, x, negate(y), zero_sign)
            return (lambda x, y: add(status, x, y, 1)) if zero_sign else MethodType(add, status)
        if name == "integral":
            return lambda x: round_to_integral(status, rounding, x)
        type = self.resolve_term_type(term)
        if name == "value":
            return self.decoder(type)
        if name == "from_bits":
            return partial(exact.wrap_integer, type.width)
        assert isinstance(type, Format)
        if name in ("round", "saturate"):
            environment = self.environment._replace(rounding=rounding)
            return make_rounder(type, environment, status, saturate=name == "saturate")
        return _make_bit_primitives(type)[name]


def _make_bit_primitives(format: Format) -> dict[str, Callable[..., Any]]:
    sign_bit, decode = format.sign_bit, make_decoder(format)

    def set_sign(bits: int, negative: int) -> int:
        if format.specials is SpecialEncodings.UNSIGNED_ZERO and not bits & ~sign_bit:
            return bits
        return bits | sign_bit if negative else bits & ~sign_bit

    def is_normal(bits: int) -> bool | None:
        _, mantissa, exponent, length = decode(bits)
        return exponent + length > format.emin if mantissa else None

    return {
        "flip_sign": lambda bits: set_sign(bits, not bits & sign_bit),
        "clear_sign": lambda bits: set_sign(bits, False),
        "copy_sign": lambda bits, x: set_sign(bits, x[0]),
        "isnormal": lambda bits: is_normal(bits) is True,
        "issubnormal": lambda bits: is_normal(bits) is False,
    }


def _get_radicand(term: Term) -> Term | None:
    """Return the argument of `term` if it is the square root of an exact number, else None."""
    if isinstance(term, Apply) and term.primitive == "sqrt":
        return term.arguments[0] if term.arguments[0].kind is Sort.EXACT else None
    return None


def evaluate_type_condition(
    condition: Term, parameters: Sequence[TypeParameter], types: Sequence[Scalar]
) -> bool:
    """Evaluate a `condition` that depends only on types, with `parameters` bound to `types`."""

    def resolve_type(kind: Encoded) -> Scalar:
        return types[parameters.index(kind)] if isinstance(kind, TypeParameter) else kind

    return bool(Interpreter(resolve_type, Environment()).compile_located_term(condition)(()))
