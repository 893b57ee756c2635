import json
import re
from pathlib import Path

import pytest

from support import gen, require_llvm, require_tools, run_command

TOOLS = ("clang", "ld.lld", "llvm-readelf")


class RunResult:
    """The output and findings of one `gen run` invocation."""

    def __init__(self, out, home, arguments, status, **options):
        self.home, report = home, home / "findings.json"
        command = ("run", out, "--findings", home, "--json", report, *arguments)
        result = gen(*command, status=status, **options)
        self.text = result.stdout + result.stderr
        self.findings = json.loads(report.read_text()) if report.exists() else []
        self.new = [finding for finding in self.findings if not finding["known"]]

    @staticmethod
    def reproduce(finding, tools=None):
        """Runs the command that the reproducer prints, or the same with other tools."""
        path = Path(finding["reproducer"])
        command = re.search(r"^(?:;|//) +(export PATH=.*)", path.read_text(), re.MULTILINE)[1]
        if tools:
            command = f'export PATH="{tools}:$PATH";' + command.partition(";")[2]
        return run_command("sh", "-c", command, cwd=path.parent)


@pytest.fixture
def gen_run(tmp_path_factory):
    def invoke_gen_run(out, *arguments, status=0, **options):
        return RunResult(out, tmp_path_factory.mktemp("findings"), arguments, status, **options)

    return invoke_gen_run


@pytest.fixture(scope="session")
def llvm():
    require_tools("qemu-aarch64", "aarch64-linux-gnu-gcc")
    return require_llvm("22", *TOOLS)


@pytest.fixture(scope="session")
def out(tmp_path_factory):
    """A few operations and rules, in a directory whose name needs quoting."""
    directory = tmp_path_factory.mktemp("suite") / "out put"
    names = ["fabs", "rint", "sitofp", "fsub", "nested_parts", "select_literal", "half-select"]
    gen("-o", directory, "--emit", "llvm", *(f"--only={name}" for name in names))
    return directory


@pytest.fixture
def planted(llvm, tmp_path):
    """A copy of LLVM in which one tool edits its input with sed, and then runs a shell line."""

    def inject_fault(script, tool="llc", line=""):
        directory = tmp_path / "planted llvm"
        directory.mkdir()
        for program in llvm.iterdir():
            if program.name != tool:
                (directory / program.name).symlink_to(program)
        (directory / "edit.sed").write_text(script + "\n")
        (directory / tool).write_text(
            "#!/bin/bash\n"
            'for word; do case "$word" in *.ll) file=$word;; *) rest+=("$word");; esac; done\n'
            f'[ -z "$file" ] && exec "{llvm / tool}" "$@"\n{line}\n'
            f'exec "{llvm / tool}" "${{rest[@]}}" < <(sed -E -f "{directory}/edit.sed" "$file")\n'
        )
        (directory / tool).chmod(0o755)
        return directory

    return inject_fault
