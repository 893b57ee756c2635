"""The body oracle gives exact sets for known cases and no false positives on random bodies."""

import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support import LLVM_VERSIONS, write_spec
from support.codegen import run_spec
from support.reference import build_reference_package
from ulpspec.api import load_catalogue
from ulpspec.model.bodies import Constant, Shuffle
from ulpspec.model.modes import ALL_FLAGS, INEXACT, INVALID, Environment, Rounding
from ulpspec.model.types import get_lane_types
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.results import ValueSet

ONE, NEGATIVE, QUIET, INFINITY = 0x3C00, 0x8000, 0x7E00, 0x7C00
ANY_VALUE, POISON = "any value", "any value or poison"

# A body over the halves a and b, its operands, and every result that LLVM allows.
ALLOWED_RESULT_CASES = [
    ("a * b - 1", (ONE + 1, ONE - 2), {0}),
    ("fsub[contract](fmul[contract](a, b), 1)", (ONE + 1, ONE - 2), {0, NEGATIVE | 0x10}),
    ("fsub[contract](1, fmul[contract](a, b))", (ONE + 1, ONE - 2), {0, 0x10}),
    ("fsub[contract](a * b, 1)", (ONE + 1, ONE - 2), {0}),
    ("fadd[contract](-fmul[contract](a, b), 1)", (ONE + 1, ONE - 2), ANY_VALUE),
    ("a / b", (0, 0), {QUIET, NEGATIVE | QUIET}),
    ("fabs(a / b)", (0, 0), {QUIET}),
    ("copysign(1, a / b)", (0, 0), {ONE, NEGATIVE | ONE}),
    ("fdiv[nnan](a, b)", (0, 0), POISON),
    ("fdiv[ninf](a, b)", (ONE, INFINITY), POISON),
    ("1 / fmul[nsz](a, b)", (0, ONE), {INFINITY, NEGATIVE | INFINITY}),
    ("fdiv[arcp](a, b)", (ONE, ONE), ANY_VALUE),
    ("select(fcmp.olt(a, b), a, fdiv[nnan](a, a))", (0, ONE), {0}),
    ("select(fcmp.ogt[nnan](a, b), b, b)", (QUIET, ONE), POISON),
    ("select[nnan](fcmp.ord(a, a), a, b)", (ONE, QUIET), {ONE}),
    ("select[nnan](fcmp.uno(a, a), a, b)", (ONE, QUIET), POISON),
    ("sitofp[half](fptosi[i8](a) & 0)", (INFINITY, 0), POISON),
    ("bitcast[half](itrunc[i16](bitcast[i32]([a, b]) >> 16))", (1, 2), {2}),
    ("shuffle([a, b], splat[2](a + a), [1, 3])[1]", (1, 5), {2}),
]


@pytest.fixture(scope="module")
def bodies(tmp_path_factory):
    texts = [f"return {text}" for text, _, _ in ALLOWED_RESULT_CASES] + [
        "strict  return sqrt(a / b)",
        "return fadd[maytrap](a, b)",
        "denormals preserve_sign  return a * b",
    ]
    spec = "\n".join(f"test t{i}(a, b: half) {{ {t} case (0, 0) }}" for i, t in enumerate(texts))
    [suite] = load_catalogue([write_spec(tmp_path_factory.mktemp("bodies"), spec)]).suites.suites
    return [function.body for function in suite.functions]


def summarize_allowed_values(allowed):
    [lane] = allowed.lanes
    if lane.allows_poison:
        return POISON
    return ANY_VALUE if lane.pattern_count == 1 << 16 else set(lane.iterate_patterns())


@pytest.mark.parametrize(
    "index", range(len(ALLOWED_RESULT_CASES)), ids=[text for text, _, _ in ALLOWED_RESULT_CASES]
)
def test_body_oracle_returns_expected_value_set(bodies, index):
    _, operands, expected = ALLOWED_RESULT_CASES[index]
    allowed = make_body_oracle(bodies[index])(operands)
    assert (summarize_allowed_values(allowed), allowed.optional_flags) == (expected, ALL_FLAGS)


def test_strict_body_accumulates_flags_and_uses_rounding_mode(bodies):
    sqrt_oracle = make_body_oracle(bodies[-3], Environment(Rounding.UPWARD), strict=True)
    assert sqrt_oracle((NEGATIVE | ONE, 0x4200))[1:] == (INEXACT | INVALID, 0)
    assert sqrt_oracle((0x4000, ONE)) == ((ValueSet.from_patterns([0x3DA9]),), INEXACT, 0)
    assert make_body_oracle(bodies[-2])((ONE, 1))[1:] == (0, INEXACT)


