"""gen run's options, reports and exit status."""

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import LLVM_VERSIONS, gen, require_llvm, require_tools, write_spec

FIELDS = "kind ops strict stage triple compiler rounding operands allowed observed known"
FIELDS += " test target reproducer status"
SITOFP = ("--llvm=22", "--target=x86_64", "--only=sitofp.bf16.i32")
BUG = """known "mine" {{
  operations "own.*"  stage codegen  kind wrong_value  llvm 22  when {when}  witness own.f32(-2)
  rule "It is its own magnitude"  fault llvm
}}"""
USER_INTRINSIC = """intrinsic own<T in [float]>(a: T) -> T {{
  rounding none  exceptions none  llvm plain "fabs.{{T}}"  value {value}
}}"""


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_suite_subset_has_no_new_findings_on_any_target(out, gen_run, version):
    require_tools("qemu-aarch64", "qemu-arm", "qemu-riscv64", "qemu-s390x")
    require_llvm(version, "clang", "ld.lld")
    result = gen_run(
        out, "--llvm", version, "--only=rint", "--only=half-select", "--only=nested_parts"
    )
    assert "SKIPPED" not in result.text and "FIXED" not in result.text
    assert len({finding["triple"] for finding in result.findings}) >= 3
    examples = {finding["known"]: finding for finding in result.findings}
    for finding in examples.values():
        assert result.reproduce(finding).returncode != 0, finding


def test_json_junit_and_html_reports_list_known_bug(out, llvm, gen_run, tmp_path):
    result = gen_run(out, *SITOFP, "--junit", tmp_path / "junit.xml")
    assert all(list(finding) == FIELDS.split() for finding in result.findings)
    finding = next(
        f for f in result.findings if (*f["ops"], f["kind"]) == ("sitofp.bf16.i32", "wrong-value")
    )
    assert finding["triple"] == "x86_64-unknown-linux-gnu"
    assert (finding["compiler"], finding["known"]) == ("llvm-22", "int-to-bfloat-rounds-twice")
    assert result.reproduce(finding).stdout == f"got {finding['observed']}\n"
    suite = ElementTree.parse(tmp_path / "junit.xml").find("testsuite")
    assert suite.get("failures") == "0"
    assert "int-to-bfloat" in suite.find("testcase[@name='sitofp.ll/x86_64']/system-out").text
    page = (result.home / "report.html").read_text()
    assert 'class="mark known" href="#group-' in page and "src=" not in page


def test_merged_shards_equal_unsharded_run(out, llvm, gen_run):
    options = ("--llvm=22", "--target=riscv64", "--target=x86_64", "--only=rint.bf16")
    shards = [gen_run(out, *options, f"--shard={k}/2") for k in (1, 2)]
    from_options = [f"--from={shard.home / 'results.json.gz'}" for shard in shards]

    def strip_reproducer_paths(result):
        return [finding | {"reproducer": None} for finding in result.findings]

    assert all(shard.findings for shard in shards)
    assert strip_reproducer_paths(gen_run(out, *from_options)) == strip_reproducer_paths(
        gen_run(out, *options)
    )
    assert "Not in these results: shard 2" in gen_run(out, from_options[0], status=1).text


@pytest.mark.parametrize(
    ("value", "when", "status", "text"),
    [
        ("a", "signbit(a)", 0, "Known bugs seen: 1"),
        ("a", "a < -1", 1, "NEW wrong-value"),
        ("abs(a)", "signbit(a)", 0, "FIXED mine"),
    ],
)
def test_user_known_bug_is_reported_as_known_new_or_fixed(
    llvm, gen_run, tmp_path, value, when, status, text
):
    spec = write_spec(tmp_path, USER_INTRINSIC.format(value=value) + "\n" + BUG.format(when=when))
    gen(spec, "-o", tmp_path / "out", "--emit=llvm", "--only=own")
    shutil.rmtree(tmp_path / "out/llvm/fold", ignore_errors=True)
    assert text in gen_run(tmp_path / "out", "--llvm=22", "--target=aarch64", status=status).text


def test_target_uses_custom_runner(llvm, gen_run, tmp_path):
    runner_script = tmp_path / "a board"
    runner_script.write_text(f'#!/bin/sh\ntouch "{tmp_path}/used"\nexec qemu-aarch64 "$@"\n')
    runner_script.chmod(0o755)
    targets = 'target board like aarch64 { runner "./a board" }\n'
    targets += 'target lost like aarch64 { runner "qemu-nothing" }\n'
    targets += 'target dead like aarch64 { runner "false" }\n'
    spec = write_spec(tmp_path, targets + USER_INTRINSIC.format(value="abs(a)"))
    output_directory = tmp_path / "out"
    gen(spec, "-o", output_directory, "--emit=llvm", "--only=own")
    gen_run(output_directory, "--llvm=22", "--target=board", cwd=tmp_path)
    assert (tmp_path / "used").exists()
    assert (
        "qemu-nothing was not found; install qemu-user"
        in gen_run(output_directory, "--target=lost", status=2).text
    )
    assert "did not start on dead" in gen_run(output_directory, "--target=dead", status=1).text


