"""Self-checking programs: kernels, each with a table of allowed results."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from ulpgen.backends.c.configuration import (
    format_c_flag_letters,
    join_with_and,
    join_with_or,
    to_c_identifier,
)
from ulpgen.build_system.jobs import File
from ulpgen.emit.templates import escape_comment_text, render_template
from ulpspec.model.c import CType
from ulpspec.model.known_bugs import Failure, KnownBug
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format, Scalar, count_hex_digits
from ulpspec.oracle.results import ExpectedResult, ValueSet
from ulpspec.support.source import Span

C_ROUNDING_NAMES = {
    Rounding.NEAREST: "NEAR",
    Rounding.TOWARD_ZERO: "ZERO",
    Rounding.DOWNWARD: "DOWN",
    Rounding.UPWARD: "UP",
}
"""The modes that `fesetround` has, with the harness's names for them."""


class Check(NamedTuple):
    """One table row: the operands, and the results allowed in some rounding modes."""

    roundings: tuple[Rounding, ...]
    operands: tuple[int, ...]
    allowed: tuple[ExpectedResult, ...]
    kind: str
    bugs: tuple[KnownBug, ...]
    """The known bugs that may make it fail."""


class CKernel(NamedTuple):
    """The C statements of a test, and the preprocessor condition that enables them."""

    condition: str
    lines: list[str]


@dataclass(frozen=True)
class Test:
    """One test of a C program: its alternative kernels and its table of checks."""

    name: str
    doc: str
    span: Span
    operations: tuple[str, ...]
    inputs: tuple[Scalar, ...]
    outputs: tuple[Scalar, ...]
    kernels: tuple[CKernel, ...]
    """The first whose condition holds is used."""
    needs: str
    """What is missing if none does; empty if there is nothing to report."""
    checks: tuple[Check, ...]
    blocking: tuple[KnownBug, ...]
    """The known bugs that keep it from being built, or crash it."""
    width_check: str = ""
    """A C condition under which the kernel is not this test."""

    @property
    def symbol(self) -> str:
        return f"test_{to_c_identifier(self.name)}"

    @property
    def condition(self) -> str:
        return join_with_or([kernel.condition for kernel in self.kernels])

    @property
    def guard(self) -> str:
        return join_with_and(
            [self.condition, *(f"!BUG_{to_c_identifier(bug.name)}" for bug in self.blocking)]
        )

    @property
    def blockers(self) -> list[tuple[KnownBug, Failure]]:
        return [(bug, list_fatal_failures(bug)[0]) for bug in self.blocking]

    def format_blocked_condition(self, bug: KnownBug) -> str:
        """Return the preprocessor condition under which `bug` disables this test."""
        return join_with_and([self.condition, f"BUG_{to_c_identifier(bug.name)}"])

    @property
    def nans(self) -> str:
        nans = (type.nan_bits or 0 if isinstance(type, Format) else 0 for type in self.outputs)
        return _build_hex_format(self.outputs) % tuple(nans)

    @property
    def table(self) -> str:
        operands, lines = _build_hex_format(self.inputs), []
        for roundings, bits, alternatives, kind, bugs in self.checks:
            allowed = " | ".join(
                [_format_alternative(alternative, self.outputs) for alternative in alternatives]
            )
            bug_macros = " ".join([f"KNOWN_{to_c_identifier(bug.name)}" for bug in bugs]) or '""'
            lines.append(
                f'  {{{_format_roundings(roundings):<5} "{operands % bits}", "{allowed}",'
                f' "{_escape_string(kind)}", {bug_macros}}},'
            )
        return "\n".join(lines)

    def reduce_to_bug(self, bug: KnownBug) -> Test | None:
        """Return the part of the test that `bug` affects, no longer tolerating it, or None."""
        checks = [c for c in self.checks if bug in c.bugs or bug in self.blocking]
        checks = [c._replace(bugs=tuple(b for b in c.bugs if b is not bug)) for c in checks]
        blocking = tuple(other for other in self.blocking if other is not bug)
        return replace(self, checks=tuple(checks), blocking=blocking) if checks else None


