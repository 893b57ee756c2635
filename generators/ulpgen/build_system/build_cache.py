"""Caches the file hashes of each job, so that the next run can skip it.

The cache is in the user's cache directory, because the bytes of the output directory depend only on
the semantics of the specs. An entry is used only if the files on disk still have the cached hashes.
"""

import sys
from importlib.util import find_spec
from pathlib import Path

import ulpgen
import ulpspec
from ulpgen.build_system.output_directory import FileHashes
from ulpspec.support.cache import compute_digest, read_cache_entry, write_cache_entry
from ulpspec.support.diagnostics import InputError
from ulpspec.syntax.loader import Specs


class BuildCache:
    """The inputs and job outputs of earlier runs for one output directory."""

    def __init__(self, root: Path, specs: Specs, options: object) -> None:
        self.root, self.version = root, _compute_tool_version()
        sources = [
            (s.name, s.text, s in specs.input_sources, s in specs.library_sources)
            for s in specs.sources
        ]
        self.inputs_digest = compute_digest(repr((sources, options)))
        self.is_error_free = not specs.diagnostics
        self.declarations_digest = specs.hash_semantic_declarations()
        self.last_run = read_cache_entry(root, self.version) or {
            "inputs": "",
            "claims": "",
            "jobs": {},
        }
        self.earlier_jobs: dict[str, FileHashes] = self.last_run.get("earlier_jobs", {})
        """The jobs from before the last run whose files no later run replaced."""

    def get_file_hashes(self) -> FileHashes:
        """Return the hashes of all files of the last run."""
        return _merge_job_hashes(self.last_run["jobs"])

    def is_current(self) -> bool:
        """Return whether the specs and options are the same as in the last run."""
        return self.is_error_free and self.last_run["inputs"] == self.inputs_digest

    def has_verified_declarations(self) -> bool:
        """Return whether the last run verified the same explicit results and known bugs."""
        return self.is_error_free and self.last_run["claims"] == self.declarations_digest

    def get_job_hashes(self, fingerprint: str) -> FileHashes | None:
        """Return the cached file hashes of the job with `fingerprint`, or None."""
        files: FileHashes | None = self.last_run["jobs"].get(fingerprint)
        return files or self.earlier_jobs.get(fingerprint)

    def save(self, jobs: dict[str, FileHashes]) -> FileHashes:
        """Cache the file hashes of `jobs`, and return them merged."""
        files = _merge_job_hashes(jobs)
        earlier = self.earlier_jobs | self.last_run["jobs"]
        retained_jobs = {
            key: old_hashes
            for key, old_hashes in earlier.items()
            if old_hashes and files.keys().isdisjoint(old_hashes)
        }
        run = {
            "inputs": self.inputs_digest,
            "claims": self.declarations_digest,
            "jobs": jobs,
            "earlier_jobs": retained_jobs,
        }
        write_cache_entry(self.root, self.version, run)
        return files


def _merge_job_hashes(jobs: dict[str, FileHashes]) -> FileHashes:
    files: FileHashes = {}
    for hashes in jobs.values():
        for path, hash in hashes.items():
            if files.setdefault(path, hash) != hash:
                raise InputError(f"two declarations would both write {path}; rename one of them")
    return files


def _compute_tool_version() -> str:
    """Return a digest that changes with any file of ulpgen.

    It also changes when a library that affects the output is reinstalled.
    """
    directories = [Path(package.__path__[0]) for package in (ulpspec, ulpgen)]
    files = sorted(
        p for directory in directories for p in directory.rglob("*.*") if p.suffix != ".pyc"
    )
    libraries = [find_spec(name) for name in ("black", "jinja2", "mpmath")]
    modification_times = [
        Path(spec.origin).stat().st_mtime_ns for spec in libraries if spec and spec.origin
    ]
    return compute_digest(
        repr(
            (sys.version, modification_times, [compute_digest(file.read_bytes()) for file in files])
        )
    )
