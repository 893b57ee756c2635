"""Checks `ctype` and `dialect` declarations."""

import re
from collections.abc import Mapping

from ulpspec.model.c import CType, Dialect
from ulpspec.model.types import Format, Scalar
from ulpspec.model.versions import MAX_VERSION
from ulpspec.sema.properties import (
    Properties,
    parse_choice,
    parse_identifier,
    parse_integer,
    parse_text,
    parse_word,
)
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression

CTypeTable = Mapping[str, tuple[CType, ...]]
"""Maps each C type name to one `CType` per format."""

_SUFFIX = r"\w{0,12}"


def check_c_types(scope: SymbolTable) -> CTypeTable:
    """Check the `ctype` declarations in `scope`, and return the valid types by name."""
    nodes, types = scope.get_declarations_by_name(ast.CType), {}
    symbols: dict[str, CType] = {}
    for name, node in nodes.items():
        scope.invalid_names.add(f"ctype {name}")
        with scope.diagnostics.collect_errors():
            types[name] = _check_c_type(scope, node, nodes)
            for type in types[name]:
                if (other := symbols.setdefault(type.symbol, type)) is not type:
                    raise SpecError(
                        node.name.span,
                        f"'{name}' and '{other}' have the same symbol '{type.symbol}'",
                    )
            scope.invalid_names.remove(f"ctype {name}")
    for name, (type, *_) in list(types.items()):
        for wider in filter(None, [type.promoted, type.excess]):
            if problem := wider in types and _find_widening_error(type, *types[wider]):
                scope.diagnostics.add(SpecError(nodes[name].name.span, problem))
            if problem or wider not in types:
                scope.invalid_names.add(f"ctype {name}")
    return {
        name: variants
        for name, variants in types.items()
        if f"ctype {name}" not in scope.invalid_names
    }


def _find_widening_error(type: CType, wider: CType, *others: CType) -> str | None:
    is_standard = wider.floating and not (
        others or wider.condition or wider.promoted or wider.excess
    )
    if type.floating and is_standard and wider.scalar.width > type.scalar.width:
        return None
    return f"'{type}' cannot be computed as '{wider}': name a wider standard floating type"


def look_up_c_type(scope: SymbolTable, node: Expression, types: CTypeTable) -> tuple[CType, ...]:
    """Return the C type that `node` names, with one variant for each of its formats."""
    if not isinstance(node, (ast.Name, ast.String)):
        raise SpecError(node.span, 'expected a C type, such as float or "long double"')
    if f"ctype {node.text}" in scope.invalid_names:
        raise AlreadyReported
    scalars = [variants[0] for variants in types.values() if variants[0].scalar.name == node.text]
    if node.text not in types and scalars:
        raise SpecError(node.span, f"'{node.text}' is not a C type; did you mean '{scalars[0]}'?")
    return scope.resolve_name(node, "C type", types)


def _check_c_type(
    scope: SymbolTable, node: ast.CType, nodes: Mapping[str, ast.CType]
) -> tuple[CType, ...]:
    properties = Properties(node.name, node.properties, "ctype", scope.diagnostics)
    scalars = list(
        dict.fromkeys(map(scope.resolve_scalar_type, properties.require_values("format")))
    )
    sign, available = properties.get_optional("sign"), properties.get_optional("available")
    if len(scalars) > 1 and not available:
        raise SpecError(node.name.span, "a type with several formats needs an 'available'")
    if len({type(scalar) for scalar in scalars}) > 1 or not all(s.llvm for s in scalars):
        raise SpecError(node.name.span, "its formats must be all LLVM's floats, or all integers")
    suffix, literal = properties.get_optional("suffix"), properties.get_optional("literal")
    library = properties.get_optional("library")
    is_floating = isinstance(scalars[0], Format)
    for key, is_ignored, reason in (
        ("sign", is_floating, "on a floating type"),
        ("suffix", not is_floating, "on an integer type"),
        ("library", not suffix, "without a 'suffix'"),
        ("excess", "promoted" in properties, "on a type that is 'promoted'"),
    ):
        if is_ignored and key in properties:
            raise SpecError(properties.require_value(key).span, f"'{key}' has no effect {reason}")

    def resolve_type_reference(key: str) -> str | None:
        name = properties.get_optional(key)
        return scope.resolve_name(name, "C type", nodes).name.text if name else None

    return tuple(
        CType(
            name=parse_word(node.name, r"[A-Za-z_]\w{0,30}( [A-Za-z_]\w{0,30}){0,3}"),
            scalar=scalar,
            unsigned=bool(
                sign and parse_choice(sign, "sign", ["signed", "unsigned"]) == "unsigned"
            ),
            rank=parse_integer(properties.require_value("rank"), 0, 999),
            varies=len(scalars) > 1,
            condition=_check_preprocessor_condition(available, scalar) if available else None,
            suffix=parse_word(suffix, _SUFFIX) if suffix else None,
            library=_check_preprocessor_condition(library, scalar) if library and suffix else None,
            literal=parse_word(literal, _SUFFIX) if literal else None,
            promoted=resolve_type_reference("promoted"),
            excess=resolve_type_reference("excess"),
            span=node.span,
        )
        for scalar in scalars
    )


