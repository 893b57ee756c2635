"""Operand-dependent evaluation errors outside the result clauses of an intrinsic."""

from math import inf

import pytest

from support import gen, write_spec
from ulpspec.api import load_operation
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.value_parsing import parse_value_argument
from ulpspec.sema.conditions import compile_operation_predicate
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.loader import read_specs


def evaluate_accuracy(tmp_path, accuracy, bits):
    spec = write_spec(tmp_path, f"intrinsic f(a: half) -> half {{\n accuracy {accuracy} value 1 }}")
    return make_oracle(load_operation("f", [spec]))((bits,))[0].tolerance


@pytest.mark.parametrize(
    ("accuracy", "bits", "ulps"),
    [("a", 0x4100, 2), ("a", 0x7C00, inf), ("a + scale(-1, -0x1p40)", 0x4000, 1)],
)
def test_accuracy_is_rounded_down(tmp_path, accuracy, bits, ulps):
    assert evaluate_accuracy(tmp_path, accuracy, bits) == ulps


@pytest.mark.parametrize(
    ("accuracy", "bits", "message"),
    [
        ("a", 0x7E00, "accuracy is nan"),
        ("a", 0xFC00, "accuracy is -inf"),
        ("a", 0xBC00, "accuracy is -0x1p"),
        ("scale(1, a)", 0x3800, "the exponent of scale is 0x1p-1"),
    ],
)
def test_invalid_accuracy_is_an_error_at_its_line(tmp_path, accuracy, bits, message):
    with pytest.raises(SpecError, match=rf":3:11: error: for f\({bits:#x}\), {message}"):
        evaluate_accuracy(tmp_path, accuracy, bits)


def test_known_bug_condition_error_reports_line_and_operands(tmp_path):
    specs = read_specs([write_spec(tmp_path, "fragment condition() = bitand(b, 1) == 0")])
    fragments = ast.select_nodes(specs.declarations, ast.Fragment)
    [node] = [fragment.body for fragment in fragments if fragment.name.text == "condition"]
    predicate = compile_operation_predicate(node, load_operation("fadd.f16"), {})
    assert predicate((0, 0x4000, 0x4000, 0))
    with pytest.raises(SpecError, match=r":2:24: error: for b = 0x7c00, an argument of bitand"):
        predicate((0, 0x7C00, 0x7C00, 0))


def test_eval_explains_a_result_with_a_huge_negative_exponent():
    output = gen("eval", "ldexp.f32.i256", "--", "1", str(-(1 << 255))).stdout
    assert "underflow, inexact" in output


@pytest.mark.parametrize(
    ("text", "bits"),
    [
        ("-0x3C00", 0xBC00),
        ("+0x3C00", 0x3C00),
        ("next(0x3C00)", 0x3C01),
        ("-bits(0x3C00)", 0xBC00),
        ("nan(0x23)", 0x7E23),
        ("-0x3p0", 0xC200),
        ("0x1.8", 0x3E00),
    ],
)
def test_a_hexadecimal_integer_is_always_a_bit_pattern(catalogue, text, bits):
    assert parse_value_argument(text, catalogue.formats["half"]) == (bits, True)
