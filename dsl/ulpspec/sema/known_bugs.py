"""Checks `known` declarations."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import product

from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import Failure, KnownBug, Stage, TestConfiguration
from ulpspec.model.modes import ALL_FLAGS, IEEE_ROUNDINGS, Environment, Exceptions
from ulpspec.model.versions import MAX_VERSION
from ulpspec.oracle.instantiation import find_operation
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.operations import make_oracle
from ulpspec.sema.conditions import (
    add_symptom_values,
    compile_bug_predicate,
    get_condition_signature,
)
from ulpspec.sema.explicit_cases import parse_flag_mask
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_text,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.sema.targets import GLOB_PATTERN
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast

_DEFAULT_WITNESS_VERSIONS = (19, 22)
"""The LLVM versions in which a witness is checked if its bug states none."""


def check_known_bugs(scope: SymbolTable) -> None:
    """Check the `known` declarations and store the bugs in `scope.known`."""
    bugs, name_index = [], _NameIndex(scope)
    for node in scope.get_declarations_by_name(ast.Known).values():
        with scope.diagnostics.collect_errors():
            properties = Properties(node.name, node.properties, "known", scope.diagnostics)
            bug = _build_known_bug(scope, node, properties)
            if scope.needs_verification(node.span) and not scope.invalid_names:
                _validate_bug(bug, properties, name_index)
            bugs.append(bug)
    scope.known = tuple(bugs)


def _build_known_bug(scope: SymbolTable, node: ast.Known, properties: Properties) -> KnownBug:
    def parse_boolean_choice(key: str, false_option: str, true_option: str) -> bool | None:
        value = properties.get_optional(key)
        return (
            parse_choice(value, key, [false_option, true_option]) == true_option if value else None
        )

    expressions = map(properties.get_optional, ("when", "symptom"))
    condition, symptom = (
        scope.expand_fragments(expression) if expression else None for expression in expressions
    )
    parts = (
        part for expression in (condition, symptom) if expression for part in expression.walk()
    )
    name_prefixes = {part.text.partition(".")[0] for part in parts if isinstance(part, ast.Name)}
    default_flags = 0 if "adds" in properties or "loses" in properties else ALL_FLAGS
    link = properties.get_optional("link")
    return KnownBug(
        name=parse_identifier(node.name),
        operations=tuple(
            parse_word(n, GLOB_PATTERN) for n in properties.require_values("operations")
        ),
        stages=tuple(parse_choice(n, "stage", Stage) for n in properties.require_values("stage")),
        failures=tuple(parse_choice(n, "kind", Failure) for n in properties.require_values("kind")),
        versions=tuple(parse_integer(n, 1, MAX_VERSION) for n in properties.get_all("llvm")),
        gcc_versions=tuple(parse_integer(n, 1, MAX_VERSION) for n in properties.get_all("gcc")),
        targets=tuple(
            target.name for target in scope.resolve_targets(properties.get_all("targets"))
        ),
        strict=parse_boolean_choice("form", "plain", "strict"),
        vector=parse_boolean_choice("shape", "scalar", "vector"),
        static_only=bool(parse_boolean_choice("linking", "any", "static")),
        condition=condition,
        symptom=symptom,
        adds=parse_flag_mask(properties.get_all("adds")) | default_flags,
        loses=parse_flag_mask(properties.get_all("loses")) | default_flags,
        messages=tuple(map(parse_text, properties.get_all("message"))),
        formats=tuple(format for name, format in scope.formats.items() if name in name_prefixes),
        witness=(
            call if isinstance(call := properties.get_optional("witness"), ast.Call) else None
        ),
        rule=parse_text(properties.require_value("rule")),
        fault=parse_choice(
            properties.require_value("fault"), "owner", ["llvm", "gcc", "runtime", "emulator"]
        ),
        is_limitation=bool(parse_boolean_choice("status", "bug", "limitation")),
        link=parse_word(link, r"https://[\w./#?=&%-]+") if link else None,
        span=node.span,
    )


class _NameIndex:
    """The operations and tests that a glob or a witness can refer to."""

    def __init__(self, scope: SymbolTable) -> None:
        self.intrinsics = [
            intrinsic for overloads in scope.intrinsics.values() for intrinsic in overloads
        ]
        self.tests = [name.partition("{")[0] for name in scope.specs.get_test_names()]

    def find_operations(self, glob: str) -> Iterator[Operation]:
        prefix = re.split(r"[*?\[]", glob)[0]
        for intrinsic in self.intrinsics:
            if prefix.startswith(intrinsic.name) or intrinsic.name.startswith(prefix):
                yield from (op for op in intrinsic.operations if fnmatchcase(op.name, glob))
        if operation := find_operation(self.intrinsics, glob):
            yield operation

    def may_match_test(self, glob: str) -> bool:
        """Return whether `glob` starts with the prefix of a test name.

        Tests are expanded later, so only their prefixes are available here.
        """
        return any(glob.startswith(prefix) for prefix in self.tests if prefix)


def _validate_bug(bug: KnownBug, properties: Properties, name_index: _NameIndex) -> None:
    for glob, node in zip(bug.operations, properties.require_values("operations"), strict=True):
        if operation := next(name_index.find_operations(glob), None):
            _check_conditions(bug, operation)
        elif not name_index.may_match_test(glob):
            operation_names = (
                op.name for intrinsic in name_index.intrinsics for op in intrinsic.operations
            )
            raise SpecError(
                node.span,
                format_unknown_name_error("operation or test", glob, operation_names),
            )
    if not (witness := properties.get_optional("witness")):
        return
    if not isinstance(witness, ast.Call) or not isinstance(witness.callee, ast.Name):
        raise SpecError(witness.span, "expected an operation with operands, as in fadd.f32(1, 2)")
    if operation := find_operation(name_index.intrinsics, witness.callee_name):
        _check_witness(bug, witness, operation.with_lanes(None))
    elif not name_index.may_match_test(witness.callee_name) or (
        # A bug in an operation may be observable only in a test that uses it.
        not bug.matches_operation([witness.callee_name])
        and all(map(name_index.may_match_test, bug.operations))
    ):
        raise SpecError(
            witness.callee.span, f"'{witness.callee_name}' matches none of the bug's operations"
        )


def _check_conditions(bug: KnownBug, operation: Operation) -> None:
    values, types = get_condition_signature(operation)
    configuration = TestConfiguration(bug.stages[0], 0)
    if bug.condition:
        compile_bug_predicate(bug, bug.condition, values, types, configuration)
    if bug.symptom:
        values = add_symptom_values(values, operation.outputs[0])
        compile_bug_predicate(bug, bug.symptom, values, types, configuration)


def _check_witness(bug: KnownBug, witness: ast.Call, operation: Operation) -> None:
    if not bug.matches_operation([operation.name]):
        raise SpecError(
            witness.callee.span, f"'{witness.callee_name}' matches none of the bug's operations"
        )
    if len(witness.arguments) != (count := len(operation.parameters)):
        raise SpecError(witness.span, f"{operation} takes {count} operand{'s' * (count > 1)}")
    operands = sum(map(encode_literal_lanes, witness.arguments, operation.parameters), ())
    values, types = get_condition_signature(operation)
    for configuration in filter(bug.matches_configuration, _enumerate_configurations(bug)):
        if not bug.condition:
            return
        predicate = compile_bug_predicate(bug, bug.condition, values, types, configuration)
        expected = make_oracle(operation, Environment(configuration.rounding))(operands)[0]
        if predicate((*operands, *expected.values, expected.flags)):
            return
    raise SpecError(witness.span, "the witness does not satisfy the bug's condition in any mode")


def _enumerate_configurations(bug: KnownBug) -> Iterator[TestConfiguration]:
    """Return every test configuration that the condition of `bug` can distinguish."""
    parts = bug.condition.walk() if bug.condition else ()
    referenced_names = {part.text for part in parts if isinstance(part, ast.Name)}
    options = {
        "stage": bug.stages,
        "llvm": tuple(bug.affected_versions) or _DEFAULT_WITNESS_VERSIONS,
        "target": bug.targets or (None,),
        "strict": (True, False) if bug.strict is None else (bug.strict,),
        "rounding": IEEE_ROUNDINGS,
        "dynamic": (True, False),
        "exceptions": (*Exceptions, "none"),
        "lanes": (2, 3, 4, 8) if bug.vector else (1, 2, 3, 4, 8),
        "constant": (False, True),
        "mixed": (False, True),
        "excess_precision": (False, True),
    }
    referenced_names.add("rounding")  # the expected result depends on it
    axes = (
        values if field_name in referenced_names else values[:1]
        for field_name, values in options.items()
    )
    return map(TestConfiguration._make, product(*axes))
