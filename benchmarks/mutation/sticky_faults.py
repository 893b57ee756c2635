"""Faults that drop one bit from the sticky bit. The guard bit has depth 1."""

from collections.abc import Iterator

from benchmarks.mutation.fault import Fault
from benchmarks.mutation.rounding_faults import make_ignored_bit_fault
from benchmarks.mutation.unit import SoftFloatUnit, copy_sign, get_leading_exponent

from ulpspec.model.modes import IEEE_ROUNDINGS
from ulpspec.model.types import Format


def list_sticky_faults(unit: SoftFloatUnit, max_depth: int) -> Iterator[Fault]:
    """Yield faults that each omit one bit from the sticky bit of `unit`.

    `max_depth` is the depth of the last bit of a normal result, ignoring long alignment shifts.
    Each fault is confined to one rounding mode, which cycles with the depth.
    """
    precision, source = unit.precision, unit.source
    normal_depth = 0 if unit.name in ("fdiv", "sqrt") else max_depth
    if unit.name in ("fadd", "fma"):
        bound = (3 if unit.name == "fadd" else 4) * precision + 8
        normal_depth = 1 + min(bound, unit.format.emax - precision - unit.low)
    subnormal_depth = 0
    if unit.name in ("fmul", "fdiv", "fma", "fptrunc") and isinstance(source, Format):
        lowest = source.emin - source.precision + 1
        available = unit.low - lowest if unit.name == "fptrunc" else source.emax
        subnormal_depth = min(max(2 * precision, source.precision) + 9, available)
    for depth in range(2, max(normal_depth, subnormal_depth) + 1):
        mode = (IEEE_ROUNDINGS[depth % len(IEEE_ROUNDINGS)],)
        yield make_ignored_bit_fault(depth)._replace(kind="sticky depth", modes=mode)
        if depth <= subnormal_depth:
            yield make_ignored_bit_fault(depth)._replace(kind="sticky depth", subnormal=True)
        if depth <= normal_depth and unit.name in ("fadd", "fma"):
            yield from (_make_aligned_bit_fault(depth, sub).only(mode) for sub in (False, True))


def _make_aligned_bit_fault(depth: int, subtracts: bool) -> Fault:
    """Return a fault that clears the smaller term's bit `depth` bits below the larger's ulp."""

    def add_incorrectly(unit, add, x, y):
        large, small = (x, y) if get_leading_exponent(x) >= get_leading_exponent(y) else (y, x)
        index = unit.ulp(large) - depth - small[1]
        if (x[0] * y[0] < 0) != subtracts or not 0 <= index < small[0].bit_length():
            return add(x, y)
        mantissa = copy_sign(abs(small[0]) & ~(1 << index), small[0])
        return add(large, (mantissa, small[1])) if mantissa else large

    effect = "subtraction" if subtracts else "addition"
    return Fault("sticky depth", f"aligned bit {depth} is lost in {effect}", "add", add_incorrectly)
