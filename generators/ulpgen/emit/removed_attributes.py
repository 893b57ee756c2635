"""String attributes that later LLVM versions accept but ignore."""

from collections.abc import Iterator

_REMOVALS = {
    "approx-func-fp-math": (22, "use the flag afn"),
    "unsafe-fp-math": (22, "use the flag fast"),
    "no-infs-fp-math": (23, "use the flag ninf"),
    "no-nans-fp-math": (23, "use the flag nnan"),
    "no-trapping-math": (23, "remove it"),
}
"""The first version that ignores each attribute, and the advice for the error message."""


def find_removed_attributes(ir: str) -> Iterator[tuple[int, str]]:
    """Yield a version and an error message for each removed attribute that `ir` enables.

    The version is the first that ignores the attribute.
    """
    for name, (version, advice) in _REMOVALS.items():
        if f'"{name}"="true"' in ir:
            yield version, f"LLVM {version} and later ignore the attribute {name}; {advice}"
