from pathlib import Path

import click

from ulpgen.cli.commands import options
lazy from ulpspec.api import load_catalogue


@click.command()
@options.specs
def command(specs: tuple[Path, ...]) -> None:
    """Reports every error in the specs."""
    load_catalogue(specs)
    click.echo("no errors")
