"""A page for each known bug, and a grid of them by operation, type, target and LLVM version."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from ulpgen.site.families import IntrinsicFamily, group_by_family
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Page, Section, format_file_heading, group_by
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import Failure, KnownBug

ANY_TARGET = "Any target"


class BugEntry(NamedTuple):
    """A bug, with one family that it affects and the affected types."""

    bug: KnownBug
    family: IntrinsicFamily | None
    """None for a bug that needs several operations, or a C statement, to reproduce."""
    types: str


BugCell = tuple[tuple[KnownBug, str], ...]
"""Bugs, each with its types."""


class BugTable(NamedTuple):
    """A table of bugs by intrinsic family and back end."""

    title: str
    columns: list[str]
    rows: dict[tuple[BugCell, ...], list[str]]
    """The cells of each row, and the families that share them."""


def build_section(catalogue: Catalogue) -> Section:
    """Return the site section for the known bugs of `catalogue`."""
    bugs, intrinsics = catalogue.known, group_by_family(catalogue.intrinsics)
    entries = [
        BugEntry(bug, family, _format_affected_types(operations, family))
        for family in intrinsics
        for bug in bugs
        if (operations := find_affected_operations(bug, family))
    ]
    entries_by_bug = group_by(entries, lambda entry: entry.bug)
    entries += [BugEntry(bug, None, bug.name) for bug in bugs if bug not in entries_by_bug]
    defects = [bug for bug in bugs if not bug.is_limitation]
    limitations = [bug for bug in bugs if bug.is_limitation]
    pages = [
        Page(
            bug.name,
            render_markdown("bug.md.j2", bug=bug, marks=entries_by_bug.get(bug, [])),
            _get_heading(bug),
        )
        for bug in defects + limitations
    ]
    overview = render_markdown(
        "bugs.md.j2",
        groups=group_by(defects, _get_heading),
        bug_count=len(defects),
        limitations=limitations,
        grids=_build_bug_tables(entries, catalogue),
        failures=[kind for kind in Failure if any(kind == bug.failures[0] for bug in bugs)],
    )
    return Section("Known bugs", "bugs", overview, pages)


def _get_heading(bug: KnownBug) -> str:
    return "Limitations" if bug.is_limitation else format_file_heading(bug.span)


def find_affected_operations(bug: KnownBug, family: IntrinsicFamily) -> list[Operation]:
    """Return the operations of `family` that `bug` affects."""
    return [
        operation
        for operation in family.compiled_operations
        if bug.matches_operation([operation.name])
    ]


def _format_affected_types(operations: Sequence[Operation], family: IntrinsicFamily) -> str:
    """Return the fewest types that distinguish `operations` from the rest of `family`."""
    affected_types, all_types = (
        {op.types: None for op in ops} for ops in (operations, family.compiled_operations)
    )
    if affected_types == all_types:
        return "all"
    columns = [dict.fromkeys(column) for column in zip(*affected_types, strict=False)]
    for type in chain(*columns):
        if affected_types.keys() == {types for types in all_types if type in types}:
            return str(type.suffix)
    column_texts = [" ".join(type.suffix for type in column) for column in columns]
    for index, column in enumerate(columns):
        if affected_types.keys() == {
            types for types in all_types if column.keys() & types[index : index + 1]
        }:
            column_texts = [
                column_text if column_index == index else "any"
                for column_index, column_text in enumerate(column_texts)
            ]
            break
    return " / ".join(column_texts)


def _build_bug_tables(entries: Sequence[BugEntry], catalogue: Catalogue) -> list[BugTable]:
    """Return one table per LLVM version, newest first, and one for bugs outside LLVM."""
    versions = sorted(
        {version for entry in entries for version in entry.bug.versions}, reverse=True
    )
    entries_by_title = {
        f"LLVM {v}": [entry for entry in entries if v in entry.bug.versions] for v in versions
    }
    entries_by_title["Outside LLVM"] = [entry for entry in entries if not entry.bug.versions]

    def list_backends(entry: BugEntry) -> list[str]:
        targets = entry.bug.targets or (entry.family.first.targets if entry.family else ())
        return [catalogue.targets[name].backend for name in targets] or [ANY_TARGET]

    def build_table(title: str, table_entries: Sequence[BugEntry]) -> BugTable:
        used_backends = {backend for entry in table_entries for backend in list_backends(entry)}
        columns = sorted(used_backends, key=lambda backend: (backend != ANY_TARGET, backend))
        entries_by_family = group_by(
            table_entries, lambda entry: entry.family.name if entry.family else ""
        )

        def build_cells(name: str) -> tuple[BugCell, ...]:
            row = entries_by_family[name]
            return tuple(
                tuple((m.bug, m.types) for m in row if c in list_backends(m)) for c in columns
            )

        return BugTable(title, columns, group_by(entries_by_family, build_cells))

    return [
        build_table(title, table_entries)
        for title, table_entries in entries_by_title.items()
        if table_entries
    ]
