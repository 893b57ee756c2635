"""Runs the examples in the manual.

The code fences of each page are processed in order, in an empty directory that has `specs/`:

```ulp title="x.ulp"   is saved under that name
```ulp                 must pass the checker after `import catalogue`
```sh and ```python    must succeed
```console             is also run, and must print every line that it shows
```x title="out/..."   must be an excerpt of that generated file
"""

import os
import re
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from support import ROOT, SPECS, gen, require_llvm, run_command, write_spec
from ulpspec.api import load_catalogue

FENCE = re.compile(
    r'^( *)```(\w+)(?: title="([^"]+)")?[^\n]*\n(.*?)^\1```$', re.MULTILINE | re.DOTALL
)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documentation_examples_succeed(page, tmp_path):
    (tmp_path / "specs").symlink_to(SPECS)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": tmp_path, "env": os.environ | {"PATH": path}}
    for _, language, title, indented in FENCE.findall(page.read_text("utf-8")):
        text = dedent(indented)
        if language == "ulp" and title:
            (tmp_path / title).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / title).write_text(text, "utf-8")
        elif language == "ulp":
            load_catalogue([write_spec(tmp_path, text, "snippet.ulp")])
        elif language in ("sh", "python"):
            for version in re.findall(r"llvm[= ](\d+)", text):
                require_llvm(version, "clang")
            shell = ["bash", "-eo", "pipefail"] if language == "sh" else [sys.executable]
            result = run_command(*shell, "-c", text, **options)
            assert result.returncode == 0, text + result.stdout + result.stderr
        elif language == "console":
            for command, expected_output in re.findall(
                r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE
            ):
                result = run_command("bash", "-c", command, **options)
                output_lines = (result.stdout + result.stderr).splitlines()
                assert [
                    line for line in expected_output.splitlines() if line not in output_lines
                ] == [], output_lines
        elif title.startswith("out/"):
            if not (tmp_path / title).exists():
                gen(*tmp_path.glob("*.ulp"), "-o", tmp_path / "out")
            generated = (tmp_path / title).read_text("utf-8").splitlines()
            assert [line for line in text.splitlines() if line not in generated] == []
