"""Calls of an operation on given operands, with the oracle's results formatted for pages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from ulpgen.site.formulas import format_tuple, group_lanes
from ulpgen.site.sections import group_by
from ulpspec.model.intrinsics import Nondeterminism, Operation
from ulpspec.model.modes import Environment, Rounding, get_flag_names
from ulpspec.model.types import BOOLEAN, Format, Scalar
from ulpspec.oracle.explanation import Explanation, explain_operation
from ulpspec.oracle.notation import format_decimal, format_hex_bits, format_hex_float, format_value
from ulpspec.oracle.numbers import make_decoder
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Outcome

_format_value_cached = lru_cache(maxsize=4096)(
    format_value
)  # tables repeat a few values many times


@dataclass(frozen=True)
class DisplayValue:
    """A scalar value, with the notations in which pages show it."""

    type: Scalar
    bits: int
    freedom: Nondeterminism = Nondeterminism.NONE

    def __str__(self) -> str:
        if self.freedom is not Nondeterminism.NONE:
            return str(
                Nondeterminism.NAN if self.freedom is Nondeterminism.QUIET_NAN else self.freedom
            )
        return (
            ("false", "true")[self.bits]
            if self.type == BOOLEAN
            else _format_value_cached(self.type, self.bits)
        )

    @property
    def hex(self) -> str:
        return (
            f"0x{format_hex_bits(self.type, self.bits)}"
            if self.freedom is Nondeterminism.NONE
            else ""
        )

    @property
    def exact(self) -> str:
        return format_hex_float(self.type, self.bits)

    @property
    def brief(self) -> str:
        """The text for a dense table: a few decimal digits instead of a long hex float."""
        if "." not in (full_text := str(self)) or "0x" not in full_text:
            return full_text
        decimal_text = self.format_decimal(5)
        return full_text if re.search(r"(0000|9999)\.\.\.", decimal_text) else decimal_text

    def format_decimal(self, digits: int = 10) -> str:
        """Return the value in decimal, with at most `digits` significant digits."""
        return format_decimal(make_decoder(self.type)(self.bits), digits)

    @property
    def annotation(self) -> str:
        """The decimal or unsigned interpretation of the bits, if it adds information."""
        if self.freedom is not Nondeterminism.NONE:
            return ""
        if isinstance(self.type, Format):
            return self.format_decimal() if re.search("0x.*p|min|max", str(self)) else ""
        return f"{self.bits} unsigned" if str(self).startswith("-") else ""


@dataclass(frozen=True)
class DisplayResult:
    """One outcome of an operation, formatted for a page."""

    operation: Operation
    outcome: Outcome

    @property
    def values(self) -> list[DisplayValue]:
        return list(
            map(DisplayValue, self.operation.outputs, self.outcome.values, self.outcome.freedoms)
        )

    def __str__(self) -> str:
        return self._format_with_limits(map(str, self.values))

    @property
    def brief(self) -> str:
        return self._format_with_limits(value.brief for value in self.values)

    def _format_with_limits(self, lanes: Iterable[str]) -> str:
        """Return the text of `lanes`, with the end of its range or its version limit."""
        text = format_tuple(group_lanes(lanes, self.operation.intrinsic.results))
        outcome = self.outcome
        if outcome.range_end is not None:
            text += f" to {DisplayValue(self.operation.outputs[0], outcome.range_end)}"
        return f"{text} before LLVM {outcome.before}" if outcome.before else text

    @property
    def required(self) -> list[str]:
        return get_flag_names(self.outcome.flags & ~self.outcome.optional)

    @property
    def optional(self) -> list[str]:
        return get_flag_names(self.outcome.optional)


@dataclass(frozen=True)
class ExampleCall:
    """An operation with its operands and rounding mode."""

    operation: Operation
    operands: tuple[int, ...]
    rounding: Rounding

    @classmethod
    def from_operands(cls, operation: Operation, operands: Sequence[int]) -> ExampleCall:
        """Return a call in the first mode of `operation`, which is to nearest if it has that."""
        return cls(operation, tuple(operands), operation.roundings[0])

    def __str__(self) -> str:
        return f"{self.operation}({', '.join(self.arguments)})"

    def get_text_length(self) -> int:
        """Return the total length of the formatted operands."""
        return sum(
            len(_format_value_cached(*operand))
            for operand in zip(self.operation.inputs, self.operands, strict=True)
        )

    @property
    def values(self) -> list[DisplayValue]:
        return list(map(DisplayValue, self.operation.inputs, self.operands))

    @property
    def arguments(self) -> list[str]:
        return group_lanes(map(str, self.values), self.operation.intrinsic.parameters)

    @cached_property
    def results(self) -> list[DisplayResult]:
        """All allowed results, the preferred one first."""
        outcomes = make_oracle(self.operation, Environment(self.rounding))(self.operands)
        return [DisplayResult(self.operation, outcome) for outcome in outcomes]

    @cached_property
    def explanation(self) -> Explanation:
        return explain_operation(self.operation, Environment(self.rounding), self.operands)


def group_by_result(calls: Iterable[ExampleCall]) -> list[list[ExampleCall]]:
    """Group the `calls` that have the same results."""
    return list(group_by(calls, lambda call: tuple(call.results)).values())


def list_lane_names(operation: Operation) -> list[str]:
    """Return a name for each input lane of `operation`."""
    return [
        f"{parameter.name}[{lane}]" if parameter.lanes else parameter.name
        for parameter in operation.intrinsic.parameters
        for lane in range(parameter.lanes or 1)
    ]
