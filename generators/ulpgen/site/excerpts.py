"""Short excerpts of a spec, and of the files that the other generators produce from it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from ulpgen.backends import fold
from ulpgen.backends.c.frontend import generate_frontend_files
from ulpgen.backends.c.intrinsics import generate_intrinsic_program, list_c_type_choices
from ulpgen.backends.codegen import generate_suite_files
from ulpgen.backends.reference.package import assign_public_names, generate_operations_module
from ulpgen.build_system.jobs import File, Request
from ulpgen.site.families import IntrinsicFamily
from ulpspec.model.c import CSuite
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.suites import Suite, SuiteFunction
from ulpspec.support.source import Span

_MAX_EXCERPT_LINES = 40


class Excerpt(NamedTuple):
    """A labelled block of code, with the path of its file."""

    label: str
    language: str
    path: str
    text: str


def make_spec_excerpt(span: Span, catalogue: Catalogue) -> Excerpt:
    """Return the declaration at `span`, preceded by the fragments that it uses."""
    used_spans = [span]
    for used_span in used_spans:
        for name, called in re.findall(
            r"(\w+)(\(?)", re.sub(r'#.*|".*?"|`.*?`', "", used_span.text)
        ):
            fragment = catalogue.fragments.get(name)
            # A table can hold a bare fragment name; in another file it is likely unrelated.
            if (
                fragment
                and fragment not in used_spans
                and (called or fragment.source is used_span.source)
            ):
                used_spans.append(fragment)
    # Dedent the continuation lines of a declaration that is nested in a block.
    texts = [
        used_span.text.replace("\n" + " " * (used_span.column - 1), "\n")
        for used_span in reversed(used_spans)
    ]
    return Excerpt("Spec", "ulp", f"{span.source.name}:{span.line}", "\n\n".join(texts))


def generate_intrinsic_excerpts(family: IntrinsicFamily, catalogue: Catalogue) -> Iterator[Excerpt]:
    """Yield the spec of `family`, and the IR, C and Python generated for it."""
    yield from (
        make_spec_excerpt(span, catalogue)
        for span in dict.fromkeys(i.span for i in family.intrinsics)
    )
    operation, types = family.example, catalogue.c.types
    if family.first.cover != ():
        reduced_catalogue = replace(catalogue, subjects=(operation,), known=())
        # The last job is for the constrained form, if there is one.
        for job in list(fold.plan_jobs(Request(reduced_catalogue)))[-1:]:
            yield from _extract_excerpt(
                "LLVM IR", "llvm", job.function(*job.arguments), "^define ", count=2
            )
        if list_c_type_choices(operation, types):
            program = generate_intrinsic_program([operation], types, ())
            yield from _extract_excerpt("C", "c", program, "^KERNEL", lines=16)
    formats = tuple(catalogue.formats.values())
    for module, functions in assign_public_names([family.first]).items():
        files = generate_operations_module(module, functions, formats)
        yield from _extract_excerpt("Python", "python", files, "^@intrinsic", gap="\n\n\n")


def generate_test_excerpts(suite: Suite, function: SuiteFunction) -> Iterator[Excerpt]:
    """Yield the IR generated for `function` of `suite`, if it has checks."""
    if function.checks:
        files = generate_suite_files(replace(suite, functions=(function,)))
        yield from _extract_excerpt("Generated", "llvm", files, "^define ")


def generate_c_suite_excerpts(suite: CSuite) -> Iterator[Excerpt]:
    """Yield the front-end test generated for the first statement of `suite`, if any."""
    if suite.configurations:
        files = generate_frontend_files(replace(suite, statements=suite.statements[:1]), ())
        yield from _extract_excerpt("Generated", "c", files, "-LABEL:")


def _extract_excerpt(
    label: str,
    language: str,
    files: Iterable[File],
    pattern: str,
    count: int = 1,
    lines: int = _MAX_EXCERPT_LINES,
    gap: str = "\n\n",
) -> Iterator[Excerpt]:
    """Yield the first `count` paragraphs that match `pattern` in the first of `files`.

    Paragraphs are separated by `gap`, and the excerpt is truncated to `lines` lines.
    """
    for path, text in islice(files, 1):
        paragraphs = [
            paragraph
            for paragraph in text.split(gap)
            if re.search(pattern, paragraph, re.MULTILINE)
        ]
        if excerpt_lines := "\n\n".join(paragraphs[:count]).splitlines():
            excerpt_lines[lines:] = ["..."] * (len(excerpt_lines) > lines)
            yield Excerpt(label, language, path, "\n".join(excerpt_lines))
