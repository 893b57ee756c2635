"""Selects the solver for an expression by its structure, never by an intrinsic's name."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from itertools import combinations
from typing import NamedTuple

from ulpspec.cases.operand_domains import Dyadic, OperandDomain, strip_trailing_zeros
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.cases.solvers.base import Solver
from ulpspec.cases.solvers.fused import FusedSolver
from ulpspec.cases.solvers.offsets import OffsetSolver
from ulpspec.cases.solvers.products import ProductSolver, QuotientSolver
from ulpspec.cases.solvers.sums import SumSolver
from ulpspec.cases.solvers.unary import ConversionSolver, ScalingSolver, SquareRootSolver
from ulpspec.cases.term_analysis import list_operand_indices
from ulpspec.model.terms import Apply, Literal, Operand, Term
from ulpspec.model.types import Format, Integer, Scalar


class Factor(NamedTuple):
    """One operand in a monomial."""

    operand: int
    type: Scalar
    unsigned: bool
    role: str = "x"
    """The function applied to the operand: `x`, `1/x`, `sqrt(x)` or `2^x`."""


class Monomial(NamedTuple):
    """A rational coefficient times a product of factors."""

    coefficient: Fraction
    factors: tuple[Factor, ...] = ()


class ExpressionShape(NamedTuple):
    """A recognised expression: its solver, and how the solver's values map to operands."""

    solver: type[Solver]
    operands: tuple[int, ...]
    """The operand index of each of the solver's values."""
    domains: tuple[OperandDomain, ...]
    constant: Dyadic
    fixed: Mapping[int, int]
    """Operands that must be 0 or 1 for the expression to take this shape."""


_SOLVERS: dict[str, type[Solver]] = {
    "x*x + x": FusedSolver,
    "x*x + 1": OffsetSolver,
    "x*1/x": QuotientSolver,
    "sqrt(x)": SquareRootSolver,
    "x + x": SumSolver,
    "x*x": ProductSolver,
    "x*2^x": ScalingSolver,
    "x": ConversionSolver,
}
_MAX_MONOMIAL_COUNT = 8


def recognise_shape(term: Term, fixed: Mapping[int, int] | None = None) -> ExpressionShape | None:
    """Return the shape of `term` with the `fixed` operands, or None if no solver applies.

    Signs and powers of two do not affect the shape.
    """
    monomials = sorted(_expand_term(term, fixed or {}) or [], key=lambda m: -len(m.factors))
    pattern = " + ".join("*".join(f.role for f in m.factors) or "1" for m in monomials)
    factors = [factor for monomial in monomials for factor in monomial.factors]
    operands = tuple(factor.operand for factor in factors)
    if pattern not in _SOLVERS or len(set(operands)) < len(operands):
        return None
    if pattern != "x" and any(isinstance(f.type, Integer) and f.role != "2^x" for f in factors):
        return None
    domains, constant = [], (0, 0)
    for coefficient, monomial_factors in monomials:
        odd, shift = strip_trailing_zeros(
            coefficient.numerator, 1 - coefficient.denominator.bit_length()
        )
        if coefficient.denominator.bit_count() > 1 or (monomial_factors and abs(odd) > 1):
            return None
        if not monomial_factors:
            constant = odd, shift
            continue
        # The first factor's domain absorbs the coefficient.
        scaled = (1, 2 * shift) if pattern == "sqrt(x)" else (odd, shift)
        domains.append(
            OperandDomain(monomial_factors[0].type, monomial_factors[0].unsigned, *scaled)
        )
        domains += [OperandDomain(factor.type, factor.unsigned) for factor in monomial_factors[1:]]
    return ExpressionShape(_SOLVERS[pattern], operands, tuple(domains), constant, fixed or {})


