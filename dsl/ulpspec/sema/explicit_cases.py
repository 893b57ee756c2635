"""Checks `case` clauses, and verifies their explicit results against the oracle."""

from collections.abc import Iterable, Iterator

from ulpspec.model.intrinsics import ExplicitCase, Intrinsic, Operation
from ulpspec.model.modes import FLAGS, Environment, Rounding
from ulpspec.model.types import Type
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.notation import format_flag_names, format_value
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, compute_expected_results
from ulpspec.sema.macro_expansion import check_expression_size
from ulpspec.sema.properties import parse_choice
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, get_text, is_name, list_items


def parse_flag_mask(names: Iterable[Expression]) -> int:
    """Return the bit mask of the exception flags in `names`."""
    return sum({FLAGS[parse_choice(name, "flag", FLAGS)] for name in names})


def check_cases(
    scope: SymbolTable, intrinsic: Intrinsic, nodes: list[ast.Case]
) -> tuple[ExplicitCase, ...]:
    """Check the `case` clauses `nodes` of `intrinsic`; return one case per operation each."""
    cases: list[ExplicitCase] = []
    for node in nodes:
        with scope.diagnostics.collect_errors():
            check_expression_size(node, node)
            if node.answer and node.answer.before:
                raise SpecError(node.answer.before.span, "'before' is not valid in a case")
            cases += _instantiate_case(scope, intrinsic, node)
    return tuple(cases)


def _instantiate_case(
    scope: SymbolTable, intrinsic: Intrinsic, node: ast.Case
) -> Iterator[ExplicitCase]:
    modes = [name for name in node.selectors if is_name(name, *Rounding)]
    types = [name for name in node.selectors if name not in modes]
    for name in types:
        if not name.text.startswith("i"):
            choices = dict.fromkeys([*scope.formats, *scope.type_sets, *Rounding])
            scope.resolve_name(name, "type or rounding mode", choices)
    for mode in modes:
        if intrinsic.roundings and mode.text not in intrinsic.roundings:
            raise SpecError(mode.span, f"{intrinsic.name} has no rounding mode '{mode.text}'")
    domains = [scope.resolve_type_parameter("", name).members for name in types]
    if len(intrinsic.type_parameters) == 1 and domains:
        domains = [sum(domains, ())]
    elif domains and len(domains) != len(intrinsic.type_parameters):
        parameter_names = ", ".join(map(str, intrinsic.type_parameters)) or "none"
        raise SpecError(types[0].span, f"give one type for each type parameter: {parameter_names}")
    operations = [
        operation
        for operation in intrinsic.operations
        if all(type in domain for type, domain in zip(operation.types, domains, strict=False))
    ]
    if not operations:
        raise SpecError(types[0].span, f"{intrinsic.name} is not declared for these types")
    for operation in operations:
        operands = _encode_values(
            node.operands, node.operands.items, operation.parameters, "operand"
        )
        roundings = tuple(Rounding(mode.text) for mode in modes if intrinsic.roundings)
        if node.answer and scope.needs_verification(node.span):
            _verify_explicit_result(
                operation, operands, roundings or operation.roundings, node.answer
            )
        yield ExplicitCase(operation.types, operands, roundings or operation.roundings, node.span)


def _encode_values(
    error_node: Node, nodes: list[Expression], types: tuple[Type, ...], description: str
) -> tuple[int, ...]:
    if len(nodes) != len(types):
        raise SpecError(
            error_node.span, f"expected {len(types)} {description}{'s' * (len(types) > 1)}"
        )
    return sum(map(encode_literal_lanes, nodes, types), ())


def _verify_explicit_result(
    operation: Operation,
    operands: tuple[int, ...],
    roundings: Iterable[Rounding],
    answer: ast.Answer,
) -> None:
    flags, optional = parse_flag_mask(answer.raises), parse_flag_mask(answer.optional)
    inputs, outputs, values = operation.inputs, operation.outputs, None
    if not is_name(answer.value, "poison", "any"):
        nodes = list_items(answer.value) if len(operation.results) > 1 else [answer.value]
        values = _encode_values(answer.value, nodes, operation.results, "result")
    for rounding in roundings:
        preferred, *_ = outcomes = make_oracle(operation, Environment(rounding))(operands)
        if values is None:
            is_allowed = get_text(answer.value) in preferred.freedoms and flags == preferred.flags
        else:
            is_allowed = any(
                option.admits(values, flags) and not optional & ~option.optional_flags
                for option in compute_expected_results(
                    outcomes, Contract.IEEE, inputs, operands, outputs
                )
            )
        if not is_allowed:
            computed = ", ".join(map(format_value, outputs, preferred.values))
            mode = f" rounding {rounding}" if operation.intrinsic.roundings else ""
            flag_names = format_flag_names(preferred.flags)
            message = f"{operation}{mode} gives {computed} and raises {flag_names}"
            raise SpecError(answer.span, f"the stated result is wrong: {message}")
