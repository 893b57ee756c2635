"""Applies the attributes and options of a suite's test to its execution."""

import re
from collections.abc import Iterator

from ulpspec.model.bodies import Body, Compute, FastMath
from ulpspec.model.suites import SuiteFunction

_FAST_MATH = {
    "no-nans-fp-math": FastMath.NNAN,
    "no-infs-fp-math": FastMath.NINF,
    "no-signed-zeros-fp-math": FastMath.NSZ,
}
_UNMODELLED = ("unsafe-fp-math", "approx-func-fp-math", "less-precise-fpmad", "fp-contract=fast")
"""These permit rewrites across operations, for which the oracle has no result set."""
_UNCALLABLE_CONVENTIONS = ("amdgpu_", "ptx_", "spir_", "ghccc")
_FIRST_SPECIAL_ADDRESS_SPACE = 256
"""From here on, address spaces are segments or have pointers of another width."""


def relax_body(function: SuiteFunction) -> Body:
    """Return the body of `function` with the fast-math flags that its settings imply.

    The oracle evaluates this body.
    """
    flags = {_FAST_MATH[name] for name in _list_enabled_settings(function) if name in _FAST_MATH}
    steps = (
        (
            step._replace(fast_math=tuple(f for f in FastMath if f in {*flags, *step.fast_math}))
            if isinstance(step, Compute)
            else step
        )
        for step in function.steps.steps
    )
    return function.steps.replace_steps(steps, function.steps.results) if flags else function.steps


def find_skip_reason(function: SuiteFunction) -> str:
    """Return the reason why `function` cannot be executed, or "" if it can."""
    if (function.convention or "").startswith(_UNCALLABLE_CONVENTIONS):
        return f"the harness cannot call a function with convention {function.convention}"
    for memory in (*(parameter.memory for parameter in function.parameters), *function.stores):
        if memory and memory.address_space >= _FIRST_SPECIAL_ADDRESS_SPACE:
            return f"the harness has no memory in addrspace {memory.address_space}"
    for name in _list_enabled_settings(function):
        if name in _UNMODELLED:
            return f"the oracle does not model {name}; put fast-math flags on the operations"
    return ""


def _list_enabled_settings(function: SuiteFunction) -> Iterator[str]:
    """Yield the normalized name of each attribute and option of `function`.

    `"no-nans-fp-math"="true"` and `-enable-no-nans-fp-math` have the same name.
    """
    for setting in (*function.attributes, *function.options):
        yield re.sub(r'"|^-+(enable-)?|="?(true|1)"?$', "", setting)
