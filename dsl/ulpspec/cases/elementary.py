"""Inputs for the elementary functions, derived from the properties of each function."""

import math
from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import cache, lru_cache
from heapq import nsmallest
from itertools import product

from ulpspec.cases.operand_domains import (
    ClassifiedInputs,
    OperandDomain,
    apply_sign,
    encode_operands,
)
from ulpspec.cases.operands import draw_encoding
from ulpspec.cases.result_classification import (
    NOT_FINITE,
    compute_boundary_distance,
    make_result_classifier,
    make_term_evaluator,
    truncate_expansion,
)
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.model.terms import Apply, Literal, Operand, Sort, Term
from ulpspec.model.types import Format, Integer, Scalar

_PERIODIC = ("sin", "cos", "tan")
_MAX_SCREENED_PRECISION = 11
"""Up to this precision, every significand of the screened binades is evaluated."""
# The first and last binades, and the signs, of arguments whose results differ and are in range.
_SCREENING_RANGES = {
    "exp": (-8, 7, (1, -1)),
    "log": (-14, 15, (1,)),
    "asin": (-4, -1, (1,)),
    "acos": (-8, -1, (1, -1)),
    "atan": (-4, 7, (1,)),
    "sinh": (-4, 7, (1,)),
    "cosh": (-4, 7, (1,)),
    "tanh": (-4, 2, (1,)),
}


def _make_call_term(function: str, *types: Scalar) -> Term:
    values = (Apply("value", (Operand(i, "", type),), Sort.EXACT) for i, type in enumerate(types))
    return Apply(function, tuple(values), Sort.REAL)


