"""A model of the expression language on fractions. It shares no code with ulpgen.

An expression is an operand's name, a numeric literal, or a tuple of a template and arguments.
"""

import math
import operator
from fractions import Fraction
from typing import NamedTuple

INEXACT, UNDERFLOW, OVERFLOW, DIVIDE_BY_ZERO, INVALID = 1, 2, 4, 8, 16
HALF_MAX, HALF_MIN_NORMAL = 65504, Fraction(1, 1 << 14)


class NotAnInteger(Exception):
    pass


class Value(NamedTuple):
    negative: bool
    magnitude: object
    """A fraction, `math.inf`, "nan" or "snan"."""

    @property
    def is_nan(self):
        return isinstance(self.magnitude, str)

    @property
    def signed(self):
        return math.nan if self.is_nan else -self.magnitude if self.negative else self.magnitude


NAN = Value(False, "nan")


def from_signed(number, negative_zero=False):
    return Value(number < 0 if number else negative_zero, abs(Fraction(number)))


def decode_half(bits):
    exponent, fraction = bits >> 10 & 31, bits & 1023
    if exponent == 31:
        magnitude = math.inf if not fraction else "nan" if fraction & 512 else "snan"
    else:
        magnitude = (fraction + 1024 * bool(exponent)) * Fraction(2) ** (max(exponent, 1) - 25)
    return Value(bits >= 0x8000, magnitude)


HALF_BITS = {decode_half(bits): bits for bits in range(0x7C01)} | {NAN: 0x7E00}


def encode_half(x):
    return HALF_BITS[x._replace(negative=False)] | x.negative << 15


def floor_log2(magnitude):
    estimate = magnitude.numerator.bit_length() - magnitude.denominator.bit_length()
    return estimate - (magnitude < Fraction(2) ** estimate)


def round_to_multiple(x, unit, mode):
    count, remainder = divmod(x.magnitude / unit, 1)
    rounds_up = {
        "tonearest": 2 * remainder > 1 or (2 * remainder == 1 and count % 2),
        "tonearestaway": 2 * remainder >= 1,
        "towardzero": False,
        "downward": x.negative,
        "upward": not x.negative,
        "odd": count % 2 == 0,
    }[mode]
    return Fraction((count + bool(remainder and rounds_up)) * unit)


def require_integer(x):
    if x.is_nan or x.magnitude == math.inf or x.magnitude.denominator != 1:
        raise NotAnInteger
    return int(x.signed)


class Evaluation:
    def __init__(self, operands, mode):
        self.operands, self.mode, self.flags = operands, mode, 0

    def evaluate(self, expression, enclosing_mode=None):
        if isinstance(expression, str):
            return self.operands.get(expression) or from_signed(Fraction(expression))
        template, *parts = expression
        name, _, option = template.partition("(")[0].rstrip("]").partition("[")
        if name == "round":
            return self.round(self.evaluate(parts[0], option or None), option or self.mode)
        if name.startswith("if "):
            flags = self.flags
            left, right = (self.evaluate(part, enclosing_mode).signed for part in parts[:2])
            self.flags = flags
            is_true = left < right if "<" in name else left == right
            return self.evaluate(parts[2 if is_true else 3], enclosing_mode)
        arguments = [self.evaluate(part, enclosing_mode) for part in parts]
        return self.apply(name.strip("{} "), option or enclosing_mode or self.mode, *arguments)

    def apply(self, name, mode, x, y=None):
        if name in ("neg", "abs", "copysign"):
            return x._replace(negative=y.negative if y else name == "neg" and not x.negative)
        if name.startswith("bit"):
            operation = getattr(operator, f"__{name[3:]}__")
            return from_signed(operation(require_integer(x), require_integer(y)))
        count = require_integer(y) if name == "scale" else None
        if x.is_nan or (y and y.is_nan):
            return self.signal(INVALID * ("snan" in (x.magnitude, y and y.magnitude)), NAN)
        is_infinite = x.magnitude == math.inf
        match name:
            case "+" | "-":
                return self.add(x, y._replace(negative=y.negative != (name == "-")), mode)
            case "*":
                return self.multiply(x, y)
            case "/":
                if not y.magnitude and x.magnitude and not is_infinite:
                    self.flags |= DIVIDE_BY_ZERO
                inverse = {0: math.inf, math.inf: Fraction(0)}.get(y.magnitude)
                return self.multiply(
                    x, Value(y.negative, 1 / y.magnitude if inverse is None else inverse)
                )
            case "rem" if is_infinite or not y.magnitude:
                return self.signal(INVALID, NAN)
            case "rem":
                return x if y.magnitude == math.inf else Value(x[0], x.magnitude % y.magnitude)
            case "exponent" if not x.magnitude:
                return self.signal(DIVIDE_BY_ZERO, Value(True, math.inf))
            case "exponent":
                return Value(False, math.inf) if is_infinite else from_signed(floor_log2(x[1]))
            case "scale":
                return x if is_infinite else Value(x.negative, x.magnitude * Fraction(2) ** count)
            case "integral":
                return x if is_infinite else Value(x.negative, round_to_multiple(x, 1, mode))

    def signal(self, flags, result):
        self.flags |= flags
        return result

    def add(self, x, y, mode):
        if infinities := {term for term in (x, y) if term.magnitude == math.inf}:
            return infinities.pop() if len(infinities) == 1 else self.signal(INVALID, NAN)
        negative_zero = x.negative if x.negative == y.negative else mode == "downward"
        return from_signed(x.signed + y.signed, negative_zero)

    def multiply(self, x, y):
        magnitudes, negative = (x.magnitude, y.magnitude), x.negative != y.negative
        if math.inf in magnitudes:
            return self.signal(INVALID, NAN) if 0 in magnitudes else Value(negative, math.inf)
        return Value(negative, x.magnitude * y.magnitude)

    def round(self, x, mode):
        """Round `x` to half in `mode`, with tininess detected after rounding."""
        if x.is_nan:
            return self.signal(INVALID * (x.magnitude == "snan"), NAN)
        if x.magnitude in (0, math.inf):
            return x
        unit = Fraction(2) ** (floor_log2(x.magnitude) - 10)
        unbounded = round_to_multiple(x, unit, mode)
        if unbounded > HALF_MAX:
            stays_finite = mode in ("towardzero", "odd", "upward" if x.negative else "downward")
            magnitude = Fraction(HALF_MAX) if stays_finite else math.inf
            return self.signal(OVERFLOW | INEXACT, Value(x.negative, magnitude))
        rounded = round_to_multiple(x, max(unit, HALF_MIN_NORMAL / 1024), mode)
        if rounded != x.magnitude:
            self.flags |= INEXACT | UNDERFLOW * (unbounded < HALF_MIN_NORMAL)
        return Value(x.negative, rounded)
