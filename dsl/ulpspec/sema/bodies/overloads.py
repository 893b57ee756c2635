"""The intrinsics and types that a body can name, and the options in a call's brackets."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ulpspec.model.bodies import FastMath
from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.modes import IEEE_ROUNDINGS, Exceptions, Rounding
from ulpspec.model.types import Format, Integer, Scalar, Type, Vector
from ulpspec.sema.properties import parse_integer
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support import limits
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, get_text, is_name

_ROUNDINGS = [*IEEE_ROUNDINGS, "dynamic"]


class CallOptions(NamedTuple):
    """The types, fast-math flags and modes in the brackets of a call."""

    types: tuple[Type, ...] = ()
    fast_math: tuple[FastMath, ...] = ()
    rounding: ast.Name | None = None
    exceptions: ast.Name | None = None

    @property
    def static_rounding(self) -> Rounding | None:
        """The explicit rounding mode, or None if it is absent or `dynamic`."""
        mode = self.rounding
        return Rounding(mode.text) if mode and mode.text != "dynamic" else None


class OverloadTable:
    """The intrinsics and formats that a body can refer to."""

    def __init__(
        self,
        intrinsics: Iterable[Intrinsic],
        formats: Mapping[str, Format],
        invalid_names: Collection[str] = (),
    ) -> None:
        self.formats, self.invalid_names = formats, invalid_names
        self.overloads: dict[str, list[Intrinsic]] = {}
        """Intrinsics keyed by name and by operator."""
        self.inferred: dict[object, Operation] = {}
        """Cached results of overload resolution, as the rows of a matrix repeat their calls."""
        for intrinsic in intrinsics:
            for name in filter(None, (intrinsic.name, intrinsic.operator)):
                self.overloads.setdefault(name, []).append(intrinsic)

    @classmethod
    def from_symbol_table(cls, scope: SymbolTable) -> OverloadTable:
        """Return a table of all intrinsics and formats in `scope`."""
        intrinsics = (
            intrinsic for overloads in scope.intrinsics.values() for intrinsic in overloads
        )
        return cls(intrinsics, scope.formats, scope.invalid_names)

    def get_overloads(
        self, name: str, error_node: Node, extra_suggestions: Iterable[str] = ()
    ) -> list[Intrinsic]:
        """Return the overloads of `name`, or raise an error at `error_node` if it is unknown."""
        if name in self.overloads:
            return self.overloads[name]
        if name in self.invalid_names or name.rpartition(".")[0] in self.invalid_names:
            raise AlreadyReported
        message = format_unknown_name_error(
            "intrinsic", name, [*self.overloads, *extra_suggestions]
        )
        if not self.overloads:
            message += " (`import catalogue` provides the standard definitions)"
        raise SpecError(error_node.span, message)

    def resolve_type(self, node: Expression, aliases: Mapping[str, Scalar]) -> Type | None:
        """Return the type that `node` denotes, or None if it is not a type."""
        if isinstance(node, ast.VectorType):
            element = self.resolve_type(node.element, aliases)
            if element is None or isinstance(element, Vector):
                raise SpecError(node.element.span, "expected a scalar type, such as float or i32")
            return Vector(parse_integer(node.lanes, 1, limits.LANES), element)
        if not isinstance(node, ast.Name):
            return None
        return (
            _parse_integer_type(node.text) or aliases.get(node.text) or self.formats.get(node.text)
        )

    def parse_options(
        self, nodes: Sequence[Expression], aliases: Mapping[str, Scalar]
    ) -> CallOptions:
        """Return the options in `nodes`.

        Nested lists are flattened, so that a matrix can supply any number of options.
        """
        if not nodes:
            return CallOptions()
        types: list[Type] = []
        flags: set[str] = set()
        modes: dict[str, ast.Name] = {}
        for node in _flatten_lists(nodes):
            if type := self.resolve_type(node, aliases):
                types.append(type)
            elif is_name(node, *FastMath, "fast"):
                flags.update(FastMath if node.text == "fast" else [node.text])
            elif is_name(node, *_ROUNDINGS, *Exceptions):
                mode_kind = "rounding" if node.text in _ROUNDINGS else "exceptions"
                if modes.setdefault(mode_kind, node) is not node:
                    raise SpecError(
                        node.span, f"'{node.text}' conflicts with '{modes[mode_kind].text}'"
                    )
            elif is_name(node, *self.invalid_names):
                raise AlreadyReported
            elif suffix_matches := [f for f in self.formats.values() if is_name(node, f.suffix)]:
                raise SpecError(
                    node.span,
                    f"unknown type '{get_text(node)}'; did you mean '{suffix_matches[0]}'?",
                )
            else:
                valid_names = [*FastMath, "fast", *_ROUNDINGS, *Exceptions, *self.formats]
                raise SpecError(
                    node.span,
                    format_unknown_name_error("type, flag or mode", node.span.text, valid_names),
                )
        fast_math = tuple(flag for flag in FastMath if flag in flags) if flags else ()
        return CallOptions(tuple(types), fast_math, **modes)


@lru_cache(maxsize=1024)
def _parse_integer_type(name: str) -> Integer | None:
    is_valid = re.fullmatch(r"i[1-9]\d{0,3}", name) and int(name[1:]) <= limits.INTEGER_BITS
    return Integer(int(name[1:])) if is_valid else None


def _flatten_lists(nodes: Sequence[Expression]) -> Iterable[Expression]:
    for node in nodes:
        yield from _flatten_lists(node.items) if isinstance(node, (ast.List, ast.Tuple)) else [node]
