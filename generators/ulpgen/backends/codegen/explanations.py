"""Explains FileCheck's errors in terms of the spec. gen uses this file, and copies it for lit."""

import re
from pathlib import Path

FUNCTION_BEGIN, FUNCTION_END = "-- Begin function ", "-- End function"
_ERROR = re.compile(r"\.ll:(\d+):\d+: error: [\w-]+: ([^\n]*).*?\.tmp\.([\w.-]+)\.s:\d", re.DOTALL)
_MAX_REPORTED_ERRORS = 10


def explain(test: str, output: str, temporary_prefix: str) -> str:
    """Return an explanation of each FileCheck error in `output`, or "" if there is none.

    `test` is the text of the test file, and `temporary_prefix` is lit's %t.
    """
    lines, errors = test.split("\n"), _ERROR.findall(output)
    reports = [
        _format_report(lines[: int(line)][::-1], message, run, Path(f"{temporary_prefix}.{run}.s"))
        for line, message, run in errors[:_MAX_REPORTED_ERRORS]
    ]
    overflow_note = (
        [f"and {len(errors) - _MAX_REPORTED_ERRORS} more\n"]
        if len(errors) > _MAX_REPORTED_ERRORS
        else []
    )
    return "\n".join(reports + overflow_note)


def extract_function_lines(assembly: str, name: str) -> list[str]:
    """Return the lines of `assembly` between llc's begin and end comments for `name`."""
    following_text = assembly.partition(f"{FUNCTION_BEGIN}{name}\n")[2]
    return following_text.partition(FUNCTION_END)[0].split("\n")[:-1]


def _format_report(preceding_lines: list[str], message: str, run: str, path: Path) -> str:
    """Format one error. `preceding_lines` starts at the failing line, in reverse order."""

    def match_nearest(pattern: str) -> tuple[str, ...]:
        matches = filter(None, (re.match(pattern, line) for line in preceding_lines))
        return next((match.groups() for match in matches), ())

    assembly = path.read_text("utf-8", "replace")
    if not (expectation := match_nearest(r"; (.*?:\d+) expects (.*)")):
        warnings = dict.fromkeys(re.findall(r".*\(ignoring.*", assembly))
        return "\n".join([f"llc does not accept the target {run}:", *warnings, ""])
    [name], [row] = match_nearest(r"define .*?@(\w+)\("), match_nearest(
        r"; From .*?:\d+(?:, for (.*))?\.$"
    )
    code = (line.expandtabs() for line in extract_function_lines(assembly, name))
    fields = {
        "test": name,
        "row": row,
        "target": run,
        "expected": expectation[1],
        "check": preceding_lines[0].partition(": ")[2].strip(),
        "assembly": " ",
    }
    return "\n".join(
        [
            f"{expectation[0]}: error: {message}",
            *(f"  {key + ':':<10}{value}".rstrip() for key, value in fields.items() if value),
            *(f"    {line}" for line in code if re.match(r"\s+[^\s.;#/]|\S+:$", line)),
            "",
        ]
    )