@lru_cache(maxsize=256)
def generate_unary_cases(
    function: str, type: Format, format: Format, effort: float
) -> ClassifiedInputs:
    """Return cases for `function` of an operand of `type`, rounded to `format`."""
    rng, domain, precision = SeededRandom(function, type), OperandDomain(type), format.precision
    evaluate = make_term_evaluator(_make_call_term(function, type))
    classify = make_result_classifier(format)
    signs = (1,) if function.startswith("log") else (1, -1)
    # Near 0 and 1, the first terms of the series put results beside numbers and ties.
    values = [(sign, step - precision) for step in (-1, 0, 1) for sign in signs]
    values += [(rng.choose_item(signs), step - precision // 2) for step in (-2, -1, 0)]
    candidates = [
        domain.encode(*value) for value in [*_generate_exact_arguments(function, domain), *values]
    ]
    candidates += [bits for sign in signs for bits in domain.list_neighbours(sign, 2)]
    classified = {(bits,): classify(evaluate((bits,))) for bits in candidates if bits is not None}
    cases: ClassifiedInputs = {row: kind for row, kind in classified.items() if kind != NOT_FINITE}
    for bits in _find_near_half_pi_multiples(type, effort) if function in _PERIODIC else ():
        cases[apply_sign(type, bits, rng.draw_sign()),] = "reduction: near a multiple of pi/2"
    if max(type.precision, precision) <= _MAX_SCREENED_PRECISION:
        cases |= _find_hardest_cases(function, type, format, int(64 * effort))
    highest = -1 if function in ("asin", "acos") else (format.emax - 1).bit_length()
    for _ in range(int(120 * effort)):
        top = rng.draw_between(-6, highest) if rng.draw_bits(2) else rng.draw_between(-precision, 0)
        bits = draw_encoding(rng, type, top)
        cases.setdefault((bits if -1 in signs else bits & ~type.sign_bit,), "random")
    return cases


def _generate_exact_arguments(function: str, domain: OperandDomain) -> Iterator[tuple[int, int]]:
    tens = select_evenly_spaced(range(1, int(domain.precision / math.log2(5)) + 2), 6)
    twos = [2, -1, 3, 10, domain.high, domain.low, domain.low + domain.precision - 1]
    if function == "exp2":
        yield from ((n, 0) for n in (*twos, domain.low - 1, domain.high + 1))
    elif function == "log2":
        yield from ((1, n) for n in twos)
    elif function == "exp10":
        yield from ((n, 0) for n in (*tens, -1))
    elif function == "log10":
        yield from ((5**n, n) for n in tens)


@cache
def _find_near_half_pi_multiples(type: Format, effort: float) -> tuple[int, ...]:
    """Return the first multiples of pi/2, and the closest to one in several binades."""
    domain, precision = OperandDomain(type), type.precision
    highest = min(domain.high, 1 << 14)
    half_pi_term = Apply("acos", (Literal(Fraction(0), Sort.EXACT),), Sort.REAL)
    _, mantissa, exponent, _ = truncate_expansion(
        make_term_evaluator(half_pi_term)(()), max(highest, 0) + 4 * precision
    )
    half_pi = Fraction(int(mantissa), 1 << -exponent)
    encodings = [bits for n in (1, 2, 3, 4) for bits in domain.list_neighbours(n * half_pi, n < 3)]
    tops = [
        *select_evenly_spaced(range(3, min(highest, 70)), 24 * effort),
        *select_evenly_spaced(range(highest + 1), 24 * effort)[1:],
    ]
    for top in tops:
        # The denominators of a continued fraction are the multipliers that come closest.
        unit = top - precision + 1
        bottom = 1 << 3 * precision
        remainder = (bottom << unit - exponent) // int(mantissa) % bottom
        previous, multiplier = 0, 1
        while (
            remainder
            and (next_multiplier := bottom // remainder * multiplier + previous) < 1 << precision
        ):
            previous, multiplier, bottom, remainder = (
                multiplier,
                next_multiplier,
                remainder,
                bottom % remainder,
            )
        if (bits := domain.encode(multiplier, unit)) and multiplier.bit_length() + unit > 1:
            encodings.append(bits)
    return tuple(encodings)


def _find_hardest_cases(
    function: str, type: Format, format: Format, count: int
) -> ClassifiedInputs:
    """Return `count` hard-to-round cases, screened in host doubles, ranked by the oracle."""
    evaluate, domain = make_term_evaluator(_make_call_term(function, type)), OperandDomain(type)
    screened = nsmallest(2 * count + 16, _screen_arguments(function, type, format))
    rows = [(bits,) for _, *value in screened if (bits := domain.encode(*value)) is not None]
    ranked = sorted(
        (*compute_boundary_distance(evaluate(row), format.precision), row) for row in rows
    )
    cases: ClassifiedInputs = {}
    for select_ties, boundary in ((True, "a tie"), (False, "a number")):
        closest = [row for _, is_tie, row in ranked if is_tie == select_ties][: count // 2]
        cases |= dict.fromkeys(closest, f"hardest: beside {boundary}")
    return cases


def _screen_arguments(
    function: str, type: Format, format: Format
) -> Iterator[tuple[float, int, int]]:
    """Yield arguments whose results appear close to a boundary, with the distance.

    Results that are exact, or that only tend to the argument or to one, are omitted.
    """
    host: Callable[[float], float] = getattr(math, function, lambda x: 10.0**x)
    first, last, signs = _SCREENING_RANGES.get(function.rstrip("012"), (-4, 15, (1,)))
    one, scale = 1 << type.precision - 1, 2.0 ** (format.precision + 1)
    min_result, max_result = 2.0 ** max(format.emin, -999), 2.0 ** min(format.emax, 999)
    for binade, sign in product(range(max(first, type.emin), min(last, type.emax) + 1), signs):
        unit = binade - type.precision + 1
        step = sign * 2.0**unit
        for significand in range(one, 2 * one):
            result = abs(host(significand * step))
            distance = abs((math.frexp(result)[0] * scale + 0.5) % 1 - 0.5)
            if (
                1e-9 < distance < 0.02
                and min_result < result < max_result
                and abs(result - 1) * scale > 4
            ):
                yield distance, sign * significand, unit


@lru_cache(maxsize=64)
def generate_binary_cases(
    function: str, first: Format, second: Scalar, format: Format, effort: float
) -> ClassifiedInputs:
    """Return cases for `function` of types `first` and `second`, rounded to `format`."""
    rng = SeededRandom(function, first, second)
    domains = (
        OperandDomain(first),
        OperandDomain(second),
    )
    evaluate = make_term_evaluator(_make_call_term(function, first, second))
    classify = make_result_classifier(format)
    cases: ClassifiedInputs = {}
    for x, y in (_generate_pow_operands if function == "pow" else _generate_atan2_operands)(
        rng, domains[0], effort
    ):
        if row := encode_operands(domains, (x, y)):
            cases[row] = classify(evaluate(row))
    for _ in range(int(80 * effort)):
        x_bits, y_bits = (draw_encoding(rng, t, rng.draw_between(-2, 3)) for t in (first, second))
        if function == "pow" and not isinstance(second, Integer):
            x_bits &= ~first.sign_bit
        cases.setdefault((x_bits, y_bits), "random")
    return cases


DyadicPairs = Iterator[tuple[tuple[int, int], tuple[int, int]]]


def _generate_pow_operands(rng: SeededRandom, domain: OperandDomain, effort: float) -> DyadicPairs:
    precision, one = domain.precision, 1 << domain.precision - 1
    for n in (domain.high, domain.high + 1, domain.low, domain.low - 1, domain.low + precision - 1):
        yield (2 * rng.draw_sign(), 0), (n, 0)
        yield (1, -1), (-n, 0)
    # Whether the power is odd, even or no integer at all decides for a negative base.
    wide = [((1 << n) + step, 0) for n in (16, 24, 31, 32) for step in (-1, 1)]
    for y in [(3, 0), (2, 0), (-3, 0), (-2, 0), (1, -1), (-1, -1), (2 * one - 1, 0), (one + 1, 1)]:
        yield from ((x, y) for x in [(-1, 0), (-2, 0), (0, 0), (-1, domain.low)])
    yield from (((-1, 0), y) for y in wide)
    for n in (2, 3, 4, 5):
        for length in rng.repeat_items([precision // n, precision // n + 1], max(4 * effort, 1)):
            base = rng.draw_uniform(max(length, 1)) | 1
            yield (rng.draw_sign() * base, -length), (n, 0)
            yield (base * base, 0), (n - 1 | 1, -1)
    for step in (1, -1, 2):
        for n in (2, -1, 3, 1 << precision // 2, one, -one):
            yield (one + step, 1 - precision), (n, 0)


def _generate_atan2_operands(
    rng: SeededRandom, domain: OperandDomain, effort: float
) -> DyadicPairs:
    gaps = [
        0,
        1,
        domain.precision // 2,
        domain.precision + 1,
        61,
        domain.high,
        domain.high - domain.low,
    ]
    for gap in rng.repeat_items(gaps, max(4 * effort, 1)):
        top = rng.draw_between(domain.low, max(domain.high - gap, domain.low))
        for sign in (1, -1):
            yield domain.draw_value(rng, top), domain.draw_value(rng, top + gap, sign)
            yield (rng.draw_sign(), top + gap), (sign, top)
