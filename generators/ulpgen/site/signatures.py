"""How an operation is written in LLVM IR and in C."""

from collections.abc import Iterator
from typing import NamedTuple

from ulpgen.backends.c.intrinsics import format_c_expression, list_c_type_choices
from ulpgen.emit.ir import build_instruction
from ulpspec.model.catalogue import Catalogue
from ulpspec.model.intrinsics import FormStyle, Operation


class SyntaxExample(NamedTuple):
    """The syntax of an operation in one language or form."""

    label: str
    code: str
    remark: str = ""


def generate_syntax_examples(operation: Operation, catalogue: Catalogue) -> Iterator[SyntaxExample]:
    """Yield the syntax of `operation` in each LLVM IR form, and in C."""
    operands = [f"%{parameter.name}" for parameter in operation.intrinsic.parameters]
    for form in operation.intrinsic.forms if operation.in_llvm else ():
        label = "Constrained" if form.style is FormStyle.CONSTRAINED else "LLVM IR"
        remark = f"since LLVM {form.since}" if form.since else ""
        if form.expansion:
            yield SyntaxExample(label, form.expansion.span.text, "as LLVM has no name for it")
        else:
            yield SyntaxExample(label, build_instruction(operation, form, operands).text, remark)
    for choice in list_c_type_choices(operation, catalogue.c.types)[:1]:
        yield SyntaxExample("C", format_c_expression(operation, choice, catalogue.c.types))
