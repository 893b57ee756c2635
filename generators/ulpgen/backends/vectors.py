"""Test vectors in Berkeley TestFloat's line format."""

from collections.abc import Iterator
from functools import partial

from ulpgen.build_system.jobs import File, Job, Request, TestInfo, list_operation_names
from ulpgen.emit.case_tables import build_case_table
from ulpspec.cases import Size, generate_cases
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import ALL_FLAGS, Environment, Rounding, Tininess
from ulpspec.model.types import count_hex_digits


def plan_jobs(request: Request) -> Iterator[Job]:
    size = Size.DEEP if request.deep else Size.DEFAULT
    for operation in request.catalogue.subjects:
        arguments = (operation, request.tininess, size)
        yield Job(
            generate_vector_files,
            arguments,
            list_operation_names([operation]),
            operation.intrinsic.family,
        )


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    for operation in catalogue.subjects:
        aliases, span = list_operation_names([operation]), operation.intrinsic.span
        yield TestInfo(operation.name, aliases, span, partial(_count_vectors, operation))


def _count_vectors(operation: Operation) -> int:
    sets = list_vector_sets(operation, Size.DEFAULT)
    return sum(len(generate_cases(operation, rounding, size)) for rounding, size in sets)


def list_vector_sets(operation: Operation, size: Size) -> Iterator[tuple[Rounding, Size]]:
    """Yield the rounding mode and size of each vector file of `operation`.

    Few FPUs round to odd, so that mode gets only a sample unless `size` is deep.
    """
    for rounding in operation.vector_roundings:
        is_full_size = rounding in operation.roundings or size is Size.DEEP
        yield rounding, size if is_full_size else Size.SAMPLE


def generate_vector_files(operation: Operation, tininess: Tininess, size: Size) -> Iterator[File]:
    """Yield one vector file per rounding mode of `operation`."""
    fields = [f"%0{count_hex_digits(type)}X" for type in operation.inputs + operation.outputs]
    line_formats = [" ".join([*fields, f"{flags:02X}\n"]) for flags in range(ALL_FLAGS + 1)]
    for rounding, set_size in list_vector_sets(operation, size):
        rows = build_case_table(operation, Environment(rounding, tininess), set_size)
        lines = [
            line_formats[outcomes[0].flags] % (case.operands + outcomes[0].values)
            for case, outcomes in rows
        ]
        yield File(f"vectors/{operation.name}.{rounding}.txt", "".join(lines))
