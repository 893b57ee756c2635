"""`textx generate SPEC --target tests`, which does what `gen SPEC` does."""

from pathlib import Path

from ulpspec.syntax.registration import make_generator_descriptor
lazy from ulpgen.cli.commands.generate import command


def _generate_tests(spec: Path, output: Path) -> None:
    command([str(spec), "-o", str(output)], standalone_mode=False)


tests = make_generator_descriptor(
    "tests", "LLVM and C tests, a Python reference and test vectors", _generate_tests
)
