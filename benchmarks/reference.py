"""Benchmarks ulpref against gmpy2 and softfloatpy, with one call from bits to bits and flags.

python benchmarks/reference.py [SEED]
"""

import resource
import struct
import subprocess
import sys
import time
from importlib import import_module
from math import prod
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import gmpy2
import softfloatpy as sf

SPECS = Path(__file__).resolve().parent.parent / "specs"
CASE_COUNT, REPEAT_COUNT = 20_000, 9  # fewer cases would keep every table in the cache
# Exponent bits, fraction bits, SoftFloat's type, and struct's code where it has one.
FORMATS = {
    "f16": (5, 10, sf.Float16, "e"),
    "f32": (8, 23, sf.Float32, "f"),
    "f64": (11, 52, sf.Float64, "d"),
    "f128": (15, 112, sf.Float128, None),
}
PRIMARY_OPERATIONS = {"fadd": "add", "fmul": "mul", "fdiv": "div"}


def encode(format, random, exponent, fraction):
    exponent_bits, fraction_bits, *_ = FORMATS[format]
    return (random.getrandbits(1) << exponent_bits | exponent) << fraction_bits | fraction


def draw_normal(format, random):
    """Return a float of magnitude between 1/64 and 128, so most results are normal too."""
    exponent_bits, fraction_bits, *_ = FORMATS[format]
    exponent = (1 << exponent_bits - 1) - 1 + random.randint(-6, 6)
    return encode(format, random, exponent, random.getrandbits(fraction_bits))


def draw_uniform(format, random):
    """Return a uniformly random bit pattern of `format`."""
    return random.getrandbits(1 + sum(FORMATS[format][:2]))


