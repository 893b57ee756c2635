"""Tabulates when LLVM folds an intrinsic: its rules, applied to a few calls and modes."""

from collections.abc import Sequence
from typing import NamedTuple

from ulpgen.backends.fold import values
from ulpgen.backends.fold.expectations import (
    FoldExpectation,
    get_fold_expectation,
    list_rule_versions,
)
from ulpgen.site.calls import ExampleCall
from ulpgen.site.families import IntrinsicFamily
from ulpgen.site.sections import group_by
from ulpspec.cases import Case
from ulpspec.model.folding import Folding, FoldRule
from ulpspec.model.intrinsics import Form
from ulpspec.model.modes import Exceptions


class FoldColumn(NamedTuple):
    """The form and mode of one column of a folding table."""

    subject: values.Subject
    mode: values.Mode


class FoldSummary(NamedTuple):
    """The folding rules of an intrinsic, and their tables by LLVM version."""

    rules: dict[Form, tuple[FoldRule, ...]]
    columns: list[FoldColumn]
    calls: list[ExampleCall]
    tables: dict[tuple[tuple[FoldExpectation | None, ...], ...], list[int]]
    """A row for each call, and the versions that agree on them. None where one lacks the form."""


def summarize_folding(
    family: IntrinsicFamily, folding: Folding, examples: Sequence[ExampleCall]
) -> FoldSummary | None:
    """Return the folding tables of `family`, or None if it has no rules or no IR form.

    `examples` are calls of the family's example operation, the simplest first.
    """
    operation = family.example
    rules = {
        form: folding.find_applicable_rules([family.first], form) for form in family.first.forms
    }
    rules = {form: form_rules for form, form_rules in rules.items() if form_rules}
    if not rules or not operation.in_llvm:
        return None
    columns = [
        FoldColumn(subject, mode)
        for subject in (values.Subject(operation, form) for form in rules)
        for mode in subject.modes
        if mode.rounding in (operation.roundings[0], None)
        and mode.exceptions is not Exceptions.MAY_TRAP
    ]
    calls_by_flags = group_by(examples, lambda call: call.results[0].outcome.flags)
    calls = [calls_by_flags[flags][0] for flags in sorted(calls_by_flags)]
    all_rules = [rule for form_rules in rules.values() for rule in form_rules]

    def compute_cell(call: ExampleCall, column: FoldColumn, version: int) -> FoldExpectation | None:
        folded = values.Call(*column, (Case(call.operands, "", family.first.span),))
        return (
            get_fold_expectation(folded, all_rules, version)
            if version >= column.subject.since
            else None
        )

    tables = group_by(
        list_rule_versions(all_rules, min((column.subject.since for column in columns), default=0)),
        lambda version: tuple(
            tuple(compute_cell(c, column, version) for column in columns) for c in calls
        ),
    )
    return FoldSummary(rules, columns, calls, tables)
