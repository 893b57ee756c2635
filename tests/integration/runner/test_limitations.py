"""Every report of `gen run` counts limitations separately from bugs."""

import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

from support import gen, write_spec

# Each intrinsic is specified as the identity and compiled as fabs, so negative operands fail.
SPEC = """
intrinsic "identity_{name}"<T in [float]>(a: T) -> T for name in [a, b, c, d] {
  rounding none  exceptions none  llvm plain "fabs.{T}"  value a
}
"""
ENTRY = """
known "{name}" {{
  operations "{operation}.*"  stage codegen  kind wrong_value  status {status}
  rule "LangRef: the result is the operand"  fault llvm
}}
"""
ENTRIES = [
    ("first-limitation", "identity_a", "limitation"),
    ("only-bug", "identity_b", "bug"),
    ("second-limitation", "identity_c", "limitation"),
]


def test_reports_count_limitations_separately(llvm, gen_run, tmp_path):
    entries = "".join(ENTRY.format(name=n, operation=o, status=s) for n, o, s in ENTRIES)
    output_directory, junit_path = tmp_path / "out", tmp_path / "junit.xml"
    spec = write_spec(tmp_path, SPEC + entries)
    gen(spec, "-o", output_directory, "--emit=llvm", "--only=identity_*")
    shutil.rmtree(output_directory / "llvm/fold", ignore_errors=True)
    options = ("--llvm=22", "--target=aarch64", "--junit", junit_path)
    result = gen_run(output_directory, *options, status=1)
    expected = {
        "Known bugs": ["only-bug"],
        "Limitations": ["first-limitation", "second-limitation"],
    }

    totals = "Known bugs seen: 1. Limitations seen: 2."
    assert totals in result.text
    tables = re.findall(r"(.+), with their findings:\n((?:  .*\n)+)", result.text)
    assert {title: re.findall(r"(?m)^  (\S+)", rows) for title, rows in tables} == expected

    statuses = {(finding["known"], finding["status"]) for finding in result.findings}
    assert statuses == {(None, "new"), *((name, status) for name, _, status in ENTRIES)}
    for finding in result.findings:
        is_marked = "Status    limitation" in Path(finding["reproducer"]).read_text()
        assert is_marked == (finding["status"] == "limitation")

    suite = ElementTree.parse(junit_path).find("testsuite")
    counts = {element.get("name"): element.get("value") for element in suite.iter("property")}
    assert counts == {"known": "1", "limitations": "2"}
    assert sorted(element.text for element in suite.iter("system-out")) == [
        "known: only-bug",
        "limitations: first-limitation",
        "limitations: second-limitation",
    ]
    assert suite.get("failures") == "1"

    page = (result.home / "report.html").read_text()
    assert totals in page
    sections = dict(part.split("</h2>") for part in page.split("<h2>")[1:])
    assert {title: re.findall(r"<summary>(\S+)", sections[title]) for title in expected} == expected
    assert re.findall(r'<a class="mark (\w+)"', page) == [
        "limitation",
        "known",
        "limitation",
        "new",
    ]
