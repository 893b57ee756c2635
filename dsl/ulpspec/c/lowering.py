"""Lowers a typed statement to the function that Clang emits for it."""

from fractions import Fraction
from functools import lru_cache
from weakref import WeakKeyDictionary

from ulpspec.c.semantics import (
    TypedExpression,
    check_expression_types,
    has_excess_precision,
    is_storage_only,
)
from ulpspec.model.bodies import (
    ENTRY_LABEL,
    BasicBlock,
    Body,
    Branch,
    Compute,
    ConditionalBranch,
    Constant,
    Instruction,
    Load,
    Phi,
    Return,
    Store,
    Terminator,
    Value,
    Variable,
)
from ulpspec.model.c import Contraction, CValueType, LanguageOptions, Statement
from ulpspec.model.intrinsics import Intrinsic, Nondeterminism, Operation
from ulpspec.model.types import BOOLEAN, Format, Scalar, Type, Vector, get_element_type
from ulpspec.oracle.instantiation import instantiate_intrinsic
from ulpspec.oracle.literals import encode_nearest
from ulpspec.oracle.operations import make_oracle
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax.c_expressions import COMPARISONS

LOWERING_ROLES = ["+", "-", "*", "/", *COMPARISONS, "negate", "contract", "not", "integer !="]
LOWERING_ROLES += ["extend", "truncate", "from signed", "from unsigned", "to signed", "to unsigned"]
LOWERING_ROLES += ["sign extend", "zero extend", "truncate integer"]
"""The roles, other than builtins, that `lower` declarations map to intrinsics."""

_body_cache: WeakKeyDictionary[Statement, dict[object, Body]] = WeakKeyDictionary()


def lower_statement(statement: Statement, language_options: LanguageOptions) -> Body:
    """Return the function that Clang emits for `statement` under `language_options`.

    It has no arguments or results: it loads and stores the statement's variables. Options that
    differ only in what the statement does not use share one function.
    """
    types = tuple(map(language_options.types.get, statement.types))
    settings = language_options.settings
    excess_type_names = [type.name for type in types if type and type.excess]
    key = (
        types,
        settings.constrained,
        settings.contraction is Contraction.ON,
        settings.native_half,
        settings.excess if excess_type_names else None,
        tuple(name for name in excess_type_names if name in language_options.native),
    )
    bodies = _body_cache.setdefault(statement, {})
    if key not in bodies:
        emitter = _Emitter(statement, language_options)
        emitter.emit_expression(
            check_expression_types(
                statement.code, statement.span, statement.variables, language_options
            )
        )
        bodies[key] = emitter.build_body()
    return bodies[key]


@lru_cache(maxsize=1024)
def find_matching_operation(
    intrinsic: Intrinsic, result: Type, *operands: Type
) -> Operation | None:
    """Return the instance of `intrinsic` with the types `result` and `operands`, or None."""
    signature_entries = intrinsic.results + intrinsic.parameters
    type_bindings = {
        s.element: get_element_type(t)
        for s, t in zip(signature_entries, (result, *operands), strict=False)
    }
    types = tuple(type_bindings[p] for p in intrinsic.type_parameters if p in type_bindings)
    operation = instantiate_intrinsic(
        intrinsic, types, result.lanes if isinstance(result, Vector) else None
    )
    signature_matches = operation and (operation.results, operation.parameters) == (
        (result,),
        operands,
    )
    return operation if signature_matches else None