def test_flushing_is_allowed_but_not_required(bodies):
    assert summarize_allowed_values(make_body_oracle(bodies[-1])((NEGATIVE | 1, ONE))) == {
        NEGATIVE | 1,
        NEGATIVE,
    }


def test_vector_to_scalar_bitcast_follows_byte_order(bodies):
    assert summarize_allowed_values(
        make_body_oracle(bodies[len(ALLOWED_RESULT_CASES) - 2], big_endian=True)((1, 2))
    ) == {1}


VALUES = ["0", "-0", "1", "-1.5", "3", "next(1)", "prev(1)", "max", "-max", "min_subnormal"]
VALUES += ["min_normal", "inf", "-inf", "nan", "-nan(5)", "snan(3)", "round(0.1)"]
FLAGS = ["", "", "", "[nnan]", "[nsz]", "[ninf, nsz]", "[contract]", "[fast]"]
EXPRESSION_TEMPLATES = [
    *(f"{op}@(#, #)" for op in ("fadd", "fsub", "fmul", "fdiv", "frem", "copysign", "maximum")),
    *(f"{op}@(#)" for op in ("fneg", "fabs", "sqrt", "floor", "canonicalize")),
    "minnum@(#, #)",
    "fma@(#, #, #)",
    "fmuladd@(#, #, #)",
    "select(fcmp.ult@(#, #), #, #)",
    "select(fcmp.oge(#, #), [#, #], 2)[1]",
    "fptrunc[T](fpext[double](#) * fpext(#))",
    "uitofp[T](fptosi[i8](#) >> 1)",
    "([#, #] + splat[2](#))[1, 0][0]",
    "frexp(#)[0]",
]


def generate_random_body(random, depth):
    if not depth:
        return random.choice("abc")
    template = random.choice(EXPRESSION_TEMPLATES).replace("@", random.choice(FLAGS))
    return re.sub("#", lambda _: generate_random_body(random, random.randrange(depth)), template)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
@settings(max_examples=2, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1 << 32))
def test_oracle_allows_opt_folding_of_random_bodies(tmp_path, version, seed):
    random, tests = Random(seed), []
    for index in range(40):
        body = generate_random_body(random, 3).replace(
            "T", type := random.choice(["half", "float"])
        )
        cases = " ".join(f"case ({', '.join(random.choices(VALUES, k=3))})" for _ in range(4))
        mode = random.choice(["ieee", "ieee", "preserve_sign", "positive_zero"])
        tests.append(f"test t{index}(a, b, c: {type}) {{ denormals {mode} return {body} {cases} }}")
    result = run_spec(tmp_path, "\n".join(tests), version)
    assert result.returncode == 0, result.stdout


def evaluate_with_reference(ulpref, body, inputs):
    """Return the result lanes of `body` for `inputs`, evaluating each step with `ulpref`."""
    registers = [[bits] for bits in inputs]

    def flatten_lanes(values):
        return [
            b for v in values for b in (v.lanes if isinstance(v, Constant) else registers[v.index])
        ]

    for step in body.steps:
        operands = flatten_lanes(step.operands)
        if isinstance(step, Shuffle):
            registers.append([operands[lane_index] for lane_index in step.mask])
            continue
        if len(operands) < len(step.operation.inputs):  # one condition for a select of vectors
            operands = operands[:1] * (step.operation.lanes - 1) + operands
        results = iter(ulpref.lookup(step.operation.name)(*operands))
        registers += [
            [next(results) for _ in get_lane_types(result.type)] for result in step.results
        ]
    return flatten_lanes(body.results)


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 1 << 32))
def test_oracle_allows_reference_results_of_random_bodies(tmp_path, catalogue, seed):
    random, ulpref, exact_count = Random(seed), build_reference_package(catalogue), 0
    texts = (generate_random_body(random, 3).replace("T", "half") for _ in range(40))
    spec = (
        f"test t{i}(a, b, c: half) {{ return {t} case (0, 0, 0) }}" for i, t in enumerate(texts)
    )
    [suite] = load_catalogue([write_spec(tmp_path, "\n".join(spec))]).suites.suites
    for function in suite.functions:
        evaluate = make_body_oracle(function.body)
        for _ in range(10):
            inputs = [random.getrandbits(16) for _ in range(3)]
            allowed = evaluate(inputs)
            assert allowed.admits(
                evaluate_with_reference(ulpref, function.body, inputs)
            ), function.name
            exact_count += allowed.lanes[0].pattern_count == 1
    assert exact_count > 100
