"""Errors in `fold` declarations."""

import pytest

from support import write_spec
from ulpgen.backends.fold.families import list_fold_families
from ulpgen.backends.fold.selection import select_calls
from ulpspec.api import load_catalogue
from ulpspec.support.diagnostics import SpecErrors

VALID_CLAUSES = {"intrinsics": "fadd", "form": "plain", "llvm": "22", "when": "true"}
ERROR_CASES = [
    ({"intrinsics": "fadd, fmull"}, "fmull", "did you mean 'fmul'?"),
    ({"intrinsics": "fneg", "form": "constrained"}, "fneg", "fneg has no constrained form"),
    ({"intrinsics": "x86.sse.max.ss", "lanes": "2"}, "x86.sse.max.ss", "no vector form"),
    ({"form": "strict"}, "strict", "expected plain or constrained"),
    ({"llvm": "new"}, "new", "expected an integer"),
    ({"when": "isnan(c)"}, "c", "unknown name 'c'"),
    ({"when": "a + b"}, "a + b", "expected a condition"),
    ({"keeps": "exceptions == strcit"}, "strcit", "did you mean 'strict'?"),
    ({"maybe": "raises(inexat)"}, "inexat", "did you mean 'inexact'?"),
    ({"when": "T in [half, flaot]"}, "flaot", "did you mean 'float'?"),
    ({"lanes": "1"}, "1", "from 2 to 8"),
    ({"pass": "gvn"}, "gvn", "expected instsimplify or instcombine"),
    ({"when": None}, "rule12", "needs a 'when'"),
]
EXPANSION = "intrinsic mine<T in floats>(a: T) -> T { llvm plain as fcmp.olt(a, a)  value a }"


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """The errors of all `ERROR_CASES` and of `EXPANSION`, from a single load."""
    rules = []
    for index, (overrides, _, _) in enumerate(ERROR_CASES):
        lines = "\n".join(
            f"{key} {value}" for key, value in (VALID_CLAUSES | overrides).items() if value
        )
        rules.append(f"fold rule{index} {{\n{lines}\n}}")
    with pytest.raises(SpecErrors) as raised:
        load_catalogue(
            [write_spec(tmp_path_factory.mktemp("rules"), "\n".join([*rules, EXPANSION]))]
        )
    assert len(raised.value.errors) == len(ERROR_CASES) + 1
    return raised.value.errors


@pytest.mark.parametrize("index", range(len(ERROR_CASES)))
def test_invalid_rule_reports_span_and_message(errors, index):
    _, span_text, message = ERROR_CASES[index]
    assert errors[index].span.text == span_text
    assert message in errors[index].message


def test_an_expansion_of_the_wrong_type_is_an_error(errors):
    assert errors[-1].message == "the expansion returns i1, but mine.f16 returns half"


def test_every_shipped_form_has_a_rule_for_both_versions(catalogue):
    for operation in catalogue.subjects:
        for form in operation.intrinsic.forms:
            rules = catalogue.folding.find_applicable_rules([operation.intrinsic], form)
            assert {19, 22} <= {n for rule in rules for n in rule.versions}, operation


def test_lanes_apply_to_a_rule_for_one_member_of_a_family(tmp_path):
    spec = """
    intrinsic "mine.{k}"<T in [float]>(a: T) -> T for k in [x, y, z] { llvm plain  value -a }
    fold only_y { intrinsics mine.y  form plain  llvm 22  when true  lanes 3 }"""
    [family] = list_fold_families(load_catalogue([write_spec(tmp_path, spec)]))
    calls = select_calls(family.subjects, family.rules)
    assert {call.operation.name for call in calls if len(call.lanes) == 3} == {"mine.y.f32"}
