"""Checks `c` declarations: tests written as C statements."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, count
from math import prod

from ulpspec.c.settings import (
    OPTIONS,
    PRAGMAS,
    apply_setting_changes,
    get_frontend_options,
    normalize_pragma,
)
from ulpspec.model.c import (
    Configuration,
    CSuite,
    CValueType,
    CVariable,
    Dialect,
    FloatingPointOptions,
    LanguageOptions,
    Lowering,
    Statement,
)
from ulpspec.model.targets import Target
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.sema.c.dialects import CTypeTable, look_up_c_type
from ulpspec.sema.c.statements import check_constrained_builtins, check_statement
from ulpspec.sema.macro_expansion import expand_matrix
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_text,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support import limits
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, get_text, list_items, select_nodes

MAX_EXPLICIT_INPUTS = 1_000
_RESERVED = re.compile(
    "main|asm|auto|bool|break|case|char|const|continue|default|do|double|else|enum|extern"
    "|false|float|for|goto|if|inline|int|linux|long|register|restrict|return|short|signed|sizeof"
    "|static|struct|switch|true|typedef|typeof|union|unix|unsigned|void|volatile|while"
)


def check_c_suites(
    scope: SymbolTable,
    types: CTypeTable,
    dialects: Mapping[str, Dialect],
    lowerings: dict[str, Lowering],
) -> tuple[CSuite, ...]:
    """Check the `c` declarations of the input files, and return one suite per matrix row."""
    rows, suites = [], []
    for declaration in scope.get_declarations(ast.CSuite):
        if scope.is_in_input_source(declaration.span):
            with scope.diagnostics.collect_errors():
                doc = ast.String(declaration.span, text=declaration.span.doc)
                template = ast.CSuiteRow(declaration.span, **declaration.fields, doc=doc)
                rows += [node for node, _ in expand_matrix(template)]
    checker = _CSuiteChecker(scope, types, dialects, lowerings)
    for node in scope.deduplicate_declarations(
        (get_text(node.name) or "", node) for node in rows
    ).values():
        with scope.diagnostics.collect_errors():
            suites.append(checker.check_suite(node))
    return tuple(suites)


def _flatten_lists(nodes: Sequence[Expression]) -> list[Expression]:
    """Return `nodes` with lists flattened, since a matrix may substitute a list for a value."""
    return [item for node in nodes for item in list_items(node)]


class _CSuiteChecker:
    def __init__(
        self,
        scope: SymbolTable,
        types: CTypeTable,
        dialects: Mapping[str, Dialect],
        lowerings: dict[str, Lowering],
    ) -> None:
        self.scope, self.types, self.dialects, self.lowerings = scope, types, dialects, lowerings
        self.default_options = LanguageOptions(
            {n: entry[0] for n, entry in types.items()}, lowerings, FloatingPointOptions()
        )
        self.families = {
            entry.family
            for intrinsic_variants in scope.intrinsics.values()
            for entry in intrinsic_variants
        }
        self.remaining_statement_count = limits.MATRIX_ROWS

    def check_suite(self, node: ast.CSuiteRow) -> CSuite:
        def get_clauses[N: Node](node_class: type[N]) -> list[N]:
            return select_nodes(node.clauses, node_class)

        name, error_count = parse_identifier(node.name), len(self.scope.diagnostics)
        if name in self.families:
            raise SpecError(
                node.name.span, f"'{name}' collides with the program of the intrinsic {name}"
            )
        properties = Properties(node.name, get_clauses(ast.Property), "c", self.scope.diagnostics)
        variables = self.check_variables(node.variables, properties.get_all("inputs"))
        statements = self.check_statements(get_clauses(ast.CCase), variables)
        pragmas = list(map(_check_pragma, _flatten_lists(properties.get_all("pragma"))))
        options = list(map(_check_option, _flatten_lists(properties.get_all("options"))))
        required_types = [
            *(v.type for v in variables),
            *(t for item in statements for t in item.types),
        ]
        configurations = {}
        for clause in get_clauses(ast.CTargets):
            with self.scope.diagnostics.collect_errors():
                variant = tuple(map(_check_option, _flatten_lists(clause.options)))
                for target, dialect in self.resolve_targets(
                    _flatten_lists(clause.targets), required_types
                ):
                    configurations[target.name, variant] = self.build_configuration(
                        target, dialect, options, variant, pragmas, required_types
                    )
        if any(item.compiler.settings.constrained for item in configurations.values()):
            for statement in statements:
                with self.scope.diagnostics.collect_errors():
                    check_constrained_builtins(statement, self.default_options)
        execute = properties.get_optional("execute")
        executed = not execute or parse_choice(execute, "choice", ["yes", "no"]) == "yes"
        if not get_clauses(ast.CCase) and not properties.has_unknown_key:
            raise SpecError(node.name.span, f"'{name}' needs a 'case', such as case `a += b`")
        if not executed and not get_clauses(ast.CTargets):
            raise SpecError(node.name.span, f"'{name}' is not run, so it needs targets: add 'on'")
        if len(self.scope.diagnostics) == error_count:
            self.check_usage(properties, statements, executed, bool(configurations))
        return CSuite(
            name=name,
            doc=node.doc.text,
            variables=variables,
            pragmas=tuple(pragmas),
            configurations=tuple(configurations.values()),
            statements=statements,
            executed=executed,
            span=node.span,
        )

    def check_usage(
        self,
        properties: Properties,
        statements: Sequence[Statement],
        is_executed: bool,
        has_targets: bool,
    ) -> None:
        """Reject properties and statements that affect neither the IR test nor the program."""
        for key in () if has_targets else ("options", "pragma"):
            for node in _flatten_lists(properties.get_all(key)):
                raise SpecError(node.span, f"'{key}' applies only to the IR test; add 'on TARGETS'")
        used_names = {variable.name for candidate in statements for variable in candidate.variables}
        for node in select_nodes(properties.get_all("inputs"), ast.Binary):
            if not is_executed:
                raise SpecError(node.span, "'inputs' has no effect with 'execute no'")
            if parse_text(node.left) not in used_names:
                raise SpecError(node.left.span, f"no statement uses '{parse_text(node.left)}'")
        unlinkable_types = {
            statement.code: (statement.span, type)
            for statement in statements
            for type in (self.types[name][0] for name in statement.types if statement.builtins)
            if type.suffix is not None and not type.library
        }
        has_program = any(statement.code not in unlinkable_types for statement in statements)
        if is_executed and not (has_targets and has_program):
            for span, type in unlinkable_types.values():
                message = f"{type} has no 'library', so the statement cannot be executed"
                advice = "add 'execute no'" if has_targets else "add 'on TARGETS' for an IR test"
                raise SpecError(span, f"{message}; {advice}")

    def check_variables(
        self, groups: Sequence[ast.CVariables], inputs: Sequence[Expression]
    ) -> tuple[CVariable, ...]:
        variables_by_name: dict[str, CVariable] = {}
        for group in groups:
            vector = group.type if isinstance(group.type, ast.VectorType) else None
            element = vector.element if vector else group.type
            type = look_up_c_type(self.scope, element, self.types)[0]
            lanes = parse_integer(vector.lanes, 2, 16) if vector else None
            if lanes and (lanes & lanes - 1 or type.varies):
                raise SpecError(group.type.span, "a vector has 2, 4, 8 or 16 lanes of a fixed type")
            if type.scalar.width == 1:
                raise SpecError(
                    element.span, f"declare an int, and cast to {type} in the statement"
                )
            for name_node in group.names:
                name = parse_word(name_node, r"[A-Za-z]\w{0,30}")
                if name in variables_by_name or _RESERVED.fullmatch(name) or not name[0].islower():
                    problem = (
                        "is declared twice" if name in variables_by_name else "may be reserved in C"
                    )
                    raise SpecError(
                        name_node.span, f"'{name}' {problem}; choose another lower-case name"
                    )
                variables_by_name[name] = CVariable(name, type.name, lanes)
        for node in inputs:
            if not isinstance(node, ast.Binary) or node.operator != "in":
                raise SpecError(node.span, "expected a variable and values, as in `a in [1, max]`")
            variable = self.scope.resolve_name(node.left, "variable", variables_by_name)
            if variable.inputs:
                raise SpecError(node.left.span, f"the inputs of '{variable.name}' are given twice")
            for value in list_items(node.right):
                for type in self.types[variable.type]:
                    encode_literal_lanes(value, CValueType(type, variable.lanes).llvm)
            variables_by_name[variable.name] = replace(
                variable, inputs=tuple(list_items(node.right))
            )
            if (
                prod(len(declared.inputs) or 1 for declared in variables_by_name.values())
                > MAX_EXPLICIT_INPUTS
            ):
                raise SpecError(
                    node.span, f"input combinations exceed the limit of {MAX_EXPLICIT_INPUTS:,}"
                )
        if (
            sum(variable.lanes or 1 for variable in variables_by_name.values())
            > 2 * limits.PARAMETERS
        ):
            raise SpecError(
                groups[-1].span, f"total lane count exceeds the limit of {2 * limits.PARAMETERS}"
            )
        return tuple(variables_by_name.values())

    def check_statements(
        self, cases: Sequence[ast.CCase], variables: Sequence[CVariable]
    ) -> tuple[Statement, ...]:
        statements_by_code: dict[str, Statement] = {}
        names = {variable.name for variable in variables}
        for case in cases:
            doc, nodes = case.span.doc, []
            with self.scope.diagnostics.collect_errors():
                nodes = [
                    n for row, _ in expand_matrix(case) for n in _flatten_lists(row.statements)
                ]
            self.remaining_statement_count -= len(nodes)
            if self.remaining_statement_count < 0:
                raise SpecError(
                    case.span, f"C statement count exceeds the limit of {limits.MATRIX_ROWS:,}"
                )
            for node in nodes:
                with self.scope.diagnostics.collect_errors():
                    statement = check_statement(node, doc, variables, self.default_options)
                    numbered = (f"{statement.name}_{n}" for n in count(2))
                    name = next(n for n in chain([statement.name], numbered) if n not in names)
                    doc = ""  # only the first statement has the comment
                    if statement.code not in statements_by_code:
                        names.add(name)
                        statements_by_code[statement.code] = replace(statement, name=name)
        return tuple(statements_by_code.values())

    def resolve_targets(
        self, nodes: Sequence[Expression], required_types: Sequence[str]
    ) -> Iterator[tuple[Target, Dialect]]:
        for node in nodes:
            for target in self.scope.resolve_targets([node]):
                if not target.dialect:
                    raise SpecError(node.span, f"{target.name} has no 'dialect' to describe its C")
                if not (dialect := self.dialects.get(target.dialect)):
                    raise AlreadyReported
                if missing_type := next(
                    (name for name in required_types if name not in dialect.types), None
                ):
                    raise SpecError(node.span, f"Clang has no {missing_type} on {target.name}")
                yield target, dialect

    def build_configuration(
        self,
        target: Target,
        dialect: Dialect,
        options: Sequence[str],
        variant: tuple[str, ...],
        pragmas: Sequence[str],
        required_types: Sequence[str],
    ) -> Configuration:
        options = [*options, *variant]
        command_line = apply_setting_changes(
            FloatingPointOptions(), (OPTIONS[option] for option in options)
        )
        settings = apply_setting_changes(command_line, (PRAGMAS[pragma] for pragma in pragmas))
        arguments = ["-triple", target.triple, *(["-target-cpu", target.cpu] if target.cpu else [])]
        arguments += [part for feature in target.features for part in ("-target-feature", feature)]
        arguments += ["-target-abi", target.abi] if target.abi else []
        arguments += dialect.cc1
        arguments += [part for option in options for part in get_frontend_options(option)]
        native = [n for n, feature in dialect.native.items() if feature in (None, *target.features)]
        return Configuration(
            target=target,
            variant=variant,
            arguments=tuple(arguments),
            compiler=LanguageOptions(dialect.types, self.lowerings, settings, tuple(native)),
            command_line=command_line,
            since=max(
                (dialect.since[n] for n in required_types if n in dialect.since), default=None
            ),
        )


def _check_option(node: Expression) -> str:
    if parse_text(node) not in OPTIONS:
        raise SpecError(node.span, format_unknown_name_error("option", parse_text(node), OPTIONS))
    return parse_text(node)


def _check_pragma(node: Expression) -> str:
    pragma = normalize_pragma(
        node.text if isinstance(node, ast.Code) else parse_text(node)
    ).removeprefix("#pragma ")
    if pragma not in PRAGMAS:
        raise SpecError(node.span, format_unknown_name_error("pragma", pragma, PRAGMAS))
    return pragma
