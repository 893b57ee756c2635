"""Converts the results of a run into findings, and matches them against the known bugs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

from ulpgen.backends.c.known_bugs import is_excess_precision_bug
from ulpgen.backends.execute.cases import format_flag_letters
from ulpgen.backends.execute.kernels import Kernel, format_kernel_name, get_byte_size
from ulpgen.build_system.parallel import map_in_parallel, track_progress
from ulpgen.lit_support.driver.denormals import upgrade_denormal_attributes
from ulpgen.lit_support.driver.execution import Failure as KernelFailure
from ulpgen.lit_support.driver.kernels import matches_selection
from ulpgen.runner.findings import Finding
from ulpgen.runner.generated_suite import GeneratedSuite
from ulpgen.runner.kernel_matching import KernelMatcher
from ulpgen.runner.mismatches import Mismatch, classify_mismatch, parse_mismatch
from ulpgen.runner.reproducers import build_reproducer, extract_failing_body
from ulpgen.runner.results import RunResults, TestResult
from ulpspec.model.bodies import Body, Constant
from ulpspec.model.known_bugs import Failure, KnownBug, Stage
from ulpspec.model.types import Scalar, get_element_type
from ulpspec.model.versions import ALL_VERSIONS
from ulpspec.support.diagnostics import InputError


@dataclass
class TriageResult:
    """The results of a run, with their findings matched against the known bugs."""

    results: RunResults
    findings: dict[str, list[Finding]]
    """The findings of each test, by test name."""
    fixed_bugs: list[KnownBug]
    """The known bugs that the run exercised but did not reproduce."""

    @property
    def all_findings(self) -> list[Finding]:
        return [finding for findings in self.findings.values() for finding in findings]

    @property
    def broken_tests(self) -> list[TestResult]:
        """The tests that failed without a new finding to describe the failure."""
        expected_codes = ("PASS", "XFAIL", "XPASS", "UNSUPPORTED")
        return [
            t
            for t in self.results.tests
            if t.code not in expected_codes and not self.get_new_findings(t)
        ]

    @property
    def tested(self) -> bool:
        """Whether any test ran. True for a partial set of shards, since a shard may be empty."""
        is_partial = bool(self.results.missing_shards)
        return is_partial or any(test.code != "UNSUPPORTED" for test in self.results.tests)

    @property
    def passed(self) -> bool:
        is_clean = not self.broken_tests and all(finding.known for finding in self.all_findings)
        is_clean = is_clean and not self.results.missing_shards_by_target
        return is_clean and self.tested and not self.results.all_skipped

    def get_new_findings(self, test: TestResult) -> list[Finding]:
        """Return the findings of `test` that no known bug explains."""
        return [finding for finding in self.findings[test.name] if not finding.known]


def triage_results(
    suite: GeneratedSuite, results: RunResults, llvm_override: int | None, workers: int | None
) -> TriageResult:
    """Classify the failures in `results` against the known bugs of `suite`.

    `llvm_override` is the LLVM version whose known bugs apply; by default, the one that ran.
    """
    llvm = llvm_override or results.major
    findings = {test.name: list(test.findings) for test in results.tests}
    failing_tests: dict[str, list[TestResult]] = {}
    for test in (test for test in results.tests if test.failures):
        failing_tests.setdefault(test.path, []).append(test)

    def classify_file(path: str) -> dict[str, list[Finding]]:
        classifier = FailureClassifier(suite, results, llvm, suite.build_kernels(path))
        return {test.name: classifier.classify_test(test) for test in failing_tests[path]}

    with map_in_parallel(classify_file, failing_tests, workers) as classified:
        for file_findings in track_progress(classified, len(failing_tests), "Judging"):
            findings |= file_findings
    seen_bug_names = {
        finding.known for test_findings in findings.values() for finding in test_findings
    }
    absent_bugs = (bug for bug in suite.catalogue.known if bug.name not in seen_bug_names)
    fixed_bugs = [bug for bug in absent_bugs if _was_bug_exercised(bug, suite, results, llvm)]
    return TriageResult(results, findings, fixed_bugs)


class FailureClassifier:
    """Converts the failures of one file's kernels into findings."""

    def __init__(
        self, suite: GeneratedSuite, results: RunResults, llvm: int, kernels: dict[str, Kernel]
    ) -> None:
        self.suite, self.results, self.llvm, self.kernels = suite, results, llvm, kernels
        self.libcall_fallbacks = suite.libcall_fallbacks
        self._link_errors: dict[str, dict[str, list[str]]] = {}

    def get_link_errors(self, test: TestResult) -> dict[str, list[str]]:
        """Return the linker's messages for each kernel of `test`."""
        if test.name not in self._link_errors:
            messages = self._link_errors[test.name] = {}
            for failure in test.failures:
                if failure.kind == Failure.LINK_ERROR:
                    messages.setdefault(failure.kernel, []).extend(failure.details)
        return self._link_errors[test.name]

    def classify_test(self, test: TestResult) -> list[Finding]:
        """Return the merged findings for all failures of `test`."""
        return _merge_findings(
            finding for failure in test.failures for finding in self.classify_failure(test, failure)
        )

    def classify_failure(self, test: TestResult, failure: KernelFailure) -> Iterator[Finding]:
        """Yield a finding per known bug that explains cases of `failure`, and one for the rest."""
        target, kind, stage = test.target or "", Failure(failure.kind), Stage(failure.stage)
        if failure.kernel not in self.kernels or target not in self.suite.machines:
            raise InputError(
                f"{test.name}: the specs in {self.suite.root} do not describe {failure.kernel};"
                " regenerate the directory without --only"
            )
        kernel, machine = self.kernels[failure.kernel], self.suite.machines[target]
        matcher = KernelMatcher(self.suite.catalogue.known, kernel, stage, self.llvm, machine)

        # The kernel may have run with fallbacks for the libcalls that failed to link.
        link_errors = " ".join(self.get_link_errors(test).get(kernel.name, ()))
        fallbacks = [text for name, text in self.libcall_fallbacks.items() if name in link_errors]

        def parse_line(line: str) -> Mismatch:
            return parse_mismatch(line, kernel.body, machine.tininess == "before")

        def make_finding(
            bug: KnownBug | None, cause_text: str, mismatch: Mismatch | None
        ) -> Finding:
            body, platform = extract_failing_body(kernel, mismatch), self.results.platforms[target]
            example = build_reproducer(
                kernel, kind, stage, mismatch, machine, platform, fallbacks, failure.selector
            )
            source = upgrade_denormal_attributes(example.source, self.results.major)
            return Finding(
                test=kernel.name,
                kind=kind,
                ops=tuple(operation.name for operation in body.operations),
                strict=kernel.strict,
                stage=stage,
                target=target,
                known=bug.name if bug else None,
                reproducer=example._replace(source=source),
                observed=cause_text,
                cause=cause_text + " with GlobalISel" * (failure.selector == "gisel"),
            )

        if kind not in (Failure.WRONG_VALUE, Failure.WRONG_FLAGS):
            message, *fatal_case_lines = failure.details[0].split("\n")
            case = (
                parse_line(fatal_case_lines[0])._replace(output=None) if fatal_case_lines else None
            )
            base_finding = make_finding(matcher.bugs.match_message(kind, message), message, case)
            yield (
                replace(_add_case_details(base_finding, kernel, case), observed=message)
                if case
                else base_finding
            )
            return
        groups: dict[KnownBug | None, list[Mismatch]] = {}
        for mismatch in map(parse_line, failure.details):
            groups.setdefault(matcher.match_mismatch(mismatch), []).append(mismatch)
        for bug, mismatches in groups.items():
            causes = [
                classify_mismatch(mismatch, kernel.body)
                for mismatch in mismatches[: 1 if bug else None]
            ]
            cause_text = Counter(causes).most_common(1)[0][0]
            typical = mismatches if bug else compress(mismatches, map(cause_text.__eq__, causes))
            simplest = min(typical, key=lambda mismatch: len(mismatch.operands))
            base_finding = _add_case_details(
                make_finding(bug, cause_text, simplest), kernel, simplest
            )
            yield replace(base_finding, cases=len(mismatches))


