"""The oracle's values, as data files for the reference's own tests."""

from collections.abc import Iterator, Sequence

from ulpgen.build_system.jobs import File
from ulpgen.emit.case_tables import build_case_table
from ulpspec.cases import Size
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Denormals, Environment, Tininess
from ulpspec.model.types import Scalar, count_hex_digits


def generate_expected_values(name: str, operations: Sequence[Operation]) -> Iterator[File]:
    """Yield the file of oracle results for the `operations` of the intrinsic `name`."""
    parts = [f"# What the oracle gives for {name} ({operations[0].intrinsic.span}).\n"]
    for operation in operations:
        line = (
            f"{_make_hex_format(operation.inputs)} : {_make_hex_format(operation.outputs)} %02X\n"
        )
        for environment in _list_environments(operation):
            parts.append(f"\n[{' '.join([operation.name, *environment])}]\n")
            for case, (best, *_) in build_case_table(operation, environment, Size.SMALL):
                parts.append(line % (*case.operands, *best.values, best.flags))
    yield File(f"reference/expected/{name}.txt", "".join(parts))


def _make_hex_format(types: Sequence[Scalar]) -> str:
    return " ".join(f"%0{count_hex_digits(type)}X" for type in types)


def _list_environments(operation: Operation) -> Iterator[Environment]:
    """Yield every rounding mode, the first also with the other tininess rule and flushing."""
    yield from map(Environment, operation.vector_roundings)
    if operation.intrinsic.arithmetic:
        first = operation.roundings[0]
        yield Environment(first, Tininess.BEFORE, denormal_inputs=Denormals.POSITIVE_ZERO)
        yield Environment(first, denormal_outputs=Denormals.PRESERVE_SIGN)
