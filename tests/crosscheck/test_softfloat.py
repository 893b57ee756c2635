"""Berkeley SoftFloat, in five rounding modes and under both tininess rules."""

from itertools import permutations, product

import pytest
import softfloatpy as sf

from support.inputs import generate_boundary_operands, is_fma_invalid_flag_optional
from ulpspec.model.modes import INVALID

PEER = "softfloatpy"
FLOATS = {"f16": sf.Float16, "f32": sf.Float32, "f64": sf.Float64, "f128": sf.Float128}
TYPES = FLOATS | {"bf16": sf.BFloat16}
TYPES |= {"i32": sf.Int32, "i64": sf.Int64, "ui32": sf.UInt32, "ui64": sf.UInt64}
MODES = {
    "tonearest": sf.RoundingMode.NEAR_EVEN,
    "towardzero": sf.RoundingMode.MIN_MAG,
    "downward": sf.RoundingMode.MIN,
    "upward": sf.RoundingMode.MAX,
    "tonearestaway": sf.RoundingMode.NEAR_MAX_MAG,
}
TININESS = {"after": sf.TininessMode.AFTER_ROUNDING, "before": sf.TininessMode.BEFORE_ROUNDING}
PLAIN = {"fadd": "add", "fsub": "sub", "fmul": "mul", "fdiv": "div", "fma": "mul_add"}
PLAIN |= {"sqrt": "sqrt", "fcmp.oeq": "eq", "fcmp.ole": "le_quiet", "fcmp.olt": "lt_quiet"}
PLAIN |= {"fcmps.oeq": "eq_signaling", "fcmps.ole": "le", "fcmps.olt": "lt"}
INTEGRAL = dict(zip(["roundeven", "trunc", "floor", "ceil", "round"], MODES.values(), strict=True))


def list_softfloat_functions():
    """Yield the operation name, operand type, SoftFloat function name and extra arguments."""
    for f in FLOATS:
        for intrinsic_name, softfloat_name in PLAIN.items():
            yield f"{intrinsic_name}.{f}", f, f"{f}_{softfloat_name}", ()
        for intrinsic_name, mode in INTEGRAL.items():
            yield f"{intrinsic_name}.{f}", f, f"{f}_round_to_int", (mode, False)
        yield f"rint.{f}", f, f"{f}_round_to_int", (None, True)
        yield f"nearbyint.{f}", f, f"{f}_round_to_int", (None, False)
        for i in ("i32", "i64"):
            yield f"sitofp.{f}.{i}", i, f"{i}_to_{f}", ()
            yield f"uitofp.{f}.{i}", f"u{i}", f"u{i}_to_{f}", ()
            yield f"fptosi.{i}.{f}", f, f"{f}_to_{i}", (MODES["towardzero"], True)
            yield f"fptoui.{i}.{f}", f, f"{f}_to_u{i}", (MODES["towardzero"], True)
            yield f"lround.{i}.{f}", f, f"{f}_to_{i}", (MODES["tonearestaway"], True)
            yield f"lrint.{i}.{f}", f, f"{f}_to_{i}", (None, True)
    for to, f in [*permutations(FLOATS, 2), ("bf16", "f32"), ("f32", "bf16")]:
        name = "fpext" if TYPES[to].size() > TYPES[f].size() else "fptrunc"
        yield f"{name}.{to}.{f}", f, f"{f}_to_{to}", ()


@pytest.mark.parametrize(
    ("name", "source", "function", "options"), list(list_softfloat_functions()), ids=str
)
def test_bits_and_flags_match_softfloat(
    agree, full, operation_named, name, source, function, options
):
    operation, type, function = operation_named(name), TYPES[source], getattr(sf, function)
    count = (500 if full else 10) * (5 if operation.intrinsic.name in list(PLAIN)[:6] else 1)
    for rounding, tininess in product(MODES, TININESS):
        sf.set_rounding_mode(MODES[rounding])
        sf.set_tininess_mode(TININESS[tininess])
        for operands in generate_boundary_operands(operation, count, rounding + tininess):
            values = [type.from_bytes(bits.to_bytes(type.size() // 8)) for bits in operands]
            sf.set_exception_flags(0)
            result = function(*values, *options)
            flags = sf.get_exception_flags()
            bits = int(result) if isinstance(result, bool) else int.from_bytes(result.to_bytes())
            if hasattr(result, "is_nan") and result.is_nan():
                bits = None
            optional_flags = INVALID * is_fma_invalid_flag_optional(operation.inputs[0], *operands)
            agree(name, rounding, operands, bits, flags, tininess, ignore=optional_flags)


@pytest.mark.parametrize("f", FLOATS)
def test_frem_matches_adjusted_softfloat_remainder(agree, full, operation_named, f):
    """frem is IEEE's remainder, plus the divisor where that has the wrong sign."""
    operation, type = operation_named(f"frem.{f}"), FLOATS[f]
    sign = operation.inputs[0].sign_bit
    sf.set_rounding_mode(MODES["tonearest"])
    for a, b in generate_boundary_operands(operation, 5000 if full else 100):
        x, y, step = (
            type.from_bytes(bits.to_bytes(type.size() // 8)) for bits in (a, b, b % sign | a & sign)
        )
        sf.set_exception_flags(0)
        result = type.rem(x, y)
        if not result.is_nan() and (int.from_bytes(result.to_bytes()) ^ a) & sign:
            result = type.add(result, step)
        bits = None if result.is_nan() else int.from_bytes(result.to_bytes())
        agree(operation.name, "tonearest", (a, b), bits, sf.get_exception_flags())
