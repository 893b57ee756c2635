"""Formats the model in spec notation, with tables, fragments and `let` expanded."""

import re
from collections.abc import Iterable
from decimal import Context, Decimal
from itertools import islice

from ulpspec.model.intrinsics import (
    Intrinsic,
    Nondeterminism,
    ResultAlternative,
    Rule,
    SignatureEntry,
)
from ulpspec.model.terms import Apply, Kind, Limit, Literal, Operand, Sort, Term
from ulpspec.oracle.notation import format_decimal, format_hex_number
from ulpspec.oracle.numbers import from_fraction
from ulpspec.support import limits

_OPERATORS_BY_PRECEDENCE = ["if", "or", "and", "not", "== != < <= > >=", "+ -", "* /", "neg"]
_PRECEDENCE = {
    name: level for level, names in enumerate(_OPERATORS_BY_PRECEDENCE) for name in names.split()
}
_MAX_EXPANDED_LENGTH = 160
_SIGN_OPERATION_NAMES = {"flip_sign": "neg", "clear_sign": "abs", "copy_sign": "copysign"}


def format_signature(intrinsic: Intrinsic) -> str:
    """Return the signature of `intrinsic` in spec notation."""

    def format_type(entry: SignatureEntry) -> str:
        type = f"<{entry.lanes} x {entry.element}>" if entry.lanes else str(entry.element)
        return "immediate " * entry.immediate + type

    parameters = ", ".join(f"{entry.name}: {format_type(entry)}" for entry in intrinsic.parameters)
    results = format_tuple(list(map(format_type, intrinsic.results)))
    return f"{intrinsic.name}({parameters}) -> {results}"


def format_tuple(items: list[str]) -> str:
    """Return `items` as a parenthesized tuple, or the only item by itself."""
    return items[0] if len(items) == 1 else f"({', '.join(items)})"


def group_lanes(lanes: Iterable[str], entries: Iterable[SignatureEntry]) -> list[str]:
    """Return the text of `lanes` for each of `entries`, in brackets for a vector."""
    remaining_lanes = iter(lanes)
    return [
        f"[{', '.join(islice(remaining_lanes, s.lanes))}]" if s.lanes else next(remaining_lanes)
        for s in entries
    ]


def format_condition(rule: Rule, intrinsic: Intrinsic) -> str:
    """Return the condition of `rule` in spec notation."""
    if not rule.condition:
        return "true"
    source_text = rule.span.source.text[rule.span.start : rule.alternatives[0].span.start]
    source_text = source_text.removeprefix("when").rpartition("->")[0]
    return _select_readable_text(format_term(rule.condition), source_text, intrinsic)


def format_alternative(alternative: ResultAlternative, intrinsic: Intrinsic) -> str:
    """Return the result `alternative` of `intrinsic` in spec notation."""
    lanes = (
        (
            format_term(term, term.kind)
            if nondeterminism in (Nondeterminism.NONE, Nondeterminism.QUIET_NAN)
            else str(nondeterminism)
        )
        for term, nondeterminism in zip(
            alternative.values, alternative.nondeterminisms, strict=True
        )
    )
    source_text = re.split(r"\s(?:raises|may\s+raise|before)\s", alternative.span.text)[0]
    text = format_tuple(group_lanes(lanes, intrinsic.results))
    if alternative.range_end:
        text = f"between({text}, {format_term(alternative.range_end, alternative.range_end.kind)})"
    return _select_readable_text(text, source_text, intrinsic) + (
        f" before {alternative.before}" if alternative.before else ""
    )


def _select_readable_text(expanded_text: str, source_text: str, intrinsic: Intrinsic) -> str:
    """Return `expanded_text`, or `source_text` if the expansion is too long to read."""
    for parameter in (parameter for parameter in intrinsic.parameters if parameter.lanes):
        expanded_text = re.sub(rf"\b({parameter.name})(\d+)\b(?!\()", r"\1[\2]", expanded_text)
    return (
        expanded_text
        if len(expanded_text) <= _MAX_EXPANDED_LENGTH
        else " ".join(re.sub("#.*", "", source_text).split())
    )


def format_term(term: Term, result: Kind | None = None, min_precedence: int = 0) -> str:
    """Return `term` in spec notation.

    `result` is the implicit result type; operators below `min_precedence` are parenthesized.
    """
    match term:
        case Operand():
            return term.name
        case Limit():
            return f"{term.type}.{term.name}"
        case Literal():
            return _format_literal(term)
    if (inner := _unwrap_implicit_conversion(term, result)) is not None:
        return format_term(inner, result, min_precedence)
    name = _SIGN_OPERATION_NAMES.get(term.primitive, term.primitive)
    if (precedence := _PRECEDENCE.get(name)) is None:
        return _format_call(name, term, result)
    # Operators are left-associative, which for `and` and `or` makes no difference.
    first = format_term(term.arguments[0], result, precedence + (name in ("if", "neg")))
    rest = [
        format_term(a, result, precedence + (name not in ("and", "or"))) for a in term.arguments[1:]
    ]
    if name == "if":
        text = f"if {first} then {rest[0]} else {rest[1]}"
    else:
        text = f"{first} {name} {rest[0]}" if rest else ("not " if name == "not" else "-") + first
    return f"({text})" if precedence < min_precedence else text


def _format_literal(term: Literal) -> str:
    """Return `term` in decimal, or in hex if that is long and it has a finite binary form."""
    number = from_fraction(term.value)
    if term.kind is Sort.EXACT:
        return (
            format_hex_number(number)
            if "..." in (digits := format_decimal(number, 20) or "...")
            else digits
        )
    numerator, denominator = map(Decimal, term.value.as_integer_ratio())
    return f"{Context(limits.LITERAL_DIGITS).divide(numerator, denominator):g}"


def _unwrap_implicit_conversion(term: Apply, result: Kind | None) -> Term | None:
    """Return the operand of `term` if `term` is a conversion that the checker inserted."""
    match term.primitive, term.arguments:
        case "value", (inner,):
            return inner
        case "from_bits", (Apply("if", (condition, Literal(yes), Literal(no))),) if (
            term.kind == result and yes == 1 and not no
        ):
            return condition
        case "from_bits", (inner,) if term.kind == result:
            return inner
        case "round", (Apply("nan" | "inf") | Literal() as inner,) if term.kind == result:
            return inner
    return None


def _format_call(name: str, term: Apply, result: Kind | None) -> str:
    needs_type = name in ("round", "saturate", "from_bits") and term.kind != result
    options = [str(option) for option in (needs_type and term.kind, term.rounding) if option]
    callee = f"{name}[{', '.join(options)}]" if options else name
    arguments = ", ".join(format_term(argument, result) for argument in term.arguments)
    return f"{callee}({arguments})" if arguments else callee
