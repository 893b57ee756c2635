"""Type-checks the expressions that define the semantics of an intrinsic."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

from ulpspec.model.modes import Rounding
from ulpspec.model.terms import (
    ELEMENTARY,
    Apply,
    Encoded,
    Kind,
    Limit,
    Literal,
    Operand,
    Sort,
    Term,
    walk_subterms,
)
from ulpspec.model.types import BOOLEAN, Format, Integer, Scalar, TypeParameter
from ulpspec.oracle.literals import parse_number
from ulpspec.sema.properties import parse_integer
from ulpspec.support import limits
from ulpspec.support.diagnostics import SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, is_name, list_items

TRUTH, EXACT, REAL = Sort.TRUTH, Sort.EXACT, Sort.REAL
_PREDICATES = ["isnan", "issnan", "isinf", "isfinite", "iszero", "isinteger", "isodd", "signbit"]
_BITWISE = ("bitand", "bitor", "bitxor")
_EXACT_ARGUMENT_FUNCTIONS: dict[str, tuple[int, Sort]] = {
    **dict.fromkeys(_PREDICATES, (1, TRUTH)),
    **dict.fromkeys(["exponent", "integral"], (1, EXACT)),
    **dict.fromkeys(["rem", "scale", *_BITWISE], (2, EXACT)),
    **{name: (count, REAL) for name, count in ELEMENTARY.items()},
}
_SIGN_BIT_PRIMITIVES = {"neg": "flip_sign", "abs": "clear_sign", "copysign": "copy_sign"}
_ARITY = {
    **{name: count for name, (count, _) in _EXACT_ARGUMENT_FUNCTIONS.items()},
    **dict.fromkeys(["round", "saturate", "sqrt", "abs", "unsigned", "from_bits"], 1),
    **dict.fromkeys(["isnormal", "issubnormal"], 1),
    "copysign": 2,
    "ordered_sum": 2,
    "ordered_product": 2,
}
_CONSTANTS = {"inf": EXACT, "nan": EXACT, "true": TRUTH, "false": TRUTH}


def get_member_types(kind: Kind) -> tuple[Scalar, ...]:
    """Return the scalar types that `kind` ranges over, which is none for a `Sort`."""
    if isinstance(kind, Sort):
        return ()
    return kind.members if isinstance(kind, TypeParameter) else (kind,)


def is_float_kind(kind: Kind) -> bool:
    """Return whether `kind` is a format, or a type parameter over formats only."""
    return {type(member) for member in get_member_types(kind)} == {Format}


def is_integer_kind(kind: Kind) -> bool:
    """Return whether `kind` is an integer type, or a type parameter over those only."""
    return {type(member) for member in get_member_types(kind)} == {Integer}


@dataclass(frozen=True)
class LetBinding:
    """A `let` binding. It is type-checked at each use, as if its expression were inlined."""

    node: Expression
    names: TermBindings
    """The names in scope at the `let`."""
    terms: dict[object, Term] = field(default_factory=dict)
    """Cached terms, keyed by the context of the use."""


TermBindings = Mapping[str, Term | tuple[Term, ...] | LetBinding]


@dataclass(frozen=True)
class TermTypeChecker:
    """A type checker that converts expression nodes to typed terms."""

    names: TermBindings
    """Operands and `let` names; a vector is a tuple of its lanes."""
    types: Mapping[str, Encoded]
    result: Encoded | None = None
    """The type that `round` rounds to when it has no type option."""
    rounding: Rounding | None = None
    """The mode of the nearest enclosing `round[mode]`."""

    def check_condition(self, node: Expression) -> Term:
        """Return the term of `node` as a truth value."""
        term = self.check_expression(node)
        if term.kind == BOOLEAN:
            return Apply("isodd", (Apply("unsigned", (term,), EXACT),), TRUTH)
        if term.kind is not TRUTH:
            raise SpecError(node.span, "expected a condition, such as `isnan(a)` or `a < b`")
        return term

    def check_real(self, node: Expression) -> Term:
        """Return the term of `node` as a number, exact or real."""
        return _coerce_to_number(self.check_expression(node), node)

    def check_exact(self, node: Expression) -> Term:
        """Return the term of `node`, which must have a finite binary expansion."""
        if (term := self.check_real(node)).kind is REAL:
            raise SpecError(
                node.span, "the value may have an infinite binary expansion; round it first"
            )
        return term

    def check_result(self, node: Expression, kind: Encoded) -> Term:
        """Return the term of `node` as a result of type `kind`."""
        if isinstance(node, ast.Tuple) and len(node.items) == 1:
            return self.check_result(node.items[0], kind)
        if isinstance(node, ast.Name) and isinstance(
            definition := self.names.get(node.text), LetBinding
        ):
            return self.expand_definition(definition, kind)
        if isinstance(node, ast.If):
            arms = (self.check_result(arm, kind) for arm in (node.then, node.otherwise))
            return Apply("if", (self.check_condition(node.condition), *arms), kind)
        term = replace(
            self, result=kind if is_float_kind(kind) else self.result or kind
        ).check_expression(node)
        if term.kind == kind:
            return term
        if term.kind is TRUTH and is_integer_kind(kind):
            term = Apply("if", (term, *(Literal(Fraction(n), EXACT) for n in (1, 0))), EXACT)
        if term.kind is EXACT and is_integer_kind(kind):
            return Apply("from_bits", (_floor_shifts(term),), kind)
        if is_float_kind(kind) and term.kind is EXACT and _is_constant(term):
            return Apply("round", (term,), kind)
        actual = term.kind.value if isinstance(term.kind, Sort) else f"of type {term.kind}"
        suggestion = (
            "; write round(...) around it" if is_float_kind(kind) and term.kind is not TRUTH else ""
        )
        raise SpecError(
            node.span, f"the value is {actual}, but the result has type {kind}{suggestion}"
        )

    def expand_definition(self, definition: LetBinding, kind: Encoded | None = None) -> Term:
        """Return the term of `definition` in this context, as a result of type `kind` if given."""
        if (key := (kind, self.result, self.rounding)) not in definition.terms:
            type_checker, node = replace(self, names=definition.names), definition.node
            term = (
                type_checker.check_result(node, kind)
                if kind
                else type_checker.check_expression(node)
            )
            definition.terms[key] = _check_term_size(term, node)
        return definition.terms[key]

    def resolve_lanes(self, node: Expression) -> tuple[Term, ...]:
        """Return the lane terms of the vector operand that `node` names."""
        lanes = self.names.get(node.text) if isinstance(node, ast.Name) else None
        if not isinstance(lanes, tuple):
            raise SpecError(node.span, "expected a vector operand")
        return lanes

    def check_expression(self, node: Expression) -> Term:
        """Return the typed term of the expression `node`."""
        match node:
            case ast.Number():
                value = parse_number(node)
                return Literal(value, EXACT if value.denominator.bit_count() == 1 else REAL)
            case ast.Name():
                return self.resolve_name(node)
            case ast.Tuple() if len(node.items) == 1:
                return self.check_expression(node.items[0])
            case ast.Unary() if node.operator == "not":
                return Apply("not", (self.check_condition(node.operand),), TRUTH)
            case ast.Unary():
                return self.check_sign_operation("neg", node.operand)
            case ast.Binary():
                return self.check_binary(node)
            case ast.Call():
                return self.check_call(node)
            case ast.Index() if len(node.items) == 1:
                lanes = self.resolve_lanes(node.subject)
                return lanes[parse_integer(node.items[0], 0, len(lanes) - 1)]
            case ast.If():
                a, b = self.check_expression(node.then), self.check_expression(node.otherwise)
                if a.kind != b.kind:
                    a, b = _coerce_to_number(a, node.then), _coerce_to_number(b, node.otherwise)
                kind = REAL if b.kind is REAL else a.kind
                return Apply("if", (self.check_condition(node.condition), a, b), kind)
        raise SpecError(node.span, "expected a single number or condition")

    def resolve_name(self, node: ast.Name) -> Term:
        """Return the term of the operand, `let` binding, constant or limit that `node` names."""
        if (term := self.names.get(node.text)) is not None:
            if isinstance(term, tuple):
                raise SpecError(
                    node.span, f"'{node.text}' is a vector; select a lane, as in {node.text}[0]"
                )
            return self.expand_definition(term) if isinstance(term, LetBinding) else term
        if node.text in _CONSTANTS:
            return Apply(node.text, (), _CONSTANTS[node.text])
        owner, _, limit = node.text.partition(".")
        if limit and owner in self.types:
            first, *others = get_member_types(self.types[owner])
            common_limits = [name for name in first.limits if all(name in t.limits for t in others)]
            if limit not in common_limits:
                names = [f"{owner}.{name}" for name in common_limits]
                raise SpecError(node.span, format_unknown_name_error("limit", node.text, names))
            return Limit(self.types[owner], limit)
        if self.result and node.text in get_member_types(self.result)[0].limits:
            raise SpecError(
                node.span, f"qualify '{node.text}' with a type: {self.result}.{node.text}"
            )
        raise SpecError(
            node.span, format_unknown_name_error("name", node.text, [*self.names, *_CONSTANTS])
        )

    def check_binary(self, node: ast.Binary) -> Term:
        """Return the term of the binary expression `node`."""
        match operator := node.operator:
            case "and" | "or":
                return Apply(
                    operator,
                    (self.check_condition(node.left), self.check_condition(node.right)),
                    TRUTH,
                )
            case "+" | "-" | "*" | "/":
                a, b = self.check_real(node.left), self.check_real(node.right)
                kind = REAL if operator == "/" or REAL in (a.kind, b.kind) else EXACT
                return Apply(operator, (a, b), kind, self.rounding if operator in "+-" else None)
            case "==" | "!=" | "<" | "<=" | ">" | ">=":
                return Apply(
                    operator, (self.check_exact(node.left), self.check_exact(node.right)), TRUTH
                )
            case "in":
                if not (choices := list_items(node.right)):
                    raise SpecError(node.right.span, "expected at least one value after 'in'")
                left = self.check_exact(node.left)
                return _join_with_or(
                    [Apply("==", (left, self.check_exact(x)), TRUTH) for x in choices]
                )
        raise SpecError(node.span, f"'{operator}' is for test bodies; use bitand, bitxor or scale")

    def check_sign_operation(self, name: str, node: Expression, *source: Term) -> Term:
        """Return the term that applies `name` (`neg`, `abs` or `copysign`) to `node`."""
        term = self.check_expression(node)
        if is_float_kind(term.kind):
            return Apply(_SIGN_BIT_PRIMITIVES[name], (term, *source), term.kind)
        term = _coerce_to_number(term, node)
        return Apply(name, (term, *source), term.kind)

    def check_call(self, node: ast.Call) -> Term:
        """Return the term of `node`, a call of a built-in function."""
        callee, options = node.callee, list[Expression]()
        if isinstance(callee, ast.Index):
            options, callee = callee.items, callee.subject
        name = callee.text if isinstance(callee, ast.Name) else callee.span.text
        if name not in _ARITY:
            raise SpecError(callee.span, format_unknown_name_error("function", name, _ARITY))
        if len(node.arguments) != (count := _ARITY[name]):
            raise SpecError(node.span, f"{name} takes {count} argument{'s' * (count > 1)}")
        type, rounding = self.parse_call_options(name, options)
        first, last = node.arguments[0], node.arguments[-1]
        if name in _EXACT_ARGUMENT_FUNCTIONS:
            arguments = tuple(map(self.check_exact, node.arguments))
            if name in _BITWISE:
                arguments = tuple(map(_floor_shifts, arguments))
            return Apply(name, arguments, _EXACT_ARGUMENT_FUNCTIONS[name][1], rounding)
        if name in _SIGN_BIT_PRIMITIVES:
            return self.check_sign_operation(
                name, first, *map(self.check_exact, node.arguments[1:])
            )
        if name == "sqrt":
            return Apply(name, (self.check_real(first),), REAL)
        if name in ("unsigned", "isnormal", "issubnormal"):
            term = self.check_expression(first)
            if not (
                get_member_types(term.kind) if name == "unsigned" else is_float_kind(term.kind)
            ):
                raise SpecError(first.span, f"{name} needs an operand, or a rounded value")
            return Apply(name, (term,), EXACT if name == "unsigned" else TRUTH)
        if type is None or not (name == "from_bits" or is_float_kind(type)):
            raise SpecError(node.span, f"name the format, as in {name}[float](...)")
        if name == "from_bits":
            return Apply(name, (_floor_shifts(self.check_exact(first)),), type)
        if name.startswith("ordered_"):
            total, operator = self.check_expression(first), "+" if name == "ordered_sum" else "*"
            for lane in self.resolve_lanes(last):
                step = Apply(
                    operator,
                    (_coerce_to_number(total, first), _coerce_to_number(lane, last)),
                    EXACT,
                )
                total = Apply("round", (step,), type)
            return total
        return Apply(name, (replace(self, rounding=rounding).check_real(first),), type, rounding)

    def parse_call_options(
        self, function: str, nodes: list[Expression]
    ) -> tuple[Encoded | None, Rounding | None]:
        """Return the type and rounding mode in `nodes`, the options of `round[half, upward]`."""
        types = self.types if function in ("round", "saturate", "from_bits") else {}
        modes = list(Rounding) if function in ("round", "saturate", "integral") else []
        type, rounding = None, None
        for node in nodes:
            if (type and is_name(node, *types)) or (rounding and is_name(node, *modes)):
                raise SpecError(node.span, f"{function} takes at most one type and one mode")
            if is_name(node, *types):
                type = types[node.text]
            elif is_name(node, *modes):
                rounding = Rounding(node.text)
            else:
                raise SpecError(
                    node.span, format_unknown_name_error("option", node.span.text, [*types, *modes])
                )
        return type or self.result, rounding


def finalize_term(term: Term, node: Expression) -> Term:
    """Check the size of the top-level `term`, and attach the span of `node` for errors."""
    _check_term_size(term, node)
    return replace(term, span=node.span) if isinstance(term, Apply) else term


def _check_term_size(term: Term, node: Expression) -> Term:
    """Return `term`, or raise `SpecError` at `node` if it exceeds the size or depth limit.

    Each `let` can double the size of a term. One level of syntax is at most 4 levels of terms.
    """
    level, size = [term], 0
    for _ in range(4 * limits.EXPRESSION_DEPTH):
        if (size := size + len(level)) > limits.EXPRESSION_SIZE:
            message = f"expanded expression exceeds the limit of {limits.EXPRESSION_SIZE:,} nodes"
            raise SpecError(node.span, message)
        if not (level := [x for part in level if isinstance(part, Apply) for x in part.arguments]):
            return term
    raise SpecError(
        node.span, f"expanded expression exceeds the depth limit of {limits.EXPRESSION_DEPTH}"
    )


def _join_with_or(conditions: Sequence[Term]) -> Term:
    """Return the disjunction of `conditions` as a balanced tree, to limit its depth."""
    if len(conditions) == 1:
        return conditions[0]
    middle = (len(conditions) + 1) // 2
    halves = conditions[:middle], conditions[middle:]
    return Apply("or", tuple(map(_join_with_or, halves)), TRUTH)


def _floor_shifts(term: Term) -> Term:
    """Round `scale` of an integer downward, as a shift, where `term` must be an integer."""
    match term:
        case Apply("scale", (shifted, _)) if _is_always_integer(shifted):
            return Apply("integral", (term,), EXACT, Rounding.DOWNWARD)
        case Apply("if", (condition, *arms)):
            return replace(term, arguments=(condition, *map(_floor_shifts, arms)))
    return term


def _is_always_integer(term: Term) -> bool:
    """Return whether the types alone prove that the exact `term` is an integer."""
    match term:
        case Literal(value):
            return value.denominator == 1
        case Limit(type, name):
            return all(member.limits[name].denominator == 1 for member in get_member_types(type))
        case Apply("value", (operand,)):
            return is_integer_kind(operand.kind)
        case Apply("+" | "-" | "*" | "neg" | "abs", parts):
            return all(map(_is_always_integer, parts))
        case Apply("if", (_, *arms)):
            return all(map(_is_always_integer, arms))
    return isinstance(term, Apply) and term.primitive in ("unsigned", *_BITWISE)


def _coerce_to_number(term: Term, node: Expression) -> Term:
    if term.kind is TRUTH:
        raise SpecError(node.span, "expected a number, but found a condition")
    if isinstance(term.kind, Sort):
        return term
    for numeric_primitive, bitwise_primitive in _SIGN_BIT_PRIMITIVES.items():
        if isinstance(term, Apply) and term.primitive == bitwise_primitive:
            first, *rest = term.arguments
            return Apply(numeric_primitive, (_coerce_to_number(first, node), *rest), EXACT)
    return Apply("value", (term,), EXACT)


def _is_constant(term: Term) -> bool:
    """Return whether the magnitude of `term` is constant, so that `round` may be omitted."""
    if isinstance(term, Apply) and term.primitive in _SIGN_BIT_PRIMITIVES:
        return _is_constant(term.arguments[0])
    return not any(isinstance(part, Operand) for part in walk_subterms(term))
