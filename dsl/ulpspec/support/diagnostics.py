"""Collects spec errors and formats each with its source line and a caret."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches

from ulpspec.support.source import Span


class InputError(Exception):
    """Bad input or usage. Its text is the whole message for the user."""


class SpecError(InputError):
    """An error at one source span of a spec."""

    def __init__(self, span: Span, message: str) -> None:
        super().__init__(span, message)
        self.span, self.message = span, message

    def __str__(self) -> str:
        return format_diagnostic(self.span, f"error: {self.message}")


class SpecErrors(InputError):
    """All the spec errors collected in one run."""

    def __init__(self, errors: list[SpecError]) -> None:
        super().__init__(errors)
        self.errors = errors

    def __str__(self) -> str:
        count = f"{len(self.errors)} error{'s' * (len(self.errors) > 1)}"
        return "\n".join([*map(str, self.errors), count])


class AlreadyReported(Exception):
    """Aborts checking a declaration that depends on an invalid one, without a new error."""


class Diagnostics:
    """An error collector that lets checking continue after the first error."""

    def __init__(self) -> None:
        self._errors: dict[Span, SpecError] = {}

    def __len__(self) -> int:
        return len(self._errors)

    def add(self, error: SpecError) -> None:
        """Record `error`, unless its span already has one."""
        # The rows of a matrix repeat an error, so report one message per span.
        self._errors.setdefault(error.span, error)

    @contextmanager
    def collect_errors(self) -> Iterator[None]:
        """Record a `SpecError` raised in the `with` block, and continue after the block."""
        try:
            yield
        except SpecError as error:
            self.add(error)
        except AlreadyReported:
            pass

    def get_errors(self) -> list[SpecError]:
        """Return the recorded errors in source order."""
        spans = sorted(self._errors, key=lambda span: (span.source.path, span.start))
        return [self._errors[span] for span in spans]

    def raise_if_any(self) -> None:
        """Raise `SpecErrors` with the recorded errors in source order, if there are any."""
        if self._errors:
            raise SpecErrors(self.get_errors())


def format_diagnostic(span: Span, message: str) -> str:
    """Return `file:line:column: message`, then the source line with `span` underlined."""
    line, column_offset = span.source.lines[span.line - 1], span.column - 1
    excerpt_start = max(0, column_offset - 100)
    excerpt = "".join(
        c if c.isprintable() else " " for c in line[excerpt_start : column_offset + 100]
    )
    width = max(1, min(span.end - span.start, len(excerpt) - (column_offset - excerpt_start)))
    return (
        f"{span.source.path}:{span.line}:{span.column}: {message}\n"
        f"  {excerpt}\n  {' ' * (column_offset - excerpt_start)}^{'~' * (width - 1)}"
    )


def format_unknown_name_error(category: str, name: str, valid_names: Iterable[str]) -> str:
    """Return the message for an undefined `name`, with suggestions from `valid_names`."""
    names = list(valid_names)
    if close_matches := get_close_matches(name, names, n=1):
        return f"unknown {category} '{name}'; did you mean '{close_matches[0]}'?"
    if 0 < len(names) <= 12:
        return f"unknown {category} '{name}'; expected {format_alternatives(names)}"
    return f"unknown {category} '{name}'"


def format_alternatives(choices: Iterable[str]) -> str:
    """Return `choices` joined as in "a, b or c"."""
    *others, last = choices
    return f"{', '.join(others)} or {last}" if others else last
