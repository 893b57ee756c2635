"""The summary that a run prints."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ulpgen.runner.reports.files import ReproducerPaths
from ulpgen.runner.reports.groups import FindingGroup, Status, filter_groups
from ulpgen.runner.results import TestResult
from ulpgen.runner.triage import TriageResult

_MAX_LISTED_GROUPS = 40


def format_summary(
    triage_result: TriageResult, groups: Sequence[FindingGroup], reproducer_paths: ReproducerPaths
) -> Iterator[str]:
    """Yield the lines of the terminal summary of `triage_result`."""
    results, new_groups = triage_result.results, filter_groups(groups, Status.NEW)
    yield from _format_table("Known bugs", filter_groups(groups, Status.BUG))
    yield from _format_table("Limitations", filter_groups(groups, Status.LIMITATION))
    for group in new_groups[:_MAX_LISTED_GROUPS]:
        example = group.findings[0]
        yield f"NEW {group.title}"
        yield f"  in  {_format_truncated_list(group.operations, 4)}"
        if group.targets:
            yield f"  on  {', '.join(group.targets)}"
        if example.allowed:
            call = f"{example.test}({', '.join(example.operands)})"
            yield f"  {call}, rounding {example.rounding}"
            yield f"    expected {example.allowed}\n    observed {example.observed}"
        yield f"  {reproducer_paths[id(example)]}\n"
    if len(new_groups) > _MAX_LISTED_GROUPS:
        yield f"... and {len(new_groups) - _MAX_LISTED_GROUPS:,} more new groups in the report.\n"
    for test in triage_result.broken_tests[:_MAX_LISTED_GROUPS]:
        yield f"{test.code} {test.name}"
        yield from (f"  {line[:200]}" for line in test.output.strip().splitlines()[-8:])
    for bug in triage_result.fixed_bugs:
        yield f"FIXED {bug.name} no longer shows; update {bug.span}"
    for target, reason in results.skipped.items():
        yield f"SKIPPED {target}: {reason}"
    if results.missing_shards:
        shards = _format_truncated_list(list(map(str, results.missing_shards)), 8)
        yield f"Not in these results: shard {shards}"
    yield format_totals(triage_result, groups)
    if results.all_skipped:
        yield "Nothing was executed: every target was skipped"
    elif results.tests and not triage_result.tested:
        yield from _list_unsupported(results.tests)
        yield "Nothing was tested: every selected test is unsupported"
    elif results.only and not triage_result.tested:
        yield f"Nothing was tested: --only {' '.join(results.only)} fits no test"
    elif not triage_result.tested:
        yield "Nothing was tested. For the shipped tests, run `gen catalogue YOUR-SPECS -o DIR`"


def _list_unsupported(tests: Sequence[TestResult]) -> Iterator[str]:
    """The output of an unsupported test has one reason per line."""
    reasons = [line for test in tests for line in test.output.splitlines()]
    yield from (
        f"UNSUPPORTED {reason}" for reason in list(dict.fromkeys(reasons))[:_MAX_LISTED_GROUPS]
    )


def _format_table(heading: str, groups: Sequence[FindingGroup]) -> Iterator[str]:
    if not groups:
        return
    yield f"{heading}, with their findings:"
    width = max(len(group.title) for group in groups)
    for group in groups:
        targets = _format_truncated_list(group.targets, 3) or "any target"
        yield f"  {group.title:<{width}} {len(group.findings):>6,}  {targets}"
    yield ""


def format_totals(triage_result: TriageResult, groups: Sequence[FindingGroup]) -> str:
    """Return the counts of tests, kernels and findings in `triage_result`, as two lines."""
    tests = triage_result.results.tests
    kind_counts = Counter(
        finding.kind for finding in triage_result.all_findings if not finding.known
    )
    new = ", ".join(f"{count:,} {kind}" for kind, count in sorted(kind_counts.items()))
    group_counts = Counter(group.status for group in groups)
    test_count = sum(t.code != "UNSUPPORTED" for t in tests)
    return (
        f"LLVM {triage_result.results.version}: {test_count:,} tests;"
        f" {sum(t.ran for t in tests):,} kernels ran, {sum(t.not_run for t in tests):,} did not"
        f" build and {sum(t.unsupported for t in tests):,} are unsupported.\n"
        f"New findings: {new or 'none'}. Known bugs seen: {group_counts[Status.BUG]}."
        f" Limitations seen: {group_counts[Status.LIMITATION]}."
        + f" Other failed tests: {len(triage_result.broken_tests):,}."
        * bool(triage_result.broken_tests)
    )


def _format_truncated_list(names: Sequence[str], max_count: int) -> str:
    return ", ".join(names[:max_count]) + f" and {len(names) - max_count:,} more" * (
        len(names) > max_count
    )
