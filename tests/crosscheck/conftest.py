"""Compares the oracle and the reference with outside libraries and published vectors.

`pytest tests/crosscheck --full` runs every case, and prints how many each peer gave.
"""

import os
from collections import Counter
from functools import cache

import pytest

from support.reference import build_reference_package, make_oracle_function
from ulpspec.model.modes import ALL_FLAGS, Environment, Rounding, Tininess
from ulpspec.model.types import Format
from ulpspec.oracle.instantiation import find_operation

collect_ignore = [] if os.environ.get("ULPGEN_VECTORS") else ["test_published.py"]


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run every cross-check case")


def pytest_terminal_summary(terminalreporter):
    counts = Counter()
    passed = {report.nodeid for report in terminalreporter.stats.get("passed", [])}
    # Counts are recorded at teardown, whose reports pytest files under no outcome.
    for report in terminalreporter.stats.get("", []):
        if report.when == "teardown" and report.nodeid in passed:
            counts.update({k: v for k, v in report.user_properties if k.startswith("agree with")})
    for peer, count in sorted(counts.items()):
        terminalreporter.write_line(f"{count:>12,} cases: oracle and reference {peer}")


@pytest.fixture(scope="session")
def full(request):
    return request.config.getoption("full", False)


@pytest.fixture(scope="session")
def operation_named(catalogue):
    return cache(lambda name: find_operation(catalogue.intrinsics, name))


def is_quiet_nan(type, bits):
    return isinstance(type, Format) and bits & type.nan_bits == type.nan_bits


@pytest.fixture
def agree(request, catalogue, operation_named, record_property):
    """Asserts that both give a peer's result and flags. A result of None is any quiet NaN."""
    count = 0

    @cache
    def get_implementations(name, rounding, tininess):
        operation = operation_named(name)
        environment = Environment(Rounding(rounding), Tininess(tininess))
        return operation.outputs[0], {
            "oracle": make_oracle_function(operation, environment),
            "reference": build_reference_package(catalogue).lookup(name, rounding, tininess),
        }

    def assert_result_and_flags(
        name, rounding, operands, result, flags, tininess="after", ignore=0
    ):
        nonlocal count
        count += 1
        type, functions = get_implementations(name, rounding, tininess)
        for implementation_name, function in functions.items():
            bits, raised_flags = function(*operands)
            is_expected = is_quiet_nan(type, bits) if result is None else bits == result
            if not is_expected or (raised_flags ^ flags) & ALL_FLAGS & ~ignore:
                pytest.fail(
                    f"{name}({', '.join(map(hex, operands))}) {rounding}, tininess {tininess}: the"
                    f" {implementation_name} gives {bits:#x} and flags {raised_flags}, not"
                    f" {'a NaN' if result is None else hex(result)} and flags {flags}"
                )

    yield assert_result_and_flags
    assert count, "the test compared nothing"
    record_property(f"agree with {request.module.PEER}", count)
