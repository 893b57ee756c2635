"""Checks all declarations of a run in dependency order and builds the catalogue."""

from typing import NamedTuple

from ulpspec.cases import check_cover
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.types import Format
from ulpspec.sema.c import check_c_declarations
from ulpspec.sema.compositions import check_compositions
from ulpspec.sema.folding import check_folding
from ulpspec.sema.intrinsics import check_intrinsics
from ulpspec.sema.known_bugs import check_known_bugs
from ulpspec.sema.suites import check_suites
from ulpspec.sema.symbol_table import Definition, SymbolTable
from ulpspec.sema.targets import check_targets
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax.loader import Specs


class Analysis(NamedTuple):
    """The result of checking specs, whether or not they have errors."""

    diagnostics: tuple[SpecError, ...]
    """The errors in source order."""
    catalogue: Catalogue
    """With `diagnostics`, it is partial: invalid declarations are missing or incomplete."""
    definitions: tuple[Definition, ...]
    """The declared names, including those of declarations with semantic errors."""


def check_specs(specs: Specs, confirmed: bool = False) -> Catalogue:
    """Check `specs` and return their catalogue, or raise `SpecErrors` with every error.

    `confirmed` means that specs with the same `hash_semantic_declarations` digest have passed
    before.
    """
    catalogue = _build_catalogue(SymbolTable(specs, confirmed))
    specs.diagnostics.raise_if_any()
    return catalogue


def analyze_specs(specs: Specs) -> Analysis:
    """Check `specs` like `check_specs`, but return the errors instead of raising them."""
    scope = SymbolTable(specs)
    catalogue = _build_catalogue(scope)
    return Analysis(tuple(scope.diagnostics.get_errors()), catalogue, scope.list_definitions())


def _build_catalogue(scope: SymbolTable) -> Catalogue:
    """Check the declarations in `scope`, and record their errors in `scope.diagnostics`."""
    specs = scope.specs
    check_targets(scope)
    check_intrinsics(scope)
    check_known_bugs(scope)
    intrinsics = tuple(
        overload for overloads in scope.intrinsics.values() for overload in overloads
    )
    for intrinsic in intrinsics:
        with scope.diagnostics.collect_errors():
            check_cover(intrinsic)
    return Catalogue(
        formats=scope.formats,
        intrinsics=intrinsics,
        subjects=tuple(
            op
            for overload in intrinsics
            for op in overload.operations
            if _is_selected_operation(scope, op)
        ),
        fragments={name: node.span for name, node in scope.fragments.items()},
        targets=scope.targets,
        known=scope.known,
        folding=check_folding(scope),
        suites=check_suites(scope),
        c=check_c_declarations(scope),
        compositions=check_compositions(scope),
        specs=tuple((s, s in specs.input_sources, s in specs.catalogue) for s in specs.sources),
    )


def _is_selected_operation(scope: SymbolTable, operation: Operation) -> bool:
    """Return whether to generate tests for `operation`.

    A format declared in an input file also selects the imported operations on that format.
    """
    formats = (type.span for type in operation.types if isinstance(type, Format))
    spans = [operation.intrinsic.span, *formats]
    return operation.intrinsic.cover != () and any(map(scope.is_in_input_source, spans))
