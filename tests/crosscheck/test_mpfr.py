"""GNU MPFR, through gmpy2: elementary functions, and the formats that SoftFloat lacks."""

from itertools import cycle, permutations
from random import Random

import gmpy2
import pytest

from crosscheck import mpfr
from support.inputs import generate_boundary_operands, is_fma_invalid_flag_optional
from ulpspec.model.modes import INEXACT, UNDERFLOW
from ulpspec.model.terms import ELEMENTARY
from ulpspec.model.types import Format

PEER = "MPFR"
FORMATS = {"f16": 16, "bf16": 16, "f32": 32, "f64": 64, "f80": 80, "f128": 128}
UNARY = [name for name, count in ELEMENTARY.items() if count == 1]
INTEGRAL = {"floor": "rint_floor", "ceil": "rint_ceil", "trunc": "rint_trunc"}
INTEGRAL |= {"round": "rint_round"}
METHODS = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "frem": "fmod"}
METHODS |= {name: name for name in ["fma", "sqrt", *ELEMENTARY]}


def make_context_method_caller(name):
    return lambda context, *values: getattr(context, name)(*values)


def has_mpfr_value(type, bits):
    """Return whether MPFR can represent `bits`. It has no signaling NaN."""
    is_nan = isinstance(type, Format) and type.to_rank(bits) > type.to_rank(type.inf_bits)
    return not is_nan or bits & type.quiet_bit


def compare_with_mpfr(agree, operation, function, cases, modes=lambda: mpfr.MODES, ignore=0):
    for operands in cases:
        if all(map(has_mpfr_value, operation.inputs, operands)):
            values = list(map(mpfr.decode, operation.inputs, operands))
            for rounding in modes():
                expected = mpfr.evaluate_in_format(function, operation.outputs[0], rounding, values)
                agree(operation.name, rounding, operands, *expected, ignore=ignore)


@pytest.mark.parametrize("f", ["f16", "bf16"])
@pytest.mark.parametrize("name", UNARY)
def test_16_bit_unary_functions_match_mpfr(agree, full, operation_named, name, f):
    """Each input is rounded to nearest, and every third also in one other mode."""
    inputs = range(1 << 16) if full else Random(name).sample(range(1 << 16), 150)
    extra_modes = cycle(modes for mode in list(mpfr.MODES)[1:] for modes in ([], [], [mode]))
    operation = operation_named(f"{name}.{f}")
    compare_with_mpfr(
        agree,
        operation,
        make_context_method_caller(name),
        zip(inputs),
        lambda: ["tonearest", *next(extra_modes)],
    )


@pytest.mark.parametrize("f", FORMATS)
@pytest.mark.parametrize("name", METHODS)
def test_boundary_operands_match_mpfr(agree, full, operation_named, name, f):
    operation = operation_named(f"{name}.{f}")
    cases = generate_boundary_operands(
        operation, (300 if full else 15) * len(operation.inputs) ** 2
    )
    cases = [case for case in cases if not is_fma_invalid_flag_optional(operation.inputs[0], *case)]
    compare_with_mpfr(agree, operation, make_context_method_caller(METHODS[name]), cases)


@pytest.mark.parametrize("f", FORMATS)
def test_neighbors_of_powers_of_two_match_mpfr(agree, operation_named, f):
    """mpmath's uncorrected logarithm has a large error just above 1/4."""
    format = operation_named(f"pow.{f}").inputs[0]
    ranks = (format.bias + power << format.precision - 1 for power in range(-3, 3))
    inputs = [format.from_rank(rank + step) for rank in ranks for step in (-1, 1)]
    for name in ("log", "log2", "log10", "asin", "acos"):
        compare_with_mpfr(
            agree, operation_named(f"{name}.{f}"), make_context_method_caller(name), zip(inputs)
        )
    pairs = [(a, b) for a in inputs for b in (inputs[-1], format.max_bits)]
    compare_with_mpfr(agree, operation_named(f"pow.{f}"), make_context_method_caller("pow"), pairs)


