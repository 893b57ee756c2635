"""Rules for when an LLVM version folds an operation. The oracle verifies the folded value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ulpspec.model.bodies import Body
from ulpspec.model.intrinsics import Form, FormStyle, Intrinsic, Operation
from ulpspec.support.source import Span
from ulpspec.syntax.ast import Expression

DEFAULT_PASS = "instsimplify"


@dataclass(frozen=True, eq=False)
class FoldRule:
    """The conditions under which the LLVM `versions` fold calls to `intrinsics`.

    `ulpspec.sema.folding` evaluates the conditions.
    """

    name: str
    intrinsics: tuple[str, ...]
    constrained: bool
    versions: tuple[int, ...]
    folds: Expression = field(repr=False)
    """The condition under which the result is replaced by a constant."""
    keeps: Expression | None = field(repr=False)
    """The condition under which the call remains although its result is replaced."""
    maybe: Expression | None = field(repr=False)
    """The condition under which folding depends on external factors, such as the host's libm."""
    lanes: tuple[int, ...]
    """The vectors to test: one folds if each lane would. With none, the rule is for scalars."""
    pass_name: str
    span: Span = field(repr=False)

    def applies_to(self, intrinsic: Intrinsic, form: Form) -> bool:
        """Return whether the rule applies to `intrinsic` in `form`."""
        constrained = form.style is FormStyle.CONSTRAINED
        return constrained == self.constrained and intrinsic.name in self.intrinsics


@dataclass(frozen=True)
class Folding:
    """The catalogue's fold rules and the expansions that fold tests use."""

    rules: tuple[FoldRule, ...]
    expansions: Mapping[tuple[Operation, Form], Body]
    """What to fold where LLVM has no name for an operation."""

    def find_applicable_rules(
        self, intrinsics: Sequence[Intrinsic], form: Form
    ) -> tuple[FoldRule, ...]:
        """Return the rules that apply to any of `intrinsics` in `form`."""
        return tuple(
            rule
            for rule in self.rules
            if any(rule.applies_to(intrinsic, form) for intrinsic in intrinsics)
        )
