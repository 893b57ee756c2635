"""The generated folding tests pass with the real opt and fail with injected faults."""

import re

import pytest

from support import (
    LLVM_VERSIONS,
    create_faulty_llvm,
    require_llvm,
    run_command,
    run_lit,
    write_spec,
)
from ulpgen.backends import fold, lit_config
from ulpgen.build_system.jobs import Request
from ulpgen.lit_support.toolchain import find_toolchain
from ulpgen.runner.collectors.fold import collect_fold_findings
from ulpspec.api import load_catalogue


def generate_folding_tests(catalogue, directory, upstream=None, only=None):
    request = Request(catalogue)
    for job in [*fold.plan_jobs(request, upstream), *lit_config.plan_jobs(request)]:
        if not only or not job.names or only in job.names:
            for path, text in job.function(*job.arguments):
                (directory / path).parent.mkdir(parents=True, exist_ok=True)
                (directory / path).write_text(text)
    return directory / "llvm/fold"


@pytest.fixture(scope="module")
def suite(catalogue, tmp_path_factory):
    return generate_folding_tests(catalogue, tmp_path_factory.mktemp("with space"))


def is_passing_lit(path, llvm):
    result = run_lit(path, f"-Dllvm={llvm}", "-v")
    assert result.returncode == 0 or "FAIL: " in result.stdout, result.stdout + result.stderr
    return result.returncode == 0


def create_faulty_opt(tmp_path, script, reported_version=None):
    """Return an LLVM 22 toolchain whose opt output is edited by the sed `script`.

    `reported_version` overrides the version that opt prints, to simulate one that has no folding
    rules.
    """
    directory = create_faulty_llvm(tmp_path / "bin", require_llvm("22"), "opt", script)
    if reported_version:
        shebang, wrapper_body = (directory / "opt").read_text().split("\n", 1)
        version = f'[ "$1" = --version ] && exec echo "LLVM version {reported_version}.0.0"'
        (directory / "opt").write_text(f"{shebang}\n{version}\n{wrapper_body}")
    return directory


def find_known_version_checks(path, call_substrings):
    """Return the KNOWN checks of the first function in `path` with all `call_substrings`."""
    functions = path.read_text().split("\n\n")
    function = next(
        f
        for f in functions
        if "define" in f and all(substring in f for substring in call_substrings)
    )
    return re.findall(r"^; KNOWN\S* +(.*)", function, re.MULTILINE)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_all_catalogue_folding_tests_pass(suite, version):
    require_llvm(version)
    result = run_lit(suite, f"-Dllvm={version}")
    assert result.returncode == 0, result.stdout
    assert "Expectedly Failed" in result.stdout


def test_every_form_of_every_operation_is_called(catalogue, suite):
    for operation in (subject for subject in catalogue.subjects if subject.in_llvm):
        name, family = operation.name.replace(".", "_"), operation.intrinsic.family
        for form in operation.intrinsic.forms:
            path = suite / f"{'constrained.' * (form.style == 'constrained')}{family}.ll"
            assert re.search(rf"LABEL: @{name}[_(]", path.read_text()), (operation, form.style)


@pytest.mark.parametrize(
    ("operands", "rounding", "exceptions", "outcome"),
    [
        ("1.0, double 2.0", "dynamic", "ignore", ["ret i64 4613937818241073152{{$}}"]),
        ("1.0, double 2.0", "dynamic", "strict", ["call", "ret i64 4613937818241073152{{$}}"]),
        ("1.0, double 0x3CA0", "upward", "maytrap", ["ret i64 4607182418800017409{{$}}"]),
        ("1.0, double 0x3CA0", "upward", "strict", ["call", "ret i64 %bits{{$}}"]),
        ("1.0, double 0x3CA0", "dynamic", "ignore", ["call", "ret i64 %bits{{$}}"]),
    ],
)
def test_each_of_the_three_outcomes_is_asserted(suite, operands, rounding, exceptions, outcome):
    call = [f"(double {operands}", f'"round.{rounding}"', f'"fpexcept.{exceptions}"']
    checks = find_known_version_checks(suite / "constrained.fadd.ll", call)
    assert ["call" if "= call" in check else check for check in checks] == outcome


def test_the_folding_of_each_mode_is_asserted(suite):
    roundings = ["tonearest", "towardzero", "downward", "upward", "tonearestaway", "dynamic"]
    for name in ["fsub", "fmul", "fdiv", "frem", "fma", "fmuladd", "rint", "nearbyint", "sqrt"]:
        for rounding in roundings:
            for exceptions in ["ignore", "maytrap", "strict"]:
                call = [f'"round.{rounding}"', f'"fpexcept.{exceptions}"']
                assert find_known_version_checks(suite / f"constrained.{name}.ll", call)


ONE_CONSTANT_CHANGED = "s/ret i64 4607182418800017409$/ret i64 4607182418800017408/"
DIGIT_APPENDED = "s/ret i16 16896$/&0/"
STRICT_CALL_DROPPED = "/= call .*round.upward.*fpexcept.strict/d"
NAN_LEFT_SIGNALLING = "s/ret i64 9221120237041090561$/ret i64 9218868437227405313/"
SCRIPTS = [ONE_CONSTANT_CHANGED, DIGIT_APPENDED, STRICT_CALL_DROPPED, NAN_LEFT_SIGNALLING]


