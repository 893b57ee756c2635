"""Any one file of the catalogue can be given as SPECS."""

import pytest

from support import SPECS
from ulpspec.api import load_catalogue
from ulpspec.sema.catalogue import check_specs
from ulpspec.syntax.loader import restore_specs

# Other files use the fragments, intrinsics and formats of these.
PATHS = [f"intrinsics/{name}.ulp" for name in ("arithmetic", "comparisons", "extrema", "amdgpu")]


def get_rules(catalogue):
    return {rule.name: rule.intrinsics for rule in catalogue.folding.rules}


@pytest.mark.parametrize("path", PATHS)
def test_a_file_loads_alone_with_its_folding_rules(catalogue, path):
    single_file_catalogue = load_catalogue([SPECS / path])
    assert single_file_catalogue.subjects
    assert get_rules(single_file_catalogue) == get_rules(catalogue)


@pytest.mark.parametrize("path", ["targets/x86.ulp", "targets/assembly/ptx.ulp"])
def test_a_file_without_imports_loads_alone(catalogue, path):
    assert load_catalogue([SPECS / path]).targets.keys() == catalogue.targets.keys()


def test_a_snapshot_of_one_file_is_restored(catalogue):
    snapshot = load_catalogue([SPECS / PATHS[0]]).specs
    assert get_rules(check_specs(restore_specs(snapshot))) == get_rules(catalogue)
