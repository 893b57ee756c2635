"""Emits a call as a function that returns the bits of its result, with its checks."""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from ulpgen.backends.fold.expectations import FoldExpectation
from ulpgen.backends.fold.values import (
    AllowedFolds,
    Call,
    compute_allowed_folds,
    compute_call_outcomes,
)
from ulpgen.emit import constant_patterns, ir
from ulpgen.emit.ir_functions import Block
from ulpspec.model.bodies import Compute
from ulpspec.model.intrinsics import Nondeterminism
from ulpspec.model.types import Type, Vector, get_lane_types
from ulpspec.oracle.notation import format_flag_names, format_value


class Check(NamedTuple):
    """One FileCheck directive, without its prefix."""

    suffix: str
    """What follows the prefix: `-NEXT`, or nothing."""
    pattern: str


class FoldFunction(NamedTuple):
    """An unnamed test function with its checks."""

    purpose: str
    returns: str
    strictfp: bool
    body: list[str]
    declarations: list[str]
    value: list[Check]
    """What every version must do."""
    verdicts: Mapping[FoldExpectation, list[Check]]
    """What a version with that verdict must do."""


def format_function_name(call: Call) -> str:
    """Return a function name for `call`. It need not be unique within the file."""
    rounding, exceptions = call.mode
    kind = call.lanes[0].kind.partition(":")[0]
    words = [call.emitted_operation.name, "" if call.lanes[1:] or kind == "stated" else kind]
    if call.subject.form.names_rounding or (exceptions and call.operation.intrinsic.roundings):
        words.append(rounding or "dynamic")
    return re.sub(r"\W+", "_", " ".join([*words, exceptions or ""]).strip())


def build_fold_function(call: Call, llvm_version: int = 0) -> FoldFunction:
    """Return the test function for `call`.

    With an `llvm_version`, the checks allow only the results of that version.
    """
    results, block = call.emitted_operation.results, Block(call.subject.constrained)
    values, call_check = _emit_operation(call, block)
    types = list(map(constant_patterns.get_integer_type, results))
    bits = [
        (
            block.emit_assignment("bits", f"bitcast {type.llvm} {value} to {integer.llvm}")
            if type != integer
            else value
        )
        for type, value, integer in zip(results, values, types, strict=True)
    ]
    block.emit_return(types, bits)
    ret = f"ret {ir.format_return_type(types)} "
    # Part of an expansion may fold, and leave any of its values to be returned.
    returned = "%.+" if call.subject.expansion else block.lines[-1].removeprefix(ret)
    expected = compute_allowed_folds(call, llvm_version)
    constants = constant_patterns.build_constant_regexes(types, expected.alternatives)
    folded = ret + constant_patterns.build_line_end_pattern(
        constants or ["no constant is right here"]
    )
    return FoldFunction(
        purpose=_describe_call(call, expected),
        returns=ir.format_return_type(types),
        strictfp=block.strict,
        body=block.lines,
        declarations=list(block.declarations),
        value=[
            *([Check("", call_check.pattern)] if expected.must_stay else []),
            Check("", ret + constant_patterns.build_line_end_pattern([*constants, returned])),
        ],
        verdicts={
            FoldExpectation.FOLDED: [Check("-NEXT", folded)],
            FoldExpectation.KEPT: [call_check, Check(call_check.suffix, folded)],
            FoldExpectation.NOT_FOLDED: [
                call_check,
                Check("", ret + constant_patterns.build_line_end_pattern([returned])),
            ],
            FoldExpectation.OPEN: [],
        },
    )


def _emit_operation(call: Call, block: Block) -> tuple[list[str], Check]:
    """Append `call` to `block`. Return its results, and a check that it was not removed."""
    operation, (_, form, expansion) = call.emitted_operation, call.subject
    operands = list(map(ir.format_constant, operation.parameters, _get_operand_lanes(call)))
    rounding, exceptions = call.mode
    if expansion:
        block.strict |= expansion.strict
        outer = Compute(operation, (), (), rounding=rounding, exceptions=exceptions)
        return block.emit_body(expansion, operands, outer), Check("", "%{{.+}} = ")
    text, declaration, symbol = ir.build_instruction(
        operation, form, operands, rounding or "dynamic", exceptions or "strict"
    )
    result, result_type = block.emit_assignment("result", text), ir.format_result_type(operation)
    # The check leaves out the operands, because the spelling of a float depends on the version.
    call_check = Check("-NEXT", f"{result} = {symbol}")
    if declaration:
        block.declarations[declaration] = None
        call_check = Check("-NEXT", f"{result} = call {result_type} @{symbol}(")
    if len(operation.results) == 1:
        return [result], call_check
    parts = (f"extractvalue {result_type} {result}, {i}" for i in range(len(operation.results)))
    return [block.emit_assignment("part", text) for text in parts], call_check


def _get_operand_lanes(call: Call) -> list[Sequence[int]]:
    """Return the lanes of each operand of `call`."""
    if call.lanes[1:]:
        columns = zip(*(case.operands for case in call.lanes), strict=True)
        return list(columns)
    return _split_lanes(call.operation.parameters, call.lanes[0].operands)


def _split_lanes(types: Sequence[Type], lanes: Sequence[int]) -> list[Sequence[int]]:
    remaining_lanes = iter(lanes)
    return [tuple(islice(remaining_lanes, len(get_lane_types(type)))) for type in types]


def _describe_call(call: Call, expected: AllowedFolds) -> str:
    """Return a comment with the purpose of `call` and the value that its checks encode."""
    operation, first = call.emitted_operation, call.lanes[0]
    lanes = [
        compute_call_outcomes(call.operation, call.roundings[0], case.operands)
        for case in call.lanes
    ]
    preferred = [alternatives[0] for alternatives in lanes]
    values = [
        bits for column in zip(*(o.values for o in preferred), strict=True) for bits in column
    ]
    operands = ", ".join(map(_format_operand, operation.parameters, _get_operand_lanes(call)))
    result = " and ".join(
        map(_format_operand, operation.results, _split_lanes(operation.results, values))
    )
    freedoms = {freedom for outcome in preferred for freedom in outcome.freedoms}
    ulps = max(outcome.tolerance or 0 for outcome in preferred)
    if not expected.alternatives:
        result = "not the same in every rounding mode"
    elif freedoms == {Nondeterminism.POISON}:
        result = "poison"
    elif freedoms == {Nondeterminism.ANY} or ulps == float("inf"):
        result = "unspecified"
    elif ulps:
        result += f", within {ulps} ulps"
    elif any(alternatives[1:] for alternatives in lanes):
        result += " or another allowed value"
    if call.subject.constrained:
        flags = 0
        for outcome in preferred:
            flags |= outcome.flags
        result += f", and raises {format_flag_names(flags)}"
    sentence = f"{operation.intrinsic.name}({operands}) is {result}."
    if call.lanes[1:]:
        return f"Lane by lane, {sentence}"
    if first.kind == "stated":
        return f"{sentence} {first.span.doc} Stated at {first.span}."
    return f"{first.kind.replace('_', ' ').replace(':', ',').capitalize()}: {sentence}"


def _format_operand(type: Type, lanes: Sequence[int]) -> str:
    text = ", ".join(map(format_value, get_lane_types(type), lanes))
    return f"<{text}>" if isinstance(type, Vector) else text
