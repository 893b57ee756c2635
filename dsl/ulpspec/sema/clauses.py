"""Rejects the clauses of an intrinsic that would have no effect."""

from collections.abc import Iterator

from ulpspec.model.intrinsics import FormStyle, Intrinsic
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Scalar
from ulpspec.oracle.instantiation import find_operation
from ulpspec.sema.properties import Properties
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import Diagnostics, SpecError
from ulpspec.syntax.ast import is_name


def check_clauses(intrinsic: Intrinsic, properties: Properties, diagnostics: Diagnostics) -> None:
    """Add an error to `diagnostics` for each ineffective or invalid clause of `intrinsic`."""
    for error in (
        *_find_property_errors(intrinsic, properties),
        *_find_form_errors(intrinsic),
        *_find_c_template_errors(intrinsic),
    ):
        diagnostics.add(error)


def check_operation_names(scope: SymbolTable) -> None:
    """Report each operation whose name collides with an operation of another intrinsic.

    For example, an intrinsic named `fadd.f32` collides with an operation of `fadd`.
    """
    for name, overloads in scope.intrinsics.items():
        prefixes = (name[:index] for index, character in enumerate(name) if character == ".")
        others = [overload for prefix in prefixes for overload in scope.intrinsics.get(prefix, ())]
        for operation in (op for overload in overloads if others for op in overload.operations):
            if other := find_operation(others, operation.name):
                message = f"'{operation}' is also an operation of '{other.intrinsic.name}'"
                scope.diagnostics.add(SpecError(operation.intrinsic.span, message))


def _find_property_errors(intrinsic: Intrinsic, properties: Properties) -> Iterator[SpecError]:
    cover = properties.get_all("cover")
    if len(cover) > 1 and is_name(cover[0], "none"):
        yield SpecError(cover[0].span, "'none' cannot be combined with other input classes")
    if intrinsic.operator and len(intrinsic.parameters) != 2:
        message = f"an operator takes 2 operands, not {len(intrinsic.parameters)}"
        yield SpecError(properties.require_value("operator").span, message)
    for answer in (answer for rule in intrinsic.rules for answer in rule.alternatives):
        if (answer.raises or answer.optional) and not intrinsic.exceptions:
            yield SpecError(
                answer.span, "the result lists flags, but 'exceptions none' reports none"
            )


def _find_form_errors(intrinsic: Intrinsic) -> Iterator[SpecError]:
    for form in intrinsic.forms:
        is_constrained = form.style is FormStyle.CONSTRAINED
        has_metadata = form.metadata or form.names_rounding
        if form is not intrinsic.get_form(is_constrained):
            kind = "constrained" if is_constrained else "plain or instruction"
            yield SpecError(form.span, f"{intrinsic.name} already has a {kind} form")
        elif form.expansion and (form.symbol or has_metadata):
            yield SpecError(form.span, "a form with 'as' takes neither a name nor 'metadata'")
        elif form.style is FormStyle.INSTRUCTION and has_metadata:
            yield SpecError(form.span, "an instruction takes no 'metadata'")
        elif form.names_rounding and Rounding.ODD in intrinsic.roundings:
            yield SpecError(form.span, "LLVM has no rounding metadata for the mode 'odd'")
        elif form.style is not FormStyle.INSTRUCTION and " " in (form.symbol or ""):
            yield SpecError(form.span, "only an instruction has a predicate after its name")


def _find_c_template_errors(intrinsic: Intrinsic) -> Iterator[SpecError]:
    remaining: set[tuple[Scalar, ...]] = set(intrinsic.instances)
    for template in intrinsic.c_expressions:
        if remaining.isdisjoint(template.types):
            yield SpecError(
                template.span, "unused 'c' clause: it matches no type that lacks a C expression"
            )
        remaining.difference_update(template.types)
