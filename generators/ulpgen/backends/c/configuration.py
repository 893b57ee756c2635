"""The files that all C tests share: the harness, the feature macros and the lit configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from ulpgen.build_system.jobs import File
from ulpgen.emit.templates import render_template
from ulpspec.model.c import CType, Dialect
from ulpspec.model.known_bugs import Failure, KnownBug
from ulpspec.model.modes import DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW
from ulpspec.model.targets import Target
from ulpspec.model.versions import VersionSet

FLAG_LETTERS = {INVALID: "I", DIVIDE_BY_ZERO: "Z", OVERFLOW: "O", UNDERFLOW: "U", INEXACT: "X"}


def to_c_identifier(name: str) -> str:
    """Return `name` with each non-word character replaced by an underscore."""
    return re.sub(r"\W", "_", name)


def list_target_macros(target: Target) -> list[str]:
    """Return the macros that tell config.h that a program is built for `target`."""
    return [
        "TARGET_GIVEN",
        *(f"ON_{to_c_identifier(name)}" for name in (target.name, *target.stands_for)),
    ]


def generate_shared_files(
    types: Sequence[CType],
    dialects: Mapping[str, Dialect],
    targets: Sequence[Target],
    bugs: Sequence[KnownBug],
) -> Iterator[File]:
    """Yield the lit configuration, config.h and harness.h."""
    target_dialects = [(target, dialects[target.dialect]) for target in targets if target.dialect]
    defaults: dict[str, Target] = {}
    for target, dialect in sorted(target_dialects, key=lambda pair: not pair[0].runner):
        defaults.setdefault(dialect.condition, target)
    config = render_template(
        "backends/c/templates/config.h.j2",
        types=types,
        defaults=defaults,
        bugs=[(bug, _build_bug_condition(bug), _format_tolerated_failures(bug)) for bug in bugs],
        symbol=to_c_identifier,
    )
    runnable = [
        (t.name, dialect.gcc, list_target_macros(t)) for t, dialect in target_dialects if t.runner
    ]
    lit = render_template("backends/c/templates/lit.local.cfg.j2", targets=runnable)
    yield File("c/lit.local.cfg", lit)
    yield File("c/execute/config.h", config)
    yield File("c/execute/harness.h", render_template("backends/c/templates/harness.h.j2"))


@cache
def format_c_flag_letters(upper: int, lower: int) -> str:
    """Return the letters of the `upper` flags in upper case and the `lower` in lower case."""
    letters = [letter for flag, letter in FLAG_LETTERS.items() if upper & flag]
    letters += [letter.lower() for flag, letter in FLAG_LETTERS.items() if lower & flag]
    return "".join(letters)


def _format_tolerated_failures(bug: KnownBug) -> str:
    flags = (
        format_c_flag_letters(bug.adds, bug.loses) if Failure.WRONG_FLAGS in bug.failures else ""
    )
    return "V" * (Failure.WRONG_VALUE in bug.failures) + flags or "-"


def _build_bug_condition(bug: KnownBug) -> str:
    """Return the preprocessor condition for the compilers and targets that have `bug`."""
    # Clang claims to be GCC 4.
    compilers = [f"__clang_major__ == {version}" for version in bug.affected_versions]
    compilers += [f"__GNUC__ == {n}" for n in VersionSet.from_versions(bug.gcc_versions)]
    if not compilers and bug.fault in ("llvm", "gcc"):
        compilers.append("!" * (bug.fault == "gcc") + "defined __clang__")
    targets = [f"ON_{to_c_identifier(name)}" for name in bug.targets]
    # Programs are linked statically exactly when they are built for a named target.
    linking = "defined TARGET_GIVEN" if bug.static_only else ""
    return join_with_and([join_with_or(compilers), join_with_or(targets), linking]) or "1"


def join_with_or(conditions: Sequence[str]) -> str:
    """Return the C disjunction of `conditions`."""
    return " || ".join(conditions)


def join_with_and(conditions: Sequence[str]) -> str:
    """Return the C conjunction of `conditions`, omitting empty and repeated ones."""
    parts = list(dict.fromkeys(filter(None, conditions)))
    return " && ".join(f"({p})" if "||" in p and len(parts) > 1 else p for p in parts)
