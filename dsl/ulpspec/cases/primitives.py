"""The input classes that each primitive in an intrinsic's semantics requires."""

from collections.abc import Iterator, Sequence

from ulpspec.cases import elementary, operands
from ulpspec.cases.operand_domains import ClassifiedInputs
from ulpspec.cases.term_analysis import get_literal_value, list_operand_indices
from ulpspec.model.terms import ELEMENTARY, Apply
from ulpspec.model.types import Format, Integer, Scalar

_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def generate_call_cases(
    call: Apply, inputs: Sequence[Scalar], result: Format | None, effort: float
) -> Iterator[tuple[tuple[int, ...], ClassifiedInputs]]:
    """Yield the indices of the operands that `call` uses, with cases for those operands."""
    indices, name = tuple(list_operand_indices(call)), call.primitive
    match [inputs[index] for index in indices]:
        case [type] if name in _COMPARISONS:
            for bound in map(get_literal_value, call.arguments):
                if bound is not None:
                    yield indices, operands.generate_limit_cases(type, bound)
        case [Format() as type] if name in ("integral", "isinteger", "isodd"):
            yield indices, operands.generate_integer_cases(type, effort * (2 if result else 1))
        case [Format() as type] if ELEMENTARY.get(name) == 1:
            yield indices, elementary.generate_unary_cases(name, type, result or type, 2 * effort)
        case [Format() as type, other] if ELEMENTARY.get(name) == 2:
            yield indices, elementary.generate_binary_cases(
                name, type, other, result or type, 2 * effort
            )
        case [Format() as type, Integer() as power] if name == "scale":
            yield indices, operands.generate_exponent_cases(type, power)
        case [Format() as type, other] if type is other and name == "rem":
            yield indices, operands.generate_remainder_cases(type, 2 * effort)
        case [Format() as type, other] if type is other and name in _COMPARISONS:
            yield tuple(sorted(indices)), operands.generate_neighbour_cases(type, effort)
