"""Checks `format` declarations."""

from ulpspec.model.types import Format, SpecialEncodings
from ulpspec.sema.properties import Properties, parse_choice, parse_integer, parse_word
from ulpspec.support import limits
from ulpspec.support.diagnostics import Diagnostics, SpecError
from ulpspec.syntax import ast

_PLAIN_NAME = r"(?!i\d+$)[a-z][a-z0-9_]{0,40}"


def check_format(node: ast.Format, diagnostics: Diagnostics) -> Format:
    """Check the `format` declaration `node` and return its format."""
    properties = Properties(node.name, node.properties, "format", diagnostics)
    exponent_bits = parse_integer(properties.require_value("exponent"), 2, limits.EXPONENT_BITS)
    bias, specials, leading_bit, llvm, hex_prefix = map(
        properties.get_optional, ["bias", "specials", "leading_bit", "llvm", "llvm_hex"]
    )
    format = Format(
        name=parse_word(node.name, _PLAIN_NAME),
        suffix=parse_word(properties.get_optional("suffix") or node.name, _PLAIN_NAME),
        exponent_bits=exponent_bits,
        precision=parse_integer(properties.require_value("precision"), 2, limits.PRECISION),
        bias=parse_integer(bias, 0, 1 << exponent_bits) if bias else (1 << exponent_bits - 1) - 1,
        specials=(
            parse_choice(specials, "specials", SpecialEncodings)
            if specials
            else SpecialEncodings.IEEE
        ),
        explicit_one=bool(
            leading_bit and parse_choice(leading_bit, "choice", ["hidden", "stored"]) == "stored"
        ),
        llvm=parse_word(llvm, _PLAIN_NAME) if llvm else None,
        llvm_hex=parse_word(hex_prefix, "[A-Z]") if hex_prefix else None,
        span=node.span,
    )
    if leading_bit and format.explicit_one and format.specials is not SpecialEncodings.IEEE:
        raise SpecError(leading_bit.span, "a stored leading bit needs IEEE's infinities and NaNs")
    if hex_prefix and not llvm:
        raise SpecError(hex_prefix.span, "'llvm_hex' has no effect without 'llvm'")
    if llvm and not hex_prefix and not _is_representable_as_double(format):
        message = f"{format} is not an IEEE 754 format that fits a double, so it needs 'llvm_hex'"
        raise SpecError(llvm.span, message)
    return format


def _is_representable_as_double(format: Format) -> bool:
    """Return whether LLVM's default constant syntax, a double's bits, can express `format`."""
    is_standard = format.specials is SpecialEncodings.IEEE and not format.explicit_one
    return is_standard and format.precision <= 53 and -1022 <= format.emin <= format.emax <= 1023
