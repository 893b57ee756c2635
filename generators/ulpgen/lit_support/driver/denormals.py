"""The LLVM-version-dependent syntax of denormal modes. Imports only the standard library.

Generated IR uses the `"denormal-fp-math"` attributes. LLVM 23 ignores them in textual IR, and
LLVM 22 rejects their replacement, `denormal_fpenv`, so the IR is rewritten when a test runs.
"""

import re

FPENV_SINCE = 23
_LEGACY_ATTRIBUTE = '"denormal-fp-math'
_SUBSTITUTIONS = (
    (r"(-sign),preserve-sign|(-zero),positive-zero|(ieee),ieee", r"\1\2\3"),
    (r"(ieee|sign|zero|dynamic),([idp])", r"\1|\2"),
    (r"(preserve|positive)-", r"\1"),
    (r'"denormal-fp-math"="([a-z|]+)"', r"denormal_fpenv(\1)"),
    (r'"denormal-fp-math-f32"="([a-z|]+)"', r"denormal_fpenv(float: \1)"),
    (r"(fpenv\([a-z|]+)\) denormal_fpenv\(", r"\1, "),
)
"""Applied in order to each line with a legacy attribute. Valid for both `re` and `sed -E`."""


def upgrade_denormal_attributes(ir: str, llvm_major: int) -> str:
    """Return `ir` with its denormal modes in the syntax of LLVM `llvm_major`."""

    def upgrade_line(match: re.Match[str]) -> str:
        line = match[0]
        for pattern, replacement in _SUBSTITUTIONS:
            line = re.sub(pattern, replacement, line)
        return line

    if llvm_major < FPENV_SINCE:
        return ir
    return re.sub(rf"(?m)^.*{_LEGACY_ATTRIBUTE}.*", upgrade_line, ir)


def has_denormal_attributes(ir: str) -> bool:
    """Return whether `ir` contains a legacy denormal attribute."""
    return _LEGACY_ATTRIBUTE in ir


def build_upgrade_command(output_path: str) -> str:
    """Return a lit command that writes `%s`, upgraded for the tested LLVM, to `output_path`."""
    script = "".join(f"s/{pattern}/{replacement}/g;" for pattern, replacement in _SUBSTITUTIONS)
    sed = f"sed -E '/{_LEGACY_ATTRIBUTE}/{{{script}}}'"
    return f'%if llvm-since-{FPENV_SINCE} %{{ {sed} %}} %else %{{ cat %}} < "%s" > {output_path}'
