"""Compiles one `expect` line into check sequences for one assembly language."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import repeat

from ulpspec.model.assembly import Assembly, Capture, Pattern, PatternPart, Reference
from ulpspec.model.suites import CheckOrder, CheckSequence, CheckStep, MemoryLocation, Parameter
from ulpspec.sema.macro_expansion import unparse_expression
from ulpspec.sema.properties import parse_integer
from ulpspec.sema.suites.assembly import assign_argument_registers
from ulpspec.sema.suites.negative_patterns import check_negative_ranges, parse_negative_pattern
from ulpspec.sema.suites.patterns import PatternParser, RegisterBinding
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

_ORDERS = {"no": CheckOrder.ABSENT, "next": CheckOrder.NEXT, "raw": CheckOrder.RAW}
_RAW_CHECK_LINE = re.compile(r"CHECK((?:-NEXT|-SAME|-NOT|-DAG|-EMPTY|-COUNT-[1-9]\d{0,3})?:.*)")
LIT_DIRECTIVE = re.compile(r"(RUN|XFAIL|REQUIRES|UNSUPPORTED|ALLOW_RETRIES|DEFINE):|END\.")
_MAX_REPEAT_COUNT = 256


class ArgumentLocations:
    """The location of each function argument: a fixed register, or the result of a load."""

    def __init__(
        self,
        assembly: Assembly,
        parameters: Sequence[Parameter],
        stores: Sequence[MemoryLocation | None],
        convention: str | None,
    ) -> None:
        self.assembly = assembly
        self.names: dict[str, RegisterBinding] = {}
        self.loads: dict[str, ast.Code] = {}
        arguments = [
            (p.memory.name, p.memory.pointer_type) if p.memory else (p.name, str(p.type))
            for p in parameters
            if not (p.memory and p.memory.is_global)
        ]
        arguments += dict.fromkeys(
            (m.name, m.pointer_type) for m in stores if m and not m.is_global
        )
        inreg = {p.name for p in parameters if "inreg" in p.attributes}
        types = [f"{type} inreg" if name in inreg else type for name, type in arguments]
        assignments = assign_argument_registers(assembly, types, convention)
        for (name, _), (rule, number) in zip(arguments, assignments, strict=False):
            length = rule.size if rule.registers.is_range else 1
            self.names[name] = RegisterBinding(rule.registers, number, length)
        for index, (name, type) in enumerate(arguments):
            if name not in self.names and type in assembly.receives:
                self.loads[name] = _substitute_placeholders(
                    assembly.receives[type], name, "index", str(index)
                )
        for p in parameters:
            if p.memory and p.memory.name in self.names and str(p.type) in assembly.loads:
                address = f"{{{p.memory.name}}}"
                self.loads[p.name] = _substitute_placeholders(
                    assembly.loads[str(p.type)], p.name, "address", address
                )
        reason = "the target's assembly declaration does not assign one; capture it by another name"
        all_names = [*(name for name, _ in arguments), *(p.name for p in parameters)]
        self.unassigned_reasons = {
            n: reason for n in all_names if n not in self.names and n not in self.loads
        }

    def build_check_sequences(
        self, expect: ast.Expect, origin: Span, value_names: Collection[str]
    ) -> tuple[CheckSequence, ...]:
        """Return the check sequences for the `expect` line.

        `value_names` are the test's captures and `let` names.
        """
        parser = PatternParser(self.assembly, self.names, self.unassigned_reasons)
        text = " then ".join(map(_format_check_step, expect.stages))
        words = set(re.findall(r"\w+", text))
        mentioned = (name for name in self.loads if name.partition(".")[0] in words)
        loads = {name: parser.parse_instruction(self.loads[name]) for name in mentioned}
        stages = tuple(
            step for node in expect.stages for step in _parse_check_steps(node, parser, value_names)
        )
        for previous_step, step in zip((None, *stages), stages, strict=False):
            has_anchor = previous_step and previous_step.order in (
                CheckOrder.LATER,
                CheckOrder.NEXT,
                CheckOrder.RAW,
            )
            if step.order is CheckOrder.NEXT and not (
                has_anchor and previous_step and len(previous_step.patterns) == 1
            ):
                raise SpecError(step.patterns[0].span, "'next' must follow a single instruction")
        check_negative_ranges(stages)
        used = {
            p.name
            for step in stages
            for pattern in step.patterns
            for p in _find_references(pattern)
        }
        loads = {name: load for name, load in loads.items() if name in used}
        return _add_load_patterns(
            CheckSequence(stages, self.assembly.syntax, text, origin), loads, parser
        )


def _substitute_placeholders(pattern: ast.Code, name: str, key: str, value: str) -> ast.Code:
    text = pattern.text.replace("{value:", f"{{{name}:").replace(f"{{{key}}}", value)
    return pattern.replace(text=text)


def _find_references(pattern: Pattern) -> Iterator[Reference]:
    return (part for part in pattern.parts if isinstance(part, Reference))


def _add_load_patterns(
    sequence: CheckSequence, loads: dict[str, Pattern], parser: PatternParser
) -> tuple[CheckSequence, ...]:
    """Return check sequences that match both `sequence` and the argument `loads`.

    The scheduler may put loads anywhere among the expected instructions. So one sequence checks the
    registers in any order, and another checks the order with any register of the class.
    """
    if not loads:
        return (sequence,)

    def relax_reference(part: PatternPart) -> PatternPart:
        if isinstance(part, Reference) and part.name in loads:
            return Capture(part.view or parser.names[part.name].registers)
        return part

    patterns, relaxed_steps = list(loads.values()), []
    for step in sequence.stages:
        relaxed = tuple(
            replace(p, parts=tuple(map(relax_reference, p.parts))) for p in step.patterns
        )
        relaxed_steps.append(replace(step, patterns=relaxed))
        if step.order in (CheckOrder.LATER, CheckOrder.NEXT):
            patterns += step.patterns
        elif relaxed != step.patterns:
            message = (
                "only a positive pattern can name a loaded argument; capture its load yourself"
            )
            raise SpecError(step.patterns[0].span, message)
    registers = replace(sequence, stages=(CheckStep(CheckOrder.LATER, tuple(patterns)),))
    return (
        (registers, replace(sequence, stages=tuple(relaxed_steps)))
        if len(relaxed_steps) > 1
        else (registers,)
    )


def _parse_check_steps(
    node: ast.Stage, parser: PatternParser, value_names: Collection[str]
) -> Iterator[CheckStep]:
    order = CheckOrder.COUNTED if node.count else _ORDERS.get(node.how or "", CheckOrder.LATER)
    lines = [
        pattern.replace(text=line.strip())
        for pattern in map(_require_code_node, node.patterns)
        for line in pattern.text.strip().split("\n")
    ]
    join = {CheckOrder.ABSENT: "or", CheckOrder.LATER: "and"}.get(order)
    if join and any(word.text != join for word in node.joins):
        raise SpecError(node.span, "write `A and B` for both in any order, `no A or B` for neither")
    if (node.joins and not join) or (node.count and len(lines) > 1):
        raise SpecError(node.span, "the step takes one pattern; write the others after `then`")
    if order is CheckOrder.RAW:
        yield CheckStep(order, tuple(map(_parse_raw_check_line, lines)))
    elif order in (CheckOrder.ABSENT, CheckOrder.COUNTED):
        # Captures are local to such a pattern, because it matches no unique instruction.
        parsers = (
            PatternParser(parser.assembly, parser.names, parser.unassigned_reasons) for _ in lines
        )
        if count := parse_integer(node.count, 0, _MAX_REPEAT_COUNT) if node.count else 0:
            yield CheckStep(
                order, tuple(map(PatternParser.parse_instruction, parsers, lines)), count
            )
        else:
            unbound = {name for name in value_names if name not in parser.names}
            patterns = map(parse_negative_pattern, lines, parsers, repeat(unbound))
            yield CheckStep(CheckOrder.ABSENT, tuple(patterns), count)
    elif node.joins:
        yield CheckStep(order, tuple(map(parser.parse_instruction, lines)))
    else:
        yield from (CheckStep(order, (parser.parse_instruction(line),)) for line in lines)


def _require_code_node(node: Expression) -> ast.Text:
    if not isinstance(node, (ast.Code, ast.String)):
        raise SpecError(node.span, "expected a pattern between backticks")
    return node


def _parse_raw_check_line(line: ast.Text) -> Pattern:
    match = _RAW_CHECK_LINE.fullmatch(line.text)
    if not match or not line.text.isprintable() or LIT_DIRECTIVE.search(line.text):
        message = (
            "a raw line starts with CHECK:, or CHECK-NEXT, -SAME, -NOT, -DAG, -EMPTY or -COUNT-n"
        )
        raise SpecError(line.span, f"{message}, and contains no lit directive")
    return Pattern((match[1],), line.span)


def _format_check_step(step: ast.Stage) -> str:
    prefix = (
        f"{unparse_expression(step.count)} times "
        if step.count
        else f"{step.how} " * bool(step.how)
    )
    join = f" {step.joins[0].text} " if step.joins else " or " if step.how == "no" else " then "
    lines = (
        line for node in step.patterns for line in _require_code_node(node).text.strip().split("\n")
    )
    return prefix + join.join(f"`{' '.join(line.split())}`" for line in lines)
