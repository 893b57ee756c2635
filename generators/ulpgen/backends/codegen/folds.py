"""Folding tests for bodies with constant inputs. The oracle computes the expected values."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice

from ulpgen.backends.codegen.filecheck import Line, format_directives
from ulpgen.backends.codegen.preamble import Preamble, build_preamble
from ulpgen.build_system.jobs import File
from ulpgen.emit import constant_patterns, ir
from ulpgen.emit.ir_functions import Block, list_function_attributes
from ulpgen.emit.suite_functions import Definition
from ulpgen.emit.templates import render_template
from ulpspec.model.bodies import Body
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.suites import OLDEST_LLVM, FoldCase, Suite, SuiteFunction
from ulpspec.model.types import Type, get_lane_types
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.notation import format_value
from ulpspec.oracle.relaxations import list_version_boundaries
from ulpspec.oracle.results import ValueSet

_OPT_COMMAND = "opt -S -passes=instsimplify"


def generate_suite_folding_files(suite: Suite, upstream: int | None = None) -> Iterator[File]:
    """Yield the folding tests of `suite`, for only the LLVM version `upstream` if given."""
    functions = [f for f in suite.functions if f.cases and f.since <= (upstream or f.since)]
    for since in sorted({function.since for function in functions}):
        name = suite.name + f".llvm{since}" * (since > OLDEST_LLVM)
        file_functions = [function for function in functions if function.since == since]
        yield File(
            f"llvm/fold/suites/{name}.ll", _render_file(suite, file_functions, since, upstream)
        )


def _render_file(
    suite: Suite, functions: list[SuiteFunction], since: int, upstream: int | None
) -> str:
    boundaries = {
        boundary for f in functions for span, _ in f.folds for boundary in (span.first, span.end)
    }
    boundaries.update(
        n for f in functions for n in list_version_boundaries(*f.steps.operations) if n > since
    )
    starts = [upstream] if upstream else sorted({since, *filter(None, boundaries)})
    prefixes = {start: f"SINCE{start}" if starts[1:] else "CHECK" for start in starts}
    tests = []
    for function in functions:
        for number, case in enumerate(function.cases, 1):
            name = function.name + f".{number}" * (len(function.cases) > 1)
            definition, types = _build_case_definition(function, case, name)
            lines = []
            for start, prefix in prefixes.items():
                folds = next(
                    (should_fold for span, should_fold in function.folds if start in span), None
                )
                checks = [
                    ("-LABEL", f"@{name}("),
                    _build_return_check(function, case, types, folds, start),
                ]
                lines += format_directives(prefix, checks)
            row = ", ".join(filter(None, [function.row, *_format_operands(function, case)]))
            tests.append((function.doc, case.span, row, definition, lines))
    preamble = Preamble([], '"%s"') if upstream else build_preamble(test[3] for test in tests)
    header = [f"; REQUIRES: llvm-since-{since}"] * (since > OLDEST_LLVM and not upstream)
    header += preamble.lines
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        command = f'{_OPT_COMMAND} < {preamble.input_path} | FileCheck "%s"'
        if starts[1:]:
            condition = f"llvm-since-{start}" + f" && !llvm-since-{end}" * bool(end)
            command = f"%if {condition} %{{ {command} --check-prefix={prefixes[start]} %}}"
        header.append("; RUN: " + (command.replace('"', "") if upstream else command))
    return render_template(
        "backends/codegen/test.ll.j2",
        suite=suite,
        header=header,
        tests=tests,
        raw=(),
        declarations=sorted({line for test in tests for line in test[3].declarations}),
    )


def _split_arguments(body: Body, case: FoldCase) -> list[tuple[Type, tuple[int, ...]]]:
    bits = iter(case.operands)
    return [(a.type, tuple(islice(bits, len(get_lane_types(a.type))))) for a in body.arguments]


def _format_operands(function: SuiteFunction, case: FoldCase) -> Iterator[str]:
    pairs = zip(function.parameters, _split_arguments(function.steps, case), strict=True)
    for parameter, (type, lanes) in pairs:
        text = ", ".join(map(format_value, get_lane_types(type), lanes))
        yield f"{parameter.name} = {f'[{text}]' if lanes[1:] else text}"


def _build_case_definition(
    function: SuiteFunction, case: FoldCase, name: str
) -> tuple[Definition, list[Type]]:
    """Return a function that returns the result bits for `case`, and its result types."""
    body, block = function.steps, Block(function.strict)
    results = block.emit_body(
        body, [ir.format_constant(*argument) for argument in _split_arguments(body, case)]
    )
    types = [constant_patterns.get_integer_type(value.type) for value in body.results]
    casts = [
        (
            block.emit_assignment("bits", f"bitcast {value.type.llvm} {result} to {type.llvm}")
            if type != value.type
            else result
        )
        for value, result, type in zip(body.results, results, types, strict=True)
    ]
    block.emit_return(types, casts)
    function_attributes = [*list_function_attributes(body, function.strict), *function.attributes]
    header = " ".join([f"define {ir.format_return_type(types)} @{name}()", *function_attributes])
    return Definition(header, block.lines, [*block.declarations]), types


def _build_return_check(
    function: SuiteFunction,
    case: FoldCase,
    types: list[Type],
    folds: bool | None,
    llvm_version: int,
) -> Line:
    """Return the check of the `ret` instruction for `case`.

    Unless `folds` specifies otherwise opt need not fold, but any constant must be correct. In
    strict code it must be correct in every mode that the function could run in.
    """
    body = function.steps
    modes = sorted(body.assumed_roundings) or (Rounding if function.strict else [Rounding.NEAREST])
    per_mode = [
        make_body_oracle(
            body, Environment(mode), function.strict, llvm_version=llvm_version, is_folded=True
        )(case.operands).lanes
        for mode in modes
        if mode is not Rounding.ODD
    ]
    lanes = tuple(reduce(ValueSet.intersection, sets) for sets in zip(*per_mode, strict=True))
    may_fold = folds is not False and not any(lane.is_empty for lane in lanes)
    constants = constant_patterns.build_constant_regexes(types, [lanes]) if may_fold else []
    alternatives = constants + ["%.+"] * (not folds) or ["no constant is right here"]
    pattern = constant_patterns.build_line_end_pattern(alternatives)
    return "", f"ret {ir.format_return_type(types)} {pattern}"
