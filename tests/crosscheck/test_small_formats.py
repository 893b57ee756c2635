"""gfloat and ml_dtypes on the FP8, FP6, FP4 and TF32 formats. Neither reports flags."""

import math
import operator
from itertools import product
from random import Random

import gfloat
import ml_dtypes
import numpy as np
import pytest
from gfloat import Domain, FormatInfo, RoundMode, formats

from support.inputs import generate_boundary_operands
from ulpspec.model.modes import ALL_FLAGS

PEER = "gfloat and ml_dtypes"
COMMON = {"is_signed": True, "has_subnormals": True, "is_twos_complement": False}
FNUZ = {"domain": Domain.Finite, "has_nz": False, "num_high_nans": 0, **COMMON}
TF32 = {"domain": Domain.Extended, "has_nz": True, "num_high_nans": 1023, **COMMON}
SMALL_FORMATS = {
    "f8e5m2": (formats.format_info_ocp_e5m2, ml_dtypes.float8_e5m2),
    "f8e4m3fn": (formats.format_info_ocp_e4m3, ml_dtypes.float8_e4m3fn),
    "f8e5m2fnuz": (FormatInfo("e5m2fnuz", 8, 3, bias=16, **FNUZ), ml_dtypes.float8_e5m2fnuz),
    "f8e4m3fnuz": (FormatInfo("e4m3fnuz", 8, 4, bias=8, **FNUZ), ml_dtypes.float8_e4m3fnuz),
    "f6e3m2fn": (formats.format_info_ocp_e3m2, ml_dtypes.float6_e3m2fn),
    "f6e2m3fn": (formats.format_info_ocp_e2m3, ml_dtypes.float6_e2m3fn),
    "f4e2m1fn": (formats.format_info_ocp_e2m1, ml_dtypes.float4_e2m1fn),
}
FORMAT_INFO = {name: info for name, (info, _) in SMALL_FORMATS.items()}
FORMAT_INFO |= {"tf32": FormatInfo("tf32", 19, 11, bias=127, **TF32)}
MODES = {
    "tonearest": RoundMode.TiesToEven,
    "towardzero": RoundMode.TowardZero,
    "downward": RoundMode.TowardNegative,
    "upward": RoundMode.TowardPositive,
    "tonearestaway": RoundMode.TiesToAway,
}
ARITHMETIC = {"fadd": operator.add, "fsub": operator.sub, "fmul": operator.mul}
ARITHMETIC |= {"fdiv": operator.truediv}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def sample_cases(cases, full):
    cases = list(cases)
    return cases if full else Random(0).sample(cases, min(len(cases), 200))


@pytest.mark.parametrize("name", ["fptrunc", "fptrunc.sat"])
@pytest.mark.parametrize("small", FORMAT_INFO)
def test_narrowing_matches_gfloat(agree, full, operation_named, name, small):
    """The inputs are every half, and floats at the boundaries."""
    info = FORMAT_INFO[small]
    saturate = name == "fptrunc.sat" or not info.num_nans
    floats = generate_boundary_operands(
        operation_named(f"{name}.{small}.f32"), 5000 if full else 200
    )
    sources = {"f32": np.array([bits for (bits,) in floats], np.uint32)}
    if info.k < 16:
        sources["f16"] = np.array(sample_cases(range(1 << 16), full), np.uint16)
    for (f, inputs), (rounding, mode) in product(sources.items(), MODES.items()):
        values = inputs.view(f"float{f[1:]}").astype(float)
        if not info.num_nans:
            inputs, values = inputs[~np.isnan(values)], values[~np.isnan(values)]
        rounded = gfloat.round_ndarray(info, values, mode, saturate)
        codes = gfloat.encode_ndarray(info, rounded)
        for bits, value, code in zip(inputs.tolist(), rounded, codes.tolist(), strict=True):
            expected = None if math.isnan(value) else code
            agree(f"{name}.{small}.{f}", rounding, (bits,), expected, 0, ignore=ALL_FLAGS)


@pytest.mark.parametrize("small", SMALL_FORMATS)
def test_overflow_has_the_bits_and_sign_of_ml_dtypes(agree, small):
    values = np.array([1e6, -1e6, -1000, math.inf, -math.inf], np.float32)
    codes = values.astype(SMALL_FORMATS[small][1]).view(np.uint8).tolist()
    for bits, code in zip(values.view(np.uint32).tolist(), codes, strict=True):
        agree(f"fptrunc.{small}.f32", "tonearest", (bits,), code, 0, ignore=ALL_FLAGS)


@pytest.mark.parametrize("small", SMALL_FORMATS)
def test_widening_matches_ml_dtypes(agree, small):
    info, dtype = SMALL_FORMATS[small]
    values = np.arange(1 << info.k, dtype=np.uint8).view(dtype).astype(np.float32)
    for bits, value in enumerate(values):
        expected = None if math.isnan(value) else int(value.view(np.uint32))
        agree(f"fpext.f32.{small}", "tonearest", (bits,), expected, 0, ignore=ALL_FLAGS)


@pytest.mark.parametrize("name", ARITHMETIC)
@pytest.mark.parametrize("small", SMALL_FORMATS)
def test_binary_arithmetic_matches_ml_dtypes(agree, full, name, small):
    info, dtype = SMALL_FORMATS[small]
    pairs = sample_cases(product(range(1 << info.k), repeat=2), full)
    a, b = np.array(pairs, np.uint8).T.copy().view(dtype)
    results, wide = ARITHMETIC[name](a, b), ARITHMETIC[name](a.astype(float), b.astype(float))
    for pair, bits, exact in zip(pairs, results.view(np.uint8), wide, strict=True):
        if info.num_nans or not math.isnan(exact):  # without a NaN, 0 / 0 is unspecified
            expected = None if math.isnan(exact) else int(bits)
            agree(f"{name}.{small}", "tonearest", pair, expected, 0, ignore=ALL_FLAGS)
