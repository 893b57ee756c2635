"""Spec semantics: precedence, literals, imports and shadowing."""

import shutil

import pytest

from support import SPECS, write_spec
from ulpspec.api import load_catalogue, load_operation
from ulpspec.oracle.operations import make_oracle

ONE, TWO, THREE, NAN = 0x3C00, 0x4000, 0x4200, 0x7E00


def evaluate_operation(name, operands, *paths):
    return make_oracle(load_operation(name, paths))(operands)[0].values[0]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("1 + 2 * 3", 7),
        ("10 - 4 - 3", 3),
        ("10-4", 6),
        ("-2 * -3", 6),
        ("(1 + 2) * 3", 9),
        ("if not 1 > 2 and 1 > 2 then 1 else 2", 2),
        ("if true or true and false then 1 else 2", 1),
        ("if 3 in [1, 3] then 1 else 2", 1),
        ("0x1.8p3 + 1_000 + 25e-1 * 2", 1017),
        ("half.max - half.precision", 65493),
        ("integral[tonearestaway](2.5) + integral(2.5)", 5),
    ],
)
def test_expression_evaluates_to_expected_value(tmp_path, expression, expected):
    spec = write_spec(tmp_path, f"intrinsic f(a: i1) -> i32 {{ value {expression} }}")
    assert evaluate_operation("f", (0,), spec) == expected


@pytest.mark.parametrize(
    ("type", "literal", "bits"),
    [
        ("half", "-0", 0x8000),
        ("half", "(-0)", 0x8000),
        ("half", "-(-0)", 0),
        ("half", "round(-0)", 0x8000),
        ("half", "0 * -3", 0x8000),
        ("half", "-0 / -3", 0),
        ("half", "-0 + -0", 0x8000),
        ("half", "-0 - 0", 0x8000),
        ("half", "-0 - -0", 0),
        ("half", "-1 + 1", 0),
        ("half", "2 * next(-min_subnormal)", 0x8000),
        ("half", "(-inf)", 0xFC00),
        ("half", "(0x10)", 0x4C00),
        ("half", "next(1)", 0x3C01),
        ("half", "prev(-1)", 0xBC01),
        ("half", "prev(0)", 0x8001),
        ("half", "next(max)", 0x7C00),
        ("half", "1 + epsilon", 0x3C01),
        ("half", "-snan(0x23)", 0xFC23),
        ("half", "bits(0x1234)", 0x1234),
        ("float", "round(0.1)", 0x3DCCCCCD),
        ("x86_fp80", "prev(min_normal)", 0x7FFF_FFFF_FFFF_FFFF),
        ("x86_fp80", "nan", 0x7FFF_C000_0000_0000_0000),
        ("f8e4m3fn", "448", 0x7E),
        ("f8e4m3fnuz", "-0", 0),
        ("i8", "-1", 0xFF),
        ("i8", "min + 1", 0x81),
    ],
)
def test_literal_encodes_to_expected_bits(tmp_path, type, literal, bits):
    spec = write_spec(tmp_path, f"intrinsic f(a: {type}) -> i1 {{ value true  case ({literal}) }}")
    [operation] = load_catalogue([spec]).subjects
    assert [case.operands for case in operation.cases] == [(bits,)]


def test_user_declarations_do_not_affect_catalogue_operations(tmp_path):
    spec = write_spec(tmp_path, "fragment unordered(a, b) = false\ntypes floats = float")
    assert evaluate_operation("fcmp.uno.f16", (NAN, ONE), spec) == 1


def test_catalogue_fragment_does_not_shadow_user_intrinsic(tmp_path):
    text = """
    intrinsic below(a: float) -> float { llvm plain as a - 1  value round(a - 1) }
    test t(a: float) { return below(a)  case (3) -> 2 }"""
    [suite] = load_catalogue([write_spec(tmp_path, text)]).suites.suites
    assert [step.operation.name for step in suite.functions[0].body.steps] == ["below"]


def test_user_intrinsic_overrides_catalogue_intrinsic(tmp_path):
    spec = write_spec(tmp_path, "intrinsic fadd<T in floats>(a: T, b: T) -> T { value b }")
    assert evaluate_operation("fadd.f16", (ONE, TWO), spec) == TWO


def test_edited_catalogue_copy_overrides_shipped_catalogue(tmp_path):
    copy = shutil.copytree(SPECS, tmp_path / "my specs")
    path = copy / "intrinsics" / "arithmetic.ulp"
    path.write_text(path.read_text().replace("round(a + b)", "round(a * b)"))
    user_spec = write_spec(tmp_path, "")
    assert evaluate_operation("fadd.f16", (ONE, TWO), user_spec) == THREE
    assert evaluate_operation("fadd.f16", (ONE, TWO), user_spec, copy) == TWO


def test_user_format_instantiates_catalogue_operations(tmp_path):
    spec = write_spec(tmp_path, "format e3m4 in minifloats { exponent 3  precision 5 }")
    names = {operation.name for operation in load_catalogue([spec]).subjects}
    assert {"fadd.e3m4", "fptrunc.e3m4.f32"} <= names
    assert all("e3m4" in name for name in names)


@pytest.mark.parametrize(
    "name", ["sitofp.v4bf16.v4i32", "uitofp.f32.i24", "vector.reduce.fadd.v4f32"]
)
def test_operations_are_found_by_name(name):
    assert load_operation(name).name == name
