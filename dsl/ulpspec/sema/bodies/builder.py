"""Lowers expressions to steps. Types are inferred from operands, and otherwise from the context."""

import re
from collections.abc import Iterable, Mapping, Sequence

from ulpspec.model.bodies import Body, Compute, Constant, FastMath, ShuffleKind, Value
from ulpspec.model.intrinsics import Form, Intrinsic, Operation
from ulpspec.model.modes import Exceptions
from ulpspec.model.types import Scalar, Type, Vector, get_element_type, get_lane_types
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.sema.bodies.inference import UntypedExpressionError, check_options, infer_operation
from ulpspec.sema.bodies.overloads import CallOptions, OverloadTable
from ulpspec.sema.bodies.steps import StepBuilder, require_lane_count
from ulpspec.sema.macro_expansion import unparse_expression
from ulpspec.sema.properties import parse_integer
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, is_name, list_items, select_nodes

Values = tuple[Value, ...]

BUILTIN_FUNCTIONS = ("id", "splat", "shuffle", "insert")
LITERAL_CALLS = ("bits", "next", "prev", "round", "nan", "qnan", "snan")
LITERAL_NAMES = ["true", "false", "inf", "nan", "qnan", "snan", "min", "max", "umax", "epsilon"]
LITERAL_NAMES += ["min_normal", "min_subnormal", "precision", "emin", "emax", "width"]


