"""The backends of each `--emit` output."""

from collections.abc import Iterable

from ulpgen.build_system.jobs import Backend, TestInfo
from ulpspec.model.catalogue import Catalogue
lazy from ulpgen.backends import c, codegen, execute, fold, lit_config, reference, vectors


def get_backends(outputs: Iterable[str]) -> list[Backend]:
    """Return the backends that write `outputs`, each once. Only those are imported."""
    backends: list[Backend] = []
    for output in outputs:
        match output:
            case "llvm":
                backends += (execute, fold, codegen, lit_config)
            case "c":
                backends += (c, lit_config)
            case "reference":
                backends.append(reference)
            case "vectors":
                backends.append(vectors)
    return list(dict.fromkeys(backends))


def list_all_tests(catalogue: Catalogue) -> list[TestInfo]:
    """Return the tests of every backend: operations, target tests, C tests, then compositions."""
    backends: list[Backend] = [vectors, reference, fold, codegen, c, execute, lit_config]
    return [test for backend in backends for test in backend.list_tests(catalogue)]
