"""A formula on a page parses back to the term that it was formatted from."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ulpgen.site.formulas import format_alternative, format_condition, format_signature, format_term
from ulpspec.api import load_catalogue
from ulpspec.model.terms import Apply


def make_template_strategy(template, *parts):
    return st.tuples(*parts).map(lambda arguments: template.format(*arguments))


numeric_expressions = st.recursive(
    st.sampled_from(["a", "b", "2", "0.375", "0x1p-200", "inf", "f.max", "round(0.1)"]),
    lambda inner: make_template_strategy("({} {} {})", inner, st.sampled_from("+-*"), inner)
    | make_template_strategy("(-{})", inner)
    | make_template_strategy(
        "{}({})", st.sampled_from(["abs", "round[g]", "integral[upward]"]), inner
    )
    | make_template_strategy("(if isnan(a) then {} else {})", inner, inner),
    max_leaves=5,
)
boolean_expressions = st.recursive(
    make_template_strategy("({} < {})", numeric_expressions, numeric_expressions),
    lambda inner: make_template_strategy("({} {} {})", inner, st.sampled_from(["and", "or"]), inner)
    | make_template_strategy("(not {})", inner),
    max_leaves=3,
)


def parse_condition_term(directory, text):
    (directory / "one.ulp").write_text(
        "format f { exponent 8  precision 8 }\nformat g { exponent 5  precision 3 }\n"
        f"intrinsic one(a: f, b: f) -> f {{ cover none  when {text} -> a  value b }}"
    )
    return load_catalogue([directory / "one.ulp"]).intrinsics[0].rules[0].condition


def normalize_term(term, parent_primitive=None):
    """Return a form of `term` that is independent of the load and of `and`/`or` grouping."""
    if not isinstance(term, Apply):
        return [repr(term)]
    parts = [
        part for argument in term.arguments for part in normalize_term(argument, term.primitive)
    ]
    if term.primitive == parent_primitive in ("and", "or"):
        return parts
    return [(term.primitive, str(term.kind), term.rounding, parts)]


@settings(max_examples=60)
@given(boolean_expressions)
def test_formulas_round_trip(tmp_path_factory, text):
    directory = tmp_path_factory.mktemp("formula")
    term = parse_condition_term(directory, text)
    assert normalize_term(parse_condition_term(directory, format_term(term))) == normalize_term(
        term
    )


@pytest.mark.parametrize("text", ["round[f](a / 0.1) < 0x1p-200", "round[g](3e-90) > 1.5"])
def test_literals_are_exact(tmp_path, text):
    assert format_term(parse_condition_term(tmp_path, text)) == text


@pytest.mark.parametrize(
    ("name", "declared", "first", "last"),
    [
        ("fcmp.ugt", "(a: T, b: T) -> i1", "issnan(a) or issnan(b)", "not a <= b"),
        ("floor", "(a: T) -> T", "true", "round(integral[downward](a))"),
        ("fptoui.sat", "(a: T) -> I", "isnan(a) or a < 0", "integral[towardzero](a)"),
        (
            "x86.sse.max.ss",
            "(a: <4 x float>, b: <4 x float>) -> <4 x float>",
            "isnan(a[0]) or isnan(b[0])",
            "[if a[0] > b[0] then a[0] else b[0], a[1], a[2], a[3]]",
        ),
    ],
)
def test_tables_and_fragments_are_expanded(catalogue, name, declared, first, last):
    intrinsic = next(candidate for candidate in catalogue.intrinsics if candidate.name == name)
    assert format_signature(intrinsic) == name + declared
    assert format_condition(intrinsic.rules[0], intrinsic) == first
    assert format_alternative(intrinsic.rules[-1].alternatives[0], intrinsic) == last
