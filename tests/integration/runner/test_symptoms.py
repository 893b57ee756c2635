"""With tampered tools, a result that differs from a known bug's symptom is a new finding."""

import re

import pytest

from support import create_faulty_llvm, gen, write_spec

SPEC = """
compose scaled_sum(x: float, y: float) { value (x + y) * 4  inputs 1, 2, 5 }

intrinsic twice(a: float) -> float {
  rounding all
  c `a + a`
  value round(a + a)
  case (3)
}

c differences(x, y: float) {
  on x86_64
  case `x = (x - y) * 4`, `x = x - y > 1 ? x * 2 : y * 8`
}

known "sum-subtracts" {
  operations "fadd.f32"  stage codegen  kind wrong_value
  symptom observed == round(a - b)  rule "LangRef: fadd adds"  fault llvm
}
known "twice-triples" {
  operations "twice"  stage c  kind wrong_value  llvm 21, 23  when a == 3
  symptom observed == 3 * a  rule "C17: + adds"  fault llvm
}
known "difference-adds" {
  operations "fsub.f32"  stage c  kind wrong_value  when a == 3 and b == 3
  symptom observed == a + b  rule "C17: - subtracts"  fault llvm
}
"""
X86 = ("--target", "x86_64")


@pytest.fixture(scope="module")
def output_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("symptoms")
    only = (f"--only={name}" for name in ("scaled_sum", "twice", "differences"))
    gen(write_spec(directory, SPEC), "-o", directory / "out", "--emit=llvm", "--emit=c", *only)
    return directory / "out"


@pytest.fixture
def tamper_clang(llvm, tmp_path):
    """Returns a copy of LLVM whose clang edits each C source with a sed script."""

    def create_clang_wrapper(script):
        directory = create_faulty_llvm(tmp_path / "bin", llvm, "clang", script)
        (directory / "clang").write_text(
            "#!/bin/bash\n"
            'for word; do case "$word" in *.c) file=$word;; *) rest+=("$word");; esac; done\n'
            f'[ -z "$file" ] && exec "{llvm / "clang"}" "$@"\n'
            f'sed -E -f "{directory}/edit.sed" "$file" > "{directory}/$$.c"\n'
            f'exec "{llvm / "clang"}" "-I${{file%/*}}" "{directory}/$$.c" "${{rest[@]}}"\n'
        )
        return directory

    return create_clang_wrapper


def get_known_names(result):
    return {finding["known"] for finding in result.findings}


@pytest.mark.parametrize(("opcode", "expected_bug"), [("fsub", "sum-subtracts"), ("fdiv", None)])
def test_symptom_is_checked_on_intermediate_kernel_step(
    output_directory, planted, gen_run, opcode, expected_bug
):
    tools = planted(f"s/= fadd /= {opcode} /")
    options = ("--llvm", tools, *X86, "--only=scaled_sum*")
    result = gen_run(output_directory, *options, status=0 if expected_bug else 1)
    assert expected_bug in get_known_names(result)


@pytest.mark.parametrize(("value", "expected_bug"), [("9", "twice-triples"), ("-9", None)])
def test_symptom_is_checked_on_c_intrinsic(
    output_directory, tamper_clang, gen_run, value, expected_bug
):
    tools = tamper_clang(f"s/= a \\+ a;/= a == 3 ? {value} : a + a;/")
    options = ("--llvm", tools, *X86, "--only=twice")
    result = gen_run(output_directory, *options, status=0 if expected_bug else 1)
    assert get_known_names(result) == {expected_bug}


@pytest.mark.parametrize(
    ("old", "new", "expected_bug"),
    [
        ("x - y", "(x == 3 \\&\\& y == 3 ? 6 : x - y)", "difference-adds"),
        ("(x - y) * 4", "(x == 3 \\&\\& y == 3 ? 7 : x - y) * 4", None),
        ("y * 8", "y * (x == 3 \\&\\& y == 3 ? 16 : 8)", None),
    ],
    ids=["as recorded", "another value", "a fault in a branch"],
)
def test_symptom_is_checked_on_intermediate_step_of_c_statement(
    output_directory, tamper_clang, gen_run, old, new, expected_bug
):
    pattern = re.sub(r"[()*]", r"\\\g<0>", old)
    options = ("--llvm", tamper_clang(f"/^  x = /s/{pattern}/{new}/"), *X86, "--only=differences")
    result = gen_run(output_directory, *options, status=0 if expected_bug else 1)
    assert get_known_names(result) == {expected_bug}
    assert len(result.findings) == (2 if expected_bug else 1)
