"""Finds an operation by its name, such as `fadd.f32` or `sitofp.v4bf16.v4i24`."""

import re
from collections.abc import Iterable

from ulpspec.model.intrinsics import Intrinsic, Operation
from ulpspec.model.types import Integer, Scalar, TypeParameter
from ulpspec.oracle.interpreter import evaluate_type_condition
from ulpspec.support import limits


def instantiate_intrinsic(
    intrinsic: Intrinsic, types: tuple[Scalar, ...], lanes: int | None = None
) -> Operation | None:
    """Return the operation of `intrinsic` for `types` and `lanes`, or None if undeclared."""
    parameters, constraint = intrinsic.type_parameters, intrinsic.constraint
    is_valid = (
        len(types) == len(parameters)
        and all(map(TypeParameter.accepts_type, parameters, types))
        and (not constraint or evaluate_type_condition(constraint, parameters, types))
        and (not lanes or (intrinsic.lanewise and lanes <= limits.LANES))
    )
    return intrinsic.get_operation(types, lanes) if is_valid else None


def find_operation(intrinsics: Iterable[Intrinsic], name: str) -> Operation | None:
    """Return the operation of one of `intrinsics` that is called `name`, or None."""
    for intrinsic in intrinsics:
        if name.startswith(intrinsic.name):
            suffixes = re.findall(r"\.(?:v(\d{1,3})(?=\D))?(\w+)", name[len(intrinsic.name) :])
            types = map(
                _parse_type_suffix, intrinsic.type_parameters, (suffix for _, suffix in suffixes)
            )
            lanes = int(suffixes[0][0] or 0) if suffixes and intrinsic.lanewise else 0
            operation = instantiate_intrinsic(intrinsic, tuple(filter(None, types)), lanes or None)
            if operation and operation.name == name:
                return operation
    return None


def _parse_type_suffix(parameter: TypeParameter, suffix: str) -> Scalar | None:
    if re.fullmatch(r"i[1-9]\d{0,3}", suffix) and int(suffix[1:]) <= limits.INTEGER_BITS:
        return Integer(int(suffix[1:]))
    return next((type for type in parameter.members if type.suffix == suffix), None)
