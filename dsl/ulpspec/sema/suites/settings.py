"""Checks the properties that tests inherit from their suite and may override."""

from collections.abc import Iterable
from typing import NamedTuple

from ulpspec.model.modes import Denormals
from ulpspec.model.suites import OLDEST_LLVM
from ulpspec.model.targets import Target
from ulpspec.model.types import Format
from ulpspec.sema.macro_expansion import evaluate_matrix_filter
from ulpspec.sema.properties import Properties, parse_choice, parse_integer, parse_text, parse_word
from ulpspec.sema.suites.expectations import SELECTORS
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, is_name, list_items

_CLAUSES = ["test", "let", "return", "store", "ir", "case", "expect", "strict", "execute"]

# LLVM takes any string as an attribute's key, and ignores one that it does not know.
_ATTRIBUTES = ["minsize", "optsize", "noinline", "noimplicitfloat", "optnone", "vscale_range"]
_STRING_ATTRIBUTES = [
    *(
        f"{what}-fp-math"
        for what in ("no-infs", "no-nans", "no-signed-zeros", "unsafe", "approx-func")
    ),
    *("no-trapping-math", "less-precise-fpmad", "use-soft-float", "reciprocal-estimates"),
    *("frame-pointer", "min-legal-vector-width", "prefer-vector-width"),
    *("amdgpu-ieee", "amdgpu-dx10-clamp", "amdgpu-flat-work-group-size", "amdgpu-waves-per-eu"),
    *("aarch64_pstate_sm_enabled", "aarch64_pstate_sm_compatible"),
]
_CONVENTIONS = [
    *("fastcc", "coldcc", "tailcc", "swiftcc", "preserve_mostcc", "preserve_allcc", "ghccc"),
    *(f"amdgpu_{stage}" for stage in ("kernel", "gfx", "ps", "vs", "gs", "cs", "hs", "es", "ls")),
    *("arm_apcscc", "arm_aapcscc", "arm_aapcs_vfpcc", "aarch64_vector_pcs", "riscv_vector_cc"),
    *("x86_vectorcallcc", "x86_regcallcc", "x86_fastcallcc", "x86_stdcallcc", "win64cc"),
    *("x86_64_sysvcc", "ptx_kernel", "ptx_device", "spir_kernel", "spir_func"),
]
MAX_ADDRESS_SPACE = (1 << 24) - 1


class SuiteSettings(NamedTuple):
    """The effective properties of a suite or a test."""

    targets: tuple[Target, ...] = ()
    selectors: tuple[str, ...] = ()
    target_selectors: tuple[tuple[Target, tuple[str, ...]], ...] = ()
    """The selectors in brackets after a target's name."""
    convention: str | None = None
    address_space: int = 0
    denormals: tuple[tuple[Format | None, Denormals], ...] = ()
    attributes: tuple[str, ...] = ()
    options: tuple[str, ...] = ()
    since: int = OLDEST_LLVM
    strict: bool = False
    execute: bool = False
    key_spans: tuple[tuple[str, Span], ...] = ()
    """The source location of each property that is in force, by key."""

    def get_selectors(self, target: Target) -> tuple[str, ...]:
        """Return the instruction selectors to test on `target`."""
        return dict(self.target_selectors).get(target) or self.selectors or target.selectors


