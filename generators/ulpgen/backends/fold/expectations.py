"""Evaluates the folding rules to predict whether an LLVM version folds a call."""

from collections.abc import Sequence
from enum import StrEnum

from ulpgen.backends.fold.values import Call
from ulpspec.cases import Case
from ulpspec.model.folding import FoldRule
from ulpspec.sema.folding import compile_fold_condition
from ulpspec.syntax.ast import Expression


class FoldExpectation(StrEnum):
    """The expected effect of folding on a call, in order of precedence among vector lanes."""

    NOT_FOLDED = "not folded"
    OPEN = "folded or not"
    KEPT = "folded, with the call kept"
    FOLDED = "folded"


def list_rule_versions(rules: Sequence[FoldRule], since: int) -> list[int]:
    """Return the LLVM versions from `since` on whose behaviour `rules` specify."""
    return sorted({n for rule in rules for n in rule.versions if n >= since})


def get_fold_expectation(call: Call, rules: Sequence[FoldRule], version: int) -> FoldExpectation:
    """Return what LLVM `version` is expected to do with `call` according to `rules`."""
    intrinsic, form = call.operation.intrinsic, call.subject.form
    applicable_rules = [
        rule for rule in rules if version in rule.versions and rule.applies_to(intrinsic, form)
    ]
    if not applicable_rules:
        return FoldExpectation.OPEN
    lanes = {_get_lane_expectation(call, case, applicable_rules, version) for case in call.lanes}
    return next(candidate for candidate in FoldExpectation if candidate in lanes)


def _get_lane_expectation(
    call: Call, case: Case, rules: Sequence[FoldRule], version: int
) -> FoldExpectation:
    condition_values = call.get_condition_values(case, call.roundings[0])

    def evaluate_condition(condition: Expression | None) -> bool:
        if not condition:
            return False
        return compile_fold_condition(condition, call.operation, version, *call.mode)(
            condition_values
        )

    folding_rules = [rule for rule in rules if evaluate_condition(rule.folds)]
    if rule := next((rule for rule in folding_rules if rule.lanes or not call.lanes[1:]), None):
        return FoldExpectation.KEPT if evaluate_condition(rule.keeps) else FoldExpectation.FOLDED
    # A rule for scalars may or may not apply to a vector.
    may_fold = folding_rules or any(evaluate_condition(rule.maybe) for rule in rules)
    return FoldExpectation.OPEN if may_fold else FoldExpectation.NOT_FOLDED
