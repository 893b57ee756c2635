"""Interning for small values that are constructed and hashed millions of times."""

from functools import cache
from typing import Any


class Interned(type):
    """A metaclass that returns one instance for equal arguments, so identity is equality."""

    @cache  # noqa: B019 (classes last as long as the process)
    def __call__(cls, *arguments: object) -> Any:
        return super().__call__(*arguments)
