"""The reference gives the oracle's preferred bits and flags."""

from itertools import product
from random import Random

import pytest

from support import write_spec
from support.reference import (
    assert_reference_matches_oracle,
    build_reference_package,
    draw_environment,
    draw_operands,
)
from ulpgen.backends.reference.shapes import find_fast_path
from ulpspec.api import load_catalogue
from ulpspec.model.modes import Denormals, Environment, Rounding, Tininess
from ulpspec.oracle.instantiation import find_operation

UNUSUAL_FORMATS_SPEC = """
format tiny    { exponent 2   precision 2 }
format skewed  { exponent 3   precision 3  bias 0 }
format sunken  { exponent 3   precision 2  bias 8  specials nan }
format stored  { exponent 2   precision 3  leading_bit stored }
format finite  { exponent 2   precision 3  specials none }
format nozero  { exponent 3   precision 2  specials unsigned_zero }
format vast    { exponent 19  precision 237 }
types small = tiny, skewed, sunken, stored, finite, nozero

intrinsic "my.{name}"<T in [small, vast]>(a: T, b: T) -> T for table {
  name | exact
  add  | a + b
  sub  | a - b
  mul  | a * b
  div  | a / b
} {
  rounding all
  value round(exact)
}
intrinsic my.fma<T in [small, vast]>(a: T, b: T, c: T) -> T { rounding all value round(a * b + c) }
intrinsic my.sqrt<T in [small, vast]>(a: T) -> T { rounding all value round(sqrt(a)) }
intrinsic my.neg<T in [small, vast]>(a: T) -> T { rounding none value -a }
intrinsic my.cast<R in [small, vast], T in [small, vast]>(a: T) -> R { rounding all value round(a) }
intrinsic my.wide<R in small, T in small>(a: T, b: T) -> R { rounding all value round(a * b) }
intrinsic my.from<R in [small, vast], I in [i1, i7]>(n: I) -> R { rounding all value round(n) }
intrinsic my.wrap<I in [i1, i3, i9], T in small>(a: T) -> I { rounding all value integral(a) }
intrinsic my.clamp<I in [i1, i2, i9], T in small>(a: T) -> I {
  rounding all
  when a < 0 or integral(a) > I.max -> 1 raises invalid
  when integral(a) != a -> integral(a) raises inexact
  value integral(a)
}
intrinsic my.window<I in [i9], T in small>(a: T) -> I {
  rounding all
  when a > 1 -> 0
  value integral(a)
}
"""


def test_every_operation_matches_oracle_in_random_environments(catalogue, ulpref):
    random = Random(1)
    for intrinsic in catalogue.intrinsics:
        for operation in intrinsic.operations:
            for _ in range(3):
                cases = draw_operands(random, operation, 9)
                assert (
                    assert_reference_matches_oracle(
                        ulpref, operation, draw_environment(random), cases
                    )
                    == 12
                )


ARITHMETIC = ["fadd", "fsub", "fmul", "fdiv", "fma", "sqrt"]
TO_FLOAT = ["fptrunc", "fpext", "sitofp", "uitofp"]
TO_INTEGER = ["fptosi", "fptoui", "fptosi.sat", "fptoui.sat", "lrint", "llround"]


@pytest.mark.parametrize("name", ARITHMETIC + TO_FLOAT + TO_INTEGER)
def test_fast_paths_match_oracle(catalogue, ulpref, name):
    random = Random(name)
    (intrinsic,) = (candidate for candidate in catalogue.intrinsics if candidate.name == name)
    assert find_fast_path(intrinsic)
    for operation, rounding in product(intrinsic.operations, Rounding):
        environment = draw_environment(random)._replace(
            rounding=rounding, denormal_inputs=Denormals.IEEE
        )
        assert assert_reference_matches_oracle(
            ulpref, operation, environment, draw_operands(random, operation, 120)
        )


def test_unusual_formats_match_oracle(tmp_path):
    """Operations with at most 12 input bits, except my.wide, are tested exhaustively."""
    catalogue, random = load_catalogue([write_spec(tmp_path, UNUSUAL_FORMATS_SPEC)]), Random(2)
    package = build_reference_package(catalogue)
    for operation in catalogue.subjects:
        has_few_inputs = sum(type.width for type in operation.inputs) <= 12
        is_exhaustive = has_few_inputs and operation.intrinsic.name != "my.wide"
        for rounding in Rounding if is_exhaustive else [random.choice(list(Rounding))]:
            environment = Environment(rounding, random.choice(list(Tininess)))
            all_inputs = product(
                *(range(1 << type.width) for type in operation.inputs if is_exhaustive)
            )
            cases = all_inputs if is_exhaustive else draw_operands(random, operation, 60)
            assert assert_reference_matches_oracle(package, operation, environment, cases)


@pytest.mark.parametrize(
    "name",
    [
        "fptosi.i1.f16",
        "fptoui.sat.i1000.f128",
        "sitofp.bf16.i1",
        "uitofp.f80.i77",
        "sitofp.f128.i300",
        "ldexp.f64.i200",
        "powi.f32.i3",
        "bitcast.i80.f80",
        "fadd.v3f32",
        "sitofp.v4bf16.v4i24",
        "frexp.v2f64.v2i32",
        "is.fpclass.v2f16",
        "select.v2f32",
    ],
)
def test_arbitrary_integer_widths_and_vectors_match_oracle(catalogue, ulpref, name):
    operation, random = find_operation(catalogue.intrinsics, name), Random(name)
    cases = draw_operands(random, operation, 60)
    assert assert_reference_matches_oracle(ulpref, operation, draw_environment(random), cases)
