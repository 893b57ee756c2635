"""Finds spec files, follows their imports, and returns their declarations."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from typing import Any

from ulpspec.support import limits
from ulpspec.support.cache import compute_digest, is_cached, read_cache_entry, write_cache_entry
from ulpspec.support.diagnostics import (
    Diagnostics,
    InputError,
    SpecError,
    format_unknown_name_error,
)
from ulpspec.support.source import Source, Span
from ulpspec.syntax import ast
from ulpspec.syntax.ast import NODE_CLASSES, Node, create_node, is_name, select_nodes
lazy from ulpspec.syntax.parser import parse

_PACKAGE_DIRECTORY = Path(__file__).resolve().parent.parent
SHIPPED_SPECS_DIRECTORY = (
    _PACKAGE_DIRECTORY / "specs"
    if (_PACKAGE_DIRECTORY / "specs").is_dir()
    else _PACKAGE_DIRECTORY.parent.parent / "specs"
)
"""The catalogue: inside the package in a wheel, beside `dsl/` in a checkout."""
_SEMANTIC_DECLARATION_CLASSES = (
    ast.Format,
    ast.Types,
    ast.Fragment,
    ast.Intrinsic,
    ast.Target,
    ast.Group,
    ast.Known,
)


@dataclass
class Specs:
    """The parsed declarations and source files of one run."""

    declarations: list[Node] = field(default_factory=list)
    sources: list[Source] = field(default_factory=list)
    input_sources: set[Source] = field(default_factory=set)
    """The files that the user named, as opposed to those that were only imported."""
    library_sources: set[Source] = field(default_factory=set)
    """The catalogue's files, where the user did not name them. Other files may redefine names."""
    catalogue: set[Source] = field(default_factory=set)
    """The catalogue's files, whether or not the user named them."""
    diagnostics: Diagnostics = field(default_factory=Diagnostics)

    def add_source(
        self, source: Source, nodes: Iterable[Node], is_input: bool, in_catalogue: bool
    ) -> None:
        """Add `source` and its declarations `nodes`, omitting imports."""
        self.sources.append(source)
        self.declarations += (node for node in nodes if not isinstance(node, ast.Import))
        if is_input:
            self.input_sources.add(source)
        if in_catalogue:
            self.catalogue.add(source)
        if in_catalogue and not is_input:
            self.library_sources.add(source)

    def get_test_names(self) -> list[str]:
        """Return the test names as written, with placeholders unexpanded."""
        nodes = (n for n in self.declarations if not isinstance(n, _SEMANTIC_DECLARATION_CLASSES))
        return [node.name.text for node in select_nodes(nodes, ast.Declaration)]

    def hash_semantic_declarations(self) -> str:
        """Return a hash of everything that explicit results and known bugs are verified against."""
        nodes = (
            node for node in self.declarations if isinstance(node, _SEMANTIC_DECLARATION_CLASSES)
        )
        texts = [(node.span.text, node.span.source in self.library_sources) for node in nodes]
        return compute_digest(repr((texts, self.get_test_names())))


DeclarationFilter = Callable[[type[Node], str], bool]
"""Whether a declaration is needed, given its node class and name."""


def _accept_any_declaration(node_class: type[Node], name: str) -> bool:
    return True


def read_specs(
    paths: Sequence[Path], is_needed: DeclarationFilter = _accept_any_declaration
) -> Specs:
    """Parse the files and directories in `paths`, or the shipped catalogue if it is empty.

    Omit the declarations that `is_needed` rejects.
    """
    return _SpecLoader(paths or [SHIPPED_SPECS_DIRECTORY], is_needed).specs


def find_uncached_files(paths: Sequence[Path]) -> list[Path]:
    """Return the spec files under `paths` that have no entry in the parse cache."""
    return [
        file
        for path in paths or [SHIPPED_SPECS_DIRECTORY]
        for file in _find_spec_files(path)
        if not is_cached(file)
    ]


def warm_parse_cache(path: Path) -> None:
    """Parse `path` into the cache; this may run in another process.

    Errors are ignored here, because `read_specs` reports them.
    """
    diagnostics = Diagnostics()
    _parse_declarations(
        _read_source(path, "", diagnostics), diagnostics, lambda node_class, name: False
    )


def restore_specs(files: Iterable[tuple[Source, bool, bool]]) -> Specs:
    """Return the specs in `files`, which an earlier run saved together with all their imports."""
    specs = Specs()
    for source, is_input, in_catalogue in files:
        specs.add_source(
            source, _parse_declarations(source, specs.diagnostics), is_input, in_catalogue
        )
    return specs