class BodyBuilder(StepBuilder):
    """A builder that type-checks expressions and lowers them to the steps of one body."""

    def __init__(
        self,
        overload_table: OverloadTable,
        arguments: Iterable[tuple[str, Type]],
        aliases: Mapping[str, Scalar] | None = None,
        expanding: tuple[Intrinsic, ...] = (),
    ) -> None:
        super().__init__(arguments)
        self.overload_table, self.aliases, self.expanding = overload_table, aliases or {}, expanding
        self.bound: dict[str, Value] = dict(zip(self.names, self.arguments, strict=True))
        self.used: set[str] = set()
        self._attempts: dict[Expression, Value | None] = {}

    def lower_statement(self, node: Expression, hints: Sequence[Type | None] = ()) -> Values:
        """Return the values of the expression `node`, or of each of its items for a tuple."""
        self.common_subexpressions.clear()
        parts = node.items if isinstance(node, ast.Tuple) and node.items else [node]
        values: Values = ()
        for part in parts:
            values += self.lower_expression(
                part, hints[len(values)] if len(values) < len(hints) else None
            )
        return values

    def bind_name(self, name: ast.Name, value: Value) -> None:
        """Bind `name` to `value`, or raise `SpecError` if it is already defined."""
        if name.text in self.bound:
            raise SpecError(name.span, f"'{name.text}' is already defined")
        if not isinstance(value, Constant) and value not in self.bound.values():
            self.names[value.index] = name.text
        self.bound[name.text] = value

    def lower_single_value(self, node: Expression, hint: Type | None = None) -> Value:
        """Return the value of `node`, which must have exactly one result."""
        first, *others = self.lower_expression(node, hint)
        if others:
            raise SpecError(
                node.span, "the expression has multiple results; select one, as in frexp(x)[0]"
            )
        return first

    def lower_with_type(self, node: Expression, type: Type) -> Value:
        """Return the value of `node`, which must have `type`."""
        value = self.try_lower_without_hint(node) or self.lower_single_value(node, type)
        if value.type != type:
            raise SpecError(node.span, f"expected {type}, but found {value.type}")
        return value

    def try_lower_without_hint(self, node: Expression) -> Value | None:
        """Return the value of `node`, or None if its type depends on the context."""
        if node not in self._attempts:
            try:
                self._attempts[node] = self.lower_single_value(node)
            except UntypedExpressionError:
                self._attempts[node] = None
        return self._attempts[node]

    def lower_expression(self, node: Expression, hint: Type | None) -> Values:
        """Return the results of `node`. `hint` is the type to use if none can be inferred."""
        if isinstance(node, ast.Name) and node.text in self.bound:
            self.used.add(node.text)
            return (self.bound[node.text],)
        if self.is_literal(node):
            return (self.lower_literal(node, hint),)
        match node:
            case ast.Name():
                valid_names = [*self.bound, *LITERAL_NAMES]
                raise SpecError(
                    node.span, format_unknown_name_error("value", node.text, valid_names)
                )
            case ast.Tuple() if len(node.items) == 1:
                return self.lower_expression(node.items[0], hint)
            case ast.List() if node.items:
                return (self.lower_vector(node, hint),)
            case ast.Call():
                return self.lower_call(node, hint)
            case ast.Index():
                return (self.lower_index(node),)
            case ast.If():
                return self.apply_intrinsic(
                    "select", node, [node.condition, node.then, node.otherwise], hint
                )
            case ast.Unary(operator="-"):
                return self.apply_intrinsic("fneg", node, [node.operand], hint)
            case ast.Binary(operator=operator) if operator in self.overload_table.overloads:
                return self.apply_intrinsic(operator, node, [node.left, node.right], hint)
            case ast.Binary(operator="<" | "<=" | ">" | ">=" | "==" | "!="):
                raise SpecError(node.span, "name the predicate, as in fcmp.olt(a, b) or icmp.eq")
        raise SpecError(node.span, "expected a value, such as a name, a number or a call")

    def is_literal(self, node: Expression) -> bool:
        """Return whether `node` consists only of numbers and built-in constants."""
        match node:
            case ast.Name():
                return node.text in LITERAL_NAMES and node.text not in self.bound
            case ast.Call():
                is_literal_call = is_name(node.callee, *LITERAL_CALLS)
                return is_literal_call and all(map(self.is_literal, node.arguments))
            case ast.Unary() | ast.Binary() | ast.Tuple() | ast.List():
                return all(map(self.is_literal, select_nodes(node.get_children(), Expression)))
        return isinstance(node, ast.Number)

    def lower_literal(self, node: Expression, type: Type | None) -> Constant:
        """Return the literal `node` as a constant of `type`."""
        # `round(0.1)` is the nearest constant, but `round(2.5)` likely means the intrinsic.
        if isinstance(node, ast.Call) and re.fullmatch(
            r"round\(-?\d+\.[27]?5\)", unparse_expression(node)
        ):
            message = "round(...) is a constant here; for the intrinsic write round[float](...)"
            raise SpecError(node.span, message)
        if not type:
            example = "[float(1), 2]" if isinstance(node, ast.List) else "float(1.5)"
            raise UntypedExpressionError(
                node.span, f"cannot infer the constant's type; write it as in {example}"
            )
        if isinstance(node, ast.List) and not isinstance(type, Vector):
            type = Vector(len(node.items) or 1, type)
        return Constant(type, encode_literal_lanes(node, type))

    def lower_vector(self, node: ast.List, hint: Type | None) -> Value:
        """Return the vector built from the items of the list `node`."""
        first = next(filter(None, map(self.try_lower_without_hint, node.items)), None)
        first = first or self.lower_single_value(node.items[0], hint and get_element_type(hint))
        lanes = [self.lower_with_type(item, get_element_type(first.type)) for item in node.items]
        return self.add_shuffle(ShuffleKind.BUILD, lanes, range(len(lanes)), node)

    def lower_index(self, node: ast.Index) -> Value:
        """Return the result or the lanes that the index expression `node` selects."""
        subject = self.lower_expression(node.subject, None)
        if len(subject) > 1 and len(node.items) == 1:
            return subject[parse_integer(node.items[0], 0, len(subject) - 1)]
        last = require_lane_count(subject[0], node.subject) - 1
        mask = [parse_integer(lane, 0, last) for item in node.items for lane in list_items(item)]
        movement = ShuffleKind.EXTRACT if len(mask) == 1 else ShuffleKind.SHUFFLE
        return self.add_shuffle(movement, subject[:1], mask, node)

    def lower_call(self, node: ast.Call, hint: Type | None) -> Values:
        """Return the results of `node`: a type annotation, built-in call or intrinsic call."""
        callee, option_nodes = node.callee, list[Expression]()
        while isinstance(callee, ast.Index):
            option_nodes, callee = [*callee.items, *option_nodes], callee.subject
        if not isinstance(callee, ast.Name):
            raise SpecError(callee.span, "expected the name of an intrinsic or a fragment")
        type = self.overload_table.resolve_type(callee, self.aliases)
        match callee.text, option_nodes, node.arguments:
            case _, [], [argument] if type:
                value = self.try_lower_without_hint(argument) or self.lower_single_value(
                    argument, type
                )
                return (
                    (
                        value
                        if get_element_type(value.type) == type
                        else self.lower_with_type(argument, type)
                    ),
                )
            case "id", [], [argument]:
                return self.lower_expression(argument, hint)
            case "splat", [count], [argument]:
                value = self.try_lower_without_hint(argument) or self.lower_single_value(
                    argument, hint and get_element_type(hint)
                )
                scalar = self.lower_with_type(argument, get_element_type(value.type))
                lane_indices = [0] * parse_integer(count, 1, limits.LANES)
                return (self.add_shuffle(ShuffleKind.SPLAT, [scalar], lane_indices, node),)
            case "shuffle", [], [left, right, mask] if isinstance(mask, ast.List):
                type = (
                    self.try_lower_without_hint(left) or self.lower_single_value(right, hint)
                ).type
                operands = [self.lower_with_type(left, type), self.lower_with_type(right, type)]
                lane_indices = [
                    parse_integer(n, 0, 2 * require_lane_count(operands[0], left) - 1)
                    for n in mask.items
                ]
                return (self.add_shuffle(ShuffleKind.SHUFFLE, operands, lane_indices, node),)
            case "insert", [], [vector_node, element_node, lane]:
                vector = self.try_lower_without_hint(vector_node) or self.lower_single_value(
                    vector_node, hint
                )
                width = require_lane_count(vector, vector_node)
                operands = [
                    vector,
                    self.lower_with_type(element_node, get_element_type(vector.type)),
                ]
                lane_indices = list(range(width))
                lane_indices[parse_integer(lane, 0, width - 1)] = width
                return (self.add_shuffle(ShuffleKind.INSERT, operands, lane_indices, node),)
        if type or callee.text in BUILTIN_FUNCTIONS:
            usage = {"splat": "[4](x)", "shuffle": "(u, v, [0, 4])", "insert": "(v, x, 0)"}
            raise SpecError(node.span, f"expected {callee.text}{usage.get(callee.text, '(x)')}")
        self.overload_table.get_overloads(callee.text, callee, BUILTIN_FUNCTIONS)
        options = self.overload_table.parse_options(option_nodes, self.aliases)
        if callee.text == "bitcast" and (
            cast := self.try_lower_reshaping_bitcast(node, options, hint)
        ):
            return (cast,)
        return self.apply_intrinsic(callee.text, node, node.arguments, hint, options)

    def try_lower_reshaping_bitcast(
        self, call: ast.Call, options: CallOptions, hint: Type | None
    ) -> Value | None:
        """Return the value of the bitcast `call` if it changes the lane count, else None."""
        type = options.types[0] if options.types else hint
        value = self.try_lower_without_hint(call.arguments[0]) if len(call.arguments) == 1 else None
        if not (type and value) or options != CallOptions(options.types[:1]):
            return None
        if type.width != value.type.width or len(get_lane_types(type)) == len(
            get_lane_types(value.type)
        ):
            return None
        if not type.llvm:
            raise SpecError(call.span, f"LLVM IR has no type {type}")
        return self.add_bitcast(value, type)

    def apply_intrinsic(
        self,
        name: str,
        call: Expression,
        nodes: Sequence[Expression],
        hint: Type | None,
        options: CallOptions = CallOptions(),  # noqa: B008
    ) -> Values:
        """Apply the intrinsic or operator `name` to `nodes`, and return its results."""
        operation, operands = self.resolve_call(name, call, nodes, hint, options)
        intrinsic = operation.intrinsic
        for parameter, operand, node in zip(intrinsic.parameters, operands, nodes, strict=True):
            if parameter.immediate and not isinstance(operand, Constant):
                raise SpecError(
                    node.span, f"'{parameter.name}' of {intrinsic.name} must be a constant"
                )
        step = Compute(operation, operands, (), options.fast_math, options.static_rounding)
        form = step.get_form(strict=False)
        if options.exceptions or (options.rounding and not form.names_rounding):
            exceptions = options.exceptions.text if options.exceptions else "strict"
            step = step._replace(exceptions=Exceptions(exceptions))
        check_options(step, options, call)
        if form.expansion:
            expansion = build_form_expansion(self.overload_table, operation, form, self.expanding)
            step = step._replace(expansion=expansion)
        if (strict_form := step.get_form(strict=True)) is not form and strict_form.expansion:
            expansion = build_form_expansion(
                self.overload_table, operation, strict_form, self.expanding
            )
            step = step._replace(constrained_expansion=expansion)
        if FastMath.CONTRACT in step.fast_math and intrinsic.operator in ("+", "-"):
            fusions = self.find_fusions(step, self.overload_table.overloads.get("fma", []))
            step = step._replace(fusions=tuple(fusions))
        if len(self.steps) >= limits.EXPRESSION_SIZE:
            raise SpecError(
                call.span, f"body exceeds the limit of {limits.EXPRESSION_SIZE:,} steps"
            )
        label = intrinsic.family
        label = self.derive_name(operands[0], label) if len(operands) == 1 else label
        return self.add_step(step, label.replace("-", "_"), operation.results)

    def resolve_call(
        self,
        name: str,
        call: Expression,
        nodes: Sequence[Expression],
        hint: Type | None,
        options: CallOptions,
    ) -> tuple[Operation, Values]:
        """Return the operation that `name` resolves to for `nodes`, and the lowered operands."""

        def select_overload(values: Sequence[Value | None]) -> Operation:
            types = tuple(value.type if value else None for value in values)
            if (key := (name, types, options.types, hint)) not in self.overload_table.inferred:
                overloads = self.overload_table.get_overloads(name, call)
                self.overload_table.inferred[key] = infer_operation(
                    overloads, call, types, options.types, hint
                )
            return self.overload_table.inferred[key]

        # An operand such as `fpext(v)` takes its element type from the call, not its lane count.
        values = list(map(self.try_lower_without_hint, nodes))
        for index, type in enumerate(select_overload(values).parameters):
            node = nodes[index]
            if not values[index] and (isinstance(node, ast.List) or not self.is_literal(node)):
                values[index] = self.lower_single_value(node, type)
        operation = select_overload(values)
        triples = zip(values, nodes, operation.parameters, strict=True)
        return operation, tuple(
            value or self.lower_with_type(node, type) for value, node, type in triples
        )


