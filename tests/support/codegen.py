"""Generate only the codegen tests of a catalogue, which is much faster than a full `gen`."""

from support import require_llvm, run_lit, write_spec
from ulpgen.backends import codegen, lit_config
from ulpgen.build_system.jobs import Request
from ulpspec.api import load_catalogue


def write_tests(catalogue, directory):
    for job in [*codegen.plan_jobs(Request(catalogue)), *lit_config.plan_jobs(Request(catalogue))]:
        for path, text in job.function(*job.arguments):
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            (directory / path).write_text(text)
    return directory / "llvm"


def run_spec(directory, text, version="22"):
    """Generate the tests of the user spec `text` and return the result of running lit."""
    require_llvm(version)
    tests = write_tests(load_catalogue([write_spec(directory, text)]), directory / "an output")
    return run_lit(tests, "-v", f"-Dllvm={version}")
