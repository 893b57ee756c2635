"""Programs that run the statements of a C test.

One program serves every compiler, so a case allows each way of evaluating that C permits.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ulpgen.backends.c.configuration import join_with_and
from ulpgen.backends.c.kernels import emit_operand_loads, emit_result_stores, format_declaration
from ulpgen.backends.c.known_bugs import (
    find_blocking_bugs,
    find_matching_bugs,
    find_matching_statement_bugs,
)
from ulpgen.backends.c.programs import (
    C_ROUNDING_NAMES,
    Check,
    CKernel,
    Test,
    generate_program,
    list_required_macros,
    merge_checks,
)
from ulpgen.build_system.jobs import File
from ulpspec.c.evaluation import (
    TracedOperation,
    UnpredictableResultError,
    enumerate_statement_outcomes,
)
from ulpspec.c.inputs import generate_statement_inputs
from ulpspec.c.lowering import lower_statement
from ulpspec.model.bodies import Body, Compute, Instruction, Load, Store
from ulpspec.model.c import (
    CSuite,
    CType,
    CValueType,
    Dialect,
    ExcessPrecision,
    FloatingPointOptions,
    LanguageOptions,
    Lowering,
    Statement,
)
from ulpspec.model.ir.control_flow import compute_dominators
from ulpspec.model.known_bugs import KnownBug
from ulpspec.model.modes import INEXACT, UNDERFLOW, Environment, Rounding, Tininess
from ulpspec.model.types import Format, get_lane_types
from ulpspec.oracle.outcomes import Contract, Outcome, compute_expected_results

_DIRECTED_ROUNDINGS = [Rounding.UPWARD, Rounding.DOWNWARD, Rounding.TOWARD_ZERO]


class Language(NamedTuple):
    """The C types, dialects and lowerings that all statement programs depend on."""

    types: tuple[CType, ...]
    dialects: dict[str, Dialect]
    lowerings: dict[str, Lowering]


def generate_statement_program(
    suite: CSuite, language: Language, bugs: tuple[KnownBug, ...]
) -> Iterator[File]:
    """Yield the program that runs the statements of `suite`, unless it has no tests."""
    if tests := build_statement_tests(suite, language, bugs):
        doc = "\n".join(filter(None, [suite.doc, *_describe_omissions(suite, language)]))
        yield generate_program(suite.name, doc, suite.span, tests)


def _describe_omissions(suite: CSuite, language: Language) -> Iterator[str]:
    for statement in suite.statements:
        choices = list_type_choices(statement, language)
        if type := next(filter(None, (_find_unlinkable_type(statement, c) for c in choices)), None):
            yield f"Not executed, as {type} has no 'library': {statement.code}"


def build_statement_tests(
    suite: CSuite, language: Language, bugs: tuple[KnownBug, ...]
) -> list[Test]:
    """Return a test for each statement of `suite` and each choice of C types."""
    tests = []
    for statement in suite.statements:
        for types in list_type_choices(statement, language):
            if _find_unlinkable_type(statement, types):
                continue
            language_options = LanguageOptions(
                types, language.lowerings, FloatingPointOptions(rounding_math=True)
            )
            tests.append(StatementSubject(suite, statement, language_options, bugs).build_test())
    return [test for test in tests if test.checks]


def _find_unlinkable_type(statement: Statement, types: Mapping[str, CType]) -> CType | None:
    """A type for which libm does not have the builtins that `statement` calls."""
    used_types = (types[name] for name in statement.types if statement.builtins)
    return next((type for type in used_types if type.suffix is not None and not type.library), None)


def list_type_choices(statement: Statement, language: Language) -> list[dict[str, CType]]:
    """Return a type mapping for each set of formats that `statement` has on some target."""
    default_types = {type.name: type for type in reversed(language.types)}
    choices = [default_types | dialect.types for dialect in language.dialects.values()] or [
        default_types
    ]
    return list({tuple(map(choice.get, statement.types)): choice for choice in choices}.values())


class StatementSubject:
    """A statement with one choice of C types, lowered for each excess precision method."""

    def __init__(
        self,
        suite: CSuite,
        statement: Statement,
        compiler: LanguageOptions,
        bugs: tuple[KnownBug, ...],
    ) -> None:
        self.statement, self.types = statement, [compiler.types[name] for name in statement.types]
        formats = [type.scalar.suffix for type in self.types if type.varies]
        self.name = ".".join([suite.name, statement.name, *formats])
        methods = (
            list(ExcessPrecision)
            if any(type.excess for type in self.types)
            else [ExcessPrecision.NONE]
        )
        bodies = (
            lower_statement(
                statement, replace(compiler, settings=compiler.settings._replace(excess=method))
            )
            for method in methods
        )
        self.bodies = list(
            {
                tuple(map(_get_instruction_key, body.walk_instructions())): body for body in bodies
            }.values()
        )
        self.operations = list(dict.fromkeys(op for body in self.bodies for op in body.operations))
        names = [self.name, *(operation.with_lanes(None).name for operation in self.operations)]
        self.bugs = tuple(bug for bug in bugs if bug.matches_operation(names))
        self.shapes = {
            v.name: CValueType(compiler.types[v.type], v.lanes) for v in statement.variables
        }
        self.read, self.written = _list_accessed_variables(self.bodies[0])
        self.inputs = tuple(t for name in self.read for t in get_lane_types(self.shapes[name].llvm))
        self.outputs = tuple(
            t for name in self.written for t in get_lane_types(self.shapes[name].llvm)
        )

    def build_test(self) -> Test:
        """Return the statement's test, with its kernel and checks."""
        statement, shapes = self.statement, self.shapes
        lines = emit_operand_loads(((name, shapes[name]) for name in self.read), "volatile ")
        lines += [
            f"volatile {format_declaration(n, shapes[n])};"
            for n in self.written
            if n not in self.read
        ]
        lines += [
            f"{statement.code};",
            *emit_result_stores((name, shapes[name]) for name in self.written),
        ]
        return Test(
            name=self.name,
            doc=statement.doc,
            span=statement.span,
            operations=tuple(op.name for op in self.operations),
            inputs=self.inputs,
            outputs=self.outputs,
            kernels=(
                CKernel(
                    join_with_and(list_required_macros(self.types, bool(statement.builtins))), lines
                ),
            ),
            needs=", ".join(t.name for t in self.types if t.condition and not t.varies),
            checks=merge_checks(self.build_checks()),
            blocking=find_blocking_bugs(self.operations, self.bugs, self.name),
        )

    def build_checks(self) -> Iterator[Check]:
        """Yield the checks for each input row and rounding mode."""
        variables = [v for name in self.read for v in self.statement.variables if v.name == name]
        scalars = (type for op in self.operations for type in op.inputs + op.outputs)
        formats = [type for type in scalars if isinstance(type, Format)]
        types = {name: shape.llvm for name, shape in self.shapes.items()}
        for row, (values, kind) in enumerate(generate_statement_inputs(variables, types, formats)):
            operands = tuple(lane for name in self.read for lane in values[name])
            # Where the mode matters, the rows cycle through the directed modes.
            directed = (
                _DIRECTED_ROUNDINGS
                if kind == "stated"
                else [_DIRECTED_ROUNDINGS[row % len(_DIRECTED_ROUNDINGS)]]
            )
            for rounding in (Rounding.NEAREST, *directed):
                with suppress(UnpredictableResultError):
                    possible_outcomes, steps = self.evaluate_statement(values, rounding)
                    alternatives = compute_expected_results(
                        possible_outcomes, Contract.C, self.inputs, operands, self.outputs
                    )
                    exact = rounding is Rounding.NEAREST and not any(map(_depends_on_mode, steps))
                    for mode in C_ROUNDING_NAMES if exact else [rounding]:
                        bugs = self.bugs and self.find_case_bugs(
                            operands, possible_outcomes[0], steps, mode
                        )
                        yield Check((mode,), operands, alternatives, kind, bugs)
                    if exact:
                        break

    def evaluate_statement(
        self, values: Mapping[str, tuple[int, ...]], rounding: Rounding
    ) -> tuple[list[Outcome], list[TracedOperation]]:
        """Return the outcomes for `values` under both tininess rules, and the evaluated steps."""
        possible_outcomes: list[Outcome] = []
        steps: list[TracedOperation] = []
        for tininess in (Tininess.BEFORE, Tininess.AFTER):
            environment = Environment(rounding, tininess)
            for body in self.bodies:
                possible_outcomes += enumerate_statement_outcomes(
                    body, values, self.written, environment, steps
                )
            if not any(outcome.flags & UNDERFLOW for outcome in possible_outcomes):
                break
        return possible_outcomes, steps

    def find_case_bugs(
        self,
        operands: Sequence[int],
        preferred: Outcome,
        steps: Sequence[TracedOperation],
        mode: Rounding,
    ) -> tuple[KnownBug, ...]:
        """Return the known bugs that match the statement, or one of its `steps`, on `operands`."""
        variables = tuple((name, self.shapes[name].llvm) for name in self.read)
        bugs = find_matching_statement_bugs(self.name, variables, self.outputs, mode, self.bugs)(
            operands, preferred
        )
        for operation, bits, outcome in steps:
            bugs += find_matching_bugs(operation, mode, self.bugs)(bits, outcome)
        return tuple(dict.fromkeys(bugs))


