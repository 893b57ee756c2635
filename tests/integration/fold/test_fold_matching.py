"""A known bug's folding test fails as expected only with the bug's own result."""

from pathlib import Path

import pytest

from support import create_faulty_llvm, require_llvm
from ulpgen.backends.fold.families import list_fold_families
from ulpgen.backends.fold.known_bugs import find_affected_versions, list_witness_calls
from ulpgen.lit_support.toolchain import find_toolchain
from ulpgen.runner.collectors.fold import collect_fold_findings

BUG = "fold-ldexp-wide-exponent"
ONE = "4607182418800017408"


@pytest.mark.parametrize(
    ("script", "expected_kind", "expected_bug"),
    [
        ("", "wrong-value", BUG),
        (f"s/ret i64 {ONE}/ret i64 {int(ONE) + 1}/", "wrong-value", None),
        (f"s/ret i64 {ONE}/ret i64 poison/", "wrong-value", None),
        ("/ret i64/Q1", "crash", None),
    ],
    ids=["as recorded", "neighbour", "poison", "crash"],
)
def test_known_bug_matches_only_its_recorded_result(
    catalogue, tmp_path, script, expected_kind, expected_bug
):
    tools = find_toolchain(
        str(create_faulty_llvm(tmp_path / "bin", require_llvm("22"), "opt", script))
    )
    [finding] = collect_fold_findings(catalogue, Path(f"fold/known/{BUG}/ldexp.1.ll"), tools)
    assert (finding.kind, finding.known) == (expected_kind, expected_bug)


def test_version_list_is_treated_as_range(catalogue):
    [bug] = (candidate for candidate in catalogue.known if candidate.name == BUG)
    [family] = (
        candidate for candidate in list_fold_families(catalogue) if candidate.name == "ldexp"
    )
    [call] = list_witness_calls(family.subjects, bug)
    assert list(find_affected_versions(call, bug)) == [19, 20, 21, 22]
