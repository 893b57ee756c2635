"""Faults in the final rounding step of every operation."""

from collections.abc import Iterator
from copy import copy

from benchmarks.mutation.fault import (
    DIRECTED,
    EVEN,
    NEAREST,
    WORD_WIDTHS,
    Fault,
    round_to_precision,
    truncate_value,
)
from benchmarks.mutation.unit import SoftFloatUnit, copy_sign, get_leading_exponent

from ulpspec.model.modes import IEEE_ROUNDINGS, INEXACT, OVERFLOW, UNDERFLOW, Rounding
from ulpspec.model.types import Format

WIDER_PRECISIONS = (24, 32, 53, 64, 106, 113, 128, 237)
BOOLEANS = (False, True)


def make_pre_rounding_fault(kind, detail, change):
    """Return a fault in which `change(unit, x)` alters the exact result."""

    def round_incorrectly(unit, original, x):
        changed = change(unit, x)
        return original(changed) if changed[0] else unit.signed(x[0], 0)

    return Fault(kind, detail, "round", round_incorrectly)


def make_post_rounding_fault(kind, detail, applies, change):
    """Return a fault in which `change(unit, magnitude, flags)` alters the result and flags.

    It takes effect only if `applies(unit, x, magnitude, flags)`.
    """

    def round_incorrectly(unit, original, x):
        bits, flags = original(x)
        magnitude = bits & ~unit.format.sign_bit
        if applies(unit, x, magnitude, flags):
            return unit.signed(x[0], *change(unit, magnitude, flags))
        return bits, flags

    return Fault(kind, detail, "round", round_incorrectly)


def make_flag_fault(kind, detail, flag, applies):
    """Return a fault that inverts `flag` if `applies(unit, x, magnitude, flags)`."""
    return make_post_rounding_fault(
        kind, detail, applies, lambda _, bits, flags: (bits, flags ^ flag)
    )


def make_lost_sticky_fault(depth):
    """Return a fault that ignores all bits more than `depth` bits below the ulp."""

    def drop_low_bits(unit, x):
        return truncate_value(x, unit.ulp(x) - depth)

    return make_pre_rounding_fault("sticky bit", f"blind past depth {depth}", drop_low_bits)


def make_ignored_bit_fault(depth):
    """Return a fault that ignores the bit that lies `depth` bits below the ulp."""

    def clear_bit(unit, x):
        bit_index = unit.ulp(x) - depth - x[1]
        return (copy_sign(abs(x[0]) & ~(1 << bit_index), x[0]), x[1]) if bit_index >= 0 else x

    return make_pre_rounding_fault("sticky bit", f"blind at depth {depth}", clear_bit)


def make_double_rounding_fault(bits):
    """Return a fault that first rounds to a precision of `bits`."""
    return make_pre_rounding_fault(
        "double rounding", f"via {bits} bits", lambda u, x: round_to_precision(u, x, bits)
    )


def make_rounding_rule_fault(detail, applies):
    """Return a fault that inverts the round-up decision if `applies(odd, remainder, half)`."""

    def invert_decision(unit, original, sign, kept, remainder, half):
        return original(sign, kept, remainder, half) ^ applies(kept & 1, remainder, half)

    return Fault("rounding rule", detail, "goes_up", invert_decision)


def make_subnormal_shift_fault(detail, change):
    """Return a fault in which `change(x, shift)` alters the exact result.

    `shift` is the number of binades by which the result lies below the normal range.
    """
    return make_pre_rounding_fault(
        "subnormal shift",
        detail,
        lambda unit, x: change(x, max(unit.format.emin - get_leading_exponent(x), 0)),
    )


