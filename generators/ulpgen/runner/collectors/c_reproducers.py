"""Stand-alone C programs that reproduce one failure."""

import re
import shlex
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple

from ulpgen.backends.c.configuration import list_target_macros, to_c_identifier
from ulpgen.backends.c.programs import list_required_macros
from ulpgen.emit.driver_files import make_execution_target
from ulpgen.emit.templates import render_template
from ulpgen.runner.findings import Reproducer
from ulpspec.model.c import CType
from ulpspec.model.known_bugs import Failure
from ulpspec.model.modes import Rounding
from ulpspec.model.targets import Target

Report = dict[str, str]
"""The fields of a FAIL or KNOWN line."""

_FENV_FLAG_NAMES = {
    "I": "INVALID",
    "Z": "DIVBYZERO",
    "O": "OVERFLOW",
    "U": "UNDERFLOW",
    "X": "INEXACT",
}
_INTEGER_TYPES_BY_WIDTH = {8: "char", 16: "short", 32: "int", 64: "long long", 128: "__int128"}


class _Value(NamedTuple):
    type: str
    integer: str
    """An unsigned type that covers it."""
    bits: str
    masked: str
    """Leaves out padding, such as a long double's."""


def build_kernel_reproducer(
    report: Report, source: str, target: Target, types: Mapping[str, CType]
) -> Reproducer:
    """Return a program that runs only the kernel and case of `report`, taken from `source`.

    It fails for as long as the kernel produces the same wrong result.
    """
    test_name = to_c_identifier(report["test"])
    pattern = rf"(?:#(?:el)?if (.*)\n)?KERNEL\(test_{test_name}\) \{{\n((?:  .*\n)*)"
    kernels = re.findall(pattern, source)
    available_macros = list_required_macros(types.values(), library=False)
    matching_kernels = (
        k for k in kernels if set(re.findall(r"HAVE_\w+", k[0])).issubset(available_macros)
    )
    body = next(matching_kernels, kernels[0])[1].rstrip()
    *results, letters = report["observed"].split() if "operands" in report else [""]
    flags = " | ".join(f"FE_{_FENV_FLAG_NAMES[letter]}" for letter in letters.strip("-")) or "0"

    def build_values(macro: str, digits: Sequence[str]) -> list[_Value]:
        names = re.findall(rf"\b{macro}\(([\w ]+), \d+\)", body)
        pairs = zip_longest(names, filter(None, digits), fillvalue="")
        return [
            _make_value(name, types[name].scalar.width if name in types else 128, bits)
            for name, bits in pairs
        ]

    text = render_template(
        "runner/collectors/reproducer.c.j2",
        inputs=build_values("IN", report.get("operands", "").split(",")),
        outputs=build_values("OUT", results),
        body=re.sub(r"\b(IN|OUT)\([\w ]+, (\d+)\)", lambda m: f"{m[1].lower()}{m[2]}.value", body),
        rounding=f"FE_{report.get('rounding', Rounding.NEAREST).upper()}",
        flags=flags if report.get("kind") == Failure.WRONG_FLAGS else None,
    )
    return _make_reproducer(text, target)


def build_program_reproducer(path: Path, target: Target) -> Reproducer:
    """Return the program at `path` with its headers inlined.

    It reproduces a failure that no kernel triggers in isolation.
    """

    def inline_includes(text: str) -> str:
        return re.sub(
            r'(?m)^#include "(.*)"\n', lambda name: inline_includes(read_file(name[1])), text
        )

    def read_file(name: str) -> str:
        return path.with_name(name).read_text("utf-8")

    macros = "".join(f"#define {name} 1\n" for name in list_target_macros(target))
    return _make_reproducer(macros + inline_includes(read_file(path.name)), target)


def _make_reproducer(source: str, target: Target) -> Reproducer:
    tools = make_execution_target(target)
    build = f"{shlex.join(tools.cc)} -O2 %s {shlex.join(tools.link)} -o %t"
    return Reproducer(".c", source, f"{build} && {shlex.join([*tools.launcher, '%t'])}")


def _make_value(type: str, width: int, digits: str) -> _Value:
    size = next((size for size in _INTEGER_TYPES_BY_WIDTH if size >= width), 128)
    bits = f"0x{digits}" if digits else ""
    if len(digits) > 16:
        bits = f"((unsigned __int128)0x{digits[:-16]} << 64 | 0x{digits[-16:]})"
    padding = size - width if width > 8 else 0
    masked = f"%s << {padding} >> {padding}" if padding else "%s"
    return _Value(type, f"unsigned {_INTEGER_TYPES_BY_WIDTH[size]}", bits, masked)
