"""Builds ulpref for a catalogue, and imports it under a unique module name."""

import sys
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from support.inputs import draw_bit_pattern, generate_boundary_operands
from ulpgen.backends.reference import plan_jobs
from ulpgen.build_system.jobs import Request
from ulpspec.model.modes import Denormals, Environment, Rounding, Tininess
from ulpspec.oracle.lanes import join_outcomes, split_operands
from ulpspec.oracle.operations import make_oracle
from ulpspec.support.diagnostics import SpecError

_package_counter = count()


def generate_package_files(catalogue):
    jobs = (job for job in plan_jobs(Request(catalogue)) if not job.names)
    return [file for job in jobs for file in job.function(*job.arguments)]


@cache
def build_reference_package(catalogue):
    with TemporaryDirectory() as directory:
        for file in generate_package_files(catalogue):
            path = Path(directory, file.path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(file.text, encoding="utf-8")
        name = f"ulpref_{next(_package_counter)}"
        spec = spec_from_file_location(name, Path(directory, "reference/ulpref/__init__.py"))
        sys.modules[name] = package = module_from_spec(spec)
        spec.loader.exec_module(package)
    return package


def make_oracle_function(operation, environment):
    """Return a function that gives the oracle's preferred outcome in the format of `lookup`."""
    evaluate = make_oracle(operation.with_lanes(None), environment)

    def compute_preferred_outcome(*operands):
        lanes = [evaluate(lane)[0] for lane in split_operands(operation, operands)]
        preferred = join_outcomes(lanes) if operation.lanes else lanes[0]
        return *preferred.values, preferred.flags

    return compute_preferred_outcome


def assert_reference_matches_oracle(package, operation, environment, cases):
    """Assert that `package` matches the oracle on `cases`; return the count of decided cases."""
    reference_function = package.lookup(operation.name, *environment)
    oracle_function = make_oracle_function(operation, environment)
    decided_count = 0
    for operands in cases:
        try:
            expected_result = oracle_function(*operands)
        except SpecError as error:
            if "not an integer" in error.message:
                with pytest.raises((package.DomainError, package.Undecided)):
                    reference_function(*operands)
            else:
                assert "undecided" in error.message
            continue
        decided_count += 1
        assert reference_function(*operands) == expected_result, (
            operation.name,
            environment,
            list(map(hex, operands)),
        )
    return decided_count


def draw_environment(random):
    """Return a random environment, usually without flushing, which has no fast paths."""
    denormals = random.choices(list(Denormals), [6, 1, 1], k=2)
    return Environment(random.choice(list(Rounding)), random.choice(list(Tininess)), *denormals)


def draw_operands(random, operation, count):
    """Yield `count` boundary operand tuples, then a third as many of arbitrary bits.

    The latter include the encodings that the x87 rejects.
    """
    yield from generate_boundary_operands(operation, count, random.random())
    for _ in range(count // 3):
        yield tuple(draw_bit_pattern(random, type.width) for type in operation.inputs)
