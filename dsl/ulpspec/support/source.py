"""Spec source files and spans within them."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Source:
    """The path and text of one spec file."""

    path: Path
    """The file's path; shown in diagnostics only."""
    name: str
    """The name used in generated files: machine-independent, and safe in any comment."""
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines[:-1])]


class Span(NamedTuple):
    """A half-open range of character offsets in a source file."""

    source: Source
    start: int
    end: int

    @property
    def line(self) -> int:
        return bisect_right(self.source.line_starts, self.start)

    @property
    def column(self) -> int:
        return self.start - self.source.line_starts[self.line - 1] + 1

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def doc(self) -> str:
        """The `##` comment on the lines directly above."""
        lines: list[str] = []
        for index in range(self.line - 2, -1, -1):
            line = self.source.lines[index].strip()
            if not line.startswith("##"):
                break
            lines.append(line[2:].removeprefix(" "))
        return "\n".join(reversed(lines))

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}"


class FileOnlySpan(Span):
    """A span that prints without a line number, so moving it changes no generated file."""

    @classmethod
    def from_span(cls, span: Span) -> FileOnlySpan:
        """Return the same range as `span`, printed without a line number."""
        return cls(span.source, span.start, span.end)

    def __str__(self) -> str:
        return self.source.name
