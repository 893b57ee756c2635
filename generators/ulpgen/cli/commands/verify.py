from pathlib import Path
from typing import Any, TextIO

import click

from ulpgen.cli.commands import options
lazy from ulpgen.cli.queries.verification import Verifier
lazy from ulpspec.api import load_operation


@click.command()
@click.argument("name", metavar="OPERATION")
@click.argument("file", default="-", type=click.File(encoding="utf-8-sig"))
@options.rounding
@options.tininess
@options.flush_inputs
@options.flush_outputs
@options.own_specs
@options.workers
def command(
    name: str, file: TextIO, specs: tuple[Path, ...], workers: int | None, **modes: Any
) -> None:
    """Checks TestFloat-format lines against the oracle.

    Each line of FILE (default: standard input) holds operands, results and flags in hex.
    """

    operation = load_operation(name, specs)
    verifier = Verifier(operation, options.build_environment(operation, **modes), file.name)
    for message in verifier.find_mismatches(file, workers):
        click.echo(message)
    click.echo(f"{verifier.checked_count:,} checked, {verifier.mismatch_count:,} not allowed")
    raise SystemExit(bool(verifier.mismatch_count))
