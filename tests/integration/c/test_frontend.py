"""The derived CHECK lines match Clang's output and reject corrupted output."""

import re
from random import Random

import pytest

from support import LLVM_VERSIONS, SPECS, create_faulty_llvm, gen, require_llvm, run_lit, write_spec

HALF_SUITE_PATH = SPECS / "suites" / "c-half.ulp"


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    directory = tmp_path_factory.mktemp("frontend")
    gen(*sorted(HALF_SUITE_PATH.parent.glob("c-*.ulp")), "-o", directory, "--emit", "c")
    return directory / "c"


@pytest.mark.parametrize("name", ["fp16", "float16", "bf16"])
def test_each_half_type_has_all_97_forms(out, name):
    text = (out / "frontend" / f"strict_{name}.c").read_text()
    assert len(re.findall(r"^void ", text, re.MULTILINE)) == 97


def test_half_suite_has_at_most_60_lines_and_five_configurations(out, catalogue):
    [suite] = [suite for suite in catalogue.c.suites if suite.name == "strict_fp16"]
    assert len(suite.span.text.splitlines()) <= 60
    runs = [
        (configuration.target.name, bool(configuration.variant))
        for configuration in suite.configurations
    ]
    promoted = [("armv7", False), ("aarch64", False), ("x86_64", False)]
    assert runs == [*promoted, ("armv7", True), ("aarch64", True)]
    assert "fpexcept.maytrap" not in (out / "frontend" / "strict_fp16.c").read_text()


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_frontend_tests_pass_with_clang(out, version):
    require_llvm(version, "clang")
    result = run_lit(out / "frontend", out / "known", f"-Dllvm={version}", "-v")
    assert result.returncode == 0, result.stdout
    assert "XFAIL: ulpgen :: c/known/clang-excess-precision-ignores-pragma/" in result.stdout


def restrict_sed_to_function(function, sed_command):
    return rf"/^define.*@{function}\(/,/^\}}/ {sed_command}"


CORRUPTIONS = {
    "maytrap on one conversion": restrict_sed_to_function(
        "h_gets_a_mul_n", "{/sitofp/ s/strict/maytrap/}"
    ),
    "quiet comparison": restrict_sed_to_function("u_gets_a_lt_b", "s/fcmps/fcmp/"),
    "signed conversion": restrict_sed_to_function("h_gets_u", "s/uitofp/sitofp/"),
    "dropped fptrunc": restrict_sed_to_function("h_gets_a_add_f", "{/fptrunc/d}"),
    "swapped fsub": restrict_sed_to_function(
        "h_gets_a_sub_b", r"s/(fsub\.\w+\()(\w+ %\w+), (\w+ %\w+)/\1\3, \2/"
    ),
    "wrong rounding": restrict_sed_to_function("h_gets_d", "s/tonearest/dynamic/"),
    "wrong variable": restrict_sed_to_function("h_gets_a_div_b", "s/ptr @b/ptr @a/"),
    "wrong constant": restrict_sed_to_function("h_dec", "{s/-1.0/1.0/; s/0xHBC00/0xH3C00/}"),
    "extra instruction": restrict_sed_to_function(
        "h_gets_a", "s/^  store/  %x = fneg float 0.0\\n&/"
    ),
}


@pytest.mark.parametrize("script", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_corrupted_clang_output_fails_filecheck(out, tmp_path, script):
    tools = create_faulty_llvm(tmp_path / "bin", require_llvm("22", "clang"), "clang", script)
    files = [out / "frontend" / f"strict_{name}.c" for name in ("fp16", "float16")]
    result = run_lit(*files, f"-Dllvm={tools}", "-v")
    assert re.search(r"Failed *: 2\b", result.stdout), result.stdout
    assert "-NEXT: " in result.stdout


def test_clang_wrapper_with_empty_script_passes(out, tmp_path):
    tools = create_faulty_llvm(tmp_path / "bin", require_llvm("22", "clang"), "clang", "")
    assert "Passed: 1" in run_lit(out / "frontend" / "strict_fp16.c", f"-Dllvm={tools}").stdout


def generate_random_expression(random, depth):
    """Return a random C expression of the given `depth`.

    Left operands are floating-point and not constant, as the spec language requires.
    """
    if not depth:
        return random.choice("aabbfd")
    left = generate_random_expression(random, depth - 1)
    other = generate_random_expression(random, depth - 1)
    right = random.choice([other, other, "n", "s", "u", "2", "-1.5f", "0.1"])
    forms = [f"({left} {operator} {right})" for operator in "+-*/*"]
    forms += [f"({right} {operator} {left})" for operator in "+-"]
    forms += [f"-({left})", f"(float){left}", f"(a < n ? {left} : {right})"]
    return random.choice(forms)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_random_statements_match_clang(tmp_path, version):
    require_llvm(version, "clang")
    random = Random(version)
    starts = random.choices(["h =", "h +=", "h *=", "f =", "f -=", "n =", "n +="], k=40)
    statements = (f"`{start} {generate_random_expression(random, 2)}`" for start in starts)
    spec = f"""
    c "random_{{H}}"(h, a, b: H, f: float, d: double, s: short, n: int, u: unsigned)
        for H in [__fp16, _Float16, float] {{
      execute no
      on x86_64, aarch64 with "-ffp-contract=on"
      on x86_64 with "-frounding-math", "-ffp-contract=fast"
      on aarch64 with "-fnative-half-type", "-ffp-exception-behavior=strict"
      case {", ".join(statements)}
    }}"""
    gen(write_spec(tmp_path, spec), "-o", tmp_path / "out", "--emit", "c")
    result = run_lit(tmp_path / "out" / "c", f"-Dllvm={version}", "-v")
    assert re.search(r"Passed *: 3 \(100", result.stdout), result.stdout
