"""A page for each spec file that declares tests, folding rules or compositions."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from ulpgen.site import excerpts
from ulpgen.site.excerpts import Excerpt
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Page, Section, group_by
from ulpspec.model.catalogue import Catalogue
from ulpspec.support.source import Source, Span


class SuiteEntry(NamedTuple):
    """A declaration, or a test inside one."""

    kind: str
    name: str
    doc: str
    span: Span
    excerpts: list[Excerpt]
    size: str = ""
    targets: tuple[str, ...] = ()
    nested: bool = False


class SuiteListing(NamedTuple):
    """The description and entries of one spec file."""

    name: str
    description: str
    entries: list[SuiteEntry]

    @property
    def kind(self) -> str:
        return self.entries[0].kind


def build_section(catalogue: Catalogue) -> Section:
    """Return the site section for the tests, folding rules and compositions of `catalogue`."""
    entry_generators = (
        _generate_target_test_entries,
        _generate_c_test_entries,
        _generate_folding_entries,
        _generate_composition_entries,
    )
    entries = (
        entry for generate_entries in entry_generators for entry in generate_entries(catalogue)
    )
    listings = list(_generate_listings(group_by(entries, lambda entry: entry.span.source)))
    pages = [
        Page(listing.name, render_markdown("suite.md.j2", suite=listing), listing.kind)
        for listing in listings
    ]
    overview = render_markdown(
        "suites.md.j2", groups=group_by(listings, lambda listing: listing.kind)
    )
    return Section("Suites", "suites", overview, pages)


def _generate_listings(files: dict[Source, list[SuiteEntry]]) -> Iterator[SuiteListing]:
    name_counts: Counter[str] = Counter()
    for source, entries in files.items():
        name = re.sub(r"[^A-Za-z0-9-]+", "-", PurePosixPath(source.name).stem).lower()
        name_counts[name] += 1
        comments = takewhile(lambda line: re.match("#(?!#)", line), source.lines)
        yield SuiteListing(
            name if name_counts[name] == 1 else f"{name}.{name_counts[name]}",
            "\n".join(line[1:] for line in comments),
            sorted(entries, key=lambda entry: entry.span.start),
        )


def _generate_target_test_entries(catalogue: Catalogue) -> Iterator[SuiteEntry]:
    for suite in catalogue.suites.suites:
        tests = group_by(suite.functions, lambda function: function.span)
        if suite.span not in tests:
            size = _format_count(suite.functions, "function")
            yield SuiteEntry("Target tests", suite.name, suite.doc, suite.span, [], size)
        for span, (first, *others) in tests.items():
            rows = [first, *others]
            yield SuiteEntry(
                "Target tests",
                first.name,
                first.doc,
                span,
                [
                    excerpts.make_spec_excerpt(span, catalogue),
                    *excerpts.generate_test_excerpts(suite, first),
                ],
                f"the first of {_format_count(rows, 'function')}" if others else "",
                tuple(dict.fromkeys(target.name for row in rows for target in row.targets)),
                nested=span != suite.span,
            )


def _generate_c_test_entries(catalogue: Catalogue) -> Iterator[SuiteEntry]:
    for span, suites in group_by(catalogue.c.suites, lambda suite: suite.span).items():
        yield SuiteEntry(
            "C tests",
            ", ".join(suite.name for suite in suites),
            suites[0].doc,
            span,
            [
                excerpts.make_spec_excerpt(span, catalogue),
                *excerpts.generate_c_suite_excerpts(suites[0]),
            ],
            _format_count(
                (statement for suite in suites for statement in suite.statements), "statement"
            ),
            tuple(dict.fromkeys(c.target.name for suite in suites for c in suite.configurations)),
        )


def _generate_folding_entries(catalogue: Catalogue) -> Iterator[SuiteEntry]:
    for span, rules in group_by(catalogue.folding.rules, lambda rule: rule.span).items():
        name = ", ".join(rule.name for rule in rules)
        yield SuiteEntry(
            "Folding", name, span.doc, span, [excerpts.make_spec_excerpt(span, catalogue)]
        )


def _generate_composition_entries(catalogue: Catalogue) -> Iterator[SuiteEntry]:
    for rule in catalogue.compositions.rules:
        rule_excerpts = [excerpts.make_spec_excerpt(rule.span, catalogue)]
        yield SuiteEntry(
            "Compositions", rule.name, rule.span.doc, rule.span, rule_excerpts, "", rule.targets
        )


def _format_count(items: Iterable[object], noun: str) -> str:
    count = len(list(items))
    return f"{count:,} {noun}{'s' * (count != 1)}"
