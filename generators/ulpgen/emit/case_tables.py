"""Tables of cases and their outcomes, from which every generator takes expected values."""

from functools import lru_cache, partial
from typing import NamedTuple

from ulpspec.cases import Case, Size, generate_cases
from ulpspec.model.intrinsics import Operation
from ulpspec.model.modes import Environment
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Outcome


class Row(NamedTuple):
    """A test case and its outcomes, the preferred one first."""

    case: Case
    outcomes: tuple[Outcome, ...]


@lru_cache(maxsize=512)
def build_case_table(operation: Operation, environment: Environment, size: Size) -> tuple[Row, ...]:
    """Return the cases of `operation` with their outcomes in `environment`.

    The result is cached, because the jobs of one group request the same tables.
    """
    cases = generate_cases(operation, environment.rounding, size)
    outcomes = map(make_oracle(operation, environment), [case.operands for case in cases])
    return tuple(map(_make_row, zip(cases, outcomes, strict=True)))


_make_row = partial(tuple.__new__, Row)  # much faster than calling Row
