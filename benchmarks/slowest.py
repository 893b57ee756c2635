"""The slowest single evaluation in the oracle and in ulpref, over extreme operands.

python benchmarks/slowest.py; with MPMATH_NOGMPY=1, mpmath does without gmpy2.
"""

from fractions import Fraction
from itertools import product
from time import process_time

from mpmath.libmp import BACKEND
from reference import generate_and_import_ulpref

from ulpspec.api import load_catalogue
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.types import Format
from ulpspec.oracle.operations import make_oracle


def encode_truncated(format, value):
    """Return the encoding of the positive `value` in `format`, rounded toward zero."""
    power = value.numerator.bit_length() - value.denominator.bit_length()
    power -= value < Fraction(2) ** power
    significand = int(value / Fraction(2) ** (power - format.precision + 1))
    return format.from_rank((power + format.bias - 1 << format.precision - 1) + significand)


def list_extreme_operands(type):
    """Return the bit patterns of `type` that are likely to be slowest to evaluate."""
    if not isinstance(type, Format):
        return [1, 1 << type.width - 1, (1 << type.width - 1) - 1]
    one = encode_truncated(type, Fraction(1))
    values = [
        Fraction(3, 2),
        Fraction(11000),
        Fraction(10) ** 4000,
    ]
    magnitudes = [1, type.from_rank(type.to_rank(one) - 1), one + 1, type.max_bits]
    magnitudes += [encode_truncated(type, value) for value in values if value < type.limits["max"]]
    return magnitudes + [bits | type.sign_bit for bits in magnitudes[::3]]


def main(lookup):
    slowest, count = {"oracle": (0, ""), "ulpref": (0, "")}, 0
    for operation in load_catalogue().subjects:
        if len(operation.inputs) > 3 or not {"f80", "f128"} & {t.suffix for t in operation.inputs}:
            continue
        evaluate = make_oracle(operation, Environment(Rounding.UPWARD))
        compute = lookup(operation.name, "upward")
        for operands in product(*map(list_extreme_operands, operation.inputs)):
            start = process_time()
            evaluate(operands)
            middle = process_time()
            compute(*operands)
            call, count = f"{operation}({', '.join(map(hex, operands))})", count + 1
            for implementation, elapsed_seconds in {
                "oracle": middle - start,
                "ulpref": process_time() - middle,
            }.items():
                slowest[implementation] = max(slowest[implementation], (elapsed_seconds, call))
    print(f"{count:,} cases, with mpmath on its {BACKEND} backend")
    for implementation, (elapsed_seconds, call) in slowest.items():
        print(f"{implementation}: {elapsed_seconds * 1000:.1f} ms for {call}")


if __name__ == "__main__":
    main(generate_and_import_ulpref().lookup)
