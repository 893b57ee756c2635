"""An expansion in a composition may use intrinsics and formats that the rule does not name."""

from support import gen, write_spec

SPEC = """
intrinsic twice(a: float) -> float {
  llvm plain as fptrunc[float](fpext[double](a) * 2)  cover specials  value round(a * 2) }
compose user(a: float) { value twice(a)  inputs 1, 3 }
"""


def test_composition_resolves_the_names_in_an_expansion(tmp_path):
    gen(write_spec(tmp_path, SPEC), "-o", tmp_path / "out", "--emit=llvm", "--only=user", "-j1")
    assert "fmul double" in "".join(path.read_text() for path in (tmp_path / "out").rglob("*.ll"))
