"""Faults in each operation's own arithmetic."""

from collections.abc import Iterator
from itertools import product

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

from ulpspec.model.modes import IEEE_ROUNDINGS


def list_arithmetic_faults(unit: SoftFloatUnit) -> Iterator[Fault]:
    """Yield the faults in the arithmetic that is specific to the operation of `unit`."""
    if unit.name in ("fadd", "fma"):
        yield from _list_alignment_faults(unit)
        yield from _list_cancellation_faults(unit)
        yield from _list_adder_path_faults(unit)
    if unit.name in ("fmul", "fma"):
        yield from _list_product_faults(unit)
    if unit.name == "fma":
        yield from _list_unfused_faults(unit)
    if unit.name in ("fdiv", "sqrt"):
        yield from _list_iteration_faults(unit)


def _list_alignment_faults(unit):
    precision, span = unit.precision, unit.format.emax - unit.low

    def make_alignment_fault(detail, applies, change):
        """`change(small, leading)` alters the smaller term where `applies(distance)`."""

        def align_incorrectly(unit, original, small, leading):
            return original(
                change(small, leading) if applies(leading - get_leading_exponent(small)) else small,
                leading,
            )

        return Fault("alignment", detail, "align", align_incorrectly)

    def list_distance_faults(n):
        def drop_sticky_bit(small, leading):
            return truncate_value(small, leading - precision - 1)

        def drop_last_bit(small, leading):
            return truncate_value(small, get_leading_exponent(small) - precision + 2)

        yield make_alignment_fault(f"loses sticky at {n}", n.__eq__, drop_sticky_bit)
        if n < precision:
            yield make_alignment_fault(f"loses the last bit at {n}", n.__eq__, drop_last_bit)

    def list_long_shift_faults(n):
        def wrap_shift(small, leading):
            return small[0], small[1] + (leading - get_leading_exponent(small)) // n * n

        yield make_alignment_fault(f"shift modulo {n}", n.__le__, wrap_shift)
        dropped = make_alignment_fault(
            f"drops a term past {n}", n.__le__, lambda _, leading: (0, leading)
        )
        yield from dropped.in_each(IEEE_ROUNDINGS)

    def make_guard_bit_fault(count):
        def jam_low_bits(small, leading):
            exponent = leading - precision + 1 - count
            kept = truncate_value(small, exponent + 1)
            return (
                small
                if kept == small
                else (copy_sign(abs(kept[0]) | 1 << exponent - small[1], small[0]), small[1])
            )

        return make_alignment_fault(
            f"keeps {count} extra bits", (2 * precision).__gt__, jam_low_bits
        )

    for distance in sorted(
        {*range(3, (3 if unit.name == "fma" else 1) * precision + 8), *WORD_WIDTHS}
    ):
        if distance < span - 1:
            yield from list_distance_faults(distance)
    for word in WORD_WIDTHS:
        if word < span - 1:
            yield from list_long_shift_faults(word)
    yield from make_guard_bit_fault(1).in_each(IEEE_ROUNDINGS)
    yield from make_guard_bit_fault(2).in_each(NEAREST)  # two are enough for directed rounding


def _list_cancellation_faults(unit):
    def make_zero_sign_fault(signs):
        def flip_zero_sign(unit, original, *actual):
            return -original(*actual) if actual == signs else original(*actual)

        return Fault("zero sign", f"for terms of signs {signs}", "zero_sign", flip_zero_sign)

    def make_normalization_fault(cancelled_bits):
        def add_incorrectly(unit, original, x, y):
            total = original(x, y)
            return total[0], total[1] + (
                max(get_leading_exponent(x), get_leading_exponent(y)) - get_leading_exponent(total)
                == cancelled_bits
            )

        return Fault(
            "cancellation", f"of {cancelled_bits} bits is miscounted", "add", add_incorrectly
        )

    for signs in product((1, -1), repeat=2):
        yield from make_zero_sign_fault(signs).in_each(IEEE_ROUNDINGS)
    max_cancelled_bits = 2 * unit.precision - 2 if unit.name == "fma" else unit.precision
    yield from map(make_normalization_fault, range(1, max_cancelled_bits + 1))


