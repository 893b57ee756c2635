"""Writes reproducers and the machine-readable reports."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from ulpgen.emit.templates import escape_comment_text, format_comment
from ulpgen.runner.findings import Finding
from ulpgen.runner.reports.findings_directory import (
    KNOWN_DIRECTORY,
    NEW_DIRECTORY,
    ReproducerWriter,
)
from ulpgen.runner.reports.groups import FindingGroup, Status, filter_groups
from ulpgen.runner.results import RunResults
from ulpgen.runner.triage import TriageResult
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.known_bugs import KnownBug

ReproducerPaths = Mapping[int, Path]
"""The path of each finding's reproducer, by the finding's `id`."""


def write_reproducers(
    groups: Iterable[FindingGroup], results: RunResults, findings_directory: Path
) -> ReproducerPaths:
    """Write a reproducer for each finding in `groups`, and return their paths.

    They replace those of an earlier run, in `new` and `known` under `findings_directory`.
    """
    reproducer_paths, writer = {}, ReproducerWriter(findings_directory)
    for group in groups:
        directory = (
            findings_directory / KNOWN_DIRECTORY / group.bug.name
            if group.bug
            else findings_directory / NEW_DIRECTORY
        )
        for finding in group.findings:
            name_parts = filter(None, (finding.test, finding.target, finding.stage))
            stem = directory / re.sub(r"[^\w.-]", "_", "-".join(name_parts))[-160:]
            text = partial(format_reproducer, finding, group.bug, results)
            reproducer_paths[id(finding)] = writer.add(stem, finding.reproducer.suffix, text)
    writer.write()
    return reproducer_paths


def format_reproducer(
    finding: Finding, bug: KnownBug | None, results: RunResults, file_name: str
) -> str:
    """Return the reproducer of `finding`, with a header comment of values and the command."""
    suffix, source, command = finding.reproducer
    marker = ";" if suffix == ".ll" else "//"
    command = command.replace("%s", file_name).replace(
        "%t", f"./{file_name.removesuffix(suffix)}.tmp"
    )
    platform = results.platforms.get(finding.target or "")
    header_fields = {
        "Target": finding.target,
        "Versions": f"LLVM {results.version}" + (f", {platform.versions}" if platform else ""),
        "Rounding": finding.rounding if finding.allowed else None,
        "Operands": " ".join(finding.operands),
        "Expected": finding.allowed,
        "Observed": finding.observed,
        "Known as": bug and bug.name,
        "Status": "limitation" if bug and bug.is_limitation else None,
        "Breaks": bug and bug.rule,
        "See": bug and bug.link,
    }
    lines = [format_comment(f"{format_headline(finding)}.", marker), marker]
    lines += [
        f"{marker} {key:<9} {escape_comment_text(value)}"
        for key, value in header_fields.items()
        if value
    ]
    lines += [marker, f"{marker} In this file's directory, this command fails:"]
    lines.append(f'{marker}   export PATH={shlex.quote(results.tools)}:"$PATH"; {command}')
    return "\n".join([*lines, "", source])


def format_headline(finding: Finding) -> str:
    """Return a one-line description of `finding`."""
    form = "strict " * finding.strict
    return f"{finding.kind} in {form}{' + '.join(finding.ops) or finding.test} ({finding.stage})"


def write_json(
    triage_result: TriageResult,
    groups: Sequence[FindingGroup],
    catalogue: Catalogue,
    reproducer_paths: ReproducerPaths,
    path: Path,
) -> None:
    """Write all findings to `path` as a JSON array."""
    statuses = {id(finding): group.status for group in groups for finding in group.findings}
    records = (
        {
            "kind": finding.kind,
            "ops": finding.ops,
            "strict": finding.strict,
            "stage": finding.stage,
            "triple": catalogue.targets[finding.target].triple if finding.target else "",
            "compiler": f"llvm-{triage_result.results.major}",
            "rounding": finding.rounding,
            "operands": finding.operands,
            "allowed": finding.allowed,
            "observed": finding.observed,
            "known": finding.known,
            "test": finding.test,
            "target": finding.target,
            "reproducer": str(reproducer_paths[id(finding)].absolute()),
            "status": statuses[id(finding)],
        }
        for finding in triage_result.all_findings
    )
    path.write_text("[\n" + ",\n".join(map(json.dumps, records)) + "\n]\n", "utf-8")


def write_junit(
    triage_result: TriageResult,
    groups: Sequence[FindingGroup],
    reproducer_paths: ReproducerPaths,
    path: Path,
) -> None:
    """Write JUnit XML to `path`, with one test case per lit test.

    A test case fails only for findings that no known bug explains.
    """
    suite = Element("testsuite", name=f"ulpgen.llvm-{triage_result.results.major}")
    broken_tests = triage_result.broken_tests
    entry_names = {
        label: {group.title for group in filter_groups(groups, status)}
        for label, status in (("known", Status.BUG), ("limitations", Status.LIMITATION))
    }
    properties = SubElement(suite, "properties")
    for label, names in entry_names.items():
        SubElement(properties, "property", name=label, value=str(len(names)))
    for test in triage_result.results.tests:
        directory = test.path.rpartition("/")[0]
        case = SubElement(suite, "testcase", classname=directory.replace("/", "."))
        case.attrib |= {
            "name": test.name.removeprefix(f"{directory}/"),
            "time": f"{test.seconds:.2f}",
        }
        if new := triage_result.get_new_findings(test):
            failure = SubElement(case, "failure", message=format_headline(new[0]), type=new[0].kind)
            failure.text = "\n".join(
                f"{format_headline(new_finding)}: {reproducer_paths[id(new_finding)]}"
                for new_finding in new
            )
        elif test in broken_tests:
            error = SubElement(case, "error", message=test.code)
            error.text = re.sub(r"[^\t\n -\ud7ff]", "?", test.output)
        elif test.code == "UNSUPPORTED":
            SubElement(case, "skipped")
        seen_bug_names = {finding.known for finding in triage_result.findings[test.name]}
        lines = [
            f"{label}: {', '.join(sorted(matched))}"
            for label, names in entry_names.items()
            if (matched := names & seen_bug_names)
        ]
        if lines:
            SubElement(case, "system-out").text = "\n".join(lines)
    counts = {"tests": ".", "failures": "failure", "errors": "error", "skipped": "skipped"}
    suite.attrib |= {key: str(len(suite.findall(f"testcase/{tag}"))) for key, tag in counts.items()}
    root = Element("testsuites")
    root.append(suite)
    indent(root)
    ElementTree(root).write(path, "utf-8", xml_declaration=True)
