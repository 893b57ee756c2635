"""Shares FileCheck prefixes among the commands that have identical checks for a function."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ulpgen.backends.codegen.layout import Run

_RESERVED = re.compile(
    r"(?<![A-Z0-9])(CHECK|COM|NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT)(?![A-Z0-9])"
    r"|(RUN|XFAIL|REQUIRES|UNSUPPORTED|RETRIES|DEFINE)$"
)
_MAX_TARGET_NAMES = 3


class PrefixConsumer(NamedTuple):
    """One FileCheck command, or the series of them that reads one run's output."""

    run: Run
    versions: str = ""
    """What sets it apart from other readers of the same run."""


class PrefixAllocator[Lines: Hashable]:
    """An allocator of FileCheck prefixes, one for each set of consumers with equal checks."""

    def __init__(self, consumers: Sequence[PrefixConsumer], suffix: str = "") -> None:
        self.consumers, self.suffix = consumers, suffix
        self._names: dict[tuple[PrefixConsumer, ...], str] = {}

    def assign_prefixes(
        self, expected: Mapping[PrefixConsumer, Lines]
    ) -> Iterator[tuple[str, Lines]]:
        """Yield prefixes with their lines. Each consumer in `expected` gets exactly one prefix."""
        groups: dict[Lines, list[PrefixConsumer]] = {}
        for consumer, lines in expected.items():
            groups.setdefault(lines, []).append(consumer)
        for lines, group in groups.items():
            for members, name in self._split_group(group):
                if members not in self._names:
                    stem, count = name + self.suffix, 1
                    while (name := stem + f"_{count}" * (count > 1)) in self._names.values():
                        count += 1
                    self._names[members] = name
                yield self._names[members], lines

    def get_prefixes(self, consumer: PrefixConsumer) -> list[str]:
        """Return the prefixes assigned to `consumer`, the most widely shared first."""
        groups_by_size = sorted(self._names, key=len, reverse=True)
        return [self._names[members] for members in groups_by_size if consumer in members]

    def _split_group(
        self, group: list[PrefixConsumer]
    ) -> Iterator[tuple[tuple[PrefixConsumer, ...], str]]:
        """Yield subsets of `group` with simple names: whole targets, or targets in one variant."""
        if len(group) == len(self.consumers):
            yield tuple(group), "CHECK"
            return
        partial_targets = {
            consumer.run.target for consumer in self.consumers if consumer not in group
        }
        parts: dict[str, list[PrefixConsumer]] = {}
        for consumer in group:
            variant = (
                self._format_variant(consumer) if consumer.run.target in partial_targets else ""
            )
            parts.setdefault(variant, []).append(consumer)
        for variant, members in parts.items():
            names = list(
                dict.fromkeys(
                    _format_target_prefix(consumer.run.target.name) for consumer in members
                )
            )
            if variant and members == [
                r for r in self.consumers if self._format_variant(r) == variant
            ]:
                names = []
            elif len(names) > _MAX_TARGET_NAMES:
                names = [names[0], "ETC"]
            yield tuple(members), "-".join(filter(None, [*names, variant]))

    def _format_variant(self, consumer: PrefixConsumer) -> str:
        has_multiple_selectors = len({other.run.selector for other in self.consumers}) > 1
        return "-".join(
            filter(
                None, [consumer.run.selector.upper() * has_multiple_selectors, consumer.versions]
            )
        )


def _format_target_prefix(name: str) -> str:
    prefix = _RESERVED.sub(r"\g<0>X", name.upper().replace(".", "-"))
    return prefix if prefix[0].isalpha() else f"T{prefix}"