def build_form_expansion(
    overload_table: OverloadTable,
    operation: Operation,
    form: Form,
    expanding: tuple[Intrinsic, ...] = (),
) -> Body:
    """Return the body that the `as` clause of `form` defines on the operands of `operation`."""
    intrinsic, node = operation.intrinsic, form.expansion
    assert node
    if intrinsic in expanding or len(expanding) > 8:
        raise SpecError(
            node.span,
            f"the expansion of {intrinsic.name} is recursive or exceeds the depth limit of 8",
        )
    arguments = zip(
        (parameter.name for parameter in intrinsic.parameters), operation.parameters, strict=True
    )
    aliases = dict(zip(map(str, intrinsic.type_parameters), operation.types, strict=True))
    builder = BodyBuilder(overload_table, arguments, aliases, (*expanding, intrinsic))
    results = builder.lower_statement(node, operation.results)
    if tuple(value.type for value in results) != operation.results:
        actual = ", ".join(str(value.type) for value in results)
        expected = ", ".join(map(str, operation.results))
        raise SpecError(
            node.span, f"the expansion returns {actual}, but {operation} returns {expected}"
        )
    body = builder.build_body(results)
    if (
        max(len(list(body.walk_computations(strict))) for strict in (False, True))
        > limits.EXPRESSION_DEPTH
    ):
        raise SpecError(
            node.span,
            f"the expansion of {operation} exceeds the limit of {limits.EXPRESSION_DEPTH} steps",
        )
    return body
