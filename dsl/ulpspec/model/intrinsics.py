"""Intrinsics as specs declare them, and operations: intrinsics with their types chosen."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from ulpspec.model.modes import IEEE_ROUNDINGS, Exceptions, Rounding
from ulpspec.model.terms import Apply, Encoded, Term, walk_subterms
from ulpspec.model.types import Scalar, Type, TypeParameter, Vector, get_lane_types
from ulpspec.support.source import Span
from ulpspec.syntax.ast import Expression


@dataclass(frozen=True)
class SignatureEntry:
    """An operand or a result in a signature."""

    name: str
    """The parameter name; empty for a result."""
    element: Encoded
    lanes: int | None = None
    immediate: bool = False
    """LLVM needs a constant here, and it stays scalar in a vector operation."""


class Nondeterminism(StrEnum):
    """How far a result may differ from the preferred bits."""

    NONE = "none"
    NAN = "nan"
    """A NaN that arithmetic made: its sign and payload are open."""
    QUIET_NAN = "quiet"
    """As NAN, but not even plain IR may pass a signalling NaN on."""
    ANY = "any"
    POISON = "poison"


@dataclass(frozen=True)
class ResultAlternative:
    """One allowed combination of an operation's result values and exception flags."""

    values: tuple[Term, ...]
    """One encoded term for each lane of each result."""
    nondeterminisms: tuple[Nondeterminism, ...]
    """What the spec states for each value, never NAN. The term is what the reference returns."""
    raises: int
    """Flags raised besides those that the terms raise."""
    optional: int
    """Flags that an implementation may raise or not."""
    before: int | None
    """The first LLVM version whose IR no longer allows this alternative."""
    range_end: Term | None
    """For `between(x, y)`, the term of y. Compiler tests accept every number from x to y."""
    span: Span = field(repr=False)

    @cached_property
    def rounded(self) -> tuple[bool, ...]:
        """For each value, whether a rounding is involved."""
        return tuple(any(map(_is_rounding_term, walk_subterms(value))) for value in self.values)


def _is_rounding_term(term: Term) -> bool:
    return isinstance(term, Apply) and term.primitive in ("round", "saturate")


@dataclass(frozen=True)
class Rule:
    """A clause `when condition -> alternatives`. The first rule whose condition holds applies."""

    condition: Term | None
    """The rule's guard; None in the last rule, which is the `value` clause."""
    alternatives: tuple[ResultAlternative, ...]
    """The allowed results; the reference returns the first."""
    span: Span = field(repr=False)


class FormStyle(StrEnum):
    """Whether an IR form is an instruction, a plain call or a constrained call."""

    INSTRUCTION = "instruction"
    PLAIN = "plain"
    CONSTRAINED = "constrained"


@dataclass(frozen=True, eq=False)
class Form:
    """One way to write an intrinsic in LLVM IR."""

    style: FormStyle
    symbol: str | None
    """An opcode, or what follows `llvm.` or `llvm.experimental.constrained.`, with `{T}` for a
    type's suffix. None means the intrinsic's name, mangled unless it is an opcode."""
    metadata: str | None
    """A metadata argument that comes before the rounding and exception ones."""
    names_rounding: bool
    """Whether a plain form takes its rounding mode as a metadata argument."""
    since: int | None
    """The first LLVM version that has it."""
    scalar: bool
    """Whether LLVM rejects the form on vectors."""
    expansion: Expression | None
    """A body over other intrinsics, for an operation that LLVM has no name for."""
    span: Span = field(repr=False)


@dataclass(frozen=True)
class CExpressionTemplate:
    """A C expression over the operands' names; `r1`, `r2`... hold any further results.

    `{T}` stands for a type's C name, `{T.suffix}` for its libm suffix and `{T.unsigned}` for an
    integer's unsigned type.
    """

    code: str
    types: tuple[tuple[Scalar, ...], ...]
    """The instances that it applies to."""
    span: Span = field(repr=False)


