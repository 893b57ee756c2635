"""A strict body takes the `constrained as` expansion, and a plain body the `plain as` one."""

import re

import pytest

from support import gen, write_spec

INTRINSIC = """intrinsic twice<T in [float]>(a: T) -> T {
  llvm plain as a + a, constrained as a * 2  cover specials  value round(a * 2) }
"""


@pytest.mark.parametrize(
    ("declaration", "expected"),
    [
        ("test user(a: float) { return twice(a)  expect aarch64: `fadd ...` }", {"fadd float"}),
        (
            "test user(a: float) { return twice[strict](a)  expect aarch64: `fmul ...` }",
            {"constrained.fmul.f32"},
        ),
        (
            "compose user(a: float) { value twice(a)  inputs 3  form plain, strict  lanes 1, 2 }",
            {"fadd float", "fadd <2", "constrained.fmul.f32", "constrained.fmul.v2f32"},
        ),
    ],
)
def test_body_uses_the_expansion_of_its_form(tmp_path, declaration, expected):
    spec = write_spec(tmp_path, INTRINSIC + declaration)
    gen(spec, "-o", tmp_path / "out", "--emit=llvm", "--only=user", "-j1")
    text = "".join(path.read_text() for path in (tmp_path / "out").rglob("*.ll"))
    assert set(re.findall(r"constrained\.f\w+\.\w+|f(?:add|mul) (?:float|<2)", text)) == expected