@pytest.mark.parametrize("claims", [None, 23])
@pytest.mark.parametrize("script", SCRIPTS)
def test_faulty_opt_fails_for_known_and_unknown_versions(suite, tmp_path, script, claims):
    assert not is_passing_lit(
        suite / "constrained.fadd.ll", create_faulty_opt(tmp_path, script, claims)
    )


@pytest.mark.parametrize("claims", [None, 23])
def test_only_a_known_version_must_fold(suite, tmp_path, claims):
    directory = create_faulty_opt(tmp_path, "", claims)
    wrapper = (directory / "opt").read_text()
    (directory / "opt").write_text(wrapper.replace('"$@" | sed', "-S | sed"))
    files = ["constrained.fadd.ll", "frexp.ll", "fcmp.ll"]
    assert [is_passing_lit(suite / name, directory) for name in files] == [bool(claims)] * 3


def test_known_bug_has_separate_files_with_one_call_each(suite):
    files = list(suite.glob("known/*/*.ll"))
    assert {path.parent.name for path in files} >= {"fold-dynamic-zero-sign"}
    assert all(path.read_text().count("\ndefine ") == 1 for path in files)
    assert not any("XFAIL" in path.read_text() for path in suite.glob("*.ll"))


def test_known_bug_finding_reports_failing_rounding_mode(catalogue, suite):
    require_llvm("22")
    path = suite / "known/fold-dynamic-zero-sign/constrained.fsub.1.ll"
    [finding] = collect_fold_findings(catalogue, path, find_toolchain("22"))
    assert (finding.ops, finding.known) == (("fsub.f64",), "fold-dynamic-zero-sign")
    assert (finding.rounding, finding.operands) == ("downward", ("3FF8000000000000",) * 2)
    assert (finding.allowed, finding.observed) == ("8000000000000000", "0000000000000000")


def test_a_wrong_value_is_a_finding_whose_reproducer_fails(catalogue, suite, tmp_path):
    llvm = find_toolchain(str(create_faulty_opt(tmp_path, "s/ret i16 16896$/ret i16 -16896/")))
    [finding] = collect_fold_findings(catalogue, suite / "constrained.fadd.ll", llvm)
    assert (finding.kind, finding.ops, finding.known) == ("wrong-value", ("fadd.f16",), None)
    assert (finding.allowed, finding.observed) == ("4200", "BE00")
    (tmp_path / "case.ll").write_text(finding.reproducer.source)
    command = finding.reproducer.command.replace("%s", "case.ll")
    for path, status in [(llvm.path, 1), (find_toolchain("22").path, 0)]:
        assert (
            run_command("sh", "-c", command, cwd=tmp_path, env={"PATH": path}).returncode == status
        )


def test_crash_is_reduced_to_one_call(catalogue, suite, tmp_path):
    directory = create_faulty_opt(tmp_path, "/@fneg_f80/Q1")
    [finding] = collect_fold_findings(catalogue, suite / "fneg.ll", find_toolchain(str(directory)))
    assert (finding.kind, finding.ops) == ("crash", ("fneg.f80",))
    assert finding.reproducer.source.count("\ndefine ") == 1


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_a_file_for_upstream_has_plain_check_lines(catalogue, tmp_path, version):
    require_llvm(version)
    directory = generate_folding_tests(catalogue, tmp_path, int(version), only="log")
    assert not re.search(r"KNOWN|ANY|LLVM\d|%if", (directory / "log.ll").read_text())
    assert is_passing_lit(directory, version)


USER_SPEC = """
intrinsic "{name}"<T in [half, double]>(a: T, b: T) -> T for table {
  name        | body
  distance    | fabs(a - b)
  mistaken    | fabs(a + b)
  ruled       | fabs(a - b)
  badly_ruled | fabs(a - b)
} {
  llvm  plain as body, constrained as body
  value round(abs(round(a - b)))
  case (1, 3) -> 2
  case (1, 1) -> 0
}
fold right { intrinsics ruled        form plain  llvm 19, 22  when true }
fold wrong { intrinsics badly_ruled  form plain  llvm 19, 22  when T == half }

intrinsic documented(a: float) -> float {
  llvm  instruction "fneg"
  value -a
  ## RUN: false ANY: nothing CHECK-NEXT: nothing XFAIL: *
  case (1) -> -1
}

intrinsic narrow_to_odd(a: double) -> float {
  rounding odd
  llvm     plain "aarch64.sisd.fcvtxn"
  value round(a)
}
"""


@pytest.fixture(scope="module")
def users_suite(tmp_path_factory):
    directory = tmp_path_factory.mktemp("user")
    return generate_folding_tests(load_catalogue([write_spec(directory, USER_SPEC)]), directory)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_a_users_intrinsics_pass_unless_the_expansion_or_the_rule_is_wrong(users_suite, version):
    require_llvm(version)
    output = run_lit(users_suite, f"-Dllvm={version}").stdout
    results = {name: result for result, name in re.findall(r"^(\w+): .*/(\S+)\.ll", output, re.M)}
    failing = ["mistaken", "constrained.mistaken", "badly_ruled"]
    passing = ["distance", "ruled", "documented", "narrow_to_odd"]
    passing += [f"constrained.{name}" for name in ("distance", "ruled", "badly_ruled")]
    assert results == dict.fromkeys(failing, "FAIL") | dict.fromkeys(passing, "PASS")