def draw_boundary(format, random):
    """Return a boundary value: 1/8 are infinities or NaNs, and 1/8 zeros or subnormals."""
    exponent_bits, fraction_bits, *_ = FORMATS[format]
    max_exponent, ones = (1 << exponent_bits) - 1, (1 << fraction_bits) - 1
    middle = [max_exponent // 2 + step for step in (-1, 0, 1)]
    exponent = random.choice(
        [0, 1, *middle, random.randint(1, max_exponent - 1), max_exponent - 1, max_exponent]
    )
    run = ones >> random.randrange(fraction_bits)
    fraction = random.choice([0, 1, ones, run, ones - run, random.getrandbits(fraction_bits)])
    return encode(format, random, exponent, fraction)


def wrap_softfloat_function(function, type, arity):
    """Return a wrapper of `function` that maps `arity` bit patterns to bits and flags."""
    load, size, as_int = type.from_bytes, type.size() // 8, int.from_bytes
    clear, flags = sf.set_exception_flags, sf.get_exception_flags

    def call_unary(a):
        clear(0)
        return as_int(function(load(a.to_bytes(size))).to_bytes()), flags()

    def call_binary(a, b):
        clear(0)
        return as_int(function(load(a.to_bytes(size)), load(b.to_bytes(size))).to_bytes()), flags()

    def call_ternary(a, b, c):
        clear(0)
        result = function(load(a.to_bytes(size)), load(b.to_bytes(size)), load(c.to_bytes(size)))
        return as_int(result.to_bytes()), flags()

    return (call_unary, call_binary, call_ternary)[arity - 1]


def wrap_mpfr_method(method, format):
    """Return a wrapper of gmpy2's `method` that maps two bit patterns to bits and flags.

    It converts through host floats where they can represent `format`, which is fastest.
    """
    exponent_bits, fraction_bits, type, code = FORMATS[format]
    context, size = gmpy2.ieee(type.size()), type.size() // 8
    function, clear, as_int = getattr(context, method), context.clear_flags, int.from_bytes
    if code:
        pack, unpack = struct.Struct(f">{code}").pack, struct.Struct(f">2{code}").unpack
        width = 8 * size

        def evaluate_via_floats(a, b):
            clear()
            bits = as_int(pack(function(*unpack((a << width | b).to_bytes(2 * size)))))
            flags = context.inexact | context.underflow << 1 | context.overflow << 2
            return bits, flags | context.divzero << 3 | context.invalid << 4

        return evaluate_via_floats

    one, max_exponent, sign_bit = 1 << fraction_bits, (1 << exponent_bits) - 1, 1 << 8 * size - 1
    offset, make_mpfr = max_exponent // 2 + fraction_bits, gmpy2.mpfr
    exact = gmpy2.context(precision=fraction_bits + 1)
    scales = [exact.exp2(max(exponent, 1) - offset) for exponent in range(max_exponent)]
    scales += [gmpy2.inf()]
    scales += map(exact.minus, list(scales))

    def decode_operand(bits):
        head, fraction = bits >> fraction_bits, bits & one - 1
        if fraction and head & max_exponent == max_exponent:
            return make_mpfr("nan")
        return exact.mul(scales[head], fraction | one if head & max_exponent else fraction)

    def evaluate_via_integers(a, b):
        clear()
        x = function(decode_operand(a), decode_operand(b))
        if gmpy2.is_regular(x):
            significand, exponent = x.as_mantissa_exp()
            shift = exponent + offset - 1
            bits = abs(significand)
            bits = int(bits + (shift << fraction_bits) if shift >= 0 else bits >> -shift)
        else:
            bits = 0 if not x else max_exponent * one | (x != x) * one // 2
        flags = context.inexact | context.underflow << 1 | context.overflow << 2
        flags |= context.divzero << 3 | context.invalid << 4
        return bits | sign_bit if gmpy2.is_signed(x) else bits, flags

    return evaluate_via_integers


def measure_nanoseconds_per_call(functions, cases):
    """Return the minimum CPU time per call of each of `functions` on `cases`.

    The runs are interleaved, so that noise affects all functions equally.
    """
    best = [float("inf")] * len(functions)
    for _ in range(REPEAT_COUNT):
        for n, function in enumerate(functions):
            start = time.process_time_ns()
            if len(cases[0]) == 2:
                for a, b in cases:
                    function(a, b)
            else:
                for operands in cases:
                    function(*operands)
            best[n] = min(best[n], (time.process_time_ns() - start) / len(cases))
    return best


def benchmark_operation(name, ulpref_function, baselines, cases):
    """Print the times, and return ulpref's speedup over the fastest of `baselines`."""
    for operands in cases:
        bits, flags = ulpref_function(*operands)
        # NaNs differ in their payloads, but never raise inexact.
        assert flags != 1 or all(baseline(*operands)[0] == bits for baseline in baselines), (
            name,
            operands,
        )
    ulpref_time, *baseline_times = measure_nanoseconds_per_call(
        [ulpref_function, *baselines], cases
    )
    times = "".join(f"{time:12.0f}" for time in (ulpref_time, *baseline_times))
    print(f"{name:18}{times:36}{min(baseline_times) / ulpref_time:8.2f}x")
    return min(baseline_times) / ulpref_time


def print_heading(title):
    print(f"\n{title:18}{'ulpref ns':>12}{'softfloatpy':>12}{'gmpy2':>12}{'speed':>9}")


def list_other_operations():
    """Yield the name, SoftFloat function, operand format, operand type and arity."""
    for f, (_, _, type, _) in FORMATS.items():
        yield f"fma.{f}", getattr(sf, f"{f}_mul_add"), f, type, 3
        yield f"sqrt.{f}", getattr(sf, f"{f}_sqrt"), f, type, 1
    yield "fptrunc.f16.f32", sf.f32_to_f16, "f32", sf.Float32, 1
    yield "fptrunc.f32.f64", sf.f64_to_f32, "f64", sf.Float64, 1
    yield "fpext.f64.f32", sf.f32_to_f64, "f32", sf.Float32, 1
    yield "sitofp.f32.i32", sf.i32_to_f32, "f32", sf.Int32, 1
    yield "uitofp.f64.i64", sf.ui64_to_f64, "f64", sf.UInt64, 1
    yield "lrint.i64.f64", sf.f64_to_i64, "f64", sf.Float64, 1


def main(lookup, random):
    def draw_cases(kind, format, arity):
        return [tuple(kind(format, random) for _ in range(arity)) for _ in range(CASE_COUNT)]

    for kind in (draw_normal, draw_uniform, draw_boundary):
        print_heading(f"{kind.__name__.removeprefix('draw_')} inputs")
        ratios = []
        for name, method in PRIMARY_OPERATIONS.items():
            for f, (_, _, type, _) in FORMATS.items():
                peers = [
                    wrap_softfloat_function(getattr(sf, f"{f}_{method}"), type, 2),
                    wrap_mpfr_method(method, f),
                ]
                ratios.append(
                    benchmark_operation(
                        f"{name}.{f}", lookup(f"{name}.{f}"), peers, draw_cases(kind, f, 2)
                    )
                )
        print(f"{'geometric mean':54}{prod(ratios) ** (1 / len(ratios)):8.2f}x")

    print_heading("normal inputs")
    for name, function, f, type, arity in list_other_operations():
        cases = draw_cases(draw_normal, f, arity)
        if name.startswith("sqrt"):
            cases = [(a % (1 << type.size() - 1),) for (a,) in cases]
        benchmark_operation(
            name, lookup(name), [wrap_softfloat_function(function, type, arity)], cases
        )
    print(f"\npeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024} MB")


def generate_and_import_ulpref():
    """Generate ulpref in a temporary directory and return the imported package."""
    with TemporaryDirectory() as output_directory:
        options = ["-o", output_directory, "--emit", "reference", "--only", "fadd.f32"]
        subprocess.run([sys.executable, "-m", "ulpgen", SPECS, *options], check=True)
        sys.path.insert(0, f"{output_directory}/reference")
        return import_module("ulpref")


if __name__ == "__main__":
    main(generate_and_import_ulpref().lookup, Random(sys.argv[1] if sys.argv[1:] else 0))
