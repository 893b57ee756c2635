"""Checks the declarations of C types, dialects, lowerings and C tests."""

from ulpspec.model.c import CSuites
from ulpspec.sema.c.dialects import check_c_types, check_dialects
from ulpspec.sema.c.lowerings import check_lowerings
from ulpspec.sema.c.suites import check_c_suites
from ulpspec.sema.symbol_table import SymbolTable


def check_c_declarations(scope: SymbolTable) -> CSuites:
    """Check the C types, dialects, lowerings and tests in `scope`, and return their model."""
    error_count = len(scope.diagnostics)
    types = check_c_types(scope)
    dialects, lowerings = check_dialects(scope, types), check_lowerings(scope, types)
    # An invalid type or lowering would cause a cascading error in every test.
    is_valid = len(scope.diagnostics) == error_count and not scope.invalid_names & {
        *scope.format_nodes
    }
    suites = check_c_suites(scope, types, dialects, lowerings) if is_valid else ()
    all_types = tuple(type for variants in types.values() for type in variants)
    return CSuites(all_types, dialects, lowerings, suites)