def _list_adder_path_faults(unit):
    """Yield faults for each adder path, which has its own sticky bit and tie detection."""

    def make_path_fault(path, detail, change):
        def add_incorrectly(unit, original, x, y):
            total = original(x, y)
            taken = (
                x[0] * y[0] < 0,
                get_leading_exponent(total) - max(get_leading_exponent(x), get_leading_exponent(y)),
                get_leading_exponent(x) > get_leading_exponent(y),
            )
            return change(total, unit.ulp(total)) if total[0] and taken == path else total

        where = "(subtracts, growth, first is larger) are"
        return Fault("adder path", f"{detail} where {where} {path}", "add", add_incorrectly)

    def make_truncation_fault(path, depth):
        return make_path_fault(
            path, f"blind past {depth}", lambda x, ulp: truncate_value(x, ulp - depth)
        )

    def perturb_tie(x, ulp):
        return (
            (2 * x[0] + copy_sign(1, x[0]), x[1] - 1)
            if truncate_value(x, ulp - 1) == x and truncate_value(x, ulp) != x
            else x
        )

    def make_cancellation_fault(first):
        def add_incorrectly(unit, original, x, y):
            total = original(x, y)
            deep = (
                get_leading_exponent(x) - get_leading_exponent(y) == first
                and get_leading_exponent(x) - get_leading_exponent(total) > unit.precision - 3
            )
            return total[0], total[1] + deep

        return Fault("adder path", f"cancellation at distance {first}", "add", add_incorrectly)

    for subtracts, growth in ((False, 0), (False, 1), (True, 0), (True, -1)):
        for path in ((subtracts, growth, first) for first in (False, True)):
            yield from make_path_fault(path, "sees no tie", perturb_tie).in_each(
                EVEN, (False, True)
            )
            for depth in (1, 2, unit.precision // 2, unit.precision - 3):
                yield from map(make_truncation_fault(path, depth).only, (EVEN, DIRECTED))
    yield from map(make_cancellation_fault, (-1, 0, 1))


def _list_product_faults(unit):
    def make_product_fault(detail, multiply):
        return Fault("product", detail, "multiply", lambda unit, original, a, b: multiply(a, b))

    def make_truncation_fault(bits):
        return make_product_fault(f"lacks its last {bits} bits", lambda a, b: a * b >> bits << bits)

    def make_partial_product_fault(bits):
        size = 1 << bits
        return make_product_fault(
            f"omits {bits} by {bits} bits", lambda a, b: a * b - a % size * (b % size)
        )

    def make_carry_fault(limb, shift):
        def multiply(a, b):
            a, b, size = a << shift, b << shift, 1 << limb
            middle = a * (b >> limb) % size + (a >> limb) * b % size
            return a * b - (middle >> limb << 2 * limb) >> 2 * shift

        return make_product_fault(
            f"drops a carry of {limb}-bit limbs, shifted by {shift}", multiply
        )

    yield from map(make_truncation_fault, range(1, unit.precision))
    yield from map(make_partial_product_fault, range(1, unit.precision))
    # Significands lie at either end of their words.
    for limb, shift in product((8, 16, 32, 64), (0, -unit.precision % 16)):
        if shift < limb < unit.precision:
            yield make_carry_fault(limb, shift)


def _list_unfused_faults(unit):
    precision = unit.precision

    def make_product_fault(detail, change):
        return Fault(
            "unfused", detail, "product", lambda u, original, x, y: change(u, original(x, y))
        )

    def make_rounded_product_fault(bits):
        return make_product_fault(
            f"the product has {bits} bits", lambda unit, x: round_to_precision(unit, x, bits)
        )

    def overflow_product(unit, x):
        return x[0], x[1] + 9 * (get_leading_exponent(x) > unit.format.emax)

    nearby_precisions = (
        precision,
        precision + 1,
        precision + 3,
        2 * precision - 2,
        2 * precision - 1,
    )
    for bits in sorted({*nearby_precisions, 53, 64, 128}):
        if precision <= bits < 2 * precision:
            yield from make_rounded_product_fault(bits).in_each(IEEE_ROUNDINGS)
    yield from make_product_fault("the product overflows", overflow_product).in_each(IEEE_ROUNDINGS)
    underflowing = make_product_fault(
        "the product underflows", lambda unit, x: truncate_value(x, unit.low - 3)
    )
    yield from map(underflowing.only, (EVEN, DIRECTED))


def _list_iteration_faults(unit):
    precision, divides = unit.precision, unit.name == "fdiv"
    step = "divide" if divides else "root"

    def make_accuracy_fault(depth, sign):
        def add_error(unit, original, *arguments):
            result = original(*arguments)
            return result + (sign << result.bit_length() - precision - depth) * (result & 1)

        return Fault("iteration", f"errs by {sign} * 2**-{depth} ulp", step, add_error)

    def make_remainder_fault(detail, is_detected):
        def drop_remainder(unit, original, a, *others):
            result = original(a, *others)
            shift = result.bit_length() - precision - 1
            kept, extra = result >> shift, others[-1] - shift
            remainder = (
                (a << extra) - kept * others[0] if divides else (a << 2 * extra) - kept * kept
            )
            return result if is_detected(remainder) else kept << shift

        return Fault("iteration", f"sees {detail} of the remainder", step, drop_remainder)

    def list_remainder_faults(bits):
        yield make_remainder_fault(
            f"only the last {bits} bits", lambda remainder: remainder % (1 << bits)
        )
        yield make_remainder_fault(
            f"all but the last {bits} bits", lambda remainder: remainder >> bits
        )

    # No quotient or root comes closer than this to a number that it does not equal.
    depths = range(2, precision if divides else precision - 2)
    for depth, sign, modes in product(depths, (1, -1), (NEAREST, DIRECTED)):
        yield make_accuracy_fault(depth, sign).only(modes)
    for bits in (8, 16, 32, 64):
        if bits < precision - 2:
            yield from list_remainder_faults(bits)
