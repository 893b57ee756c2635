"""Renders the site's Markdown templates, escaping every value that is not `Markup`.

The filter functions are registered under their own names.
"""

import re
from collections.abc import Iterable
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_SPECIAL_CHARACTERS = re.compile(r"""[][\\`*{}|<>&"'#]|(?<![A-Za-z0-9])_|_(?![A-Za-z0-9])""")
_CODE_OR_LINK = re.compile(r"`([^`]+)`|(https?://[\w./#?=&%~+-]*[\w/])")


def render_markdown(template: str, /, **context: object) -> str:
    """Render the site template `template` with the variables in `context`."""
    return _get_environment().get_template(template).render(context)


def escape_markdown(value: object) -> Markup:
    """Return `value` as one line, escaped for Markdown and HTML, including attributes."""
    if isinstance(value, Markup):
        return value
    line = "".join(c if c.isprintable() else " " for c in str(value))
    return Markup(_SPECIAL_CHARACTERS.sub(_format_entity, line))


def code(value: object) -> Markup:
    """Return `value` as an escaped <code> element."""
    return Markup("<code>{}</code>").format(escape_markdown(value))


def listed(items: Iterable[object], separator: str = ", ") -> Markup:
    """Return the escaped `items`, joined by `separator`."""
    return Markup(separator).join(map(escape_markdown, items))


def sentence(spec_text: str) -> Markup:
    """Return `spec_text` on one line, with only inline code and URLs as markup."""
    parts = _CODE_OR_LINK.split(" ".join(spec_text.split()))
    styles = (
        escape_markdown,
        code,
        lambda url: Markup('<a href="{0}">{0}</a>').format(escape_markdown(url)),
    )
    line = "".join(styles[index % 3](part) for index, part in enumerate(parts) if part)
    # Some characters open a list, a fence or a box at the start of a line.
    return Markup(re.sub(r"^[-+~=!?:/\d]", _format_entity, line))


def paragraphs(doc: str) -> Markup:
    """Return the doc comment `doc` as escaped paragraphs."""
    return Markup("\n\n").join(map(sentence, re.split(r"\n\s*\n", doc)))


def summary(doc: str) -> Markup:
    """Return the first sentence of the doc comment `doc`."""
    return sentence(re.split(r"(?<=\.)\s+(?=[A-Z`])|\n\s*\n", doc)[0])


def fence(source: str, language: str, title: object = "") -> Markup:
    """Return `source` as a fenced code block, with more backticks than it contains."""
    lines = ["".join(c if c.isprintable() else " " for c in line) for line in source.split("\n")]
    ticks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    caption = re.sub(r"[^\w ./:+-]", "_", str(title))
    options = f' title="{caption}"' if caption else ""
    return Markup("\n".join([f"{ticks}{language}{options}", *lines]).rstrip() + f"\n{ticks}")


def page(name: object) -> str:
    """Return the Markdown file name for `name`.

    `index` and `readme` get a suffix, because MkDocs treats them as a directory's index.
    """
    return f"{name}{'-' * (str(name).lower() in ('index', 'readme'))}.md"


def address(name: object) -> str:
    """Return the relative URL of page `name`, for HTML links, which MkDocs does not rewrite."""
    return f"{page(name).removesuffix('.md')}/"


def link(name: object, directory: str) -> Markup:
    """Return a Markdown link from any section's page to page `name` in `directory`."""
    return Markup("[{}](../{}/{})").format(escape_markdown(name), directory, page(name))


def _format_entity(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


@cache
def _get_environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        undefined=StrictUndefined,
        autoescape=True,
        finalize=escape_markdown,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (address, code, fence, link, listed, page, paragraphs, sentence, summary)
    environment.filters |= {function.__name__: function for function in filters}
    return environment
