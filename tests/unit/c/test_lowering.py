"""The C model: the intrinsics that a statement lowers to, and their results."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpspec.c.evaluation import UnpredictableResultError, enumerate_statement_outcomes
from ulpspec.c.lowering import lower_statement
from ulpspec.model.c import (
    Contraction,
    CVariable,
    ExcessPrecision,
    FloatingPointOptions,
    LanguageOptions,
)
from ulpspec.model.ir.verifier import verify_function
from ulpspec.model.modes import INEXACT, Environment, Exceptions, Rounding
from ulpspec.sema.c.statements import check_statement
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast


def lower_c_statement(catalogue, code, half="__fp16", **overrides):
    types = {"h": half, "a": half, "b": half, "f": "float", "d": "double", "n": "int"}
    variables = [CVariable(name, type, None) for name, type in types.items()]
    options = FloatingPointOptions(exceptions=Exceptions.STRICT)._replace(**overrides)
    compiler = LanguageOptions(catalogue.c.dialects["x86_64"].types, catalogue.c.lowerings, options)
    node = ast.Code(catalogue.c.types[0].span, text=code)
    body = lower_statement(check_statement(node, "", variables, compiler), compiler)
    verify_function(body)
    return body


def format_operation_names(body):
    return " ".join(step.operation.name for step in body.walk_computations())


def evaluate_c_variable(body, name, rounding=Rounding.NEAREST, **bits):
    """Return the bits of variable `name` and the flags raised by evaluating `body`."""
    variables = {variable: (value,) for variable, value in bits.items()}
    [outcome] = enumerate_statement_outcomes(body, variables, [name], Environment(rounding), [])
    return outcome.values[0], outcome.flags


EXTEND, NARROW = "fpext.f32.f16", "fptrunc.f16.f32"


@pytest.mark.parametrize(
    ("code", "promoted", "native"),
    [
        ("h = a * b", f"{EXTEND} {EXTEND} fmul.f32 {NARROW}", "fmul.f16"),
        ("h = a * n", f"{EXTEND} sitofp.f32.i32 fmul.f32 {NARROW}", "sitofp.f16.i32 fmul.f16"),
        ("h = -a", f"{EXTEND} fneg.f32 {NARROW}", "fneg.f16"),
        ("n = a < b", f"{EXTEND} {EXTEND} fcmps.olt.f32 zext.i32.i1", "fcmps.olt.f16 zext.i32.i1"),
        ("n = a == b", f"{EXTEND} {EXTEND} fcmp.oeq.f32 zext.i32.i1", "fcmp.oeq.f16 zext.i32.i1"),
        (
            "n += a",
            f"{EXTEND} sitofp.f32.i32 fadd.f32 fptosi.i32.f32",
            "sitofp.f16.i32 fadd.f16 fptosi.i32.f16",
        ),
        ("h = d", "fptrunc.f16.f64", "fptrunc.f16.f64"),
        ("d = a + d", "fpext.f64.f16 fadd.f64", "fpext.f64.f16 fadd.f64"),
        ("h = (__fp16)-2.0f", NARROW, NARROW),
    ],
)
def test_half_is_promoted_unless_it_is_native(catalogue, code, promoted, native):
    assert format_operation_names(lower_c_statement(catalogue, code)) == promoted
    assert format_operation_names(lower_c_statement(catalogue, code, native_half=True)) == native


def test_constants_fold_only_in_the_default_environment(catalogue):
    assert format_operation_names(lower_c_statement(catalogue, "f = 0.1")) == "fptrunc.f32.f64"
    assert format_operation_names(lower_c_statement(catalogue, "f = 0.1", exceptions=None)) == ""


def test_contraction_fuses_only_single_use_product(catalogue):
    fused = {"half": "float", "contraction": Contraction.ON}
    assert (
        format_operation_names(lower_c_statement(catalogue, "f = f - a * b", **fused))
        == "fneg.f32 fmuladd.f32"
    )
    assert (
        format_operation_names(lower_c_statement(catalogue, "f = (h = a * b) + f", **fused))
        == "fmul.f32 fadd.f32"
    )


@pytest.mark.parametrize(
    ("excess", "expected"),
    [
        (ExcessPrecision.NONE, (0x6800, INEXACT)),
        (ExcessPrecision.OPERATORS, (0x6801, 0)),
        (ExcessPrecision.OPERANDS, (0x6801, 0)),
    ],
)
def test_2048_plus_one_plus_one_depends_on_excess_precision(catalogue, excess, expected):
    body = lower_c_statement(catalogue, "h = a + b + b", "_Float16", excess=excess)
    assert evaluate_c_variable(body, "h", a=0x6800, b=0x3C00) == expected


def test_a_cast_through_float_rounds_twice(catalogue):
    just_above_a_tie = 0x3FF0020000000001
    assert (
        evaluate_c_variable(lower_c_statement(catalogue, "h = d"), "h", d=just_above_a_tie)[0]
        == 0x3C01
    )
    assert (
        evaluate_c_variable(lower_c_statement(catalogue, "h = (float)d"), "h", d=just_above_a_tie)[
            0
        ]
        == 0x3C00
    )


def test_only_selected_conditional_branch_raises_flags(catalogue):
    body = lower_c_statement(catalogue, "f = !n ? f : f / 3")
    assert evaluate_c_variable(body, "f", n=0, f=0x3F800000) == (0x3F800000, 0)
    assert evaluate_c_variable(body, "f", Rounding.DOWNWARD, n=5, f=0x3F800000) == (
        0x3EAAAAAA,
        INEXACT,
    )


@pytest.mark.parametrize(("n", "d", "expected"), [(1, 1, 0x3C00), (1, 0, 0x4000), (0, 1, 0x4200)])
def test_nested_conditional_selects_one_arm(catalogue, n, d, expected):
    body = lower_c_statement(catalogue, "h = n ? (d ? a : b) : h")
    assert evaluate_c_variable(body, "h", n=n, d=d, a=0x3C00, b=0x4000, h=0x4200)[0] == expected


def test_contraction_fuses_a_product_from_an_earlier_block(catalogue):
    code = "f = a * b + (n ? a : b)"
    body = lower_c_statement(catalogue, code, "float", contraction=Contraction.ON)
    assert format_operation_names(body).split()[1:] == ["fmuladd.f32"]


def test_undefined_behaviour_has_no_expected_value(catalogue):
    with pytest.raises(UnpredictableResultError):
        evaluate_c_variable(lower_c_statement(catalogue, "n = a"), "n", a=0x7C00)


TOKENS = "h a f n 1 1.5f 09 1e999 0x ( ) ( ) = += + - * / ! ++ ? : < , float __builtin_sqrtf é ;"


@settings(max_examples=400)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=9))
def test_arbitrary_tokens_lower_or_raise_spec_error(catalogue, tokens):
    try:
        assert lower_c_statement(catalogue, " ".join(["h =", *tokens]))
    except SpecError as error:
        assert error.message
