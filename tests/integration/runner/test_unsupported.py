"""What is not executed is reported with its reason."""

from support import gen, require_llvm, write_spec


def test_run_explains_why_every_kernel_is_unsupported(tmp_path, gen_run):
    require_llvm("19", "clang")
    spec = """
    target partial like x86_64 { lacks "fmul.f3?" }
    compose flagged(x: float) { value fpext[double, nnan](x)  inputs 1, 2  targets partial }
    compose square(x: float) { value x * x  inputs 1, 2  targets partial }
    """
    gen(write_spec(tmp_path, spec), "-o", tmp_path / "out", "--emit=llvm", "-j1")
    text = gen_run(tmp_path / "out", "--llvm=19", "--target=partial", status=1).text
    assert "requires LLVM 20 or later" in text
    assert "matches 'lacks' of the target partial" in text
    assert "every selected test is unsupported" in text


def test_lacks_glob_must_match_an_operation(tmp_path):
    spec = 'target partial like aarch64 { lacks half, "constrained.fma.*", "fadd.float" }'
    error = gen("check", write_spec(tmp_path, spec), status=2).stderr
    assert "'fadd.float' matches no operation" in error
    assert "1 error" in error


def test_builtin_without_library_is_reported(tmp_path):
    builtin = "c roots(a, b: _Float16) { on aarch64  case `a = __builtin_sqrtf16(b)` %s }"
    assert "add 'execute no'" in gen("check", write_spec(tmp_path, builtin % ""), status=2).stderr
    gen("check", write_spec(tmp_path, builtin % "execute no"))
    gen(write_spec(tmp_path, builtin % "case `a += b`"), "-o", tmp_path / "out", "--emit=c", "-j1")
    program = (tmp_path / "out/c/execute/roots.c").read_text()
    assert "Not executed, as _Float16 has no 'library': a = __builtin_sqrtf16(b)" in program
