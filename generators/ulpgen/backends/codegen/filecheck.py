"""Formats check sequences as FileCheck directives."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from ulpgen.backends.codegen.explanations import FUNCTION_BEGIN, FUNCTION_END
from ulpspec.model.assembly import Capture, Pattern, PatternPart, Reference, RegisterClass, Wildcard
from ulpspec.model.suites import CheckOrder, CheckSequence

Line = tuple[str, str]
"""What follows the prefix, such as `-NEXT`, and the pattern."""

_GAP_REGEXES = {
    Wildcard.WORD: "[A-Za-z0-9_.]*",
    Wildcard.OPERAND: "[^ ,]+",
    Wildcard.START: "([^ ;#/.].* )?",
    Wildcard.REST: "([ ,].*)?",
    Wildcard.BETWEEN: "([ ,].*)? ",
    Wildcard.ANYTHING: ".*",
    Wildcard.SPACE: " ?",
}
_LINE_BREAK = "{{[[:space:]]*}}"
_CASED = re.compile(r"[A-Z]|^\d+[a-z]")
"""Words whose case is uncertain: those with an upper-case letter, and hexadecimal constants."""
_DIRECTIVE = re.compile(
    r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|RETRIES|DEFINE|(?<![\w.-])[A-Z][\w-]*(?:\{\w+\})?)(?=:)"
    r"|END(?=\.)"
)


class _Regex(str):
    """Text that goes between `{{` and `}}`."""


def escape_literal(text: str) -> str:
    """Return a pattern for exactly `text`, with lit and FileCheck syntax escaped."""
    text = re.sub(r"\{(?=\{|$)|\[(?=\[)", lambda brace: f"{{{{[{brace[0]}]}}}}", text)
    return _DIRECTIVE.sub(r"\g<0>{{()}}", text)


def escape_assembly_comment(text: str) -> str:
    """Return assembly `text` with directives disabled, for use in a comment.

    Unlike `escape_comment_text`, it leaves operands such as `s[0:1]` unchanged.
    """
    return _DIRECTIVE.sub(r"\g<0> ", text)


def build_check_lines(sequence: CheckSequence, function: str) -> tuple[Line, ...]:
    """Return the directives for `sequence`, between two labels that confine it to `function`."""
    writer, lines = _PatternFormatter(sequence), list[Line]()
    for stage in sequence.stages:
        if stage.order is CheckOrder.RAW:
            raw = (str(pattern.parts[0]).partition(":") for pattern in stage.patterns)
            lines += (
                (suffix, writer.allow_separator_breaks(text.strip())) for suffix, _, text in raw
            )
        elif stage.order is CheckOrder.COUNTED:
            text = writer.format_pattern(stage.patterns[0])
            lines += [(f"-COUNT-{stage.count}" * (stage.count > 1), text), ("-NOT", text)]
        else:
            default_suffix = "-DAG" * (len(stage.patterns) > 1)
            suffix = {CheckOrder.ABSENT: "-NOT", CheckOrder.NEXT: "-NEXT"}.get(
                stage.order, default_suffix
            )
            if suffix == "-DAG" and lines and lines[-1][0] == "-DAG":
                lines.append(("-NOT", "{{^$.}}"))  # matches nothing, but keeps two groups in order
            lines += (
                (suffix, writer.format_pattern(pattern, suffix == "-NOT"))
                for pattern in stage.patterns
            )
    return ("-LABEL", f"{FUNCTION_BEGIN}{function}{{{{$}}}}"), *lines, ("-LABEL", FUNCTION_END)


def format_directives(prefix: str, lines: Sequence[Line]) -> list[str]:
    """Return `lines` as comments with `prefix`, with their patterns aligned."""
    width = len(prefix) + len("-LABEL:")
    return [f"; {f'{prefix}{suffix}:':<{width}} {text}".rstrip() for suffix, text in lines]


class _PatternFormatter:
    """A formatter for the patterns of one check sequence.

    A capture holds a register's text or, if the sequence uses another view of it, its number.
    """

    def __init__(self, sequence: CheckSequence) -> None:
        parts = [
            part
            for stage in sequence.stages
            for pattern in stage.patterns
            for part in pattern.parts
        ]
        views = [part for part in parts if isinstance(part, Reference) and part.view]
        self.viewed = {view.name for view in views}
        self.summed = {view.name for view in views if view.offset or view.length > 1}
        has_raw = any(stage.order is CheckOrder.RAW for stage in sequence.stages)
        using_part_types = (Reference, Capture) if has_raw else (Reference,)
        self.used = {part.name for part in parts if isinstance(part, using_part_types)}
        self.classes: dict[str, RegisterClass | None] = {}
        self.syntax = sequence.syntax

    def format_pattern(self, pattern: Pattern, is_negative: bool = False) -> str:
        """Return `pattern` in FileCheck syntax. `is_negative` is true for a CHECK-NOT."""
        parts = self._generalize_negative_pattern(pattern.parts) if is_negative else pattern.parts
        pieces = [piece for part in parts for piece in self._translate_part(part) if piece]
        pieces = [
            *self._build_start_regex(pattern),
            *pieces,
            self._build_end_regex(pattern, is_negative),
        ]
        groups = groupby(pieces, type)
        return self.allow_separator_breaks(
            "".join(_format_piece(kind, "".join(group)) for kind, group in groups)
        )

    def allow_separator_breaks(self, text: str) -> str:
        """Return `text` adapted to match across the line break inserted before each separator."""
        if not (separator := self.syntax.separator):
            return text
        # The group skips regexes and variables.
        pattern = r"(\{\{.*?\}\}|\[\[.*?\]\])| ?(?<!^)" + re.escape(separator)
        text = re.sub(pattern, lambda regex_match: regex_match[1] or _LINE_BREAK + separator, text)
        return text.replace(
            " }}" + _LINE_BREAK, "}}" + _LINE_BREAK
        )  # the break replaced that space

    def _build_start_regex(self, pattern: Pattern) -> list[str]:
        """Return the line start for `pattern`.

        Unlike labels and comments, instructions are indented.
        """
        first, last, comment = pattern.parts[0], pattern.parts[-1], self.syntax.comment
        if last == ":" or (comment and first == comment[0]):
            return [_Regex("^ ?")]
        prefixes = list(map(_translate_fragment, self.syntax.prefixes))
        prefixes += [_escape_regex(self.syntax.separator)] if self.syntax.separator else []
        return [_Regex(f"^( |{'|'.join(prefixes)})+")] if prefixes else [_Regex("^"), " "]

    def _build_end_regex(self, pattern: Pattern, is_negative: bool) -> _Regex:
        suffixes = self.syntax.terminators + self.syntax.operand_suffixes * is_negative
        if pattern.parts[-1] in (Wildcard.REST, Wildcard.ANYTHING) and not suffixes:
            return _Regex("$")
        comment = _escape_regex(self.syntax.comment) if self.syntax.comment else "[#;@/]"
        tail = f"( |{'|'.join(map(_translate_fragment, suffixes))})*" if suffixes else " *"
        return _Regex(f"{tail}({comment}.*)?$")

    def _generalize_negative_pattern(self, parts: Sequence[PatternPart]) -> list[PatternPart]:
        """Return `parts` adapted to match any case and an omitted mnemonic suffix."""
        result: list[PatternPart] = []
        for previous, part in pairwise(["", *parts]):
            is_cased = isinstance(part, str) and (previous == "@" or _CASED.search(part))
            result.append(_build_case_insensitive_regex(str(part)) if is_cased else part)
        boundaries = (
            i for i, part in enumerate(parts) if part in (" ", Wildcard.REST, Wildcard.BETWEEN)
        )
        index = next(boundaries, 0)
        if suffixes := list(map(_translate_fragment, self.syntax.mnemonic_suffixes)):
            if index and parts[index - 1] is not Wildcard.WORD:
                result.insert(index, _Regex(f"({'|'.join(suffixes)})?"))
        elif (
            index > 1 and parts[index - 1] is Wildcard.WORD and str(parts[index - 2]).endswith(".")
        ):
            # `fadd.*` also matches `fadd`.
            result[index - 2] = _Regex(_build_case_insensitive_regex(str(parts[index - 2])[:-1]))
            result[index - 1] = _Regex(rf"(\.{_GAP_REGEXES[Wildcard.WORD]})?")
        return result

    def _translate_part(self, part: PatternPart) -> Iterator[str]:
        match part:
            case str():
                yield part
            case Wildcard():
                yield _Regex(_GAP_REGEXES[part])
            case Capture(registers, name) if name and name in self.used:
                self.classes[name] = registers
                if registers and name in self.viewed:
                    first = f"#%u,{name}_n:" if name in self.summed else f"{name}_number:[0-9]+"
                    yield from _format_register(registers, first, f"{name}_last:[0-9]+")
                else:
                    yield _make_variable(f"{name}:{_build_register_regex(registers)}")
            case Capture(registers):
                yield _Regex(_build_register_regex(registers))
            case Reference(name, view, offset, length):
                if (registers := view or self.classes[name]) and name in self.viewed:
                    number = f"#{name}_n" if name in self.summed else f"{name}_number"
                    last = f"{number}+{offset + length - 1}" if view else f"{name}_last"
                    yield from _format_register(
                        registers, number + f"+{offset}" * bool(offset), last
                    )
                else:
                    yield _make_variable(name)


class _Variable(str):
    """A definition or a use, brackets included."""


def _format_piece(kind: type[str], text: str) -> str:
    if kind is _Regex:
        return "{{" + text + "}}"
    return text if kind is _Variable else escape_literal(text)


def _make_variable(text: str) -> _Variable:
    name, colon, regex = text.partition(":")
    return _Variable(f"[[{name.replace('.', '__')}{colon}{regex}]]")


def _format_register(registers: RegisterClass, first: str, last: str) -> Iterator[str]:
    for piece in re.split(r"(\{n\}|\{last\})", registers.spellings[0]):
        yield (
            _make_variable(first)
            if piece == "{n}"
            else _make_variable(last) if piece == "{last}" else piece
        )


def _build_register_regex(registers: RegisterClass | None) -> str:
    if not registers:
        return _GAP_REGEXES[Wildcard.OPERAND]
    alternatives = [
        "[0-9]+".join(map(_escape_regex, re.split(r"\{n\}|\{last\}", spelling)))
        for spelling in registers.spellings
    ]
    return alternatives[0] if len(alternatives) == 1 else f"({'|'.join(alternatives)})"


def _translate_fragment(pattern: Pattern) -> str:
    """Return the regex for a `pattern` of `LineSyntax`, which has no references."""

    def translate_part(part: PatternPart) -> str:
        if isinstance(part, Capture):
            return _build_register_regex(part.registers)
        return _GAP_REGEXES[part] if isinstance(part, Wildcard) else _escape_regex(str(part))

    return "".join(map(translate_part, pattern.parts))


def _build_case_insensitive_regex(text: str) -> _Regex:
    return _Regex(
        "".join(f"[{c.lower()}{c.upper()}]" if c.isalpha() else _escape_regex(c) for c in text)
    )


def _escape_regex(text: str) -> str:
    """Escape `text` for a regex. Braces go in brackets, since `}}` would end FileCheck's regex."""
    return re.sub(r"[{}]", r"[\g<0>]", re.sub(r"[][.$|*+?^()\\]", r"\\\g<0>", text))
