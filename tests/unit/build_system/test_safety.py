"""gen never loses a user's file, and its output depends on the specs alone."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from support import ROOT, SPECS, gen, require_tools, run_command, write_spec
from ulpgen.build_system.output_directory import MANIFEST, OutputDirectory
from ulpspec.support.diagnostics import InputError

INTRINSIC = """
## Halves a number, à la française.
intrinsic {name}<T in [half, float]>(a: T) -> T {{
  llvm plain as fmul(a, 0.5)
  c `a / 2`
  value round(a / {divisor})
}}"""


def write_division_spec(directory, name="halve", divisor=2):
    return write_spec(directory, INTRINSIC.format(name=name, divisor=divisor))


def read_directory_files(directory):
    return {
        str(p.relative_to(directory)): p.read_bytes() for p in directory.rglob("*") if p.is_file()
    }


def generate_vectors(*arguments, **options):
    return gen(*arguments, "--emit", "vectors", **options)


@pytest.fixture
def out(tmp_path):
    generate_vectors(write_division_spec(tmp_path), "-o", tmp_path / "out")
    return tmp_path / "out"


def test_output_is_independent_of_path_seed_locale_workers_bom_and_whitespace(tmp_path):
    gen(
        write_division_spec(tmp_path),
        "-o",
        tmp_path / "a",
        env=os.environ | {"PYTHONHASHSEED": "1"},
    )
    other_directory = tmp_path / "saved elsewhere"
    other_directory.mkdir()
    text = (
        write_division_spec(tmp_path)
        .read_text()
        .rstrip()
        .replace("\n", "\r\n")
        .replace("\r\n  ", "\r\n\t")
    )
    (other_directory / "mine.ulp").write_bytes(text.encode("utf-8-sig"))
    environment = os.environ | {"PYTHONHASHSEED": "2", "LC_ALL": "C", "PYTHONUTF8": "0"}
    gen(other_directory, "-o", other_directory / "b c", "-j", "1", env=environment)
    assert read_directory_files(tmp_path / "a") == read_directory_files(other_directory / "b c")


def test_stale_files_are_removed_and_user_files_are_preserved(tmp_path, out):
    (out / "vectors" / "notes.txt").write_text("mine")
    generate_vectors(write_division_spec(tmp_path, "renamed"), "-o", out)
    names = {path.name.split(".")[0] for path in (out / "vectors").iterdir()}
    assert names == {"renamed", "notes"}


def test_partial_run_preserves_other_outputs(tmp_path, out):
    before = read_directory_files(out)
    generate_vectors(write_division_spec(tmp_path), "-o", out, "--only", "halve.f16")
    assert read_directory_files(out) == before
    gen(write_division_spec(tmp_path), "-o", out, "--emit", "c")
    assert before.keys() < read_directory_files(out).keys()


@pytest.mark.parametrize("name", ["halve", "renamed"], ids=["overwrite", "delete"])
def test_edited_output_file_aborts_run(tmp_path, out, name):
    edited = out / "vectors" / "halve.f16.upward.txt"
    edited.write_text("my notes")
    before = read_directory_files(out)
    assert (
        f"{edited} has been edited"
        in generate_vectors(write_division_spec(tmp_path, name, 3), "-o", out, status=2).stderr
    )
    assert read_directory_files(out) == before


@pytest.mark.parametrize("kind", ["file", "link", "directory"])
def test_conflicting_untracked_file_aborts_run(tmp_path, out, kind):
    untracked_path, link_target = out / "vectors" / "renamed.f16.upward.txt", tmp_path / "elsewhere"
    {
        "file": untracked_path.touch,
        "link": lambda: untracked_path.symlink_to(link_target),
        "directory": untracked_path.mkdir,
    }[kind]()
    before = read_directory_files(out)
    message = generate_vectors(write_division_spec(tmp_path, "renamed"), "-o", out, status=2).stderr
    assert f"{untracked_path} was not written by gen" in message
    assert read_directory_files(out) == before
    assert not link_target.exists()


def test_a_spec_error_changes_nothing(tmp_path, out):
    before = read_directory_files(out)
    gen(write_division_spec(tmp_path, divisor="b"), "-o", out, status=2)
    gen(write_division_spec(tmp_path, divisor="b"), "-o", tmp_path / "new" / "out", status=2)
    assert read_directory_files(out) == before
    assert not (tmp_path / "new").exists()


def test_check_reports_and_changes_nothing(tmp_path, out):
    before = read_directory_files(out)
    generate_vectors(write_division_spec(tmp_path), "-o", out, "--check")
    assert (
        "halve.f16"
        in generate_vectors(
            write_division_spec(tmp_path, divisor=3), "-o", out, "--check", status=1
        ).stdout
    )
    generate_vectors(write_division_spec(tmp_path), "-o", tmp_path / "absent", "--check", status=1)
    assert read_directory_files(out) == before
    assert not (tmp_path / "absent").exists()


def test_warm_output_matches_cold_output_after_imported_file_edit(tmp_path):
    shared = tmp_path / "shared.ulp"
    user_spec = write_spec(
        tmp_path, 'import "shared.ulp"\nintrinsic f(a: half) -> half { value g(a) }'
    )
    for factor in (2, 3):
        shared.write_text(f"fragment g(x) = round(x * {factor})")
        generate_vectors(user_spec, "-o", tmp_path / "warm")
    generate_vectors(
        user_spec, "-o", tmp_path / "cold", env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "c")}
    )
    assert read_directory_files(tmp_path / "warm") == read_directory_files(tmp_path / "cold")


def test_explicit_result_is_revalidated_when_dependency_changes(tmp_path):
    intrinsic = "intrinsic f(a: half) -> half { value g(a)  case (1) -> 2 }"
    user_spec = write_spec(tmp_path, f'import "shared.ulp"\n{intrinsic}')
    for factor, status in [(2, 0), (3, 2), (3, 2), (2, 0)]:
        (tmp_path / "shared.ulp").write_text(f"fragment g(x) = round(x * {factor})")
        message = generate_vectors(user_spec, "-o", tmp_path / "out", status=status).stderr
        assert ("the stated result is wrong" in message) == bool(status)


def test_warm_output_matches_cold_output_after_generator_edit(tmp_path):
    package = shutil.copytree(ROOT / "generators" / "ulpgen", tmp_path / "copy" / "ulpgen")
    path = os.pathsep.join([str(package.parent), *sys.path])
    environment = os.environ | {"PYTHONPATH": path}
    gen(write_division_spec(tmp_path), "-o", tmp_path / "warm", "--emit=c", env=environment)
    before = read_directory_files(tmp_path / "warm")
    template = package / "backends" / "c" / "templates" / "program.c.j2"
    template.write_text(template.read_text().replace("by hand", "yourself"))
    for directory in ("warm", "cold"):
        gen(write_division_spec(tmp_path), "-o", tmp_path / directory, "--emit=c", env=environment)
    assert (
        before != read_directory_files(tmp_path / "warm") == read_directory_files(tmp_path / "cold")
    )


RULES = """
## {doc}
compose twice(x: half) {{ value fabs(x * {factor})  inputs 1, -3 }}
intrinsic same(a: half) -> half {{ llvm plain as fabs(a)  value abs(a) }}
fold "same" {{ intrinsics same  form plain  llvm 22  when a < {factor} }}
"""


@pytest.mark.parametrize(
    ("edited", "changes"),
    [
        (RULES.format(doc="Doubles.", factor=3), True),
        (RULES.format(doc="Scales.", factor=2), True),
        (RULES.format(doc="Doubles.", factor=2).replace("}\nfold", "}\n\n\nfold"), False),
    ],
    ids=["a rule", "its comment", "its place"],
)
def test_warm_output_matches_cold_output_after_rule_edit(tmp_path, edited, changes):
    def generate_llvm_tests(text, directory):
        gen(write_spec(tmp_path, text), "-o", tmp_path / directory, "--emit=llvm")
        return {
            k: v
            for k, v in read_directory_files(tmp_path / directory).items()
            if not k.endswith(".json")
        }

    before = generate_llvm_tests(RULES.format(doc="Doubles.", factor=2), "warm")
    after = generate_llvm_tests(edited, "warm")
    assert after == generate_llvm_tests(edited, "cold")
    assert (after != before) == changes


def test_deleted_files_and_corrupt_cache_are_regenerated(tmp_path):
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    generate_vectors(write_division_spec(tmp_path), "-o", tmp_path / "out", env=environment)
    before = read_directory_files(tmp_path / "out")
    (tmp_path / "out" / "vectors" / "halve.f16.upward.txt").unlink()
    for entry in (tmp_path / "cache" / "ulpgen").iterdir():
        entry.write_bytes(entry.read_bytes()[:-9])
    generate_vectors(write_division_spec(tmp_path), "-o", tmp_path / "out", env=environment)
    assert read_directory_files(tmp_path / "out") == before


@pytest.mark.parametrize("moves", range(5))
def test_an_interrupted_commit_is_recovered(tmp_path, monkeypatch, moves):
    def commit_files(files):
        with OutputDirectory(tmp_path) as directory:
            directory.commit(directory.stage(files.items()), prune=["x"])

    remaining_moves = iter(range(moves))

    def replace(source, target, original_replace=os.replace):
        if next(remaining_moves, None) is None:
            raise KeyboardInterrupt
        original_replace(source, target)

    commit_files({"x/a": "1", "x/b": "1", "x/c": "1"})
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", replace)
        commit_files({"x/a": "2", "x/b": "2", "x/d": "2"})
    commit_files({"x/a": "3"})
    assert {**read_directory_files(tmp_path), MANIFEST: b""} == {"x/a": b"3", MANIFEST: b""}


def test_paths_outside_output_directory_are_rejected(tmp_path):
    with OutputDirectory(tmp_path / "out") as directory:
        with pytest.raises(InputError, match="outside"):
            directory.stage([("../escape", "")])
        (tmp_path / "out" / MANIFEST).write_text('{"format": 1, "files": {"x/../../a": "0"}}')
        with pytest.raises(InputError, match="corrupt"):
            directory.commit({}, prune=["x"])


def test_manifest_format_1_is_readable(tmp_path):
    sha256_of_1 = "6b86b273ff34fce19d6b804eff5a3f5747ada4eaa22f1d49c01e52ddb7875b4b"
    (tmp_path / "x").mkdir()
    (tmp_path / "x" / "a").write_text("1")
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 1, "files": {"x/a": sha256_of_1}}))
    with OutputDirectory(tmp_path) as directory:
        assert directory.commit({}, prune=["x"]).removed == ["x/a"]


def test_a_failed_write_is_reported_and_changes_nothing(tmp_path, out):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    before = read_directory_files(out)
    result = generate_vectors(
        write_division_spec(tmp_path, divisor=3), "-o", out, status=2, preexec_fn=limit_file_size
    )
    assert result.stderr == f"error: {out}: File too large\n"
    assert read_directory_files(out) == before


def test_read_only_directory_is_reported_and_output_is_unchanged(tmp_path, out):
    command = [sys.executable, "-m", "ulpgen", write_division_spec(tmp_path, divisor=3), "-o", out]
    if os.geteuid() == 0:  # root ignores file permissions unless CAP_DAC_OVERRIDE is dropped
        require_tools("setpriv")
        command = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override", *command]
    before = read_directory_files(out)
    for directory in (out, out / "vectors"):
        directory.chmod(0o555)
        result = run_command(*command, "--emit=vectors")
        directory.chmod(0o755)
        assert result.returncode == 2
        assert result.stderr == f"error: {directory}: Permission denied\n"
        assert read_directory_files(out) == before


def start_long_generation(output_directory):
    """Start a long gen run and return its process once the workers have staged a file."""
    command = [
        sys.executable,
        "-m",
        "ulpgen",
        SPECS,
        "-o",
        output_directory,
        "--emit",
        "vectors",
        "-j",
        "2",
    ]
    process = subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell's background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(output_directory.glob(".ulpgen-staging/*")):
        assert process.poll() is None
        time.sleep(0.01)
    return process


def kill_worker(pid):
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    os.kill(int(children[0]), signal.SIGKILL)


@pytest.mark.parametrize(
    ("disturb", "message"),
    [
        (lambda pid: os.killpg(pid, signal.SIGINT), "interrupted"),
        (kill_worker, "a worker was killed"),
        (lambda pid: os.kill(pid, signal.SIGKILL), ""),
    ],
    ids=["ctrl-c", "worker killed", "parent killed"],
)
def test_signalled_run_reports_cause_and_next_run_recovers(tmp_path, out, disturb, message):
    before = read_directory_files(out)
    process = start_long_generation(out)
    disturb(process.pid)
    _, error_output = process.communicate()
    assert process.returncode and message in error_output and "Traceback" not in error_output
    generate_vectors(write_division_spec(tmp_path), "-o", out)
    assert read_directory_files(out) == before


def test_concurrent_run_waits_for_output_directory_lock(tmp_path, out):
    command = [
        sys.executable,
        "-m",
        "ulpgen",
        write_division_spec(tmp_path),
        "-o",
        out,
        "--emit",
        "vectors",
    ]
    with OutputDirectory(out):
        second = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        assert "waiting for another run" in second.stderr.readline()
        assert second.poll() is None
    second.communicate()
    assert second.returncode == 0
