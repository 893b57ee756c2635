"""At every sticky-bit depth, some case's result depends on that single bit.

The model uses only integers and bit patterns. Depth 1 is the bit below the guard bit. A value is a
signed mantissa and an exponent.
"""

from collections import defaultdict
from functools import cache
from itertools import combinations

import pytest

from support import write_spec
from ulpspec.api import load_catalogue
from ulpspec.cases import Size, generate_cases
from ulpspec.model.modes import IEEE_ROUNDINGS, Rounding

FORMATS = ["f16", "bf16", "f32", "f64", "f80", "f128"]
NARROWINGS = [f"fptrunc.{a}.{b}" for a, b in combinations(FORMATS, 2) if b != "bf16"]
SUMS = [f"{stem}.{suffix}" for stem in ("fadd", "fsub", "fma") for suffix in FORMATS]
SCALINGS = [f"ldexp.{suffix}.i32" for suffix in FORMATS]
PRODUCTS = [f"{stem}.{suffix}" for stem in ("fmul", "fdiv") for suffix in FORMATS]
FROM_INTEGERS = [
    f"{stem}.{suffix}.{integer}"
    for stem in ("sitofp", "uitofp")
    for suffix in FORMATS
    for integer in ("i32", "i64", "i128")
]


@pytest.fixture(scope="module")
def operations(catalogue):
    return {operation.name: operation for operation in catalogue.subjects}


def get_lowest_exponent(format):
    return format.emin - format.precision + 1


def get_exponent(value):
    return value[0].bit_length() + value[1] - 1


def decode_float(format, bits):
    """Return `bits` as (mantissa, exponent), or None for infinity, NaN or an x87 unnormal."""
    biased, mantissa = divmod(bits & ~format.sign_bit, 1 << format.fraction_bits)
    leading_one = bool(biased) << format.precision - 1
    if biased > 2 * format.bias or (format.explicit_one and mantissa < leading_one):
        return None
    sign = -1 if bits & format.sign_bit else 1
    return sign * (mantissa | leading_one), max(biased - 1, 0) + get_lowest_exponent(format)


