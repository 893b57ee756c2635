"""A `no` pattern with too few operands still matches the instruction."""

import re

import pytest

from support.codegen import run_spec


@pytest.mark.parametrize(
    ("target", "violated", "holding"),
    [
        ("aarch64", ["fadd s0, s0", "fadd s0, _", "fadd a"], ["fadd s0, s1", "fadd s0, s"]),
        ("sm_70", ["add.rn.f32 {b32}, _;", "add.rn.f32 %r*"], ["add.rn.f32 _, 1;"]),
    ],
)
def test_negative_pattern_matches_further_operands(tmp_path, target, violated, holding):
    patterns = {f"fails{index}": text for index, text in enumerate(violated)}
    expected = set(patterns)
    patterns |= {f"holds{index}": text for index, text in enumerate(holding)}
    spec = "\n".join(
        f"test {name}(a, b: float) {{ return a + b  expect {target}: no `{text}` }}"
        for name, text in patterns.items()
    )
    output = run_spec(tmp_path, spec, "22").stdout
    assert set(re.findall(r"test: +(\w+)", output)) == expected, output
