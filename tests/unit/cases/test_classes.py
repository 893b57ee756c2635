"""Every case belongs to its labelled class, checked with fractions and the oracle's flags."""

from fractions import Fraction
from math import isqrt

import pytest

from support import write_spec
from ulpspec.api import load_catalogue
from ulpspec.cases import CLASSES, Size, generate_cases
from ulpspec.model.modes import INEXACT, OVERFLOW, UNDERFLOW, Environment, Rounding, Tininess
from ulpspec.oracle.numbers import make_decoder, to_fraction
from ulpspec.oracle.operations import make_oracle

EIGHTH, HALF = Fraction(1, 8), Fraction(1, 2)
REMAINDER_PREDICATES = {
    ("exact",): lambda rest: rest == 0,
    ("tie", "ties: even", "ties: odd"): lambda rest: rest == HALF,
    ("just above a number", "near_exact: above"): lambda rest: 0 < rest < EIGHTH,
    ("just below a number", "near_exact: below"): lambda rest: rest >= 1 - EIGHTH,
    ("just above a tie", "ties: just above"): lambda rest: HALF < rest < HALF + EIGHTH,
    ("just below a tie", "ties: just below"): lambda rest: HALF - EIGHTH <= rest < HALF,
    ("inexact",): lambda rest: rest != 0,
}


def approximate_sqrt(x):
    """Return the square root of `x`, exact for a square.

    Otherwise the error is far below the resolution of any case class.
    """
    return Fraction(isqrt(x.numerator * x.denominator << 800), x.denominator << 400)


EXACT_FUNCTIONS = {
    "fadd.f32": lambda a, b: a + b,
    "fsub.bf16": lambda a, b: a - b,
    "fmul.f64": lambda a, b: a * b,
    "fmul.f8e4m3fn": lambda a, b: a * b,
    "fdiv.f32": lambda a, b: a / b,
    "sqrt.f64": approximate_sqrt,
    "fma.f16": lambda a, b, c: a * b + c,
    "fptrunc.f16.f64": lambda a: a,
    "sitofp.f32.i64": lambda n: n,
    "step.f32": lambda a, b: 2 - a * b,
    "half_step.f32": lambda a, b: (3 - a * b) / 2,
    "dot.f32": lambda a, b, c, d: a * b + c * d,
    "mixed": lambda a, b, c: c - a * b,
    "reciprocal_root.f32": lambda a: 1 / approximate_sqrt(a),
}


@pytest.fixture(scope="module")
def operations(tmp_path_factory):
    spec = """
    intrinsic step<T in [float]>(a: T, b: T) -> T { value round(2 - a * b) }
    intrinsic half_step<T in [float]>(a: T, b: T) -> T { value round((3 - a * b) / 2) }
    intrinsic dot<T in [float]>(a: T, b: T, c: T, d: T) -> T { value round(a * b + c * d) }
    intrinsic mixed(a: half, b: half, c: float) -> float { value round(c - a * b) }
    intrinsic reciprocal_root<T in [float]>(a: T) -> T { value round(1 / sqrt(a)) }
    """
    catalogue = load_catalogue([write_spec(tmp_path_factory.mktemp("spec"), spec)])
    return {op.name: op for intrinsic in catalogue.intrinsics for op in intrinsic.operations}


def collect_cases(operation):
    modes = (Rounding.NEAREST, Rounding.UPWARD)
    return {case for mode in modes for case in generate_cases(operation, mode, Size.DEFAULT)}


def decode_operands(operation, case):
    return [
        to_fraction(make_decoder(t)(bits))
        for t, bits in zip(operation.inputs, case.operands, strict=True)
    ]


def compute_binade(x):
    estimate = x.numerator.bit_length() - x.denominator.bit_length()
    return estimate - (abs(x) < Fraction(2) ** estimate)


def split_into_ulps(format, x):
    """Return the integer and fractional parts of abs(`x`) in ulps of `format`."""
    ulp_exponent = max(compute_binade(x), format.emin) - format.precision + 1
    return divmod(abs(x) / Fraction(2) ** ulp_exponent, 1)


def iterate_exact_results(operation, classes):
    for case in collect_cases(operation):
        if case.kind.partition(":")[0] in classes:
            yield case, EXACT_FUNCTIONS[operation.name](*decode_operands(operation, case))


@pytest.mark.parametrize("name", EXACT_FUNCTIONS)
def test_exact_results_match_their_case_kinds(operations, name):
    operation, checked_count = operations[name], 0
    (format,) = operation.outputs
    directed_oracles = [
        make_oracle(operation, Environment(mode, Tininess.BEFORE))
        for mode in (Rounding.UPWARD, Rounding.DOWNWARD)
    ]
    classes = ("exact", "near_exact", "inexact", "ties", "carry", "overflow", "underflow")
    for case, exact in iterate_exact_results(operation, classes):
        significand, remainder = split_into_ulps(format, exact) if exact else (0, 0)
        position = case.kind.replace("carry: ", "").rpartition(", ")[2]
        assert all(
            predicate(remainder)
            for names, predicate in REMAINDER_PREDICATES.items()
            if position in names
        ), case
        flags = directed_oracles[exact < 0](case.operands)[0].flags
        if case.kind in ("ties: even", "ties: odd"):
            assert significand % 2 == case.kind.endswith("odd")
        if case.kind.startswith("carry"):
            assert (significand + 1, flags) == (1 << format.precision, INEXACT), case
        if case.kind.startswith("underflow") and "threshold" not in case.kind:
            assert abs(exact) < format.limits["min_normal"], case
            assert flags == (UNDERFLOW | INEXACT if remainder else 0), case
        if case.kind.startswith(("overflow: at", "overflow: beyond")):
            assert abs(exact) >= format.limits["max"], case
            assert bool(flags & OVERFLOW) == (abs(exact) > format.limits["max"]), case
        checked_count += 1
    assert checked_count > 50


