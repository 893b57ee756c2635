"""The registry of intrinsics, and the lookup of operations by name."""

import re
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from .definition import ANY_INTEGER, Definition, Function, Meaning, Slot
from .encoding import Type, integer
from .environment import Environment
from .rounding import ROUNDING_RULES

MAX_INTEGER_BITS = 1 << 16
_DENORMAL_MODES = ("ieee", "preserve-sign", "positive-zero")
_DEFINITIONS: dict[str, list[Definition]] = {}


def intrinsic[M: Meaning](
    name: str,
    operands: Sequence[Slot | Type | str],
    results: Sequence[Slot | Type | str],
    **properties: Any,
) -> Callable[[M], M]:
    """Return a decorator that registers a function as the meaning of the intrinsic `name`.

    `properties` are passed to `Definition`.
    """

    def to_slots(types: Sequence[Slot | Type | str]) -> list[Slot]:
        return [type if isinstance(type, Slot) else Slot(type) for type in types]

    def register(meaning: M) -> M:
        definition = Definition(name, meaning, to_slots(operands), to_slots(results), **properties)
        _DEFINITIONS.setdefault(name, []).append(definition)
        return meaning

    return register


@lru_cache(maxsize=4096)
def lookup(
    name: str,
    rounding: str = "tonearest",
    tininess: str = "after",
    denormal_inputs: str = "ieee",
    denormal_outputs: str = "ieee",
) -> Function:
    """The function for an operation such as `fadd.f32` or `sitofp.f64.i24`.

    It takes the bit pattern of each operand, and returns that of each result and then the flags.
    A vector is given and returned lane by lane. An operand that does not fit its type, like an
    unknown name or mode here, raises ValueError.

    `rounding` is tonearest, towardzero, downward, upward, tonearestaway or odd. `tininess` says
    whether underflow is detected `before` or `after` rounding. Subnormal inputs and outputs are
    kept (ieee), or flushed to zero (preserve-sign or positive-zero).
    """
    env = Environment(
        _validate_choice("rounding mode", rounding, ROUNDING_RULES),
        _validate_choice("tininess rule", tininess, ("after", "before")),
        _validate_choice("denormal mode", denormal_inputs, _DENORMAL_MODES),
        _validate_choice("denormal mode", denormal_outputs, _DENORMAL_MODES),
    )
    parts = str(name).split(".")
    splits = [(".".join(parts[:n]), parts[n:]) for n in range(len(parts), 0, -1)]
    for stem, suffixes in splits:
        for definition in _DEFINITIONS.get(stem, ()):
            if function := _instantiate(definition, name, suffixes, env):
                return function
    raise ValueError(f"unknown operation {name!r}{_format_suggestion(splits)}")


def _validate_choice(description: str, value: str, choices: Collection[str]) -> str:
    if value not in choices:
        raise ValueError(f"unknown {description} {value!r}; choose from {', '.join(choices)}")
    return str(value)


def _instantiate(
    definition: Definition, name: str, suffixes: Sequence[str], env: Environment
) -> Function | None:
    if len(suffixes) != len(definition.types):
        return None
    vectors = (re.match(r"v([1-9][0-9]{0,3})", suffix) for suffix in suffixes)
    counts = [int(vector[1]) for vector in vectors if vector and definition.is_scalar]
    for lanes in (None, *counts):
        parameters = (suffixes, definition.get_vector_prefixes(lanes), definition.types.values())
        types = [type for type in map(_parse_type_suffix, *parameters, strict=True) if type]
        if len(types) == len(suffixes) and definition.accepts_types(types):
            function = definition.instantiate(name, types, env)
            return definition.vectorize(name, function, lanes) if lanes else function
    return None


def _parse_type_suffix(suffix: str, prefix: str, domain: Sequence[Type | str]) -> Type | None:
    width = re.fullmatch(rf"{prefix}i([1-9][0-9]{{0,5}})", suffix)
    if width and int(width[1]) <= MAX_INTEGER_BITS:
        return integer(int(width[1]))
    types = (type for type in domain if isinstance(type, Type))
    return next((type for type in types if suffix == prefix + type.suffix), None)


def _format_suggestion(splits: Sequence[tuple[str, Sequence[str]]]) -> str:
    """Return the usage of the intrinsic that `splits` names, or else the closest name."""
    for stem, _ in splits:
        if stem in _DEFINITIONS:
            return "; " + " or ".join(map(_format_usage, _DEFINITIONS[stem]))
    for stem, suffixes in splits[min(1, len(splits) - 1) :]:
        for match in get_close_matches(stem, _DEFINITIONS, 1):
            return f"; did you mean {'.'.join([match, *suffixes])!r}?"
    return ""


def _format_usage(definition: Definition) -> str:
    parameters = zip(definition.get_vector_prefixes(None), definition.types, strict=True)
    parts = [".".join([definition.name, *(f"{prefix}<{name}>" for prefix, name in parameters)])]
    for name, domain in definition.types.items():
        members = ("any iN" if type == ANY_INTEGER else str(type) for type in domain)
        parts.append(f"{name} in ({', '.join(members)})")
    return "write " + ", with ".join(parts) + (", as its spec pairs them" * bool(definition.where))
