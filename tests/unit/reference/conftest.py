import pytest

from support.reference import build_reference_package


@pytest.fixture(scope="session")
def ulpref(catalogue):
    return build_reference_package(catalogue)