def compute_terms(operation, row):
    """Return the terms that sum to the exact result; [] if it has no finite binary form."""
    stem, source = operation.name.partition(".")[0], operation.inputs[0]
    if stem.endswith("itofp"):
        return [(source.to_signed(row[0]) if stem == "sitofp" else row[0], 0)]
    values = [decode_float(source, bits) for bits in row[: 1 if stem == "ldexp" else 3]]
    if None in values:
        return []
    (a, a_exponent), (b, b_exponent) = values[0], values[min(1, len(values) - 1)]
    match stem:
        case "fsub":
            return [values[0], (-b, b_exponent)]
        case "fmul" | "fma":
            return [(a * b, a_exponent + b_exponent), *values[2:]]
        case "fdiv":
            shift = b.bit_length()
            exact = b and (a << shift) % b == 0
            return [((a << shift) // b, a_exponent - b_exponent - shift)] if exact else []
        case "ldexp":
            return [(a, a_exponent + operation.inputs[1].to_signed(row[1]))]
    return values


def add_terms(terms):
    exponent = min(term[1] for term in terms)
    return sum(mantissa << term_exponent - exponent for mantissa, term_exponent in terms), exponent


def round_value(value, ulp_exponent, mode):
    """Return the magnitude of `value` in ulps, rounded in `mode`, and the inexact flag."""
    shift = max(ulp_exponent - value[1], 1)
    significand, remainder = divmod(abs(value[0]) << shift - ulp_exponent + value[1], 1 << shift)
    half = 1 << shift - 1
    increment = {
        Rounding.NEAREST: remainder > half or (remainder == half and significand & 1),
        Rounding.NEAREST_AWAY: remainder >= half,
        Rounding.UPWARD: remainder and value[0] > 0,
        Rounding.DOWNWARD: remainder and value[0] < 0,
        Rounding.TOWARD_ZERO: False,
    }[mode]
    return significand + bool(increment), remainder > 0


def clear_lowest_bit(value):
    """Return `value` without its lowest set bit, and the exponent of that bit."""
    mantissa, exponent = value
    bit = mantissa & -mantissa
    return (mantissa - (bit if mantissa > 0 else -bit), exponent), exponent + bit.bit_length() - 1


@cache
def measure_depths(operation):
    """Map (mode or "value", location of the lost bit) to the depths that detect the loss."""
    (format,), depths = operation.outputs, defaultdict(set)
    for mode in IEEE_ROUNDINGS:
        for case in generate_cases(operation, mode, Size.DEFAULT):
            terms = [term for term in compute_terms(operation, case.operands) if term[0]]
            if not terms or not (exact := add_terms(terms))[0]:
                continue
            exponent = get_exponent(exact)
            if not format.emin - 1000 < exponent <= format.emax:
                continue
            ulp_exponent = max(exponent, format.emin) - format.precision + 1
            locations = ["result", "subnormal" if exponent < format.emin else "normal"]
            faults = []
            if len(terms) == 2 and exponent >= format.emin:
                small, large = sorted(terms, key=get_exponent)
                path = "subtract" if small[0] * large[0] < 0 else "add"
                path += f" {exponent - get_exponent(large):+}"
                locations.append(f"result, {path}")
                cleared, bit_exponent = clear_lowest_bit(small)
                faults.append(([f"term, {path}"], add_terms([large, cleared]), bit_exponent))
            faults.append((locations, *clear_lowest_bit(exact)))
            expected = round_value(exact, ulp_exponent, mode)
            for locations, faulty, bit_exponent in faults:
                actual = round_value(faulty, ulp_exponent, mode)
                for location in locations if actual != expected else ():
                    for key in (mode, "value")[: 1 + (actual[0] != expected[0])]:
                        depths[key, location].add(ulp_exponent - 1 - bit_exponent)
    return depths


def get_max_depths(operation):
    """Return the required depths for normal and for subnormal results of `operation`."""
    stem = operation.name.partition(".")[0]
    source = operation.inputs[0]
    (format,) = operation.outputs
    precision, lowest = format.precision, get_lowest_exponent(format)
    if stem.endswith("itofp"):
        return min(source.width - (stem == "sitofp"), format.emax + 1) - precision - 1, 0
    underflow = max(2 * precision, source.precision) + 8
    if stem == "fptrunc":
        available = lowest - 1 - get_lowest_exponent(source)
        return source.precision - precision - 1, min(underflow, available)
    span = format.emax - precision - lowest
    return {
        "fadd": (min(3 * precision + 8, span), 0),
        "fsub": (min(3 * precision + 8, span), 0),
        "fma": (min(4 * precision + 8, span), min(underflow, -lowest - 1)),
        "fmul": (precision - 1, min(underflow, -lowest - 1)),
        "fdiv": (0, min(underflow, format.emax - 1)),
        "ldexp": (0, underflow),
    }[stem]


def find_missing_depths(operation, requirements):
    depths = measure_depths(operation)
    missing = {key: set(range(1, bound + 1)) - depths[key] for key, bound in requirements.items()}
    return {key: sorted(values) for key, values in missing.items() if values}


@pytest.mark.parametrize("name", SUMS + PRODUCTS + NARROWINGS + SCALINGS + FROM_INTEGERS)
def test_every_result_sticky_depth_is_covered_in_every_mode(operations, name):
    operation = operations[name]
    normal, subnormal = get_max_depths(operation)
    requirements = {(mode, "result"): max(normal, subnormal) for mode in IEEE_ROUNDINGS}
    requirements |= {("value", "normal"): normal, ("value", "subnormal"): subnormal}
    assert find_missing_depths(operation, requirements) == {}


@pytest.mark.parametrize("name", SUMS)
def test_every_sticky_depth_is_covered_on_every_adder_path(operations, name):
    operation = operations[name]
    (bound, _), (format,) = get_max_depths(operation), operation.outputs
    requirements = {
        (mode, location): bound
        for mode in (*IEEE_ROUNDINGS, "value")
        for location in ("term, add +0", "term, subtract +0")
    }
    # The power of two above the largest binade is not an operand, which can cost one depth.
    requirements["value", "term, subtract -1"] = bound - (format.width == 16)
    for path in ("add +1", "subtract +0", "subtract -1"):
        requirements["value", f"result, {path}"] = format.precision - 1
    assert find_missing_depths(operation, requirements) == {}


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    ("stem", "fixed_mode", "reports_inexact"),
    [
        ("rint", None, True),
        ("lrint.i32", None, True),
        ("llround.i64", Rounding.NEAREST_AWAY, True),
        ("fptosi.i8", Rounding.TOWARD_ZERO, True),
        ("fptoui.i64", Rounding.TOWARD_ZERO, True),
        ("nearbyint", Rounding.UPWARD, False),
        ("floor", Rounding.DOWNWARD, False),
        ("ceil", Rounding.UPWARD, False),
        ("roundeven", Rounding.NEAREST, False),
    ],
)
def test_every_fraction_bit_affects_some_rounding_to_integer(
    operations, stem, fixed_mode, reports_inexact, suffix
):
    operation = operations[f"{stem}.{suffix}"]
    (format,) = operation.inputs
    bound = format.precision + 8 if reports_inexact else format.precision - 1
    for mode in [fixed_mode] if fixed_mode else IEEE_ROUNDINGS:
        depths = set()
        for case in generate_cases(operation, mode, Size.DEFAULT):
            value = decode_float(format, case.operands[0])
            if value and value[0] and -1000 < get_exponent(value) < 7:
                cleared, bit_exponent = clear_lowest_bit(value)
                expected, actual = (round_value(x, 0, mode) for x in (value, cleared))
                if expected[: 1 + reports_inexact] != actual[: 1 + reports_inexact]:
                    depths.add(-1 - bit_exponent)
        assert set(range(1, bound + 1)) - depths == set(), mode


def test_user_intrinsic_covers_every_sticky_depth_in_its_only_mode(tmp_path):
    spec = "intrinsic fsub.reversed(b: float, a: float) -> float { value round(-a + b) }"
    (operation,) = load_catalogue([write_spec(tmp_path, spec)]).subjects
    assert find_missing_depths(operation, {(Rounding.NEAREST, "result"): 80}) == {}
