from pathlib import Path
from typing import Any

import click

from ulpgen.cli.commands import options
lazy from ulpgen.cli.queries.evaluation import format_evaluation
lazy from ulpspec.api import load_operation


# Unknown options pass through, so that -1.5 and -inf are values.
@click.command(context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.argument("name", metavar="OPERATION")
@click.argument("values", metavar="VALUE...", nargs=-1)
@options.rounding
@options.tininess
@options.flush_inputs
@options.flush_outputs
@options.own_specs
def command(name: str, values: tuple[str, ...], specs: tuple[Path, ...], **modes: Any) -> None:
    """Evaluates one operation, and explains its result and flags.

    A VALUE is a decimal (1.5), a hex float (0x1.8p0), a bit pattern (0x3FC00000), or a name such
    as inf, snan, max or next(1). Give one for each lane of a vector.
    """

    operation = load_operation(name, specs)
    for line in format_evaluation(operation, options.build_environment(operation, **modes), values):
        click.echo(line)
