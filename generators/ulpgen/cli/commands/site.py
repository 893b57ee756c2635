from pathlib import Path
from shlex import quote

import click

from ulpgen.cli.commands import options
lazy from ulpgen.build_system.output_directory import OutputDirectory
lazy from ulpgen.site import generate_project
lazy from ulpspec.api import load_catalogue


@click.command()
@options.specs
@options.output
def command(specs: tuple[Path, ...], output: Path) -> None:
    """Writes a reference site for the specs, as a MkDocs project."""
    files = list(generate_project(load_catalogue(specs)))
    with OutputDirectory(output) as directory:
        directory.commit(directory.stage(files), prune=["docs"])
    click.echo(f"{output}: written; read it with mkdocs serve -f {quote(f'{output}/mkdocs.yml')}")
