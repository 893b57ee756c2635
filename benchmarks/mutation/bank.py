"""The scored operations, their faults, and the execution of test vectors against the faults."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, partial
from itertools import chain
from random import Random
from typing import NamedTuple

from benchmarks.mutation.arithmetic_faults import list_arithmetic_faults
from benchmarks.mutation.fault import Fault, Modes
from benchmarks.mutation.operand_faults import list_operand_faults
from benchmarks.mutation.rounding_faults import list_rounding_faults
from benchmarks.mutation.sticky_faults import list_sticky_faults
from benchmarks.mutation.unit import ARITY, Result, SoftFloatUnit, get_leading_exponent

from ulpspec.cases import Size, generate_cases
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.types import Format
from ulpspec.oracle.operations import make_oracle

SUFFIXES = {"f16", "f32", "f64", "f128", "i32", "i64"}
Input = tuple[Rounding, tuple[int, ...]]


class EvaluatedInput(NamedTuple):
    """An input with the result of the fault-free unit."""

    mode: Rounding
    operands: tuple[int, ...]
    expected: Result
    negative: bool | None
    subnormal: bool | None
    """Properties of the exact result; None if nothing is rounded."""


def list_core_operations(catalogue: Catalogue) -> list[Operation]:
    """Return the operations of `catalogue` that the unit implements."""
    return [
        operation
        for operation in catalogue.subjects
        if operation.intrinsic.name in (*ARITY, "sitofp", "uitofp")
        and all(type.suffix in SUFFIXES for type in operation.types)
    ]


def create_unit(operation: Operation, tiny_before: bool = False) -> SoftFloatUnit:
    """Return a fault-free unit for `operation`."""
    (format,) = operation.outputs
    assert isinstance(format, Format)
    return SoftFloatUnit(operation.intrinsic.name, operation.inputs[0], format, tiny_before)


def list_faults(operation: Operation) -> list[Fault]:
    """Return the faults of `operation`, omitting those at depths that no result reaches."""
    unit = create_unit(operation)
    source, format, precision = unit.source, unit.format, unit.precision
    if unit.name == "fma":
        max_depth = min(3 * precision, -unit.low)
    elif unit.name == "fptrunc":
        max_depth = source.precision - precision
    elif unit.name in ARITY:
        max_depth = precision - (3 if unit.name == "sqrt" else 1)
    else:
        max_depth = max(min(source.width - (unit.name == "sitofp"), format.emax + 1) - precision, 0)
    return [
        *list_rounding_faults(unit, max_depth),
        *list_operand_faults(unit),
        *list_arithmetic_faults(unit),
        *list_sticky_faults(unit, max_depth),
    ]


def list_generated_inputs(operation: Operation, size: Size = Size.DEFAULT) -> list[Input]:
    """Return ulpgen's cases for `operation` in each rounding mode."""
    modes = operation.roundings
    return [
        (mode, case.operands) for mode in modes for case in generate_cases(operation, mode, size)
    ]


def draw_random_inputs(operation: Operation, count: int) -> list[Input]:
    """Return `count` random inputs for `operation`.

    Half are uniform bits. The rest have exponents near zero or, for integers, a random length.
    """
    random, modes = Random(operation.name), operation.roundings

    def draw_operand(type, is_moderate):
        bits = random.getrandbits(type.width)
        if not is_moderate or not isinstance(type, Format):
            return bits >> is_moderate * random.randrange(type.width)
        exponent = type.bias + random.randint(-10, 10)
        return bits & ~type.inf_bits | exponent << type.fraction_bits

    return [
        (modes[n % len(modes)], tuple(draw_operand(type, n % 2) for type in operation.inputs))
        for n in range(count)
    ]


def find_oracle_mismatches(operation: Operation, inputs: Sequence[Input]) -> list[Input]:
    """Return the `inputs` on which the fault-free unit differs from the oracle.

    A score is valid only if there are none.
    """
    unit, (format,) = create_unit(operation), operation.outputs
    oracles = {mode: make_oracle(operation, Environment(mode)) for mode in operation.roundings}

    def matches_oracle(mode: Rounding, operands: tuple[int, ...]) -> bool:
        (bits, flags), (preferred, *_) = unit(mode, operands), oracles[mode](operands)
        same_bits = preferred.values[0] == (format.nan_bits if bits is None else bits)
        return same_bits and not (flags ^ preferred.flags) & ~preferred.optional

    return [line for line in inputs if not matches_oracle(*line)]


def find_surviving_faults(
    operation: Operation,
    faults: Iterable[Fault],
    inputs: Sequence[Input],
    tiny_before: bool = False,
) -> list[Fault]:
    """Return the `faults` that give the correct result and flags for all `inputs`."""
    lines = _evaluate_inputs(operation, inputs, tiny_before)
    # Adjacent lines detect faults that differ only in a number, so resume at the last detection.
    resume_indices: Counter[object] = Counter()

    @cache
    def select_lines(
        modes: Modes, negative: bool | None, subnormal: bool | None
    ) -> list[EvaluatedInput]:
        return [
            line
            for line in lines
            if line.mode in modes
            and negative in (None, line.negative)
            and subnormal in (None, line.subnormal)
        ]

    def is_undetected(fault: Fault) -> bool:
        unit = create_unit(operation, tiny_before)
        scope = (
            fault.modes,
            fault.negative,
            fault.subnormal,
        )
        setattr(unit, fault.step, partial(fault.wrong, unit, getattr(unit, fault.step)))
        family, selected_lines = (re.sub(r"\d+", "", fault.detail), scope), select_lines(*scope)
        start = max(resume_indices[family] - 16, 0)
        for index in chain(range(start, len(selected_lines)), reversed(range(start))):
            line = selected_lines[index]
            if unit(line.mode, line.operands) != line.expected:
                resume_indices[family] = index
                return False
        return True

    return list(filter(is_undetected, faults))


def _evaluate_inputs(
    operation: Operation, inputs: Sequence[Input], tiny_before: bool
) -> list[EvaluatedInput]:
    unit, exact, lines = create_unit(operation, tiny_before), [], []
    unit.round = lambda x: exact.append(x) or SoftFloatUnit.round(unit, x)
    for mode, operands in inputs:
        expected, x = unit(mode, operands), exact.pop() if exact else None
        result_class = (x[0] < 0, get_leading_exponent(x) < unit.format.emin) if x else (None, None)
        lines.append(EvaluatedInput(mode, operands, expected, *result_class))
    return lines
