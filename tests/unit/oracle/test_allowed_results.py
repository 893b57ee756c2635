"""The sets of allowed results are as wide as the LangRef makes them, and no wider."""

from itertools import product
from random import Random

import pytest

from support import gen, write_spec
from ulpspec.api import load_catalogue
from ulpspec.model.modes import IEEE_ROUNDINGS, INVALID, Environment, Rounding
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.instantiation import find_operation
from ulpspec.oracle.lanes import admits_lanes
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, compute_expected_results
from ulpspec.oracle.value_parsing import parse_value_argument


@pytest.fixture
def list_alternatives(catalogue):
    def list_alternatives(name, *operands, contract=Contract.PLAIN, mode="tonearest", version=0):
        operation = find_operation(catalogue.intrinsics, name)
        inputs, outputs = operation.inputs, operation.outputs
        bits = [
            parse_value_argument(operand, type)[0] if isinstance(operand, str) else operand
            for operand, type in zip(operands, inputs, strict=True)
        ]
        outcomes = make_oracle(operation, Environment(Rounding(mode)))(bits)
        return compute_expected_results(outcomes, contract, inputs, bits, outputs, version)

    return list_alternatives


def collect_patterns(alternatives):
    return {
        bits for alternative in alternatives for bits in alternative.lanes[0].iterate_patterns()
    }


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("canonicalize.f16", ["0x7C01"], {0x7E00, 0x7E01, 0xFE00, 0xFE01}),
        ("amdgcn.fmed3.f16", ["-0", "-5", "0"], {0x8000}),
        ("amdgcn.fmed3.f16", ["0", "0", "-0"], {0}),
        ("powi.f16.i32", ["1", "max"], {0x3C00}),
        ("powi.f16.i32", ["-1", "max"], {0xBC00}),
        ("powi.f16.i32", ["0", "16777215"], {0}),
        ("powi.f16.i32", ["-0", "-3"], {0xFC00}),
        ("powi.f16.i32", ["inf", "min"], {0}),
        ("powi.f16.i32", ["3", "6"], {0x61B2}),
        ("powi.f16.i32", ["2", "-12"], {0x0C00}),
        ("powi.f16.i32", ["-3", "1001"], {0xFC00}),
        ("powi.f16.i32", ["0.25", "max"], {0}),
        ("powi.f16.i32", ["3", "min"], {0}),
        ("powi.f16.i32", ["0.25", "-1000"], {0x7C00}),
        (
            "vector.reduce.fmin.v3f16",
            ["1", "0x7C01", "2"],
            {0x3C00, 0x4000, 0x7C01, 0xFC01, 0x7E00, 0x7E01, 0xFE00, 0xFE01},
        ),
    ],
)
def test_plain_operation_allows_exactly_these_results(list_alternatives, name, operands, expected):
    assert collect_patterns(list_alternatives(name, *operands)) == expected


@pytest.mark.parametrize(
    ("name", "ordered"),
    [
        ("minnum.f16", 0x8000),
        ("maxnum.f16", 0),
        ("vector.reduce.fmin.v2f16", 0x8000),
        ("vector.reduce.fmax.v2f16", 0),
    ],
)
@pytest.mark.parametrize("zeros", [(0, 0x8000), (0x8000, 0)])
def test_zeros_are_ordered_from_llvm_22(list_alternatives, name, ordered, zeros):
    for version, expected in {21: {0, 0x8000}, 22: {ordered}, 23: {ordered}}.items():
        assert collect_patterns(list_alternatives(name, *zeros, version=version)) == expected
    assert collect_patterns(list_alternatives(name, *zeros, contract=Contract.C)) == {0, 0x8000}


def test_large_angle_has_default_tolerance(list_alternatives):
    for name, ulps in {"sin.f64": 2, "cos.f64": 2, "tan.f64": 3}.items():
        alternatives = list_alternatives(name, "-0x1.e3ca9b6c655cbp+409")
        assert len(collect_patterns(alternatives)) == 2 * ulps + 1


@pytest.mark.parametrize("operand", ["min_subnormal", "-min_subnormal", "-11355.137111933024058"])
def test_x87_tolerance_has_only_canonical_encodings(list_alternatives, operand):
    patterns = collect_patterns(list_alternatives("exp.f80", operand))
    assert len(patterns) == 7
    assert all(bool(bits >> 64) == bool(bits >> 63 & 1) for bits in patterns)