def _add_case_details(finding: Finding, kernel: Kernel, mismatch: Mismatch) -> Finding:
    body, output = kernel.body, mismatch.output
    output_indices = range(len(body.outputs)) if output is None else [output]
    allowed = [mismatch.allowed[index] for index in output_indices]
    observed = [
        _format_hex(body.outputs[index], mismatch.observed[index]) for index in output_indices
    ]
    if kernel.strict:
        allowed.append(format_flag_letters(mismatch.required, mismatch.optional))
        observed.append(format_flag_letters(mismatch.raised))
    operands = tuple(map(_format_hex, body.inputs, mismatch.case))
    return replace(
        finding,
        rounding=mismatch.rounding,
        operands=operands or _format_constants(extract_failing_body(kernel, mismatch)),
        allowed=" ".join(allowed),
        observed=" ".join(observed),
    )


def _format_constants(body: Body) -> tuple[str, ...]:
    values = (v for step in body.steps for v in step.operands if isinstance(v, Constant))
    return tuple(
        _format_hex(get_element_type(value.type), bits) for value in values for bits in value.lanes
    )


def _format_hex(type: Scalar, bits: int) -> str:
    return f"{bits:0{2 * get_byte_size(type)}X}"


def _merge_findings(findings: Iterable[Finding]) -> list[Finding]:
    """Merge the findings of kernels that have the same operations and fail in the same way."""
    merged: dict[object, Finding] = {}
    for finding in findings:
        key = (
            finding.ops,
            finding.strict,
            finding.stage,
            finding.kind,
            finding.known or finding.cause,
        )
        first = merged.get(key)
        if first and ".constants" in first.test:  # prefer an example with loaded operands
            first, finding = finding, first
        merged[key] = replace(first, cases=first.cases + finding.cases) if first else finding
    return list(merged.values())


def _was_bug_exercised(
    bug: KnownBug, suite: GeneratedSuite, results: RunResults, llvm: int
) -> bool:
    """Return whether the run tried the witness of `bug` on every target that it can affect."""
    if not bug.witness or llvm not in (bug.affected_versions or ALL_VERSIONS) or bug.gcc_versions:
        return False
    if is_excess_precision_bug(
        bug
    ):  # only the checks of Clang's IR show it, and they give no findings
        return False
    name, targets = bug.witness.callee_name, {*(bug.targets or results.platforms)}
    if results.missing_shards or not matches_selection([name], results.only):
        return False
    if {Stage.CODEGEN, Stage.OPTIMIZE} & {*bug.stages}:
        kernels = {format_kernel_name(name, strict, n) for strict in (False, True) for n in (1, 4)}
        tried = any(t.target in targets and not kernels.isdisjoint(t.tried) for t in results.tests)
    else:
        directory = "llvm/fold/" if Stage.FOLD in bug.stages else "c/execute/"
        run_paths = (test.path for test in results.tests if test.code != "UNSUPPORTED")
        files = (Path(path) for path in run_paths if path.startswith(directory))
        tried = not results.only and any(name.startswith(f"{file.stem}.") for file in files)
        if Stage.C in bug.stages and not bug.targets:
            targets = {*suite.machines}  # a program does not say which types a target lacks
    return tried and results.platforms.keys() >= targets
