"""Python identifiers for the names in specs."""

import keyword
import re
from collections.abc import Iterable

RUNTIME_NAMES = {
    "definition": ["ANY_INTEGER", "Result", "Slot"],
    "encoding": ["BOOLEAN", "Format", "Integer", "Type", "Value", "integer"],
    "environment": ["Environment"],
    "flags": ["DIVIDE_BY_ZERO", "INEXACT", "INVALID", "OVERFLOW", "UNDERFLOW"],
    "number": ["INF", "NAN", "number"],
    "registry": ["intrinsic", "lookup"],
}
"""What compiled code may import from each module of the runtime."""
RUNTIME_MODULES = ["elementary", "exact", "kernels"]

_RESERVED = {
    *keyword.kwlist,
    *(name for names in RUNTIME_NAMES.values() for name in names),
    *RUNTIME_MODULES,
    *("DomainError", "Sequence", "Undecided", "abs", "int", "str", "tuple"),
    *("env", "modes", "formats", "operations", "runtime"),
}


class Namespace:
    """Allocates identifiers that collide neither with each other nor with reserved names."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*_RESERVED, *taken}

    def allocate_name(self, preferred: str) -> str:
        """Reserve and return an identifier for `preferred`, adding underscores until unique."""
        name = make_identifier(preferred)
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def allocate_numbered_name(self, stem: str) -> str:
        """Reserve and return the first unused name of `stem`, `stem_2` and so on."""
        name, count = stem, 1
        while name in self.taken:
            name = f"{stem}_{(count := count + 1)}"
        return self.allocate_name(name)


def make_identifier(text: str) -> str:
    """Return `text` as a Python identifier.

    It starts with a letter, since a leading underscore marks the private functions.
    """
    name = re.sub(r"[^A-Za-z0-9]", "_", text)
    name = name if name[:1].isalpha() else f"x{name}"
    return name + "_" * keyword.iskeyword(name)
