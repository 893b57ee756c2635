import re

import pytest

from support import LLVM_VERSIONS, SPECS, create_faulty_llvm, gen, require_llvm, run_lit, write_spec

SPEC = """
suite mine {
  targets gfx900, gfx906, hawaii, x86_64, sm_70
  test hi(a, b: <2 x half>) { return fpext[float](a[1]) * fpext(b[1])  expect: no `call* opaque` }
  test sum(a, b: float) {
    return a + b
    case (1, 2)
    expect gfx900, gfx906, hawaii: `v_add_f32_e32 v0, a, b`
    expect x86_64: `addss b, a`
    expect sm_70: `add.rn.f32 _, a, b;`
  }
}"""


def read_ir_files(directory):
    return {str(path.relative_to(directory)): path.read_text() for path in directory.rglob("*.ll")}


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_recorded_tests_pass_and_rerecording_is_idempotent(tmp_path, version):
    require_llvm(version)
    names = ["amdgpu-scalar-operands", "arm-half-select", "aarch64", "x86"]
    specs = [SPECS / "suites" / f"{name}.ulp" for name in names] + [write_spec(tmp_path, SPEC)]
    command = ["record", *specs, SPECS / "intrinsics/signs.ulp", "--llvm", version, "-o"]
    gen(*command, directory := tmp_path / "a directory")
    first_recording = read_ir_files(directory)
    result = run_lit(directory, "-v", f"-Dllvm={version}")
    assert result.stdout.count("PASS: ") == len(first_recording), result.stdout
    assert {
        "CodeGen/ARM/half-select.ll",
        "Transforms/InstSimplify/fneg.ll",
    } <= first_recording.keys()
    assert "0 changed, 0 removed" in gen(*command, directory, "-j1").stdout
    assert read_ir_files(directory) == first_recording


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    require_llvm("22")
    directory = tmp_path_factory.mktemp("recorded")
    gen("record", write_spec(directory, SPEC), "-o", directory / "out", "--llvm", "22")
    return directory / "out"


def test_every_run_line_checks_every_function_once(recorded):
    text = (recorded / "CodeGen/AMDGPU/mine.ll").read_text()
    runs = re.findall(r"RUN: .* < %s \| FileCheck %s --check-prefixes=(\S+)", text)
    assert len(runs) == 3
    for name in ("hi", "sum"):
        labels = re.findall(rf"; (\S+)-LABEL: \S*\}}{name}:", text)
        assert [sum(p in labels for p in run.split(",")) for run in runs] == [1, 1, 1]
    assert labels == ["CHECK"]
    assert "llvm-since" not in text and "%if" not in text


@pytest.mark.parametrize("script", [r"s/(v_add_f32.*)/\1 clamp/", r"s/(v_add_f32.*v1)$/\13/"])
def test_a_recorded_line_is_checked_to_its_end(recorded, tmp_path, script):
    tools = create_faulty_llvm(tmp_path / "bin", require_llvm("22"), "llc", script)
    assert run_lit(recorded / "CodeGen/AMDGPU", f"-Dllvm={tools}").returncode == 1


@pytest.mark.parametrize(
    ("tool", "script", "message"),
    [
        ("llc", "s/addss/subss/", r"mine.ulp:10: error: .*\n  test: +sum\n  target: +x86_64"),
        ("opt", "s/ret i32 1077936128/ret i32 1077936129/", "spec allows for sum"),
    ],
)
def test_incorrect_tool_output_is_not_recorded(tmp_path, tool, script, message):
    tools = create_faulty_llvm(tmp_path / "bin", require_llvm("22"), tool, script)
    spec, directory = write_spec(tmp_path, SPEC), tmp_path / "out"
    assert re.search(
        message, gen("record", spec, "-o", directory, "--llvm", tools, status=1).stderr
    )
    assert not directory.exists()


def test_unknown_cpu_preserves_previous_recording(recorded, tmp_path):
    before = read_ir_files(recorded)
    spec = write_spec(tmp_path, SPEC + "target hawaii like tonga { cpu hawai }")
    result = gen("record", spec, "-o", recorded, "--llvm", "22", status=1)
    assert read_ir_files(recorded) == before
    assert "'hawai' is not a recognized processor" in result.stderr


def test_invalid_record_arguments_are_usage_errors(tmp_path):
    require_llvm("22")
    command = ["record", write_spec(tmp_path, SPEC), "-o", tmp_path / "out"]
    assert "did you mean 'sum'" in gen(*command, "--only", "summ", status=2).stderr
    assert "holds no opt" in gen(*command, "--llvm", tmp_path, status=2).stderr
    write_spec(tmp_path, "")
    assert "no test" in gen(*command, status=2).stderr


@pytest.mark.parametrize("record_first", [False, True])
def test_gen_and_record_share_an_output_directory(tmp_path, record_first):
    require_llvm("22")
    spec, output_directory = write_spec(tmp_path, SPEC), tmp_path / "with space"
    generate = [spec, "-o", output_directory, "--emit", "llvm", "-j1"]
    record = ["record", spec, "-o", output_directory, "--llvm", "22"]
    for command in (record, generate) if record_first else (generate, record):
        gen(*command)
    gen(*generate, "--check")
    assert "0 changed, 0 removed" in gen(*record).stdout
    paths = [output_directory / name for name in ("CodeGen/X86", "llvm/codegen/X86")]
    assert run_lit(*paths, "-Dllvm=22").stdout.count("PASS: ") == 2


def test_a_users_file_is_not_overwritten(tmp_path):
    require_llvm("22")
    (tmp_path / "lit.cfg.py").write_text("mine")
    result = gen("record", write_spec(tmp_path, SPEC), "-o", tmp_path, "--llvm", "22", status=2)
    assert "lit.cfg.py was not written by gen" in result.stderr
    assert (tmp_path / "lit.cfg.py").read_text() == "mine"


def test_record_reports_each_skipped_test(tmp_path):
    require_llvm("19")
    spec = """
    intrinsic late(a: float) -> float { llvm plain since 21  value round(a + 1) }
    test constant { return half(1) + 1 }
    test newer { since 22  return half(1) + 1 }
    test executed(a: float) { targets x86_64  execute  return a + a }
    c statements(x: float) { case `x += x` }"""
    result = gen("record", write_spec(tmp_path, spec), "-o", tmp_path / "out", "--llvm", "19")
    assert result.stderr.splitlines() == [
        "skipped late: needs LLVM 21",
        "skipped the cases of mine/newer: needs LLVM 22",
        "skipped mine/executed: has no 'expect' pattern or 'case' to record",
        "skipped statements: C tests are not recorded",
    ]
