"""Files that commit 6402866 wrote still open. Never regenerate them with a later version.

That commit made output.tar.gz (`out`), results.json.gz and findings.json with:

    gen spec.ulp -o out --emit llvm,c,vectors
    gen run out --llvm 22 --findings findings --json findings.json
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest

from support import gen, require_llvm
from ulpgen.runner.results import FORMAT, load_results

DIRECTORY = Path(__file__).parent
SPEC, RESULTS = DIRECTORY / "spec.ulp", DIRECTORY / "results.json.gz"
FINDINGS = DIRECTORY / "findings.json"
GENERATE_OPTIONS = ("--emit", "llvm,c,vectors", "-j", 1)
EARLIER_VERSION_WARNING = "warning: an earlier ulpgen generated"


@pytest.fixture
def output_directory(tmp_path):
    shutil.unpack_archive(DIRECTORY / "output.tar.gz", tmp_path)
    return tmp_path / "out"


def read_files(directory):
    paths = filter(Path.is_file, directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_findings(path):
    """The fields that the stored findings have, except the path of the reproducer."""
    keys = sorted(json.loads(FINDINGS.read_text())[0].keys() - {"reproducer"})
    return sorted([repr(finding[key]) for key in keys] for finding in json.loads(path.read_text()))


def assert_run_reports_stored_findings(output_directory, *arguments):
    report_path = output_directory.with_name("findings.json")
    result = gen("run", output_directory, "--json", report_path, "-j", 1, *arguments, status=1)
    assert read_findings(report_path) == read_findings(FINDINGS)
    return result


def test_format_1_results_give_the_same_findings(output_directory):
    assert_run_reports_stored_findings(output_directory, "--from", RESULTS)


def test_format_1_results_give_the_same_findings_after_regeneration(output_directory):
    gen(SPEC, "-o", output_directory, *GENERATE_OPTIONS)
    assert_run_reports_stored_findings(output_directory, "--from", RESULTS)


def test_format_1_results_round_trip_through_the_current_format(tmp_path):
    results, path = load_results([RESULTS]), tmp_path / "results.json.gz"
    assert any(test.failures for test in results.tests)
    assert any(test.findings for test in results.tests)
    results.save(path)
    assert json.loads(gzip.decompress(path.read_bytes()))["format"] == 2
    assert load_results([path]) == results


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(b'{"format": %d}' % (FORMAT + 1)), "upgrade ulpgen"),
        (gzip.compress(b'{"format": "2"}'), "not a valid results.json.gz"),
        (gzip.compress(b"null"), "not a valid results.json.gz"),
        (gzip.compress(b"")[:10] + b"\xff" * 20, "not a valid results.json.gz"),
    ],
    ids=["later-format", "string-format", "not-an-object", "corrupt-stream"],
)
def test_unreadable_results_are_rejected(output_directory, tmp_path, content, message):
    path = tmp_path / "results.json.gz"
    path.write_bytes(content)
    assert message in gen("run", output_directory, "--from", path, status=2).stderr


def test_stored_directory_runs_with_a_warning_until_it_is_regenerated(output_directory):
    require_llvm("22", "clang", "ld.lld", "llvm-readelf")
    result = assert_run_reports_stored_findings(output_directory, "--llvm", "22")
    assert EARLIER_VERSION_WARNING in result.stderr
    gen(SPEC, "-o", output_directory, *GENERATE_OPTIONS)
    result = gen("run", output_directory, "--llvm", "22", "--only", "fabs.f32", "-j", 1, status=1)
    assert EARLIER_VERSION_WARNING not in result.stderr


def test_regeneration_updates_the_stored_directory_and_keeps_user_files(output_directory, tmp_path):
    stored_files = read_files(output_directory)
    (output_directory / "llvm/notes.txt").write_bytes(b"user file")
    for directory in (output_directory, tmp_path / "new"):
        gen(SPEC, "-o", directory, *GENERATE_OPTIONS)
    updated_files = read_files(output_directory)
    assert updated_files == read_files(tmp_path / "new") | {"llvm/notes.txt": b"user file"}
    assert stored_files.keys() <= updated_files.keys()


def test_regeneration_does_not_overwrite_an_edited_stored_file(output_directory):
    (output_directory / "llvm/fold/fabs.ll").write_text("; edited\n")
    stored_files = read_files(output_directory)
    result = gen(SPEC, "-o", output_directory, *GENERATE_OPTIONS, status=2)
    assert "llvm/fold/fabs.ll" in result.stderr
    assert read_files(output_directory) == stored_files


def test_partial_regeneration_marks_the_other_stored_tests_as_stale(output_directory):
    gen(SPEC, "-o", output_directory, "--only", "fabs", *GENERATE_OPTIONS)
    assert "stale" in gen("run", output_directory, "--from", RESULTS, status=2).stderr
