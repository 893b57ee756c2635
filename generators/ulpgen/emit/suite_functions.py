"""Emits a test's function as LLVM IR."""

import re
from typing import NamedTuple

from ulpgen.emit import ir
from ulpgen.emit.ir_functions import Block, list_function_attributes
from ulpspec.model.suites import MemoryLocation, SuiteFunction
from ulpspec.model.types import Type


class Definition(NamedTuple):
    """The IR of one function, with the declarations that it needs."""

    header: str
    lines: list[str]
    declarations: list[str]
    """Of intrinsics and globals."""


def build_function_definition(function: SuiteFunction) -> Definition:
    """Return the IR definition of `function`, including its loads and stores."""
    body, stores = function.steps, function.stores
    pointers = [memory.name for memory in stores if memory]
    pointers += [parameter.memory.name for parameter in function.parameters if parameter.memory]
    names = [*(parameter.name for parameter in function.parameters), *function.raw_value_names]
    raw_names = re.findall(r"(?:%|^)([\w.]+)", "\n".join(function.raw), re.MULTILINE)
    block, signature = Block(function.strict, [*names, *pointers, *raw_names]), []

    def declare_pointer(memory: MemoryLocation, type: Type) -> str:
        if not memory.is_global:
            signature.append(f"{memory.pointer_type} %{memory.name}")
            return signature[-1]
        space = memory.address_space
        symbol = f"@{memory.name}_{type.suffix}" + f"_as{space}" * bool(space)
        qualifier = f"addrspace({space}) " * bool(space)
        block.declarations[f"{symbol} = external dso_local {qualifier}global {type.llvm}"] = None
        return f"{memory.pointer_type} {symbol}"

    for parameter in function.parameters:
        if memory := parameter.memory:
            source = f"{parameter.type.llvm}, {declare_pointer(memory, parameter.type)}"
            block.lines.append(f"%{parameter.name} = load {'volatile ' * memory.volatile}{source}")
        else:
            signature.append(
                " ".join([f"{parameter.type.llvm}", *parameter.attributes, f"%{parameter.name}"])
            )
    block.lines += function.raw
    operands = block.emit_body(body, [f"%{name}" for name in names])
    types, returned = list(function.raw_return or ()), []
    for value, operand, memory in zip(body.results, operands, stores, strict=True):
        if memory:
            stored = f"{value.type.llvm} {operand}, {declare_pointer(memory, value.type)}"
            block.lines.append(f"store {'volatile ' * memory.volatile}{stored}")
        else:
            types.append(value.type)
            returned.append(operand)
    if function.raw_return is None:
        block.emit_return(types, returned)
    tokens = [
        function.convention,
        ir.format_return_type(types),
        f"@{function.name}({', '.join(signature)})",
    ]
    tokens += ["nounwind", *list_function_attributes(body, function.strict), *function.attributes]
    return Definition(
        f"define {' '.join(filter(None, tokens))}", block.lines, [*block.declarations]
    )
