"""C's types and implicit conversions: makes every conversion in a statement explicit."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ulpspec.model.c import CType, CValueType, CVariable, ExcessPrecision, LanguageOptions, Lowering
from ulpspec.model.types import BOOLEAN, Format
from ulpspec.oracle.literals import encode_nearest, parse_number
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.c_expressions import COMPARISONS, CSyntax, parse_c_expression

_FLOATING = re.compile(
    r"(0x[\da-f]+(?:\.[\da-f]*)?p[+-]?\d+|(?:\d+\.\d*|\.\d+)(?:e[+-]?\d+)?|\d+e[+-]?\d+)(\w*)"
)
_INTEGER = re.compile(r"(0x[\da-f]+|0|[1-9]\d*)([a-z]*)")


class TypedExpression(NamedTuple):
    """A node of a type-checked C expression, in which every conversion is explicit."""

    kind: str
    """As in `CSyntax`, or `predicate` for a builtin that compares. A cast may be implicit."""
    text: str
    """As in `CSyntax`, but empty for an implicit cast, and a lowering's name for a builtin."""
    operands: tuple[TypedExpression, ...]
    type: CValueType
    span: Span
    bits: int = 0
    """The encoding of the constant, if `kind` is `number`."""

    def walk(self) -> Iterator[TypedExpression]:
        """Yield this node and its descendants, in preorder."""
        yield self
        for operand in self.operands:
            yield from operand.walk()

    @property
    def is_constant(self) -> bool:
        """Whether the expression reads no variable."""
        return all(part.kind != "name" for part in self.walk())


def check_expression_types(
    code: str, span: Span, variables: Sequence[CVariable], language_options: LanguageOptions
) -> TypedExpression:
    """Parse and type-check the C expression `code`, which may use `variables`."""
    syntax = parse_c_expression(code, span, [variable.name for variable in variables])
    return _CTypeChecker(variables, language_options).check_expression(syntax)


def is_storage_only(type: CType, language_options: LanguageOptions) -> bool:
    """Return whether `type` is promoted before any arithmetic under `language_options`."""
    return bool(type.promoted) and not language_options.settings.native_half


def has_excess_precision(type: CType, language_options: LanguageOptions) -> bool:
    """Return whether `type` is evaluated with excess precision under `language_options`."""
    is_enabled = language_options.settings.excess is not ExcessPrecision.NONE
    return bool(type.excess) and is_enabled and type.name not in language_options.native


