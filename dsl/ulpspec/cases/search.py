"""Searches for cases with the oracle, for expressions that no solver recognises."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import pairwise

from ulpspec.cases.operand_domains import ClassifiedInputs, OperandDomain, Operands, apply_sign
from ulpspec.cases.operands import draw_encoding
from ulpspec.cases.result_classification import (
    NOT_FINITE,
    compute_boundary_distance,
    make_result_classifier,
    make_term_evaluator,
    truncate_expansion,
)
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.cases.specials import QUIET, get_value_category
from ulpspec.cases.term_analysis import list_operand_indices
from ulpspec.model.terms import Term, walk_subterms
from ulpspec.model.types import Format, Scalar


def _bisect_change(key: Callable[[int], object], low: int, high: int) -> int:
    """Return a number in [low, high) after which `key` differs from `key(low)`."""
    first = key(low)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if key(middle) == first else (low, middle)
    return low


def search_cases(
    rng: SeededRandom, exact: Term, format: Format, inputs: tuple[Scalar, ...], effort: float
) -> ClassifiedInputs:
    """Return inputs for which `exact` is close to a rounding boundary of `format`.

    Samples short operands, which often hit a boundary, and bisects others towards one.
    """
    evaluate = make_term_evaluator(exact)
    classify = make_result_classifier(format)
    precision = format.precision
    floats = [
        (i, type) for i in list_operand_indices(exact) if isinstance(type := inputs[i], Format)
    ]
    # A long expression is slow to evaluate, and gets fewer samples.
    scaled_effort = effort * min(1, 12 / sum(1 for _ in walk_subterms(exact)))

    def count_half_ulps(row: Operands) -> object:
        sign, mantissa, exponent, length = truncate_expansion(evaluate(row), precision + 2)
        unit = max(exponent + length - 1, format.emin) - precision
        if not mantissa or unit + precision > format.emax:
            return sign, bool(mantissa) or exponent
        return sign, unit, mantissa << precision + 1 >> unit - exponent + precision + 1

    rows = dict.fromkeys(_sample_operands(rng, format, inputs, int(2000 * scaled_effort)))
    for row in _sample_operands(rng, format, inputs, int(80 * scaled_effort) if floats else 0):
        rows |= dict.fromkeys(_find_crossing(row, *rng.choose_item(floats), count_half_ulps))
    groups: dict[str, list[tuple[int, Operands]]] = {}
    for row in rows:
        result = evaluate(row)
        if (kind := classify(result)) != NOT_FINITE:
            groups.setdefault(kind, []).append(
                (compute_boundary_distance(result, precision)[0], row)
            )
    cases: ClassifiedInputs = {}
    for kind, group in groups.items():
        count = int((48 if kind.startswith(("ties", "near")) else 12) * effort) + 1
        group.sort(key=lambda entry: entry[0])
        cases |= {row: kind for _, row in group[:count] + select_evenly_spaced(group, count)}
    return cases


def _sample_operands(
    rng: SeededRandom, format: Format, inputs: tuple[Scalar, ...], count: int
) -> Iterator[Operands]:
    precision, half = format.precision, (format.precision + 1) // 2
    # Sums reach a range limit when their operands do; products, at half or a third of it.
    edges = (format.emin - half, format.emin, format.emax)
    centres = [edge // power for edge in edges for power in (1, 2, -1, 3)]
    for _ in range(count):
        centre = rng.choose_item(centres) if rng.draw_bits(2) == 0 else 0
        large_offsets = [-precision, 1 - precision, -half, -rng.draw_between(0, 2 * precision)]
        offsets = rng.choose_item(
            [[0, 1], [-2, 0, 3], [0, 0, *large_offsets], [0, rng.choose_item(large_offsets)]]
        )
        lengths = rng.choose_item(
            [[1, 2], [half, half + 1], [2, precision], [rng.draw_between(1, precision)]]
        )
        yield tuple(
            draw_encoding(
                rng,
                type,
                centre + rng.choose_item(offsets),
                bool(rng.draw_bits(1)),
                rng.choose_item(lengths),
            )
            for type in inputs
        )


def _find_crossing(
    row: Operands, index: int, type: Format, key: Callable[[Operands], object]
) -> list[Operands]:
    """Return the rows on both sides of the next change in `key` as operand `index` grows."""
    sign, rank, last = row[index] & type.sign_bit, type.to_rank(row[index]), type.max_rank

    def make_row(rank: int) -> Operands:
        return (*row[:index], sign | type.from_rank(min(rank, last)), *row[index + 1 :])

    start, step = key(row), 1
    while key(make_row(rank + step)) == start:
        if rank + step > last:
            return []
        step <<= 8
    before = _bisect_change(lambda rank: key(make_row(rank)), rank + (step >> 8), rank + step)
    return [make_row(before), make_row(before + 1)]


@lru_cache(maxsize=256)
def find_threshold_cases(rounded: Term, format: Format, type: Format) -> ClassifiedInputs:
    """Return the inputs on both sides of each domain or range limit of unary `rounded`."""
    evaluate, domain = make_term_evaluator(rounded), OperandDomain(type)
    powers = (domain.encode(1, n) or 0 for n in (domain.low, domain.low // 2, 0, 1))
    ranks = sorted({type.max_rank, *map(type.to_rank, powers)})

    def find_changes(sign: int) -> Iterator[tuple[Operands, str]]:
        def make_row(rank: int) -> Operands:
            return (apply_sign(type, type.from_rank(rank), sign),)

        @cache
        def classify_outcome(rank: int) -> str:
            return get_value_category(format, evaluate(make_row(rank))).replace("largest", "normal")

        for low, high in pairwise(ranks):
            for _ in range(3):
                if classify_outcome(low) == classify_outcome(high):
                    break
                endpoint_changes = [
                    rank
                    for rank in (low, high - 1)
                    if classify_outcome(rank) != classify_outcome(rank + 1)
                ]
                low = (
                    endpoint_changes[0]
                    if endpoint_changes
                    else _bisect_change(classify_outcome, low, high)
                )
                if kind := _classify_threshold({classify_outcome(low), classify_outcome(low + 1)}):
                    yield from ((make_row(low), kind), (make_row(low + 1), kind))
                low += 1

    return dict([*find_changes(1), *find_changes(-1)])


def _classify_threshold(sides: set[str]) -> str | None:
    if QUIET in sides:
        return "limits: of the domain"
    if "infinity" in sides:
        return "overflow: threshold"
    return "underflow: threshold" if "subnormal" in sides else None
