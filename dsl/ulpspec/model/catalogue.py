"""The checked declarations of all the specs in a run."""

from dataclasses import dataclass

from ulpspec.model.c import CSuites
from ulpspec.model.compositions import Compositions
from ulpspec.model.folding import Folding
from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.suites import Suites
from ulpspec.model.targets import Target
from ulpspec.model.types import Format
from ulpspec.support.source import Source, Span


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The checked model of all loaded specs."""

    formats: dict[str, Format]
    intrinsics: tuple[Intrinsic, ...]
    """Imported ones too. Several share a name where they differ in their lanes."""
    subjects: tuple[Operation, ...]
    """The operations to write tests for: those of the files that the user named."""
    fragments: dict[str, Span]
    targets: dict[str, Target]
    known: tuple[KnownBug, ...]
    folding: Folding
    suites: Suites
    c: CSuites
    compositions: Compositions
    specs: tuple[tuple[Source, bool, bool], ...]
    """For `restore_specs`: each file, whether it is an input, and whether in the catalogue."""
