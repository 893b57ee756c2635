"""The parts of the site: each has a directory, an index and a place in the navigation."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

from ulpgen.build_system.jobs import File
from ulpgen.site.markup import escape_markdown, page
from ulpspec.support.source import Span

Navigation = list["str | dict[str, str | Navigation]"]
"""As under `nav` in mkdocs.yml."""


class Page(NamedTuple):
    """A Markdown page of a section."""

    name: str
    text: str
    group: str = ""
    """Its heading in the navigation."""


class Section(NamedTuple):
    """A directory of pages, with an overview as its index."""

    title: str
    directory: str
    overview: str
    pages: list[Page]

    @property
    def index_file(self) -> File:
        return File(f"{self.directory}/index.md", self.overview)

    def get_page_path(self, section_page: Page) -> str:
        """Return the path of `section_page`, relative to `docs_dir`."""
        return f"{self.directory}/{page(section_page.name)}"

    def generate_files(self) -> Iterator[File]:
        """Yield the index file, and then a file for each page."""
        yield self.index_file
        yield from (
            File(self.get_page_path(section_page), section_page.text) for section_page in self.pages
        )

    def build_navigation(self) -> dict[str, str | Navigation]:
        """Return the section's entry for `nav` in mkdocs.yml."""
        entries: Navigation = [self.index_file.path]
        for group, pages in group_by(self.pages, lambda section_page: section_page.group).items():
            # The theme treats titles as HTML.
            links: Navigation = [
                {str(escape_markdown(section_page.name)): self.get_page_path(section_page)}
                for section_page in pages
            ]
            entries += [{str(escape_markdown(group)): links}] if group else links
        return {self.title: entries}


def group_by[Item, Key](items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return `items` grouped by `key`, in order of first appearance."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def format_file_heading(span: Span) -> str:
    """Return a heading derived from the name of the spec file that contains `span`."""
    return re.sub("[_-]", " ", PurePosixPath(span.source.name).stem).capitalize()