def list_rounding_faults(unit: SoftFloatUnit, max_depth: int) -> Iterator[Fault]:
    """Yield the rounding faults of `unit`.

    `max_depth` is how far below the ulp an isolated bit of an exact result can lie.
    """
    name, precision, source = unit.name, unit.precision, unit.source
    iterates, underflows = name in ("fdiv", "sqrt"), name in ("fmul", "fdiv", "fma", "fptrunc")
    signs, ranges = BOOLEANS[: 1 + (name not in ("sqrt", "uitofp"))], BOOLEANS[: 1 + underflows]
    if not max_depth:
        return
    for depth in range(1, max_depth):
        yield make_lost_sticky_fault(depth).only(EVEN if depth & 1 else DIRECTED)
        if not iterates:
            yield make_ignored_bit_fault(depth + 1)
    for depth in sorted({1, 2, max_depth // 2, max_depth - 1}):
        yield from make_lost_sticky_fault(depth).in_each(IEEE_ROUNDINGS, signs, ranges)
    for bits in sorted({*(precision + n for n in (1, 2, 3, 8)), *WIDER_PRECISIONS}):
        if precision < bits < precision + max_depth - 1:
            yield from make_double_rounding_fault(bits).in_each(NEAREST, signs, ranges)
    for fault in (
        make_rounding_rule_fault("below a tie", lambda odd, remainder, half: 0 < remainder < half),
        make_rounding_rule_fault("above a tie", lambda odd, remainder, half: remainder > half),
        make_flag_fault(
            "flags", "inexact when exact", INEXACT, lambda u, x, bits, flags: not flags
        ),
    ):
        yield from fault.in_each(IEEE_ROUNDINGS, signs, ranges)
    for fault in (
        make_rounding_rule_fault(
            "even ties", lambda odd, remainder, half: remainder == half and not odd
        ),
        make_rounding_rule_fault(
            "odd ties", lambda odd, remainder, half: remainder == half and odd
        ),
    ):
        # No root is a tie, and a quotient is one only when it is subnormal.
        yield from fault.in_each(IEEE_ROUNDINGS, signs, ranges[iterates:])
    if not iterates:
        yield from _list_carry_faults(signs)
    if name != "sqrt" and (isinstance(source, Format) or unit.format.emax < source.width - 1):
        yield from _list_overflow_faults(name, signs)
    if underflows or name == "fadd":
        yield make_post_rounding_fault(
            "underflow", "flushes", _is_tiny, lambda u, bits, flags: (0, flags)
        )
        yield make_flag_fault(
            "flags",
            "underflow when exact",
            UNDERFLOW,
            lambda u, x, bits, flags: u.tiny(x) and not flags,
        )
    if underflows:
        yield from _list_tininess_faults(name)
        yield from _list_underflow_faults(unit)


def _is_tiny(unit, x, bits, flags):
    return unit.tiny(x)


def _list_carry_faults(signs):
    def has_carry(unit, x, bits, flags):
        return flags == INEXACT and bits >> unit.precision - 1 > max(
            get_leading_exponent(x) + unit.format.bias, 1
        )

    def halve_result(unit, bits, flags):
        return bits - (1 << unit.precision - 1), flags

    yield make_post_rounding_fault("carry", "misses the exponent", has_carry, halve_result)
    not_taken = make_post_rounding_fault(
        "carry", "not taken", has_carry, lambda u, bits, f: (bits - 1, f)
    )
    yield from not_taken.in_each(NEAREST, signs)
    yield not_taken.only(DIRECTED)


def _list_overflow_faults(name, signs):
    def has_overflow(unit, x, bits, flags):
        return flags & OVERFLOW

    def swap_max_and_infinity(unit, bits, flags):
        return 2 * unit.format.max_bits + 1 - bits, flags

    def is_max_finite(unit, x, bits, flags):
        return bits == unit.format.max_bits and not flags & OVERFLOW

    def is_next_power_of_two(unit, x, bits, flags):
        return get_leading_exponent(x) == unit.format.emax + 1 and x[0].bit_count() == 1

    def is_overflow_by_rounding(unit, x, bits, flags):
        return flags & OVERFLOW and get_leading_exponent(x) == unit.format.emax

    def is_at_threshold(unit, x, bits, flags):
        return (
            is_overflow_by_rounding(unit, x, bits, flags)
            and not unit.shorten(x, unit.ulp(x) - 1)[1]
        )

    def exceeds_max_finite(unit, x, bits, flags):
        all_ones = truncate_value(x, unit.ulp(x))[0].bit_count() == unit.precision
        return is_max_finite(unit, x, bits, flags) and flags and all_ones

    for fault in (
        make_post_rounding_fault(
            "overflow", "gives the other bound", has_overflow, swap_max_and_infinity
        ),
        make_flag_fault("overflow", "lacks inexact", INEXACT, has_overflow),
        make_flag_fault("overflow", "at the largest number", OVERFLOW, is_max_finite),
        make_flag_fault(
            "overflow", "missed at the next power of two", OVERFLOW, is_next_power_of_two
        ),
    ):
        yield from fault.in_each(IEEE_ROUNDINGS, signs)
    if name == "fdiv":
        return  # no quotient lies between the largest number and the next power of two
    late = make_flag_fault(
        "overflow", "missed when rounding causes it", OVERFLOW, is_overflow_by_rounding
    )
    early = make_flag_fault("overflow", "judged before rounding", OVERFLOW, exceeds_max_finite)
    yield late.only(DIRECTED)
    yield from late.in_each(NEAREST, signs)
    yield from early.in_each((*NEAREST, Rounding.TOWARD_ZERO), signs)
    yield from make_flag_fault("overflow", "missed at the tie", OVERFLOW, is_at_threshold).in_each(
        NEAREST, signs
    )


def _list_tininess_faults(name):
    def apply_other_rule(unit, original, x):
        other = copy(unit)
        other.tiny_before = not unit.tiny_before
        return SoftFloatUnit.tiny(other, x)

    def is_rounded_to_normal(unit, x, bits, flags):
        return flags & UNDERFLOW and bits >> unit.precision - 1

    def is_in_lowest_binade(unit, x, bits, flags):
        return flags and get_leading_exponent(x) == unit.format.emin

    faults = [
        make_flag_fault("tininess", "by the delivered result", UNDERFLOW, is_rounded_to_normal)
    ]
    if name != "fdiv":  # no quotient is close enough to the smallest normal number
        faults.append(Fault("tininess", "by the other rule", "tiny", apply_other_rule))
    for fault in faults:
        yield from fault.in_each(NEAREST, BOOLEANS)
        yield from fault.in_each(DIRECTED[1:])
    yield make_flag_fault("tininess", "a binade too high", UNDERFLOW, is_in_lowest_binade)
    yield make_flag_fault(
        "flags", "no underflow at zero", UNDERFLOW, lambda u, x, bits, flags: not bits
    )


def _list_underflow_faults(unit):
    precision, low = unit.precision, unit.low

    def drop_zero_sign(unit, original, sign, bits, flags=0):
        return original(sign if bits or not flags else 1, bits, flags)

    def make_tie_fault(halves):
        def is_tie(unit, x, bits, flags):
            return unit.shorten(x, low - 1) == (halves, False)

        return make_post_rounding_fault(
            "underflow", f"tie at {halves}/2", is_tie, lambda u, b, f: (b ^ 1, f)
        )

    def make_shift_sticky_fault(shift):
        def drop_sticky_bit(x, actual):
            return truncate_value(x, low - 1) if actual == shift else x

        return make_subnormal_shift_fault(f"loses sticky at {shift}", drop_sticky_bit)

    def list_shift_wraparound_faults(count):
        yield make_subnormal_shift_fault(
            f"modulo {count}", lambda x, n: (x[0], x[1] + n // count * count)
        )
        yield make_subnormal_shift_fault(
            f"none at {count}", lambda x, n: (x[0], x[1] + n * (n == count))
        )

    lost_sign = Fault("zero sign", "lost in underflow", "signed", drop_zero_sign)
    yield from lost_sign.in_each((*NEAREST, Rounding.TOWARD_ZERO, Rounding.UPWARD))
    for fault in (make_double_rounding_fault(precision), make_tie_fault(1), make_tie_fault(3)):
        yield from fault.in_each(NEAREST, BOOLEANS, [True])
    for shift in range(1, precision + 8):
        yield make_shift_sticky_fault(shift).only(EVEN if shift <= precision else DIRECTED)
    max_shift = unit.format.emin - unit.source.emin if unit.name == "fptrunc" else -unit.format.emin
    for count in WORD_WIDTHS:
        if precision + 2 < count < max_shift:
            yield from list_shift_wraparound_faults(count)