class _SpecLoader:
    def __init__(self, paths: Sequence[Path], is_needed: DeclarationFilter) -> None:
        self.specs, self.is_needed = Specs(), is_needed
        input_files = {file.resolve(): file for path in paths for file in _find_spec_files(path)}
        if not input_files:
            raise InputError(f"{paths[0]}: the directory contains no .ulp file")
        ancestors = dict.fromkeys(directory for file in input_files for directory in file.parents)
        self.catalogue = next(filter(_is_catalogue, ancestors), SHIPPED_SPECS_DIRECTORY)
        self.roots = [self.catalogue, *(path.resolve() for path in paths if path.is_dir())]
        self.input_files = input_files
        self.files: dict[Path, tuple[Source, list[Node]]] = {}
        # A file in one of the catalogue's subdirectories depends on the rest of it.
        self.needs_catalogue = any(self.catalogue in file.parent.parents for file in input_files)
        self.imports: dict[Path, list[Path]] = {}
        for file in input_files.values():
            self.load_file(file, ())
        if self.needs_catalogue:
            self.load_file(self.catalogue / "catalogue.ulp", ())
        catalogue_inputs = input_files.keys() & self.find_reachable_files(
            (self.catalogue / "catalogue.ulp").resolve()
        )
        # The order of declarations, and so of output, must not depend on how files were reached.
        for path, (source, nodes) in sorted(self.files.items(), key=lambda file: file[1][0].name):
            is_library = path not in input_files and path.is_relative_to(self.catalogue)
            self.specs.add_source(
                source, nodes, path in input_files, is_library or path in catalogue_inputs
            )

    def find_reachable_files(self, root: Path) -> set[Path]:
        """Return `root` and the files that it imports, directly or transitively."""
        reachable, pending = {root}, [root]
        while pending:
            imported = set(self.imports.get(pending.pop(), ())) - reachable
            reachable |= imported
            pending += imported
        return reachable

    def load_file(self, path: Path, importers: tuple[Path, ...]) -> None:
        resolved_path = path.resolve()
        if resolved_path in self.files:
            return
        root = next(
            (root for root in self.roots if resolved_path.is_relative_to(root)),
            resolved_path.parent,
        )
        name = re.sub(r"[^\w ./+-]", "_", resolved_path.relative_to(root).as_posix())
        source = _read_source(
            self.input_files.get(resolved_path, path), name, self.specs.diagnostics
        )
        nodes = _parse_declarations(source, self.specs.diagnostics, self.is_needed)
        self.files[resolved_path] = source, nodes
        for node in nodes:
            if isinstance(node, ast.Import):
                with self.specs.diagnostics.collect_errors():
                    self.resolve_import(node.what, path, (*importers, resolved_path))

    def resolve_import(
        self, import_target: ast.Text, importer: Path, importers: tuple[Path, ...]
    ) -> None:
        if is_name(import_target, "catalogue"):
            self.needs_catalogue = True
            return
        if isinstance(import_target, ast.Name):
            raise SpecError(import_target.span, 'write `import catalogue` or `import "file.ulp"`')
        if len(importers) > limits.NESTING:
            raise SpecError(
                import_target.span,
                f"import depth {len(importers)} exceeds the limit of {limits.NESTING}",
            )
        target = importer.parent / import_target.text
        try:
            files = _find_spec_files(target)
        except InputError, OSError:
            sibling_names = sorted(file.name for file in importer.parent.glob("*.ulp"))
            close_matches = get_close_matches(import_target.text, sibling_names, n=1, cutoff=0.8)
            raise SpecError(
                import_target.span,
                format_unknown_name_error("file", import_target.text, close_matches),
            ) from None
        self.imports.setdefault(importers[-1], []).extend(file.resolve() for file in files)
        for file in files:
            if file.resolve() in importers:
                cycle = [*importers[importers.index(file.resolve()) :], file]
                raise SpecError(
                    import_target.span, f"import cycle: {' -> '.join(p.name for p in cycle)}"
                )
            self.load_file(file, importers)


def _read_source(path: Path, name: str, diagnostics: Diagnostics) -> Source:
    """Read `path`. If it is too large or not UTF-8, report that and return an empty source."""
    try:
        if path.stat().st_size <= limits.FILE_BYTES:
            return Source(path, name, path.read_text("utf-8-sig"))
        valid_prefix, message = "", f"file size exceeds the limit of {limits.FILE_BYTES:,} bytes"
    except UnicodeDecodeError as error:
        valid_prefix = error.object[: error.start].decode()
        message = f"invalid UTF-8 byte {error.object[error.start]:#04x}; save the file as UTF-8"
    span = Span(Source(path, name, valid_prefix), len(valid_prefix), len(valid_prefix))
    diagnostics.add(SpecError(span, message))
    return Source(path, name, "")


def _find_spec_files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such file or directory")
    # Editors leave hidden copies and lock files beside the edited file.
    spec_files = (file for file in path.rglob("*.ulp") if file.is_file())
    return sorted(file for file in spec_files if not _is_hidden_path(file.relative_to(path).parts))


def _is_hidden_path(parts: Iterable[str]) -> bool:
    return any(part.startswith(".") for part in parts)


def _is_catalogue(directory: Path) -> bool:
    return (directory / "catalogue.ulp").is_file() and (directory / "formats.ulp").is_file()


def _parse_declarations(
    source: Source, diagnostics: Diagnostics, is_needed: DeclarationFilter = _accept_any_declaration
) -> list[Node]:
    version = _compute_parser_version() + compute_digest(source.text)
    if (trees := read_cache_entry(source.path, version)) is None:
        trees = parse(source, diagnostics)
        if all(tree[0] != "Broken" for tree in trees):
            write_cache_entry(source.path, version, trees)

    def build_node(tree: list[Any]) -> Node:
        kind, start, end, fields = tree
        for key, value in fields.items():
            if value and type(value) is list:
                fields[key] = (
                    build_node(value) if type(value[0]) is str else list(map(build_node, value))
                )
        # Span(...) would add a call in Python for every node.
        return create_node(NODE_CLASSES[kind], tuple.__new__(Span, (source, start, end)), fields)

    def get_declaration_name(fields: dict[str, Any]) -> str:
        return str(fields["name"][3].get("text")) if fields.get("name") else ""

    return [
        build_node(t)
        for t in trees
        if t[0] in ("Import", "Broken") or is_needed(NODE_CLASSES[t[0]], get_declaration_name(t[3]))
    ]


@cache
def _compute_parser_version() -> str:
    directory = Path(__file__).parent
    files = [*sorted(directory.glob("*.tx")), directory / "parser.py"]
    return compute_digest(b"".join(file.read_bytes() for file in files))
