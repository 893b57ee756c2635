"""Calls a suite's function from a kernel. The callee is the function of the codegen test, with its
calling convention, attributes and memory accesses; the kernel keeps the harness's convention."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ulpgen.emit import ir
from ulpgen.emit.ir_functions import Block
from ulpgen.emit.suite_functions import build_function_definition
from ulpgen.lit_support.driver.tools import CALLEE_SUFFIX
from ulpspec.model.suites import MemoryLocation, SuiteFunction
from ulpspec.model.types import Type


class Call(NamedTuple):
    """The results of an emitted call, and the definitions and attributes that it needs."""

    results: list[str]
    """The operand that holds each result after the call."""
    definitions: str
    """The callee and its global variables."""
    caller_attributes: list[str]


def needs_call(function: SuiteFunction) -> bool:
    """Return whether `function` has a setting that a kernel with an inline body would drop."""
    qualified = any(parameter.attributes or parameter.memory for parameter in function.parameters)
    settings = (function.convention, function.attributes, function.options, *function.stores)
    return qualified or any(settings)


def emit_call(
    block: Block, kernel_name: str, function: SuiteFunction, operands: Sequence[str]
) -> Call:
    """Append to `block` a call of `function` with `operands`."""
    function = _rename_symbols(function, kernel_name)
    callee = build_function_definition(function)
    variables = [line for line in callee.declarations if line.startswith("@")]
    symbols = (line.split()[0] for line in variables)
    block.declarations |= dict.fromkeys(d for d in callee.declarations if d not in variables)
    arguments: list[str] = []

    def allocate_memory(memory: MemoryLocation, type: Type) -> str:
        if memory.is_global:
            return f"{memory.pointer_type} {next(symbols)}"
        pointer = block.emit_assignment("slot", f"alloca {type.llvm}")
        if memory.address_space:  # not every back end selects addrspacecast
            address = block.emit_assignment("address", f"ptrtoint ptr {pointer} to i64")
            pointer = block.emit_assignment(
                "pointer", f"inttoptr i64 {address} to {memory.pointer_type}"
            )
        arguments.append(f"{memory.pointer_type} {pointer}")
        return arguments[-1]

    for parameter, operand in zip(function.parameters, operands, strict=True):
        value = " ".join([f"{parameter.type.llvm}", *parameter.attributes, operand])
        if parameter.memory:
            pointer = allocate_memory(parameter.memory, parameter.type)
            block.lines.append(f"store {value}, {pointer}")
        else:
            arguments.append(value)
    outputs = [
        (result.type, memory and allocate_memory(memory, result.type))
        for result, memory in zip(function.steps.results, function.stores, strict=True)
    ]
    returned_types = [type for type, pointer in outputs if not pointer]
    return_type = ir.format_return_type(returned_types)
    tokens = ["call", function.convention, return_type, f"@{function.name}({', '.join(arguments)})"]
    call = " ".join(filter(None, tokens)) + " strictfp" * function.strict
    if returned_types:
        returned = [block.emit_assignment("returned", call)]
    else:
        block.lines.append(call)
        returned = []
    if len(returned_types) > 1:
        extract = f"extractvalue {return_type} {returned[0]}"
        returned = [
            block.emit_assignment("field", f"{extract}, {i}") for i in range(len(returned_types))
        ]
    results = [
        (
            block.emit_assignment("stored", f"load {type.llvm}, {pointer}")
            if pointer
            else returned.pop(0)
        )
        for type, pointer in outputs
    ]
    text = "\n  ".join([f"{callee.header} noinline {{", *callee.lines]) + "\n}"
    # Weak, because the kernel is linked once for each stage.
    text += "".join(f"\n{v.replace(' external ', ' weak ')} zeroinitializer" for v in variables)
    # Attributes such as use-soft-float change the ABI, so the caller needs them too. The streaming
    # mode is an exception: the harness cannot enter it, and the call does.
    return Call(results, text, [a for a in function.attributes if "aarch64_pstate" not in a])


def _rename_symbols(function: SuiteFunction, kernel_name: str) -> SuiteFunction:
    """Prefix the symbols of `function` with `kernel_name`, so kernels can share a module."""

    def rename_global(memory: MemoryLocation | None) -> MemoryLocation | None:
        if memory and memory.is_global:
            return replace(memory, name=f"{kernel_name}.{memory.name}")
        return memory

    return replace(
        function,
        name=kernel_name + CALLEE_SUFFIX,
        parameters=tuple(
            replace(parameter, memory=rename_global(parameter.memory))
            for parameter in function.parameters
        ),
        stores=tuple(map(rename_global, function.stores)),
    )
