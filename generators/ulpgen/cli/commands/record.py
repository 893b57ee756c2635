from pathlib import Path

import click

from ulpgen.cli.commands import options
from ulpspec.support.diagnostics import InputError
lazy from ulpgen.lit_support.toolchain import NoToolchain, find_toolchain
lazy from ulpgen.record import record_tests, write_recording
lazy from ulpspec.api import load_catalogue


@click.command()
@options.specs
@options.output
@click.option(
    "--llvm", metavar="X", help="An LLVM version or a directory of binaries. Default: the newest."
)
@options.only
@options.workers
def command(
    specs: tuple[Path, ...],
    output: Path,
    llvm: str | None,
    only: tuple[str, ...],
    workers: int | None,
) -> None:
    """Records upstream-style tests with full CHECK lines, if the specs' expectations hold."""
    catalogue = load_catalogue(specs)
    try:
        toolchain = find_toolchain(llvm)
    except NoToolchain as error:
        raise InputError(str(error)) from None
    files, failures, skipped = record_tests(catalogue, toolchain, only, workers)
    for reason in skipped:
        click.echo(f"skipped {reason}", err=True)
    if failures:
        summary = (
            f"{len(failures)} of {len(files) + len(failures)} files failed; nothing was recorded"
        )
        click.echo("\n".join([*failures, summary]), err=True)
        raise SystemExit(1)
    if not files:
        raise InputError(f"the specs contain no test that LLVM {toolchain.version} can record")
    changes = write_recording(files, output, complete=not only)
    changed = len({file.path for file in files}.intersection(changes.written))
    click.echo(
        f"{output}: {len(files):,} files recorded with LLVM {toolchain.version},"
        f" {changed:,} changed, {len(changes.removed):,} removed"
    )
