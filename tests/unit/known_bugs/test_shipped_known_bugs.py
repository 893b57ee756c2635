"""Every shipped `known` entry is specific enough that it cannot hide a new bug.

These requirements are not in the loader, because users' entries need not meet them.
"""

import re

from ulpspec.model.known_bugs import Failure
from ulpspec.model.modes import ALL_FLAGS
from ulpspec.syntax.ast import is_name

RULE_FORMAT = re.compile(r"(LangRef|C\d\d|IEEE 754|(?:[A-Z]|glibc |libgcc )[^:]*[ .]\w)[^:]*: .+")
"""The name of a document, an optional section, a colon and the requirement."""
TOOL_FAILURES = {Failure.CRASH, Failure.LINK_ERROR, Failure.TIMEOUT}
GENERIC_MESSAGES = [
    "LLVM ERROR: Cannot select: f32 = unrelated_node",
    "LLVM ERROR: Do not know how to",
    "llc ended with signal 11",
    "llc ended with an error",
    "undefined symbol: __unrelated",
]
"""Messages that identify no cause, which therefore no glob may match."""
MAX_ARBITRARY_FRACTION = 0.04


def get_entries(catalogue, *failures):
    entries = [bug for bug in catalogue.known if {*failures} & {*bug.failures}]
    assert entries
    return entries


def test_every_entry_has_a_witness(catalogue):
    assert [bug.name for bug in catalogue.known if not bug.witness] == []


def test_every_rule_starts_with_its_source(catalogue):
    assert [bug.name for bug in catalogue.known if not RULE_FORMAT.fullmatch(bug.rule)] == []


def test_crashes_link_errors_and_timeouts_have_a_specific_message(catalogue):
    unspecific = [
        bug.name
        for bug in get_entries(catalogue, *TOOL_FAILURES)
        if any(
            bug.matches_tool_message(kind, text)
            for kind in TOOL_FAILURES
            for text in GENERIC_MESSAGES
        )
    ]
    assert unspecific == []


def test_wrong_values_have_a_symptom(catalogue):
    entries = get_entries(catalogue, Failure.WRONG_VALUE)
    assert [bug.name for bug in entries if not bug.symptom] == []


def test_few_symptoms_accept_any_value(catalogue):
    entries = get_entries(catalogue, Failure.WRONG_VALUE)
    arbitrary = [bug.name for bug in entries if bug.symptom and is_name(bug.symptom, "true")]
    assert len(arbitrary) <= MAX_ARBITRARY_FRACTION * len(entries), arbitrary


def test_wrong_flags_list_the_added_or_lost_flags(catalogue):
    """An entry with neither `adds` nor `loses` has all flags in both."""
    entries = get_entries(catalogue, Failure.WRONG_FLAGS)
    assert [bug.name for bug in entries if bug.adds == bug.loses == ALL_FLAGS] == []


def test_wrong_flags_have_a_condition(catalogue):
    entries = get_entries(catalogue, Failure.WRONG_FLAGS)
    assert [bug.name for bug in entries if not bug.condition] == []


def test_limitations_cite_the_upstream_declaration(catalogue):
    limitations = [bug for bug in catalogue.known if bug.is_limitation]
    assert limitations
    declaration = re.compile(r"(?i)unsupported|not support")
    assert [b.name for b in limitations if not (b.link or declaration.search(b.rule))] == []