def _get_instruction_key(instruction: Instruction) -> object:
    return instruction.operation if isinstance(instruction, Compute) else type(instruction)


def _depends_on_mode(step: TracedOperation) -> bool:
    """Return whether the result of `step` depends on the rounding mode.

    It does if it may be inexact or is zero, whose sign the mode can determine.
    """
    operation, _, outcome = step
    if not operation.intrinsic.roundings:
        return False
    if operation.inputs[0] != operation.outputs[0]:  # a conversion
        return bool(outcome.flags & INEXACT)
    format = operation.outputs[0]
    is_zero = isinstance(format, Format) and not all(map(format.to_rank, outcome.values))
    # Only the operators are sure to report that they have rounded.
    return bool(outcome.flags & INEXACT) or is_zero or not operation.intrinsic.operator


def _list_accessed_variables(body: Body) -> tuple[list[str], list[str]]:
    """Return the variables whose initial value `body` needs, and those it may modify."""
    read = [load.symbol for load in body.walk_instructions() if isinstance(load, Load)]
    written = []
    unconditional_labels = compute_dominators(body)[body.blocks[-1].label]
    for block in body.blocks:
        stored = [store.symbol for store in block.instructions if isinstance(store, Store)]
        written += stored
        if block.label not in unconditional_labels:
            read += stored  # a path that skips the block keeps their initial values
    return list(dict.fromkeys(read)), list(dict.fromkeys(written))
