"""An output directory, in which gen overwrites and deletes only files that it wrote.

The manifest lists the SHA-256 of each file that gen wrote. New files are staged first. While they
are moved into place the manifest lists both the old and the new hash, so that either version is
recognised after an interruption.
"""

import errno
import fcntl
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Self

from ulpgen.build_system.parallel import map_in_parallel
from ulpgen.build_system.provenance import TEST_OUTPUTS, Provenance
from ulpspec.support.cache import compute_digest
from ulpspec.support.diagnostics import InputError

MANIFEST, STAGING = ".ulpgen-manifest.json", ".ulpgen-staging"
MANIFEST_VERSION = 1
_HASH_BATCH_SIZE = 1000

FileHashes = dict[str, str]
"""The hash of each file, by its path in the output directory."""


class Changes(NamedTuple):
    """The files that a commit writes and removes, and the counts of the others."""

    written: list[str]
    removed: list[str]
    unchanged: int
    stale_count: int = 0


class Manifest(NamedTuple):
    """The record of the files that gen wrote, and of the specs that they came from."""

    files: dict[str, list[str]]
    """The hashes that each file may have."""
    provenance: Provenance


class OutputDirectory:
    """A context manager that locks an output directory. With `dry_run`, it changes nothing."""

    def __init__(self, root: Path, dry_run: bool = False) -> None:
        self.root, self.dry_run = root, dry_run
        self.staging = root / STAGING
        self._hashes: dict[str, str | None] = {}
        self._lock: int | None = None
        self._created_directories: list[Path] = []

    def __enter__(self) -> Self:
        if not self.dry_run:
            self._created_directories = [
                path for path in (self.root, *self.root.parents) if not path.exists()
            ]
            self.root.mkdir(parents=True, exist_ok=True)
        if self.root.exists():
            self._lock = os.open(self.root, os.O_RDONLY)
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                print(f"waiting for another run that is using {self.root}", file=sys.stderr)
                fcntl.flock(self._lock, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        if not self.dry_run:
            shutil.rmtree(self.staging, ignore_errors=True)
            _remove_empty_directories(self._created_directories)
        if self._lock is not None:
            os.close(self._lock)

    def hash_existing_file(self, path: str) -> str | None:
        """Return the hash of the file at `path`, or None if it does not exist.

        A symlink or a directory gets a value that matches no file.
        """
        if path not in self._hashes:
            try:
                descriptor = os.open(f"{self.root}/{path}", os.O_RDONLY | os.O_NOFOLLOW)
                with open(descriptor, "rb", buffering=0) as file:
                    self._hashes[path] = compute_digest(file.read())
            except FileNotFoundError, NotADirectoryError:
                self._hashes[path] = None
            except OSError:
                self._hashes[path] = "foreign"
        return self._hashes[path]

    @contextmanager
    def prefetch_hashes(self, paths: Iterable[str], workers: int | None) -> Iterator[None]:
        """Hash `paths` in worker processes while the `with` block runs."""
        unhashed_paths = [path for path in paths if path not in self._hashes]
        batches = [
            unhashed_paths[n : n + _HASH_BATCH_SIZE]
            for n in range(0, len(unhashed_paths), _HASH_BATCH_SIZE)
        ]
        with map_in_parallel(
            lambda batch: {p: self.hash_existing_file(p) for p in batch}, batches, workers
        ) as batch_hashes:
            yield
            for hashes in batch_hashes:
                self._hashes |= hashes

    def contains_files(self, files: FileHashes) -> bool:
        """Return whether all `files` exist with their given hashes."""
        return all(self.hash_existing_file(path) == hash for path, hash in files.items())

    def stage(self, files: Iterable[tuple[str, str]]) -> FileHashes:
        """Stage the changed `files` for `commit`, and return the hashes of all of them.

        Worker processes may call this.
        """
        hashes = {}
        for path, text in files:
            if not _is_safe_relative_path(path):
                raise InputError(f"output path {path!r} is outside {self.root}")
            data = text.encode()
            hashes[path] = compute_digest(data)
            if not self.dry_run and self.hash_existing_file(path) != hashes[path]:
                _write_staged_file(self.staging / compute_digest(path), data)
        return hashes

    def commit(
        self, files: FileHashes, prune: Sequence[str], provenance: Provenance | None = None
    ) -> Changes:
        """Move the staged `files` into place, and return the changes.

        Other generated files under the `prune` directories are removed. If `provenance` is None,
        the manifest keeps its current one.
        """
        recorded_hashes, previous = read_manifest(self.root)
        provenance = provenance or previous
        stale = [
            path for path in recorded_hashes if path not in files and path.split("/")[0] in prune
        ]
        written = sorted(
            path for path, hash in files.items() if self.hash_existing_file(path) != hash
        )
        removed = sorted(path for path in stale if self.hash_existing_file(path))
        changes = Changes(written, removed, len(files) - len(written), len(provenance.stale_paths))
        if self.dry_run:
            return changes
        self._check_overwrite_conflicts(written + removed, recorded_hashes)
        if written:
            old_and_new_hashes = {
                path: sorted({*recorded_hashes.get(path, ()), files[path]}) for path in written
            }
            # After an interruption, the tests would be a mixture of two versions.
            pending = {path for path in written + removed if path.split("/")[0] in TEST_OUTPUTS}
            interim = previous._replace(stale_paths=previous.stale_paths | pending)
            self._write_manifest(recorded_hashes | old_and_new_hashes, interim)
        for path in removed:
            (self.root / path).unlink()
            _remove_empty_directories(self.root / parent for parent in Path(path).parents[:-1])
        for directory in {os.path.dirname(path) for path in written}:
            (self.root / directory).mkdir(parents=True, exist_ok=True)
        for path in written:
            os.replace(self.staging / compute_digest(path), self.root / path)
        updated_hashes = {path: recorded_hashes[path] for path in recorded_hashes.keys() - stale}
        updated_hashes |= {path: [hash] for path, hash in files.items()}
        if written or updated_hashes != recorded_hashes or provenance != previous:
            self._write_manifest(updated_hashes, provenance)
        return changes

    def _check_overwrite_conflicts(
        self, paths: list[str], recorded_hashes: dict[str, list[str]]
    ) -> None:
        """Raise an error if changing `paths` would lose user data or is not permitted."""
        problems = [
            f"{self.root / path} "
            + ("has been edited" if path in recorded_hashes else "was not written by gen")
            for path in paths
            if self.hash_existing_file(path) not in (None, *recorded_hashes.get(path, ()))
        ]
        parent_paths = map(Path, {os.path.dirname(path) for path in paths})
        directories = {
            self.root / ancestor
            for parent_path in parent_paths
            for ancestor in [parent_path, *parent_path.parents][:-1]
        }
        for directory in sorted(directories):
            if directory.is_symlink() or (directory.exists() and not directory.is_dir()):
                problems.append(f"{directory} must be a directory, not a file or a symlink")
            elif directory.exists() and not os.access(directory, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES), str(directory))
        if problems:
            truncation_note = [f"and {len(problems) - 20} more"] if len(problems) > 20 else []
            advice = "Nothing was changed. Move or delete the listed paths, then run gen again."
            raise InputError("\n".join([*problems[:20], *truncation_note, advice]))

    def _write_manifest(self, files: dict[str, list[str]], provenance: Provenance) -> None:
        manifest = {
            "format": MANIFEST_VERSION,
            "specs": provenance.specs_digest,
            "stale": sorted(provenance.stale_paths),
            "files": {path: " ".join(files[path]) for path in sorted(files)},
        }
        _write_staged_file(self.staging / MANIFEST, json.dumps(manifest, indent=1).encode() + b"\n")
        os.replace(self.staging / MANIFEST, self.root / MANIFEST)


