"""A page for each number format."""

from fractions import Fraction

from ulpgen.site import drawings
from ulpgen.site.families import IntrinsicFamily, group_by_family
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Page, Section
from ulpgen.site.specials import parse_named_values
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.types import Format
from ulpspec.oracle.notation import format_decimal
from ulpspec.oracle.numbers import from_fraction

_LIMITS = "0 min_subnormal prev(min_normal) min_normal epsilon 1 next(1) max inf snan nan"


def build_section(catalogue: Catalogue) -> Section:
    """Return the site section for the formats of `catalogue`."""
    formats, intrinsics = catalogue.formats.values(), group_by_family(catalogue.intrinsics)
    pages = [Page(format.name, _render_format_page(format, intrinsics)) for format in formats]
    overview = render_markdown("formats.md.j2", formats=formats, decimal=_format_limit)
    return Section("Formats", "formats", overview, pages)


def _render_format_page(format: Format, intrinsics: list[IntrinsicFamily]) -> str:
    return render_markdown(
        "format.md.j2",
        format=format,
        limits=parse_named_values(format, _LIMITS).items(),
        families=[
            family
            for family in intrinsics
            if any(format in op.inputs + op.outputs for op in family.operations)
        ],
        layout=drawings.compute_field_layout,
        percent=drawings.format_percentage,
    )


def _format_limit(limit: Fraction) -> str:
    return format_decimal(from_fraction(limit), 6)
