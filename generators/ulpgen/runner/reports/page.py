"""The HTML report: one self-contained web page."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ulpgen.emit.templates import render_template
from ulpgen.runner.reports.files import ReproducerPaths, format_reproducer
from ulpgen.runner.reports.groups import FindingGroup, Status
from ulpgen.runner.reports.summary import format_totals
from ulpgen.runner.triage import TriageResult
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.types import Format
from ulpspec.oracle.instantiation import find_operation

_STATES_BY_SEVERITY = ("passed", "limitation", "known", "new")
_STATES = {Status.NEW: "new", Status.BUG: "known", Status.LIMITATION: "limitation"}


class CellStatus(NamedTuple):
    """The state of one cell of the status grid, and the index of its group of findings."""

    state: str
    group: int | None = None


def write_html_report(
    triage_result: TriageResult,
    groups: Sequence[FindingGroup],
    catalogue: Catalogue,
    reproducer_paths: ReproducerPaths,
    path: Path,
) -> None:
    """Write the HTML report for `triage_result` to `path`."""
    grid = _build_status_grid(triage_result, groups, catalogue)
    examples = [
        format_reproducer(first, group.bug, triage_result.results, reproducer_paths[id(first)].name)
        for group in groups
        for first in group.findings[:1]
    ]
    page = render_template(
        "runner/reports/page.html.j2",
        verdict=triage_result,
        results=triage_result.results,
        totals=format_totals(triage_result, groups),
        groups=list(zip(groups, examples, strict=True)),
        grid=grid,
        families=sorted({family for family, _, _ in grid}),
        types=[name for name in catalogue.formats if any(name == type for _, type, _ in grid)],
    )
    path.write_text(page, "utf-8")


def _build_status_grid(
    triage_result: TriageResult, groups: Sequence[FindingGroup], catalogue: Catalogue
) -> dict[tuple[str, str, str], CellStatus]:
    """Return the most severe status of each operation family, by format and target.

    A failing composition marks its operations only while it is new, because the faulty operation is
    not known.
    """
    cells: dict[str, list[tuple[str, str]]] = {}
    grid: dict[tuple[str, str, str], CellStatus] = {}

    def update_cells(names: Sequence[str], target: str, new: CellStatus) -> None:
        for name in names:
            if name not in cells:
                operation = find_operation(catalogue.intrinsics, name)
                types = operation.inputs + operation.outputs if operation else ()
                family = operation.intrinsic.family if operation else name
                cells[name] = [(family, t.name) for t in set(types) if isinstance(t, Format)]
            for cell in cells[name]:
                old = grid.setdefault((*cell, target), new)
                grid[*cell, target] = max(
                    old, new, key=lambda cell_status: _STATES_BY_SEVERITY.index(cell_status.state)
                )

    for test in triage_result.results.tests:
        update_cells(test.operations, test.target or "", CellStatus("passed"))
    for index, group in enumerate(groups):
        for finding in group.findings:
            if finding.target and (len(finding.ops) == 1 or not group.bug):
                update_cells(finding.ops, finding.target, CellStatus(_STATES[group.status], index))
    return grid
