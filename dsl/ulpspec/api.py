"""Entry points that analyze specs, load a whole catalogue or load a single operation."""

from collections.abc import Sequence
from pathlib import Path

from ulpspec.model.intrinsics import Operation
from ulpspec.oracle.instantiation import find_operation
from ulpspec.sema.intrinsics import check_intrinsics
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.sema.targets import check_targets
from ulpspec.support.diagnostics import InputError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Node
from ulpspec.syntax.loader import read_specs
lazy from ulpspec.model.catalogue import Catalogue
lazy from ulpspec.sema.catalogue import Analysis, analyze_specs, check_specs


def analyze_sources(paths: Sequence[Path] = ()) -> Analysis:
    """Return the diagnostics, the partial catalogue and the definitions of the specs in `paths`.

    Errors in specs are returned. Raise `InputError` only if a path is missing or has no specs.
    """
    return analyze_specs(read_specs(paths))


def load_catalogue(paths: Sequence[Path] = ()) -> Catalogue:
    """Parse and check the spec files and directories in `paths`.

    If `paths` is empty, load the shipped catalogue.
    """
    return check_specs(read_specs(paths))


def load_operation(name: str, paths: Sequence[Path] = ()) -> Operation:
    """Return the operation `name`, checking only the declarations that it depends on."""

    def is_declaration_needed(node_class: type[Node], template: str) -> bool:
        if node_class is ast.Intrinsic:
            return name.startswith(template.partition("{")[0])
        return node_class in (ast.Format, ast.Types, ast.Fragment, ast.Target, ast.Group)

    scope = SymbolTable(read_specs(paths, is_declaration_needed))
    check_targets(scope)
    check_intrinsics(scope, operation_name=name)
    scope.diagnostics.raise_if_any()
    if operation := find_operation(
        (i for variants in scope.intrinsics.values() for i in variants), name
    ):
        return operation
    names = [
        op.name for intrinsic in load_catalogue(paths).intrinsics for op in intrinsic.operations
    ]
    raise InputError(format_unknown_name_error("operation", name, names))
