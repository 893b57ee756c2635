"""Tests of the IR that Clang emits for C statements."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import takewhile

from ulpgen.backends.c.configuration import to_c_identifier
from ulpgen.backends.c.kernels import format_declaration
from ulpgen.backends.c.known_bugs import describe_bug, ignores_pragmas, is_excess_precision_bug
from ulpgen.backends.c.patterns import Line, build_body_patterns
from ulpgen.build_system.jobs import File
from ulpgen.emit.templates import render_template
from ulpspec.c.lowering import lower_statement
from ulpspec.c.semantics import has_excess_precision
from ulpspec.model.bodies import Body
from ulpspec.model.c import Configuration, CSuite, CValueType, Statement
from ulpspec.model.known_bugs import KnownBug

ConfigurationGroup = tuple[Configuration, ...]
_DIRECTIVES = r"(CHECK|COM|RUN|REQUIRES|XFAIL|UNSUPPORTED|END|DEFINE|ALLOW_RETRIES)$"


def generate_frontend_files(suite: CSuite, bugs: tuple[KnownBug, ...]) -> Iterator[File]:
    """Yield the Clang IR tests of `suite`.

    Statements that need a later Clang, or that one of `bugs` names, get their own files.
    """
    pragma_bugs = list(filter(is_excess_precision_bug, bugs))
    parts: dict[tuple[int | None, KnownBug | None], list[Statement]] = {}
    for statement in suite.statements:
        matching_bugs = (
            bug for bug in bugs if bug.matches_operation([f"{suite.name}.{statement.name}"])
        )
        matching_bug = None if suite.executed else next(matching_bugs, None)
        parts.setdefault((statement.since, matching_bug), []).append(statement)
    for (since, bug), statements in parts.items():
        part, name = replace(suite, statements=tuple(statements)), suite.name
        name += f".since-{since}" if since else ""
        requires = ["clang", *[f"llvm-since-{since}"] * bool(since)]
        if bug:
            text = _render_frontend_test(
                replace(part, doc=describe_bug(bug)),
                (),
                requires,
                _format_xfail_features(bug) or "*",
            )
            yield File(f"c/known/{bug.name}/{name}.c", text)
        else:
            yield File(
                f"c/frontend/{name}.c", _render_frontend_test(part, pragma_bugs, requires, "")
            )
    for bug in pragma_bugs:
        if witness := _build_witness_suite(suite, bug):
            text = _render_frontend_test(witness, (), ["clang"], _format_xfail_features(bug) or "*")
            yield File(f"c/known/{bug.name}/{suite.name}.pragma.c", text)


def _format_xfail_features(bug: KnownBug) -> str:
    return ", ".join(f"llvm-{version}" for version in bug.affected_versions)


def _has_pragma_override(configuration: Configuration) -> bool:
    """Return whether a pragma changes the metadata that the command line requests."""
    old, new = configuration.command_line, configuration.compiler.settings
    is_unchanged = (old.rounding_mode, old.exception_mode) == (
        new.rounding_mode,
        new.exception_mode,
    )
    return new.constrained and not is_unchanged


def _triggers_pragma_bug(body: Body, configuration: Configuration, bug: KnownBug) -> bool:
    """Return whether `body` triggers `bug`, which makes conversions ignore pragmas."""
    old, new = configuration.command_line, configuration.compiler.settings
    return _has_pragma_override(configuration) and any(
        step.bare_excess
        and (step.operation.intrinsic.roundings or old.exception_mode != new.exception_mode)
        and ignores_pragmas(bug, step.operation, configuration.target)
        for step in body.walk_computations()
    )


def _build_witness_suite(suite: CSuite, bug: KnownBug) -> CSuite | None:
    """Return `suite` reduced to one statement and configuration that trigger `bug`, or None.

    Nothing else can then make the test fail.
    """
    for configuration in (
        candidate for candidate in suite.configurations if _has_pragma_override(candidate)
    ):
        for statement in (candidate for candidate in suite.statements if not candidate.since):
            if _triggers_pragma_bug(
                lower_statement(statement, configuration.compiler), configuration, bug
            ):
                return replace(
                    suite,
                    doc=describe_bug(bug),
                    variables=statement.variables,
                    configurations=(configuration,),
                    statements=(replace(statement, doc=""),),
                    span=bug.span,
                )
    return None


def _render_frontend_test(
    suite: CSuite, bugs: Sequence[KnownBug], requires: list[str], xfail: str
) -> str:
    prefixes: dict[ConfigurationGroup, str] = {suite.configurations: "CHECK"}
    functions = []
    triggered_bugs: dict[KnownBug, None] = {}
    for statement in suite.statements:
        blocks: dict[tuple[Line, ...], ConfigurationGroup] = {}
        for configuration in suite.configurations:
            body = lower_statement(statement, configuration.compiler)
            matching_bugs = [bug for bug in bugs if _triggers_pragma_bug(body, configuration, bug)]
            triggered_bugs |= dict.fromkeys(matching_bugs)
            settings = configuration.compiler.settings
            lines = build_body_patterns(
                body, settings, configuration.command_line, bool(matching_bugs)
            )
            blocks[lines] = (*blocks.get(lines, ()), configuration)
        for group in blocks.values():
            if group not in prefixes:
                prefixes[group] = _choose_prefix(group, suite, list(prefixes.values()))
        functions.append(
            (
                statement,
                _factor_common_lines(
                    {prefixes[g]: block_lines for block_lines, g in blocks.items()}
                ),
            )
        )
    types = suite.configurations[0].compiler.types
    notes = [f"A choice of two modes in a check allows for {bug.name}." for bug in triggered_bugs]
    return render_template(
        "backends/c/templates/frontend.c.j2",
        span=suite.span,
        doc=" ".join([suite.doc, *notes]).strip(),
        requires=requires + _list_version_requirements(suite.configurations),
        xfail=xfail,
        runs=[
            (c, [p for group, p in prefixes.items() if c in group]) for c in suite.configurations
        ],
        pragmas=suite.pragmas,
        declarations=[
            format_declaration(v.name, CValueType(types[v.type], v.lanes)) for v in suite.variables
        ],
        functions=functions,
    )


def _factor_common_lines(blocks: Mapping[str, Sequence[Line]]) -> list[tuple[str, Sequence[Line]]]:
    """Return `blocks` with their common leading and trailing lines under the CHECK prefix."""

    def find_common_prefix(sequences: Iterable[Iterable[Line]]) -> list[Line]:
        equal_rows = takewhile(lambda lines: len(set(lines)) == 1, zip(*sequences, strict=False))
        return [lines[0] for lines in equal_rows]

    head = find_common_prefix(blocks.values())
    remainders = {prefix: lines[len(head) :] for prefix, lines in blocks.items()}
    tail = find_common_prefix(map(reversed, remainders.values()))[::-1]
    middles = [(prefix, lines[: len(lines) - len(tail)]) for prefix, lines in remainders.items()]
    return [block for block in [("CHECK", head), *middles, ("CHECK", tail)] if block[1]]


def _list_version_requirements(configurations: ConfigurationGroup) -> list[str]:
    """Return the lit feature for the oldest Clang that runs any of `configurations`.

    A Clang for which no line would run must not count as passing.
    """
    since = min(configuration.since or 0 for configuration in configurations)
    return [f"llvm-since-{since}"] if since else []


def _choose_prefix(group: ConfigurationGroup, suite: CSuite, used_prefixes: Sequence[str]) -> str:
    """Return a prefix for `group`, named after its options or targets if they identify it."""
    all_configurations = suite.configurations
    excess = {
        configuration: _uses_excess_precision(suite, configuration)
        for configuration in all_configurations
    }
    variants = list(dict.fromkeys(map(_format_variant, group)))
    targets = list(dict.fromkeys(configuration.target.name for configuration in group))
    if len(variants) == 1 and group == tuple(
        c for c in all_configurations if _format_variant(c) in variants
    ):
        words = variants
    elif group == tuple(
        configuration
        for configuration in all_configurations
        if configuration.target.name in targets
    ):
        words = targets
    elif len({configuration.target for configuration in all_configurations}) == 1:
        words = list(dict.fromkeys(re.split("[_=]", "_".join(variants))))
    elif len(group) > 1 and group == tuple(
        c for c in all_configurations if excess[c] == excess[group[0]]
    ):
        words = ["excess" if excess[group[0]] else "no_excess"]
    else:
        words = [group[0].target.name, _format_variant(group[0]), *["etc"] * (len(group) > 1)]
    prefix = to_c_identifier("_".join(words)).upper().lstrip("_")
    while prefix in used_prefixes or re.search(_DIRECTIVES, prefix) or not prefix[:1].isalpha():
        prefix = f"{prefix}X" if prefix[:1].isalpha() else f"X{prefix}"
    return prefix


def _uses_excess_precision(suite: CSuite, configuration: Configuration) -> bool:
    compiler = configuration.compiler
    types = (compiler.types[variable.type] for variable in suite.variables)
    return any(has_excess_precision(type, compiler) for type in types)


def _format_variant(configuration: Configuration) -> str:
    """Abbreviate the options of `configuration`.

    `-fnative-half-type` becomes `native-half`, and `-ffp-contract=on` becomes `contract=on`.
    """
    redundant_pattern = r"^-f(fp-)?|exception-behavior=|-type|-precision|-math"
    return (
        "_".join(re.sub(redundant_pattern, "", option) for option in configuration.variant)
        or "base"
    )
