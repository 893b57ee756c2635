"""Checks `intrinsic` declarations."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from math import prod

from ulpspec.model.intrinsics import (
    CExpressionTemplate,
    Form,
    FormStyle,
    Intrinsic,
    Nondeterminism,
    ResultAlternative,
    Rule,
    SignatureEntry,
)
from ulpspec.model.modes import IEEE_ROUNDINGS, Exceptions, Rounding
from ulpspec.model.terms import Encoded, Operand, Term
from ulpspec.model.types import Scalar
from ulpspec.model.versions import MAX_VERSION
from ulpspec.oracle.interpreter import evaluate_type_condition
from ulpspec.sema.clauses import check_clauses, check_operation_names
from ulpspec.sema.explicit_cases import check_cases, parse_flag_mask
from ulpspec.sema.macro_expansion import (
    expand_matrix_rows,
    substitute_bindings,
    substitute_in_children,
    unparse_expression,
)
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.sema.terms import LetBinding, TermTypeChecker, finalize_term, is_float_kind
from ulpspec.support import limits
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, is_name, list_items, select_nodes

_CLAUSES = ["let", "when", "value", "case", "llvm", "c"]
_OPERATORS = ["+", "-", "*", "/", "&", "^", "<<", ">>"]


def expand_intrinsic_declarations(
    scope: SymbolTable, operation_name: str | None = None
) -> list[ast.IntrinsicRow]:
    """Return one node for each matrix row of each `intrinsic` declaration.

    With `operation_name`, return only the rows whose name is a prefix of it.
    """
    rows = []
    for declaration in scope.get_declarations(ast.Intrinsic):
        with scope.diagnostics.collect_errors():
            family = re.sub(r"\.\{\w+\}$", "", declaration.name.text)
            annotated = ast.IntrinsicRow(
                declaration.span,
                **declaration.fields,
                family=ast.String(declaration.name.span, text=family),
                doc=ast.String(declaration.span, text=declaration.span.doc),
            )
            for row in expand_matrix_rows(declaration.matrix):
                if operation_name is None or operation_name.startswith(
                    unparse_expression(substitute_bindings(declaration.name, row))
                ):
                    rows.append(substitute_in_children(annotated.replace(matrix=None), row))

    def get_overload_key(node: ast.IntrinsicRow) -> str:
        lanes = [
            unparse_expression(p.type.lanes)
            for p in node.parameters
            if isinstance(p.type, ast.VectorType)
        ]
        return " ".join([node.name.text, *(lanes if node.type_parameters else [])])

    return list(
        scope.deduplicate_declarations((get_overload_key(node), node) for node in rows).values()
    )


def check_intrinsics(scope: SymbolTable, operation_name: str | None = None) -> None:
    """Check the `intrinsic` declarations and store them in `scope.intrinsics`.

    With `operation_name`, check only those that could declare that operation, and skip their cases.
    """
    for node in expand_intrinsic_declarations(scope, operation_name):
        intrinsic = None
        with scope.diagnostics.collect_errors():
            intrinsic = _IntrinsicChecker(scope, node).build_intrinsic(
                with_cases=operation_name is None
            )
            scope.intrinsics.setdefault(intrinsic.name, []).append(intrinsic)
        if not intrinsic:
            scope.invalid_names |= {node.name.text, node.family.text}
    check_operation_names(scope)


class _IntrinsicChecker:
    def __init__(self, scope: SymbolTable, node: ast.IntrinsicRow) -> None:
        self.scope, self.node = scope, node
        _check_distinct_names([p.name for p in node.type_parameters + node.parameters])
        self.variables = tuple(
            scope.resolve_type_parameter(p.name.text, p.domain) for p in node.type_parameters
        )
        self.types: dict[str, Encoded] = {**scope.formats, **{v.name: v for v in self.variables}}
        entries = []
        signature = [(p.type, p.name.text, p.immediate) for p in node.parameters]
        for type, name, immediate in signature + [(r, "", False) for r in list_items(node.results)]:
            with scope.diagnostics.collect_errors():
                entries.append(self.build_signature_entry(type, name, immediate))
        if len(entries) < len(signature) + len(list_items(node.results)):
            raise AlreadyReported
        self.parameters = tuple(entries[: len(signature)])
        self.results = tuple(entries[len(signature) :])
        if (
            not self.results
            or not 0 < sum(s.lanes or 1 for s in self.parameters) <= limits.PARAMETERS
        ):
            message = f"an intrinsic has a result and 1 to {limits.PARAMETERS} operands or lanes"
            raise SpecError(node.name.span, message)
        for variable, declared in zip(self.variables, node.type_parameters, strict=True):
            if all(entry.element != variable for entry in entries):
                raise SpecError(declared.name.span, f"the signature never uses {variable}")
        self.names: dict[str, Term | tuple[Term, ...] | LetBinding] = {
            **_build_operand_terms(self.parameters)
        }
        floats = [s.element for s in self.results + self.parameters if is_float_kind(s.element)]
        self.type_checker = TermTypeChecker(
            self.names, self.types, (floats or [self.results[0].element])[0]
        )

    def build_signature_entry(self, node: Expression, name: str, immediate: bool) -> SignatureEntry:
        lanes = None
        if isinstance(node, ast.VectorType):
            lanes, node = parse_integer(node.lanes, 1, limits.LANES), node.element
        variable = next((v for v in self.variables if is_name(node, v.name)), None)
        return SignatureEntry(
            name, variable or self.scope.resolve_scalar_type(node), lanes, immediate
        )

    def get_clauses[N: Node](self, *node_classes: type[N]) -> list[N]:
        return select_nodes(self.node.clauses, *node_classes)

    def build_intrinsic(self, with_cases: bool) -> Intrinsic:
        node, scope = self.node, self.scope
        properties = Properties(
            node.name, self.get_clauses(ast.Property), "intrinsic", scope.diagnostics, _CLAUSES
        )
        for key in properties.values.keys() & _CLAUSES:
            raise SpecError(properties.require_values(key)[0].span, f"incomplete '{key}' clause")
        instances = self.enumerate_instances(node.condition)
        roundings = _parse_modes(
            properties.get_all("rounding"), "rounding mode", Rounding, IEEE_ROUNDINGS
        )
        forms: list[Form] = []
        spellings = []
        for clause in node.clauses:
            with scope.diagnostics.collect_errors():
                if isinstance(clause, ast.Forms):
                    forms += map(self.build_form, clause.forms)
                elif isinstance(clause, ast.Spelling):
                    spellings.append(self.build_c_template(clause, instances))
        rules = self.build_rules(properties.has_unknown_key)
        accuracy = properties.get_optional("accuracy")
        operator = properties.get_optional("operator")
        cover = properties.get_all("cover")
        intrinsic = Intrinsic(
            name=parse_identifier(node.name),
            family=node.family.text,
            doc=node.doc.text,
            type_parameters=self.variables,
            instances=instances,
            constraint=self.check_constraint(node.condition) if node.condition else None,
            parameters=self.parameters,
            results=self.results,
            rules=rules,
            roundings=tuple(map(Rounding, roundings)),
            exceptions=tuple(
                map(
                    Exceptions,
                    _parse_modes(properties.get_all("exceptions"), "exception mode", Exceptions),
                )
            ),
            accuracy=self.check_accuracy(accuracy) if accuracy else None,
            forms=tuple(forms),
            c_expressions=tuple(spellings),
            operator=parse_choice(operator, "operator", _OPERATORS) if operator else None,
            targets=tuple(t.name for t in scope.resolve_targets(properties.get_all("targets"))),
            cover=None if not cover else () if is_name(cover[0], "none") else tuple(cover),
            cases=(),
            span=node.span,
        )
        check_clauses(intrinsic, properties, scope.diagnostics)
        cases = check_cases(scope, intrinsic, self.get_clauses(ast.Case) if with_cases else [])
        return replace(intrinsic, cases=cases)

    def check_accuracy(self, node: Expression) -> Term:
        return finalize_term(self.type_checker.check_exact(self.scope.expand_fragments(node)), node)

    def check_constraint(self, node: Expression) -> Term:
        return finalize_term(
            TermTypeChecker({}, self.types).check_condition(self.scope.expand_fragments(node)), node
        )

    def enumerate_instances(self, condition: Expression | None) -> tuple[tuple[Scalar, ...], ...]:
        if (count := prod(len(v.members) for v in self.variables)) > limits.MATRIX_ROWS:
            message = f"{count:,} type combinations exceed the limit of {limits.MATRIX_ROWS:,}"
            raise SpecError(self.node.name.span, message)
        instances = tuple(product(*(variable.members for variable in self.variables)))
        if condition:
            term = self.check_constraint(condition)
            instances = tuple(
                i for i in instances if evaluate_type_condition(term, self.variables, i)
            )
            if not instances:
                raise SpecError(
                    condition.span, "no type combination satisfies the 'where' condition"
                )
        return instances

    def build_rules(self, has_unknown_key: bool) -> tuple[Rule, ...]:
        clauses = [c for c in self.node.clauses if isinstance(c, (ast.Let, ast.When, ast.Value))]
        rules = []
        for clause in clauses:
            if isinstance(clause, ast.Let):
                if clause.name.text in self.names:
                    raise SpecError(clause.name.span, f"'{clause.name.text}' is already defined")
                definition = LetBinding(self.scope.expand_fragments(clause.value), dict(self.names))
                self.type_checker.expand_definition(
                    definition
                )  # reports its errors even if it is unused
                self.names[clause.name.text] = definition
                continue
            with self.scope.diagnostics.collect_errors():
                condition = None
                if isinstance(clause, ast.When):
                    condition = self.type_checker.check_condition(
                        self.scope.expand_fragments(clause.condition)
                    )
                    finalize_term(condition, clause.condition)
                elif clause is not clauses[-1]:
                    next_clause = clauses[clauses.index(clause) + 1]
                    raise SpecError(next_clause.span, "unreachable clause after 'value'")
                answers = tuple(map(self.build_result_alternative, clause.answers))
                if answers[0].before or answers[0].range_end:
                    message = "'before' and 'between' are only valid in an answer after 'also'"
                    raise SpecError(answers[0].span, message)
                rules.append(Rule(condition, answers, clause.span))
        if has_unknown_key or len(rules) < len(self.get_clauses(ast.When, ast.Value)):
            raise AlreadyReported
        if not self.get_clauses(ast.Value):
            raise SpecError(
                self.node.name.span, "missing 'value' clause, such as `value round(a + b)`"
            )
        return tuple(rules)

    def build_result_alternative(self, answer: ast.Answer) -> ResultAlternative:
        node, range_end = self.scope.expand_fragments(answer.value), None
        if isinstance(node, ast.Call) and is_name(node.callee, "between"):
            result, *other_results = self.results
            if other_results or result.lanes or not is_float_kind(result.element):
                raise SpecError(node.span, "between needs a single scalar floating-point result")
            if len(node.arguments) != 2:
                raise SpecError(node.span, f"between takes 2 arguments, not {len(node.arguments)}")
            node, end = node.arguments
            range_end = finalize_term(self.type_checker.check_result(end, result.element), end)
        nodes = list_items(node) if len(self.results) > 1 else [node]
        if len(nodes) != len(self.results):
            raise SpecError(node.span, f"expected {len(self.results)} results, as in (x, y)")
        values = [
            value
            for result, entry in zip(nodes, self.results, strict=True)
            for value in self.check_result_lanes(result, entry)
        ]
        terms, freedoms = zip(*values, strict=True)
        raises, optional = parse_flag_mask(answer.raises), parse_flag_mask(answer.optional)
        before = parse_integer(answer.before, 1, MAX_VERSION) if answer.before else None
        return ResultAlternative(terms, freedoms, raises, optional, before, range_end, answer.span)

    def check_result_lanes(
        self, node: Expression, entry: SignatureEntry
    ) -> Iterable[tuple[Term, Nondeterminism]]:
        if entry.lanes and (not isinstance(node, ast.List) or len(node.items) != entry.lanes):
            raise SpecError(node.span, f"expected {entry.lanes} lanes, as in [x, y, ...]")
        for lane in list_items(node) if entry.lanes else [node]:
            nondeterminism = Nondeterminism.NONE
            if isinstance(lane, ast.Call) and is_name(lane.callee, "any", "poison", "quiet"):
                if len(lane.arguments) != 1:
                    raise SpecError(
                        lane.span, "expected 1 argument: the value that the reference returns"
                    )
                nondeterminism, lane = Nondeterminism(lane.callee.text), lane.arguments[0]
            yield finalize_term(
                self.type_checker.check_result(lane, entry.element), lane
            ), nondeterminism

    def build_form(self, node: ast.Form) -> Form:
        style = parse_choice(node.style, "LLVM form", FormStyle)
        symbol = None
        if node.symbol:
            symbol = parse_word(node.symbol, r"[a-z][\w.{}]*( [a-z]+)?")
            self.check_placeholders(node.symbol, [""])
        names_rounding = bool(node.metadata and is_name(node.metadata, "rounding"))
        return Form(
            style=style,
            symbol=symbol,
            metadata=parse_word(node.metadata) if node.metadata and not names_rounding else None,
            names_rounding=names_rounding,
            since=parse_integer(node.since, 1, MAX_VERSION) if node.since else None,
            scalar=node.scalar or not (self.variables or node.expansion),
            expansion=self.scope.expand_fragments(node.expansion) if node.expansion else None,
            span=node.span,
        )

    def build_c_template(
        self, node: ast.Spelling, instances: Sequence[tuple[Scalar, ...]]
    ) -> CExpressionTemplate:
        self.check_placeholders(node.code, ["", ".suffix", ".unsigned"])
        selected_instances = (
            self.enumerate_instances(node.condition) if node.condition else instances
        )
        return CExpressionTemplate(node.code.text, tuple(selected_instances), node.span)

    def check_placeholders(self, node: ast.Text, attributes: list[str]) -> None:
        valid_names = [
            variable.name + suffix for variable in self.variables for suffix in attributes
        ]
        for name in re.findall(r"\{([\w.]+)\}", node.text):
            if name not in valid_names:
                raise SpecError(
                    node.span, format_unknown_name_error("placeholder", name, valid_names)
                )


def _build_operand_terms(
    parameters: Sequence[SignatureEntry],
) -> dict[str, Term | tuple[Term, ...]]:
    names: dict[str, Term | tuple[Term, ...]] = {}
    index = 0
    for name, element, lanes in (
        (parameter.name, parameter.element, parameter.lanes) for parameter in parameters
    ):
        if lanes:
            names[name] = tuple(Operand(index + i, f"{name}{i}", element) for i in range(lanes))
        else:
            names[name] = Operand(index, name, element)
        index += lanes or 1
    return names


def _check_distinct_names(names: Sequence[ast.Name]) -> None:
    seen = set()
    for name in names:
        if parse_word(name, r"[A-Za-z]\w{0,40}") in seen:
            raise SpecError(name.span, f"'{name.text}' is declared twice")
        seen.add(name.text)


def _parse_modes(
    nodes: list[Expression],
    description: str,
    modes: Iterable[str],
    default_modes: Iterable[str] | None = None,
) -> list[str]:
    """Return the modes that `nodes` list: mode names, `all` (the default) or `none`."""
    names = [parse_choice(node, description, [*modes, "all", "none"]) for node in nodes]
    if len(names) > 1 and {"all", "none"} & set(names):
        raise SpecError(nodes[0].span, "'all' and 'none' cannot be combined with other values")
    if names in ([], ["all"]):
        return list(default_modes or modes)
    return [] if names == ["none"] else list(dict.fromkeys(names))
