"""Checks `assembly` declarations, and assigns arguments to registers."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from ulpspec.model.assembly import (
    ArgumentPassingRule,
    Assembly,
    Capture,
    LineSyntax,
    Pattern,
    RegisterClass,
)
from ulpspec.sema.properties import Properties, parse_integer, parse_word
from ulpspec.sema.suites.patterns import PatternParser
from ulpspec.sema.suites.settings import parse_calling_convention
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, is_name, select_nodes

_MAX_REGISTER_COUNT = 1024
_PLACEHOLDERS = {"load": "{address}", "receive": "{index}"}
_CLAUSES = ["register", "pass", "load", "receive"]


def check_assemblies(scope: SymbolTable) -> dict[str, Assembly]:
    """Check the `assembly` declarations in `scope`, and return them by name."""
    nodes, assemblies = scope.get_declarations_by_name(ast.Assembly), {}
    for name, node in nodes.items():
        with scope.diagnostics.collect_errors():
            inheritance_chain = [node]
            while base := inheritance_chain[-1].base:
                if (parent := scope.resolve_name(base, "assembly", nodes)) in inheritance_chain:
                    raise SpecError(base.span, f"inheritance cycle through assembly '{base.text}'")
                inheritance_chain.append(parent)
            assembly = Assembly()
            for ancestor in reversed(inheritance_chain):
                assembly = _extend_assembly(scope, assembly, ancestor)
            assemblies[name] = assembly
    scope.invalid_names |= nodes.keys() - assemblies.keys()
    return assemblies


def _extend_assembly(scope: SymbolTable, base: Assembly, node: ast.Assembly) -> Assembly:
    def get_clauses[N: Node](node_class: type[N]) -> list[N]:
        return select_nodes(node.clauses, node_class)

    properties = Properties(
        node.name, get_clauses(ast.Property), "assembly", scope.diagnostics, _CLAUSES
    )
    for key in sorted(properties.values.keys() & _CLAUSES):
        raise SpecError(properties.require_values(key)[0].span, f"incomplete '{key}' clause")
    _check_duplicate_clauses(scope, node)
    classes = dict(base.classes)
    for register in get_clauses(ast.RegisterClass):
        classes[register.name.text] = _check_register_class(scope, register, classes)
    passing = tuple(
        _check_passing_rule(scope, clause, classes) for clause in get_clauses(ast.Passing)
    )
    patterns = {"load": dict(base.loads), "receive": dict(base.receives)}
    for clause in get_clauses(ast.Loading):
        if "{value:" not in clause.pattern.text:
            raise SpecError(clause.pattern.span, "capture the register, as in {value:fpr}")
        if (placeholder := _PLACEHOLDERS[clause.how]) not in clause.pattern.text:
            raise SpecError(clause.pattern.span, f"a '{clause.how}' pattern needs {placeholder}")
        patterns[clause.how] |= dict.fromkeys(
            _resolve_type_names(scope, clause.types), clause.pattern
        )
    syntax = _extend_syntax(base.syntax, properties, classes)
    return Assembly(syntax, classes, passing + base.passing, patterns["load"], patterns["receive"])


def _extend_syntax(
    base: LineSyntax, properties: Properties, classes: dict[str, RegisterClass]
) -> LineSyntax:
    def parse_pattern(node: Expression) -> Pattern:
        if not isinstance(node, (ast.Code, ast.String)) or not node.text.strip():
            raise SpecError(node.span, "expected a pattern between backticks")
        pattern = PatternParser(Assembly(classes=classes), {}, {}).parse_fragment(node)
        if any(isinstance(part, Capture) and part.name for part in pattern.parts):
            raise SpecError(node.span, "the pattern cannot capture; write {class} without a name")
        return pattern

    def parse_patterns(key: str) -> tuple[Pattern, ...]:
        return tuple(map(parse_pattern, properties.get_all(key)))

    comment, separator = properties.get_optional("comment"), properties.get_optional("separator")
    return LineSyntax(
        comment=parse_word(comment, r"[#;@/!|*%]{1,2}") if comment else base.comment,
        separator=parse_word(separator, r"[:;|!@]{1,2}") if separator else base.separator,
        prefixes=base.prefixes + parse_patterns("prefix"),
        terminators=base.terminators + parse_patterns("terminator"),
        mnemonic_suffixes=base.mnemonic_suffixes + parse_patterns("mnemonic_suffix"),
        operand_suffixes=base.operand_suffixes + parse_patterns("operand_suffix"),
    )


def _check_duplicate_clauses(scope: SymbolTable, assembly: ast.Assembly) -> None:
    """Reject two clauses for one register class or type, since only one would take effect."""
    declared: set[str] = set()
    for clause in assembly.clauses:
        match clause:
            case ast.RegisterClass():
                subjects = [f"register {clause.name.text}"]
            case ast.Passing():
                convention = f" for {clause.convention.text}" if clause.convention else ""
                subjects = [
                    f"pass {type}{convention}" for type in _resolve_type_names(scope, clause.types)
                ]
            case ast.Loading():
                subjects = [
                    f"{clause.how} {type}" for type in _resolve_type_names(scope, clause.types)
                ]
            case _:
                continue
        for subject in sorted(declared.intersection(subjects)):
            raise SpecError(clause.span, f"'{subject}' is given twice")
        declared.update(subjects)


def _check_register_class(
    scope: SymbolTable, node: ast.RegisterClass, classes: dict[str, RegisterClass]
) -> RegisterClass:
    for spelling in node.spellings:
        if not re.fullmatch(
            r"[\w%$.\[]+(\{n\}([\w%$.:-]+\{last\})?[\w.\]]*)?", spelling.text, re.A
        ):
            raise SpecError(
                spelling.span, "expected a register such as `lr`, `v{n}`, `v[{n}:{last}]`"
            )
        if "{last}" in spelling.text and (len(node.spellings) > 1 or not node.bank):
            raise SpecError(spelling.span, "a range has one spelling, and is `in` another class")
    name = parse_word(node.name, r"[A-Za-z]\w*")
    register_class = RegisterClass(name, tuple(spelling.text for spelling in node.spellings), name)
    if not node.bank:
        return register_class
    return replace(
        register_class, bank=scope.resolve_name(node.bank, "register class", classes).bank
    )


def _check_passing_rule(
    scope: SymbolTable, node: ast.Passing, classes: dict[str, RegisterClass]
) -> ArgumentPassingRule:
    registers = scope.resolve_name(node.registers, "register class", classes)
    count = _MAX_REGISTER_COUNT if "{n}" in registers.spellings[0] else len(registers.spellings)
    first = parse_integer(node.first, 0, count - 1)
    return ArgumentPassingRule(
        types=tuple(_resolve_type_names(scope, node.types)),
        registers=registers,
        numbers=range(first, parse_integer(node.last, first, count - 1) + 1),
        size=parse_integer(node.size, 1, 64) if node.size else 1,
        convention=parse_calling_convention(node.convention) if node.convention else None,
    )


def _resolve_type_names(scope: SymbolTable, nodes: Iterable[ast.AssemblyType]) -> Iterator[str]:
    for node in nodes:
        if is_name(node.type, "ptr"):
            yield f"ptr addrspace({parse_integer(node.space, 1, 1 << 24)})" if node.space else "ptr"
        else:
            yield str(scope.resolve_type(node.type))


def assign_argument_registers(
    assembly: Assembly, types: Iterable[str], convention: str | None
) -> Iterator[tuple[ArgumentPassingRule, int]]:
    """Yield the passing rule and register number for each of the argument `types`.

    Stop at the first argument to which no rule assigns a register.
    """
    allocated_units: set[tuple[str, int]] = set()
    for type in types:
        rules = (r for r in assembly.passing if type in r.types and r.convention == convention)
        if not (rule := next(rules, None)):
            return
        for number in rule.numbers:
            start = number if rule.registers.is_range else number * rule.size
            units = {(rule.registers.bank, start + i) for i in range(rule.size)}
            if not units & allocated_units:
                break
        else:
            return
        allocated_units |= units
        yield rule, number