class _CTypeChecker:
    def __init__(self, variables: Sequence[CVariable], language_options: LanguageOptions) -> None:
        self.variables = {variable.name: variable for variable in variables}
        self.language_options = language_options

    def resolve_type(self, name: str, span: Span, lanes: int | None = None) -> CValueType:
        if name not in self.language_options.types:
            raise SpecError(
                span, format_unknown_name_error("C type", name, self.language_options.types)
            )
        return CValueType(self.language_options.types[name], lanes)

    def check_expression(self, node: CSyntax) -> TypedExpression:
        kind, text, span = node.kind, node.text, node.span
        operands = [self.check_expression(operand) for operand in node.operands]
        if kind == "name":
            if not (variable := self.variables.get(text)):
                raise SpecError(span, format_unknown_name_error("variable", text, self.variables))
            return TypedExpression(
                kind, text, (), self.resolve_type(variable.type, span, variable.lanes), span
            )
        if kind == "number":
            return self.check_number(text, span)
        if kind == "cast":
            return self.check_cast(operands[0], self.resolve_type(text, span), span)
        if kind == "call":
            return self.check_call(text, operands, span)
        if kind == "assignment" or text in ("++", "--"):
            return self.check_assignment(kind, text, operands, span)
        if kind == "conditional":
            return self.check_conditional(operands, span)
        if text == "!":
            return TypedExpression(
                kind,
                text,
                (self.check_condition(operands[0]),),
                self.resolve_type("int", span),
                span,
            )
        type = self.find_common_type(operands, span)
        # The only supported integer arithmetic is the sign of an integer constant.
        if not type.element.floating and (kind, operands[0].kind) != ("prefix", "number"):
            raise SpecError(span, f"'{text}' needs a floating-point operand in a C test")
        converted = tuple(
            self.convert_implicitly(self.promote_operand(operand), type) for operand in operands
        )
        if text in COMPARISONS:
            return TypedExpression(
                kind, text, converted, self.get_comparison_type(type, span), span
            )
        result = TypedExpression(kind, text, converted, type, span)
        return self.convert_implicitly(result, operands[0].type) if type.lanes else result

    def check_number(self, text: str, span: Span) -> TypedExpression:
        floating = _FLOATING.fullmatch(text.lower())
        if not (parts := floating or _INTEGER.fullmatch(text.lower())):
            raise SpecError(span, f"'{text}' is not a decimal or hexadecimal constant")
        candidate_types = (
            type for type in self.language_options.types.values() if type.floating == bool(floating)
        )
        types = {type.literal: type for type in candidate_types if type.literal is not None}
        if not (type := types.get(parts[2])):
            raise SpecError(
                span, format_unknown_name_error("suffix", parts[2], filter(None, types))
            )
        value = parse_number(ast.Number(span, text=parts[1]))
        if isinstance(format := type.scalar, Format):
            bits, exact = encode_nearest(value, format)
            fits = bits <= format.max_bits and (exact or (bits > 0 and not type.excess))
        else:
            bits, fits = int(value), value < 1 << type.scalar.width - (not type.unsigned)
        if not fits:
            raise SpecError(span, f"{text} does not fit in {type}; give it a wider type's suffix")
        return TypedExpression("number", text, (), CValueType(type), span, bits)

    def check_cast(self, operand: TypedExpression, type: CValueType, span: Span) -> TypedExpression:
        if operand.type.lanes != type.lanes:
            raise SpecError(span, f"C tests cannot convert {operand.type} to {type}")
        return TypedExpression("cast", type.element.name, (operand,), type, span)

    def convert_implicitly(self, operand: TypedExpression, type: CValueType) -> TypedExpression:
        """Convert `operand` to `type`, merging two consecutive floating-point conversions."""
        if operand.kind == "cast" and not operand.text and not type.lanes:
            source = operand.operands[0]
            if all(value_type.element.floating for value_type in (source.type, operand.type, type)):
                operand = source
        if operand.type == type:
            return operand
        return self.check_cast(operand, type, operand.span)._replace(text="")

    def get_promoted_type(self, type: CValueType, span: Span) -> CValueType:
        """Return `type` after the integer promotions, or their half-precision equivalent."""
        element, integer = type.element, self.resolve_type("int", span)
        if not element.floating:
            return integer if element.rank < integer.element.rank and not type.lanes else type
        promoted_name = (
            element.promoted if is_storage_only(element, self.language_options) else None
        )
        if self.language_options.settings.excess is ExcessPrecision.OPERANDS and not type.lanes:
            promoted_name = promoted_name or element.excess
        return self.resolve_type(promoted_name, span, type.lanes) if promoted_name else type

    def promote_operand(self, operand: TypedExpression) -> TypedExpression:
        return self.convert_implicitly(operand, self.get_promoted_type(operand.type, operand.span))

    def find_common_type(self, operands: Sequence[TypedExpression], span: Span) -> CValueType:
        """Return the type of `operands` after the usual arithmetic conversions.

        Only the rules that floating point needs are implemented.
        """
        first, last = operands[0].type, operands[-1].type
        if (first.lanes or last.lanes) and first != last:
            raise SpecError(span, f"vector operands need one type, not {first} and {last}")
        types = (self.get_promoted_type(operand.type, span) for operand in operands)
        return max(types, key=lambda type: (type.element.floating, type.element.rank))

    def get_comparison_type(self, operand_type: CValueType, span: Span) -> CValueType:
        """Return int, or for a vector `operand_type` a vector of integers of the same width."""
        if not operand_type.lanes:
            return self.resolve_type("int", span)
        for type in self.language_options.types.values():
            has_same_width = type.scalar.width == operand_type.element.scalar.width
            if has_same_width and not (type.floating or type.unsigned or type.condition):
                return CValueType(type, operand_type.lanes)
        raise SpecError(span, f"C tests cannot compare {operand_type}")

    def check_condition(self, operand: TypedExpression) -> TypedExpression:
        if operand.type.lanes or operand.is_constant:
            raise SpecError(operand.span, "a condition must be a scalar that depends on a variable")
        return self.promote_operand(operand) if operand.type.element.floating else operand

    def check_conditional(self, operands: Sequence[TypedExpression], span: Span) -> TypedExpression:
        condition, *arms = operands
        type = self.find_common_type(arms, span)
        if not type.element.floating or type.lanes or all(arm.is_constant for arm in arms):
            raise SpecError(
                span, "the branches must be scalars, one floating-point and one non-constant"
            )
        if any(part.kind == "conditional" for part in condition.walk()):
            raise SpecError(span, "in a C test, a condition cannot contain another '?'")
        converted = (self.convert_implicitly(self.promote_operand(arm), type) for arm in arms)
        return TypedExpression(
            "conditional",
            "?",
            (self.promote_operand(self.check_condition(condition)), *converted),
            type,
            span,
        )

    def check_assignment(
        self, kind: str, operator: str, operands: Sequence[TypedExpression], span: Span
    ) -> TypedExpression:
        """Check an assignment or an increment.

        A compound assignment computes in the type of its right operand.
        """
        target, value = operands[0], operands[-1]
        if target.kind != "name":
            raise SpecError(span, f"'{operator}' needs a variable as its target")
        if operator == "=":
            if target.type.lanes and value.type != target.type:
                raise SpecError(span, f"cannot assign {value.type} to {target.type}")
            value = self.convert_implicitly(value, target.type)
            return TypedExpression(kind, operator, (target, value), target.type, span)
        type = self.find_common_type(operands, span)
        if not type.element.floating or (type.lanes and kind != "assignment"):
            raise SpecError(span, f"'{operator}' needs a floating-point scalar in a C test")
        if kind != "assignment":
            return TypedExpression(kind, operator, (target,), target.type, span)
        value = self.convert_implicitly(self.promote_operand(value), type)
        return TypedExpression(kind, operator, (target, value), target.type, span)

    def check_call(
        self, function: str, arguments: Sequence[TypedExpression], span: Span
    ) -> TypedExpression:
        name, lowering, type = self.resolve_builtin(function, span)
        parameters = lowering.intrinsic.parameters
        if len(arguments) != len(parameters):
            raise SpecError(
                span,
                f"expected {function}({', '.join(parameter.name for parameter in parameters)})",
            )
        integer = self.resolve_type("int", span)
        kind = "call" if type else "predicate"
        if not type:
            type = self.find_common_type(arguments, span)
            arguments = list(map(self.promote_operand, arguments))
            if not type.element.floating or type.lanes:
                raise SpecError(span, f"{function} needs a floating-point scalar")
        parameter_types = [
            type if parameter.element == parameters[0].element else integer
            for parameter in parameters
        ]
        result = self.resolve_type(lowering.result, span) if lowering.result else type
        result = result if kind == "call" else integer
        return TypedExpression(
            kind,
            name,
            tuple(map(self.convert_implicitly, arguments, parameter_types)),
            result,
            span,
        )

    def resolve_builtin(self, function: str, span: Span) -> tuple[str, Lowering, CValueType | None]:
        """Look up the builtin `function` by name and suffix. A comparison accepts any type."""
        names = [name for name in self.language_options.lowerings if name.startswith("__")]
        if variant := self.build_variant_table(filter(function.startswith, names)).get(function):
            return variant
        all_variants = self.build_variant_table(names)
        if (prefixed := f"__builtin_{function}") in all_variants:
            raise SpecError(span, f"unknown builtin '{function}'; did you mean '{prefixed}'?")
        raise SpecError(span, format_unknown_name_error("builtin", function, all_variants))

    def build_variant_table(
        self, names: Iterable[str]
    ) -> dict[str, tuple[str, Lowering, CValueType | None]]:
        variant_table: dict[str, tuple[str, Lowering, CValueType | None]] = {}
        for name in names:
            lowering = self.language_options.lowerings[name]
            if lowering.intrinsic.results[0].element == BOOLEAN:
                variant_table[name] = name, lowering, None
                continue
            for type in self.language_options.types.values():
                if type.suffix is not None and type.name not in lowering.without:
                    variant_table[name + type.suffix] = name, lowering, CValueType(type)
        return variant_table
