"""The `gen` command. Subcommands load on demand, so that each starts quickly."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from ulpgen.cli.commands.options import CATALOGUE
from ulpspec.support.diagnostics import InputError, format_unknown_name_error

COMMANDS = ["check", "list", "eval", "verify", "record", "run", "site"]


class DefaultCommandGroup(click.Group):
    """A command group that runs `generate` when no subcommand is named."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        command: click.Command = import_module(f"ulpgen.cli.commands.{cmd_name}").command
        return command

    def make_context(self, info_name: str | None, args: list[str], *rest: Any, **extra: Any) -> Any:
        if not args or args[0] in (*COMMANDS, "-h", "--help", "--version"):
            return super().make_context(info_name, args, *rest, **extra)
        if args[0].isalpha() and args[0] != CATALOGUE and not os.path.exists(args[0]):
            raise InputError(
                format_unknown_name_error("command, file or directory", args[0], COMMANDS)
            )
        return self.get_command(click.Context(self), "generate").make_context(info_name, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx) if ctx.command is self else ctx.command.invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\ninterrupted; run the command again to finish", err=True)
            ctx.exit(130)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        self.get_command(ctx, "generate").format_options(ctx, formatter)
        self.format_commands(ctx, formatter)


@click.group(
    cls=DefaultCommandGroup,
    options_metavar="[SPECS]... -o DIR [OPTIONS]\n       gen",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ulpgen")
def gen() -> None:
    """Writes floating-point test suites from specs: LLVM tests, C tests, a Python reference and
    test vectors. SPECS are .ulp files, directories, or `catalogue` (the default: the shipped one).

    Exit status: 0 success, 1 a check failed, 2 invalid input or usage.
    """


def main() -> None:
    """Run `gen`, and report input and OS errors with exit status 2."""
    gc.set_threshold(100_000)  # cycles are rare, and collection costs a quarter of the time
    os.environ["MPMATH_NOGMPY"] = "1"  # Python's integers are faster at these operand sizes
    try:
        gen(prog_name="gen")
    except InputError as error:
        message = str(error)
        click.echo(message if ": error: " in message else f"error: {message}", err=True)
        sys.exit(2)
    except OSError as error:
        path_prefix = f"{error.filename}: " if error.filename else ""
        click.echo(f"error: {path_prefix}{error.strerror or error}", err=True)
        sys.exit(2)
    finally:
        gc.freeze()  # skip the full garbage collection at interpreter exit
