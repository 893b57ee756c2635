"""Adds the generated pages to a MkDocs build, from the specs that its `watch` setting names."""

from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files

from ulpgen.site import build_sections, generate_documents
from ulpspec.api import load_catalogue
from ulpspec.support.diagnostics import InputError


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the generated pages to `files`, and their navigation to `config`."""
    try:
        site_sections = build_sections(
            load_catalogue([Path(directory) for directory in config.watch])
        )
    except InputError as error:
        raise PluginError(str(error)) from None
    config.nav = [*(config.nav or []), *(section.build_navigation() for section in site_sections)]
    for path, text in generate_documents(site_sections):
        files.append(File.generated(config, path, content=text))
    return files
