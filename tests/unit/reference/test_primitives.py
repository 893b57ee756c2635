"""Special and extreme operands of the primitives, in the oracle and the reference."""

import struct
from math import inf

import pytest

from support.reference import build_reference_package, make_oracle_function
from ulpspec.api import load_catalogue
from ulpspec.model.modes import (
    DIVIDE_BY_ZERO,
    INEXACT,
    INVALID,
    OVERFLOW,
    UNDERFLOW,
    Environment,
    Rounding,
)
from ulpspec.support.diagnostics import SpecError

NAN, SNAN, HUGE = 0x7FC00000, 0x7F800001, 1 << 254
ABOVE_ONE, BELOW_ONE, MIN_SUBNORMAL = 1 + 2.0**-23, 1 - 2.0**-24, 2.0**-149
E = 2.7182817459106445

# Clauses, (a, b, n), mode, result and flags. A Python int stands for a bit pattern.
RESULTS = [
    ("let d = a - b  value round[downward](d)", (1.0, 1.0, 0), "tonearest", -0.0, 0),
    ("let d = a - b  value round[upward](d)", (1.0, 1.0, 0), "downward", 0.0, 0),
    ("let r = if a < b then a else 0  value r", (SNAN, 1.0, 0), "tonearest", 0.0, 0),
    ("let x = inf  let inf = 2  value x", (0.0, 0.0, 0), "tonearest", inf, 0),
    ("value round(exponent(a))", (SNAN, 0.0, 0), "tonearest", NAN, INVALID),
    ("value round(exponent(a))", (NAN, 0.0, 0), "tonearest", NAN, 0),
    ("value round(exponent(a))", (-inf, 0.0, 0), "tonearest", inf, 0),
    ("value round(exponent(a))", (0.0, 0.0, 0), "tonearest", -inf, DIVIDE_BY_ZERO),
    ("value round(exponent(a))", (-MIN_SUBNORMAL, 0.0, 0), "tonearest", -149.0, 0),
    ("value round(scale(scale(a, n + 1), -n))", (1.5, 0.0, HUGE), "tonearest", 3.0, 0),
    ("value round(exponent(scale(a, n) + b) - n)", (1.0, -1.0, HUGE), "tonearest", -1.0, 0),
    ("value round(exponent(scale(a, n) + b) - n)", (1.0, 1.0, HUGE), "tonearest", 0.0, 0),
    ("value round(rem(scale(a, n), b))", (1.0, 7.0, 3 * HUGE // 2 + 2), "tonearest", 4.0, 0),
    (
        "value round(rem(scale(a, n), scale(1, n) + b) - scale(2, n) / 2)",
        (3.0, 1.0, HUGE),
        "tonearest",
        -2.0,
        0,
    ),
    ("value round(rem(a, 1 + scale(b, n)) / scale(1, n))", (3.0, -1.0, -HUGE), "tonearest", 3.0, 0),
    ("value round(sqrt(a + scale(b, n)))", (1.0, -1.0, -HUGE), "downward", BELOW_ONE, INEXACT),
    ("value round(exp(a + scale(b, n)))", (1.0, 1.0, -200_000), "tonearest", E, INEXACT),
    ("value round(log2(scale(a, n)) - n)", (8.0, 0.0, HUGE), "tonearest", 3.0, 0),
    ("value round(exp2(n) * exp2(a - n))", (3.0, 0.0, HUGE), "tonearest", 8.0, 0),
    ("value round(cosh(a) / sinh(a))", (1e9, 0.0, 0), "tonearest", 1.0, INEXACT),
    ("value round(cosh(a) / sinh(a))", (3e38, 0.0, 0), "upward", ABOVE_ONE, INEXACT),
    ("value round(cosh(a) / sinh(a))", (-1e6, 0.0, 0), "upward", -1.0, INEXACT),
    ("value round(sinh(a) / cosh(a))", (1e9, 0.0, 0), "downward", BELOW_ONE, INEXACT),
    ("value round(cosh(a) * cosh(a) - sinh(a) * sinh(a))", (1e30, 0.0, 0), "upward", 1.0, 0),
    ("value round(cosh(a) - sinh(a))", (1e9, 0.0, 0), "upward", MIN_SUBNORMAL, UNDERFLOW | INEXACT),
    ("value round(tanh(a) - 1)", (1e9, 0.0, 0), "tonearest", -0.0, UNDERFLOW | INEXACT),
    ("value round(exp(a) - exp(b))", (1e9, 2e9, 0), "tonearest", -inf, OVERFLOW | INEXACT),
    ("value round(exp(a) - exp(b))", (-1e9, -2e9, 0), "tonearest", 0.0, UNDERFLOW | INEXACT),
    ("value round(exp(a) - exp(b))", (1e9, 1e9, 0), "downward", -0.0, 0),
    ("value round(exp(a) * exp(-a + 1))", (3e38, 0.0, 0), "tonearest", E, INEXACT),
    ("value round(exp(a) * exp(-a))", (1e9, 0.0, 0), "upward", 1.0, 0),
    ("value round(exp(a) + b - exp(a))", (1e9, 3.0, 0), "upward", 3.0, 0),
    ("value round((exp(a) + 1) / (exp(a) + 1))", (2.0, 0.0, 0), "upward", 1.0, 0),
    ("value round((exp(a) + 2) / (exp(a) + 1))", (1e9, 0.0, 0), "upward", ABOVE_ONE, INEXACT),
    # 1e9 / ln(2) is 1442695040.888963407..., and 2 to that fraction is 1.85184507...
    ("value round(exp(a) * scale(1, n))", (1e9, 0.0, -1442695040), "tonearest", 1.851845, INEXACT),
    ("value round(pow(a, n + 0.5) / pow(a, n))", (2.0, 0.0, HUGE), "tonearest", 2**0.5, INEXACT),
    ("value round(pow(a, n + 0.5) / pow(a, n))", (3.0, 0.0, HUGE), "tonearest", 3**0.5, INEXACT),
    ("value round(exp10(a) - exp10(b))", (2e9, 1e9, 0), "tonearest", inf, OVERFLOW | INEXACT),
    ("value round(exp(scale(a, n)))", (-1.0, 0.0, HUGE), "tonearest", 0.0, UNDERFLOW | INEXACT),
    ("value round(tanh(scale(a, n)))", (1.0, 0.0, HUGE), "downward", BELOW_ONE, INEXACT),
    ("value round(pow(a, scale(b, n)))", (3.0, 1.0, -HUGE), "upward", ABOVE_ONE, INEXACT),
    ("value round(atan2(scale(a, n), b))", (1.0, -1.0, -HUGE), "tonearest", 3.14159265, INEXACT),
    ("value round(acos(scale(a, n)))", (1.0, 0.0, -HUGE), "tonearest", 1.57079633, INEXACT),
    ("value round(bitand(scale(n, -1), 0xFF))", (0.0, 0.0, -3), "tonearest", 254.0, 0),
    (
        "when isinteger(a) and bitand(a, 1) == 1 -> round(bitand(a, 1))  value 0",
        (0.5, 0.0, 0),
        "upward",
        0.0,
        0,
    ),
    ("when a < 0 -> round(scale(1, 0.5))  value a", (1.0, 0.0, 0), "tonearest", 1.0, 0),
]

# Clauses, (a, b, n), the reference's exception, and a part of both messages.
ERRORS = [
    ("value from_bits(a * 2)", (NAN, 0.0, 0), "DomainError", "not an integer"),
    ("value from_bits(a * 2)", (inf, 0.0, 0), "DomainError", "not an integer"),
    ("value from_bits(scale(a, 1))", (-0.25, 0.0, 0), "DomainError", "not an integer"),
    ("value round(scale(a, b))", (1.0, -0.5, 0), "DomainError", "the exponent of scale"),
    ("value round(scale(a, b))", (0.0, inf, 0), "DomainError", "the exponent of scale"),
    ("value round(scale(a, b))", (NAN, NAN, 0), "DomainError", "the exponent of scale"),
    ("value round(bitor(n, a))", (0.5, 0.0, 1), "DomainError", "an argument of bitor"),
    ("when bitxor(a, 1) == 0 -> a  value a", (inf, 0.0, 0), "DomainError", "an argument of bitxor"),
    ("value round(scale(a, scale(b, n)))", (1.0, 1.0, HUGE), "Undecided", "exponent of scale"),
    ("value round(sin(scale(a, n)))", (1.0, 0.0, HUGE), "Undecided", "the argument of sin"),
    ("value round(log(a + scale(b, n)))", (1.0, 1.0, -HUGE), "Undecided", "an argument of log"),
    ("value round(rem(scale(a, 2 * n), scale(1, n) + 1))", (1.0, 0.0, HUGE), "Undecided", "of rem"),
]


def encode_float(value):
    return value if isinstance(value, int) else int.from_bytes(struct.pack(">f", value))


def encode_operands(a, b, n):
    return encode_float(a), encode_float(b), n % (1 << 256)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """The reference, and the operation for each intrinsic body."""
    bodies = list(dict.fromkeys(body for body, *_ in RESULTS + ERRORS))
    lines = [
        f"intrinsic f{index}(a: float, b: float, n: i256) -> float {{ {body} }}"
        for index, body in enumerate(bodies)
    ]
    spec = tmp_path_factory.mktemp("primitives") / "primitives.ulp"
    spec.write_text("\n".join([*lines, "format float { exponent 8  precision 24 }"]))
    catalogue = load_catalogue([spec])
    return build_reference_package(catalogue), dict(zip(bodies, catalogue.subjects, strict=True))


@pytest.mark.parametrize(("body", "operands", "mode", "result", "flags"), RESULTS)
def test_primitive_returns_expected_result_and_flags(compiled, body, operands, mode, result, flags):
    package, operation = compiled[0], compiled[1][body]
    bits, expected = encode_operands(*operands), (encode_float(result), flags)
    assert make_oracle_function(operation, Environment(Rounding(mode)))(*bits) == expected
    assert package.lookup(operation.name, mode)(*bits) == expected


@pytest.mark.parametrize(("body", "operands", "exception", "message"), ERRORS)
def test_error_names_the_line_and_the_operands(compiled, body, operands, exception, message):
    package, operation = compiled[0], compiled[1][body]
    bits = encode_operands(*operands)
    pattern = rf"for {operation}\({', '.join(map(hex, bits))}\), .*{message}"
    with pytest.raises(SpecError, match=pattern) as raised:
        make_oracle_function(operation, Environment())(*bits)
    assert raised.value.span.line == operation.intrinsic.span.line
    with pytest.raises(getattr(package, exception), match=pattern):
        package.lookup(operation.name)(*bits)
