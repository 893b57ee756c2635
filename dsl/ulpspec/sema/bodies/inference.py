"""Resolves a call to an operation from its options, its operand types and its context."""

from collections.abc import Sequence

from ulpspec.model.bodies import Compute
from ulpspec.model.intrinsics import FormStyle, Intrinsic, Operation
from ulpspec.model.types import (
    Format,
    Integer,
    Scalar,
    Type,
    TypeParameter,
    Vector,
    get_element_type,
)
from ulpspec.oracle.instantiation import instantiate_intrinsic
from ulpspec.sema.bodies.overloads import CallOptions
from ulpspec.support.diagnostics import SpecError, format_alternatives
from ulpspec.syntax.ast import Node

_DEFAULT_INTEGER = Integer(32)


class UntypedExpressionError(SpecError):
    """An expression's type cannot be inferred. Not reported if the context supplies one."""


def infer_operation(
    overloads: Sequence[Intrinsic],
    call: Node,
    operands: Sequence[Type | None],
    explicit_types: Sequence[Type],
    hint: Type | None,
) -> Operation:
    """Return the operation of the first of `overloads` that accepts `call`.

    `operands` has None for each operand that takes its type from the operation.
    """
    errors = []
    for intrinsic in overloads:
        try:
            return _infer_overload(intrinsic, call, operands, explicit_types, hint)
        except SpecError as error:
            errors.append(error)
    raise next((error for error in errors if isinstance(error, UntypedExpressionError)), errors[0])


def _infer_overload(
    intrinsic: Intrinsic,
    call: Node,
    operands: Sequence[Type | None],
    explicit_types: Sequence[Type],
    hint: Type | None,
) -> Operation:
    name, variables = intrinsic.name, intrinsic.type_parameters
    if len(operands) != len(intrinsic.parameters):
        raise SpecError(call.span, f"expected {format_intrinsic_signature(intrinsic)}")
    bound: dict[object, Scalar] = {}
    shapes = list(explicit_types)
    for parameter, type in zip(intrinsic.parameters, operands, strict=True):
        if type:
            bound.setdefault(parameter.element, get_element_type(type))
            shapes.append(type)
    # Explicit types bind every type parameter, or only those that the operands leave unbound.
    selected_variables = [
        v for v in variables if len(explicit_types) == len(variables) or v not in bound
    ]
    if len(explicit_types) > len(selected_variables):
        raise SpecError(call.span, f"too many types for {format_intrinsic_signature(intrinsic)}")
    bound |= zip(selected_variables, map(get_element_type, explicit_types), strict=False)
    result = intrinsic.results[0].element
    if hint:
        bound.setdefault(result, get_element_type(hint))
    for variable in variables:
        if variable not in bound:
            if variable == result or not variable.accepts_type(_DEFAULT_INTEGER):
                type_names = _suggest_type_arguments(intrinsic, bound, selected_variables)
                example = f"{name}[{', '.join(type_names)}](...)"
                raise UntypedExpressionError(
                    call.span, f"cannot infer the type arguments; write them as in {example}"
                )
            bound[variable] = _DEFAULT_INTEGER
    if hint and not any(operands):
        shapes.append(hint)
    lane_counts = [type.lanes for type in shapes if isinstance(type, Vector) and intrinsic.lanewise]
    types = tuple(bound[variable] for variable in variables)
    if not (
        operation := instantiate_intrinsic(
            intrinsic, types, lane_counts[0] if lane_counts else None
        )
    ):
        bindings_text = ", ".join(f"{v} = {bound[v]}" for v in variables)
        raise SpecError(
            call.span, f"{format_intrinsic_signature(intrinsic)} is not defined for {bindings_text}"
        )
    for parameter, expected, actual in zip(
        intrinsic.parameters, operation.parameters, operands, strict=True
    ):
        # A scalar condition may select between two vectors.
        is_scalar_condition = (
            name == "select"
            and parameter is intrinsic.parameters[0]
            and actual == get_element_type(expected)
        )
        if actual and actual != expected and not is_scalar_condition:
            raise SpecError(
                call.span, f"'{parameter.name}' of {name} must be {expected} here, not {actual}"
            )
    if not operation.in_llvm:
        raise SpecError(call.span, f"LLVM IR cannot represent {operation}")
    return operation


def _suggest_type_arguments(
    intrinsic: Intrinsic, bound: dict[object, Scalar], selected_variables: Sequence[TypeParameter]
) -> list[str]:
    """Return type names for `selected_variables`, consistent with `bound` if possible."""
    operations = sorted(intrinsic.operations, key=lambda operation: not operation.in_llvm)
    choices = [dict(zip(intrinsic.type_parameters, o.types, strict=True)) for o in operations]
    compatible = (c for c in choices if all(bound.get(v, type) == type for v, type in c.items()))
    choice = next(compatible, choices[0])
    return [str(choice[variable]) for variable in selected_variables]


def format_intrinsic_signature(intrinsic: Intrinsic) -> str:
    """Return the signature of `intrinsic` as text for error messages."""

    def format_type(element: Scalar | TypeParameter, lanes: int | None) -> str:
        return f"<{lanes} x {element}>" if lanes else str(element)

    parameters = (f"{p.name}: {format_type(p.element, p.lanes)}" for p in intrinsic.parameters)
    results = ", ".join(format_type(result.element, result.lanes) for result in intrinsic.results)
    return f"{intrinsic.name}({', '.join(parameters)}) -> {results}"


def accepts_fast_math_flags(operation: Operation) -> bool:
    """Return whether LLVM allows fast-math flags on `operation`.

    It allows them on `fcmp` and on floating-point results, except for casts from integers.
    """
    form = operation.intrinsic.forms[0]
    opcode = (form.symbol or operation.intrinsic.name).split()[0]
    if form.style is FormStyle.INSTRUCTION and opcode in ("fcmp", "sitofp", "uitofp", "bitcast"):
        return opcode == "fcmp"
    return all(isinstance(type, Format) for type in operation.outputs)


def check_options(step: Compute, options: CallOptions, call: Node) -> None:
    """Raise `SpecError` if the flags or modes in `options` are invalid for `step`."""
    intrinsic, form = step.operation.intrinsic, step.get_form(strict=False)
    if step.fast_math and not accepts_fast_math_flags(step.operation):
        raise SpecError(call.span, f"LLVM allows no fast-math flags on {step.operation}")
    if options.rounding and not intrinsic.roundings:
        raise SpecError(options.rounding.span, f"{intrinsic.name} takes no rounding mode")
    if step.rounding and step.rounding not in intrinsic.roundings:
        raise SpecError(
            call.span, f"{intrinsic.name} rounds only {format_alternatives(intrinsic.roundings)}"
        )
    if form.names_rounding and not step.rounding:
        raise SpecError(call.span, f"name the rounding mode, as in {intrinsic.name}[upward](...)")
    if step.exceptions and not (intrinsic.get_form(constrained=True) or form.expansion):
        raise SpecError(call.span, f"{intrinsic.name} has no constrained form")
    if step.exceptions and step.fast_math and not isinstance(step.operation.outputs[0], Format):
        raise SpecError(call.span, "LLVM allows no fast-math flags on a constrained comparison")
