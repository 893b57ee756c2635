import gc
from pathlib import Path
from time import perf_counter

import click
from click.core import ParameterSource

from ulpgen.cli.commands import options
from ulpspec.model.modes import Tininess
from ulpspec.support.diagnostics import InputError, format_unknown_name_error
lazy from ulpgen.pipeline import GenerationOptions, generate_outputs

OUTPUTS = ("llvm", "c", "reference", "vectors")
_AFFECTED_OUTPUTS = {"deep": ("llvm", "vectors"), "tininess": ("vectors",)}


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@options.specs
@options.output
@options.only
@click.option("--emit", metavar="LIST", multiple=True, help=f"A subset of {','.join(OUTPUTS)}.")
@click.option("--check", is_flag=True, help="Write nothing; exit 1 if DIR is stale.")
@click.option("--deep", is_flag=True, help="Many more cases for execution and vectors.")
@options.tininess
@options.workers
def command(
    specs: tuple[Path, ...],
    output: Path,
    only: tuple[str, ...],
    emit: tuple[str, ...],
    check: bool,
    deep: bool,
    tininess: Tininess,
    workers: int | None,
) -> None:
    """Writes the test suites that SPECS describe."""
    requested_outputs = [name.strip() for names in emit for name in names.split(",")]
    for name in set(requested_outputs).difference(OUTPUTS):
        raise InputError(format_unknown_name_error("output", name, OUTPUTS))
    outputs = tuple(name for name in OUTPUTS if name in requested_outputs or not requested_outputs)
    for option, affected in _AFFECTED_OUTPUTS.items():
        source = click.get_current_context().get_parameter_source(option)
        if source is not ParameterSource.DEFAULT and not set(affected).intersection(outputs):
            names = " and ".join(affected)
            raise click.UsageError(f"--{option} affects only {names}, which --emit excludes")
    gc.disable()  # cycles are rare, and collection costs a tenth of the run time
    start = perf_counter()
    changes = generate_outputs(
        specs, output, GenerationOptions(outputs, only, deep, tininess), check, workers
    )
    if check:
        stale = [*changes.written, *changes.removed]
        for path in stale[:20]:
            click.echo(f"stale: {output / path}")
        click.echo(f"{output}: {f'{len(stale):,} stale' if stale else 'up to date'}")
        raise SystemExit(bool(stale))
    click.echo(
        f"{output}: {len(changes.written):,} files written, {changes.unchanged:,} unchanged,"
        f" {len(changes.removed):,} removed, in {perf_counter() - start:.1f} s"
    )
    if changes.stale_count:
        click.echo(
            f"{output}: {changes.stale_count:,} test files that --only or --emit left out are from"
            " other specs; gen run refuses to use them"
        )