@pytest.mark.parametrize("f", FORMATS)
def test_exact_results_and_ties_match_mpfr(agree, full, operation_named, f):
    """With these short significands, a loop that only raises the precision never terminates."""
    format = operation_named(f"pow.{f}").inputs[0]
    context = mpfr.get_format_context(format, gmpy2.RoundToNearest)

    def encode_numbers(*numbers):
        return [
            mpfr.encode(format, context.plus(mpfr.WIDE_CONTEXT.add(n, gmpy2.zero())))
            for n in numbers
        ]

    counts = range(-6, 52) if full else [-3, 0, 1, 2, 5, 7, 11, 23]
    underflow_exponent = format.emin - format.precision
    powers = encode_numbers(
        *counts,
        0.5,
        -0.5,
        0.25,
        1.5,
        -2.75,
        underflow_exponent,
        underflow_exponent + 1,
        format.emax + 1,
    )
    bases = encode_numbers(2, -2, 3, -3, 0.5, 9, 25, 81, 0.0625, 10, 1.5, 2.25, 49, -1, 6561)
    compare_with_mpfr(
        agree,
        operation_named(f"pow.{f}"),
        make_context_method_caller("pow"),
        [(a, b) for a in bases for b in powers],
    )
    for name in ("exp2", "exp10", "log2", "log10"):
        inputs = powers + bases + encode_numbers(*(10**n for n in counts if n > 0))
        compare_with_mpfr(
            agree, operation_named(f"{name}.{f}"), make_context_method_caller(name), zip(inputs)
        )


@pytest.mark.parametrize("f", FORMATS)
def test_operations_with_integer_operands_match_mpfr(agree, full, operation_named, f):
    def ldexp(context, x, n):
        return context.mul(x, mpfr.WIDE_CONTEXT.exp2(min(max(n, -100_000), 100_000)))

    def powi(context, x, n):
        return context.pow(x, gmpy2.mpfr(n, 64))

    def convert_integer(context, n):
        return context.plus(gmpy2.mpfr(n, 256))

    functions = {f"ldexp.{f}.i32": ldexp, f"powi.{f}.i32": powi}
    functions |= {f"sitofp.{f}.i{width}": convert_integer for width in (8, 37, 64, 256)}
    for name, function in functions.items():
        operation = operation_named(name)
        compare_with_mpfr(
            agree, operation, function, generate_boundary_operands(operation, 1000 if full else 30)
        )


@pytest.mark.parametrize("f", FORMATS)
def test_rounding_to_integral_matches_mpfr(agree, full, operation_named, f):
    count = 1000 if full else 30
    for name, method_name in INTEGRAL.items():
        operation = operation_named(f"{name}.{f}")
        cases = generate_boundary_operands(operation, count)
        compare_with_mpfr(
            agree, operation, make_context_method_caller(method_name), cases, lambda: ["tonearest"]
        )
    directed = ["tonearest", "towardzero", "downward", "upward"]
    # `mpfr.evaluate` reports every inexact zero as an underflow.
    for name, ignore in {"rint": UNDERFLOW, "nearbyint": UNDERFLOW | INEXACT}.items():
        operation = operation_named(f"{name}.{f}")
        cases = generate_boundary_operands(operation, count)
        compare_with_mpfr(
            agree, operation, make_context_method_caller("rint"), cases, lambda: directed, ignore
        )


@pytest.mark.parametrize(
    ("to", "f"), [pair for pair in permutations(FORMATS, 2) if set(pair) != {"f16", "bf16"}]
)
def test_format_conversions_match_mpfr(agree, full, operation_named, to, f):
    operation = operation_named(f"{'fpext' if FORMATS[to] > FORMATS[f] else 'fptrunc'}.{to}.{f}")
    compare_with_mpfr(
        agree,
        operation,
        make_context_method_caller("plus"),
        generate_boundary_operands(operation, 1000 if full else 30),
    )
