"""Reads a file of kernels, and its tables of cases."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import cache
from pathlib import Path
from typing import NamedTuple

_KERNEL = re.compile(
    r"^; KERNEL: (.*)\n(define void @([^(]+)(.*)\n(?: .*\n)*}\n"
    r"(?:define .*\n(?: .*\n)*}\n(?:@.*\n)*)?)",  # a callee and its global variables
    re.M,
)
_VERSIONED_LINE = re.compile(r"^(.*) llvm=(\d*)\.\.(\d*)\n", re.M)


class Kernel(NamedTuple):
    """A test function in LLVM IR, with the settings from its `; KERNEL:` line."""

    name: str
    text: str
    table: str
    ops: list[str]
    """The scalar operations in it."""
    strict: bool
    lanes: int
    since: int
    targets: list[str]
    stages: list[str]
    test: str
    """The name of the suite's test, if the kernel executes one."""
    selectors: dict[str, list[str]]
    """By target, where the test overrides the target's instruction selectors."""
    options: tuple[str, ...]
    """The test's options for llc."""
    skip_reason: str

    def is_selected(self, globs: Sequence[str]) -> bool:
        """Return whether `globs` select the kernel's name, its test or one of its operations."""
        return matches_selection(filter(None, [self.name, self.test, *self.ops]), globs)


def matches_selection(names: Iterable[str], globs: Sequence[str]) -> bool:
    """Return whether `globs` select any of `names`, as in every --only and -Donly.

    A glob matches a whole name, or a prefix of it that ends before a dot. An empty `globs` selects
    everything.
    """
    return not globs or any(map(_compile_globs(*globs).match, names))


@cache
def _compile_globs(*globs: str) -> re.Pattern[str]:
    return re.compile("|".join(translate(glob + suffix) for glob in globs for suffix in ("", ".*")))


def read_kernels(path: Path) -> list[Kernel]:
    """Return the kernels in the file `path`."""
    kernels = []
    for line, text, name, attributes in _KERNEL.findall(path.read_text("utf-8")):
        words, _, skip_reason = line.partition(" skip=")
        settings = dict(word.split("=", 1) for word in words.split())
        overrides = (entry.split(":") for entry in settings.get("isel", "").split(",") if entry)
        kernel = Kernel(
            name=name,
            text=text,
            table=settings["table"],
            ops=settings["ops"].split(",") if "ops" in settings else [],
            strict=" strictfp " in attributes,
            lanes=int(settings.get("lanes", 1)),
            since=int(settings.get("since", 0)),
            targets=settings["targets"].split(",") if "targets" in settings else [],
            stages=settings.get("stages", "codegen,optimize").split(","),
            test=settings.get("test", ""),
            selectors={target: selectors.split("+") for target, selectors in overrides},
            options=tuple(settings["options"].split(";")) if "options" in settings else (),
            skip_reason=skip_reason,
        )
        kernels.append(kernel)
    return kernels


def read_tables(path: Path, llvm_major: int) -> dict[str, str]:
    """Return the tables of the kernel file `path` by name, with the cases for `llvm_major`."""

    def select_line(match: re.Match[str]) -> str:
        line, first, last = match.groups()
        return f"{line}\n" if int(first or 0) <= llvm_major <= int(last or llvm_major) else ""

    text = (path.parent / "Inputs" / f"{path.stem}.txt").read_text("utf-8")
    if " llvm=" in text:
        text = _VERSIONED_LINE.sub(select_line, text)
    return {part[: part.index(" ")]: f"table {part}\n" for part in text.split("\ntable ")[1:]}
