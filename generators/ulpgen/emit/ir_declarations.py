"""Detects `llvm.*` declarations that LLVM treats as external functions.

opt attaches an attribute group to each intrinsic that it recognizes, after auto-upgrade and
remangling. In its output, a declaration that ends at the parameter list is therefore unknown.
"""

import re

_MESSAGE = "LLVM has no such intrinsic"
_UNKNOWN_DECLARATION = r"^declare .*@llvm\..*\)$"

UNKNOWN_INTRINSIC_PATTERN = "{{" + f"{_UNKNOWN_DECLARATION}|^; Unknown intrinsic|^{_MESSAGE}" + "}}"
"""For a CHECK-NOT on opt's output. LLVM 22 prints the comment. The last alternative never matches:
it is the error message, since FileCheck quotes the failing directive."""


def describe_unknown_intrinsics(opt_output: str) -> list[str]:
    """Return an error message for each unknown intrinsic in `opt_output`."""
    pattern = rf"(?m){_UNKNOWN_DECLARATION}|(?<=^; Unknown intrinsic\n)(?:;.*\n)?declare .*"
    return [f"{_MESSAGE}: {text.splitlines()[-1]}" for text in re.findall(pattern, opt_output)]
