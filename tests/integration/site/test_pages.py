"""The content of the built site, and `gen site`."""

import html
import re
from functools import cache
from urllib.parse import urljoin

import pytest

from support import ROOT, gen, require_tools, run_command

TINY_FORMAT = "format tiny { exponent 2  precision 2  specials none }\n"


@cache
def read_article(site, page):
    return re.search(r"(?s)<article.*</article>", (site / page / "index.html").read_text())[0]


def extract_text(markup):
    return " ".join(html.unescape(re.sub("<[^>]*>", "", markup)).split())


def read_section(site, page, heading):
    return re.search(rf'(?s)<h2 id="{heading}">(.*?)(<h2|$)', read_article(site, page))[1]


def test_every_catalogue_entry_has_a_page(site, catalogue):
    names = {
        "intrinsics": [intrinsic.family for intrinsic in catalogue.intrinsics],
        "formats": catalogue.formats,
        "targets": catalogue.targets,
        "bugs": [bug.name for bug in catalogue.known],
    }
    for directory, pages in names.items():
        assert {path.parent.name for path in site.glob(f"{directory}/*/index.html")} == set(pages)
    suites_html = "".join(read_article(site, page) for page in site.glob("suites/*/"))
    tests = (*catalogue.suites.suites, *catalogue.c.suites, *catalogue.compositions.rules)
    assert [test.name for test in tests if test.name not in suites_html] == []


def test_links_resolve_and_markdown_is_fully_rendered(site):
    for page in site.rglob("index.html"):
        page_path, markup = page.parent.relative_to(site), read_article(site, page.parent)
        for link in set(re.findall(r'<a [^>]*href="([^"#:]+)[#"]', markup)):
            assert (site / urljoin(f"/{page_path}/", link)[1:]).exists(), f"{page_path}: {link}"
        prose = re.sub(r"(?s)<code.*?</code>", "", markup)
        assert not re.search(r"\|---|^/// |<p>/// |```", prose, re.MULTILINE), page_path


@pytest.mark.parametrize(
    ("page", "heading", "expected"),
    [
        ("fma", "meaning", "otherwise round(a * b + c)"),
        ("fma", "left-to-the-implementation", "invalid may be raised or not"),
        ("fma", "when-llvm-folds-it", "fma.f32(2, 3, 4) folds folds folds; call stays"),
        ("fma", "from-spec-to-tests", "fragment invalid_product_meets_nan(a, b, c) ="),
        ("fma", "from-spec-to-tests", "call float @llvm.experimental.constrained.fma.f32(float"),
        ("fma", "from-spec-to-tests", "= fmaf(a, b, c);"),
        ("fma", "from-spec-to-tests", "def _fma("),
        ("fma", "known-bugs", "fold-dynamic-zero-sign"),
        ("fadd", "flags", "requires divbyzero or underflow"),
        ("fdiv", "flags", "divbyzero finite operands give an exact infinity"),
        ("sitofp", "flags", "exceeds the largest number, as in sitofp.f16."),
        ("fabs", "left-to-the-implementation", "Nothing"),
        ("fptosi", "special-values", "nan poison invalid"),
        ("sqrt", "special-values", "-0 -0 0x80000000"),
        ("minnum", "left-to-the-implementation", "minnum.f32(0, -0) gives -0 or 0"),
        ("sin", "left-to-the-implementation", "Accuracy."),
        ("rint", "worked-cases", "it is a tie"),
        ("fcmp", "meaning", "fcmp.ugt not a <= b invalid not a <= b"),
    ],
)
def test_intrinsic_page_section_contains_expected_text(site, page, heading, expected):
    assert expected in extract_text(read_section(site, f"intrinsics/{page}", heading))


def test_format_page_lists_limits(site):
    assert "max 0x7BFF 0x1.ffcp+15 65504" in extract_text(read_article(site, "formats/half"))
    assert "inf" not in extract_text(read_section(site, "formats/f8e4m3fn", "limits"))


