"""`VersionSet` agrees with the built-in set of its members."""

from hypothesis import given
from hypothesis import strategies as st

from ulpspec.model.versions import ALL_VERSIONS, MAX_VERSION, VersionSet

VERSIONS = st.integers(1, 30) | st.just(MAX_VERSION)
VERSION_SETS = st.builds(VersionSet, VERSIONS, st.none() | VERSIONS)


@given(st.lists(VERSIONS))
def test_from_versions_includes_intermediate_versions(versions):
    expected = range(min(versions), max(versions) + 1) if versions else ()
    assert list(VersionSet.from_versions(versions)) == list(expected)


@given(VERSION_SETS, VERSION_SETS, VERSIONS)
def test_operations_agree_with_builtin_set(left, right, version):
    members = set(left)
    assert (version in left) == (version in members)
    assert bool(left) == bool(members)
    assert left.overlaps(right) == bool(members & set(right))


def test_max_version_removes_upper_bound():
    assert VersionSet.from_versions([1, MAX_VERSION]) == ALL_VERSIONS
    assert MAX_VERSION + 1 in ALL_VERSIONS