@dataclass(frozen=True)
class ExplicitCase:
    """A `case` line, for one instance."""

    types: tuple[Scalar, ...]
    operands: tuple[int, ...]
    roundings: tuple[Rounding, ...]
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class Intrinsic:
    """A checked `intrinsic` declaration, generic over its type parameters."""

    name: str
    family: str
    """What the variants of a name template share: `fcmp` for `fcmp.olt`. Otherwise the name."""
    doc: str = field(repr=False)
    type_parameters: tuple[TypeParameter, ...]
    instances: tuple[tuple[Scalar, ...], ...] = field(repr=False)
    """The type combinations that the default suite covers."""
    constraint: Term | None = field(repr=False)
    """The `where` condition on types."""
    parameters: tuple[SignatureEntry, ...] = field(repr=False)
    results: tuple[SignatureEntry, ...] = field(repr=False)
    rules: tuple[Rule, ...] = field(repr=False)
    roundings: tuple[Rounding, ...] = field(repr=False)
    """Empty when the result does not depend on the mode."""
    exceptions: tuple[Exceptions, ...] = field(repr=False)
    """The supported exception behaviours; empty if the operation reports no flags."""
    accuracy: Term | None = field(repr=False)
    """The error in ulps that compiler tests allow; infinite where nothing is promised."""
    forms: tuple[Form, ...] = field(repr=False)
    c_expressions: tuple[CExpressionTemplate, ...] = field(repr=False)
    operator: str | None
    """The operator that denotes the intrinsic in test bodies."""
    targets: tuple[str, ...]
    """The targets that support the intrinsic; empty for all."""
    cover: tuple[Expression, ...] | None = field(repr=False)
    """The requested input classes: None for all applicable classes, empty for no tests."""
    cases: tuple[ExplicitCase, ...] = field(repr=False)
    span: Span = field(repr=False)

    @cached_property
    def operations(self) -> tuple[Operation, ...]:
        return tuple(map(self.get_operation, self.instances))

    def get_operation(self, types: tuple[Scalar, ...], lanes: int | None = None) -> Operation:
        """Return the interned operation for `types` and `lanes`.

        This is the only constructor of operations, so equal operations are identical.
        """
        if (key := (types, lanes)) not in self._operation_cache:
            self._operation_cache[key] = Operation(self, types, lanes)
        return self._operation_cache[key]

    @cached_property
    def _operation_cache(self) -> dict[object, Operation]:
        return {}

    @cached_property
    def lanewise(self) -> bool:
        """Whether it is scalar, and so applies to vectors lane by lane."""
        return all(slot.lanes is None for slot in self.parameters + self.results)

    @cached_property
    def arithmetic(self) -> bool:
        """False for operations on bits, which neither raise flags nor flush subnormals."""
        raises = any(alternative.raises for rule in self.rules for alternative in rule.alternatives)
        return raises or any(map(_is_rounding_term, self.walk_terms()))

    def walk_terms(self) -> Iterator[Term]:
        """Yield every subterm of the rules' conditions and result values."""
        for rule in self.rules:
            if rule.condition:
                yield from walk_subterms(rule.condition)
            for alternative in rule.alternatives:
                for value in alternative.values:
                    yield from walk_subterms(value)

    def get_form(self, constrained: bool) -> Form | None:
        """Return the first IR form that is `constrained` or not, or None if there is none."""
        return self._first_forms.get(constrained)

    @cached_property
    def _first_forms(self) -> dict[bool, Form]:
        return {form.style is FormStyle.CONSTRAINED: form for form in reversed(self.forms)}


@dataclass(frozen=True, eq=False)
class Operation:
    """An intrinsic with its types chosen, such as `fadd.f32` or `sitofp.v4bf16.v4i32`.

    Operands and results travel as flat tuples of bit patterns, one for each lane of each value:
    `inputs` and `outputs` give their types.
    """

    intrinsic: Intrinsic
    types: tuple[Scalar, ...]
    lanes: int | None
    """The lane count, if a scalar intrinsic is applied to vectors."""

    @cached_property
    def name(self) -> str:
        return ".".join([self.intrinsic.name, *self.suffixes.values()])

    @cached_property
    def suffixes(self) -> dict[str, str]:
        """Each type parameter as LLVM mangles it: by the last operand, or result, that has it."""
        entries = self.intrinsic.results + self.intrinsic.parameters
        last_entries = {entry.element: entry for entry in entries}
        return {
            p.name: self.get_entry_type(last_entries[p]).suffix
            for p in self.intrinsic.type_parameters
        }

    @cached_property
    def parameters(self) -> tuple[Type, ...]:
        return tuple(map(self.get_entry_type, self.intrinsic.parameters))

    @cached_property
    def results(self) -> tuple[Type, ...]:
        return tuple(map(self.get_entry_type, self.intrinsic.results))

    @cached_property
    def inputs(self) -> tuple[Scalar, ...]:
        return tuple(lane for type in self.parameters for lane in get_lane_types(type))

    @cached_property
    def outputs(self) -> tuple[Scalar, ...]:
        return tuple(lane for type in self.results for lane in get_lane_types(type))

    @property
    def roundings(self) -> tuple[Rounding, ...]:
        """The rounding modes to test: only one if the result does not depend on the mode."""
        return self.intrinsic.roundings or (Rounding.NEAREST,)

    @property
    def vector_roundings(self) -> tuple[Rounding, ...]:
        """The rounding modes for test vectors.

        These add round-to-odd, which `rounding all` includes wherever no compiler is involved.
        """
        return tuple(Rounding) if set(self.roundings) >= set(IEEE_ROUNDINGS) else self.roundings

    @property
    def in_llvm(self) -> bool:
        return bool(self.intrinsic.forms) and all(t.llvm for t in self.inputs + self.outputs)

    @property
    def c_expression(self) -> CExpressionTemplate | None:
        return next((s for s in self.intrinsic.c_expressions if self.types in s.types), None)

    @property
    def cases(self) -> tuple[ExplicitCase, ...]:
        return tuple(case for case in self.intrinsic.cases if case.types == self.types)

    def with_lanes(self, lanes: int | None) -> Operation:
        """Return the same operation on vectors of `lanes` lanes, or on scalars for None."""
        return self.intrinsic.get_operation(self.types, lanes)

    def resolve_type(self, kind: Encoded) -> Scalar:
        """Return the scalar type of `kind`, substituting a type parameter's argument."""
        if isinstance(kind, TypeParameter):
            return self.types[self.intrinsic.type_parameters.index(kind)]
        return kind

    def get_entry_type(self, entry: SignatureEntry) -> Type:
        """Return the concrete type of the signature `entry` in this operation."""
        lanes = entry.lanes or (None if entry.immediate else self.lanes)
        element = self.resolve_type(entry.element)
        return Vector(lanes, element) if lanes else element

    def __str__(self) -> str:
        return self.name
