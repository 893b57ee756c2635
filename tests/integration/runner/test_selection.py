"""--only, shards and saved results never pass on tests that are stale or did not run."""

import pytest

from support import gen, write_spec

SPEC = """
intrinsic p(a: float, b: float) -> float {{
  llvm plain as fadd(a, b)  cover specials  value round({p}) }}
intrinsic q(a: float, b: float) -> float {{
  llvm plain as fmul(a, b)  cover specials  value round({q}) }}
"""
RUN = ("--llvm=22", "--target=aarch64")


@pytest.fixture
def generate(tmp_path):
    def write_output(*options, p="a + b", q="a * b", extra=""):
        spec = write_spec(tmp_path, SPEC.format(p=p, q=q) + extra)
        gen(spec, "-o", tmp_path / "out", "-j1", *options)
        return tmp_path / "out"

    return write_output


def test_only_outdated_tests_are_stale_after_partial_generation(generate, llvm, gen_run):
    options = ("--emit=llvm", "--only=p")
    generate("--emit=llvm", "--only=[pq]")
    output_directory = generate(*options, q="a * b * 2")
    message = gen_run(output_directory, *RUN, status=2).text
    assert "operations/q.ll" in message and "operations/p.ll" not in message
    gen_run(output_directory, *RUN, "--only=p")
    gen_run(generate(*options, p="b + a"), *RUN)
    generate("--emit=vectors", q="a * b * 2")
    assert "stale" in gen_run(output_directory, *RUN, status=2).text


def test_saved_results_need_every_shard_and_the_same_kernels(generate, llvm, gen_run):
    options = ("--emit=llvm", "--only=p")
    output_directory = generate(*options)

    def run_shard(target, shard):
        result = gen_run(output_directory, "--llvm=22", f"--target={target}", f"--shard={shard}")
        return f"--from={result.home / 'results.json.gz'}"

    first, empty = run_shard("aarch64", "1/2"), run_shard("aarch64", "2/2")
    assert "INCOMPLETE aarch64" in gen_run(output_directory, first, status=1).text
    message = gen_run(output_directory, first, empty, run_shard("x86_64", "2/2"), status=1).text
    assert "INCOMPLETE x86_64" in message and "INCOMPLETE aarch64" not in message
    gen_run(generate(*options, extra="# A comment."), first, empty)
    message = gen_run(generate(*options, p="a - b"), first, empty, status=2).text
    assert "other specs" in message and "operations/p.ll" in message


@pytest.mark.parametrize("glob", ["sitofp.bf16", "sitofp.v2bf16.v2i8"])
def test_list_accepts_prefixes_and_kernel_names(glob):
    names = [line.split()[0] for line in gen("list", "--only", glob).stdout.splitlines()]
    assert "sitofp.bf16.i8" in names and all(name.startswith("sitofp.bf16.") for name in names)


@pytest.mark.parametrize("options", [("--emit=c", "--deep"), ("--emit=llvm", "--tininess=before")])
def test_option_that_affects_no_output_is_an_error(tmp_path, options):
    assert "affects only" in gen("-o", tmp_path, *options, status=2).stderr
