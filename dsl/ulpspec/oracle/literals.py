"""Evaluates exact literals: numbers, and typed constants such as `max`, `snan` and `next(1)`."""

import re
from fractions import Fraction
from functools import lru_cache

from ulpspec.model.modes import INEXACT, Environment
from ulpspec.model.types import Format, Integer, Scalar, SpecialEncodings, Type, Vector
from ulpspec.oracle.arithmetic import EvaluationStatus
from ulpspec.oracle.notation import format_hex_float
from ulpspec.oracle.numbers import ZERO, from_fraction, get_tag, make_decoder, to_fraction
from ulpspec.oracle.rounding import make_rounder
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, is_name, list_items, select_nodes

_HEX = re.compile(r"0x([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([+-]?\d+))?")
_DECIMAL = re.compile(r"(\d*)(?:\.(\d*))?(?:e([+-]?\d+))?")
_MAX_BITS = 4 * limits.LITERAL_EXPONENT


@lru_cache(maxsize=4096)
def parse_number(node: ast.Number) -> Fraction:
    """Return the exact value of the `Number` node `node`."""
    text = node.text.lower().replace("_", "")
    hexadecimal = text.startswith("0x")
    parts = (_HEX if hexadecimal else _DECIMAL).fullmatch(text)
    if not parts or not (parts[1] or parts[2]):
        raise SpecError(node.span, f"{node.text[:80]!r} is not a number")
    if len(text) > limits.LITERAL_DIGITS:
        raise SpecError(
            node.span,
            f"literal length {len(text):,} exceeds the limit of {limits.LITERAL_DIGITS:,} digits",
        )
    integer_part, fraction, exponent = parts[1], parts[2] or "", int(parts[3] or 0)
    if abs(exponent) > limits.LITERAL_EXPONENT:
        raise SpecError(node.span, f"an exponent may be at most {limits.LITERAL_EXPONENT:,}")
    if hexadecimal:
        return int(integer_part + fraction, 16) * Fraction(2) ** (exponent - 4 * len(fraction))
    return int(integer_part + fraction) * Fraction(10) ** (exponent - len(fraction))


def encode_literal_lanes(node: Expression, type: Type) -> tuple[int, ...]:
    """Return the bits of each lane of the literal `node` in `type`.

    A scalar literal is broadcast to every lane of a vector.
    """
    if not isinstance(type, Vector):
        return (encode_literal(node, type),)
    lanes = list_items(node) if isinstance(node, ast.List) else [node] * type.lanes
    if len(lanes) != type.lanes:
        raise SpecError(node.span, f"{type} has {type.lanes} lanes, not {len(lanes)}")
    return tuple(encode_literal(lane, type.element) for lane in lanes)


