"""Compiles terms to Python expressions over the runtime's numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto
from fractions import Fraction
from typing import NamedTuple

from ulpgen.backends.reference.names import Namespace
from ulpspec.model.terms import (
    ELEMENTARY,
    Apply,
    Kind,
    Limit,
    Literal,
    Operand,
    Sort,
    Term,
    walk_subterms,
)
from ulpspec.model.types import BOOLEAN, Format, Integer, TypeParameter

MAX_INLINE_LENGTH = 64
"""The length in characters above which an expression is assigned to a variable."""


class Precedence(IntEnum):
    """Python's operator precedence levels, lowest first."""

    IF = auto()
    OR = auto()
    AND = auto()
    NOT = auto()
    COMPARISON = auto()
    PRODUCT = auto()
    SIGN = auto()
    ATOM = auto()


class PythonExpression(NamedTuple):
    """The source text of an expression, with the precedence of its outermost operator."""

    text: str
    precedence: Precedence = Precedence.ATOM

    def parenthesize_below(self, min_precedence: int) -> str:
        """Return the text, in parentheses if its precedence is below `min_precedence`."""
        return self.text if self.precedence >= min_precedence else f"({self.text})"


_CONSTANTS = {"true": "True", "false": "False", "inf": "INF", "nan": "NAN"}
_OPERATORS = {
    "or": Precedence.OR,
    "and": Precedence.AND,
    "*": Precedence.PRODUCT,
    "/": Precedence.PRODUCT,
}
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
_PROPERTIES = {"unsigned": "unsigned", "signbit": "is_negative"} | {
    f"is{what}": f"is_{what}"
    for what in ("nan", "snan", "inf", "finite", "zero", "integer", "odd", "normal", "subnormal")
}
_SIGN_METHODS = ("flip_sign", "clear_sign", "copy_sign")
_ENVIRONMENT_METHODS = {"+": "add", "-": "subtract"} | {
    n: n for n in ("round", "saturate", "integral")
}
_PARTIAL_PRIMITIVES = ("scale", "rem", "bitand", "bitor", "bitxor", "from_bits")
_INT_LIMITS = ("precision", "emin", "emax", "width")
_VARIABLE_STEMS = {"+": "total", "-": "difference", "*": "product", "/": "quotient", "sqrt": "root"}
_VARIABLE_STEMS |= {"round": "rounded", "integral": "whole", "scale": "scaled", "if": "chosen"}
_ONE, _ZERO = (Literal(Fraction(n), Sort.EXACT) for n in (1, 0))


