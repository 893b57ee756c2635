"""Checks `lower` declarations."""

import re

from ulpspec.c.lowering import LOWERING_ROLES
from ulpspec.model.c import Lowering
from ulpspec.model.types import BOOLEAN
from ulpspec.sema.c.dialects import CTypeTable, look_up_c_type
from ulpspec.sema.macro_expansion import expand_matrix
from ulpspec.sema.properties import parse_text
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast


def check_lowerings(scope: SymbolTable, types: CTypeTable) -> dict[str, Lowering]:
    """Check the `lower` declarations in `scope`, and return them by name."""
    rows, lowerings = [], {}
    for declaration in scope.get_declarations(ast.Lowering):
        with scope.diagnostics.collect_errors():
            rows += [node for node, _ in expand_matrix(declaration)]
    for name, node in scope.deduplicate_declarations(
        (node.name.text, node) for node in rows
    ).items():
        with scope.diagnostics.collect_errors():
            lowerings[name] = _check_lowering(scope, node, types)
    return lowerings


def _check_lowering(scope: SymbolTable, node: ast.Lowering, types: CTypeTable) -> Lowering:
    name = node.name.text
    if name not in LOWERING_ROLES and not re.fullmatch(r"__\w+", name, re.ASCII):
        raise SpecError(
            node.name.span, format_unknown_name_error("operator or __builtin", name, LOWERING_ROLES)
        )
    intrinsic = scope.resolve_name(node.intrinsic, "intrinsic", scope.intrinsics)[0]
    if len(intrinsic.results) > 1 or not intrinsic.lanewise or not intrinsic.parameters:
        raise SpecError(node.intrinsic.span, "expected an intrinsic from scalars to one scalar")
    if not (form := intrinsic.get_form(constrained=False)) or form.expansion:
        raise SpecError(node.intrinsic.span, f"LLVM has no plain form of {intrinsic.name}")
    for type in filter(None, [node.result, *node.without]):
        look_up_c_type(scope, type, types)
    takes_suffix = name not in LOWERING_ROLES and intrinsic.results[0].element != BOOLEAN
    result_nodes = [node.result] if node.result else []
    for key, type_nodes in (("returning", result_nodes), ("without", node.without)):
        for type in () if takes_suffix else type_nodes:
            raise SpecError(type.span, f"'{key}' has no effect on an operator or a comparison")
    if node.result and types[node.result.text][0].floating:
        raise SpecError(
            node.result.span, f"'returning' takes an integer type, not {node.result.text}"
        )
    for type in node.without if node.span.source not in scope.specs.library_sources else ():
        if types[type.text][0].suffix is None:
            raise SpecError(type.span, f"'without' has no effect: {type.text} has no 'suffix'")
    result = parse_text(node.result) if node.result else None
    return Lowering(intrinsic, result, tuple(map(parse_text, node.without)))
