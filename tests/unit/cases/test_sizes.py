"""Sizes, `cover`, budgets and determinism."""

import os
import re
import sys

import pytest

from support import ROOT, gen, run_command, write_spec
from ulpspec.api import load_catalogue, load_operation
from ulpspec.cases import CLASSES, Size, generate_cases
from ulpspec.cases.specials import QUIET, SIGNALLING, get_value_category
from ulpspec.model.modes import DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW, Rounding
from ulpspec.oracle.operations import make_oracle

CORE_OPERATION_PATTERN = re.compile(
    r"(fadd|fmul|fdiv|sqrt|fma|fptrunc|[su]itofp)(\.(f16|f32|f64|f128|i32|i64))+"
)


@pytest.fixture(scope="module")
def operations(catalogue):
    return {operation.name: operation for operation in catalogue.subjects}


def get_case_operands(operation, size, rounding=Rounding.NEAREST):
    return [case.operands for case in generate_cases(operation, rounding, size)]


def test_each_size_includes_explicit_cases_and_smaller_sizes(catalogue):
    for operation in catalogue.subjects[::13]:
        rounding = operation.roundings[-1]
        explicit = {case.operands for case in operation.cases if rounding in case.roundings}
        small, sample, default = (
            get_case_operands(operation, size, rounding) for size in list(Size)[:3]
        )
        assert explicit <= set(small) <= set(sample) <= set(default), operation
        assert len(set(default)) == len(default)
        assert len(small) <= 24 + len(explicit) and len(sample) <= 96 + len(explicit)


def test_core_operation_case_count_is_within_budget(operations):
    counts = {
        name: sum(len(get_case_operands(op, Size.DEFAULT, rounding)) for rounding in op.roundings)
        for name, op in operations.items()
        if CORE_OPERATION_PATTERN.fullmatch(name)
    }
    from_integers = sorted(count for name, count in counts.items() if "itofp" in name)
    assert len(counts) - len(from_integers) == 26
    assert 200_000 < sum(counts.values()) - sum(from_integers[:-10]) <= 250_000


def test_small_size_covers_every_fdiv_flag_combination(operations):
    operation = operations["fdiv.f32"]
    derived = [
        c for c in generate_cases(operation, Rounding.NEAREST, Size.SMALL) if c.kind != "stated"
    ]
    flags = {make_oracle(operation)(case.operands)[0].flags for case in derived}
    assert flags == {0, INEXACT, OVERFLOW | INEXACT, UNDERFLOW | INEXACT, INVALID, DIVIDE_BY_ZERO}


def test_deep_runs_are_exhaustive_for_16_bits_and_larger_otherwise(operations):
    assert sorted(get_case_operands(operations["sqrt.f16"], Size.DEEP)) == [
        (n,) for n in range(1 << 16)
    ]
    default, deep = (
        set(get_case_operands(operations["fmul.f32"], size)) for size in list(Size)[2:]
    )
    assert default < deep and len(deep) > 8 * len(default)


def test_immediates_take_only_explicit_case_values(operations):
    operation = operations["is.fpclass.f16"]
    explicit_masks = {case.operands[1] for case in operation.cases}
    for size in (Size.DEFAULT, Size.DEEP):
        assert {mask for _, mask in get_case_operands(operation, size)} == explicit_masks


def test_cover_clause_selects_case_classes(tmp_path):
    spec = "intrinsic mine<T in [float]>(a: T, b: T) -> T {\n"
    spec += "  cover ties, cancellation  value round(2 - a * b)  case (1, 1)\n}"
    (operation,) = load_catalogue([write_spec(tmp_path, spec)]).subjects
    for size in Size:
        kinds = {case.kind for case in generate_cases(operation, Rounding.NEAREST, size)}
        assert {kind.partition(":")[0] for kind in kinds} == {"stated", "ties", "cancellation"}


@pytest.mark.parametrize(
    ("cover", "message"),
    [
        ("tie", "2:43: error: unknown input class 'tie'; did you mean 'ties'?"),
        ("1 + 2", "2:43: error: unknown input class '1 + 2'"),
        ("ties, overflow", "2:49: error: 'overflow' has no cases for mine: it needs a result that"),
    ],
)
def test_a_class_that_is_unknown_or_empty_is_reported(tmp_path, cover, message):
    spec = f"intrinsic mine(a: float) -> float {{ cover {cover}  value round(sqrt(a)) }}"
    assert message in gen("check", write_spec(tmp_path, spec), status=2).stderr


def test_cases_are_independent_of_hash_seed_and_other_selected_operations(tmp_path):
    names = ["fma.bf16", "fmul.bf16", "sin.f16", "vector.reduce.fadd.v4f32"]
    for seed, selected in (("1", names), ("2", [*names, "f*.bf16", "cos.f16"])):
        only = [f"--only={name}" for name in selected]
        environment = os.environ | {"PYTHONHASHSEED": seed}
        gen(ROOT / "specs", "-o", tmp_path / seed, "--emit=vectors", *only, env=environment)
    files = sorted((tmp_path / "1" / "vectors").iterdir())
    assert len(files) == 19
    for file in files:
        assert file.read_text() == (tmp_path / "2" / "vectors" / file.name).read_text()


def test_cases_detect_every_mutant_and_outperform_random_inputs():
    result = run_command(
        sys.executable,
        "-m",
        "benchmarks.mutation",
        "f[amd]??.f16",
        "sqrt.f32",
        "fma.f16",
        "*.f32.?64",
        cwd=ROOT,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    fault_count, detected_count, sample_detected_count, random_detected_count = map(
        int, result.stdout.replace(",", "").split()[-4:]
    )
    assert fault_count == detected_count > 3000
    assert random_detected_count < sample_detected_count


def test_the_manual_describes_every_class():
    manual = (ROOT / "docs" / "cases.md").read_text()
    assert [name for name in CLASSES if f"| `{name}` |" not in manual] == []


@pytest.mark.parametrize("name", ["fadd.f32", "fma.f16", "pow.f64"])
def test_a_sample_has_each_kind_of_nan_in_each_operand(name):
    operation = load_operation(name)
    cases = generate_cases(operation, Rounding.NEAREST, Size.SAMPLE)
    for index, type in enumerate(operation.inputs):
        assert {QUIET, SIGNALLING} <= {
            get_value_category(type, case.operands[index]) for case in cases
        }
