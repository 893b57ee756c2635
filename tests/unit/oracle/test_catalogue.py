"""The shipped specs agree with the LLVM documentation and the target manuals."""

import pytest

from ulpspec.model.modes import Environment
from ulpspec.oracle.instantiation import find_operation
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, compute_expected_results

WITH_ROUNDING = """fadd fsub fmul fdiv frem fma fmuladd sqrt fptrunc sitofp uitofp rint nearbyint
lrint llrint ldexp pow powi exp exp2 log log2 log10 sin cos tan asin acos atan atan2
sinh cosh tanh"""
WITHOUT_ROUNDING = """fpext fptosi fptoui ceil floor trunc round roundeven lround llround
minnum maxnum minimum maximum fcmp fcmps"""


def test_catalogue_defines_all_49_constrained_intrinsics_and_plain_forms(catalogue):
    constrained = [
        intrinsic for intrinsic in catalogue.intrinsics if intrinsic.get_form(constrained=True)
    ]
    expected = dict.fromkeys(WITH_ROUNDING.split(), True)
    expected |= dict.fromkeys(WITHOUT_ROUNDING.split(), False)
    assert len(expected) == 49
    assert {intrinsic.family: bool(intrinsic.roundings) for intrinsic in constrained} == expected
    assert all(intrinsic.get_form(constrained=False) for intrinsic in constrained)


ONE, SNAN, QNAN, SIGN_BIT = 0x3F800000, 0x7F800001, 0x7FC00001, 0x80000000


@pytest.mark.parametrize(
    ("name", "contract", "operands", "right", "wrong"),
    [
        ("fmul.f32", "PLAIN", [SNAN, ONE], [SNAN, QNAN, QNAN | SIGN_BIT, 0x7FC00000], [0x7FC00002]),
        ("fmul.f32", "CONSTRAINED", [SNAN, ONE], [QNAN, 0xFFC00000], [SNAN]),
        ("fneg.f32", "PLAIN", [SNAN], [SNAN | SIGN_BIT], [SNAN, QNAN | SIGN_BIT]),
        ("minnum.f32", "PLAIN", [SNAN, ONE], [ONE, QNAN], [0]),
        ("minnum.f32", "PLAIN", [QNAN, ONE], [ONE], [QNAN]),
        ("minnum.f32", "PLAIN", [0, SIGN_BIT], [0, SIGN_BIT], [1]),
        ("minimum.f32", "PLAIN", [0, SIGN_BIT], [SIGN_BIT], [0]),
        ("minimumnum.f32", "PLAIN", [SNAN, ONE], [ONE], [QNAN]),
        ("pow.f32", "PLAIN", [SNAN, 0], [ONE, QNAN], [ONE + 1]),
        ("fmuladd.f32", "PLAIN", [ONE + 1, ONE - 2, ONE | SIGN_BIT], [0, 0xA8800000], [SIGN_BIT]),
        ("sqrt.f32", "PLAIN", [0x40000000], [0x3FB504F3], [0x3FB504F4]),
        ("exp.f32", "PLAIN", [ONE], [0x402DF852, 0x402DF856], [0x402DF851, 0x402DF857]),
        ("exp.f32", "IEEE", [ONE], [0x402DF854], [0x402DF855]),
        ("exp.f32", "PLAIN", [0], [ONE], [ONE + 1]),
        # glibc 2.36 is 12,446 ulps off here, which is a known bug and not a tolerance.
        ("sin.f64", "C", [0xD98E3CA9B6C655CB], [0xBC73B5DBBBE33DEC], [0xBC73B5DBBBE36E8A]),
        ("sin.f64", "C", [0x4480F0CF064DD592], [0xBFEB453AB76BF399], [0xBFEB453AB76BF39A]),
        ("amdgcn.fmed3.f32", "PLAIN", [SIGN_BIT, SIGN_BIT, 0], [SIGN_BIT], [0, 1]),
        ("amdgcn.fmed3.f32", "PLAIN", [ONE + 1, ONE, QNAN], [ONE], [ONE + 1, QNAN]),
    ],
)
def test_contract_admits_only_permitted_results(catalogue, name, contract, operands, right, wrong):
    operation = find_operation(catalogue.intrinsics, name)
    outcomes = make_oracle(operation, Environment())(operands)
    alternatives = compute_expected_results(
        outcomes, Contract[contract], operation.inputs, operands, operation.outputs
    )
    admitted = [
        bits
        for bits in right + wrong
        if any(alternative.admits([bits]) for alternative in alternatives)
    ]
    assert admitted == right
