"""Sets of compiler major versions."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Self

MAX_VERSION = 999
"""The greatest version that a spec can state. It represents every later version too."""


@dataclass(frozen=True)
class VersionSet:
    """The consecutive major versions from `first` up to, but excluding, `end`."""

    first: int
    end: int | None = None
    """None if there is no upper bound; iteration then stops after `MAX_VERSION`."""

    @classmethod
    def from_versions(cls, versions: Collection[int]) -> Self:
        """Return the smallest set that contains `versions`: 19 and 22 imply 20 and 21."""
        if not versions:
            return cls(0, 0)
        return cls(min(versions), max(versions) + 1 if max(versions) < MAX_VERSION else None)

    def __contains__(self, version: int) -> bool:
        return self.first <= version and (self.end is None or version < self.end)

    def __iter__(self) -> Iterator[int]:
        return iter(range(self.first, MAX_VERSION + 1 if self.end is None else self.end))

    def __bool__(self) -> bool:
        return self.first in self

    def overlaps(self, other: VersionSet) -> bool:
        """Return whether some version is in both this set and `other`."""
        version = max(self.first, other.first)
        return version in self and version in other


ALL_VERSIONS = VersionSet(1)
