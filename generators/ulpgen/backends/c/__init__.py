"""C tests: self-checking programs, and checks of the IR that Clang emits."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ulpgen.backends.c.configuration import generate_shared_files
from ulpgen.backends.c.frontend import generate_frontend_files
from ulpgen.backends.c.intrinsics import (
    build_intrinsic_test,
    generate_intrinsic_program,
    list_c_type_choices,
)
from ulpgen.backends.c.known_bugs import describe_bug, is_excess_precision_bug, list_witness_cases
from ulpgen.backends.c.programs import generate_known_bug_program
from ulpgen.backends.c.statements import Language, build_statement_tests, generate_statement_program
from ulpgen.build_system.jobs import File, Job, Request, TestInfo, list_operation_names
from ulpgen.emit.driver_files import make_driver_job
from ulpspec.model.c import CSuite
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import Operation
from ulpspec.model.known_bugs import KnownBug, Stage


def plan_jobs(request: Request) -> Iterator[Job]:
    catalogue, c = request.catalogue, request.catalogue.c
    all_bugs = tuple(bug for bug in catalogue.known if Stage.C in bug.stages)
    # A bug in the metadata of conversions for excess precision is tested only in the IR.
    bugs = tuple(bug for bug in all_bugs if not is_excess_precision_bug(bug))
    yield make_driver_job(request)
    yield Job(generate_shared_files, (c.types, c.dialects, tuple(catalogue.targets.values()), bugs))

    spelt = [
        operation for operation in catalogue.subjects if list_c_type_choices(operation, c.types)
    ]
    families: dict[str, list[Operation]] = {}
    for operation in spelt:
        families.setdefault(operation.intrinsic.family, []).append(operation)
    for family, operations in families.items():
        arguments = (operations, c.types, _filter_matching_bugs(operations, bugs))
        yield Job(generate_intrinsic_program, arguments, list_operation_names(operations), family)

    language = Language(c.types, c.dialects, c.lowerings)
    for suite in c.suites:
        if suite.configurations:
            yield Job(generate_frontend_files, (suite, all_bugs), list_c_suite_names(suite))
        if suite.executed:
            yield Job(
                generate_statement_program,
                (suite, language, bugs),
                list_c_suite_names(suite),
                suite.name,
            )

    for bug in bugs:
        operations = [operation for operation in spelt if bug.matches_operation([operation.name])]
        operations = [] if bug.vector else operations
        suites = list(_select_bug_statements(bug, c.suites))
        if operations or suites:
            names = (
                bug.name,
                *list_operation_names(operations),
                *(n for s in suites for n in list_c_suite_names(s)),
            )
            group = operations[0].intrinsic.family if operations else suites[0].name
            yield Job(
                generate_known_bug_files, (bug, operations, suites, language, bugs), names, group
            )


def list_tests(catalogue: Catalogue) -> Iterator[TestInfo]:
    for suite in catalogue.c.suites:
        yield TestInfo(
            suite.name, list_c_suite_names(suite), suite.span, partial(len, suite.statements)
        )


def list_c_suite_names(suite: CSuite) -> tuple[str, ...]:
    """Return every name by which `--only` can select `suite`."""
    return (suite.name, *(f"{suite.name}.{statement.name}" for statement in suite.statements))


def _filter_matching_bugs(
    operations: Sequence[Operation], bugs: Sequence[KnownBug]
) -> tuple[KnownBug, ...]:
    names = [operation.name for operation in operations]
    return tuple(bug for bug in bugs if bug.matches_operation(names))


def _select_bug_statements(bug: KnownBug, suites: Sequence[CSuite]) -> Iterator[CSuite]:
    """Yield `suites` reduced to statements that trigger `bug` where intrinsic tests cannot."""
    for suite in suites:
        vectors = tuple(s for s in suite.statements if any(v.lanes for v in s.variables))
        if suite.executed and bug.vector and vectors:
            yield replace(suite, statements=vectors)
        elif suite.executed and any(glob.startswith(suite.name) for glob in bug.operations):
            statements = (
                s for s in suite.statements if bug.matches_operation([f"{suite.name}.{s.name}"])
            )
            yield replace(suite, statements=tuple(statements))


def generate_known_bug_files(
    bug: KnownBug,
    operations: Sequence[Operation],
    suites: Sequence[CSuite],
    language: Language,
    bugs: tuple[KnownBug, ...],
) -> Iterator[File]:
    """Yield the expected-failure program for `bug`, built from `operations` and `suites`."""
    tests = [
        build_intrinsic_test(operation, language.types, bugs, list_witness_cases(bug, operation))
        for operation in operations
    ]
    tests += [test for suite in suites for test in build_statement_tests(suite, language, bugs)]
    yield from generate_known_bug_program(bug, describe_bug(bug), tests)