@pytest.mark.parametrize("mode", IEEE_ROUNDINGS)
@pytest.mark.parametrize("suffix", ["f16", "bf16"])
def test_powi_allows_every_order_of_multiplication(catalogue, list_alternatives, suffix, mode):
    multiply, divide = (
        make_oracle(find_operation(catalogue.intrinsics, f"{name}.{suffix}"), Environment(mode))
        for name in ("fmul", "fdiv")
    )
    format = catalogue.formats["half" if suffix == "f16" else "bfloat"]
    random = Random(mode + suffix)
    one = format.bias << format.fraction_bits

    def compute_products(powers, n):
        pairs = (pair for i in range(1, n // 2 + 1) for pair in product(powers[i], powers[n - i]))
        return {multiply(pair)[0].values[0] for pair in pairs}

    for _ in range(25):
        # The last power lies near an end of the range, or the base near 1.
        last = random.randint(2, 12)
        spread = random.choice([4, one // last, one * 3 // 2 // last])
        a = one + random.choice([-1, 1]) * (spread + random.randint(-3, 3))
        a |= random.choice([0, format.sign_bit])
        powers, reciprocals = {1: {a}}, {}
        for n in range(1, last + 1):
            powers.setdefault(n, compute_products(powers, n))
            reciprocals[n] = compute_products(reciprocals, n)
            reciprocals[n] |= {divide((one, power))[0].values[0] for power in powers[n]}
            for exponent, reachable in ((n, powers[n]), (-n, reciprocals[n])):
                alternatives = list_alternatives(f"powi.{suffix}.i32", a, str(exponent), mode=mode)
                assert reachable <= collect_patterns(alternatives), (hex(a), exponent)


def test_powi_has_no_tolerance_under_ieee_contract(list_alternatives):
    assert len(collect_patterns(list_alternatives("powi.f32.i32", "1.1", "7"))) in range(2, 16)
    exact = list_alternatives("powi.f32.i32", "1.1", "7", contract=Contract.IEEE)
    assert collect_patterns(exact) == {0x3FF96F92}


def test_lane_check_agrees_with_the_product_of_alternatives(list_alternatives):
    random, values = Random(0), ["0", "inf", "nan", "snan", "next(1)", "prev(1)", "-1", "max"]
    for _ in range(200):
        rows = [random.choices(values, k=3) for _ in range(3)]
        lanes = [list_alternatives("fmuladd.f16", *row, contract=Contract.IEEE) for row in rows]
        results = [random.choice(lane).lanes[0].bounds[0] for lane in lanes]
        for flags in range(32):
            expected = any(
                all(lane.admits([bits]) for lane, bits in zip(choice, results, strict=True))
                and all(not lane.required_flags & ~flags for lane in choice)
                and all(
                    any(lane.possible_flags & flag for lane in choice)
                    for flag in (1, 2, 4, 8, INVALID)
                    if flags & flag
                )
                for choice in product(*lanes)
            )
            assert admits_lanes(lanes, results, flags) == expected


@pytest.mark.parametrize(("last_lane", "status"), [("00000000", 0), ("00000001", 1)])
def test_verify_checks_wide_vectors_lane_by_lane(last_lane, status):
    line = " ".join(["00000000"] * 32 + ["80000000"] * 32 + ["00000000"] * 31 + [last_lane, "00"])
    gen("verify", "minnum.v32f32", input=f"{line}\n", status=status, timeout=60)


@pytest.mark.parametrize(
    ("body", "operand", "expected"),
    [
        ("return canonicalize(a)", 0x7C01, {0x7E00, 0x7E01, 0xFE00, 0xFE01}),
        ("return fabs(canonicalize(a))", 0x7C01, {0x7E00, 0x7E01}),
        # The LangRef lets a compiler drop these two calls.
        ("return fabs(canonicalize(a * 1))", 0x7C01, {0x7C01, 0x7E00, 0x7E01}),
        ("return fabs(canonicalize(a) * 1)", 0x7C01, {0x7C01, 0x7E00, 0x7E01}),
        ("return fneg[fast](a)", 0x3C00, {0xBC00}),
        ("return fadd[arcp, afn](a, a)", 0x3C00, {0x4000}),
        ("return select(icmp.eq(lrint[i32](a), 0), half(1), half(2))", 0x7C00, {0x3C00, 0x4000}),
        ("denormals preserve_sign  return canonicalize(a)", 0x8001, {0x8000}),
        ("denormals preserve_sign  return a / 2", 0x0400, {0, 0x0200}),
    ],
)
def test_folded_body_allows_exactly_these_results(tmp_path, body, operand, expected):
    spec = write_spec(tmp_path, f"test t(a: half) {{ {body}  case (1) }}")
    [function] = load_catalogue([spec]).suites.suites[0].functions
    assert (
        collect_patterns([make_body_oracle(function.body, is_folded=True)([operand])]) == expected
    )
