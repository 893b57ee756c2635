"""Checks `no` patterns. One that cannot match always passes, so it is generalized or rejected."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import pairwise

from ulpspec.model.assembly import Pattern, PatternPart, Wildcard
from ulpspec.model.suites import CheckOrder, CheckStep
from ulpspec.sema.suites.patterns import PatternParser
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast

_MNEMONIC = re.compile(r"[\w.*]+?(?= |\.\.\.|$)")
_ADJACENT_DIRECTIVES = ("-NEXT:", "-SAME:", "-EMPTY:")


def parse_negative_pattern(
    node: ast.Text, parser: PatternParser, value_names: Collection[str]
) -> Pattern:
    """Parse `node` as a `no` pattern, generalizing or rejecting one that cannot match.

    `value_names` are the test's captures and `let` names, whether or not they are in scope.
    """
    text = " ".join(node.text.split())
    pattern = parser.parse_instruction(node)
    if invalid_match := re.search(r"^(?:[\w*]|\.(?!\.\.))*[|^+?(\[]|, ?,|^,|\$$", text):
        message = (
            f"'{invalid_match[0]}' occurs in no instruction, so this 'no' pattern cannot match"
        )
        raise SpecError(node.span, f"{message}; use `*`, `...` and `no A or B`")
    for name in re.findall(r"(?:^\S+ |, ?|[-|\[(])([A-Za-z]\w*)(?=[,|\]);]|$)", text):
        if name in value_names and name in pattern.parts:
            message = f"'{name}' is not bound to a register here, so this 'no' pattern cannot match"
            advice = f"capture it in an earlier step of this line, or write \\{name} for the text"
            raise SpecError(node.span, f"{message}; {advice}")
    if not (mnemonic := _MNEMONIC.match(text)):
        return pattern
    if re.fullmatch(r"[ ,_*]*", text[mnemonic.end() :]):
        # A wrong operand count would match nothing.
        return parser.parse_instruction(node.replace(text=f"{mnemonic[0]} ..."))
    if text.endswith(","):
        return replace(pattern, parts=(*pattern.parts[:-1], ",", Wildcard.ANYTHING))
    if "..." in text:
        return pattern
    # Too few operands would match nothing, so any may follow, before the terminator.
    index = len(pattern.parts) - text.endswith(";")
    return replace(pattern, parts=(*pattern.parts[:index], Wildcard.REST, *pattern.parts[index:]))


def check_negative_ranges(steps: Sequence[CheckStep]) -> None:
    """Reject a `no` step whose range, which ends at the next step's match, cannot match."""
    for step, next_step in pairwise(steps):
        span = step.patterns[-1].span
        is_absent = step.order is CheckOrder.ABSENT
        is_raw_absent = _has_directive(step, -1, ("-NOT:",))
        if (is_absent and _has_directive(next_step, 0, _ADJACENT_DIRECTIVES)) or (
            is_raw_absent and next_step.order is CheckOrder.NEXT
        ):
            raise SpecError(
                span, "the 'no' pattern cannot fail: no instruction lies between adjacent lines"
            )
        if is_absent and next_step.order in (CheckOrder.LATER, CheckOrder.COUNTED):
            for pattern in step.patterns:
                if any(
                    other.span.text == pattern.span.text
                    or _subsumes_pattern(other.parts, pattern.parts)
                    for other in next_step.patterns
                ):
                    message = "the next step matches whatever this 'no' pattern does"
                    raise SpecError(pattern.span, f"{message}, so it cannot fail; use `1 times`")


def _has_directive(step: CheckStep, index: int, directives: tuple[str, ...]) -> bool:
    return step.order is CheckOrder.RAW and str(step.patterns[index].parts[0]).startswith(
        directives
    )


def _subsumes_pattern(general: tuple[PatternPart, ...], specific: tuple[PatternPart, ...]) -> bool:
    """Return whether `general` equals `specific`, or is a prefix of it followed by `...`."""
    *prefix, last = general
    remainder = specific[len(prefix) :]
    if tuple(prefix) != specific[: len(prefix)] or not remainder:
        return False
    starts_operands = remainder[0] in (" ", ", ", Wildcard.REST, Wildcard.BETWEEN)
    return (
        general == specific
        or last is Wildcard.ANYTHING
        or (last is Wildcard.REST and starts_operands)
    )
