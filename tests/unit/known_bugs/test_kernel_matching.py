"""A known bug explains a kernel's result only if its own wrong value or flags lead to it."""

import json

import pytest

from support import write_spec
from ulpgen.backends.execute import generate_shared_files
from ulpgen.backends.execute.compositions import build_composition_test_groups
from ulpgen.emit.driver_files import make_execution_target
from ulpgen.runner.kernel_matching import KernelMatcher
from ulpgen.runner.mismatches import parse_mismatch
from ulpspec.api import load_catalogue
from ulpspec.model.known_bugs import Stage

SPEC = """
compose scaled(x: float, y: float) { form plain, strict  value (x + y) * 4 }
compose chained(x: float, y: float) { value (x + y) * y - x }
compose chosen(p: i1, x: float, y: float) { value if p then x / y else y }
compose pair(x: float, y: float) { value (x + y, x / y) }
compose rooted(x: float, y: float) { value fabs(sqrt(x)) + y }
compose negated(x: float, y: float) { value -(x - y) }
compose saturated(x: float, y: float) { form strict  value (x + y) * 0x1p126 }
"""
ENTRY = 'known "{}" {{ operations "{}"  stage codegen  rule "LangRef: exact"  fault llvm  {} }}'
BUGS = [
    ("sum", "fadd.f32", "kind wrong_value  when a == 1  llvm 19, 22  symptom observed == b * 3"),
    ("product", "fmul.f32", "kind wrong_value  when a == 6 and b == 2  symptom ulps == 1"),
    ("quotient", "fdiv.f32", "kind wrong_value  when a == 5  symptom true"),
    ("root", "sqrt.f32", "kind wrong_value  when a == 4  symptom ulps <= 1000"),
    ("difference", "fsub.f32", "kind wrong_value  when isinf(a)  symptom issnan(observed)"),
    ("flag", "fmul.f32", "kind wrong_flags  when a == 6  adds divbyzero"),
]
ONE, TWO, THREE, FOUR, FIVE = "3F800000", "40000000", "40400000", "40800000", "40A00000"


@pytest.fixture(scope="module")
def match_case(tmp_path_factory):
    text = SPEC + "\n".join(ENTRY.format(*bug) for bug in BUGS)
    catalogue = load_catalogue([write_spec(tmp_path_factory.mktemp("spec"), text)])
    bugs = [bug for bug in catalogue.known if bug.name in {name for name, _, _ in BUGS}]
    rules = {rule.name: rule for rule in catalogue.compositions.rules}

    def find_matching_bug_name(rule, case, observed, flags=None, llvm=22):
        """`case` is a table line. The kernel is strict if `flags` is given."""
        kernels = (trial.kernels[0] for trial in build_composition_test_groups(rules[rule]))
        kernel = next(candidate for candidate in kernels if candidate.strict == (flags is not None))
        mismatch = parse_mismatch(
            f"tonearest|0|{observed}|{flags or ''}|{case}", kernel.body, False
        )
        target = make_execution_target(catalogue.targets["x86_64"])
        bug = KernelMatcher(bugs, kernel, Stage.CODEGEN, llvm, target).match_mismatch(mismatch)
        return bug and bug.name

    return find_matching_bug_name


@pytest.mark.parametrize(
    ("observed", "expected_bug"),
    [("41C00000", "sum"), ("41C00001", None), ("C1C00000", None), ("40C00000", None)],
    ids=["6 * 4", "neighbour", "sign", "the step's own value"],
)
def test_wrong_intermediate_value_must_produce_observed_result(match_case, observed, expected_bug):
    assert match_case("scaled", f"{ONE} {TWO} 41400000", observed) == expected_bug


@pytest.mark.parametrize(
    ("observed", "expected_bug"),
    [("41300000", "sum"), ("41300001", "sum"), ("412FFFFF", "sum"), ("41300002", None)],
)
def test_second_bug_applies_to_wrong_value_of_first(match_case, observed, expected_bug):
    assert match_case("chained", f"{ONE} {TWO} {FIVE}", observed) == expected_bug


def test_arbitrary_value_matches_only_dependent_result(match_case):
    assert match_case("chosen", f"01 {FIVE} {ONE} {FIVE}", "12345678") == "quotient"
    assert match_case("chosen", f"00 {FIVE} {ONE} {ONE}", "12345678") is None


def test_symptom_too_large_to_enumerate_still_matches(match_case):
    assert match_case("rooted", f"{FOUR} {TWO} {FOUR}", "40800123") == "root"


def test_nan_class_propagates_with_any_payload(match_case):
    case = f"7F800000 {ONE} FF800000"
    assert match_case("negated", case, "7F812345") == "difference"
    assert match_case("negated", case, "7FC12345") is None
    assert match_case("negated", case, ONE) is None


def test_every_wrong_output_must_match_a_known_bug(match_case):
    case = f"{ONE} {TWO} {THREE} 3F000000"
    assert match_case("pair", case, "40C00000 3F000000") == "sum"
    assert match_case("pair", case, "40C00000 3F000001") is None


@pytest.mark.parametrize(
    ("observed", "flags", "expected_bug"),
    [
        ("41C00000", "", "sum"),
        ("41C00000", "Z", "sum"),
        ("41C00000", "I", None),
        ("41400000", "Z", None),
        ("41400000", "X", None),
    ],
    ids=["value", "second bug", "unrelated flag", "second bug without the first", "flag alone"],
)
def test_wrong_value_entry_does_not_match_unrelated_flag(match_case, observed, flags, expected_bug):
    assert match_case("scaled", f"{ONE} {TWO} 41400000 -", observed, flags) == expected_bug


def test_flags_caused_by_wrong_intermediate_value_match(match_case):
    assert match_case("saturated", f"{ONE} {TWO} 7F400000 -", "7F800000", "OX") == "sum"


@pytest.mark.parametrize("llvm", range(18, 24))
def test_version_list_is_treated_as_range(match_case, llvm):
    bug = match_case("scaled", f"{ONE} {TWO} 41400000", "41C00000", llvm=llvm)
    assert bug == ("sum" if 19 <= llvm <= 22 else None)


def test_version_list_is_expanded_to_range_for_lit(catalogue):
    [bug] = (
        candidate for candidate in catalogue.known if candidate.name == "fma-bfloat-rounds-twice"
    )
    files = dict(generate_shared_files([bug], (), deep=False))
    [entry] = json.loads(files["llvm/execute/Inputs/known.json"])
    assert entry["versions"] == [19, 20, 21, 22]
