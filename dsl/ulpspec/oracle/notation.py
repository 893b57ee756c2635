"""Formats values for display: hex floats, decimals and bit fields."""

from decimal import Context, Decimal, Inexact
from functools import lru_cache

from ulpspec.model.modes import get_flag_names
from ulpspec.model.types import Format, Integer, Scalar, count_hex_digits
from ulpspec.oracle.numbers import INF, NAN, SNAN, ZERO, Number, get_tag, make_decoder, to_fraction
from ulpspec.oracle.reals import truncate_with_sticky_bit

_MAX_PRINTED_EXPONENT = 301_000
"""No format reaches this power of two, and beyond it the oracle may know only a bound."""
_SPECIAL_VALUE_NAMES = {ZERO: "0", INF: "inf", NAN: "nan", SNAN: "snan"}


def format_hex_bits(type: Scalar, bits: int) -> str:
    """Return `bits` as hex digits padded to the width of `type`, as in a vector file."""
    return f"{bits:0{count_hex_digits(type)}X}"


def format_hex_float(type: Scalar, bits: int) -> str:
    """Return the exact value of `bits` in spec syntax. An integer is in signed decimal."""
    if isinstance(type, Integer):
        return str(bits if type.width == 1 else type.to_signed(bits))
    x = make_decoder(type)(bits)
    payload = bits % type.quiet_bit if get_tag(x) in (NAN, SNAN) and type.quiet_bit else 0
    return format_hex_number(x) + (f"({payload:#x})" if payload > (get_tag(x) == SNAN) else "")


@lru_cache(maxsize=1 << 12)
def format_value(type: Scalar, bits: int) -> str:
    """Return the exact value of `bits` in its most readable notation.

    Examples: `1.5`, `-max`, `0x1.000002p+0`.
    """
    x = make_decoder(type)(bits)
    if isinstance(type, Format) and x[1]:
        if x[3] <= 14 and -10 <= x[2] <= 14 - x[3]:
            return format_decimal(x)
        min_normal_rank = 1 << (type.precision - 1)
        names = {1: "min_subnormal", min_normal_rank: "min_normal", type.max_rank: "max"}
        if name := names.get(type.to_rank(bits)):
            return "-" * x[0] + name
    return format_hex_float(type, bits)


def format_hex_number(x: Number, bits: int = 64) -> str:
    """Return `x` as a hex float, ending in `...` if it needs more than `bits` bits."""
    sign = "-" * x[0]
    if not x[1] and x[2] in _SPECIAL_VALUE_NAMES:
        return sign + _SPECIAL_VALUE_NAMES[x[2]]
    _, mantissa, exponent, length = x if x[1] else truncate_with_sticky_bit(x, bits + 8)
    if abs(exponent + length) > _MAX_PRINTED_EXPONENT:
        bound = "over 0x1p+" if exponent + length > 0 else "under 0x1p-"
        return f"{sign}({bound}{_MAX_PRINTED_EXPONENT - 1000})"
    is_truncated = not x[1] or length > max(bits, 256)
    digit_count = bits // 4 if is_truncated else (length + 2) // 4
    fraction = (int(mantissa) << 4 * digit_count >> length - 1) - (1 << 4 * digit_count)
    fraction_text = f".{fraction:0{digit_count}x}" if digit_count else ""
    return f"{sign}0x1{fraction_text}{'...' * is_truncated}p{exponent + length - 1:+}"


def format_decimal(x: Number, digits: int = 40) -> str:
    """Return `x` as a decimal, ending in `...` if it needs more than `digits` digits."""
    if not x[1] and x[2] in _SPECIAL_VALUE_NAMES:
        return format_hex_number(x)
    approximation = x if x[1] else truncate_with_sticky_bit(x, 4 * digits + 8)
    if abs(approximation[2]) > _MAX_PRINTED_EXPONENT:
        return ""
    numerator, denominator = to_fraction(approximation).as_integer_ratio()
    context = Context(digits, "ROUND_DOWN", Emin=-(10**9), Emax=10**9)
    value = context.divide(Decimal(numerator), Decimal(denominator))
    mantissa, e, exponent = f"{value:{'f' if -7 < value.adjusted() < 21 else 'e'}}".partition("e")
    return mantissa + "..." * (context.flags[Inexact] or not x[1]) + e + exponent


def format_bit_fields(format: Format, bits: int) -> tuple[str, str, str]:
    """Return the sign, exponent and significand fields of `bits`, in binary."""
    text = f"{bits:0{format.width}b}"
    return text[0], text[1 : 1 + format.exponent_bits], text[1 + format.exponent_bits :]


def format_flag_names(flags: int) -> str:
    """Return the comma-separated names of `flags`, or "nothing" if none is set."""
    return ", ".join(get_flag_names(flags)) or "nothing"
