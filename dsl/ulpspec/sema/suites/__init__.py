"""Checks suites of target tests."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ulpspec.model.suites import Suite, SuiteFunction, Suites
from ulpspec.model.targets import Target
from ulpspec.sema.bodies import OverloadTable
from ulpspec.sema.macro_expansion import (
    Bindings,
    expand_matrix,
    substitute_bindings,
    unparse_expression,
)
from ulpspec.sema.properties import parse_identifier
from ulpspec.sema.suites.coverage import ExpectationCoverage
from ulpspec.sema.suites.definitions import SuiteFunctionDefinition, extract_raw_ir_lines
from ulpspec.sema.suites.expectations import SELECTORS, check_condition_names, expand_expectations
from ulpspec.sema.suites.settings import SuiteSettings, check_settings
from ulpspec.sema.suites.usage import SettingUsageTracker
from ulpspec.sema.symbol_table import SymbolTable
from ulpspec.support.diagnostics import SpecError
from ulpspec.support.source import Source, Span
from ulpspec.syntax import ast


def check_suites(scope: SymbolTable) -> Suites:
    """Check the target test suites of the input files, and return their model."""
    checker, suites = _SuiteChecker(scope), []
    # Suite names become file names, and some file systems ignore case.
    for node in scope.deduplicate_declarations(
        (node.name.text.lower(), node) for node in _collect_suite_nodes(scope)
    ).values():
        with scope.diagnostics.collect_errors():
            suites.append(checker.check_suite(node))
    return Suites(tuple(suites))


def _collect_suite_nodes(scope: SymbolTable) -> Iterator[ast.Suite]:
    """Yield the input files' suites. A file's top-level tests form a suite named after it."""
    top_level_tests: dict[Source, list[ast.Test]] = {}
    for node in scope.get_declarations(ast.Suite, ast.Test):
        if scope.is_in_input_source(node.span) and isinstance(node, ast.Suite):
            yield node
        elif scope.is_in_input_source(node.span) and isinstance(node, ast.Test):
            top_level_tests.setdefault(node.span.source, []).append(node)
    for source, tests in top_level_tests.items():
        stem = "-".join(re.findall(r"\w+", PurePosixPath(source.name).stem, re.ASCII))[:100]
        text = stem if stem[:1].isalpha() else f"test-{stem}".rstrip("-")
        name = ast.String(tests[0].name.span, text=text)
        yield ast.Suite(Span(source, 0, 0), name=name, clauses=[*tests])


class _SuiteChecker:
    def __init__(self, scope: SymbolTable) -> None:
        self.scope = scope
        self.library = OverloadTable.from_symbol_table(scope)
        self.coverage = ExpectationCoverage(scope)
        self.expectation_sets = scope.get_declarations_by_name(ast.ExpectationSet)
        for node in self.expectation_sets.values():
            with scope.diagnostics.collect_errors():
                # A parameter may be compared with any word that a test passes for it.
                words = [n.text for n in node.walk() if isinstance(n, ast.Name) and node.parameters]
                check_condition_names(
                    node, [parameter.text for parameter in node.parameters], words
                )

    def check_suite(self, node: ast.Suite) -> Suite:
        name = parse_identifier(node.name)
        settings = check_settings(self.scope, node, SuiteSettings())
        tests = [clause for clause in node.clauses if isinstance(clause, ast.Test)]
        blocks = [clause for clause in node.clauses if isinstance(clause, ast.RawIr)]
        if not tests:
            raise SpecError(node.name.span, f"suite '{node.name.text}' has no test")
        for block in (block for block in blocks if block.gives):
            raise SpecError(block.gives[0].span, "only raw IR inside a test can define values")
        functions: dict[str, SuiteFunction] = {}
        usage, checked_count = SettingUsageTracker(self.scope), 0
        usage.record_switches(node, SuiteSettings())
        for test in tests:
            with self.scope.diagnostics.collect_errors():
                for function in self.check_test(test, settings, usage):
                    if (other := functions.setdefault(function.name, function)) is not function:
                        raise SpecError(
                            test.name.span, _format_duplicate_name_error(function, other)
                        )
                checked_count += 1
        if checked_count == len(tests):
            usage.report_unused_settings()
            if blocks and not any(function.checks for function in functions.values()):
                message = "only llc tests contain this IR, and no test here has an 'expect' pattern"
                raise SpecError(blocks[0].span, message)
        return Suite(
            name, node.span.doc, extract_raw_ir_lines(blocks), tuple(functions.values()), node.span
        )

    def check_test(
        self, test: ast.Test, settings: SuiteSettings, usage: SettingUsageTracker
    ) -> list[SuiteFunction]:
        rows = expand_matrix(test)
        cells = {cell for _, row in rows for cell in row.values()}
        words = {node.text for cell in cells for node in cell.walk() if isinstance(node, ast.Name)}
        check_condition_names(test, [*rows[0][1]], words)
        functions = []
        for node, row in rows:
            # The columns in the test's name identify the row.
            name_columns = {
                key: unparse_expression(row[key]) for key in row if f"{{{key}}}" in test.name.text
            }
            label = ", ".join(f"{key} = {text}" for key, text in name_columns.items() if text)
            try:
                functions.append(self.check_function(node, row, label, settings, usage))
            except SpecError as error:
                message = f"{error.message} (for {label})" if label else error.message
                raise SpecError(error.span, message) from None
        self.coverage.check_all_applied(test)
        return functions

    def check_function(
        self,
        test: ast.Test,
        row: Bindings,
        label: str,
        inherited: SuiteSettings,
        usage: SettingUsageTracker,
    ) -> SuiteFunction:
        name, name_span = re.sub(r"[.-]", "_", parse_identifier(test.name)), test.name.span
        settings = check_settings(self.scope, test, inherited)
        definition = SuiteFunctionDefinition(self.scope, self.library, test, settings)
        cases, since = tuple(definition.check_fold_cases()), definition.since
        patterns, fold_expectations = expand_expectations(
            self.scope,
            self.expectation_sets,
            [c for c in test.clauses if isinstance(c, (ast.Expect, ast.ExpectSet))],
        )
        applicable = (
            e for e in patterns if any(e.compute_version_ranges(s, since) for s in SELECTORS)
        )
        targets = settings.targets or tuple(dict.fromkeys(t for e in applicable for t in e.targets))
        if fold_expectations and not cases:
            raise SpecError(
                fold_expectations[0].origin, "only constants fold; add one, as in `case (1, 2)`"
            )
        if not (patterns or cases or settings.execute):
            raise SpecError(name_span, "the test has no checks; add an 'expect' or a 'case'")
        if not targets and (patterns or settings.execute):
            raise SpecError(
                name_span, "the test has no target; name one, as in `expect x86_64: ...`"
            )
        if settings.execute and (definition.raw or not any(target.runner for target in targets)):
            raise SpecError(name_span, "'execute' needs a target with a runner, and no raw IR")
        for target in (t for t in targets if settings.execute and not (patterns or t.runner)):
            raise SpecError(
                name_span, f"{target.name} has no runner, so it needs an 'expect' pattern"
            )
        self.check_intrinsic_availability(definition, targets)
        usage.record_switches(test, inherited)
        usage.record_test(definition, targets, is_compiled=bool(patterns) or settings.execute)
        checks = (
            self.coverage.build_checks(definition, patterns, targets, since) if patterns else ()
        )
        return SuiteFunction(
            name=name,
            doc=unparse_expression(
                substitute_bindings(ast.String(name_span, text=test.span.doc), row)
            ),
            row=label,
            parameters=definition.parameters,
            raw=definition.raw,
            raw_value_names=tuple(value.name for value in definition.raw_values),
            steps=definition.body,
            stores=tuple(definition.stores),
            raw_return=(
                tuple(definition.declared_result_types) if definition.has_raw_return else None
            ),
            strict=definition.strict,
            convention=settings.convention,
            attributes=settings.attributes,
            options=settings.options,
            since=since,
            targets=targets,
            selectors={target: settings.get_selectors(target) for target in targets},
            execute=settings.execute,
            checks=tuple(checks),
            cases=cases,
            folds=tuple(self.coverage.build_fold_expectations(fold_expectations, since)),
            span=test.span,
        )

    def check_intrinsic_availability(
        self, definition: SuiteFunctionDefinition, targets: Sequence[Target]
    ) -> None:
        """Reject operations that one of `targets` lacks.

        A user-defined CPU has the intrinsics of its back end.
        """
        for operation in definition.body.operations:
            backends = {self.scope.targets[name].backend for name in operation.intrinsic.targets}
            for target in (t for t in targets if backends and t.backend not in backends):
                raise SpecError(definition.test.name.span, f"{target.name} has no {operation}")


def _format_duplicate_name_error(function: SuiteFunction, other: SuiteFunction) -> str:
    if other.span == function.span:
        return f'two rows are named {other.name}; put the columns in the name, as in "add_{{T}}"'
    return f"'{other.name}' is already defined, at line {other.span.line}"