def test_special_value_table_has_a_in_rows_and_b_in_columns(site):
    rows = re.findall(
        r"(?s)<tr>(.*?)</tr>", read_section(site, "intrinsics/fdiv", "special-values")
    )
    head, *body = (
        [extract_text(cell) for cell in re.findall(r"<t[dh]\b.*?</t[dh]>", r)] for r in rows
    )
    cells = {(row[0], b): cell for row in body for b, cell in zip(head, row, strict=True)}
    assert cells["1", "-0"] == "-infZ"
    assert cells["-0", "1"] == "-0"
    assert cells["0", "0"] == "nanI"
    assert cells["max", "min_subnormal"] == "infOX"


def test_bug_table_groups_by_version_and_backend(site, catalogue):
    page = read_article(site, "bugs")
    tables = re.findall(r'(?s)<table class="marks".*?</table>', page)
    titles = re.findall(r"<label[^>]*>(.*?)</label>", page)
    entries = set()
    for title, table in zip(titles, tables, strict=True):
        head, *rows = table.split("<tr>")[1:]
        for row in rows:
            cells = zip(re.findall("<th>(.+?)</th>", head[9:]), row.split("<td>")[1:], strict=True)
            entries |= {(b, title, c) for c, td in cells for b in re.findall('href="(.*?)/"', td)}
    for bug in catalogue.known:
        versions = {f"LLVM {version}" for version in bug.versions} or {"Outside LLVM"}
        assert {title for name, title, _ in entries if name == bug.name} == versions
        if backends := {catalogue.targets[target].backend for target in bug.targets}:
            assert {column for name, _, column in entries if name == bug.name} == backends


def test_gen_site_updates_pages_and_preserves_user_files(tmp_path):
    spec, docs = tmp_path / "mine.ulp", tmp_path / "site/docs"
    spec.write_text(TINY_FORMAT + "intrinsic old(a: tiny, b: tiny) -> tiny { value round(a / b) }")
    gen("site", spec, "-o", docs.parent)
    assert "old(6, 0.5) = 6" in (docs / "intrinsics/old.md").read_text()
    (docs / "notes.md").write_text("mine")

    spec.write_text(TINY_FORMAT + "intrinsic new(a: i1, b: i3, c: tiny, d: i1) -> i3 { value b }")
    gen("site", spec, "-o", docs.parent)
    assert {page.name for page in docs.glob("intrinsics/*")} == {"index.md", "new.md"}
    assert (docs / "notes.md").read_text() == "mine"

    spec.write_text("format tiny { exponant 2 }")
    assert "mine.ulp:1:" in gen("site", spec, "-o", docs.parent, status=2).stderr


def test_gen_site_lists_and_counts_limitations_separately(tmp_path):
    entry = """known "{}" {{
      operations "same"  stage codegen  kind crash  targets board  status {}
      rule "LangRef: the IR is valid"  fault llvm
    }}
    """
    statuses = {"gap": "limitation", "first-defect": "bug", "second-defect": "bug"}
    spec, docs = tmp_path / "mine.ulp", tmp_path / "site/docs"
    spec.write_text(
        'target board { triple "aarch64"  backend AArch64 }\n'
        "format float { exponent 8  precision 24  llvm float }\n"
        "intrinsic same(a: float) -> float { llvm plain  value a }\n"
        + "".join(entry.format(*item) for item in statuses.items())
    )
    gen("site", spec, "-o", docs.parent)

    overview = (docs / "bugs/index.md").read_text()
    assert "Bugs: 2. Limitations: 1." in overview
    for page in ("bugs/index.md", "targets/board.md", "intrinsics/same.md"):
        tables = (docs / page).read_text().split("# Limitations\n")
        names = [re.findall(r"(?m)^\| .*?bugs/([\w-]+)\.md", table) for table in tables]
        assert names == [["first-defect", "second-defect"], ["gap"]], page
    assert "| Status | Limitation" in (docs / "bugs/gap.md").read_text()
    assert "| Status | Bug |" in (docs / "bugs/first-defect.md").read_text()
    assert '{"Limitations": [{"gap": "bugs/gap.md"}]}' in (docs.parent / "mkdocs.yml").read_text()


def test_all_workflows_pass_actionlint():
    require_tools("actionlint")
    result = run_command("actionlint", *(ROOT / ".github/workflows").glob("*.yml"))
    assert result.returncode == 0, result.stdout
