"""Tries the folding rules and the oracle against opt on many more inputs than the suite holds.

Run it after editing specs/suites/folding.ulp, as when adding a version of LLVM:
    python benchmarks/folding_rules.py 19 22
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from random import Random

from ulpgen.backends.fold.families import Family, TestFile, list_fold_families
from ulpgen.backends.fold.files import render_fold_test
from ulpgen.backends.fold.known_bugs import find_affected_versions
from ulpgen.backends.fold.values import Call
from ulpgen.backends.lit_config import generate_lit_config
from ulpspec.api import load_catalogue
from ulpspec.cases import Size, generate_cases

CALLS_PER_FILE = 1000


def sample_calls(family: Family) -> Iterator[Call]:
    """Yield execution test inputs of `family` in random modes, except those of known bugs."""
    random = Random(family.name)
    for subject in family.subjects:
        cases = generate_cases(subject.operation, subject.operation.roundings[0], Size.DEFAULT)
        for case in random.sample(cases, min(len(cases), CALLS_PER_FILE // len(family.subjects))):
            call = Call(subject, random.choice(subject.modes), (case,))
            if not any(find_affected_versions(call, bug) for bug in family.bugs):
                yield call


def main(versions: list[str]) -> int:
    with tempfile.TemporaryDirectory() as directory:
        files, call_count = dict(generate_lit_config()), 0
        for family in list_fold_families(load_catalogue()):
            calls = list(sample_calls(family))
            files[f"{family.name}.ll"] = render_fold_test(family, TestFile("", calls))
            call_count += len(calls)
        for path, text in files.items():
            Path(directory, path).write_text(text, "utf-8")
        print(f"{call_count:,} calls")
        lit = Path(sys.executable).with_name("lit")
        return max(
            subprocess.call([lit, "-sv", directory, f"-Dllvm={version}"]) for version in versions
        )


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["19", "22"]))
