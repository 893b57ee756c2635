"""Programs that test intrinsics through their `c` clauses."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

from ulpgen.backends.c.checks import build_intrinsic_checks
from ulpgen.backends.c.configuration import join_with_and, join_with_or, to_c_identifier
from ulpgen.backends.c.kernels import emit_expression_stores, emit_operand_loads
from ulpgen.backends.c.known_bugs import find_blocking_bugs
from ulpgen.backends.c.programs import (
    C_ROUNDING_NAMES,
    CKernel,
    Test,
    generate_program,
    list_required_macros,
    merge_checks,
)
from ulpgen.build_system.jobs import File
from ulpspec.cases import Case
from ulpspec.model.c import CType, CValueType, find_c_types
from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.terms import Apply, walk_subterms
from ulpspec.model.types import Integer, Scalar, Type, TypeParameter, Vector, get_element_type

_PLACEHOLDER = re.compile(r"\{(\w+)(?:\.(\w+))?\}")
_CALL = re.compile(r"(\w+\{\w+\.suffix\})\(([\w, ]*)\)")


def generate_intrinsic_program(
    operations: Sequence[Operation], types: tuple[CType, ...], bugs: tuple[KnownBug, ...]
) -> Iterator[File]:
    """Yield the program that tests `operations`, which belong to one family."""
    first = operations[0].intrinsic
    doc = first.doc if all(op.intrinsic.doc == first.doc for op in operations) else ""
    tests = [build_intrinsic_test(operation, types, bugs) for operation in operations]
    yield generate_program(first.family, doc, first.span, tests)


def list_c_type_choices(operation: Operation, types: Sequence[CType]) -> list[dict[Scalar, CType]]:
    """Return each mapping of the types of `operation` to C `types` that can express it."""
    template = operation.c_expression
    if (
        not template
        or not template.code.strip()
        or not C_ROUNDING_NAMES.keys() & operation.roundings
    ):
        return []
    scalars = list(dict.fromkeys(operation.types + operation.inputs + operation.outputs))
    options = [find_c_types(types, scalar, unsigned=scalar.width == 1) for scalar in scalars]
    candidates = [dict(zip(scalars, choice, strict=True)) for choice in product(*options)]
    return [choice for choice in candidates if format_c_expression(operation, choice, types)]


def format_c_expression(
    operation: Operation, choice: Mapping[Scalar, CType], types: Sequence[CType]
) -> str:
    """Return the C expression for `operation` with the types in `choice`.

    Return "" if those types do not give it the intrinsic's semantics.
    """
    assert operation.c_expression
    code = " ".join(operation.c_expression.code.split())
    if any(type.excess for type in choice.values()) and _count_roundings(operation) > 1:
        return ""
    parameters = map(str, operation.intrinsic.type_parameters)
    scalars = dict(zip(parameters, operation.types, strict=True))
    for match in list(_PLACEHOLDER.finditer(code)):
        type = choice[scalars[match[1]]]
        if match[2] == "unsigned":
            text = next((t.name for t in find_c_types(types, type.scalar, unsigned=True)), None)
        else:
            text = (type.suffix if type.library else None) if match[2] else type.name
        if text is None:
            return ""
        code = code.replace(match[0], text)
    return code


def _count_roundings(operation: Operation) -> int:
    """Return how often `operation` rounds. Excess precision would skip all but the last."""
    terms = walk_subterms(operation.intrinsic.rules[-1].alternatives[0].values[0])
    return sum(isinstance(term, Apply) and term.primitive == "round" for term in terms)


def build_intrinsic_test(
    operation: Operation,
    types: tuple[CType, ...],
    bugs: Iterable[KnownBug],
    witnesses: Iterable[Case] = (),
) -> Test:
    """Return the test of `operation`, with `witnesses` as additional cases."""
    matching_bugs = tuple(bug for bug in bugs if bug.matches_operation([operation.name]))
    return _build_cached_test(operation, types, matching_bugs, tuple(witnesses))


@lru_cache(maxsize=256)
def _build_cached_test(
    operation: Operation,
    types: tuple[CType, ...],
    bugs: tuple[KnownBug, ...],
    witnesses: tuple[Case, ...],
) -> Test:
    """Build the test of `operation`. Cached, because each known bug's program needs it again."""
    assert operation.c_expression
    type_choices, intrinsic = list_c_type_choices(operation, types), operation.intrinsic
    library = ".suffix}" in operation.c_expression.code
    target = join_with_or([f"ON_{to_c_identifier(name)}" for name in intrinsic.targets])
    kernels = [
        CKernel(
            join_with_and([*list_required_macros(choice.values(), library), target]),
            _emit_kernel_lines(operation, choice, format_c_expression(operation, choice, types)),
        )
        for choice in type_choices
    ]
    provider = "C and libm" if library else "C"
    needs = [
        f"{scalar} in {provider}" for scalar, type in type_choices[0].items() if type.condition
    ]
    excess = {scalar for scalar, type in type_choices[0].items() if type.excess}
    return Test(
        name=operation.name,
        doc="",
        span=operation.c_expression.span,
        operations=(operation.name,),
        inputs=operation.inputs,
        outputs=operation.outputs,
        kernels=tuple(kernels),
        needs=", ".join([*needs, *filter(None, [" or ".join(intrinsic.targets)])]),
        checks=merge_checks(build_intrinsic_checks(operation, excess, bugs, witnesses)),
        blocking=find_blocking_bugs([operation], bugs),
        width_check=_build_width_check(operation, type_choices[0]),
    )


def _emit_kernel_lines(
    operation: Operation, choice: Mapping[Scalar, CType], code: str
) -> list[str]:
    def get_c_type(type: Type) -> CValueType:
        return CValueType(
            choice[get_element_type(type)], type.lanes if isinstance(type, Vector) else None
        )

    slots, operands = operation.intrinsic.parameters, map(get_c_type, operation.parameters)
    names = [slot.name for slot in slots]
    lines = emit_operand_loads(zip(names, operands, strict=True))
    unused = [name for name in names if not re.search(rf"\b{name}\b", code)]
    lines += [f"(void){name};" for name in unused]
    return lines + emit_expression_stores(list(map(get_c_type, operation.results)), code)


def _build_width_check(operation: Operation, choice: Mapping[Scalar, CType]) -> str:
    """Return a C condition that is true if the result has another width than in `choice`.

    A function such as `lrint` has one integer result type, which only the compiler knows. Return ""
    for other functions.
    """
    assert operation.c_expression
    intrinsic, code = operation.intrinsic, operation.c_expression.code.strip()
    kind, result = intrinsic.results[0].element, operation.results[0]
    is_unconstrained = isinstance(kind, TypeParameter) and all(
        slot.element != kind for slot in intrinsic.parameters
    )
    if not (is_unconstrained and isinstance(result, Integer) and (call := _CALL.fullmatch(code))):
        return ""
    function, zeros = _PLACEHOLDER.sub("", call[1]), ", ".join("0" for _ in call[2].split(","))
    return f"sizeof {function}({zeros}) != sizeof({choice[result]})"
