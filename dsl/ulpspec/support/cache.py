"""A per-user JSON cache. A missing or corrupt entry affects only run time, never results."""

import json
import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any


def compute_digest(data: str | bytes) -> str:
    """Return the SHA-256 digest of `data` in hexadecimal."""
    return sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def is_cached(source_path: Path) -> bool:
    """Return whether the cache has an entry of any version for `source_path`."""
    return os.path.exists(_get_entry_path(source_path))


def read_cache_entry(source_path: Path, version: str) -> Any:
    """Return the value cached for `source_path` under the same `version`, or None."""
    try:
        checksum, _, text = _get_entry_path(source_path).read_text("utf-8").partition("\n")
    except OSError, ValueError:
        return None
    return json.loads(text) if checksum == compute_digest(version + text) else None


def write_cache_entry(source_path: Path, version: str, value: Any) -> None:
    """Cache the JSON `value` for `source_path` under `version`, ignoring I/O errors."""
    # The checksum detects a torn write, so no lock or rename is needed.
    text, entry_path = json.dumps(value, separators=(",", ":")), _get_entry_path(source_path)
    with suppress(OSError):
        entry_path.parent.mkdir(parents=True, exist_ok=True)
        entry_path.write_text(f"{compute_digest(version + text)}\n{text}", "utf-8")


def _get_entry_path(source_path: Path) -> Path:
    cache_directory = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(cache_directory, "ulpgen", compute_digest(os.fsencode(source_path.resolve())))
