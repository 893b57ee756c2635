"""Groups findings that are likely to have the same cause."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from ulpgen.runner.findings import Finding
from ulpgen.runner.triage import TriageResult
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.known_bugs import Failure, KnownBug


class Status(StrEnum):
    """The triage result of a finding. Reports list the groups in this order."""

    NEW = "new"
    BUG = "bug"
    LIMITATION = "limitation"


class FindingGroup(NamedTuple):
    """Findings that share a known bug or a likely cause."""

    title: str
    bug: KnownBug | None
    findings: list[Finding]
    """The simplest comes first."""

    @property
    def status(self) -> Status:
        if not self.bug:
            return Status.NEW
        return Status.LIMITATION if self.bug.is_limitation else Status.BUG

    @property
    def targets(self) -> list[str]:
        return sorted({finding.target for finding in self.findings if finding.target})

    @property
    def operations(self) -> list[str]:
        return list(dict.fromkeys(" + ".join(finding.ops) for finding in self.findings))


def group_findings(triage_result: TriageResult, catalogue: Catalogue) -> list[FindingGroup]:
    """Return the findings of `triage_result` in groups, sorted by status and then by title."""
    bugs = {bug.name: bug for bug in catalogue.known}
    groups_by_title: dict[str, FindingGroup] = {}
    for finding in _sort_by_complexity(triage_result.all_findings):
        title = finding.known or _format_group_title(finding)
        groups_by_title.setdefault(
            title, FindingGroup(title, bugs.get(finding.known or ""), [])
        ).findings.append(finding)
    return sorted(
        groups_by_title.values(), key=lambda group: ([*Status].index(group.status), group.title)
    )


def filter_groups(groups: Iterable[FindingGroup], status: Status) -> list[FindingGroup]:
    """Return the `groups` that have `status`."""
    return [group for group in groups if group.status == status]


def _sort_by_complexity(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: (len(finding.ops), len(finding.test), finding.test))


def _format_group_title(finding: Finding) -> str:
    """Return the title of the group for the new `finding`.

    A tool's message identifies the cause better than the operation does, and so replaces it.
    """
    form = "strict" if finding.strict else "plain"
    has_tool_message = finding.cause and finding.kind in (Failure.CRASH, Failure.LINK_ERROR)
    subject = "" if has_tool_message else f" {finding.test.partition('.')[0]}"
    cause = f": {finding.cause}" if finding.cause else ""
    return f"{finding.kind} in {form}{subject} ({finding.stage}){cause}"
