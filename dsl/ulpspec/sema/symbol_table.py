"""The symbol table: the names that a run's specs declare, and the types that they denote."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.targets import Target
from ulpspec.model.types import Format, Integer, Scalar, Type, TypeParameter, Vector
from ulpspec.sema.formats import check_format
from ulpspec.sema.macro_expansion import inline_fragments
from ulpspec.sema.properties import parse_integer
from ulpspec.support import limits
from ulpspec.support.diagnostics import AlreadyReported, SpecError, format_unknown_name_error
from ulpspec.support.source import Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import Expression, Node, get_text, is_name, list_items, select_nodes
from ulpspec.syntax.loader import Specs


class Definition(NamedTuple):
    """A declared name and its location."""

    kind: str
    """The grammar rule of the declaration, such as `Format`."""
    name: str
    span: Span
    """The span of the name."""


def _list_names(kind: str, nodes: Iterable[Node]) -> list[Definition]:
    names = (node.name for node in select_nodes(nodes, ast.Declaration))
    return [Definition(kind, text, name.span) for name in names if (text := get_text(name))]


class SymbolTable:
    """The declarations of all files of a run, by name.

    It is populated as declarations are checked, in the order formats, targets, intrinsics, known
    bugs, tests.
    """

    def __init__(self, specs: Specs, confirmed: bool = False) -> None:
        self.specs, self.diagnostics, self._confirmed = specs, specs.diagnostics, confirmed
        self._resolved_declarations: dict[Span, list[Node]] = {}
        """By span, the matrix rows of each deduplicated declaration that are in effect."""
        self.invalid_names = {node.text for node in self.get_declarations(ast.Broken)}
        """Names whose declarations have errors. A use of one reports no further error."""
        intrinsics = self.get_declarations(ast.Intrinsic)
        user_intrinsic_names = {
            node.name.text for node in intrinsics if node.span.source not in specs.catalogue
        }
        self.fragments = {
            name: node
            for name, node in self.get_declarations_by_name(ast.Fragment).items()
            if not (name in user_intrinsic_names and node.span.source in specs.library_sources)
        }
        self.type_sets = self.get_declarations_by_name(ast.Types)
        self._catalogue_fragments = self._index_catalogue_declarations(ast.Fragment)
        self._catalogue_type_sets = self._index_catalogue_declarations(ast.Types)
        self._subsets: dict[ast.Types, TypeParameter] = {}
        self.format_nodes = self.get_declarations_by_name(ast.Format)
        self.formats: dict[str, Format] = {}
        self.targets: dict[str, Target] = {}
        self.groups: dict[str, tuple[Target, ...]] = {}
        self.intrinsics: dict[str, list[Intrinsic]] = {}
        self.known: tuple[KnownBug, ...] = ()
        for name, node in self.format_nodes.items():
            self.invalid_names.add(name)
            with self.diagnostics.collect_errors():
                self.add_format(node)
        for type_set in self.type_sets.values():
            with self.diagnostics.collect_errors():
                self.resolve_type_parameter(type_set.name.text, type_set.name)

    def add_format(self, node: ast.Format) -> None:
        """Check the `format` declaration `node` and register its format."""
        format = check_format(node, self.diagnostics)
        for other in self.formats.values():
            if other.suffix == format.suffix:
                raise SpecError(
                    node.name.span, f"suffix '{other.suffix}' is already used by {other}"
                )
        for name in node.sets:
            self.resolve_name(name, "set of types", self.type_sets)
        self.formats[format.name] = format
        self.invalid_names.remove(format.name)

    def get_declarations[N: Node](self, *node_classes: type[N]) -> list[N]:
        """Return the declarations that are instances of one of `node_classes`."""
        return select_nodes(self.specs.declarations, *node_classes)

    def _index_catalogue_declarations[N: ast.Declaration](
        self, node_class: type[N]
    ) -> dict[str, N]:
        nodes = self.get_declarations(node_class)
        return {node.name.text: node for node in nodes if node.span.source in self.specs.catalogue}

    def needs_verification(self, span: Span) -> bool:
        """Return whether to verify the explicit result or known bug at `span` with the oracle.

        Those of the catalogue are verified when it is an input, not on every import.
        """
        return not (self._confirmed or span.source in self.specs.library_sources)

    def is_in_input_source(self, span: Span) -> bool:
        """Return whether `span` is in an input file, one that the user selected for generation."""
        return span.source in self.specs.input_sources

    def get_declarations_by_name[N: ast.Declaration](self, *node_classes: type[N]) -> dict[str, N]:
        """Return the declarations of `node_classes` by name. A user's overrides an import."""
        return self.deduplicate_declarations(
            (node.name.text, node) for node in self.get_declarations(*node_classes)
        )

    def deduplicate_declarations[N: ast.Declaration](
        self, pairs: Iterable[tuple[str, N]]
    ) -> dict[str, N]:
        """Return the (name, node) `pairs` as a dictionary, and report duplicate names.

        A user's declaration overrides an imported catalogue's without an error.
        """
        nodes_by_name: dict[str, N] = {}
        for name, node in pairs:
            self._resolved_declarations[node.span] = []
            if (other := nodes_by_name.setdefault(name, node)) is node:
                continue
            is_previous_imported, is_current_imported = (
                n.span.source in self.specs.library_sources for n in (other, node)
            )
            if is_previous_imported == is_current_imported:
                location = f"{other.span.source.path}:{other.span.line}"
                message = f"'{node.name.text}' is already defined, at {location}"
                self.diagnostics.add(SpecError(node.name.span, message))
            elif is_previous_imported:
                nodes_by_name[name] = node
        for node in nodes_by_name.values():
            self._resolved_declarations[node.span].append(node)
        return nodes_by_name

    def list_definitions(self) -> tuple[Definition, ...]:
        """Return the declared names, omitting overridden and duplicate declarations.

        A declaration yields one name per matrix row. A test, or a declaration that was not
        expanded, yields its name as written.
        """
        definitions: list[Definition] = []
        for declaration in self.specs.declarations:
            nodes = self._resolved_declarations.get(declaration.span, [declaration])
            definitions += _list_names(type(declaration).__name__, nodes)
            if nodes and isinstance(declaration, ast.Suite):
                definitions += _list_names("Test", declaration.clauses)
        return tuple(definitions)

    def resolve_name[Value](
        self, node: Expression, description: str, table: Mapping[str, Value]
    ) -> Value:
        """Return the entry of `table` that `node` names, or raise an error with `description`."""
        if not isinstance(node, (ast.Name, ast.String)):
            raise SpecError(node.span, f"expected the name of a {description}")
        if node.text in table:
            return table[node.text]
        if node.text in self.invalid_names:
            raise AlreadyReported
        message = format_unknown_name_error(description, node.text, table)
        if not self.format_nodes.keys() & {"float", "half"}:
            message += " (`import catalogue` provides the standard definitions)"
        raise SpecError(node.span, message)

    def expand_fragments(self, node: Expression) -> Expression:
        """Return `node` with every fragment call inlined."""
        return inline_fragments(
            node,
            lambda name: self._find_definition(name, self.fragments, self._catalogue_fragments),
        )

    def _find_definition[N: Node](
        self, name: Expression, definitions: Mapping[str, N], catalogue_definitions: Mapping[str, N]
    ) -> N | None:
        """Return the fragment or type set that `name` refers to in its file, or None.

        A user's declarations do not shadow the names used in the imported catalogue.
        """
        if not isinstance(name, ast.Name):
            return None
        if name.span.source in self.specs.library_sources:
            return catalogue_definitions.get(name.text)
        return definitions.get(name.text)

    def resolve_scalar_type(self, node: Expression) -> Scalar:
        """Return the integer type or format that `node` names."""
        if isinstance(node, ast.Name) and (width := re.fullmatch(r"i(\d{1,9})", node.text)):
            if not 1 <= int(width[1]) <= limits.INTEGER_BITS:
                raise SpecError(node.span, f"an integer has 1 to {limits.INTEGER_BITS} bits")
            return Integer(int(width[1]))
        for format in self.formats.values():
            if is_name(node, format.suffix) and node.text not in self.formats:
                raise SpecError(node.span, f"unknown type '{node.text}'; did you mean '{format}'?")
        return self.resolve_name(node, "type", self.formats)

    def resolve_type(self, node: Expression) -> Type:
        """Return the scalar or vector type that `node` denotes."""
        if isinstance(node, ast.VectorType):
            return Vector(
                parse_integer(node.lanes, 1, limits.LANES), self.resolve_scalar_type(node.element)
            )
        return self.resolve_scalar_type(node)

    def resolve_type_parameter(
        self, name: str, node: Expression, active: tuple[str, ...] = ()
    ) -> TypeParameter:
        """Return a type parameter `name` over `node`: a type, a type set or a list of those."""
        members: list[Scalar] = []
        any_integer = False
        for item in list_items(node):
            if is_name(item, "iN"):
                any_integer = True
            elif isinstance(item, ast.Name) and (
                declaration := self._find_definition(
                    item, self.type_sets, self._catalogue_type_sets
                )
            ):
                if item.text in active or len(active) > limits.NESTING:
                    raise SpecError(
                        item.span,
                        f"'{item.text}' is recursive or exceeds the depth limit"
                        f" of {limits.NESTING}",
                    )
                if not (subset := self._subsets.get(declaration)):
                    inner = ast.List(item.span, items=[*declaration.members])
                    subset = self.resolve_type_parameter(name, inner, (*active, item.text))
                    self._subsets[declaration] = subset
                members += subset.members
                members += (
                    format
                    for format in self.formats.values()
                    if any(s.text == item.text for s in self.format_nodes[format.name].sets)
                )
                any_integer |= subset.any_integer
            else:
                if isinstance(item, ast.Name) and not re.fullmatch(r"i\d+|b?f\d+", item.text):
                    self.resolve_name(item, "type", {**self.type_sets, **self.formats})
                members.append(self.resolve_scalar_type(item))
        if not members:
            raise SpecError(node.span, "expected at least one type")
        return TypeParameter(name, tuple(dict.fromkeys(members)), any_integer)

    def resolve_targets(self, nodes: Iterable[Expression]) -> tuple[Target, ...]:
        """Return the distinct targets of `nodes`, which name targets or groups."""
        table = {name: (target,) for name, target in self.targets.items()} | self.groups
        resolved = (target for node in nodes for target in self.resolve_name(node, "target", table))
        return tuple(dict.fromkeys(resolved))
