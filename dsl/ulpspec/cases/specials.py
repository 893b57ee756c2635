"""The special values of each type, and their combinations over the operands."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import combinations, product

from ulpspec.cases.operand_domains import ClassifiedInputs, OperandDomain, Operands, apply_sign
from ulpspec.cases.seeded_random import SeededRandom
from ulpspec.model.types import Format, Scalar

QUIET, SIGNALLING = "quiet NaN", "signalling NaN"
_CATEGORY_ORDER = [SIGNALLING, QUIET, "infinity", "zero", "subnormal", "largest"]


@cache
def get_special_magnitudes(type: Scalar) -> tuple[int, ...]:
    """Return the encodings of zero, one and the range limits of `type`."""
    if not isinstance(type, Format):
        top = 1 << type.width - 1
        return tuple(dict.fromkeys(n % (2 * top) for n in (0, 1, 2, top - 1, top)))
    one = 1 << type.precision - 1
    ends = [type.from_rank(rank) for rank in (1, one - 1, one, type.max_rank)]
    values = [0, *OperandDomain(type).list_neighbours(1, 0), *ends, type.inf_bits]
    return tuple(dict.fromkeys(bits for bits in values if bits is not None))


@cache
def get_nan_encodings(type: Scalar) -> tuple[int, ...]:
    """Return the plain quiet and signalling NaNs, then payloads at each end and word."""
    if not isinstance(type, Format) or type.nan_bits is None:
        return ()
    quiet, infinity = type.quiet_bit, type.inf_bits or 0
    words = [1 << n for n in (32, 63, 64) if 1 << n < quiet]
    payloads = [quiet, 1, quiet >> 1, 2 * quiet - 1, quiet | 1, quiet - 1, *words]
    return tuple(dict.fromkeys(infinity | p for p in payloads if p)) if quiet else (type.nan_bits,)


def get_value_category(type: Scalar, bits: int) -> str:
    """Return the category of the value `bits`, such as "zero" or "subnormal"."""
    if not isinstance(type, Format):
        return "normal" if bits else "zero"
    rank, last = type.to_rank(bits), type.max_rank
    if rank > last or bits == type.nan_bits:
        if bits & ~type.sign_bit == type.inf_bits:
            return "infinity"
        return SIGNALLING if type.quiet_bit & ~bits else QUIET
    if rank < 1 << type.precision - 1:
        return "subnormal" if rank else "zero"
    return "largest" if rank == last else "normal"


@cache
def get_special_values(type: Scalar) -> dict[int, str]:
    """Return every special value of `type`, with both signs, mapped to its category."""
    values = (
        apply_sign(type, bits, s)
        for bits in get_special_magnitudes(type) + get_nan_encodings(type)
        for s in (1, -1)
    )
    return {bits: get_value_category(type, bits) for bits in values}


@cache
def _format_kind(categories: frozenset[str]) -> str:
    return "specials: " + (
        " and ".join([c for c in _CATEGORY_ORDER if c in categories][:2]) or "normal"
    )


@lru_cache(maxsize=512)
def generate_special_cases(types: tuple[Scalar, ...], effort: float) -> ClassifiedInputs:
    """Return combinations of special values for operands of `types`."""
    rng, pools = SeededRandom("specials", *types), [get_special_values(type) for type in types]
    if len(types) == 1:
        rows: Iterator[Operands] = ((bits,) for bits in pools[0])
    else:
        rows = (
            _generate_cross_product(rng, types, effort)
            if len(types) <= 3
            else _generate_sparse_combinations(rng, types)
        )
    return {row: _format_kind(frozenset(map(dict.__getitem__, pools, row))) for row in rows}


def _group_equivalent_values(type: Scalar) -> list[list[int]]:
    """Return groups of values that IEEE 754's special-case rules do not distinguish."""
    groups: dict[object, list[int]] = {}
    for bits, name in get_special_values(type).items():
        sign = None if name in (QUIET, SIGNALLING) else bits >> type.width - 1
        groups.setdefault((name if name in _CATEGORY_ORDER[:4] else "", sign), []).append(bits)
    return list(groups.values())


def _generate_cross_product(
    rng: SeededRandom, types: Sequence[Scalar], effort: float
) -> Iterator[Operands]:
    ternary = len(types) > 2
    classes = list(product(*map(_group_equivalent_values, types)))
    for groups in rng.repeat_items(classes, min(2 * effort, 1) if ternary else 1):
        # The simplest member is drawn half the time, to keep the tests readable.
        yield tuple([group[0] if rng.draw_bits(1) else rng.choose_item(group) for group in groups])
    signs = [(1, 1, 1), (1, 1, -1)] if ternary else list(product((1, -1), repeat=2))
    rows = list(product(product(*map(get_special_magnitudes, types)), signs))
    for row, pattern in rng.repeat_items(rows, min(effort, 1)):
        if ternary:
            first, second = rng.draw_sign(), rng.draw_sign()
            pattern = first, second, first * second * pattern[2]
        yield tuple(map(apply_sign, types, row, pattern))
    for index, type in enumerate(types):
        for bits, sign in rng.repeat_items(
            list(product(get_nan_encodings(type), (1, -1))), min(4 * effort, 1)
        ):
            others = [
                apply_sign(t, rng.choose_item(get_special_magnitudes(t)[:3]), rng.draw_sign())
                for t in types
            ]
            yield (*others[:index], apply_sign(type, bits, sign), *others[index + 1 :])


def _generate_sparse_combinations(rng: SeededRandom, types: Sequence[Scalar]) -> Iterator[Operands]:
    """Yield special values in all operands, in one, and in two.

    Used where there are too many operands for a cross product.
    """
    groups, count = [_group_equivalent_values(type) for type in types], len(types)
    ones = [get_special_magnitudes(type)[1] for type in types]
    for n in range(8):
        yield tuple(operand_groups[n % len(operand_groups)][0] for operand_groups in groups)
    single = [(index, group) for index in range(count) for group in groups[index]]
    for index, group in rng.repeat_items(single, min(48 / len(single), 1)):
        yield (*ones[:index], rng.choose_item(group), *ones[index + 1 :])
    pairs = list(combinations(range(count), 2))
    for pair in rng.repeat_items(pairs, 32 / len(pairs)):
        defaults = rng.choose_item([ones, [apply_sign(type, 0, -1) for type in types]])
        yield tuple(
            rng.choose_item(rng.choose_item(groups[i])) if i in pair else defaults[i]
            for i in range(count)
        )