def _check_preprocessor_condition(node: Expression, scalar: Scalar | None = None) -> str:
    """Return `node` as a one-line preprocessor condition.

    Its placeholders are replaced by the width and precision of `scalar`.
    """
    placeholders = {"width": scalar.width} if scalar else {}
    if isinstance(scalar, Format):
        placeholders["precision"] = scalar.precision
    if not isinstance(node, ast.Code):
        raise SpecError(node.span, "expected a preprocessor condition between backticks")
    code = " ".join(node.text.split())
    for name in re.findall(r"\{(\w+)\}", code):
        if name not in placeholders:
            raise SpecError(node.span, format_unknown_name_error("placeholder", name, placeholders))
        code = code.replace(f"{{{name}}}", str(placeholders[name]))
    allowed = re.fullmatch(r"[\w ()!&|<>=*+-]+", code, re.ASCII)
    if not allowed or code.count("(") != code.count(")"):
        raise SpecError(node.span, "expected a preprocessor condition, such as `defined __arm__`")
    return code


def check_dialects(scope: SymbolTable, types: CTypeTable) -> dict[str, Dialect]:
    """Check the `dialect` declarations in `scope`, and return them by name."""
    nodes, dialects = scope.get_declarations_by_name(ast.Dialect), {}
    for name, node in nodes.items():
        with scope.diagnostics.collect_errors():
            dialects[name] = _check_dialect(scope, node, types)
    for target in scope.targets.values():
        if target.dialect and target.dialect not in {*nodes, *scope.invalid_names}:
            scope.diagnostics.add(
                SpecError(target.span, format_unknown_name_error("dialect", target.dialect, nodes))
            )
    return dialects


def _check_dialect(scope: SymbolTable, node: ast.Dialect, types: CTypeTable) -> Dialect:
    properties = Properties(node.name, node.properties, "dialect", scope.diagnostics)
    selected_types = {
        name: variants[0] for name, variants in types.items() if not variants[0].condition
    }
    since, native = {}, {}
    for key in ("types", "native"):
        names = [_split_name_and_details(item)[0] for item in properties.get_all(key)]
        for index, name in enumerate(names):
            if any(other.span.text == name.span.text for other in names[:index]):
                raise SpecError(name.span, f"{name.span.text} is given twice in '{key}'")
    for item in properties.get_all("types"):
        name, details = _split_name_and_details(item)
        formats = {type.scalar.name: type for type in look_up_c_type(scope, name, types)}
        type_name = parse_text(name)
        for detail in details:
            if isinstance(detail, ast.Number):
                since[type_name] = parse_integer(detail, 1, MAX_VERSION)
            else:
                formats = {
                    parse_text(detail): scope.resolve_name(
                        detail, f"format of {type_name}", formats
                    )
                }
        if len(formats) > 1:
            example = f'("{type_name}", {next(iter(formats))})'
            raise SpecError(item.span, f"specify the format of '{type_name}', as in {example}")
        [selected_types[type_name]] = formats.values()
    for item in properties.get_all("native"):
        name, details = _split_name_and_details(item)
        type, *_ = look_up_c_type(scope, name, types)
        if len(details) > 1:
            raise SpecError(details[1].span, "expected one feature")
        is_ignored = not type.excess or type.name not in selected_types
        if is_ignored and node.span.source not in scope.specs.library_sources:
            reason = "is not among the dialect's 'types'" if type.excess else "has no 'excess'"
            raise SpecError(name.span, f"'native' has no effect: {type} {reason}")
        native[parse_text(name)] = parse_word(details[0], r"\+[\w.-]+") if details else None
    return Dialect(
        name=parse_identifier(node.name),
        condition=_check_preprocessor_condition(properties.require_value("detect")),
        types=selected_types,
        since=since,
        native=native,
        cc1=tuple(map(parse_word, properties.get_all("cc1"))),
        gcc=properties.get_optional_word("gcc"),
        span=node.span,
    )


def _split_name_and_details(node: Expression) -> tuple[Expression, list[Expression]]:
    return (
        (node.items[0], node.items[1:])
        if isinstance(node, ast.Tuple) and node.items
        else (node, [])
    )
