"""The findings directory.

Users reduce reproducers in place, so a run removes only unmodified files that an earlier run wrote.
"""

from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path

from ulpspec.support.cache import compute_digest
from ulpspec.support.diagnostics import InputError

RESULTS_FILE_NAME, REPORT_FILE_NAME = "results.json.gz", "report.html"
NEW_DIRECTORY, KNOWN_DIRECTORY = "new", "known"
_MANIFEST_FILE_NAME = ".findings"
"""The file that lists a hash of the name and text of each reproducer."""


def prepare_findings_directory(directory: Path) -> None:
    """Create `directory` and its manifest.

    Raise `InputError` if it contains a reserved name that `gen run` did not write.
    """
    for name in (
        ()
        if (directory / _MANIFEST_FILE_NAME).exists()
        else (NEW_DIRECTORY, KNOWN_DIRECTORY, RESULTS_FILE_NAME, REPORT_FILE_NAME)
    ):
        if (directory / name).exists():
            raise InputError(f"{directory} contains a {name} that gen run did not write")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / _MANIFEST_FILE_NAME).touch()


class ReproducerWriter:
    """A set of reproducer files that replaces those of an earlier run."""

    def __init__(self, directory: Path) -> None:
        self.manifest_path, self.files = directory / _MANIFEST_FILE_NAME, dict[Path, bytes]()
        recorded_hashes = set(self.manifest_path.read_text("ascii", "replace").split())
        paths = [
            path
            for name in (NEW_DIRECTORY, KNOWN_DIRECTORY)
            for path in (directory / name).rglob("*")
        ]
        for path in paths:
            if path.is_file() and _hash_reproducer(path, path.read_bytes()) in recorded_hashes:
                path.unlink()
        for subdirectory in {*(path.parent for path in paths), directory / NEW_DIRECTORY}:
            with suppress(OSError):
                subdirectory.rmdir()

    def add(self, stem: Path, suffix: str, format_text: Callable[[str], str]) -> Path:
        """Add a file at an unused path based on `stem` and `suffix`, and return that path.

        `format_text` returns the file's text, given its name.
        """
        names = (Path(stem.parent, stem.name + f"-{n}" * (n > 1) + suffix) for n in count(1))
        for path in (path for path in names if path not in self.files):
            data = format_text(path.name).encode()
            if not path.exists() or (path.is_file() and path.read_bytes() == data):
                break
        self.files[path] = data
        return path

    def write(self) -> None:
        """Write the manifest and then the files, so the next run can clean up a partial write."""
        self.manifest_path.write_text(
            "".join(f"{_hash_reproducer(*file)}\n" for file in self.files.items())
        )
        for directory in {path.parent for path in self.files}:
            directory.mkdir(parents=True, exist_ok=True)
        for path, data in self.files.items():
            path.write_bytes(data)


def _hash_reproducer(path: Path, data: bytes) -> str:
    return compute_digest(f"{path.parent.name}/{path.name}\n".encode(errors="replace") + data)