def check_settings(
    scope: SymbolTable, owner: ast.Suite | ast.Test, base: SuiteSettings
) -> SuiteSettings:
    """Return `base` overridden by the properties of `owner`, a suite or a test."""
    nodes = [clause for clause in owner.clauses if isinstance(clause, ast.Property)]
    keyword = "suite" if isinstance(owner, ast.Suite) else "test"
    properties = Properties(owner.name, nodes, keyword, scope.diagnostics, _CLAUSES)
    if properties.has_unknown_key:
        raise AlreadyReported
    for key in sorted(properties.values.keys() & _CLAUSES):
        raise SpecError(
            properties.require_values(key)[0].span,
            f"'{key}' is incomplete, or not valid in this block",
        )

    def get_property_values(key: str) -> list[Expression]:
        return [item for node in properties.get_all(key) for item in list_items(node)]

    if "targets" in properties:
        names = [
            node.subject if isinstance(node, ast.Index) else node
            for node in get_property_values("targets")
        ]
        selectors_by_target = {
            target: _parse_selectors(node.items)
            for node in get_property_values("targets")
            if isinstance(node, ast.Index)
            for target in scope.resolve_targets([node.subject])
        }
        base = base._replace(
            targets=scope.resolve_targets(names),
            target_selectors=tuple(selectors_by_target.items()),
        )
    if "isel" in properties:
        base = base._replace(selectors=_parse_selectors(get_property_values("isel")))
    if node := properties.get_optional("convention"):
        base = base._replace(convention=parse_calling_convention(node))
    if node := properties.get_optional("addrspace"):
        base = base._replace(address_space=parse_integer(node, 0, MAX_ADDRESS_SPACE))
    if "denormals" in properties:
        base = base._replace(
            denormals=_parse_denormal_modes(get_property_values("denormals"), scope)
        )
    if "attributes" in properties:
        base = base._replace(
            attributes=tuple(map(_parse_attribute, get_property_values("attributes")))
        )
    if "options" in properties:
        options = (
            parse_word(node, r"-[A-Za-z-][\w.+=,-]*") for node in get_property_values("options")
        )
        base = base._replace(options=tuple(options))
    if node := properties.get_optional("since"):
        base = base._replace(since=max(parse_integer(node, 1, 99), OLDEST_LLVM))
    return base._replace(
        strict=_evaluate_switch(owner, "strict", base.strict),
        execute=_evaluate_switch(owner, "execute", base.execute),
        key_spans=tuple((dict(base.key_spans) | {n.key.text: n.key.span for n in nodes}).items()),
    )


def is_enabled(switch: ast.Switch) -> bool:
    """Return whether a `strict` or `execute` clause, with its columns substituted, applies."""
    for node in switch.condition.walk() if switch.condition else ():
        if is_name(node, "llvm", "isel"):
            message = f"'{switch.text}' can depend on the row's columns, but not on '{node.text}'"
            raise SpecError(node.span, message)
    return not switch.condition or evaluate_matrix_filter(switch.condition)


def _evaluate_switch(owner: ast.Suite | ast.Test, name: str, inherited: bool) -> bool:
    values = [is_enabled(c) for c in owner.clauses if isinstance(c, ast.Switch) and c.text == name]
    return any(values) if values else inherited


def parse_calling_convention(node: Expression) -> str | None:
    """Return the calling convention that `node` names, or None for the default."""
    convention = parse_choice(node, "calling convention", ["ccc", *_CONVENTIONS])
    return None if convention == "ccc" else convention


def _parse_selectors(nodes: Iterable[Expression]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(parse_choice(node, "selector", SELECTORS) for node in nodes))


def _parse_denormal_modes(
    nodes: Iterable[Expression], scope: SymbolTable
) -> tuple[tuple[Format | None, Denormals], ...]:
    modes: dict[Format | None, Denormals] = {}
    for node in nodes:
        format = None
        if isinstance(node, ast.Index):
            if len(node.items) != 1 or not is_name(node.items[0], "float"):
                raise SpecError(
                    node.span, "LLVM has a mode for every type, and one for float alone"
                )
            format, node = scope.resolve_name(node.items[0], "type", scope.formats), node.subject
        if format in modes:
            raise SpecError(node.span, f"duplicate denormal mode for {format or 'all types'}")
        modes[format] = parse_choice(node, "denormal mode", Denormals)
    return tuple(modes.items())


def _parse_attribute(node: Expression) -> str:
    if (
        isinstance(node, ast.Call)
        and is_name(node.callee, "vscale_range")
        and len(node.arguments) == 2
    ):
        return f"vscale_range({','.join(str(parse_integer(n, 1, 1024)) for n in node.arguments)})"
    key, equals, value = parse_text(node).partition("=")
    if key in _STRING_ATTRIBUTES:
        parse_word(node, r"[\w-]+(=[\w,:!-]+)?")
        if key.endswith("-math") and value not in ("true", "false"):
            raise SpecError(node.span, f'write "{key}=true" or "{key}=false"')
        return f'"{key}"="{value}"' if equals else f'"{key}"'
    if parse_text(node) not in _ATTRIBUTES[:-1]:
        valid_names = [*_ATTRIBUTES[:-1], "vscale_range(1, 16)", *_STRING_ATTRIBUTES]
        raise SpecError(node.span, format_unknown_name_error("attribute", key, valid_names))
    return "noinline optnone" if key == "optnone" else key
