"""Rules that compose the catalogue's operations into short programs, to be compiled and run."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import NamedTuple

from ulpspec.model.bodies import Body
from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.known_bugs import Stage
from ulpspec.model.types import Format, Scalar
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

Rows = tuple[tuple[int, ...], ...]
"""The bits of each of a body's inputs, for each case."""


@dataclass(frozen=True, eq=False)
class CompositionRule:
    """A `compose` declaration.

    It denotes too many bodies to expand during checking, so `sema.composition_expansion` does so on
    demand.
    """

    name: str
    parameters: tuple[ast.Input, ...] = field(repr=False)
    matrix: ast.Matrix | None = field(repr=False)
    """The matrix, with type sets and lists expanded."""
    value: Expression = field(repr=False)
    inputs: tuple[Expression, ...] = field(repr=False)
    """Literals. Each parameter takes every one that its type can hold."""
    models: tuple[Expression, ...] = field(repr=False)
    """Operations on the parameters, whose hard cases are inputs too."""
    forms: tuple[bool, ...]
    """The forms to test: False for plain, True for strict."""
    lanes: tuple[int, ...]
    stages: tuple[Stage, ...]
    targets: tuple[str, ...]
    """The target names; empty for all targets."""
    intrinsics: tuple[Intrinsic, ...] = field(repr=False)
    formats: dict[str, Format] = field(repr=False)
    """`intrinsics` and `formats` are the declarations that the rule may reference."""
    focus: frozenset[str] | None
    """For an imported rule, the user's own intrinsics and formats, one of which must occur."""
    span: Span = field(repr=False)

    def get_forms(self, body: Body) -> tuple[bool, ...]:
        """Return the forms in which `body` is tested. A strict function has no plain arithmetic."""
        forms = (True,) if body.strict else self.forms
        if True not in forms:
            return forms
        intrinsics = (operation.intrinsic for operation in body.operations)
        if all(
            intrinsic.get_form(constrained=True) or not intrinsic.arithmetic
            for intrinsic in intrinsics
        ):
            return forms
        return tuple(strict for strict in forms if not strict)


class Composition(NamedTuple):
    """One body expanded from a `compose` rule, with its input rows."""

    name: str
    text: str
    """A human-readable description of the matrix row that produced it."""
    body: Body
    types: Mapping[str, Scalar]
    rows: Callable[[], Rows]


class ScalarOnly(NamedTuple):
    """Operations that LLVM IR cannot apply to vectors lane by lane."""

    glob: str
    """The operation name glob; a constrained operation has the prefix `constrained.`."""
    before: int | None
    """The first LLVM version that supports the operation, if any."""


def find_first_version(
    body: Body, strict: bool, lane_count: int, scalars: Iterable[ScalarOnly]
) -> int | None:
    """Return the first LLVM version that accepts `body` vectorized to `lane_count` lanes.

    Return 0 if every version does, and None if none does.
    """
    versions: list[int | None] = [body.get_first_version(strict)]
    if lane_count > 1:
        names = body.scalar_operation_names
        names = names + [f"constrained.{name}" for name in names if strict]
        versions += (s.before for s in scalars if any(fnmatchcase(name, s.glob) for name in names))
        versions += (
            None for step in body.walk_computations(strict) if step.get_form(strict).scalar
        )
    return None if None in versions else max(filter(None, versions), default=0)


@dataclass(frozen=True)
class Compositions:
    """The catalogue's `compose` rules and scalar-only operations."""

    rules: tuple[CompositionRule, ...] = ()
    scalars: tuple[ScalarOnly, ...] = ()
