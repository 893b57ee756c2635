"""Checks the parameters, statements and constant cases of a test function."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from textwrap import dedent

from ulpspec.model.bodies import Body, FunctionAttributes, Value
from ulpspec.model.intrinsics import FormStyle
from ulpspec.model.suites import FoldCase, MemoryLocation, Parameter
from ulpspec.model.types import Integer, Type
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.notation import format_value
from ulpspec.sema.bodies import BodyBuilder, OverloadTable
from ulpspec.sema.properties import parse_integer, parse_word
from ulpspec.sema.suites.check_sequences import LIT_DIRECTIVE
from ulpspec.sema.suites.settings import MAX_ADDRESS_SPACE, SuiteSettings
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, list_items, select_nodes

_MEMORY_QUALIFIERS = {"volatile", "loaded", "global", "addrspace"}
_NAME = r"[A-Za-z]\w{0,60}"


class SuiteFunctionDefinition:
    """The checked signature and body of one row of a target test."""

    def __init__(
        self, scope: SymbolTable, library: OverloadTable, test: ast.Test, settings: SuiteSettings
    ) -> None:
        self.scope, self.test, self.settings = scope, test, settings
        self.defined_names: set[str] = set()
        self.uses_default_address_space = False
        self.parameters = tuple(self._check_parameters(test.parameters))
        blocks = self.get_clauses(ast.RawIr)
        self.raw = extract_raw_ir_lines(blocks)
        self.raw_values = tuple(
            self._check_parameters([g for block in blocks for g in block.gives], raw=True)
        )
        self.declared_result_types = (
            [self._resolve_llvm_type(node) for node in list_items(test.results)]
            if test.results
            else []
        )
        self.builder = BodyBuilder(
            library, ((p.name, p.type) for p in self.parameters + self.raw_values)
        )
        self.results: list[Value] = []
        self.stores: list[MemoryLocation | None] = []
        statements = self.get_clauses(ast.Bind, ast.Return, ast.Store)
        for statement in statements:
            if None in self.stores:
                raise SpecError(statement.span, "unreachable statement after 'return'")
            match statement:
                case ast.Bind():
                    self._check_let(statement)
                case ast.Return():
                    self._check_return(statement)
                case ast.Store():
                    self._check_store(statement)
        attributes = FunctionAttributes(settings.denormals)
        self.body = replace(self.builder.build_body(self.results), attributes=attributes)
        self.strict = settings.strict or self.body.strict
        self.has_raw_return = bool(self.raw) and not self.results
        self._check_effects(statements)
        self.since = settings.since
        for step in self.body.walk_computations():
            self.since = max(self.since, step.get_first_version(self.strict))
            form = step.get_form(self.strict)
            name = f"{form.style} {step.operation.intrinsic.name}"
            if step.operation.lanes and form.scalar:
                raise SpecError(self.test.name.span, f"{name} takes no vectors; apply it to lanes")
            returns_integer = isinstance(step.operation.outputs[0], Integer)
            if step.fast_math and form.style is FormStyle.CONSTRAINED and returns_integer:
                raise SpecError(self.test.name.span, f"LLVM allows no fast-math flags on {name}")

    def get_clauses[N: Node](self, *node_classes: type[N]) -> list[N]:
        """Return the test's clauses that are instances of one of `node_classes`."""
        return select_nodes(self.test.clauses, *node_classes)

    def _check_effects(self, statements: Sequence[Node]) -> None:
        """Reject misordered `statements` and dead code.

        LLVM deletes dead code before instruction selection, except for strict operations.
        """
        if not (self.results or self.raw or (self.strict and self.body.operations)):
            raise SpecError(self.test.name.span, "the test needs a 'return' or a 'store'")
        for block in self.get_clauses(ast.RawIr):
            if statements and block.span.start > statements[0].span.start:
                raise SpecError(block.span, "raw IR comes before 'let', 'store' and 'return'")
        results = self.test.results if self.declared_result_types else None
        if results and None not in self.stores and not self.has_raw_return:
            raise SpecError(results.span, "the test declares a result type but has no 'return'")
        if None in self.stores and (self.settings.convention or "").endswith("_kernel"):
            raise SpecError(statements[-1].span, "a kernel cannot return a value; use 'store'")
        for names in (
            statement.names for statement in statements if isinstance(statement, ast.Bind)
        ):
            if not self.strict and self.builder.used.isdisjoint(name.text for name in names):
                raise SpecError(names[0].span, f"unused variable '{names[0].text}'")

    def _resolve_llvm_type(self, node: Expression) -> Type:
        if not (type := self.scope.resolve_type(node)).llvm:
            raise SpecError(node.span, f"LLVM IR has no type {type}")
        return type

    def _declare_name(self, node: ast.Name) -> str:
        if parse_word(node, _NAME) in self.defined_names:
            raise SpecError(node.span, f"'{node.text}' is already defined")
        self.defined_names.add(node.text)
        return node.text

    def _check_parameters(
        self, groups: Iterable[ast.TestParameters], raw: bool = False
    ) -> Iterator[Parameter]:
        for group in groups:
            type = self._resolve_llvm_type(group.type)
            qualifier_names = _get_qualifier_names(group.qualifiers)
            attributes = tuple(
                qualifier for qualifier in qualifier_names if qualifier not in _MEMORY_QUALIFIERS
            )
            extensions = {"signext", "zeroext"}.intersection(qualifier_names)
            if (raw and qualifier_names) or (
                attributes and _MEMORY_QUALIFIERS.intersection(qualifier_names)
            ):
                raise SpecError(
                    group.qualifiers[-1].span, "the qualifier does not apply to the parameter"
                )
            if extensions and (len(extensions) > 1 or not isinstance(type, Integer)):
                raise SpecError(group.span, "an integer may be either signext or zeroext")
            for node in group.names:
                name, memory = self._declare_name(node), None
                if len(self.defined_names) > limits.PARAMETERS:
                    raise SpecError(
                        node.span, f"parameter count exceeds the limit of {limits.PARAMETERS}"
                    )
                if _MEMORY_QUALIFIERS.intersection(qualifier_names):
                    memory = self._build_memory_location(
                        name if "global" in qualifier_names else f"{name}.ptr", group
                    )
                yield Parameter(name, type, memory, attributes)

    def _build_memory_location(
        self, name: str, node: ast.TestParameters | ast.Store
    ) -> MemoryLocation:
        qualifier_names = _get_qualifier_names(node.qualifiers)
        spaces = [q.space for q in node.qualifiers if q.space]
        space = (
            parse_integer(spaces[0], 0, MAX_ADDRESS_SPACE)
            if spaces
            else self.settings.address_space
        )
        self.uses_default_address_space |= not spaces
        return MemoryLocation(
            name, "volatile" in qualifier_names, "global" in qualifier_names, space
        )

    def _build_values(self, node: Expression, hints: Sequence[Type] = ()) -> tuple[Value, ...]:
        return self.builder.lower_statement(self.scope.expand_fragments(node), hints)

    def _check_let(self, statement: ast.Bind) -> None:
        values = self._build_values(statement.value)
        if len(values) != len(statement.names):
            raise SpecError(
                statement.span, f"cannot bind {len(values)} values to {len(statement.names)} names"
            )
        for name, value in zip(statement.names, values, strict=True):
            self._declare_name(name)
            self.builder.bind_name(name, value)

    def _check_return(self, statement: ast.Return) -> None:
        tuple_node = ast.Tuple(statement.span, items=statement.values)
        values = self._build_values(
            tuple_node if statement.values[1:] else statement.values[0], self.declared_result_types
        )
        types = [value.type for value in values]
        if self.declared_result_types and types != self.declared_result_types:
            actual, expected = (
                ", ".join(map(str, type_list)) for type_list in (types, self.declared_result_types)
            )
            raise SpecError(statement.span, f"expected return type {expected}, but found {actual}")
        self.results += values
        self.stores += [None] * len(values)

    def _check_store(self, statement: ast.Store) -> None:
        if set(_get_qualifier_names(statement.qualifiers)) - {"volatile", "global", "addrspace"}:
            raise SpecError(statement.span, "a store may be volatile, global or in an addrspace")
        for value in self._build_values(statement.value):
            count = len(self.stores) + 1
            default = ast.Name(statement.span, text=f"out{count}" if count > 1 else "out")
            self.stores.append(
                self._build_memory_location(
                    self._declare_name(statement.name or default), statement
                )
            )
            self.results.append(value)

    def check_fold_cases(self) -> Iterator[FoldCase]:
        """Yield the test's constant cases. A test with no parameters has one implicit case."""
        if not (self.parameters or self.raw or self.get_clauses(ast.FoldCase)) and self.results:
            yield FoldCase((), self.test.span)
        for node in self.get_clauses(ast.FoldCase):
            if self.raw or not self.results:
                raise SpecError(node.span, "a case needs a body with a result and without raw IR")
            operands = self._evaluate_constants(
                node.operands.items, self.body.arguments, node.operands
            )
            if node.result:
                result_nodes = list_items(node.result) if len(self.results) > 1 else [node.result]
                expected = self._evaluate_constants(result_nodes, self.results, node.result)
                _check_explicit_result(self.body, self.strict, operands, expected, node.result)
            yield FoldCase(operands, node.span)

    def _evaluate_constants(
        self, nodes: Sequence[Expression], values: Sequence[Value], parent: Node
    ) -> tuple[int, ...]:
        if len(nodes) != len(values):
            raise SpecError(parent.span, f"expected ({', '.join(str(v.type) for v in values)})")
        return sum(
            map(
                encode_literal_lanes,
                map(self.scope.expand_fragments, nodes),
                (v.type for v in values),
            ),
            (),
        )


def _check_explicit_result(
    body: Body,
    strict: bool,
    operands: Sequence[int],
    expected: Sequence[int],
    result_node: Expression,
) -> None:
    allowed = make_body_oracle(body, strict=strict, is_folded=True)(operands)
    if not allowed.admits(expected):
        lanes = zip(body.outputs, allowed.lanes, strict=True)
        lane_texts = (
            " or ".join(format_value(type, low) for low, _ in lane.ranges[:3])
            for type, lane in lanes
        )
        raise SpecError(result_node.span, f"the body evaluates to {', '.join(lane_texts)}")


def _get_qualifier_names(qualifiers: Sequence[ast.Qualifier]) -> list[str]:
    return list(dict.fromkeys(node.text or "addrspace" for node in qualifiers))


def extract_raw_ir_lines(blocks: Iterable[ast.RawIr]) -> tuple[str, ...]:
    """Return the dedented lines of the raw IR `blocks`, rejecting lit directives."""
    lines = []
    for code in (block.code for block in blocks):
        if LIT_DIRECTIVE.search(code.text) or not code.text.strip():
            raise SpecError(code.span, "raw IR cannot be empty or contain a lit directive")
        lines += dedent(code.text).strip("\n").rstrip().split("\n")
    return tuple(lines)
