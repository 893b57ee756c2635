"""LLVM's parser accepts the output of `ulpgen.emit.ir` and reads the same bit patterns."""

import re
from random import Random

import pytest

from support import LLVM_VERSIONS, require_llvm, run_command
from ulpgen.emit import ir
from ulpspec.model.types import Integer, get_lane_types


def run_opt(version, text, *options):
    result = run_command(require_llvm(version) / "opt", "-S", *options, input=text)
    assert result.returncode == 0, result.stderr
    return result.stdout


def iterate_operation_forms(catalogue, version):
    for intrinsic in catalogue.intrinsics:
        for form in intrinsic.forms:
            if not form.expansion and (form.since or 0) <= int(version):
                rules = catalogue.folding.find_applicable_rules([intrinsic], form)
                for lanes in [None, *{count for rule in rules for count in rule.lanes}]:
                    scalars = (operation for operation in intrinsic.operations if operation.in_llvm)
                    yield from ((operation.with_lanes(lanes), form) for operation in scalars)


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_llvm_recognizes_every_mangled_intrinsic_name(catalogue, version):
    functions, declarations = [], {}
    for index, (operation, form) in enumerate(iterate_operation_forms(catalogue, version)):
        zeros = [
            ir.format_constant(type, [0] * len(get_lane_types(type)))
            for type in operation.parameters
        ]
        text, declaration, symbol = ir.build_instruction(operation, form, zeros, "upward")
        functions.append(f"define void @f{index}() strictfp {{\n  %r = {text}\n  ret void\n}}")
        if declaration:
            declarations[symbol] = declaration
    output = run_opt(version, "\n".join([*functions, *declarations.values()]))
    # opt silently remangles a wrong suffix, and adds attributes only to recognized intrinsics.
    recognized = set(re.findall(r"^declare .* @(\S+)\(.*\) #\d+$", output, re.MULTILINE))
    assert len(recognized) > 1000
    assert sorted(declarations.keys() - recognized) == []


@pytest.mark.parametrize("version", LLVM_VERSIONS)
def test_constants_round_trip_through_opt(catalogue, version):
    random, lines, expected = Random(1), [], []
    for type in [f for f in catalogue.formats.values() if f.llvm] + [Integer(7), Integer(256)]:
        if isinstance(type, Integer):
            values = [random.getrandbits(type.width) for _ in range(50)]
        else:
            fraction_bit_count, infinity = type.precision - 1, type.to_rank(type.inf_bits)
            ranks = [0, infinity, *(random.randrange(infinity) for _ in range(200))]
            ranks += [
                rank for n in range(fraction_bit_count) for rank in (1 << n, infinity + (1 << n))
            ]
            ranks += [
                (type.bias + n << fraction_bit_count) + (n % 8 << fraction_bit_count - 3)
                for n in range(-12, 14)
            ]
            values = [type.from_rank(r) | sign for r in ranks for sign in (0, type.sign_bit)]
        for bits in values:
            integer, constant = Integer(type.width), ir.format_scalar(type, bits)
            lines.append(
                f"@g{len(lines)} = global {integer} bitcast ({type.llvm} {constant} to {integer})"
            )
            expected.append(str(integer.to_signed(bits)))
    assert re.findall(r"global i\d+ (\S+)", run_opt(version, "\n".join(lines))) == expected
