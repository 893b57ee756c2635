"""Coverage-guided fuzzing of the two parsers. It needs `pip install atheris`.

python tests/fuzz.py specs|vectors -max_total_time=600
"""

import io
import os
import re
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ulpspec.syntax", "ulpspec.sema", "ulpgen.cli.queries"]):
    from ulpgen.cli.queries.verification import Verifier
    from ulpspec.api import load_catalogue, load_operation
    from ulpspec.model.modes import Environment
    from ulpspec.support.diagnostics import InputError
    from ulpspec.syntax.loader import SHIPPED_SPECS_DIRECTORY

TEMP_DIRECTORY = Path(tempfile.mkdtemp())
# A small catalogue keeps each iteration fast.
PRELUDE = """
format half { suffix f16  exponent 5  precision 11  llvm half  llvm_hex H }
format float { suffix f32  exponent 8  precision 24  llvm float }
types floats = half, float
types formats = floats
types integers = i32, iN
"""


def create_spec_fuzz_target():
    """Return the fuzz target and the seed corpus for the spec parser."""

    def fuzz_one_input(data):
        (TEMP_DIRECTORY / "trial.ulp").write_bytes(data)
        with suppress(InputError):
            load_catalogue([TEMP_DIRECTORY / "prelude.ulp", TEMP_DIRECTORY / "trial.ulp"])

    (TEMP_DIRECTORY / "prelude.ulp").write_text(PRELUDE)
    texts = (re.sub("#.*", "", path.read_text()) for path in SHIPPED_SPECS_DIRECTORY.rglob("*.ulp"))
    parts = (part for text in texts for part in re.split(r"\n(?=[a-z])", text))
    return fuzz_one_input, [
        part for part in parts if len(part) < 600 and not part.startswith("import")
    ]


def create_vector_fuzz_target():
    """Return the fuzz target and the seed corpus for the test vector parser."""
    operations = [load_operation(name) for name in ("fadd.f16", "fcmp.olt.f80", "frexp.f32.i32")]

    def fuzz_one_input(data):
        for operation in operations:
            file = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")
            with suppress(InputError):
                list(Verifier(operation, Environment(), "trial").find_mismatches(file, 1))

    f80_one = "3FFF8000000000000000"
    return fuzz_one_input, [
        "3C00 1000 3C00 01\n",
        f"{f80_one} {f80_one} 0 00 # x\r\n",
        f"{'42200000 ' * 3}00",
    ]


if __name__ == "__main__":
    os.environ["XDG_CACHE_HOME"] = str(TEMP_DIRECTORY)
    trial, seeds = {"specs": create_spec_fuzz_target, "vectors": create_vector_fuzz_target}[
        sys.argv.pop(1)
    ]()
    corpus = TEMP_DIRECTORY / "corpus"
    corpus.mkdir()
    for index, seed in enumerate(seeds):
        (corpus / str(index)).write_text(seed)
    atheris.Setup(
        [*sys.argv, f"-artifact_prefix={TEMP_DIRECTORY}/", "-timeout=60", str(corpus)], trial
    )
    atheris.Fuzz()
