"""Renders the jinja2 templates in each generator's directory."""

import re
from functools import cache
from pathlib import Path
from textwrap import wrap

from jinja2 import Environment, FileSystemLoader, StrictUndefined

import ulpgen


def render_template(template: str, /, **context: object) -> str:
    """Render `template`, a package-relative path such as `backends/fold/test.ll.j2`."""
    return _get_environment().get_template(template).render(context)


_DIRECTIVE = re.compile(r"(?<=[A-Z0-9_}]):|(?<=END)\.")
_COMMENT_ESCAPES = {"*/": "* /", "/*": "/ *", "??": "? ?", "\\": "/", '"""': "'''"}


def escape_comment_text(text: object) -> str:
    """Return `text` as one line that is safe in an IR, C or Python comment.

    It cannot end or continue the comment, and contains no lit or FileCheck directive.
    """
    line = str(text)
    if not line.isprintable():
        line = "".join(c if c.isprintable() else " " for c in line)
    line = _DIRECTIVE.sub(lambda match: f" {match[0]}", " ".join(line.split()))
    for sequence, replacement in _COMMENT_ESCAPES.items():
        while sequence in line:
            line = line.replace(sequence, replacement)
    return line


def format_comment(text: object, marker: str, width: int = 100) -> str:
    """Return `text` as escaped, wrapped comment lines that each start with `marker`."""
    line, text_width = escape_comment_text(text), width - len(marker) - 1
    lines = [line] if 0 < len(line) <= text_width else wrap(line, text_width)
    return "\n".join([f"{marker} {wrapped_line}" for wrapped_line in lines])


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(ulpgen.__path__[0])),
        undefined=StrictUndefined,
        autoescape=False,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"prose": escape_comment_text, "comment": format_comment}
    return environment
