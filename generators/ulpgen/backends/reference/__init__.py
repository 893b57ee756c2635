"""ulpref: a Python implementation of every intrinsic, and tests of it against the oracle.

`runtime/` is copied unchanged, and the operations are compiled from their specs. Both deliberately
share no arithmetic with the oracle.
"""

from collections import defaultdict
from collections.abc import Iterator

from ulpgen.backends.reference.expected import generate_expected_values
from ulpgen.backends.reference.package import (
    assign_public_names,
    generate_operations_module,
    generate_package_files,
)
from ulpgen.build_system.jobs import Job, Request, TestInfo, list_operation_names
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation


def plan_jobs(request: Request) -> Iterator[Job]:
    catalogue = request.catalogue
    formats, modules = tuple(catalogue.formats.values()), assign_public_names(catalogue.intrinsics)
    exports = {module: tuple(functions) for module, functions in modules.items()}
    yield Job(generate_package_files, (formats, exports))
    for module, functions in modules.items():
        yield Job(generate_operations_module, (module, functions, formats))

    subjects: dict[str, list[Operation]] = defaultdict(list)
    for operation in catalogue.subjects:
        subjects[operation.intrinsic.name].append(operation)
    for name, operations in subjects.items():
        family = operations[0].intrinsic.family
        yield Job(
            generate_expected_values, (name, operations), list_operation_names(operations), family
        )


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    return iter(())