def test_board_inherits_tests_and_known_bugs_of_base_target(llvm, gen_run, tmp_path):
    targets = 'target board like aarch64 { runner "qemu-aarch64" }\n'
    targets += 'target other like aarch64 { cpu "cortex-a53" }\n'
    only = ["--only=fptoui.i16.f32", "--only=fmul.bf16", "--only=select_converted"]
    output_directory = tmp_path / "out"
    gen("catalogue", write_spec(tmp_path, targets), "-o", output_directory, "--emit=llvm,c", *only)

    def collect_findings(target, status):
        only = ["--only=fptoui.i16.f32", "--only=fmul.bf16", "--only=select_converted.fcmp.olt.*"]
        target_findings = gen_run(
            output_directory, "--llvm=22", f"--target={target}", *only, status=status
        ).findings
        return {
            (finding["test"], finding["stage"], finding["known"]) for finding in target_findings
        }

    board_findings = collect_findings("board", 0)
    assert board_findings == collect_findings("aarch64", 0)
    assert {stage for _, stage, _ in board_findings} >= {"codegen", "optimize", "c"}
    assert not any(
        test.startswith("select_converted") for test, _, _ in collect_findings("other", 1)
    )


def test_run_without_executed_tests_fails(out, llvm, gen_run):
    result = gen_run(out, "--llvm=22", "--target=aarch64", "--only=fabs.v2f80", status=1)
    assert "Nothing was tested" in result.text


def test_run_that_skips_every_target_fails(out, llvm, gen_run, tmp_path):
    for tool in ("opt", "llc", "FileCheck"):
        (tmp_path / tool).symlink_to(llvm / tool)
    environment = os.environ | {"PATH": str(tmp_path)}
    text = gen_run(out, "--llvm", tmp_path, "--only=fabs", status=1, env=environment).text
    assert "install clang-22" in text and "every target was skipped" in text


def test_llvm_without_clang_falls_back_to_older_clang(out, llvm, gen_run, tmp_path):
    for tool in ("opt", "llc", "FileCheck", "llvm-readelf"):
        (tmp_path / tool).symlink_to(llvm / tool)
    older_llvm = require_llvm("19", "clang", "ld.lld")
    environment = os.environ | {"PATH": f"{older_llvm}:{os.environ['PATH']}"}
    options = ("--llvm", tmp_path, "--target=s390x", "--only=fsub.f16")
    kinds = {finding["kind"] for finding in gen_run(out, *options, env=environment).findings}
    assert "link-error" in kinds  # so the libcall fallbacks were built


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target=arch64"], "did you mean 'aarch64'"),
        (["--target=gfx900"], "gfx900 has no runner"),
        (["--only=fabs.f32", "--only=fbas"], "--only fbas matches no test"),
        (["--only=fabs.f80x"], "--only fabs.f80x matches no test"),
        ([f"--from={__file__}", "--timeout=30"], "--from cannot be combined"),
        (["--llvm=3"], "install llvm-3"),
        (["--shard=3/2"], "expected K/N"),
        ([f"--from={__file__}"], "not a valid results.json.gz"),
        ([f"--from={__file__}", "--llvm=22"], "--from cannot be combined"),
    ],
)
def test_invalid_arguments_report_usage_error(out, llvm, gen_run, arguments, message):
    assert message in gen_run(out, *arguments, status=2).text


def test_directory_without_tests_is_rejected(tmp_path):
    assert "contains no LLVM tests" in gen("run", tmp_path, status=2).stderr


@pytest.mark.parametrize("name", ["new", "report.html"])
def test_unmanaged_files_in_findings_directory_are_not_overwritten(out, llvm, tmp_path, name):
    (tmp_path / name).touch()
    assert "did not write" in gen("run", out, "--findings", tmp_path, status=2).stderr


def test_rerun_removes_only_unmodified_reproducers(out, llvm, tmp_path):
    def generate_reproducers(*arguments):
        gen("run", out, *arguments, "--findings", tmp_path, "--json", tmp_path / "found.json")
        return [Path(f["reproducer"]) for f in json.loads((tmp_path / "found.json").read_text())]

    reduced, *others = generate_reproducers(*SITOFP)
    copy = Path(shutil.copy(reduced, reduced.with_name("copy.ll")))
    reduced.write_text("; my work")
    regenerated, *regenerated_others = generate_reproducers(*SITOFP)
    assert regenerated_others == others != [] and regenerated.name in regenerated.read_text()
    assert generate_reproducers("--llvm=22", "--target=x86_64", "--only=fabs.f32") == []
    assert set(tmp_path.rglob("*.ll")) == {reduced, copy}
    assert reduced.read_text() == "; my work"
