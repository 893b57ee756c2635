"""glibc's and WebAssembly's test vectors, read from the directory in ULPGEN_VECTORS."""

import os
import re
from fractions import Fraction
from pathlib import Path

import gmpy2
import pytest

from crosscheck import mpfr
from ulpspec.model.modes import ALL_FLAGS, FLAGS, INVALID
from ulpspec.model.types import Format

PEER = "the published vectors"
VECTOR_DIRECTORY = Path(os.environ.get("ULPGEN_VECTORS", ""))
GLIBC_FORMATS = {"binary32": "f32", "binary64": "f64", "binary128": "f128", "intel96": "f80"}
WASM = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "abs": "fabs", "neg": "fneg"}
WASM |= {"min": "minimum", "max": "maximum", "nearest": "roundeven", "ne": "fcmp.une"}
WASM |= {name: f"fcmp.o{name}" for name in ("eq", "lt", "le", "gt", "ge")}
WASM_CONVERSIONS = {"demote": "fptrunc", "promote": "fpext", "reinterpret": "bitcast"}
WASM_CONVERSIONS |= {"convert_s": "sitofp", "convert_u": "uitofp", "wrap": "itrunc"}
WASM_CONVERSIONS |= {"trunc_s": "fptosi", "trunc_sat_s": "fptosi.sat", "extend_s": "sext"}
WASM_CONVERSIONS |= {"trunc_u": "fptoui", "trunc_sat_u": "fptoui.sat", "extend_u": "zext"}


def parse_literal(type, text):
    """Return the bits of the glibc or WebAssembly constant `text`, rounded once to `type`."""
    text = text.replace("plus_infty", "inf").replace("minus_infty", "-inf").replace("_", "")
    if not isinstance(type, Format):
        return int(text, 0 if "x" in text else 10) % (1 << type.width)
    if text in ("nan:canonical", "nan:arithmetic"):
        return None
    sign, text = type.sign_bit * text.startswith("-"), text.lstrip("+-")
    if text.startswith("nan:"):
        return sign | type.inf_bits | int(text[4:], 16)
    if text in ("nan", "inf"):
        return sign | (type.nan_bits if text == "nan" else type.inf_bits)
    exact = gmpy2.mpfr(text, 1024, 16) if "x" in text else gmpy2.mpq(Fraction(text))
    return sign | mpfr.encode(type, gmpy2.mpfr(exact, 0, context=mpfr.get_format_context(type, 0)))


@pytest.mark.parametrize(
    "path", sorted(VECTOR_DIRECTORY.glob("glibc/auto-libm-*")), ids=lambda p: p.name
)
def test_results_match_glibc_vectors(agree, full, operation_named, path):
    lines = [line for line in path.read_text().splitlines() if line.startswith("= ")]
    for line in lines[:: 1 if full else 7]:
        (_, function, rounding, format, *inputs), (output,), notes = (
            part.split() for part in line.split(" :")
        )
        if format not in GLIBC_FORMATS:
            continue
        name = f"{function}.{GLIBC_FORMATS[format]}"
        type = operation_named(name).outputs[0]
        operands = [parse_literal(type, text) for text in inputs]
        result = parse_literal(type, output)
        for tininess in ("after", "before"):
            applicable_notes = {note.removesuffix(f":{tininess}-rounding") for note in notes}
            required = sum(
                flag for flag_name, flag in FLAGS.items() if flag_name in applicable_notes
            )
            optional = sum(
                flag for flag_name, flag in FLAGS.items() if f"{flag_name}-ok" in applicable_notes
            )
            agree(name, rounding, operands, result, required, tininess, ignore=optional)


def translate_wasm_operation_name(function, source):
    result, _, name = function.rpartition(".")
    if (conversion := name.replace(f"_{source}", "")) in WASM_CONVERSIONS:
        return f"{WASM_CONVERSIONS[conversion]}.{result}.{source}"
    return f"{WASM.get(name, name)}.{source}"


@pytest.mark.parametrize("path", sorted(VECTOR_DIRECTORY.glob("wasm/*.wast")), ids=lambda p: p.name)
def test_results_match_wasm_vectors(agree, operation_named, path):
    calls = re.findall(r'^\(assert_(return|trap) \(invoke "(.+?)"(.*)', path.read_text(), re.M)
    for kind, function, rest in calls:
        constants = re.findall(r"\((\w+)\.const ([^)]+)\)", rest.partition(";;")[0])
        operation = operation_named(translate_wasm_operation_name(function, constants[0][0]))
        types = operation.inputs + operation.outputs
        bits = [
            parse_literal(type, text) for type, (_, text) in zip(types, constants, strict=False)
        ]
        if kind == "return":
            agree(operation.name, "tonearest", bits[:-1], bits[-1], 0, ignore=ALL_FLAGS)
        else:
            # A conversion that traps in WebAssembly raises invalid and saturates.
            format, limits = types[0], types[1].limits
            negative = format.sign_bit <= bits[0] <= format.sign_bit | format.inf_bits
            saturation_bounds = (
                (limits["max"], -limits["min"]) if function[-1] == "s" else (limits["umax"], 0)
            )
            agree(operation.name, "tonearest", bits, saturation_bounds[negative], INVALID)
