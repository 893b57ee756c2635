"""The generation pipeline: specs -> checked model -> jobs -> files -> output directory."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ulpgen.build_system.build_cache import BuildCache
from ulpgen.build_system.output_directory import Changes, FileHashes, OutputDirectory, read_manifest
from ulpgen.build_system.parallel import map_in_parallel, track_progress
from ulpgen.build_system.provenance import TEST_OUTPUTS, Provenance, hash_specs
from ulpspec.model.modes import Tininess
from ulpspec.syntax.loader import find_uncached_files, read_specs, warm_parse_cache
lazy from ulpgen.backends.execute.selection import resolve_globs
lazy from ulpgen.backends.registry import get_backends
lazy from ulpgen.build_system.fingerprints import Fingerprinter
lazy from ulpgen.build_system.jobs import Job, Request, matches_globs
lazy from ulpspec.model.catalogue import Catalogue
lazy from ulpspec.sema.catalogue import check_specs

PARALLEL_PARSE_THRESHOLD = 8
"""Above this file count, parallel parsing saves more than starting the workers costs."""


class GenerationOptions(NamedTuple):
    """The command-line options that determine which files are generated."""

    outputs: tuple[str, ...]
    only: tuple[str, ...] = ()
    deep: bool = False
    tininess: Tininess = Tininess.AFTER


def generate_outputs(
    paths: Sequence[Path],
    root: Path,
    options: GenerationOptions,
    dry_run: bool,
    workers: int | None,
) -> Changes:
    """Update `root` from the specs at `paths`, and return the changes.

    With `dry_run`, compute the changes without applying them.
    """
    if len(unparsed := find_uncached_files(paths)) > PARALLEL_PARSE_THRESHOLD:
        with map_in_parallel(warm_parse_cache, unparsed, workers) as parsed:
            list(parsed)
    specs = read_specs(paths)
    build_cache = BuildCache(root, specs, options)

    @cache
    def get_catalogue() -> Catalogue:
        return check_specs(specs, build_cache.has_verified_declarations())

    with OutputDirectory(root, dry_run) as directory:
        if not (
            build_cache.is_current()
            and directory.contains_files(files := build_cache.get_file_hashes())
        ):
            files = _build_files(get_catalogue, options, directory, build_cache, workers)
        # A run with --only cannot tell what is obsolete, and one with --emit only in its outputs.
        prune, specs_digest = () if options.only else options.outputs, hash_specs(specs)
        manifest = read_manifest(root)
        is_unchanged = manifest.provenance.specs_digest == specs_digest
        stale_candidates = manifest.provenance.stale_paths if is_unchanged else manifest.files
        unpruned = set(TEST_OUTPUTS).difference(prune)
        stale = {
            path
            for path in stale_candidates
            if path not in files and path.split("/")[0] in unpruned
        }
        if stale and not dry_run:
            outputs = tuple({path.split("/")[0] for path in stale})
            stale -= _find_current_files(get_catalogue(), outputs, directory, build_cache)
        return directory.commit(files, prune, Provenance(specs_digest, frozenset(stale)))


def _build_files(
    get_catalogue: Callable[[], Catalogue],
    options: GenerationOptions,
    directory: OutputDirectory,
    build_cache: BuildCache,
    workers: int | None,
) -> FileHashes:
    with directory.prefetch_hashes(build_cache.get_file_hashes(), workers):
        jobs = _select_jobs(get_catalogue(), options)
    hashes_by_job = {
        key: files
        for key in jobs
        if (files := build_cache.get_job_hashes(key)) and directory.contains_files(files)
    }
    hashes_by_job |= _run_jobs(
        {key: job for key, job in jobs.items() if key not in hashes_by_job}, directory, workers
    )
    return build_cache.save({key: hashes_by_job[key] for key in jobs})


def _find_current_files(
    catalogue: Catalogue,
    outputs: tuple[str, ...],
    directory: OutputDirectory,
    build_cache: BuildCache,
) -> set[str]:
    """Return the files of `outputs` that are current for `catalogue`, per `build_cache`."""
    keys = (
        key
        for deep in (False, True)
        for key in _select_jobs(catalogue, GenerationOptions(outputs, deep=deep))
    )
    recorded = filter(None, map(build_cache.get_job_hashes, keys))
    return {path for files in recorded if directory.contains_files(files) for path in files}


def _select_jobs(catalogue: Catalogue, options: GenerationOptions) -> dict[str, Job]:
    """Return the jobs that `options` select, keyed by fingerprint."""
    jobs = list(plan_jobs(catalogue, options))
    if options.only:
        globs = resolve_globs(catalogue, {name for job in jobs for name in job.names}, options.only)
        jobs = [job for job in jobs if not job.names or matches_globs(job.names, globs)]
    return dict(zip(map(Fingerprinter(), jobs), jobs, strict=True))


def _run_jobs(
    jobs: dict[str, Job], directory: OutputDirectory, workers: int | None
) -> dict[str, FileHashes]:
    """Run `jobs`, stage their files in `directory`, and return each job's file hashes."""

    def stage_batch(keys: list[str]) -> dict[str, FileHashes]:
        return {key: directory.stage(jobs[key].function(*jobs[key].arguments)) for key in keys}

    groups: dict[str, list[str]] = {}
    for key, job in jobs.items():
        groups.setdefault(job.group or key, []).append(key)
    # Large groups go first, so that no core is left with one at the end.
    batches = sorted(groups.values(), key=len, reverse=True)
    with map_in_parallel(stage_batch, batches, workers) as results:
        completed_batches = track_progress(results, len(batches), "Generating")
        return {key: files for batch in completed_batches for key, files in batch.items()}


def plan_jobs(catalogue: Catalogue, options: GenerationOptions) -> Iterator[Job]:
    """Yield the jobs of every generator in `options.outputs`, and of lit's configuration."""
    request = Request(catalogue, options.deep, options.tininess)
    for backend in get_backends(options.outputs):
        yield from backend.plan_jobs(request)
