from pathlib import Path

import click

from ulpgen.cli.commands import options
lazy from ulpgen.cli.queries.listing import format_listing
lazy from ulpspec.api import load_catalogue


@click.command()
@options.specs
@options.only
def command(specs: tuple[Path, ...], only: tuple[str, ...]) -> None:
    """Lists operations and tests, with case counts."""
    for line in format_listing(load_catalogue(specs), only):
        click.echo(line)
