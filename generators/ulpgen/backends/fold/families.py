"""Groups operations into files: one for each family of intrinsics in each of its forms."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ulpgen.backends.fold import known_bugs
from ulpgen.backends.fold.selection import select_calls
from ulpgen.backends.fold.values import Call, Subject
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.folding import DEFAULT_PASS, FoldRule
from ulpspec.model.known_bugs import KnownBug, Stage
from ulpspec.model.targets import Target


@dataclass(frozen=True)
class Family:
    """The operations of one intrinsic family in one form, with their rules and known bugs."""

    name: str
    subjects: tuple[Subject, ...]
    rules: tuple[FoldRule, ...]
    pass_name: str
    target: Target | None
    """Set if the pass needs the back end."""
    bugs: tuple[KnownBug, ...]

    @property
    def since(self) -> int:
        """The first LLVM version that supports every subject, or 0."""
        return max(subject.since for subject in self.subjects)

    @property
    def opt_options(self) -> list[str]:
        """The options of the opt command that folds this family."""
        triple = [f"-mtriple={self.target.triple}"] if self.target else []
        return ["-S", f"-passes={self.pass_name}", *triple]


class TestFile(NamedTuple):
    """The calls of one folding test, and the known bug that they trigger, if any."""

    path: str
    """Relative to the directory of folding tests."""
    calls: list[Call]
    bug: KnownBug | None = None


def list_fold_families(catalogue: Catalogue) -> Iterator[Family]:
    """Yield the plain and the constrained families of the LLVM operations in `catalogue`."""
    groups: dict[str, list[Subject]] = {}
    for operation in (candidate for candidate in catalogue.subjects if candidate.in_llvm):
        for constrained, prefix in ((False, ""), (True, "constrained.")):
            if form := operation.intrinsic.get_form(constrained):
                expansion = (
                    catalogue.folding.expansions.get((operation, form)) if form.expansion else None
                )
                subjects = groups.setdefault(prefix + operation.intrinsic.family, [])
                subjects.append(Subject(operation, form, expansion))
    folding_bugs = [bug for bug in catalogue.known if Stage.FOLD in bug.stages]
    for name, subjects in groups.items():
        intrinsics = list(dict.fromkeys(subject.operation.intrinsic for subject in subjects))
        rules = catalogue.folding.find_applicable_rules(intrinsics, subjects[0].form)
        pass_name = rules[0].pass_name if rules else DEFAULT_PASS
        # instsimplify folds target intrinsics without a target triple.
        targets = intrinsics[0].targets if pass_name != DEFAULT_PASS else ()
        target = catalogue.targets[targets[0]] if targets else None
        expansion_operations = (
            op for subject in subjects if subject.expansion for op in subject.expansion.operations
        )
        names = [
            op.name for op in (*expansion_operations, *(subject.operation for subject in subjects))
        ]
        family_bugs = tuple(bug for bug in folding_bugs if bug.matches_operation(names))
        yield Family(name, tuple(subjects), rules, pass_name, target, family_bugs)


def list_family_files(family: Family) -> Iterator[TestFile]:
    """Yield the test files of `family`.

    A call that triggers a known bug gets its own file, so that its failure masks no other.
    """
    calls = select_calls(family.subjects, family.rules)
    for bug in family.bugs:
        affected_calls = [call for call in calls if known_bugs.find_affected_versions(call, bug)]
        # Another lane may prevent a vector from folding, which would mask the bug.
        scalar_calls = [call for call in affected_calls if not call.lanes[1:]]
        for number, call in enumerate(
            [*known_bugs.list_witness_calls(family.subjects, bug), *scalar_calls], 1
        ):
            yield TestFile(f"known/{bug.name}/{family.name}.{number}.ll", [call], bug)
        # A wrong step in an expansion may or may not reach the result, so nothing can be expected.
        calls = [
            call
            for call in calls
            if call not in affected_calls
            and not any(
                known_bugs.find_affected_versions(inner, bug)
                for inner in known_bugs.list_expansion_calls(call)
            )
        ]
    if calls:
        yield TestFile(f"{family.name}.ll", calls)
