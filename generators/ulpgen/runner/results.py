"""The raw results of a run, before triage. They can be saved, merged and triaged again."""

import gzip
import json
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ulpgen.lit_support.driver.execution import Failure as KernelFailure
from ulpgen.runner.findings import Finding, Reproducer
from ulpspec.model.known_bugs import Failure, Stage
from ulpspec.model.modes import Rounding
from ulpspec.support.diagnostics import InputError

FORMAT = 2
"""The `format` field of saved results. A file without the field has format 1."""


class Platform(NamedTuple):
    """The properties of a target, as probed by this run."""

    versions: str
    """The versions of its runtime libraries and its runner."""
    launcher: list[str]
    fenv: dict[str, int]
    """Its <fenv.h> constants, by rounding mode and by flag letter."""


@dataclass
class TestResult:
    """The result of one lit test on one target."""

    path: str
    """Relative to the output directory."""
    target: str | None
    code: str
    """lit's result code, such as PASS."""
    seconds: float
    output: str = ""
    findings: list[Finding] = field(default_factory=list)
    """For a test that is not a file of kernels. The fields below are for those that are."""
    ran: int = 0
    unsupported: int = 0
    not_run: int = 0
    operations: list[str] = field(default_factory=list)
    tried: list[str] = field(default_factory=list)
    failures: list[KernelFailure] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    """The reason for each kernel that cannot be executed."""
    digest: str = ""
    """The digest of the kernels and their tables; empty if the results do not record it."""

    @property
    def name(self) -> str:
        return self.path + f"/{self.target}" * bool(self.target)


@dataclass
class RunResults:
    """The test results of a run, with its toolchain, selection and platforms."""

    version: str
    tools: str
    """The directory of LLVM's binaries."""
    only: list[str]
    shards: list[int]
    shard_count: int
    platforms: dict[str, Platform]
    skipped: dict[str, str]
    """The reason for each target or kernel that could not be run."""
    tests: list[TestResult]
    missing_shards_by_target: dict[str, list[int]] = field(default_factory=dict)
    """Set for loaded results, which must be complete. The name is empty if no target ran."""

    @property
    def major(self) -> int:
        return int(self.version.split(".")[0])

    @property
    def all_skipped(self) -> bool:
        return bool(self.skipped) and not self.platforms

    @property
    def missing_shards(self) -> list[int]:
        missing = set(range(1, self.shard_count + 1)).difference(self.shards)
        return sorted(missing.union(*self.missing_shards_by_target.values()))

    def save(self, path: Path) -> None:
        """Write the results to `path` as gzipped JSON."""
        tests = [vars(test) | {"findings": list(map(asdict, test.findings))} for test in self.tests]
        fields = {"format": FORMAT} | vars(self) | {"tests": tests}
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(json.dumps(fields).encode(), 1))


def load_results(paths: Sequence[Path]) -> RunResults:
    """Load and merge the results at `paths`, which come from different shards or targets."""
    merged, *others = parts = list(map(_load_results_file, paths))
    merged.missing_shards_by_target = _find_missing_shards(parts)
    for path, other in zip(paths[1:], others, strict=True):
        if (
            len(
                {
                    (results.version, results.shard_count, *results.only)
                    for results in (merged, other)
                }
            )
            > 1
        ):
            raise InputError(
                f"{path}: its LLVM, --only or number of shards differs from {paths[0]}"
            )
        merged.shards = sorted({*merged.shards, *other.shards})
        merged.platforms |= other.platforms
        merged.skipped |= other.skipped
        merged.tests += other.tests
    merged.skipped = {
        name: reason for name, reason in merged.skipped.items() if name not in merged.platforms
    }
    merged.tests = sorted({test.name: test for test in merged.tests}.values(), key=lambda t: t.name)
    return merged


def _find_missing_shards(parts: Sequence[RunResults]) -> dict[str, list[int]]:
    """Return the shards that `parts` lack, by target.

    lit partitions the tests of all of a run's targets together, so shards complement each other
    only if they ran the same set of targets.
    """
    missing: dict[frozenset[str], set[int]] = {}
    for part in parts:
        all_shards = set(range(1, part.shard_count + 1))
        missing.setdefault(frozenset(part.platforms or [""]), all_shards).difference_update(
            part.shards
        )
    by_target = {
        target: min((shards for targets, shards in missing.items() if target in targets), key=len)
        for target in sorted(set().union(*missing))
    }
    return {target: sorted(shards) for target, shards in by_target.items() if shards}


def _load_results_file(path: Path) -> RunResults:
    try:
        fields = json.loads(gzip.decompress(path.read_bytes()))
        if (file_format := fields.pop("format", 1)) > FORMAT:
            raise InputError(
                f"{path} has format {file_format}, but this ulpgen reads formats up to {FORMAT};"
                " upgrade ulpgen"
            )
        results = RunResults(**fields)
        results.platforms = {
            name: Platform(*platform_fields) for name, platform_fields in results.platforms.items()
        }
        results.tests = list(map(_deserialize_test, results.tests))
    except gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, KeyError, AttributeError:
        raise InputError(f"{path}: not a valid results.json.gz from gen run") from None
    return results


def _deserialize_test(fields: Any) -> TestResult:
    findings = list(map(_deserialize_finding, fields["findings"]))
    failures = [KernelFailure(*failure) for failure in fields["failures"]]
    return TestResult(**fields | {"findings": findings, "failures": failures})


def _deserialize_finding(fields: Any) -> Finding:
    converters: dict[str, Any] = {"kind": Failure, "stage": Stage, "rounding": Rounding}
    converters |= {"ops": tuple, "operands": tuple, "reproducer": Reproducer._make}
    return Finding(**fields | {name: convert(fields[name]) for name, convert in converters.items()})