@dataclass
class BlockCompiler:
    """Compiles the terms of one block, assigning repeated or long ones in `lines`."""

    operands: Mapping[int, str]
    type_names: Mapping[TypeParameter, str]
    namespace: Namespace | None
    """None where statements are not allowed."""
    named: dict[Term, str] = field(default_factory=dict)
    repeated: set[Term] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)

    def create_nested_block(self) -> BlockCompiler:
        """Return a block that inherits the current variables and keeps its own local."""
        namespace = self.namespace and Namespace(self.namespace.taken)
        return replace(self, namespace=namespace, named=dict(self.named), lines=[])

    def find_common_subterms(self, terms: Iterable[Term]) -> None:
        """Record which subterms of the upcoming `terms` should be computed only once."""
        uses: Counter[Term] = Counter()
        pending = list(terms)
        while pending:
            term = _strip_value_call(pending.pop())
            uses[term] += 1
            if uses[term] == 1 and isinstance(term, Apply):
                pending += term.arguments
        self.repeated = {term for term, count in uses.items() if count > 1 and _is_expensive(term)}

    def compile_type(self, kind: Kind) -> str:
        """Return the Python expression for the type `kind`."""
        if isinstance(kind, TypeParameter):
            return self.type_names[kind]
        assert not isinstance(kind, Sort)
        return format_type_constant(kind)

    def compile_term(self, term: Term, unconditional: bool = True) -> PythonExpression:
        """Return the Python expression for `term`.

        `unconditional` is false where a condition may prevent the term from being evaluated.
        """
        match term := _strip_value_call(term):
            case Operand(index):
                return PythonExpression(self.operands[index])
            case Literal(value):
                return PythonExpression(_format_literal(value))
            case Limit(type, name):
                limit = f"{self.compile_type(type)}.{name}"
                return PythonExpression(f"number({limit})" if name in _INT_LIMITS else limit)
        if term in self.named:
            return PythonExpression(self.named[term])
        # A term that can fail must not be evaluated where the spec never asks for it.
        shared = term in self.repeated and (unconditional or not can_fail(term))
        code = self._compile_application(term, unconditional or shared)
        if not self.namespace or not (
            shared or (unconditional and len(code.text) > MAX_INLINE_LENGTH)
        ):
            return code
        stem = "holds" if term.kind is Sort.TRUTH else _VARIABLE_STEMS.get(term.primitive, "value")
        self.named[term] = name = self.namespace.allocate_numbered_name(stem)
        self.lines.append(f"{name} = {code.text}")
        return PythonExpression(name)

    def compile_root_term(self, term: Term) -> PythonExpression:
        """Like `compile_term`, for a `term` that already has its own statement."""
        term = _strip_value_call(term)
        if isinstance(term, Apply) and term not in self.repeated and term not in self.named:
            return self._compile_application(term, True)
        return self.compile_term(term)

    def _compile_application(self, term: Apply, unconditional: bool) -> PythonExpression:
        name = term.primitive
        match name, term.arguments:
            case "from_bits", [Apply("if", (truth, *arms))] if arms == [_ONE, _ZERO]:
                type_code = self.compile_type(term.kind)
                truth_code = self.compile_term(truth, unconditional).text
                return PythonExpression(f"{type_code}.from_truth({truth_code})")
            case _, sides if name in _COMPARISONS:
                left, right = (self._compile_comparand(side, unconditional) for side in sides)
                return PythonExpression(f"{left} {name} {right}", Precedence.COMPARISON)
        lazy = name in ("if", "and", "or")
        parts = [
            self.compile_term(x, unconditional and not (lazy and n))
            for n, x in enumerate(term.arguments)
        ]
        texts = [part.text for part in parts]
        match name, parts:
            case _, []:
                return PythonExpression(_CONSTANTS[name])
            case "if", [condition, then, otherwise]:
                head = " if ".join(
                    part.parenthesize_below(Precedence.OR) for part in (then, condition)
                )
                return PythonExpression(f"{head} else {otherwise.text}", Precedence.IF)
            case "not", [x]:
                return PythonExpression(
                    f"not {x.parenthesize_below(Precedence.ATOM)}", Precedence.NOT
                )
            case "neg", [x] if isinstance(literal := term.arguments[0], Literal) and literal.value:
                return PythonExpression(x.text.replace("(", "(-", 1))
            case "neg", [x]:
                return PythonExpression(
                    f"-{x.parenthesize_below(Precedence.ATOM)}", Precedence.SIGN
                )
            case _, [x, y] if precedence := _OPERATORS.get(name):
                # `a or (b and c)` reads better with its brackets.
                min_precedence = (
                    Precedence.NOT if lazy and x.precedence != precedence else precedence
                )
                right = y.parenthesize_below(Precedence.NOT if lazy else Precedence.SIGN)
                return PythonExpression(
                    f"{x.parenthesize_below(min_precedence)} {name} {right}", precedence
                )
            case _, [x] if name in _PROPERTIES:
                return PythonExpression(
                    f"{x.parenthesize_below(Precedence.ATOM)}.{_PROPERTIES[name]}"
                )
            case _, [x, *_] if name in _SIGN_METHODS:
                function, texts = f"{x.parenthesize_below(Precedence.ATOM)}.{name}", texts[1:]
            case "from_bits", _:
                function = f"{self.compile_type(term.kind)}.from_bits"
            case _ if name in _ENVIRONMENT_METHODS:
                mode = f'.using("{term.rounding}")' if term.rounding else ""
                function = f"env{mode}.{_ENVIRONMENT_METHODS[name]}"
                if not isinstance(term.kind, Sort):
                    texts.insert(0, self.compile_type(term.kind))
            case "abs", _:
                function = name
            case _:
                function = f"{'elementary' if name in ELEMENTARY else 'exact'}.{name}"
        return PythonExpression(f"{function}({', '.join(texts)})")

    def _compile_comparand(self, term: Term, unconditional: bool) -> str:
        """Return `term` as a comparison operand, using a plain int where possible."""
        match term:
            case Literal(value) if value.denominator == 1 and value < 1 << 64:
                return _format_int(value.numerator)
            case Limit(type, name) if name in _INT_LIMITS:
                return f"{self.compile_type(type)}.{name}"
        return self.compile_term(term, unconditional).parenthesize_below(Precedence.PRODUCT)


def format_type_constant(type: Format | Integer) -> str:
    """Return the Python expression for the concrete `type`."""
    if isinstance(type, Format):
        return f"formats.{type.suffix.upper()}"
    return "BOOLEAN" if type == BOOLEAN else f"integer({type.width})"


def _strip_value_call(term: Term) -> Term:
    """Return `term` without an outer `value`: at run time an encoded value is a number."""
    return term.arguments[0] if isinstance(term, Apply) and term.primitive == "value" else term


def _is_expensive(term: Term) -> bool:
    """Return whether `term` does more than read an operand or a constant."""
    if not isinstance(term, Apply):
        return False
    if term.kind is Sort.TRUTH or term.primitive in ("unsigned", "neg"):
        return any(map(_is_expensive, map(_strip_value_call, term.arguments)))
    return any(isinstance(part, Operand) for part in walk_subterms(term))


def can_fail(term: Term) -> bool:
    """Return whether `term` can be undecided, or pass a primitive an invalid argument."""
    return any(
        part.kind is Sort.REAL
        or (isinstance(part, Apply) and part.primitive in _PARTIAL_PRIMITIVES)
        for part in walk_subterms(term)
    )


def _format_literal(value: Fraction) -> str:
    numerator, denominator = value.as_integer_ratio()
    exponent = (numerator & -numerator).bit_length() - (denominator & -denominator).bit_length()
    if denominator == 1 and numerator < 1 << 64:
        return f"number({_format_int(numerator)})"
    odd = value / Fraction(2) ** exponent
    parts = [odd.numerator] if odd.denominator == 1 else odd.as_integer_ratio()
    return f"number({', '.join(map(_format_int, parts))}, exponent={exponent})"


def _format_int(n: int) -> str:
    return str(n) if n < 256 or (n < 10**20 and n % 10 == 0) else f"0x{n:X}"
