"""Arguments and options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Denormals, Environment, Rounding, Tininess
from ulpspec.model.terms import Apply, Sort
from ulpspec.model.types import Format
from ulpspec.support.diagnostics import InputError, format_alternatives
lazy from ulpspec.syntax.loader import SHIPPED_SPECS_DIRECTORY

Command = Callable[..., Any]

CATALOGUE = "catalogue"
"""The spec argument for the shipped catalogue, unless a file or directory has this name."""


def _resolve_spec_paths(
    context: object, option: object, paths: tuple[Path, ...]
) -> tuple[Path, ...]:
    return tuple(
        SHIPPED_SPECS_DIRECTORY if str(p) == CATALOGUE and not p.exists() else p for p in paths
    )


specs = click.argument(
    "specs", nargs=-1, type=click.Path(path_type=Path), callback=_resolve_spec_paths
)
output = click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    help="The output directory.",
)
only = click.option(
    "--only", metavar="GLOB", multiple=True, help="Select operations and tests; repeatable."
)
workers = click.option(
    "-j", "--jobs", "workers", metavar="N", type=click.IntRange(1), help="Default: one per core."
)
tininess = click.option(
    "--tininess",
    type=click.Choice([rule.value for rule in Tininess]),
    default=Tininess.AFTER.value,
    callback=lambda context, option, value: Tininess(value),
    help="Detect underflow after rounding (the default) or before.",
)
own_specs = click.option(
    "--specs",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    callback=_resolve_spec_paths,
    help="Your own specs, instead of the shipped catalogue; repeatable.",
)


rounding = click.option(
    "--rounding", type=click.Choice(list(map(str, Rounding))), help="Default: tonearest."
)


def make_denormals_option(name: str, subject: str) -> Callable[[Command], Command]:
    """Return the click option `name`, which flushes subnormal `subject` to zero."""
    return click.option(
        name,
        type=click.Choice(list(map(str, Denormals))),
        default=str(Denormals.IEEE),
        help=f"Flush subnormal {subject} to zero.",
    )


flush_inputs = make_denormals_option("--denormal-inputs", "operands")
flush_outputs = make_denormals_option("--denormal-outputs", "results")


def build_environment(
    operation: Operation,
    rounding: str | None,
    tininess: Tininess,
    denormal_inputs: str,
    denormal_outputs: str,
) -> Environment:
    """Return the environment for the options; raise `InputError` if `operation` lacks a mode."""
    if rounding and operation.intrinsic.roundings and rounding not in operation.vector_roundings:
        raise InputError(f"{operation} rounds only {format_alternatives(operation.roundings)}")
    _check_modes(operation, rounding, tininess, denormal_inputs, denormal_outputs)
    mode = Rounding(rounding or operation.roundings[0])
    return Environment(mode, tininess, Denormals(denormal_inputs), Denormals(denormal_outputs))


def _check_modes(
    operation: Operation,
    rounding: str | None,
    tininess: Tininess,
    denormal_inputs: str,
    denormal_outputs: str,
) -> None:
    """Raise `InputError` for a non-default value of an option that `operation` would ignore."""
    intrinsic = operation.intrinsic
    rounds_to_float = any(
        isinstance(term, Apply)
        and term.primitive in ("round", "saturate")
        and not isinstance(term.kind, Sort)
        and isinstance(operation.resolve_type(term.kind), Format)
        for term in intrinsic.walk_terms()
    )
    flushes_inputs = intrinsic.arithmetic and any(isinstance(t, Format) for t in operation.inputs)
    for option, value, default, is_supported in (
        ("rounding", rounding or Rounding.NEAREST, Rounding.NEAREST, bool(intrinsic.roundings)),
        ("tininess", tininess, Tininess.AFTER, rounds_to_float),
        ("denormal-inputs", denormal_inputs, Denormals.IEEE, flushes_inputs),
        ("denormal-outputs", denormal_outputs, Denormals.IEEE, rounds_to_float),
    ):
        if value != default and not is_supported:
            raise InputError(f"--{option} {value}: {operation} has no such mode; omit --{option}")