class _Emitter:
    def __init__(self, statement: Statement, language_options: LanguageOptions) -> None:
        self.span = statement.span
        self.language_options = language_options
        self.settings = language_options.settings
        self.names: list[str] = []
        self.label = ENTRY_LABEL
        """The label of the current block."""
        self.instructions: dict[str, list[Instruction]] = {ENTRY_LABEL: []}
        """The instructions of each block, in layout order."""
        self.terminators: dict[str, Terminator] = {}
        self.unstored_computations: dict[Value, tuple[str, Compute]] = {}
        """The block label and the definition of each computed value that no `Store` uses."""
        self.conditional_count = 0
        self.cast_depth = 0

    def build_body(self) -> Body:
        """Return the function of the blocks so far, in which the current block returns."""
        self.terminators[self.label] = Return()
        blocks = (
            BasicBlock(label, tuple(instructions), self.terminators[label])
            for label, instructions in self.instructions.items()
        )
        return Body((), tuple(blocks), tuple(self.names))

    def create_variable(self, name: str, type: Type) -> Variable:
        self.names.append(name)
        return Variable(len(self.names) - 1, type)

    def append_instruction(self, instruction: Instruction) -> None:
        self.instructions[self.label].append(instruction)

    def start_block(self, label: str) -> None:
        self.label = label
        self.instructions[label] = []

    def emit_store(self, value: Value, symbol: str) -> None:
        self.unstored_computations.pop(value, None)
        self.append_instruction(Store(value, symbol))

    def emit_operation(
        self, role: str, result: Type, *operands: Value, excess: bool = False
    ) -> Value:
        """Append the intrinsic for `role` and return its value, folded if possible."""
        if role not in self.language_options.lowerings:
            raise SpecError(self.span, f'missing declaration `lower "{role}" to ...`')
        intrinsic = self.language_options.lowerings[role].intrinsic
        types = [v.type for v in operands]
        if (
            not (operation := find_matching_operation(intrinsic, result, *types))
            or not operation.in_llvm
        ):
            signature = f"({', '.join(map(str, types))}) -> {result}"
            raise SpecError(self.span, f"LLVM has no {intrinsic.name}{signature}")
        constants = [operand.lanes[0] for operand in operands if isinstance(operand, Constant)]
        strict = self.settings.constrained and intrinsic.get_form(constrained=True)
        if len(constants) == len(operands) and not strict and role in LOWERING_ROLES:
            outcome = make_oracle(operation)(constants)[0]
            if outcome.freedoms[0] is not Nondeterminism.NONE:
                raise SpecError(
                    self.span, f"constant subexpression {operation} has no unique value"
                )
            return Constant(result, outcome.values)
        value = self.create_variable(intrinsic.family, result)
        step = Compute(operation, operands, (value,), bare_excess=excess and not self.cast_depth)
        self.append_instruction(step)
        self.unstored_computations[value] = self.label, step
        return value

    def emit_expression(self, node: TypedExpression) -> Value:
        if node.kind == "number":
            return Constant(node.type.llvm, (node.bits,))
        if node.kind == "name":
            load = Load(node.text, self.create_variable(node.text, node.type.llvm))
            self.append_instruction(load)
            return load.result
        if node.kind == "cast":
            self.cast_depth += 1
            value = self.emit_conversion(
                self.emit_expression(node.operands[0]), node.operands[0].type, node.type
            )
            self.cast_depth -= 1
            return value
        if node.kind == "assignment":
            return self.emit_assignment(node)
        if node.text in ("++", "--"):
            return self.emit_increment(node)
        if node.kind == "conditional":
            return self.emit_conditional(node)
        if _is_boolean_expression(node):
            extension_role = "sign extend" if node.type.lanes else "zero extend"
            return self.emit_operation(extension_role, node.type.llvm, self.emit_condition(node))
        if node.kind == "call":
            return self.emit_operation(
                node.text, node.type.llvm, *map(self.emit_expression, node.operands)
            )
        evaluation_type = self.get_evaluation_type(node.type)
        value = self.emit_operator(node, evaluation_type)
        if evaluation_type == node.type:
            return value
        return self.emit_operation("truncate", node.type.llvm, value, excess=True)

    def get_evaluation_type(self, type: CValueType) -> CValueType:
        """Return the type in which Clang evaluates operators on operands of `type`."""
        element = type.element
        if element.excess and has_excess_precision(element, self.language_options):
            return type._replace(element=self.language_options.types[element.excess])
        return type

    def emit_promoted_operand(self, node: TypedExpression, evaluation_type: CValueType) -> Value:
        """Emit the operand `node` in `evaluation_type`. A nested operator is not rounded first."""
        if evaluation_type == node.type:
            return self.emit_expression(node)
        if node.kind in ("binary", "prefix") and node.text in ("+", "-", "*", "/"):
            return self.emit_operator(node, evaluation_type)
        return self.emit_operation(
            "extend", evaluation_type.llvm, self.emit_expression(node), excess=True
        )

    def emit_operator(self, node: TypedExpression, evaluation_type: CValueType) -> Value:
        first, *second = (
            self.emit_promoted_operand(operand, evaluation_type) for operand in node.operands
        )
        if second:
            return self.emit_arithmetic(node.text, first, second[0])
        if node.text == "+":
            return first
        if isinstance(first, Constant) and not evaluation_type.element.floating:
            return Constant(first.type, (-first.lanes[0] % (1 << first.type.width),))
        return self.emit_operation("negate", first.type, first)

    def emit_arithmetic(self, operator: str, left: Value, right: Value) -> Value:
        if operator in "+-" and self.settings.contraction is Contraction.ON:
            subtracts = operator == "-"
            if product := self.extract_product(left):
                return self.emit_multiply_add(*product, right, subtracts)
            if product := self.extract_product(right):
                return self.emit_multiply_add(product[0], product[1] != subtracts, left, False)
        return self.emit_operation(operator, left.type, left, right)

    def extract_product(self, value: Value) -> tuple[Compute, bool] | None:
        """Remove the otherwise unused product `value`; return it and whether it was negated."""
        negation = self.match_unused_step(value, "negate")
        product = self.match_unused_step(negation.operands[0] if negation else value, "*")
        if not product:
            return None
        for step in filter(None, (product, negation)):
            label, _ = self.unstored_computations.pop(step.results[0])
            self.instructions[label].remove(step)
        return product, bool(negation)

    def match_unused_step(self, value: Value, role: str) -> Compute | None:
        """Return the step that defines `value`, if it has `role` and `value` is not stored."""
        lowering = self.language_options.lowerings.get(role)
        if lowering and value in self.unstored_computations:
            _, step = self.unstored_computations[value]
            return step if step.operation.intrinsic is lowering.intrinsic else None
        return None

    def emit_multiply_add(
        self, product: Compute, negated: bool, addend: Value, subtracts: bool
    ) -> Value:
        left, right = product.operands
        left = self.emit_operation("negate", left.type, left) if negated else left
        addend = self.emit_operation("negate", addend.type, addend) if subtracts else addend
        return self.emit_operation("contract", left.type, left, right, addend)

    def emit_conversion(self, value: Value, source: CValueType, target: CValueType) -> Value:
        source_element, target_element, result = source.element, target.element, target.llvm
        if source_element.scalar == target_element.scalar:
            return value
        if target_element.scalar == BOOLEAN:
            return self.emit_nonzero_test(value)
        if intermediate_type := self.get_intermediate_type(source, target):
            return self.emit_conversion(
                self.emit_conversion(value, source, intermediate_type), intermediate_type, target
            )
        is_widening = target_element.scalar.width > source_element.scalar.width
        if source_element.floating and target_element.floating:
            role = "extend" if is_widening else "truncate"
        elif source_element.floating:
            role = "to unsigned" if target_element.unsigned else "to signed"
        elif target_element.floating:
            role = "from unsigned" if source_element.unsigned else "from signed"
        else:
            extension_role = "zero extend" if source_element.unsigned else "sign extend"
            role = extension_role if is_widening else "truncate integer"
        return self.emit_operation(role, result, value)

    def get_intermediate_type(self, source: CValueType, target: CValueType) -> CValueType | None:
        """Return the type through which `source` is converted to `target`, or None.

        Conversions between a storage-only type and an integer, or between two 16-bit formats, go
        through float.
        """
        for first, second in ((source.element, target.element), (target.element, source.element)):
            if second.floating and second.scalar.width == first.scalar.width:
                name = first.promoted or first.excess
            else:
                name = first.promoted if is_storage_only(first, self.language_options) else None
                name = None if second.floating else name
            if name:
                return source._replace(element=self.language_options.types[name])
        return None

    def emit_nonzero_test(self, value: Value) -> Value:
        role = "!=" if isinstance(value.type, Format) else "integer !="
        return self.emit_operation(role, BOOLEAN, value, Constant(value.type, (0,)))

    def emit_condition(self, node: TypedExpression) -> Value:
        """Emit `node` as an i1. A comparison's result is never widened and tested again."""
        if node.text == "!":
            return self.emit_operation(
                "not", BOOLEAN, self.emit_condition(node.operands[0]), Constant(BOOLEAN, (1,))
            )
        if _is_boolean_expression(node):
            result: Type = Vector(node.type.lanes, BOOLEAN) if node.type.lanes else BOOLEAN
            return self.emit_operation(node.text, result, *map(self.emit_expression, node.operands))
        value = self.emit_expression(node)
        return value if value.type == BOOLEAN else self.emit_nonzero_test(value)

    def emit_conditional(self, node: TypedExpression) -> Value:
        condition, negated = node.operands[0], False
        while condition.text == "!":
            condition, negated = condition.operands[0], not negated
        condition_value = self.emit_condition(condition)
        self.conditional_count += 1
        suffix = str(self.conditional_count) if self.conditional_count > 1 else ""
        arm_labels, join_label = (f"then{suffix}", f"else{suffix}"), f"join{suffix}"
        targets = reversed(arm_labels) if negated else arm_labels
        self.terminators[self.label] = ConditionalBranch(condition_value, *targets)
        incoming: dict[str, Value] = {}
        for label, operand in zip(arm_labels, node.operands[1:], strict=True):
            self.start_block(label)
            value = self.emit_expression(operand)  # a nested conditional changes `self.label`
            incoming[self.label] = value
            self.terminators[self.label] = Branch(join_label)
        self.start_block(join_label)
        result = self.create_variable("chosen", node.type.llvm)
        self.append_instruction(Phi(tuple(incoming.values()), tuple(incoming), result))
        return result

    def emit_assignment(self, node: TypedExpression) -> Value:
        target, source = node.operands
        if node.text == "=":
            value = self.emit_expression(source)
        else:
            evaluation_type = self.get_evaluation_type(source.type)
            right = self.emit_promoted_operand(source, evaluation_type)
            left = self.emit_conversion(self.emit_expression(target), target.type, evaluation_type)
            value = self.emit_conversion(
                self.emit_arithmetic(node.text[0], left, right), evaluation_type, target.type
            )
        self.emit_store(value, target.text)
        return value

    def emit_increment(self, node: TypedExpression) -> Value:
        [target], evaluation_type = node.operands, node.type
        if (name := evaluation_type.element.promoted) and is_storage_only(
            evaluation_type.element, self.language_options
        ):
            evaluation_type = CValueType(self.language_options.types[name])
        old_value = self.emit_expression(target)
        amount = _make_float_constant(
            1 if node.text == "++" else -1, evaluation_type.element.scalar
        )
        new_value = self.emit_operation(
            "+",
            evaluation_type.llvm,
            self.emit_conversion(old_value, node.type, evaluation_type),
            amount,
        )
        new_value = self.emit_conversion(new_value, evaluation_type, node.type)
        self.emit_store(new_value, target.text)
        return new_value if node.kind == "prefix" else old_value


def _is_boolean_expression(node: TypedExpression) -> bool:
    return node.text in ("!", *COMPARISONS) or node.kind == "predicate"


def _make_float_constant(value: int, format: Scalar) -> Constant:
    assert isinstance(format, Format)
    return Constant(format, (encode_nearest(Fraction(value), format)[0],))
