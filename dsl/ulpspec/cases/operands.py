"""Input classes that are defined by the operand values rather than by the result."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache

from ulpspec.cases.operand_domains import (
    ClassifiedInputs,
    OperandDomain,
    Operands,
    apply_sign,
    encode_operands,
)
from ulpspec.cases.seeded_random import SeededRandom, select_evenly_spaced
from ulpspec.cases.specials import get_special_magnitudes
from ulpspec.cases.target_results import THOROUGH_EFFORT, list_shift_counts
from ulpspec.model.terms import SCALE_LIMIT
from ulpspec.model.types import Format, Integer, Scalar


def draw_encoding(
    rng: SeededRandom, type: Scalar, top: int, runs: bool = False, length: int = 0
) -> int:
    """Return a finite value of either sign with about `length` bits, leading near `top`."""
    draw = rng.draw_pattern if runs else rng.draw_uniform
    if not isinstance(type, Format):
        return apply_sign(type, draw(min(max(top + 1, 1), type.width)), rng.draw_sign())
    precision = type.precision
    significand = draw(length := min(length or precision, precision)) << precision - length
    binade = max(min(top, type.emax) - type.emin, 1 - precision)
    rank = (binade << precision - 1) + significand if binade >= 0 else significand >> -binade
    return type.from_rank(min(rank, type.max_rank)) | type.sign_bit * rng.draw_bits(1)


def fill_remaining_operands(
    rng: SeededRandom, types: Sequence[Scalar], indices: Sequence[int], row: Operands
) -> Operands:
    """Return operands with `row` at `indices` and ordinary numbers at the other indices."""
    bits_by_index = dict(zip(indices, row, strict=True))
    return tuple(
        (
            bits_by_index[i]
            if i in bits_by_index
            else draw_encoding(rng, type, rng.draw_between(-2, 3))
        )
        for i, type in enumerate(types)
    )


def generate_random_cases(
    rng: SeededRandom, types: Sequence[Scalar], count: float
) -> ClassifiedInputs:
    """Return `count` cases of random bits and runs of bits.

    The operands are mostly close enough in magnitude to interact.
    """
    domains = [OperandDomain(type) for type in types]
    is_single_integer = len(types) == 1 and isinstance(types[0], Integer)

    def draw_leading_exponent(domain: OperandDomain, case_index: int) -> int:
        if is_single_integer or case_index % 4 == 3:
            return rng.draw_between(domain.low, domain.high)
        max_exponent = 3 if case_index % 2 else domain.precision // 2
        return rng.draw_between(-max_exponent, max_exponent)

    cases: ClassifiedInputs = {}
    for case_index in range(int(count)):
        runs = case_index % 3 > 0
        row = [
            draw_encoding(rng, domain.type, draw_leading_exponent(domain, case_index), runs)
            for domain in domains
        ]
        cases[tuple(row)] = "patterns" if runs else "random"
    return cases


@lru_cache(maxsize=256)
def generate_length_cases(type: Scalar, effort: float) -> ClassifiedInputs:
    """Return integers or subnormals of every bit length, one per normalization shift."""
    rng = SeededRandom("lengths", type)
    cases: ClassifiedInputs = {}
    if isinstance(type, Format):
        for length in select_evenly_spaced(range(1, type.precision), 128 * effort):
            cases[
                draw_encoding(rng, type, OperandDomain(type).low + length - 1, bool(length & 1)),
            ] = "subnormals"
        return cases
    for length in select_evenly_spaced(range(1, type.width + 1), 128 * effort):
        for sign in (1, -1):
            cases[
                apply_sign(type, rng.choose_item([1 << length - 1, (1 << length) - 1]), sign),
            ] = "lengths"
            if effort >= THOROUGH_EFFORT:
                cases[apply_sign(type, rng.draw_significand(length), sign),] = "lengths"
    return cases


@lru_cache(maxsize=256)
def generate_neighbour_cases(format: Format, effort: float) -> ClassifiedInputs:
    """Return pairs that are equal or nearly equal, for operations that compare operands."""
    rng, last = SeededRandom("neighbours", format), format.max_rank
    cases: ClassifiedInputs = {}

    def add_pair(kind: str, a: int, b: int, *signs: int) -> None:
        x, y = (format.from_rank(min(rank, last)) for rank in (a, b))
        cases[apply_sign(format, x, signs[0]), apply_sign(format, y, signs[1])] = (
            f"neighbours: {kind}"
        )

    ranks = [
        format.to_rank(bits)
        for bits in get_special_magnitudes(format)[1:]
        if format.to_rank(bits) <= last
    ]
    for rank in ranks:
        sign = rng.draw_sign()
        add_pair("equal", rank, rank, sign, sign)
        add_pair("opposite", rank, rank, sign, -sign)
        add_pair("adjacent", rank, rank - 1, sign, sign)
        add_pair("adjacent", rank - 1, rank, -sign, -sign)
    width = last.bit_length()
    words = [n for word in (16, 32, 64, 96) for n in (word - 1, word) if n < width]
    for bit in [0, *words, *select_evenly_spaced(range(width), 32 * effort)]:
        # One bit decides; the lower bits are equal, or all favour the opposite order.
        high = rng.draw_between(0, last) >> bit + 1 << bit + 1
        low = rng.draw_bits(bit)
        for sign, other in ((1, low), (-1, (1 << bit) - 1))[:: rng.draw_sign()]:
            pair = (high | 1 << bit | low, high | other)[:: rng.draw_sign()]
            add_pair("one bit decides", *pair, sign, sign)
    return cases


@lru_cache(maxsize=256)
def generate_integer_cases(format: Format, effort: float) -> ClassifiedInputs:
    """Return integers, half-integers and their neighbours, at every bit length."""
    rng = SeededRandom("integers", format)
    domain = OperandDomain(format)
    precision = format.precision
    cases: ClassifiedInputs = {}

    def add_cases(halves: int, sign: int, steps: Sequence[int]) -> None:
        if (bits := domain.encode(halves, -1)) is None:
            return
        description = "a half" if halves & 1 else "a whole number"
        for step in steps:
            rank = format.to_rank(bits) + step
            # Where no fraction is left, a neighbour is just another integer.
            if rank <= format.max_rank and (not step or halves >> precision - 1 == 0):
                position = ("just below ", "", "just above ")[step + 1]
                cases[apply_sign(format, format.from_rank(rank), sign),] = (
                    f"integers: {position}{description}"
                )

    for sign in (1, -1):
        for halves in (1, 2, 3, 5, 4):
            add_cases(halves, sign, (0, -1, 1) if halves < 4 else (0,))
        for halves in ((1 << precision) - 1, (1 << precision) - 3, (1 << precision + 1) - 2):
            add_cases(halves, sign, (0,))
        for halves in (1 << precision, (1 << precision) + 2):
            add_cases(halves, sign, (0,))
    words = [
        n for word in (32, 64) for n in (word - 1, word, precision - word - 1, precision - word)
    ]
    for length in [*words, *select_evenly_spaced(range(2, precision), 128 * effort)]:
        if 1 < length < precision:
            integer_part = rng.draw_significand(length)
            add_cases(2 * integer_part + 1, rng.draw_sign(), (0, rng.draw_sign()))
            add_cases(2 * integer_part, rng.draw_sign(), (rng.draw_sign(),))
    for length in select_evenly_spaced(range(precision, min(format.emax, 260) + 1), 24 * effort):
        cases[draw_encoding(rng, format, length),] = "integers: a whole number"
    return cases


@lru_cache(maxsize=1024)
def generate_limit_cases(type: Scalar, constant: Fraction) -> ClassifiedInputs:
    """Return the compared `constant` and its neighbours at one ulp, one half and one."""
    domain = OperandDomain(type)
    cases: ClassifiedInputs = {}
    for halves in (0, 1, -1, 2, -2):
        for bits in domain.list_neighbours(constant + Fraction(halves, 2)):
            cases[bits,] = "limits"
    for multiple in (-1, 2):
        for bits in domain.list_neighbours(multiple * (constant + (constant > 0)), 0):
            cases[bits,] = "limits"
    return cases


@lru_cache(maxsize=64)
def generate_exponent_cases(format: Format, type: Integer) -> ClassifiedInputs:
    """Return scale exponents that just cross the range, or that wrap when truncated."""
    rng, domain = SeededRandom("exponents", format, type), OperandDomain(format)
    cases: ClassifiedInputs = {}
    span, values = domain.high - domain.low, get_special_magnitudes(format)[1:6]
    near = [n + step for n in (domain.high, -domain.low, -format.emin, span) for step in (0, 1, 2)]
    wraps = [(1 << n) + step for n in (8, 15, 16, 31, 32, 40) for step in (-1, 0, 1)]
    for n in [*near, *wraps, 2 * span, 3 * domain.high + 1, SCALE_LIMIT, (1 << type.width - 1) - 1]:
        for sign in (1, -1):
            if (bits := OperandDomain(type).encode(sign * n)) is not None:
                crossing = format.from_rank(1) if sign > 0 else format.max_bits
                for value in (crossing, rng.choose_item(values))[n > span + 2 :]:
                    cases[apply_sign(format, value, rng.draw_sign()), bits] = (
                        "limits: of the exponent"
                    )
    return cases


@lru_cache(maxsize=64)
def generate_remainder_cases(format: Format, effort: float) -> ClassifiedInputs:
    """Return multiples of the divisor, their neighbours, and quotients of every length."""
    rng = SeededRandom("remainders", format)
    domain = OperandDomain(format)
    precision = format.precision

    def generate_rows() -> Iterator[tuple[str, Operands | None]]:
        for length in rng.repeat_items(range(1, precision), 96 * effort / precision):
            b, quotient = rng.draw_significand(length), rng.draw_significand(precision - length)
            exponent = rng.choose_item(
                [domain.low, -length, rng.draw_between(domain.low, domain.high - precision)]
            )
            for step in (0, 1, -1):
                values = [(rng.draw_sign() * n, exponent) for n in (b * quotient + step, b)]
                yield "beside a multiple" if step else "a multiple", encode_operands(
                    [domain] * 2, values
                )
        for gap in select_evenly_spaced(
            list_shift_counts(precision + 2, domain.high - domain.low), 240 * effort
        ):
            top = rng.draw_between(domain.low, domain.high - gap)
            yield "a long quotient", (
                draw_encoding(rng, format, top + gap),
                draw_encoding(rng, format, top),
            )

    return {row: f"remainders: {kind}" for kind, row in generate_rows() if row}
