"""Hashes of jobs, which change whenever a job's function or arguments do."""

from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from fractions import Fraction
from functools import cache
from types import FunctionType
from typing import Any

from ulpspec.support.cache import compute_digest
from ulpspec.support.source import Source, Span
from ulpspec.syntax.ast import Node

_LEAF_TYPES = (str, int, float, bytes, Enum, range, type(None))
_MAX_UNHASHED_LENGTH = 200
"""A description up to this length is its own fingerprint, which saves hashing it."""

PartsGetter = Callable[[Any], Iterable[object]]


def _get_function_parts(function: FunctionType) -> Iterable[object]:
    assert not function.__closure__, "a job cannot take a closure"
    return function.__module__, function.__qualname__


_PARTS_GETTERS: dict[type, PartsGetter] = {
    # A node's position affects the output only through the span of its declaration.
    Node: lambda node: (node.span.text, *node.fields.values()),
    Span: lambda span: (str(span), span.text, span.doc),
    Source: lambda source: (source.name, source.text),
    Fraction: Fraction.as_integer_ratio,
    FunctionType: _get_function_parts,
    dict: dict.items,
    **dict.fromkeys([tuple, list, set, frozenset], iter),
}


@cache
def _find_parts_getter(kind: type) -> PartsGetter | None:
    """Return a function that lists the parts of an instance of `kind`, or None for a leaf type."""
    if issubclass(kind, _LEAF_TYPES):
        return None
    if base := next((base for base in kind.__mro__ if base in _PARTS_GETTERS), None):
        return _PARTS_GETTERS[base]
    assert is_dataclass(kind), f"a job cannot take a {kind.__name__}"
    names = [field.name for field in fields(kind)]
    return lambda value: map(value.__getattribute__, names)


class Fingerprinter:
    """A callable that fingerprints each object once, however many jobs share it."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self._references: list[object] = []
        """Keeps each object alive, so that its id is not reused."""

    def __call__(self, value: object) -> str:
        kind: type = type(value)
        if get_parts := _find_parts_getter(kind):
            get_cached = self._texts.get
            texts = [get_cached(id(part)) or self(part) for part in get_parts(value)]
            if kind is set or kind is frozenset:
                texts.sort()
            text = f"{kind.__name__}({','.join(texts)})"
        else:
            text = hex(value) if type(value) is int else repr(value)
        self._texts[id(value)] = text = (
            compute_digest(text) if len(text) > _MAX_UNHASHED_LENGTH else text
        )
        self._references.append(value)
        return text
