"""A page for each target."""

from ulpgen.site.families import group_by_family
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Page, Section, group_by
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.targets import Target


def build_section(catalogue: Catalogue) -> Section:
    """Return the site section for the targets of `catalogue`."""
    groups = group_by(catalogue.targets.values(), lambda target: target.backend)
    pages = [
        Page(t.name, _render_target_page(t, catalogue), t.backend)
        for t in catalogue.targets.values()
    ]
    return Section("Targets", "targets", render_markdown("targets.md.j2", groups=groups), pages)


def _render_target_page(target: Target, catalogue: Catalogue) -> str:
    return render_markdown(
        "target.md.j2",
        target=target,
        families=group_by_family(
            intrinsic for intrinsic in catalogue.intrinsics if target.name in intrinsic.targets
        ),
        bugs=[bug for bug in catalogue.known if target.name in bug.targets],
    )
