"""A page for each intrinsic."""

from ulpgen.site import drawings, formulas
from ulpgen.site.behaviour import analyze_behaviour, list_example_calls
from ulpgen.site.bugs import find_affected_operations
from ulpgen.site.examples import list_explicit_examples, list_worked_examples
from ulpgen.site.excerpts import generate_intrinsic_excerpts
from ulpgen.site.families import IntrinsicFamily, group_by_family
from ulpgen.site.folding import summarize_folding
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Page, Section, format_file_heading, group_by
from ulpgen.site.signatures import generate_syntax_examples
from ulpgen.site.specials import build_special_value_tables, generate_special_calls
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.modes import get_flag_names
from ulpspec.support.diagnostics import format_alternatives


def build_section(catalogue: Catalogue) -> Section:
    """Return the site section for the intrinsics of `catalogue`."""
    groups = group_by(group_by_family(catalogue.intrinsics), lambda f: _get_heading(f, catalogue))
    # List untested and target-specific intrinsics last.
    groups = dict(sorted(groups.items(), key=lambda group: min(map(_get_sort_key, group[1]))))
    pages = [
        Page(family.name, render_intrinsic_page(family, catalogue), title)
        for title, members in groups.items()
        for family in members
    ]
    return Section(
        "Intrinsics", "intrinsics", render_markdown("intrinsics.md.j2", groups=groups), pages
    )


def _get_heading(family: IntrinsicFamily, catalogue: Catalogue) -> str:
    targets = family.first.targets
    return (
        catalogue.targets[targets[0]].backend if targets else format_file_heading(family.first.span)
    )


def _get_sort_key(family: IntrinsicFamily) -> tuple[bool, bool]:
    return family.first.cover == (), bool(family.first.targets)


def render_intrinsic_page(family: IntrinsicFamily, catalogue: Catalogue) -> str:
    """Return the Markdown page for `family`."""
    overloads = [
        intrinsic for intrinsic in family.intrinsics if intrinsic.name == family.first.name
    ]
    calls = list_example_calls(family)
    return render_markdown(
        "intrinsic.md.j2",
        family=family,
        formats=catalogue.formats,
        signatures="\n".join(map(formulas.format_signature, overloads)),
        spellings=list(generate_syntax_examples(family.example, catalogue)),
        stated=list_explicit_examples(family),
        grids=build_special_value_tables(family),
        behaviour=analyze_behaviour(family, calls),
        worked=list_worked_examples(family),
        excerpts=list(generate_intrinsic_excerpts(family, catalogue)),
        folds=summarize_folding(family, catalogue.folding, calls),
        bugs=[bug for bug in catalogue.known if find_affected_operations(bug, family)],
        answer_formula=formulas.format_alternative,
        condition=formulas.format_condition,
        formula=formulas.format_term,
        fields=drawings.split_bit_fields,
        percent=drawings.format_percentage,
        get_flag_names=get_flag_names,
        format_alternatives=format_alternatives,
        special_calls=generate_special_calls,
    )
