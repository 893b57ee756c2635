"""Checks `target` and `group` declarations."""

from itertools import pairwise, takewhile

from ulpspec.model.modes import Tininess
from ulpspec.model.targets import Target
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_text,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

_EXECUTION_KEYS = ["tininess", "nans", "lacks", "helpers", "native", "runner"]

GLOB_PATTERN = r"[\w.*?!\[\]-]+"
_COMPILER_OPTION = r"[\w+/-][\w.+=,:/@ -]*"
"""May contain a path. Commands shell-quote it; lit would expand `%` and backslashes."""


def check_targets(scope: SymbolTable) -> None:
    """Check the `target` and `group` declarations and store them in `scope`."""
    nodes = scope.get_declarations_by_name(ast.Target, ast.Group)
    targets = {name: node for name, node in nodes.items() if isinstance(node, ast.Target)}
    groups = {name: node for name, node in nodes.items() if isinstance(node, ast.Group)}
    for name in [*targets, *groups]:
        scope.invalid_names.add(name)
        with scope.diagnostics.collect_errors():
            if name in targets:
                scope.targets[name] = _build_target(scope, targets[name], targets)
            else:
                scope.groups[name] = scope.resolve_targets(groups[name].members)
            scope.invalid_names.remove(name)


def list_lacks_globs(scope: SymbolTable) -> list[ast.String]:
    """The `lacks` globs of the user's targets, to be checked once the intrinsics are known."""
    return [
        item
        for node in scope.get_declarations(ast.Target)
        if node.span.source not in scope.specs.catalogue
        for each in node.properties
        if each.key.text == "lacks"
        for item in each.values
        if isinstance(item, ast.String)
    ]


def _build_target(scope: SymbolTable, node: ast.Target, targets: dict[str, ast.Target]) -> Target:
    inheritance_chain = [node]
    while base := inheritance_chain[-1].base:
        if (parent := scope.resolve_name(base, "target", targets)) in inheritance_chain:
            raise SpecError(base.span, f"inheritance cycle through target '{base.text}'")
        inheritance_chain.append(parent)
    properties = Properties(node.name, node.properties, "target", scope.diagnostics)
    for parent in inheritance_chain[1:]:
        inherited = Properties(parent.name, parent.properties, "target", scope.diagnostics)
        if "runner" in properties:  # native execution must not override a board or simulator
            inherited.values.pop("native", None)
        properties.values = inherited.values | properties.values
    equivalent_pairs = takewhile(
        lambda pair: _inherits_compiler_options(pair[0]), pairwise(inheritance_chain)
    )
    tininess, nans = properties.get_optional("tininess"), properties.get_optional("nans")
    helpers = properties.get_optional("helpers")
    selectors = [parse_choice(n, "selector", ["sdag", "gisel"]) for n in properties.get_all("isel")]
    runner = [parse_text(part) for part in properties.get_all("runner")]
    return Target(
        name=parse_identifier(node.name),
        triple=parse_word(properties.require_value("triple")),
        backend=parse_word(properties.require_value("backend"), r"[A-Za-z]\w*"),
        cpu=properties.get_optional_word("cpu"),
        features=tuple(parse_word(n, r"[+-][\w.-]+") for n in properties.get_all("features")),
        abi=properties.get_optional_word("abi"),
        float_abi=properties.get_optional_word("float_abi"),
        selectors=tuple(dict.fromkeys(selectors or ["sdag"])),
        assembly=properties.get_optional_word("assembly"),
        dialect=properties.get_optional_word("dialect"),
        cflags=tuple(
            parse_word(option, _COMPILER_OPTION) for option in properties.get_all("cflags")
        ),
        tininess=parse_choice(tininess, "tininess", Tininess) if tininess else Tininess.AFTER,
        any_nan=bool(nans and parse_choice(nans, "NaN behaviour", ["standard", "any"]) == "any"),
        lacks=tuple(
            glob
            for item in properties.get_all("lacks")
            for glob in _expand_lacks_entry(scope, item)
        ),
        stand_ins=bool(
            helpers and parse_choice(helpers, "helpers", ["runtime", "supplied"]) == "supplied"
        ),
        native=tuple(map(parse_word, properties.get_all("native"))),
        runner=tuple(runner) if runner else None,
        stands_for=tuple(parent.name.text for _, parent in equivalent_pairs),
        span=node.span,
    )


def _inherits_compiler_options(target: ast.Target) -> bool:
    """Return whether `target` leaves the compiler options of its base unchanged."""
    return all(entry.key.text in _EXECUTION_KEYS for entry in target.properties)


def _expand_lacks_entry(scope: SymbolTable, node: Expression) -> list[str]:
    """Return the globs of the `lacks` entry `node`. A type matches every operation on it."""
    if isinstance(node, ast.String):
        return [parse_word(node, GLOB_PATTERN)]
    suffix = scope.resolve_scalar_type(node).suffix
    return [f"*[.0-9]{suffix}", f"*[.0-9]{suffix}.*"]
