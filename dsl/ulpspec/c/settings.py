"""The options and pragmas that change Clang's floating-point semantics."""

import re
from collections.abc import Iterable
from typing import Any

from ulpspec.model.c import Contraction, ExcessPrecision, FloatingPointOptions
from ulpspec.model.modes import Exceptions

SettingChanges = dict[str, Any]

OPTIONS: dict[str, SettingChanges] = {
    **{f"-ffp-exception-behavior={mode}": {"exceptions": mode} for mode in Exceptions},
    **{f"-ffp-contract={mode}": {"contraction": mode} for mode in Contraction},
    "-frounding-math": {"rounding_math": True},
    "-fnative-half-type": {"native_half": True},
    "-fexcess-precision=standard": {"excess": ExcessPrecision.OPERATORS},
    "-fexcess-precision=fast": {"excess": ExcessPrecision.OPERATORS},
    "-fexcess-precision=16": {"excess": ExcessPrecision.NONE},
}

PRAGMAS: dict[str, SettingChanges] = {
    "float_control(except, on)": {"exceptions": Exceptions.STRICT},
    "float_control(except, off)": {"exceptions": Exceptions.IGNORE},
    "float_control(precise, on)": {"contraction": Contraction.ON},
    "STDC FENV_ACCESS ON": {"environment_access": True, "rounding_math": True},
    "STDC FENV_ACCESS OFF": {"environment_access": False, "rounding_math": False},
    "STDC FP_CONTRACT ON": {"contraction": Contraction.ON},
    "STDC FP_CONTRACT OFF": {"contraction": Contraction.OFF},
    **{f"clang fp exceptions({mode})": {"exceptions": mode} for mode in Exceptions},
    **{f"clang fp contract({mode})": {"contraction": mode} for mode in Contraction},
}


def apply_setting_changes(
    settings: FloatingPointOptions, changes: Iterable[SettingChanges]
) -> FloatingPointOptions:
    """Return `settings` with each of `changes` applied in order."""
    for change in changes:
        settings = settings._replace(**change)
    return settings


def normalize_pragma(text: str) -> str:
    """Return `text` with its whitespace normalized as in the keys of `PRAGMAS`."""
    return re.sub(r" ?([(),]) ?", r"\1", " ".join(text.split())).replace(",", ", ")


def get_frontend_options(option: str) -> list[str]:
    """Return the arguments that the driver passes to `clang -cc1` for a key of `OPTIONS`."""
    name, _, value = option.partition("=")
    if name != "-fexcess-precision":
        return [option]
    value = "none" if value == "16" else value
    return [f"-f{type}-excess-precision={value}" for type in ("float16", "bfloat16")]
