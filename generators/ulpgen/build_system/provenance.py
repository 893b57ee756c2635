"""Records which specs an output directory was last generated from, and which tests predate them."""

import re
from typing import NamedTuple

from ulpspec.support.cache import compute_digest
from ulpspec.syntax.loader import Specs

TEST_OUTPUTS = ("llvm", "c")
"""The outputs that lit and `gen run` execute."""


class Provenance(NamedTuple):
    """The digest of the specs last generated from, and the tests that predate them."""

    specs_digest: str = ""
    """Empty if the manifest does not record it."""
    stale_paths: frozenset[str] = frozenset()
    """Files under `TEST_OUTPUTS` that a run with --only or --emit left from other specs."""


def hash_specs(specs: Specs) -> str:
    """Return a digest of `specs` that ignores spacing."""
    sources = [(s.name, normalize_spacing(s.text), s in specs.input_sources) for s in specs.sources]
    return compute_digest(repr(sources))


def normalize_spacing(text: str) -> str:
    """Collapse the spacing in `text`, which does not affect the output; keep line numbers."""
    lines = (
        re.sub(r'("[^"]*"|`[^`]*`)|\s+', lambda m: m[1] or " ", line) for line in text.split("\n")
    )
    return "\n".join(map(str.strip, lines)).rstrip()
