"""Benchmarks the oracle and `gen verify` against `mpmath.mpf`, from bits to bits and flags.

Both run without gmpy2, as under `gen`. The mpf version handles only normal numbers, which biases
the comparison in its favor. Run: python benchmarks/oracle.py
"""

import operator
import os
import tempfile
from collections.abc import Callable, Sequence
from random import Random
from time import process_time

os.environ["MPMATH_NOGMPY"] = "1"

import mpmath
from commands import measure_gen

from ulpspec.api import load_operation
from ulpspec.model.types import Format
from ulpspec.oracle.operations import make_oracle

Operands = Sequence[int]
MPF_FUNCTIONS: dict[str, Callable[..., mpmath.mpf]] = {
    "fadd": operator.add,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    "fma": lambda a, b, c: a * b + c,
    "sqrt": mpmath.sqrt,
}


def make_mpf_evaluator(name: str, format: Format) -> Callable[[Operands], tuple[int, int]]:
    """Return a function that evaluates the operation `name` in `format` with mpf.

    It computes at high precision and then rounds, which also detects inexact.
    """
    shift, one, function = format.precision - 1, 1 << format.precision - 1, MPF_FUNCTIONS[name]

    def evaluate(operands: Operands) -> tuple[int, int]:
        values = []
        for bits in operands:
            exponent = (bits % format.sign_bit >> shift) - format.bias - shift
            mantissa = one | bits % one
            values.append(mpmath.mpf((-mantissa if bits & format.sign_bit else mantissa, exponent)))
        exact = function(*values)
        rounded = mpmath.mpf(exact, prec=format.precision)
        sign, mantissa, exponent, length = rounded._mpf_
        field = exponent + length - 1 + format.bias
        fraction = int(mantissa) << format.precision - length
        bits = sign * format.sign_bit | field << shift | fraction % one if mantissa else 0
        return bits, int(rounded != exact)

    return evaluate


def generate_normal_inputs(format: Format, arity: int, count: int) -> list[Operands]:
    """Return `count` lists of `arity` normal operands with exponents from -4 to 4."""
    random, shift = Random(1), format.precision - 1

    def draw_operand() -> int:
        sign = format.sign_bit * (arity > 1) * random.getrandbits(1)
        return sign | format.bias + random.randint(-4, 4) << shift | random.getrandbits(shift)

    return [[draw_operand() for _ in range(arity)] for _ in range(count)]


def measure_throughput(function: Callable[[Operands], object], inputs: list[Operands]) -> float:
    """Return the calls per CPU second of `function` on `inputs`, best of three runs."""
    times = []
    for _ in range(3):
        start = process_time()
        for operands in inputs:
            function(operands)
        times.append(process_time() - start)
    return len(inputs) / min(times)


def benchmark_operation(name: str, suffix: str) -> float:
    """Print the throughput of the oracle and of mpf, and return the oracle's."""
    operation = load_operation(f"{name}.{suffix}")
    [format] = operation.outputs
    assert isinstance(format, Format)
    mpmath.mp.prec = 4 * format.precision
    inputs = generate_normal_inputs(format, len(operation.inputs), 20_000)
    oracle_function = make_oracle(operation, stream=True)
    mpf_function = make_mpf_evaluator(name, format)
    assert all(oracle_function(x)[0].values[0] == mpf_function(x)[0] for x in inputs[:100])
    oracle_rate = measure_throughput(oracle_function, inputs)
    mpf_rate = measure_throughput(mpf_function, inputs)
    print(
        f"{operation.name:<10} {oracle_rate / 1e3:6.0f}k/s  mpf {mpf_rate / 1e3:6.0f}k/s"
        f"  {oracle_rate / mpf_rate:.2f}x"
    )
    return oracle_rate


def benchmark_verify(oracle_rate: float) -> None:
    """Print the throughput of `gen verify` relative to `oracle_rate`."""
    operation = load_operation("fmul.f32")
    [format] = operation.outputs
    assert isinstance(format, Format)
    results = [
        (x, make_oracle(operation)(x)[0]) for x in generate_normal_inputs(format, 2, 100_000)
    ]
    block = "".join(f"{a:08X} {b:08X} {r.values[0]:08X} {r.flags:02X}\n" for (a, b), r in results)
    for blocks in (1, 20):
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines([block] * blocks)
            file.flush()
            cost = measure_gen("verify", "fmul.f32", file.name)
        speed = blocks * len(results) / cost.wall
        print(
            f"gen verify, {blocks * len(results):>9,} lines: {speed / 1e3:.0f}k/s,"
            f" {speed / oracle_rate:.2f}x the oracle"
            f" ({speed * cost.wall / cost.cpu / oracle_rate:.2f}x a core), {cost.megabytes:.0f} MB"
        )


if __name__ == "__main__":
    rates = {
        (n, s): benchmark_operation(n, s)
        for n in MPF_FUNCTIONS
        for s in ("f16", "f32", "f64", "f128")
    }
    benchmark_verify(rates["fmul", "f32"])
