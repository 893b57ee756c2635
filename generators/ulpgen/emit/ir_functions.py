"""Emits bodies as LLVM IR."""

from collections.abc import Iterable, Sequence

from ulpgen.emit import ir
from ulpspec.model.bodies import Body, Compute, Constant, FastMath, Shuffle, ShuffleKind, Value
from ulpspec.model.intrinsics import FormStyle
from ulpspec.model.types import Format, Type, Vector


class Block:
    """The instructions of one function, and the declarations that they need.

    In a `strict` block, every operation that has a constrained form uses it, by default with the
    dynamic rounding mode and strict exceptions. The function then needs the attribute `strictfp`.
    """

    def __init__(self, strict: bool = False, reserved_names: Iterable[str] = ()) -> None:
        self.strict = strict
        self.lines: list[str] = []
        self.declarations: dict[str, None] = {}
        self._used_names = set(reserved_names)

    def allocate_name(self, name: str) -> str:
        """Return an unused local name derived from `name`, including its `%`."""
        stem, count = name if name[0].isalpha() else f"v{name}", 1
        name = stem
        while name in self._used_names:
            count += 1
            name = f"{stem}.{count}" if stem[-1].isdigit() else f"{stem}{count}"
        self._used_names.add(name)
        return f"%{name}"

    def emit_assignment(self, name: str, instruction: str) -> str:
        """Append `instruction` and return its result, a new local derived from `name`."""
        local = self.allocate_name(name)
        self.lines.append(f"{local} = {instruction}")
        return local

    def emit_body(
        self, body: Body, arguments: Sequence[str], outer: Compute | None = None
    ) -> list[str]:
        """Append the steps of `body` and return its results.

        `arguments` and the results are operands without their types. If `body` is an expansion,
        `outer` is the call that it replaces.
        """
        variables = list(arguments)

        def format_operand(value: Value) -> str:
            if isinstance(value, Constant):
                return ir.format_constant(value.type, value.lanes)
            return variables[value.index]

        for step in body.steps:
            operands = list(map(format_operand, step.operands))
            names = [body.names[result.index] for result in step.results]
            if isinstance(step, Compute):
                variables += self._emit_computation(_inherit_modes(step, outer), operands, names)
                continue
            typed_operands = [
                f"{v.type.llvm} {o}" for v, o in zip(step.operands, operands, strict=True)
            ]
            if isinstance(step, Shuffle):
                variables.append(self._emit_shuffle(step, typed_operands, names[0]))
            else:
                cast = f"bitcast {typed_operands[0]} to {step.results[0].type.llvm}"
                variables.append(self.emit_assignment(names[0], cast))
        return list(map(format_operand, body.results))

    def emit_return(self, types: Sequence[Type], operands: Sequence[str]) -> None:
        """Append a `ret` of `operands`. Several results are returned as a structure."""
        return_type = ir.format_return_type(types)
        value = operands[0] if len(types) == 1 else "poison"
        for i, (type, operand) in enumerate(zip(types, operands, strict=True)):
            if len(types) > 1:
                value = self.emit_assignment(
                    "ret", f"insertvalue {return_type} {value}, {type.llvm} {operand}, {i}"
                )
        self.lines.append(f"ret {return_type} {value}" if types else "ret void")

    def _emit_computation(self, step: Compute, operands: list[str], names: list[str]) -> list[str]:
        form = step.get_form(self.strict)
        if form.expansion and (expansion := step.get_expansion(self.strict)):
            return self.emit_body(expansion, operands, step)
        flags = ("fast",) if len(step.fast_math) == len(FastMath) else step.fast_math
        if form.style is FormStyle.CONSTRAINED and not isinstance(
            step.operation.outputs[0], Format
        ):
            flags = ()
        rounding, exceptions = step.rounding or "dynamic", step.exceptions or "strict"
        text, declaration, _ = ir.build_instruction(
            step.operation, form, operands, rounding, exceptions, flags, self.strict
        )
        if (first_type := step.operands[0].type) != step.operation.parameters[0]:
            # A scalar condition in a select of vectors.
            text = text.replace(str(step.operation.parameters[0].llvm), str(first_type.llvm), 1)
        if declaration:
            self.declarations[declaration] = None
        if len(names) == 1:
            return [self.emit_assignment(names[0], text)]
        aggregate = f"{ir.format_result_type(step.operation)} {self.emit_assignment('parts', text)}"
        return [
            self.emit_assignment(name, f"extractvalue {aggregate}, {i}")
            for i, name in enumerate(names)
        ]

    def _emit_shuffle(self, step: Shuffle, typed_operands: list[str], name: str) -> str:
        type, source = step.results[0].type, step.operands[0].type
        if not isinstance(type, Vector):
            return self.emit_assignment(
                name, f"extractelement {typed_operands[0]}, i32 {step.mask[0]}"
            )
        mask = (
            f"<{type.lanes} x i32> <{', '.join(f'i32 {source_lane}' for source_lane in step.mask)}>"
        )
        if step.kind is ShuffleKind.SHUFFLE:
            first, second, *_ = *typed_operands, f"{source.llvm} poison"
            return self.emit_assignment(name, f"shufflevector {first}, {second}, {mask}")
        if step.kind is ShuffleKind.INSERT:
            lane = step.mask.index(type.lanes)
            return self.emit_assignment(
                name, f"insertelement {', '.join(typed_operands)}, i32 {lane}"
            )
        vector = poison = f"{type.llvm} poison"
        for lane, element in enumerate(typed_operands):
            is_last = step.kind is ShuffleKind.BUILD and lane == type.lanes - 1
            insert = f"insertelement {vector}, {element}, i32 {lane}"
            local = self.emit_assignment(name if is_last else f"{name}.{lane}", insert)
            vector = f"{type.llvm} {local}"
        if step.kind is ShuffleKind.BUILD:
            return local
        zeros = f"<{type.lanes} x i32> zeroinitializer"
        return self.emit_assignment(name, f"shufflevector {vector}, {poison}, {zeros}")


def _inherit_modes(step: Compute, outer: Compute | None) -> Compute:
    """Return `step` with its unset modes taken from `outer`, the call being expanded."""
    if not outer:
        return step
    rounding, exceptions = step.rounding or outer.rounding, step.exceptions or outer.exceptions
    return step._replace(rounding=rounding, exceptions=exceptions)


def list_function_attributes(body: Body, strict: bool = False) -> list[str]:
    """Return the function attributes that the semantics of `body` depend on.

    Pass the IR through `lit_support.driver.denormals` before LLVM 23 or later reads it.
    """
    # The default mode is first.
    modes = sorted(body.attributes.denormals, key=lambda pair: pair[0] is not None)
    return ["strictfp"] * (strict or body.strict) + [
        f'"denormal-fp-math{f"-{format.suffix}" if format else ""}"="{mode},{mode}"'
        for format, mode in modes
    ]
