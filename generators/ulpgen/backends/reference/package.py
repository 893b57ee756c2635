"""The files of the ulpref package."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath

lazy import black
lazy from black.mode import TargetVersion

from ulpgen.backends.reference.functions import compile_intrinsic, group_formats
from ulpgen.backends.reference.names import (
    RUNTIME_MODULES,
    RUNTIME_NAMES,
    Namespace,
    make_identifier,
)
from ulpgen.build_system.jobs import File
from ulpgen.emit.templates import render_template
from ulpspec.model.intrinsics import Intrinsic
from ulpspec.model.types import Format

LINE_LENGTH = 100
_RUNTIME = Path(__file__).with_name("runtime")
_PACKAGE = "reference/ulpref"


def assign_public_names(intrinsics: Sequence[Intrinsic]) -> dict[str, dict[str, Intrinsic]]:
    """Return `intrinsics` by module and function name, with one module per spec file."""
    namespace, overloads = Namespace(), Counter(intrinsic.name for intrinsic in intrinsics)

    def qualify_name(intrinsic: Intrinsic) -> str:
        lanes = max(slot.lanes or 0 for slot in intrinsic.parameters + intrinsic.results)
        return intrinsic.name + (f".v{lanes}" if lanes and overloads[intrinsic.name] > 1 else "")

    # A name that is an identifier already goes first, so that `a.b` never takes that of `a_b`.
    by_priority = sorted(
        intrinsics, key=lambda candidate: make_identifier(qualify_name(candidate)) != candidate.name
    )
    names = {
        intrinsic: namespace.allocate_name(qualify_name(intrinsic)) for intrinsic in by_priority
    }
    modules: dict[str, dict[str, Intrinsic]] = {}
    for intrinsic in intrinsics:
        module = make_identifier(PurePosixPath(intrinsic.span.source.name).stem.lower())
        modules.setdefault(module, {})[names[intrinsic]] = intrinsic
    return dict(sorted(modules.items()))


def generate_package_files(
    formats: Sequence[Format], exports: Mapping[str, Sequence[str]]
) -> Iterator[File]:
    """Yield every file of the package except the operation modules."""
    for path in sorted(_RUNTIME.rglob("*.py")):
        name = path.relative_to(_RUNTIME).as_posix()
        yield File(f"{_PACKAGE}/runtime/{name}", path.read_text(encoding="utf-8"))
    constants = render_template(
        "backends/reference/formats.py.j2", formats=formats, groups=group_formats(formats)
    )
    yield File(f"{_PACKAGE}/formats.py", constants)
    init = render_template(
        "backends/reference/init.py.j2", exports=exports, naturally=_sort_naturally
    )
    yield File(f"{_PACKAGE}/__init__.py", _format_with_black(init))
    yield File(f"{_PACKAGE}/operations/__init__.py", '"""One module for each spec file."""\n')
    yield File(f"{_PACKAGE}/py.typed", "")
    for name in ("test_ulpref.py", "pyproject.toml"):
        yield File(
            f"reference/{name}",
            render_template(f"backends/reference/{name}.j2", line_length=LINE_LENGTH),
        )


def generate_operations_module(
    module: str, functions: Mapping[str, Intrinsic], formats: Sequence[Format]
) -> Iterator[File]:
    """Yield the file of `module`, which defines `functions`."""
    parts = [
        text
        for name, definition in functions.items()
        for text in compile_intrinsic(name, definition, formats)
    ]
    code = "\n\n".join(map(_format_with_black, parts))
    identifiers = set(re.findall(r"(?<![\w.])\w+", re.sub(r'(?s)""".*?"""|".*?"', "", code)))
    imports = {"..": ["formats"], "..runtime": RUNTIME_MODULES}
    imports |= {f"..runtime.{source}": names for source, names in RUNTIME_NAMES.items()}
    header = render_template(
        "backends/reference/operations.py.j2",
        sources=sorted({intrinsic.span.source.name for intrinsic in functions.values()}),
        vectors="Sequence" in identifiers,
        imports={
            source: [n for n in names if n in identifiers] for source, names in imports.items()
        },
    )
    yield File(f"{_PACKAGE}/operations/{module}.py", f"{_format_with_black(header)}\n\n{code}")


def _sort_naturally(names: Iterable[str]) -> list[str]:
    """Return `names` sorted with `exp2` before `exp10`, as import sorters do."""
    return sorted(names, key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(9), name))


def _format_with_black(code: str) -> str:
    """Return `code` formatted by black, which runs only if a line is too long.

    The templates are otherwise in black's style, which saves most of its run time.
    """
    if max(map(len, code.splitlines())) <= LINE_LENGTH:
        return code

    mode = black.Mode({TargetVersion.PY311}, LINE_LENGTH)
    return black.format_str(code, mode=mode)
