"""Tests of each operation in isolation, in every form, lane count and rounding mode."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from ulpgen.backends.execute.cases import (
    HARNESS_ROUNDINGS,
    format_body_table,
    format_operation_lines,
    format_section,
)
from ulpgen.backends.execute.kernels import (
    MAX_POINTER_ARGUMENTS,
    Kernel,
    TestGroup,
    format_kernel_name,
)
from ulpgen.emit.case_tables import build_case_table
from ulpspec.cases import Size, generate_cases
from ulpspec.model.bodies import Body, Compute, Constant, Value, Variable
from ulpspec.model.intrinsics import Form, FormStyle, Intrinsic, Nondeterminism, Operation
from ulpspec.model.modes import Environment, Rounding
from ulpspec.model.types import Format, get_lane_types
from ulpspec.sema.bodies import OverloadTable, build_form_expansion

MAX_CONSTANT_KERNELS = 3
"""For each operation and form."""

Operands = tuple[int, ...]


def build_operation_test_groups(
    operations: Sequence[Operation], size: Size, helpers: tuple[Intrinsic, ...]
) -> Iterator[TestGroup]:
    """Yield the test groups for `operations`, with case tables of the given `size`.

    `helpers` are the intrinsics that an expansion may use.
    """
    types = (type for helper in helpers for types in helper.instances for type in types)
    library = OverloadTable(helpers, {t.name: t for t in types if isinstance(t, Format)})
    for operation in operations:
        for form in operation.intrinsic.forms:
            expansion = build_form_expansion(library, operation, form) if form.expansion else None
            for explicit_rounding in operation.roundings if form.names_rounding else [None]:
                yield from _Variant(
                    operation, form, explicit_rounding, expansion
                ).build_test_groups(size)


def _get_lane_counts(operation: Operation) -> tuple[int, ...]:
    if not operation.intrinsic.lanewise or operation.intrinsic.targets:
        return (1,)
    # Three lanes leave an unused lane in a register, which must raise no flag.
    is_narrow = all(type.width <= 64 for type in operation.inputs + operation.outputs)
    return (1, 2, 3, 4, 8) if is_narrow else (1, 2, 4, 8)


class _Variant:
    """An operation in one form, with the call's explicit rounding mode if it has one."""

    def __init__(
        self,
        operation: Operation,
        form: Form,
        explicit_rounding: Rounding | None,
        expansion: Body | None,
    ) -> None:
        self.operation = operation
        self.explicit_rounding = explicit_rounding
        self.expansion = expansion
        self.strict = form.style is FormStyle.CONSTRAINED
        self.suffix = f".{explicit_rounding}" if explicit_rounding else ""
        slots = zip(operation.intrinsic.parameters, operation.parameters, strict=True)
        immediate_mask = [slot.immediate for slot, type in slots for _ in get_lane_types(type)]
        self.loaded = [
            index for index, is_immediate in enumerate(immediate_mask) if not is_immediate
        ]
        self.immediates = [
            index for index, is_immediate in enumerate(immediate_mask) if is_immediate
        ]
        # The modes to run in, by the mode whose cases they take.
        modes: list[Rounding] = list(HARNESS_ROUNDINGS if self.strict else HARNESS_ROUNDINGS[:1])
        self.modes = {mode: [mode] for mode in modes if mode in operation.roundings}
        if explicit_rounding or not operation.intrinsic.roundings:
            self.modes = {explicit_rounding or Rounding.NEAREST: modes}

    def build_test_groups(self, size: Size) -> Iterator[TestGroup]:
        """Yield a test group for each set of immediates and each batch of constant cases."""
        operation, intrinsic = self.operation, self.operation.intrinsic
        if not self.modes:
            name = format_kernel_name(operation.name, self.strict)
            body = self.build_body([(0,) * len(operation.inputs)], constant=False)
            reason = f"the harness cannot run it in rounding {', '.join(operation.roundings)}"
            kernel = Kernel(name, body, self.strict, 1, intrinsic.targets, skip_reason=reason)
            yield TestGroup(name, f"{operation} ({intrinsic.span})", [kernel], lambda: "")
            return
        cases = (case for mode in self.modes for case in generate_cases(operation, mode, size))
        choices = (
            {self.select_immediates(c.operands): c.operands for c in cases}
            if self.immediates
            else {}
        )
        for immediate_values, example in (choices or {(): (0,) * len(operation.inputs)}).items():
            body = self.build_body([example], constant=False)
            suffix = self.suffix + "".join(f".{bits:#x}" for bits in immediate_values)
            kernels = [
                Kernel(
                    format_kernel_name(
                        operation.with_lanes(n if n > 1 else None).name + suffix, self.strict
                    ),
                    body,
                    self.strict,
                    n,
                    intrinsic.targets,
                )
                for n in _get_lane_counts(operation)
            ]
            purpose = f"{operation} ({intrinsic.span})"
            yield TestGroup(
                kernels[0].name,
                purpose,
                kernels,
                partial(self.format_table, size, immediate_values),
            )
        for index, batch in enumerate(self.list_constant_batches(), 1):
            body = self.build_body(batch, constant=True)
            name = format_kernel_name(f"{operation}{self.suffix}.constants{index}", self.strict)
            kernel = Kernel(name, body, self.strict, 1, intrinsic.targets)
            build_table = partial(format_body_table, body, [()], self.strict, [""])
            yield TestGroup(name, f"{operation} on constants", [kernel], build_table)

    def select_immediates(self, operands: Operands) -> Operands:
        return tuple(operands[index] for index in self.immediates)

    def format_table(self, size: Size, immediate_values: Operands) -> str:
        sections = []
        for rounding, modes in self.modes.items():
            rows = build_case_table(self.operation, Environment(rounding), size)
            if self.immediates:
                rows = tuple(
                    row
                    for row in rows
                    if self.select_immediates(row.case.operands) == immediate_values
                )
            lines = format_operation_lines(self.operation, rows, rounding, self.strict, self.loaded)
            sections.append(format_section(modes, lines))
        return "".join(sections)

    def list_constant_batches(self) -> Iterable[list[Operands]]:
        """Return batches of cases to embed in kernels as constant operands.

        Strict cases share a batch only if they raise the same flags.
        """
        cases_by_flags: dict[int, list[Operands]] = {}
        for case, outcomes in build_case_table(
            self.operation, Environment(next(iter(self.modes))), Size.SMALL
        ):
            if Nondeterminism.POISON not in outcomes[0].freedoms:
                cases_by_flags.setdefault(outcomes[0].flags * self.strict, []).append(case.operands)
        batch_size = max(1, MAX_POINTER_ARGUMENTS // len(self.operation.results))
        batches = (
            cases[start : start + batch_size]
            for _, cases in sorted(cases_by_flags.items())
            for start in range(0, len(cases), batch_size)
        )
        return islice(batches, MAX_CONSTANT_KERNELS)

    def build_body(self, cases: Sequence[Operands], constant: bool) -> Body:
        """Return a body with one step for each of `cases`, which supply its constant operands."""
        operation = self.operation
        names: list[str] = []

        def add_variable(name: str, index: int, result: bool) -> Variable:
            names.append(name)
            types = operation.results if result else operation.parameters
            return Variable(len(names) - 1, types[index])

        slots = list(enumerate(operation.intrinsic.parameters))
        arguments = {
            index: add_variable(slot.name, index, result=False)
            for index, slot in slots
            if not (constant or slot.immediate)
        }
        steps = []
        for case in cases:
            bits = iter(case)
            operands: list[Value] = []
            for index, type in enumerate(operation.parameters):
                constant_operand = Constant(type, tuple(next(bits) for _ in get_lane_types(type)))
                operands.append(arguments.get(index, constant_operand))
            results = tuple(
                add_variable("r", i, result=True) for i in range(len(operation.results))
            )
            step = Compute(
                operation,
                tuple(operands),
                results,
                (),
                self.explicit_rounding,
                None,
                (),
                self.expansion,
            )
            steps.append(step)
        outputs = tuple(result for step in steps for result in step.results)
        return Body.from_steps(arguments.values(), steps, outputs, names)
