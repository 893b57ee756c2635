"""Term analysis: which operands and primitives a term uses, and where it rounds."""

from collections.abc import Iterator
from fractions import Fraction

from ulpspec.cases.operand_domains import OperandDomain
from ulpspec.model.intrinsics import Operation
from ulpspec.model.terms import Apply, Limit, Literal, Operand, Sort, Term, walk_subterms
from ulpspec.model.types import Format, Integer, Scalar


def resolve_term_types(operation: Operation, term: Term) -> Term:
    """Return `term` with the types of `operation`, so equivalent operations compare equal."""
    match term:
        case Operand(index, _, kind):
            return Operand(index, "", operation.resolve_type(kind))
        case Limit(type, name):
            value = Fraction(operation.resolve_type(type).limits[name])
            literal = Literal(abs(value), Sort.EXACT)
            return Apply("neg", (literal,), Sort.EXACT) if value < 0 else literal
        case Apply(primitive, arguments, kind, rounding):
            parts = tuple(resolve_term_types(operation, argument) for argument in arguments)
            resolved_kind = kind if isinstance(kind, Sort) else operation.resolve_type(kind)
            return Apply(primitive, parts, resolved_kind, rounding)
    return term


def find_final_roundings(term: Term) -> Iterator[Apply]:
    """Yield the roundings whose results reach the value of `term` with no more arithmetic."""
    if isinstance(term, Apply) and isinstance(term.kind, Format):
        if term.primitive in ("round", "saturate"):
            yield term
        else:
            for argument in term.arguments:
                yield from find_final_roundings(argument)


def list_operand_indices(term: Term) -> list[int]:
    """Return the indices of the operands that `term` uses, in order of first use."""
    return list(dict.fromkeys(t.index for t in walk_subterms(term) if isinstance(t, Operand)))


def collect_primitives(term: Term) -> set[str]:
    """Return the names of the primitives that `term` uses."""
    return {part.primitive for part in walk_subterms(term) if isinstance(part, Apply)}


def has_inner_rounding(term: Term) -> bool:
    """Return whether `term` contains a rounding that is not a widening conversion."""
    return any(
        isinstance(part, Apply) and part.primitive == "round" and not is_widening(part)
        for part in walk_subterms(term)
    )


def is_widening(rounding: Apply) -> bool:
    """Return whether `rounding` converts an operand to a format that holds all its values."""
    match rounding:
        case Apply(_, [Apply("value" | "unsigned", [Operand(_, _, source)])], Format() as format):
            assert isinstance(source, Scalar)
            wide, narrow = OperandDomain(format), OperandDomain(source)
            in_range = wide.low <= narrow.low and narrow.high <= wide.high
            return in_range and narrow.precision <= wide.precision
    return False


def is_integral_rounding(term: Term) -> bool:
    """Return whether `term` is `integral` of a float operand, converted to the result type."""
    match term:
        case Apply("integral", [Apply("value", [Operand(_, _, Format())])]):
            return True
        case Apply(_, [argument], Format() | Integer()):
            return is_integral_rounding(argument)
    return False


def get_literal_value(term: Term) -> Fraction | None:
    """Return the value of `term` if it is a literal or a negated literal, otherwise None."""
    match term:
        case Literal(value):
            return value
        case Apply("neg", [Literal(value)]):
            return -value
    return None
