"""Groups intrinsics by the page that they share, and chooses the types for its examples."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from ulpgen.site.formulas import format_condition
from ulpgen.site.sections import group_by
from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.terms import Apply


@dataclass(frozen=True)
class IntrinsicFamily:
    """The intrinsics that share one page."""

    name: str
    intrinsics: tuple[Intrinsic, ...]

    @property
    def first(self) -> Intrinsic:
        return self.intrinsics[0]

    @cached_property
    def variants(self) -> list[Operation]:
        """An operation for each name, such as each of fcmp's predicates."""
        overloads = group_by(self.intrinsics, lambda intrinsic: intrinsic.name).values()
        return [select_example_operation(first.operations) for first, *_ in overloads]

    @property
    def example(self) -> Operation:
        return self.variants[0]

    @cached_property
    def operations(self) -> list[Operation]:
        return [operation for intrinsic in self.intrinsics for operation in intrinsic.operations]

    @cached_property
    def compiled_operations(self) -> list[Operation]:
        """The operations that exist in LLVM IR or, if none does, in C."""
        return [operation for operation in self.operations if operation.in_llvm] or [
            operation for operation in self.operations if operation.c_expression
        ]

    @property
    def variants_by_conditions(self) -> dict[tuple[str, ...], list[Intrinsic]]:
        """The variants, grouped by the conditions of their rules."""
        variants = (variant.intrinsic for variant in self.variants)
        return group_by(
            variants,
            lambda intrinsic: tuple(format_condition(r, intrinsic) for r in intrinsic.rules[:-1]),
        )

    @property
    def rounds(self) -> bool:
        return any(isinstance(t, Apply) and t.primitive == "round" for t in self.first.walk_terms())

    @property
    def docs(self) -> list[tuple[str, str]]:
        """Each doc comment, after the name of what it describes."""
        groups = group_by(self.variants, lambda variant: variant.intrinsic.doc)
        return [(v[0].intrinsic.name if len(v) == 1 else self.name, d) for d, v in groups.items()]


def group_by_family(intrinsics: Iterable[Intrinsic]) -> list[IntrinsicFamily]:
    """Group `intrinsics` into families, in order of first appearance."""
    groups = group_by(intrinsics, lambda intrinsic: intrinsic.family)
    return [IntrinsicFamily(name, tuple(members)) for name, members in groups.items()]


def select_example_operation(operations: Iterable[Operation]) -> Operation:
    """Return the one of `operations` on 32-bit types, or else on 64-bit types.

    Readers know those types, and their values fit on a page.
    """

    def rank_operation(operation: Operation) -> tuple[int, bool]:
        ranks = [{32: 0, 64: 1, 16: 2}.get(type.width, 3) for type in operation.types]
        return sum(ranks), len(set(operation.types)) < len(operation.types)

    return min(operations, key=rank_operation)