def merge_checks(checks: Iterable[Check]) -> tuple[Check, ...]:
    """Return `checks` with those that are equal in several rounding modes merged into one."""
    rows: dict[tuple[object, ...], Check] = {}
    for check in checks:
        key = (check.operands, check.allowed, check.bugs)
        if existing := rows.get(key):
            check = Check(existing.roundings + check.roundings, *existing[1:])
        rows[key] = check
    return tuple(rows.values())


def list_fatal_failures(bug: KnownBug) -> list[Failure]:
    """Return the failure kinds of `bug` other than a wrong value or wrong flags."""
    return [kind for kind in bug.failures if kind not in (Failure.WRONG_VALUE, Failure.WRONG_FLAGS)]


def list_required_macros(types: Iterable[CType], library: bool) -> list[str]:
    """Return the config.h macros that `types` need, and their math functions if `library`."""
    macros = []
    for type in types:
        macros += [f"HAVE_{type.symbol}"] * bool(type.condition)
        macros += [f"LIBM_{type.symbol}"] * (library and type.library not in (None, "1"))
    return list(dict.fromkeys(macros))


def generate_program(name: str, doc: str, span: Span, tests: Sequence[Test]) -> File:
    """Return the self-checking program `name`, which runs `tests`."""
    return _render_program(f"c/execute/{name}.c", doc, span, tests, None)


def generate_known_bug_program(bug: KnownBug, doc: str, tests: Iterable[Test]) -> Iterable[File]:
    """Return a program that fails for as long as `bug` exists, if it affects any of `tests`."""
    witnesses = list(filter(None, (test.reduce_to_bug(bug) for test in tests)))
    return (
        [_render_program(f"c/known/{bug.name}.c", doc, bug.span, witnesses, bug)]
        if witnesses
        else []
    )


def _render_program(
    path: str, doc: str, span: Span, tests: Sequence[Test], bug: KnownBug | None
) -> File:
    # lit knows config.h's macros as features, so it can tell when nothing would run.
    guards = {test.guard for test in tests}
    conditions = list(
        dict.fromkeys(t.condition if t.condition in guards else t.guard for t in tests)
    )
    run_condition = "" if "" in conditions else join_with_or(conditions)
    requires = join_with_and(
        ["c-compiler", f"BUG_{to_c_identifier(bug.name)}" if bug else "", run_condition]
    )
    text = render_template(
        "backends/c/templates/program.c.j2",
        name=path.rpartition("/")[2].removesuffix(".c"),
        doc=doc,
        span=span,
        tests=tests,
        requires=requires,
        expected_to_fail=bug is not None,
        harness="../execute/harness.h" if bug else "harness.h",
    )
    return File(path, text)


def _build_hex_format(types: Sequence[Scalar]) -> str:
    return " ".join(f"%0{count_hex_digits(type)}X" for type in types)


@cache
def _escape_string(text: str) -> str:
    return escape_comment_text(text).replace('"', "'")


@cache
def _format_roundings(roundings: tuple[Rounding, ...]) -> str:
    names = [name for mode, name in C_ROUNDING_NAMES.items() if mode in roundings]
    return ("ALL" if len(names) == len(C_ROUNDING_NAMES) else "|".join(names)) + ","


def _format_alternative(allowed: ExpectedResult, types: Sequence[Scalar]) -> str:
    values = " ".join(map(_format_value_set, allowed.lanes, types))
    return (
        f"{values} {format_c_flag_letters(allowed.required_flags, allowed.optional_flags) or '-'}"
    )


def _format_value_set(values: ValueSet, type: Scalar) -> str:
    ranges = values.ranges
    (low, high), digits = ranges[0], count_hex_digits(type)
    if low == high and len(ranges) == 1:
        return f"{low:0{digits}X}"
    if values.covers_type(type):
        return "any"
    if isinstance(type, Format) and (low, high) == (type.nan_bits, type.sign_bit - 1):
        return "nan"
    return ",".join(
        "..".join(f"{bits:0{digits}X}" for bits in dict.fromkeys(ends)) for ends in ranges
    )
