"""`analyze_sources` returns diagnostics, a partial catalogue and definitions."""

import pytest

from ulpspec.api import analyze_sources, load_catalogue
from ulpspec.support.diagnostics import InputError, SpecErrors

VALID_SPEC = """\
format tiny { exponent 4 precision 4 }
intrinsic "copy_{n}"(a: tiny) -> tiny for n in [1, 2] { value a }
"""
INVALID_SPEC = VALID_SPEC + """\
format narrow { exponent 1 precision 4 }
target unparsable { = }
"""


def write_spec(directory, text):
    path = directory / "spec.ulp"
    path.write_text(text)
    return path


def list_locations(analysis):
    return [(item.kind, item.name, item.span.line, item.span.text) for item in analysis.definitions]


def test_valid_spec_has_one_definition_per_matrix_row(tmp_path):
    analysis = analyze_sources([write_spec(tmp_path, VALID_SPEC)])
    assert analysis.diagnostics == ()
    assert list_locations(analysis) == [
        ("Format", "tiny", 1, "tiny"),
        ("Intrinsic", "copy_1", 2, '"copy_{n}"'),
        ("Intrinsic", "copy_2", 2, '"copy_{n}"'),
    ]


def test_invalid_spec_yields_diagnostics_and_a_partial_catalogue(tmp_path):
    analysis = analyze_sources([write_spec(tmp_path, INVALID_SPEC)])
    assert [error.span.line for error in analysis.diagnostics] == [3, 4]
    assert list(analysis.catalogue.formats) == ["tiny"]
    assert [intrinsic.name for intrinsic in analysis.catalogue.intrinsics] == ["copy_1", "copy_2"]
    assert ("Format", "narrow", 3, "narrow") in list_locations(analysis)


def test_load_catalogue_raises_the_same_diagnostics(tmp_path):
    paths = [write_spec(tmp_path, INVALID_SPEC)]
    with pytest.raises(SpecErrors) as raised:
        load_catalogue(paths)
    assert list(map(str, raised.value.errors)) == list(map(str, analyze_sources(paths).diagnostics))


def test_override_replaces_the_imported_definition(tmp_path):
    path = write_spec(tmp_path, "import catalogue\ntypes formats = float\n")
    definitions = analyze_sources([path]).definitions
    assert [item.span.source.path for item in definitions if item.name == "formats"] == [path]
    assert "fadd" in {item.name for item in definitions}


def test_tests_in_a_suite_have_definitions(tmp_path):
    analysis = analyze_sources([write_spec(tmp_path, "suite outer { test inner {} }")])
    assert list_locations(analysis) == [
        ("Suite", "outer", 1, "outer"),
        ("Test", "inner", 1, "inner"),
    ]


def test_missing_path_raises(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        analyze_sources([tmp_path / "missing.ulp"])
