"""Cases for one rounding: a solver proposes operands, and the oracle classifies their result."""

from functools import lru_cache

from ulpspec.cases.operand_domains import (
    ClassifiedInputs,
    OperandDomain,
    encode_operands,
    get_leading_exponent,
)
from ulpspec.cases.operands import fill_remaining_operands, generate_random_cases
from ulpspec.cases.result_classification import get_memoized_evaluator, make_result_classifier
from ulpspec.cases.search import search_cases
from ulpspec.cases.seeded_random import SeededRandom
from ulpspec.cases.solver_selection import ExpressionShape, find_reduced_shapes, recognise_shape
from ulpspec.cases.target_results import RoundingBoundary
from ulpspec.cases.term_analysis import has_inner_rounding
from ulpspec.model.terms import Term
from ulpspec.model.types import Format, Scalar

Inputs = tuple[Scalar, ...]
_BOUNDARY_SEEDS = {
    None: "None",
    RoundingBoundary.NUMBERS: "Focus.NUMBERS",
    RoundingBoundary.TIES: "Focus.TIES",
}
"""Seed text. Changing a string changes the generated cases; renaming the enum does not."""


@lru_cache(maxsize=256)
def generate_rounding_cases(
    exact: Term, format: Format, inputs: Inputs, effort: float, boundary: RoundingBoundary | None
) -> ClassifiedInputs:
    """Return inputs for which `exact` is hard to round to `format`.

    They are for the modes with `boundary`, or for every mode if it is None.
    """
    rng = SeededRandom(format, *inputs, _BOUNDARY_SEEDS[boundary], repr(float(effort)))
    shape = recognise_shape(exact)
    if shape and not has_inner_rounding(exact):
        random_cases = generate_random_cases(
            rng, inputs, shape.solver.random_case_count * effort if boundary else 0
        )
        return random_cases | _run_solver(shape, exact, format, inputs, rng, effort, boundary)
    cases = {} if boundary else search_cases(rng, exact, format, inputs, effort)
    for part in filter(None, [shape, *find_reduced_shapes(exact)]):
        cases |= _run_solver(part, exact, format, inputs, rng, effort / 8, boundary)
    return cases


def _run_solver(
    shape: ExpressionShape,
    exact: Term,
    format: Format,
    inputs: Inputs,
    rng: SeededRandom,
    effort: float,
    boundary: RoundingBoundary | None,
) -> ClassifiedInputs:
    solver = shape.solver(shape.domains, shape.constant, format, rng, effort)
    evaluate, classify, cases = get_memoized_evaluator(exact), make_result_classifier(format), {}
    indices = (*shape.operands, *shape.fixed)
    fixed = tuple(
        OperandDomain(inputs[index]).encode(value) or 0 for index, value in shape.fixed.items()
    )
    in_order = indices == tuple(range(len(inputs)))
    for kind, values in (
        solver.propose_boundary_cases(boundary) if boundary else solver.propose_shared_cases()
    ):
        if not values or not (row := encode_operands(shape.domains, values)):
            continue
        row = (
            row + fixed if in_order else fill_remaining_operands(rng, inputs, indices, row + fixed)
        )
        if row in cases:
            continue
        if kind is None:
            kind = classify(evaluate(row))
        elif kind == "cancellation":
            result = _, mantissa, exponent, length = evaluate(row)
            if not mantissa:
                kind = classify(result) if exponent else "cancellation: to zero"
            elif exponent + length > get_leading_exponent(
                shape.constant if shape.constant[0] else values[-1]
            ):
                kind = classify(result)
        cases[row] = kind
    return cases
