"""The reference site: Markdown pages for MkDocs, made from the checked model."""

import json
from collections.abc import Iterator
from pathlib import Path

from ulpgen.build_system.jobs import File
from ulpgen.site import bugs, formats, intrinsics, suites, targets
from ulpgen.site.markup import render_markdown
from ulpgen.site.sections import Section
from ulpspec.model.catalogue import Catalogue

_PACKAGE_DIRECTORY = Path(__file__).parent


def build_sections(catalogue: Catalogue) -> list[Section]:
    """The sections of the site: each has a directory, an index page and a navigation entry."""
    return [part.build_section(catalogue) for part in (intrinsics, formats, targets, suites, bugs)]


def generate_documents(site_sections: list[Section]) -> Iterator[File]:
    """Yield the files for MkDocs's `docs_dir`: the pages of `site_sections`, and the assets."""
    for section in site_sections:
        yield from section.generate_files()
    for asset in sorted((_PACKAGE_DIRECTORY / "assets").iterdir()):
        yield File(f"assets/{asset.name}", asset.read_text("utf-8"))


def generate_project(catalogue: Catalogue) -> Iterator[File]:
    """Yield the files of a complete MkDocs project for `catalogue`, which needs no hook."""
    site_sections = build_sections(catalogue)
    navigation = [{"Home": "index.md"}, *(section.build_navigation() for section in site_sections)]
    settings = {"site_name": "Floating-point reference", "nav": navigation}
    lines = [f"{key}: {json.dumps(value)}\n" for key, value in settings.items()]
    yield File(
        "mkdocs.yml", "".join([(_PACKAGE_DIRECTORY / "theme.yml").read_text("utf-8"), "\n", *lines])
    )
    yield File("docs/index.md", render_markdown("home.md.j2", sections=site_sections))
    yield from (File(f"docs/{path}", text) for path, text in generate_documents(site_sections))
