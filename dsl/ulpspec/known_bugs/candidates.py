"""Enumerates the wrong values that a symptom accepts, for a step whose result is not observed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from random import Random

from ulpspec.known_bugs.symptoms import (
    Evaluation,
    Signature,
    WrongValue,
    is_nan_bits,
    meets_symptom,
)
from ulpspec.model.known_bugs import KnownBug, TestConfiguration
from ulpspec.model.terms import Apply, Operand, Sort, Term, walk_subterms
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.interpreter import Closure
from ulpspec.oracle.reals import UndecidedValueError
from ulpspec.sema.conditions import add_symptom_values, build_bug_term, compile_term

TypedBits = tuple[Scalar, int]

_MAX_NEIGHBOR_ULPS = 8
_MAX_EXHAUSTIVE_WIDTH = 8
_RANDOM_PROBE_COUNT = 32


def enumerate_wrong_values(
    bug: KnownBug,
    configuration: TestConfiguration,
    evaluation: Evaluation,
    type: Scalar,
    expected: Sequence[int],
    hints: Iterable[TypedBits],
) -> Iterator[WrongValue | None]:
    """Yield the values of `type` outside `expected` that satisfy the symptom of `bug`.

    `hints` are values to try first, after conversion to `type`. The last item is None if the
    symptom accepts too many numbers to enumerate. NaNs are represented by a few payloads.
    """
    visited = set(expected)

    def filter_by_symptom(candidates: Iterable[int]) -> Iterator[WrongValue]:
        for bits in candidates:
            if bits not in visited:
                visited.add(bits)
                if meets_symptom(bug, configuration, evaluation, WrongValue(type, bits, expected)):
                    yield WrongValue(type, bits, expected)

    if type.width <= _MAX_EXHAUSTIVE_WIDTH:
        yield from filter_by_symptom(range(1 << type.width))
    elif not bug.symptom:
        yield None
    else:
        types = (variable_type for _, variable_type in evaluation.signature.variables)
        sources = (*hints, *zip(types, evaluation.values, strict=True))
        endpoints = {min(expected), max(expected)}
        for candidates in (
            solve_symptom(bug, configuration, evaluation, type),
            _list_neighbors(type, endpoints, range(1, _MAX_NEIGHBOR_ULPS + 1)),
            (_convert_bits(source, bits, type) for source, bits in sources),
            _list_special_values(type),
        ):
            yield from filter_by_symptom(_add_variants(type, candidates))
        probes = (bits for bits in _list_probes(type, endpoints) if not is_nan_bits(type, bits))
        if any(filter_by_symptom(probes)):
            yield None


def solve_symptom(
    bug: KnownBug, configuration: TestConfiguration, evaluation: Evaluation, type: Scalar
) -> Iterator[int]:
    """Yield the value of each `formula` in the symptom's `observed == formula` comparisons."""
    for formula in _compile_formulas(bug, configuration, evaluation.signature, type):
        # A formula may be undefined where the rest of the symptom does not select it.
        with suppress(UndecidedValueError):
            yield formula((*evaluation.values, 0, 0, evaluation.flags))


@lru_cache(maxsize=4096)
def _compile_formulas(
    bug: KnownBug, configuration: TestConfiguration, names: Signature, type: Scalar
) -> list[Closure]:
    if not bug.symptom:
        return []
    variables, formulas = add_symptom_values(names.variables, type), []
    for term in walk_subterms(
        build_bug_term(bug, bug.symptom, variables, names.types, configuration)
    ):
        if isinstance(term, Apply) and term.primitive == "==":
            left, right = sorted(term.arguments, key=_reads_observed, reverse=True)
            if _reads_observed(left) and not _reads_observed(right):
                is_bitwise = any(
                    isinstance(part, Apply) and part.primitive == "unsigned"
                    for part in walk_subterms(left)
                )
                encoder = "round" if isinstance(type, Format) and not is_bitwise else "from_bits"
                formulas.append(compile_term(Apply(encoder, (right,), type)))
    return formulas


def _reads_observed(term: Term) -> bool:
    return any(
        isinstance(part, Operand) and part.name == "observed" for part in walk_subterms(term)
    )


def _add_variants(type: Scalar, candidates: Iterable[int]) -> Iterator[int]:
    """Yield each of `candidates` with either sign and, for a NaN, with either quiet bit."""
    for bits in candidates:
        yield from (bits, bits ^ 1 << type.width - 1)
        if isinstance(type, Format) and is_nan_bits(type, bits):
            yield from (bits ^ type.quiet_bit, bits ^ type.quiet_bit ^ type.sign_bit)


def _list_neighbors(type: Scalar, values: Iterable[int], distances: Iterable[int]) -> Iterator[int]:
    for distance in distances:
        for bits in values:
            for offset in (distance, -distance):
                if not isinstance(type, Format):
                    yield (bits + offset) % (1 << type.width)
                elif 0 <= (rank := type.to_rank(bits) + offset) <= type.max_rank + 1:
                    yield bits & type.sign_bit | type.from_rank(rank)


def _convert_bits(source: Scalar, bits: int, target: Scalar) -> int:
    """Convert `bits` between formats by value or by NaN payload; reinterpret other types."""
    if source is target or not (isinstance(source, Format) and isinstance(target, Format)):
        return bits % (1 << target.width)
    if is_nan_bits(source, bits) and source.quiet_bit and target.nan_bits:
        payload = bits % source.quiet_bit << target.precision >> source.precision
        return target.nan_bits | payload
    converted: int = _compile_conversion(source, target)((bits,))
    return converted


@cache
def _compile_conversion(source: Format, target: Format) -> Closure:
    value = Apply("value", (Operand(0, "x", source),), Sort.EXACT)
    return compile_term(Apply("round", (value,), target))


@cache
def _list_special_values(type: Scalar) -> list[int]:
    all_ones = (1 << type.width) - 1
    if not isinstance(type, Format):
        return [0, 1, all_ones]
    min_normal_rank = 1 << type.precision - 1
    ranks = [0, 1, min_normal_rank, type.bias * min_normal_rank, type.max_rank]
    non_finite = filter(None, (type.inf_bits, type.nan_bits, type.nan_bits and type.nan_bits | 1))
    return [*map(type.from_rank, ranks), *non_finite, all_ones]


def _list_probes(type: Scalar, values: Iterable[int]) -> Iterator[int]:
    """Yield arbitrary values: a symptom that accepts one of them describes a large set."""
    yield from _list_neighbors(type, values, [_MAX_NEIGHBOR_ULPS + 1])
    yield from (bits ^ 1 << index for bits in values for index in range(type.width))
    yield from _list_random_patterns(type.width)


@cache
def _list_random_patterns(width: int) -> list[int]:
    random = Random(width)
    patterns = [random.getrandbits(width) for _ in range(_RANDOM_PROBE_COUNT)]
    return patterns + [bits >> random.randrange(width) for bits in patterns]
