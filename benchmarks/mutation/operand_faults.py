"""Faults in reading operands: subnormals, NaNs, special cases and integers."""

from collections.abc import Iterator
from itertools import product

from benchmarks.mutation.fault import (
    DIRECTED,
    EVEN,
    NEAREST,
    Fault,
    round_to_precision,
    truncate_value,
)
from benchmarks.mutation.unit import (
    ARITY,
    FINITE,
    INFINITE,
    QUIET,
    SIGNALING,
    SoftFloatUnit,
    get_leading_exponent,
)

from ulpspec.model.modes import IEEE_ROUNDINGS, INVALID, Rounding


def list_operand_faults(unit: SoftFloatUnit) -> Iterator[Fault]:
    """Yield the faults in how `unit` decodes and classifies its operands."""
    if unit.name not in ARITY:
        yield from _list_integer_faults(unit)
        return
    for operand_index in range(ARITY[unit.name]):
        yield from _list_subnormal_faults(unit, operand_index)
        yield from _list_nan_faults(unit, operand_index)
    yield from _list_special_case_faults(unit)


def _make_unpack_fault(kind, detail, operand_index, operand_class, applies, change):
    """Return a fault that reads an `operand_class` operand as `change(x)` if `applies(x)`."""

    def unpack_incorrectly(unit, original, position, bits):
        actual, sign, x = original(position, bits)
        if position == operand_index and actual == operand_class and applies(x):
            actual, x = change(x)
        return actual, sign, x

    return Fault(kind, f"{detail}, operand {operand_index}", "unpack", unpack_incorrectly)


def _list_subnormal_faults(unit, operand_index):
    emin = unit.source.emin

    def make_subnormal_fault(detail, applies, change):
        return _make_unpack_fault(
            "subnormal operand", detail, operand_index, FINITE, applies, change
        )

    def make_normalization_fault(shift):
        def double_value(x):
            return FINITE, (x[0], x[1] + 1)

        return make_subnormal_fault(
            f"shift {shift} miscounted",
            lambda x: emin - get_leading_exponent(x) == shift,
            double_value,
        )

    yield make_subnormal_fault(
        "read as zero", lambda x: get_leading_exponent(x) < emin, lambda x: (FINITE, (0, 0))
    )
    if unit.name != "fptrunc":  # all subnormals are equivalent in a narrower format
        yield from map(make_normalization_fault, range(1, unit.source.precision))


def _list_nan_faults(unit, operand_index):
    def make_classification_fault(detail, actual_class, reported_class, applies):
        return _make_unpack_fault(
            "NaN", detail, operand_index, actual_class, applies, lambda x: (reported_class, x)
        )

    def list_sign_faults(sign):
        yield make_classification_fault(
            f"sign {sign} never signals", SIGNALING, QUIET, lambda x: x[0] * sign > 0
        )
        yield make_classification_fault(
            f"sign {sign} always signals", QUIET, SIGNALING, lambda x: x[0] * sign > 0
        )

    def list_payload_faults(size):
        yield make_classification_fault(
            f"payload under {size}", SIGNALING, INFINITE, lambda x: abs(x[0]) < size
        )
        yield make_classification_fault(
            f"payload times {size}", SIGNALING, INFINITE, lambda x: x[0] % size == 0
        )

    for sign in (1, -1):
        yield from list_sign_faults(sign)
    for bits in (1, 8, 32, 64):
        if bits < unit.source.precision - 2:
            yield from list_payload_faults(1 << bits)


def _list_special_case_faults(unit):
    """Yield faults that each corrupt one entry of the table of special cases."""

    def make_non_nan_fault(entry):
        def flip_invalid_flag(unit, original, classes, signs, *values):
            bits, flags = original(classes, signs, *values)
            actual_entry = zip(classes, (not x[0] for x in values), signs, strict=True)
            return bits, flags ^ INVALID * (tuple(actual_entry) == entry)

        return Fault(
            "special case", f"(class, zero, sign) are {entry}", unit.name, flip_invalid_flag
        )

    def make_nan_fault(entry):
        def flip_invalid_flag(unit, original, classes):
            return None, original(classes)[1] ^ INVALID * (classes == entry)

        return Fault("NaN", f"classes are {entry}", "nan", flip_invalid_flag)

    classes = [(FINITE, True), (FINITE, False), (INFINITE, False)]
    signed = [(*operand_class, sign) for operand_class in classes for sign in (1, -1)]
    for index, entry in enumerate(product(signed, repeat=ARITY[unit.name])):
        yield make_non_nan_fault(entry).only((IEEE_ROUNDINGS[index % 5],))
    for entry in product((FINITE, INFINITE, QUIET, SIGNALING), repeat=ARITY[unit.name]):
        if max(entry) >= QUIET:
            yield make_nan_fault(entry)


def _list_integer_faults(unit):
    width, precision, emax = unit.source.width, unit.precision, unit.format.emax

    def make_conversion_fault(detail, change):
        return Fault(
            "integer", detail, "from_integer", lambda u, original, bits: original(change(bits))
        )

    def make_value_fault(value):
        return make_conversion_fault(f"{value:#x} gives zero", lambda bits: bits * (bits != value))

    def make_length_fault(length, detail, change):
        def round_incorrectly(unit, original, x):
            return original(change(x) if x[0].bit_length() == length else x)

        return Fault("integer", f"{detail} at length {length}", "round", round_incorrectly)

    def convert_zero_to_negative(unit, original, bits):
        return original(bits) if bits else unit.signed(-1, 0)

    def round_upper_word_first(unit, original, x):
        low = x[0] % (1 << width // 2)
        high, exponent = round_to_precision(unit, (x[0] - low, 0), precision)
        return original(((high << exponent if exponent > 0 else high >> -exponent) + low, 0))

    yield Fault(
        "zero sign",
        "of a difference",
        "from_integer",
        convert_zero_to_negative,
        (Rounding.DOWNWARD,),
    )
    yield from map(make_value_fault, (1, (1 << width) - 1, 1 << width - 1, (1 << width - 1) - 1))
    for length in range(1, min(width, emax + 1)):
        yield make_length_fault(length, "doubled", lambda x: (x[0], 1))
        for modes in (EVEN, DIRECTED) if length > precision + 1 else ():
            yield make_length_fault(length, "last bit lost", lambda x: truncate_value(x, 1)).only(
                modes
            )
    if unit.name == "uitofp" and precision + 1 < width <= emax:
        halved = make_conversion_fault(
            "halved without sticky", lambda bits: bits & ~(bits >> width - 1)
        )
        yield from halved.in_each(IEEE_ROUNDINGS)
    if precision < width // 2 and width <= emax:
        yield Fault(
            "double rounding", "of the upper word", "round", round_upper_word_first, NEAREST
        )