@pytest.mark.parametrize("name", ["fadd.f32", "fma.f16", "step.f32", "half_step.f32"])
def test_cancellation_reaches_zero_and_nearly_every_depth(operations, name):
    operation, depths = operations[name], set()
    for case, exact in iterate_exact_results(operation, ["cancellation"]):
        assert (exact == 0) == case.kind.endswith("to zero")
        last = {"step.f32": 2, "half_step.f32": 1}.get(name) or decode_operands(operation, case)[-1]
        depths.add(compute_binade(Fraction(last)) - compute_binade(exact) if exact else None)
    precision = operation.outputs[0].precision
    assert None in depths and min(depths - {None}) > 0
    assert len(depths & set(range(1, precision))) >= precision - 2


@pytest.mark.parametrize("name", ["step.f32", "half_step.f32", "dot.f32", "fmul.f64", "fdiv.f32"])
def test_results_come_within_the_last_bit_of_a_tie_from_both_sides(operations, name):
    operation = operations[name]
    (format,) = operation.outputs
    tie_distances = {
        split_into_ulps(format, exact)[1] - HALF
        for _, exact in iterate_exact_results(operation, ["ties"])
    }
    small_distances = [
        distance
        for distance in tie_distances
        if 0 < abs(distance) <= Fraction(2, 1 << format.precision)
    ]
    assert min(small_distances) < 0 < max(small_distances)


@pytest.mark.parametrize("size", [Size.SAMPLE, Size.DEFAULT])
@pytest.mark.parametrize(
    "name", ["fma.f16", "fma.bf16", "sitofp.bf16.i32", "uitofp.bf16.i64", "fptrunc.f16.f64"]
)
def test_derived_cases_expose_double_rounding_through_float(operations, name, size):
    operation = operations[name]
    stem, narrow, *_ = name.split(".")
    wide = make_oracle(operations[name.replace(narrow, "f32", 1)])
    extend, truncate = (
        make_oracle(operations[n]) for n in (f"fpext.f32.{narrow}", f"fptrunc.{narrow}.f32")
    )

    def round_through_float(row):
        row = [extend((bits,))[0].values[0] for bits in row] if stem == "fma" else row
        return truncate(wide(row)[0].values)[0].values

    derived = [
        c.operands for c in generate_cases(operation, Rounding.NEAREST, size) if c.kind != "stated"
    ]
    assert (
        sum(round_through_float(row) != make_oracle(operation)(row)[0].values for row in derived)
        >= 2
    )


def test_cases_include_hardest_to_round_inputs_of_exhaustive_search(operations):
    from mpmath import mp

    operation = operations["exp.bf16"]
    format = operation.inputs[0]

    def compute_tie_distance(bits):
        with mp.workprec(80):
            mantissa, _ = mp.frexp(mp.exp(float(to_fraction(make_decoder(format)(bits)))))
            return abs(mp.frac(mantissa * 256) - 0.5)

    arguments = [sign | bits for sign in (0, 0x8000) for bits in range(0x3D00, 0x4280)]
    selected = {case.operands[0] for case in collect_cases(operation)}
    assert set(sorted(arguments, key=compute_tie_distance)[:3]) <= selected


def test_cases_include_both_sides_of_each_threshold(operations):
    selected = {case.operands[0] for case in collect_cases(operations["exp.f32"])}
    # The last finite result, the last normal one, and the last that is not zero.
    for last in (0x42B17217, 0xC2AEAC4F, 0xC2CFF1B4):
        assert {last, last + 1} <= selected


def test_reduction_cases_are_near_multiples_of_half_pi(operations):
    sine, cosine = (make_oracle(operations[name]) for name in ("sin.f64", "cos.f64"))
    rows = [
        c.operands for c in collect_cases(operations["sin.f64"]) if c.kind.startswith("reduction")
    ]
    assert max(row[0] % (1 << 63) for row in rows) > 0x7F00 << 48
    for row in rows:
        smaller = min(f(row)[0].values[0] % (1 << 63) for f in (sine, cosine))
        assert smaller >> 52 < 1023 - 40


def test_conversion_cases_cover_integer_limits_in_half_steps(operations):
    operation = operations["fptosi.i32.f64"]
    operand_values = {
        decode_operands(operation, case)[0]
        for case in collect_cases(operation)
        if case.kind == "limits"
    }
    assert {
        limit + Fraction(n, 2) for limit in (-(2**31), 2**31 - 1) for n in range(-2, 3)
    } <= operand_values


def test_ldexp_cases_include_exponents_wider_than_32_bits(operations):
    exponents = {case.operands[1] for case in collect_cases(operations["ldexp.f32.i64"])}
    assert {1 << 32, (1 << 32) + 1, (1 << 64) - (1 << 32), (1 << 63) - 1} <= exponents


def test_every_class_occurs_and_every_kind_has_a_class(operations):
    names = ["fma.f16", "sin.bf16", "frem.f32", "fcmp.olt.f32", "lrint.i32.f32", "sitofp.f32.i64"]
    kinds = {case.kind for name in names for case in collect_cases(operations[name])}
    assert {kind.partition(":")[0] for kind in kinds} == {*CLASSES, "stated"}
