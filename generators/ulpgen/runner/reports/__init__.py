"""Reports a run's findings as reproducers, JSON, JUnit XML, a web page and a summary."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ulpgen.runner.reports.files import write_json, write_junit, write_reproducers
from ulpgen.runner.reports.findings_directory import REPORT_FILE_NAME, prepare_findings_directory
from ulpgen.runner.reports.groups import group_findings
from ulpgen.runner.reports.page import write_html_report
from ulpgen.runner.reports.summary import format_summary
from ulpgen.runner.triage import TriageResult
from ulpspec.model.catalogue import Catalogue
from ulpspec.support.diagnostics import InputError


class ReportPaths(NamedTuple):
    """The findings directory, and the paths of the optional reports."""

    findings_directory: Path
    json: Path | None = None
    junit: Path | None = None
    html: Path | None = None

    def prepare_directories(self) -> None:
        """Create the directories and check write access, so that errors precede a long run."""
        prepare_findings_directory(self.findings_directory)
        for path in filter(None, (self.json, self.junit, self.html)):
            path.parent.mkdir(parents=True, exist_ok=True)
            if not os.access(path if path.exists() else path.parent, os.W_OK):
                raise InputError(f"{path}: report path is not writable")


def write_reports(
    triage_result: TriageResult, catalogue: Catalogue, report_paths: ReportPaths
) -> Iterator[str]:
    """Write the reports to `report_paths`, and yield the lines of the summary."""
    finding_groups = group_findings(triage_result, catalogue)
    page = report_paths.html or report_paths.findings_directory / REPORT_FILE_NAME
    reproducer_paths = write_reproducers(
        finding_groups, triage_result.results, report_paths.findings_directory
    )
    if report_paths.json:
        write_json(triage_result, finding_groups, catalogue, reproducer_paths, report_paths.json)
    if report_paths.junit:
        write_junit(triage_result, finding_groups, reproducer_paths, report_paths.junit)
    write_html_report(triage_result, finding_groups, catalogue, reproducer_paths, page)
    yield from format_summary(triage_result, finding_groups, reproducer_paths)
    yield f"Report: {page}"
