"""Checks the wrong values that the C harness tolerates against the symptoms of their known bugs.

The harness itself enforces `when`, `adds` and `loses`, but it cannot evaluate a `symptom`.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from ulpgen.backends.c.configuration import FLAG_LETTERS
from ulpgen.backends.c.known_bugs import STRICT_C
from ulpgen.backends.c.statements import Language, StatementSubject, list_type_choices
from ulpgen.runner.collectors.c_bodies import PathBody, build_operation_body, build_path_bodies
from ulpgen.runner.collectors.c_reproducers import Report
from ulpspec.known_bugs.bodies import BodyMatcher, Observation
from ulpspec.known_bugs.index import KnownBugIndex
from ulpspec.known_bugs.symptoms import Evaluation, WrongValue, get_test_signature
from ulpspec.model.c import FloatingPointOptions, LanguageOptions
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.targets import Target
from ulpspec.model.types import Format, Scalar, Type, count_hex_digits
from ulpspec.oracle.instantiation import find_operation


class TestModel(NamedTuple):
    """The bodies and the signature of one C test, for matching symptoms."""

    paths: Sequence[PathBody]
    """For each way in which C may evaluate the test."""
    outputs: tuple[Scalar, ...]
    lane_count: int
    variables: tuple[tuple[str, Type], ...] | None
    """The inputs of a statement; None for an intrinsic."""


class SymptomChecker:
    """A matcher of harness reports against bug symptoms, for one target and LLVM version."""

    def __init__(self, catalogue: Catalogue, target: Target, llvm: int) -> None:
        self.catalogue, self.target, self.llvm = catalogue, target, llvm
        self.bugs = {bug.name: bug for bug in catalogue.known}
        self.find_test = cache(self._build_test)
        self._get_matchers = cache(self._build_matchers)

    def match_report(self, report: Report) -> KnownBug | None:
        """Return the first bug involved if `report["bugs"]` explain every wrong value."""
        outputs = self.find_test(report["test"]).outputs
        observed = [int(word, 16) for word in report["observed"].split()[:-1]]
        for alternative in report["allowed"].split(" | "):
            expected = list(map(_parse_ranges, outputs, alternative.split()))
            bugs = [
                self._match_output(report, index, bits, expected)
                for index, bits in enumerate(observed)
                if not any(low <= bits <= high for low, high in expected[index])
            ]
            if bugs and all(bugs):
                return bugs[0]
        return None

    def _match_output(
        self, report: Report, index: int, bits: int, expected: Sequence[Sequence[tuple[int, int]]]
    ) -> KnownBug | None:
        name, rounding = report["test"], Rounding(report["rounding"])
        test = self.find_test(name)
        bugs, matchers = self._get_matchers(name, rounding, report["bugs"])
        inputs = tuple(int(word, 16) for word in report["operands"].split(",") if word)
        wrong_value = WrongValue(
            test.outputs[index], bits, [b for pair in expected[index] for b in pair]
        )
        if test.variables is not None:
            signature = get_test_signature(test.variables, test.outputs)
            values = (*inputs, *(ranges[0][0] for ranges in expected))
            evaluation = Evaluation(signature, values, _parse_required_flags(report["allowed"]))
            if bug := bugs.filter_by_name(name).match_value(evaluation, wrong_value):
                return bug
        for path, matcher in zip(test.paths, matchers, strict=True):
            outputs = {index: bits} | dict(enumerate(path.conditions, len(test.outputs)))
            if path_bug := matcher.match_values(Observation(inputs, outputs, {index: wrong_value})):
                return path_bug
        return None

    def _build_matchers(
        self, name: str, rounding: Rounding, bug_names: str
    ) -> tuple[KnownBugIndex, list[BodyMatcher]]:
        test, entries = self.find_test(name), []
        configuration = STRICT_C._replace(llvm=self.llvm, rounding=rounding, lanes=test.lane_count)
        for bug in (self.bugs[listed_name] for listed_name in bug_names.split(",") if listed_name):
            targets = (n for n in (self.target.name, *self.target.stands_for) if n in bug.targets)
            entries.append((bug, configuration._replace(target=next(targets, self.target.name))))
        bugs, environment = KnownBugIndex(entries), Environment(rounding)
        return bugs, [
            BodyMatcher(bugs, path.body, environment, strict=True, any_nan=True)
            for path in test.paths
        ]

    def _build_test(self, name: str) -> TestModel:
        for subject in self._list_statements(name):
            if subject.name == name:
                variables = tuple(
                    (variable_name, subject.shapes[variable_name].llvm)
                    for variable_name in subject.read
                )
                paths = [
                    path
                    for body in subject.bodies
                    for path in build_path_bodies(body, variables, subject.written)
                ]
                lane_count = max((op.lanes or 1 for op in subject.operations), default=1)
                return TestModel(paths, subject.outputs, lane_count, variables)
        operation = find_operation(self.catalogue.intrinsics, name)
        assert operation, f"no C test is named {name}"
        return TestModel([PathBody(build_operation_body(operation))], operation.outputs, 1, None)

    def _list_statements(self, name: str) -> Iterator[StatementSubject]:
        """Yield the statements whose names are a prefix of `name`, with each choice of C types."""
        c, settings = self.catalogue.c, FloatingPointOptions(rounding_math=True)
        for suite in c.suites:
            for statement in suite.statements:
                if f"{name}.".startswith(f"{suite.name}.{statement.name}."):
                    for types in list_type_choices(
                        statement, Language(c.types, c.dialects, c.lowerings)
                    ):
                        yield StatementSubject(
                            suite, statement, LanguageOptions(types, c.lowerings, settings), ()
                        )


def _parse_ranges(type: Scalar, text: str) -> list[tuple[int, int]]:
    """Parse `text`, one set of allowed values in the notation of harness.h."""
    if text == "any":
        return [(0, (1 << 4 * count_hex_digits(type)) - 1)]
    if text == "nan":
        assert isinstance(type, Format) and type.nan_bits is not None
        return [(type.nan_bits | sign, type.sign_bit - 1 | sign) for sign in (0, type.sign_bit)]
    endpoints = (item.split("..") for item in text.split(","))
    return [(int(bounds[0], 16), int(bounds[-1], 16)) for bounds in endpoints]


def _parse_required_flags(allowed: str) -> int:
    letters = allowed.partition(" | ")[0].split()[-1]
    return sum(flag for flag, letter in FLAG_LETTERS.items() if letter in letters)
