"""Case generation supports every expression shape with any mix of user-defined formats."""

from hypothesis import given, settings
from hypothesis import strategies as st

from support import write_spec
from ulpspec.api import load_catalogue
from ulpspec.cases import Size, generate_cases, get_interesting_values
from ulpspec.model.modes import Rounding
from ulpspec.model.types import Format

INTRINSIC_DEFINITIONS = [
    "(a: A) -> R { value round(a) }",
    "(a: A) -> R { value saturate(-a / 4) }",
    "(n: I) -> R { value round(n) }",
    "(n: I) -> R { value round(unsigned(n) / 256) }",
    "(a: A, b: B) -> R { value round(a - 2 * b) }",
    "(a: A, b: B) -> R { value round(a * b) }",
    "(a: A, b: B) -> R { value round(b / a) }",
    "(a: A) -> R { value round(sqrt(a)) }",
    "(a: A, b: B, c: R) -> R { value round(c - a * b) }",
    "(a: A, b: A, c: B) -> R { value round(a * b + c) }",
    "(a: A, b: B) -> R { value round((3 - a * b) / 2) }",
    "(a: A, n: I) -> R { value round(scale(a, n)) }",
    "(a: A, n: I) -> R { value round(a * n + 1) }",
    "(a: A, b: B, c: R) -> R { value round(round(a + b) * c) }",
    "(a: A) -> R { value round(1 / a) }",
    "(a: A, b: A) -> R { value round(rem(a, b)) }",
    "(a: A, b: A) -> i1 { value a < b or a > 0.375 }",
    "(a: A) -> I { when not a <= I.max -> I.max  when isinf(a) -> 0  value integral(a) }",
    "(a: A) -> R { value round(exp10(a)) }",
    "(a: A) -> R { value round(cos(a)) }",
    "(a: A) -> R { value round(log2(a)) }",
    "(a: A, b: B) -> R { value round(atan2(a, b)) }",
    "(a: A, n: I) -> R { value round(pow(a, n)) }",
]


@st.composite
def draw_format_fields(draw):
    exponent = draw(st.sampled_from([2, 3, 4, 5, 8, 11]))
    precision = draw(st.sampled_from([2, 3, 4, 7, 11, 24, 40, 70]))
    specials = draw(st.sampled_from(["ieee", "ieee", "nan", "unsigned_zero", "none"]))
    bias = draw(st.sampled_from([(1 << exponent - 1) - 1] * 3 + [0, 1 << exponent]))
    return f"exponent {exponent} precision {precision} specials {specials} bias {bias}"


def is_canonical(type, bits):
    if not 0 <= bits < 1 << type.width:
        return False
    return (
        not isinstance(type, Format) or type.from_rank(type.to_rank(bits)) == bits & ~type.sign_bit
    )


@settings(max_examples=6)
@given(
    draw_format_fields(),
    draw_format_fields(),
    draw_format_fields(),
    st.sampled_from([1, 2, 7, 32, 200]),
)
def test_every_shape_has_valid_cases_in_any_formats(tmp_path_factory, a, b, result, width):
    lines = [f"format {name} {{ {text} }}" for name, text in (("fa", a), ("fb", b), ("fr", result))]
    types = {"A": "fa", "B": "fb", "R": "fr", "I": f"i{width}"}
    for index, definition in enumerate(INTRINSIC_DEFINITIONS):
        type_parameters = ", ".join(
            f"{name} in [{type}]" for name, type in types.items() if name in definition
        )
        lines.append(f"intrinsic mine{index}<{type_parameters}>{definition}")
    catalogue = load_catalogue([write_spec(tmp_path_factory.mktemp("spec"), "\n".join(lines))])
    assert len(catalogue.subjects) == len(INTRINSIC_DEFINITIONS)
    for operation in catalogue.subjects:
        for size in (Size.SAMPLE, Size.DEFAULT):
            cases = generate_cases(operation, Rounding.UPWARD, size)
            assert cases
            assert all(all(map(is_canonical, operation.inputs, case.operands)) for case in cases)
        for type in operation.inputs:
            assert all(is_canonical(type, bits) for bits in get_interesting_values(type))
