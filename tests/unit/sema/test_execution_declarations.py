"""The declarations that configure execution: compositions, targets and known bugs."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import write_spec
from ulpgen.backends.execute.cases import format_value_set
from ulpgen.runner.mismatches import parse_value_set, slice_body
from ulpspec.api import load_catalogue
from ulpspec.model.known_bugs import TestConfiguration
from ulpspec.model.modes import Environment, Rounding
from ulpspec.oracle.bodies import make_body_oracle
from ulpspec.oracle.columns import evaluate_columns
from ulpspec.oracle.instantiation import find_operation
from ulpspec.oracle.literals import encode_literal_lanes
from ulpspec.oracle.results import ValueSet
from ulpspec.sema.composition_expansion import expand_compositions
from ulpspec.sema.conditions import build_named_values, compile_bug_predicate
from ulpspec.support.diagnostics import InputError

BUG = 'known "b" {{ stage codegen  kind wrong_value  rule "r"  fault llvm  {} }}'


def load_compositions(tmp_path, text):
    rules = load_catalogue([write_spec(tmp_path, text)]).compositions.rules
    return {
        composition.name: composition for rule in rules for composition in expand_compositions(rule)
    }


def test_ill_typed_matrix_rows_are_omitted(tmp_path):
    rule = """compose two(x: A) for A in [half, float], f in [fpext, fptrunc], B in [half, double] {
      value -f[B](x)  inputs 1, 0x1p100, -inf }"""
    compositions_by_name = load_compositions(tmp_path, rule)
    assert list(compositions_by_name) == [
        "two.half.fpext.double",
        "two.float.fpext.double",
        "two.float.fptrunc.half",
    ]
    assert compositions_by_name["two.half.fpext.double"].rows() == ((0x3C00,), (0xFC00,))


def test_like_clause_imports_hard_cases(tmp_path):
    rule = """compose r(x: double) {
      value fptrunc[half](fptrunc[float](x))  inputs 1  like fptrunc[half](x) }"""
    (twice,) = load_compositions(tmp_path, rule).values()
    once = load_compositions(tmp_path, "compose r(x: double) { value fptrunc[half](x) }")["r"]
    a, b = make_body_oracle(twice.body), make_body_oracle(once.body)
    assert any(a(row) != b(row) for row in twice.rows())


def test_shipped_rules_expand_only_for_user_intrinsic(tmp_path):
    user_spec = """intrinsic own<T in floats>(a: T) -> T {
      rounding none  llvm plain "fabs.{T}"  value abs(a) }"""
    compositions_by_name = load_compositions(tmp_path, user_spec)
    assert "nested.own.own.float" in compositions_by_name
    assert all(".own" in name for name in compositions_by_name)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("compose r(x: float) { value fabss(x) }", "did you mean 'fabs'"),
        ("compose r(x: float) for f in [fabs, fnge] { value f(x) }", "did you mean 'fneg'"),
        ("compose r(x: flaot) { value -x }", "expected a type"),
        ("compose r(x: float) { value x }", "expected operations"),
        ("compose r(x: float) { value -x  inputs snna }", "did you mean 'snan'"),
        ("compose r(x: float) { value -x  like fabss(x) }", "did you mean 'fabs'"),
        ("compose r(x: float) { inputs 1 }", "needs a 'value'"),
        ("list a = 1, a\ncompose r(x: float) { value -x  inputs a }", "'a' is recursive"),
        (
            "compose r(x: float) for a in edges, b in edges, c in edges { value x + a }",
            "matrix row count .* exceeds the limit",
        ),
        ("compose r(x: float) { value canonicalize(x)  form strict }", "'form strict' yields no"),
        ("compose r(v: <2 x float>) { value -v  lanes 4 }", "'lanes 4' yields no kernel"),
        ("compose r(x: float) { value -x  like fabs(-x) }", "'like' applies to no row"),
        ("compose r(x: float) { value -x  targets gfx900 }", "gfx900 has no runner"),
        ('scalar "lrond.*"', "matches no operation"),
        ('target t like armv7 { cflags "-I%t" }', "not allowed"),
        ("target t like armv7 { nans odd }", "unknown NaN behaviour"),
        (BUG.format('operations "fad.*"'), "unknown operation or test"),
        (BUG.format('operations "fadd.*"  when isnan(c)'), "unknown name 'c'"),
        (BUG.format('operations "fadd.*"  when rounding == up'), "unknown rounding"),
        (BUG.format('operations "fadd.*"  symptom observd == 0'), "did you mean 'observed'"),
        (
            BUG.format('operations "fadd.*"  when isnan(a)  witness fadd.f32(1, 2)'),
            "does not satisfy",
        ),
        (BUG.format('operations "fadd.*"  witness fsub.f32(1, 2)'), "none of the bug's operations"),
        (BUG.format('operations "fadd.*"  witness fadd.f32(1)'), "takes 2 operands"),
    ],
)
def test_invalid_declaration_reports_error(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load_compositions(tmp_path, text)


def test_custom_runner_disables_native_execution(tmp_path):
    spec = 'target board like x86_64 { runner "ssh" }\ntarget same like x86_64 { cpu "k8" }'
    targets = load_catalogue([write_spec(tmp_path, spec)]).targets
    assert (targets["board"].native, targets["same"].native) == ((), ("x86_64",))


def test_cflags_may_contain_paths(tmp_path):
    spec = write_spec(tmp_path, 'target t like armv7 { cflags "--sysroot=/opt/a b", "-B", "/opt" }')
    assert load_catalogue([spec]).targets["t"].cflags == ("--sysroot=/opt/a b", "-B", "/opt")


def test_composition_witnesses_satisfy_their_conditions(catalogue):
    rules = {rule.name: rule for rule in catalogue.compositions.rules}
    checked_count = 0
    for bug in (bug for bug in catalogue.known if bug.witness):
        name = bug.witness.callee.text
        if not find_operation(catalogue.intrinsics, name) and (
            rule := rules.get(name.split(".")[0])
        ):
            composition = next(
                candidate for candidate in expand_compositions(rule) if candidate.name == name
            )
            body, checked_count = composition.body, checked_count + 1
            types = [argument.type for argument in body.arguments]
            operands = sum(map(encode_literal_lanes, bug.witness.arguments, types), ())
            assert len(operands) == len(body.inputs), bug.name
            if bug.condition and bug.matches_operation([name]):
                values = build_named_values(zip(body.names, types, strict=False), body.outputs[:1])
                configurations = [
                    TestConfiguration(bug.stages[0], 22, rounding=mode) for mode in Rounding
                ]
                assert any(
                    compile_bug_predicate(
                        bug, bug.condition, values, composition.types, configuration
                    )((*operands, expected.lanes[0].bounds[0], expected.required_flags))
                    for configuration in configurations
                    for expected in [
                        make_body_oracle(
                            body, Environment(configuration.rounding), bool(bug.strict)
                        )(operands)
                    ]
                ), bug.name
    assert checked_count


def test_every_observable_bug_has_an_executed_witness(catalogue):
    """A bug without an executed witness could never be reported as fixed."""
    rules = {rule.name for rule in catalogue.compositions.rules}
    tests = {operation.name for operation in catalogue.subjects}
    tests |= {
        f"{s.name}.{statement.name}" for s in catalogue.c.suites for statement in s.statements
    }
    for bug in catalogue.known:
        if bug.witness:
            name = bug.witness.callee.text
            assert name in tests or name.partition(".")[0] in rules, bug.name
        else:
            assert bug.name.startswith("clang-") and not bug.targets, "only Clang's IR may lack one"


@pytest.fixture(scope="module")
def bodies(catalogue):
    names = ("select_bits", "nested_parts", "literal_strict", "class_of_scaled")
    rules = (rule for rule in catalogue.compositions.rules if rule.name in names)
    return [composition.body for rule in rules for composition in expand_compositions(rule)]


@settings(max_examples=200)
@given(st.data())
def test_columns_tables_and_slices_agree_with_the_body_oracle(bodies, data):
    body, strict = data.draw(st.sampled_from(bodies)), data.draw(st.booleans())
    patterns = (st.integers(0, (1 << type.width) - 1) for type in body.inputs)
    row = data.draw(st.tuples(*patterns))
    environment = Environment(data.draw(st.sampled_from([Rounding.NEAREST, Rounding.DOWNWARD])))
    expected = make_body_oracle(body, environment, strict)(row)
    columns = evaluate_columns(body, [row], environment, strict)
    for index, (type, (lane,), allowed) in enumerate(
        zip(body.outputs, columns.results, expected.lanes, strict=True)
    ):
        if not lane:
            assert allowed == ValueSet.from_type(type, allows_poison=lane is None)
        else:
            assert sorted(lane) == list(allowed.iterate_patterns())
            assert parse_value_set(type, format_value_set(type, allowed).strip()) == allowed
        assert make_body_oracle(slice_body(body, index), environment, strict)(row).lanes == (
            allowed,
        )
    assert columns.flags == [(expected.required_flags, expected.possible_flags)] * strict
