"""Decides which known bugs apply to an operation or test, its configuration and its operands."""

from collections.abc import Collection, Iterable, Iterator
from functools import lru_cache
from itertools import product
from typing import Any

from ulpspec.known_bugs.symptoms import (
    Evaluation,
    FlagDeviation,
    Signature,
    WrongValue,
    meets_symptom,
)
from ulpspec.model.known_bugs import Failure, KnownBug, TestConfiguration
from ulpspec.sema.conditions import Predicate, compile_bug_predicate

ActiveBug = tuple[KnownBug, TestConfiguration]
"""A known bug, with the test configuration in which its conditions are evaluated."""


class KnownBugIndex:
    """Known bugs with their configurations, in the order in which they are matched."""

    def __init__(self, entries: Iterable[ActiveBug]) -> None:
        self.entries = tuple(entries)

    def __bool__(self) -> bool:
        return bool(self.entries)

    @staticmethod
    def select_bugs(
        bugs: Iterable[KnownBug], names: Collection[str], *configurations: TestConfiguration
    ) -> KnownBugIndex:
        """Return the `bugs` that match one of `names`, each in its first matching configuration."""
        entries: dict[KnownBug, TestConfiguration] = {}
        for configuration, bug in product(configurations, bugs):
            if bug.matches_operation(names) and bug.matches_configuration(configuration):
                entries.setdefault(bug, configuration)
        return KnownBugIndex(entries.items())

    def filter_by_name(self, name: str) -> KnownBugIndex:
        """Return the entries with a glob that matches the scalar operation or test `name`."""
        return KnownBugIndex(entry for entry in self.entries if entry[0].matches_operation([name]))

    def filter_by_failure(self, kind: Failure) -> KnownBugIndex:
        """Return the entries whose bugs can cause a failure of `kind`."""
        return KnownBugIndex(entry for entry in self.entries if kind in entry[0].failures)

    def replace_configuration(self, **fields: Any) -> KnownBugIndex:
        """Return the same bugs, with `fields` replaced in each configuration."""
        return KnownBugIndex((bug, old._replace(**fields)) for bug, old in self.entries)

    def find_triggered_bugs(self, evaluation: Evaluation) -> Iterator[ActiveBug]:
        """Yield the entries whose `when` condition is absent or holds for `evaluation`."""
        for bug, configuration in self.entries:
            predicate = _compile_condition(bug, configuration, evaluation.signature)
            if not predicate or predicate((*evaluation.values, evaluation.flags)):
                yield bug, configuration

    def match_value(self, evaluation: Evaluation, wrong_value: WrongValue) -> KnownBug | None:
        """Return the first bug that can give `wrong_value` in `evaluation`, or None."""
        for entry in self.filter_by_failure(Failure.WRONG_VALUE).find_triggered_bugs(evaluation):
            if meets_symptom(*entry, evaluation, wrong_value):
                return entry[0]
        return None

    def list_flag_deviations(self, evaluation: Evaluation) -> Iterator[FlagDeviation]:
        """Yield the flags that each bug may add or lose in `evaluation`."""
        for bug, _ in self.filter_by_failure(Failure.WRONG_FLAGS).find_triggered_bugs(evaluation):
            yield FlagDeviation(bug, bug.adds, bug.loses)

    def match_message(self, kind: Failure, message: str) -> KnownBug | None:
        """Return the bug that explains `message` from a crash, link error or timeout, or None.

        Every undefined symbol in `message` must be explained.
        """
        prefix, separator, symbols = message.partition("undefined symbol: ")
        messages = [prefix + separator + symbol for symbol in symbols.split(", ")]
        bugs = [
            next((bug for bug, _ in self.entries if bug.matches_tool_message(kind, m)), None)
            for m in messages
        ]
        return bugs[0] if all(bugs) else None


@lru_cache(maxsize=1 << 14)
def _compile_condition(
    bug: KnownBug, configuration: TestConfiguration, names: Signature
) -> Predicate | None:
    if not bug.condition:
        return None
    return compile_bug_predicate(bug, bug.condition, names.variables, names.types, configuration)
