"""Descriptors for the entry points that register the language with the `textx` command."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from textx import GeneratorDesc, LanguageDesc, TextXError

from ulpspec.support.diagnostics import InputError
from ulpspec.syntax.parser import load_metamodel

language = LanguageDesc("ulp", "*.ulp", "Floating-point intrinsics and their tests", load_metamodel)


def make_generator_descriptor(
    target: str, description: str, write_output: Callable[[Path, Path], None]
) -> Any:
    """Return a textX generator for `target` that calls `write_output`.

    `write_output` takes a spec file and an output directory, by default `out` beside the file.
    """

    def generate(_: object, model: Any, output: str | None, *options: object) -> None:
        # textX gives a file with no declarations no model to carry its name.
        if not hasattr(model, "_tx_filename"):
            raise TextXError("the spec contains no declarations")
        spec_path = Path(model._tx_filename)
        try:
            write_output(spec_path, Path(output) if output else spec_path.with_name("out"))
        except InputError as error:
            raise TextXError(str(error)) from None

    return GeneratorDesc(language.name, target, description, generate)
