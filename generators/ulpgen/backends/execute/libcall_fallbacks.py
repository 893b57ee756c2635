"""Fallbacks for the conversion libcalls that an old libgcc lacks.

They let a kernel that fails to link run anyway. They round to nearest and raise no flag, so only
plain kernels use them.
"""

from collections.abc import Mapping

from ulpgen.emit.templates import render_template
from ulpspec.model.types import Format

_NARROW_FORMATS = {"hf": "half", "bf": "bfloat"}
_WIDE_FORMATS = {"sf": "float", "df": "double", "xf": "x86_fp80", "tf": "fp128"}


def build_libcall_fallbacks(formats: Mapping[str, Format]) -> dict[str, str]:
    """Return the IR definition of each fallback between `formats`, keyed by symbol name."""
    pairs = {
        (narrow_code, wide_code): {"narrow": formats[narrow], "wide": formats[wide]}
        for narrow_code, narrow in _NARROW_FORMATS.items()
        for wide_code, wide in _WIDE_FORMATS.items()
        if narrow in formats and wide in formats
    }
    libcalls = {
        f"__trunc{wide_code}{narrow_code}2": types
        for (narrow_code, wide_code), types in pairs.items()
    }
    libcalls |= {
        f"__extendhf{wide_code}2": pairs["hf", wide_code]
        for wide_code in ("sf", "df", "tf")
        if ("hf", wide_code) in pairs
    }
    return {
        name: render_template("backends/execute/libcall_fallback.ll.j2", name=name, **types)
        for name, types in libcalls.items()
    }
