"""Compiles the conditions of known bugs and folding rules on a test's configuration and values.

In addition to the syntax of an intrinsic's `when`, a condition can compare configuration constants
with names or numbers (`rounding == upward`, `T in [half, bfloat]`, `llvm >= 22`), test flags with
`raises(invalid)`, and test all floating-point operands at once, as in `some(issnan)`.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile

from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import KnownBug, Stage, TestConfiguration
from ulpspec.model.modes import ALL_FLAGS, Environment, Exceptions, Rounding
from ulpspec.model.terms import Encoded, Operand, Term
from ulpspec.model.types import Format, Integer, Scalar, Type, TypeParameter, Vector, get_lane_types
from ulpspec.oracle.interpreter import Closure, Interpreter
from ulpspec.oracle.reals import UndecidedValueError
from ulpspec.sema.explicit_cases import parse_flag_mask
from ulpspec.sema.macro_expansion import map_children, substitute_bindings
from ulpspec.sema.terms import TermTypeChecker, finalize_term
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, get_text, is_name, list_items

ConfigurationConstants = Mapping[str, str | int | bool]
Predicate = Callable[[Sequence[int]], bool]
NamedValues = Sequence[tuple[str, Scalar]]

_VALID_CONSTANT_VALUES = {
    "stage": [*Stage],
    "rounding": [*Rounding],
    "exceptions": [*Exceptions, "none"],
}


def compile_bug_predicate(
    bug: KnownBug,
    node: Expression,
    values: NamedValues,
    types: Mapping[str, Scalar],
    configuration: TestConfiguration,
) -> Predicate:
    """Compile `node`, the condition or symptom of `bug`, to a predicate.

    The predicate takes the bits of `values` followed by the flags.
    """
    return _compile_predicate(build_bug_term(bug, node, values, types, configuration), node, values)


def build_bug_term(
    bug: KnownBug,
    node: Expression,
    values: NamedValues,
    types: Mapping[str, Scalar],
    configuration: TestConfiguration,
) -> Term:
    """Return the typed term of `node`, a condition or symptom of `bug`, in `configuration`."""
    constants = configuration._replace(target=configuration.target or "none")._asdict()
    return _build_term(node, values, types, constants, bug.formats)


def compile_operation_predicate(
    node: Expression, operation: Operation, constants: ConfigurationConstants
) -> Predicate:
    """Compile `node` to a predicate on (*operands, *result values, flags) of `operation`.

    The first result is named `result`.
    """
    return compile_condition(node, *get_condition_signature(operation), constants)


def get_condition_signature(operation: Operation) -> tuple[NamedValues, Mapping[str, Scalar]]:
    """Return the named operands and results of `operation`, and its type arguments by name."""
    names = [parameter.name for parameter in operation.intrinsic.parameters]
    types = dict(zip(map(str, operation.intrinsic.type_parameters), operation.types, strict=True))
    return (
        build_named_values(zip(names, operation.parameters, strict=True), operation.outputs),
        types,
    )


def build_named_values(
    parameters: Iterable[tuple[str, Type]], outputs: Iterable[Scalar]
) -> NamedValues:
    """Return the name and type of each lane of `parameters` and of each of `outputs`."""
    values = [
        (f"{name}{index}" if isinstance(type, Vector) else name, lane)
        for name, type in parameters
        for index, lane in enumerate(get_lane_types(type))
    ]
    return values + [(f"result{index or ''}", type) for index, type in enumerate(outputs)]


def compile_condition(
    node: Expression,
    values: NamedValues,
    types: Mapping[str, Scalar],
    constants: ConfigurationConstants,
) -> Predicate:
    """Compile `node` to a predicate on the bits of `values` followed by the flags.

    Fragments in `node` must already be inlined.
    """
    return _compile_predicate(_build_term(node, values, types, constants, ()), node, values)


def _build_term(
    node: Expression,
    values: NamedValues,
    types: Mapping[str, Scalar],
    constants: ConfigurationConstants,
    other_formats: Iterable[Format],
) -> Term:
    operands = [*values, ("flags", Integer(8))]
    names = {name: Operand(i, name, type) for i, (name, type) in enumerate(operands)}
    formats = {type.name: type for _, type in values if isinstance(type, Format)}
    constants = {name: type.name for name, type in types.items()} | dict(constants)
    formats |= {format.name: format for format in other_formats}
    type_checker = TermTypeChecker(names, {**formats, **types}, next(iter(formats.values()), None))
    operand_values = takewhile(lambda value: value[0] != "result", values)
    node = _expand_some_calls(
        node, [name for name, type in operand_values if isinstance(type, Format)]
    )
    return finalize_term(
        type_checker.check_condition(_fold_configuration_constants(node, constants)), node
    )


def _compile_predicate(term: Term, node: Expression, values: NamedValues) -> Predicate:
    closure = compile_term(term)

    def evaluate(bits: Sequence[int]) -> bool:
        try:
            return bool(closure(bits))
        except UndecidedValueError as error:
            assignments = (
                f"{name} = {encoding:#x}" for (name, _), encoding in zip(values, bits, strict=False)
            )
            raise SpecError(node.span, f"for {', '.join(assignments)}, {error}") from None

    return evaluate


def compile_term(term: Term) -> Closure:
    """Compile `term`, which must have no type parameters. `round` defaults to nearest."""
    return Interpreter(_require_concrete_type, Environment()).compile_located_term(term)


def _require_concrete_type(kind: Encoded) -> Scalar:
    assert not isinstance(kind, TypeParameter)
    return kind


def _expand_some_calls(node: Expression, operands: Sequence[str]) -> Expression:
    """Expand `some(test)` in `node` to `test(a) or test(b)` over `operands`.

    Likewise, `some(operand < 0)` becomes `a < 0 or b < 0`.
    """
    if not (
        isinstance(node, ast.Call) and is_name(node.callee, "some") and len(node.arguments) == 1
    ):
        return map_children(node, lambda child: _expand_some_calls(child, operands))
    disjunction: Expression = ast.Name(node.callee.span, text="false")
    for name in operands:
        test, operand = node.arguments[0], ast.Name(node.callee.span, text=name)
        if isinstance(test, ast.Name):
            test = node.replace(callee=test, arguments=[operand])
        else:
            test = substitute_bindings(test, {"operand": operand})
        disjunction = ast.Binary(node.span, operator="or", left=disjunction, right=test)
    return disjunction


def add_symptom_values(values: NamedValues, observed: Scalar) -> NamedValues:
    """Return `values` plus the two that only a symptom can use.

    These are `observed`, the incorrect result, and `ulps`, its distance from the expected result.
    """
    return [*values, ("observed", observed), ("ulps", Integer(observed.width + 2))]


def _fold_configuration_constants(
    node: Expression, constants: ConfigurationConstants
) -> Expression:
    """Fold the uses of `constants` in `node`, and lower `raises` to a test of `flags`."""

    def make_literal(value: int | bool) -> Expression:
        node_class = ast.Name if isinstance(value, bool) else ast.Number
        return node_class(node.span, text=str(value).lower())

    if isinstance(node, ast.Name) and isinstance(constant_value := constants.get(node.text), int):
        return make_literal(constant_value)
    if isinstance(node, ast.Call) and is_name(node.callee, "raises"):
        mask = make_literal(parse_flag_mask(node.arguments) or ALL_FLAGS)
        flags, bitand = (ast.Name(node.callee.span, text=name) for name in ("flags", "bitand"))
        raised = node.replace(callee=bitand, arguments=[flags, mask])
        return ast.Binary(node.span, operator="!=", left=raised, right=make_literal(0))
    if (
        isinstance(node, ast.Binary)
        and node.operator in ("==", "!=", "in")
        and isinstance(node.left, ast.Name)
    ):
        name = node.left.text
        if isinstance(constant_value := constants.get(name), str):
            for candidate in list_items(node.right):
                if name in _VALID_CONSTANT_VALUES and not is_name(
                    candidate, *_VALID_CONSTANT_VALUES[name]
                ):
                    raise SpecError(
                        candidate.span,
                        format_unknown_name_error(
                            name, candidate.span.text, _VALID_CONSTANT_VALUES[name]
                        ),
                    )
            is_member = any(
                get_text(candidate) == constant_value for candidate in list_items(node.right)
            )
            return make_literal(is_member != (node.operator == "!="))
    return map_children(node, lambda child: _fold_configuration_constants(child, constants))
