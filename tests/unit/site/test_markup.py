"""Arbitrary spec text is unchanged by escaping and Markdown rendering."""

import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown import Markdown

from ulpgen.site.markup import code, escape_markdown, fence, paragraphs, summary

MARKUP_FRAGMENTS = [
    *"\\`*_{}[]()<>#+-.!|&\"'~=:/ \n\t\r\x02a1",
    "```",
    "~~~",
    "///",
    "!!! x",
    "    ",
    "\n\n",
]
MARKUP_FRAGMENTS += [
    "<script>",
    "</code>",
    "&lt;",
    "[a](javascript:b)",
    "https://a.b/",
    "1. ",
    '=== "a"',
]
markup_strings = st.lists(st.sampled_from(MARKUP_FRAGMENTS), max_size=12).map("".join)

EXTENSIONS = "admonition attr_list md_in_html tables pymdownx.blocks.tab pymdownx.superfences"
MARKDOWN = Markdown(extensions=[*EXTENSIONS.split(), "pymdownx.tabbed"])


def render_markdown(source):
    """Return the tags and the visible characters of the HTML for `source`."""
    page = MARKDOWN.reset().convert(str(source))
    return re.findall(r"<(\w+)", page), filter_visible_characters(
        html.unescape(re.sub("<[^>]*>", "", page))
    )


def filter_visible_characters(string):
    return "".join(c for c in string if c.isprintable() and c != " ")


@given(markup_strings)
def test_text_stays_in_its_table_cell(string):
    tags, rendered_text = render_markdown(
        f"| x | y |\n|---|---|\n| {escape_markdown(string)} | {code(string)} |"
    )
    assert tags == ["table", "thead", "tr", "th", "th", "tbody", "tr", "td", "td", "code"]
    assert rendered_text == "xy" + 2 * filter_visible_characters(string)


@given(markup_strings)
def test_doc_comment_renders_only_paragraphs_code_and_web_links(string):
    tags, rendered_text = render_markdown(paragraphs(string))
    assert set(tags) <= {"p", "code", "a"}
    assert rendered_text.replace("`", "") == filter_visible_characters(string).replace("`", "")
    assert tags.count("a") <= string.count("https://")


@given(markup_strings, markup_strings)
def test_code_stays_in_its_fence_and_its_tab(string, title):
    tags, rendered_text = render_markdown(
        f"/// tab | x\n\n{fence(string, 'text', title)}\n\n///\n\nend"
    )
    assert tags.count("code") == tags.count("p") == tags.count("label") == 1
    assert rendered_text.endswith(filter_visible_characters(string) + "end")


@pytest.mark.parametrize(
    ("doc", "expected"),
    [
        ("Gives `a`. Then more.", "Gives <code>a</code>."),
        ("Gives -0.5, as in\nC. `b` is not.", "Gives -0.5, as in C."),
        ("See https://a.b/c.", 'See <a href="https://a.b/c">https://a.b/c</a>.'),
    ],
)
def test_summary_is_first_sentence_as_html(doc, expected):
    assert summary(doc) == expected