def read_manifest(root: Path) -> Manifest:
    """Return the manifest in `root`, or an empty one if it does not exist."""
    path = root / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > MANIFEST_VERSION:
            raise InputError(
                f"{path} was written by a later ulpgen (format {manifest['format']}, supported:"
                f" {MANIFEST_VERSION}); upgrade to use this directory"
            )
        files = {name: hashes.split() for name, hashes in manifest["files"].items()}
        provenance = Provenance(manifest.get("specs", ""), frozenset(manifest.get("stale", ())))
        if all(map(_is_safe_relative_path, files)):
            return Manifest(files, provenance)
    except FileNotFoundError:
        return Manifest({}, Provenance())
    except ValueError, LookupError, TypeError, AttributeError:
        pass
    raise InputError(f"{path} is corrupt; delete it, and gen will track the files that match")


def _is_safe_relative_path(path: str) -> bool:
    return "\0" not in path and not {"", ".", ".."} & set(path.split("/"))


def _write_staged_file(path: Path, data: bytes) -> None:
    try:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(data)
    except OSError as error:
        # Report the output directory: ENOSPC has no file name, and the staging path is internal.
        raise OSError(error.errno, error.strerror, str(path.parent.parent)) from None


def _remove_empty_directories(directories: Iterable[Path]) -> None:
    with suppress(OSError):
        for directory in directories:
            directory.rmdir()
