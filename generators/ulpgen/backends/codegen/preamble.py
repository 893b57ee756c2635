"""The RUN lines that precede those of a suite's test file."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from ulpgen.emit.ir_declarations import UNKNOWN_INTRINSIC_PATTERN
from ulpgen.emit.removed_attributes import find_removed_attributes
from ulpgen.emit.suite_functions import Definition
from ulpgen.lit_support.driver.denormals import build_upgrade_command, has_denormal_attributes

PRINT_MODULE_COMMAND = "opt -S -disable-verify"


class Preamble(NamedTuple):
    """The leading RUN lines of a test, and the path of the IR that they produce."""

    lines: list[str]
    input_path: str
    """The quoted path from which later RUN lines read the IR."""


def build_preamble(definitions: Iterable[Definition], raw_ir: Iterable[str] = ()) -> Preamble:
    """Return RUN lines that adapt the IR to the LLVM under test and check its intrinsics exist."""
    ir = "\n".join(
        chain(raw_ir, *([definition.header, *definition.lines] for definition in definitions))
    )
    lines, input_path = [], '"%s"'
    for version, message in find_removed_attributes(ir):
        lines.append(f"; RUN: %if llvm-since-{version} %{{ echo 'error: {message}' && false %}}")
    if has_denormal_attributes(ir):
        input_path = '"%t.ir"'
        lines.append(f"; RUN: {build_upgrade_command(input_path)}")
    if "@llvm." in ir:
        lines += [
            f'; RUN: {PRINT_MODULE_COMMAND} < {input_path} | FileCheck "%s"'
            " --check-prefix=OPT_DECLARATION",
            f"; OPT_DECLARATION-NOT: {UNKNOWN_INTRINSIC_PATTERN}",
        ]
    return Preamble(lines, input_path)