@lru_cache(maxsize=16)
def find_reduced_shapes(term: Term) -> list[ExpressionShape]:
    """Return the shapes that `term` reduces to when some operands are 0 or 1.

    For example, `a * b + c * d` reduces to `a * b + c`.
    """
    distinct_shapes: dict[tuple[type[Solver], frozenset[int]], ExpressionShape] = {}
    for fixed in _generate_assignments(list_operand_indices(term)):
        if (shape := recognise_shape(term, fixed)) and shape.solver is not ConversionSolver:
            distinct_shapes.setdefault((shape.solver, frozenset(shape.operands)), shape)
    shapes = [
        [s for s in distinct_shapes.values() if s.solver is solver] for solver in _SOLVERS.values()
    ]
    return [shape for group in shapes for shape in select_evenly_spaced(group, 2)][:3]


def _generate_assignments(operands: list[int]) -> Iterator[dict[int, int]]:
    rng = SeededRandom(len(operands))
    for count in range(1, min(len(operands), 4)):
        for free in select_evenly_spaced(
            list(combinations(select_evenly_spaced(operands, 8), count)), 6
        ):
            others = [index for index in operands if index not in free]
            yield from (dict.fromkeys(others, value) for value in (0, 1))
            if 1 < len(others) < 5:
                yield {index: rng.draw_bits(1) for index in others}


def _expand_term(term: Term, fixed: Mapping[int, int]) -> list[Monomial] | None:
    """Return `term` as a sum of products, treating inner roundings as the identity."""
    match term:
        case Literal(value):
            return [Monomial(value)] if value else []
        case Operand(index, _, Format() | Integer() as type):
            if index in fixed:
                return [Monomial(Fraction(1))] * fixed[index]
            return [Monomial(Fraction(1), (Factor(index, type, unsigned=False),))]
        case Apply("unsigned", [Operand(index, _, Integer() as type)]) if index not in fixed:
            return [Monomial(Fraction(1), (Factor(index, type, unsigned=True),))]
        case Apply(primitive, arguments):
            parts = _apply_primitive(
                primitive, [_expand_term(argument, fixed) for argument in arguments]
            )
            return parts if parts is not None and len(parts) <= _MAX_MONOMIAL_COUNT else None
    return None


def _apply_primitive(
    primitive: str, arguments: list[list[Monomial] | None]
) -> list[Monomial] | None:
    minus = [Monomial(Fraction(-1))]
    match primitive, arguments:
        case "value" | "round", [parts]:
            return parts
        case "neg" | "flip_sign", [[*parts]]:
            return _multiply_polynomials(parts, minus)
        case "+" | "-", [[*left], [*right]]:
            return _collect_like_terms(
                left + (right if primitive == "+" else _multiply_polynomials(right, minus))
            )
        case "*", [[*left], [*right]]:
            return _multiply_polynomials(left, right)
        case "/", [[*parts], [Monomial(coefficient, [] | [Factor(role="x")] as factors)]]:
            inverted = tuple(factor._replace(role="1/x") for factor in factors)
            return _multiply_polynomials(parts, [Monomial(1 / coefficient, inverted)])
        case "sqrt", [[Monomial(1, [Factor(role="x") as factor])]]:
            return [Monomial(Fraction(1), (factor._replace(role="sqrt(x)"),))]
        case "scale", [[*parts], [Monomial(1, [Factor(_, Integer(), _, "x") as factor])]]:
            return _multiply_polynomials(
                parts, [Monomial(Fraction(1), (factor._replace(role="2^x"),))]
            )
    return None


def _multiply_polynomials(left: list[Monomial], right: list[Monomial]) -> list[Monomial]:
    return _collect_like_terms([Monomial(a * b, f + g) for a, f in left for b, g in right])


def _collect_like_terms(monomials: list[Monomial]) -> list[Monomial]:
    sums: dict[tuple[Factor, ...], Fraction] = {}
    for coefficient, factors in monomials:
        sums[factors] = sums.get(factors, 0) + coefficient
    return [Monomial(coefficient, factors) for factors, coefficient in sums.items() if coefficient]