@lru_cache(maxsize=4096)
def encode_literal(node: Expression, type: Scalar) -> int:
    """Return the bits of the literal `node`, which must be exact in `type`."""
    if isinstance(node, ast.Call) and is_name(node.callee, "bits"):
        return _check_integer_range(
            node,
            _evaluate_exact(_get_single_argument(node), Integer(type.width)),
            0,
            1 << type.width,
            type,
        )
    if (
        isinstance(node, ast.Tuple)
        and len(node.items) == 1
        and not isinstance(node.items[0], ast.Number)
    ):
        return encode_literal(node.items[0], type)
    if isinstance(type, Format):
        return _encode_float_literal(node, type)
    if is_name(node, "true", "false"):
        return int(is_name(node, "true"))
    modulus = 1 << type.width
    return (
        _check_integer_range(node, _evaluate_exact(node, type), -modulus // 2, modulus, type)
        % modulus
    )


@lru_cache(maxsize=4096)
def encode_nearest(value: Fraction, format: Format) -> tuple[int, bool]:
    """Return the encoding in `format` nearest to `value`, and whether it is exact."""
    status = EvaluationStatus()
    bits = make_rounder(format, Environment(), status)(from_fraction(value))
    return bits, not status.flags & INEXACT


def _check_integer_range(
    node: Expression, value: Fraction, low: int, high: int, type: Scalar
) -> int:
    if value.denominator != 1 or not low <= value < high:
        raise SpecError(node.span, f"expected an integer that fits in {type}")
    return int(value)


def _encode_float_literal(node: Expression, format: Format) -> int:
    name = node.callee if isinstance(node, ast.Call) else node
    if isinstance(node, ast.Unary) and node.operator == "-":
        return _negate_encoding(encode_literal(node.operand, format), format)
    if is_name(name, "inf", "nan", "qnan", "snan"):
        return _encode_special_literal(node, name.text, format)
    if isinstance(node, ast.Call) and is_name(name, "next", "prev"):
        return _encode_adjacent_value(
            node, encode_literal(_get_single_argument(node), format), name.text == "next", format
        )
    if isinstance(node, ast.Call) and is_name(name, "round"):
        return _round_literal(_get_single_argument(node), format)[0]
    if isinstance(node, ast.Number) and re.fullmatch(r"0[xX][0-9a-fA-F_]+", node.text):
        raise SpecError(node.span, f"write bits({node.text}) or, for its value, {node.text}p0")
    bits, exact = _round_literal(node, format)
    if not exact:
        raise SpecError(
            node.span,
            f"{node.span.text} is not exact in {format};"
            f" write round({node.span.text}) for the nearest value,"
            f" {format_hex_float(format, bits)}",
        )
    return bits


def _negate_encoding(bits: int, format: Format) -> int:
    unsigned = format.specials is SpecialEncodings.UNSIGNED_ZERO and not format.to_rank(bits)
    return bits if unsigned else bits ^ format.sign_bit


def _round_literal(node: Expression, format: Format) -> tuple[int, bool]:
    if value := _evaluate_exact(node, format):
        return encode_nearest(value, format)
    return _negate_encoding(0, format) if _is_negative(node, format) else 0, True


def _is_negative(node: Expression, format: Format) -> bool:
    """Return the sign of `node`; a zero has its IEEE 754 sign under round-to-nearest."""
    if value := _evaluate_exact(node, format):
        return value < 0
    if isinstance(node, ast.Call):
        return encode_literal(node, format) >= format.sign_bit
    signs = [_is_negative(child, format) for child in select_nodes(node.get_children(), Expression)]
    match node:
        case ast.Unary():
            return not signs[0]
        case ast.Binary(operator="*" | "/"):
            return signs[0] != signs[1]
        case ast.Binary(operator=operator):
            return signs[0] and signs[1] == (operator == "+")
    return any(signs)


def _encode_special_literal(node: Expression, name: str, format: Format) -> int:
    bits = format.nan_bits if name in ("nan", "qnan") else format.inf_bits
    if bits is None or (name == "snan" and format.quiet_bit < 2):
        raise SpecError(node.span, f"{format} has no {name}")
    if not isinstance(node, ast.Call):
        return bits | (name == "snan")
    payload = _evaluate_exact(_get_single_argument(node), Integer(format.width))
    if (
        name == "inf"
        or payload.denominator > 1
        or not (name == "snan") <= payload < format.quiet_bit
    ):
        raise SpecError(node.span, f"invalid {name} payload for {format}")
    return bits | int(payload)


def _encode_adjacent_value(node: Expression, bits: int, upward: bool, format: Format) -> int:
    signed_rank = (-1 if bits & format.sign_bit else 1) * format.to_rank(bits) + (
        1 if upward else -1
    )
    max_rank = format.to_rank(format.inf_bits or format.max_bits)
    if max(abs(signed_rank), format.to_rank(bits)) > max_rank:
        raise SpecError(
            node.span, f"{format} has no {'successor' if upward else 'predecessor'} of {bits:#x}"
        )
    negative = signed_rank < 0 or (
        not signed_rank and upward and format.specials is not SpecialEncodings.UNSIGNED_ZERO
    )
    return format.from_rank(abs(signed_rank)) | negative * format.sign_bit


def _get_single_argument(call: ast.Call) -> Expression:
    if len(call.arguments) != 1:
        raise SpecError(call.span, f"{call.callee_name} takes one argument")
    return call.arguments[0]


def _evaluate_exact(node: Expression, type: Scalar) -> Fraction:
    """Evaluate `node` exactly. It may use the limits of `type`, as in `1 + epsilon / 2`."""
    match node:
        case ast.Number():
            return parse_number(node)
        case ast.Name() if node.text in type.limits:
            return Fraction(type.limits[node.text])
        case ast.Name():
            names = [*type.limits, *(["inf", "nan", "snan"] if isinstance(type, Format) else [])]
            raise SpecError(
                node.span, format_unknown_name_error(f"{type} constant", node.text, names)
            )
        case ast.Tuple() if len(node.items) == 1:
            return _evaluate_exact(node.items[0], type)
        case ast.Unary(operator="-"):
            return -_evaluate_exact(node.operand, type)
        case ast.Binary(operator="+" | "-" | "*" | "/" as operator):
            a, b = _evaluate_exact(node.left, type), _evaluate_exact(node.right, type)
            if operator == "/" and not b:
                raise SpecError(node.span, "division by zero")
            if sum(n.bit_length() for x in (a, b) for n in x.as_integer_ratio()) > _MAX_BITS:
                raise SpecError(node.span, f"operand size exceeds the limit of {_MAX_BITS:,} bits")
            return {"+": a.__add__, "-": a.__sub__, "*": a.__mul__, "/": a.__truediv__}[operator](b)
        case ast.Call() if is_name(node.callee, "next", "prev", "round", "bits"):
            value = (
                make_decoder(type)(encode_literal(node, type)) if isinstance(type, Format) else None
            )
            if value and get_tag(value) in (None, ZERO):
                return to_fraction(value)
    raise SpecError(node.span, f"expected a constant of type {type}")
