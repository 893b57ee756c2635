"""The public API of ulpref."""

import numpy
import pytest

ONE, HALF_ULP = 0x3F800000, 0x33800000


def test_lookup_applies_rounding_mode(ulpref):
    assert ulpref.lookup("fadd.f32", "upward")(ONE, HALF_ULP) == (0x3F800001, ulpref.INEXACT)
    assert ulpref.lookup("fadd.f32")(ONE, HALF_ULP) == (ONE, 1)
    assert ulpref.lookup("fadd.f32", "odd")(ONE, HALF_ULP) == (0x3F800001, 1)


def test_tininess_rule_determines_underflow_flag(ulpref):
    operands = 0x007FFFFF, 0x3F800001
    assert ulpref.lookup("fmul.f32")(*operands) == (0x00800000, 1)
    assert ulpref.lookup("fmul.f32", "tonearest", tininess="before")(*operands) == (0x00800000, 3)


def test_denormal_modes_flush_arithmetic_but_not_fneg(ulpref):
    subnormal = 0x80000001
    assert ulpref.fmul("f32", subnormal, ONE, denormal_inputs="preserve-sign") == (0x80000000, 0)
    assert ulpref.fmul("f32", subnormal, ONE, denormal_outputs="positive-zero") == (0, 3)
    assert ulpref.fneg("f32", subnormal, denormal_inputs="preserve-sign") == (1, 0)


def test_pow_with_large_exponent_overflows(ulpref):
    one_and_a_half, large_exponent = 0x3FFF8 << 108, 0x73E6 << 112
    assert ulpref.pow("f128", one_and_a_half, large_exponent) == (0x7FFF << 112, 5)


def test_named_functions_return_bits_and_flags(ulpref):
    assert ulpref.fadd("f32", ONE, HALF_ULP, rounding="upward") == (0x3F800001, 1)
    assert ulpref.fcmp_olt("f16", 0x3C00, 0x4000) == (1, 0)
    assert ulpref.sitofp("f16", "i5", 0b11110) == (0xC000, 0)
    assert ulpref.frexp("f32", "i32", 0x42200000) == (0x3F200000, 6, 0)
    assert ulpref.vector_reduce_fadd_v2("f32", ONE, [ONE, ONE]) == (0x40400000, 0)


@pytest.mark.filterwarnings("error")
def test_numpy_integer_operands_are_accepted(ulpref):
    operands = numpy.array([0x40490FDB, 0x402DF854], numpy.uint32)
    for name in ("fadd", "fmul", "fdiv"):
        function = ulpref.lookup(f"{name}.f32")
        assert function(*operands) == function(*operands.tolist())


@pytest.mark.parametrize("name", ["fadd", "fsub", "fmul", "fdiv", "fma", "sqrt", "sin", "fabs"])
@pytest.mark.parametrize(("suffix", "width"), [("f16", 16), ("f80", 80), ("f128", 128)])
def test_invalid_operands_are_rejected(ulpref, name, suffix, width):
    function = ulpref.lookup(f"{name}.{suffix}")
    operand_count = 3 if name == "fma" else 1 if name in ("sqrt", "sin", "fabs") else 2
    valid, limit = 3 << width - 4 | 1 << 63 * (width == 80), 1 << width
    for index in range(operand_count):
        for invalid in (
            -1,
            -valid,
            valid - limit,
            -limit,
            -2 * limit,
            -9 * limit,
            limit,
            limit + valid,
            5 * limit,
        ):
            with pytest.raises(ValueError, match=f"operand {index + 1} .* does not fit {suffix}"):
                function(*(invalid if n == index else valid for n in range(operand_count)))
        for invalid in (1.0, "1", None):
            with pytest.raises(TypeError, match="give its bit pattern"):
                function(*(invalid if n == index else valid for n in range(operand_count)))
    with pytest.raises(TypeError):
        function(*[valid] * (operand_count + 1))


@pytest.mark.parametrize("name", ["sitofp.f32.i16", "uitofp.f32.i16", "fpext.f32.f16"])
@pytest.mark.parametrize("bad", [-1, 1 << 16])
def test_out_of_range_conversion_operand_is_rejected(ulpref, name, bad):
    with pytest.raises(ValueError, match="from 0 to 0xffff"):
        ulpref.lookup(name)(bad)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fad.f32"], "unknown operation 'fad.f32'; did you mean 'fadd.f32'"),
        (["fadd"], r"write fadd.<T>, with T in \(f16, bf16, f32"),
        (["fadd.f33"], "write fadd.<T>"),
        (["fadd.i32"], "write fadd.<T>"),
        (["fptrunc.f64.f32"], "as its spec pairs them"),
        (["sitofp.v2f32.v4i32"], "write sitofp.<R>.<I>"),
        (["sitofp.f32.i0"], "any iN"),
        (["vector.reduce.fadd.f32"], "vector.reduce.fadd.v2<T>"),
        ([""], "unknown operation ''"),
        (["fadd.f32", "up"], "unknown rounding mode 'up'; choose from tonearest, towardzero"),
        (["fadd.f32", "upward", "never"], "unknown tininess rule 'never'"),
        (["fadd.f32", "upward", "after", "flush"], "unknown denormal mode 'flush'"),
    ],
)
def test_lookup_rejects_unknown_names(ulpref, arguments, message):
    with pytest.raises(ValueError, match=message):
        ulpref.lookup(*arguments)
