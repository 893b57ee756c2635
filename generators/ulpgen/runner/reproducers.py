"""Stand-alone IR that reproduces one failure: the kernel, and a `main` that runs one case."""

import shlex
from typing import NamedTuple

from ulpgen.backends.execute.cases import FLAGS_BY_LETTER
from ulpgen.backends.execute.kernels import (
    MAX_POINTER_ARGUMENTS,
    Kernel,
    emit_kernel,
    get_byte_size,
    vectorize_function,
)
from ulpgen.emit.templates import render_template
from ulpgen.lit_support.driver.machines import ExecutionTarget
from ulpgen.runner.findings import Reproducer
from ulpgen.runner.mismatches import Mismatch, parse_value_set, slice_body
from ulpgen.runner.results import Platform
from ulpspec.model.bodies import Body
from ulpspec.model.known_bugs import Failure, Stage
from ulpspec.model.types import Scalar, get_element_type, get_lane_types
from ulpspec.oracle.notation import format_value

_TIMEOUT_SECONDS = 10
_FILL_BYTE = r"\A5"


class GlobalVariable(NamedTuple):
    """An IR global variable that holds an operand or a result."""

    name: str
    definition: str
    remark: str = ""


def extract_failing_body(kernel: Kernel, mismatch: Mismatch | None) -> Body:
    """Return the part of `kernel` that computes the wrong output of `mismatch`."""
    body = slice_body(kernel.body, mismatch and mismatch.output)
    return vectorize_function(body, kernel.lanes) if kernel.lanes > 1 else body


def build_reproducer(
    kernel: Kernel,
    kind: Failure,
    stage: Stage,
    mismatch: Mismatch | None,
    machine: ExecutionTarget,
    platform: Platform,
    fallbacks: list[str],
    selector: str,
) -> Reproducer:
    """Return the IR and shell command that reproduce a failure of `kernel`.

    If `mismatch` is None, a tool failed, so the command does not execute the program.
    """
    # Another use of a value may trigger the miscompilation, so only constant cases are sliced.
    body = (
        kernel.vectorized_body
        if kernel.body.arguments or kernel.callee
        else extract_failing_body(kernel, mismatch)
    )
    text, declarations = emit_kernel("kernel", body, kernel.strict, kernel.callee)
    needs_link = bool(mismatch) or kind is Failure.LINK_ERROR
    is_wrong_result = kind in (Failure.WRONG_VALUE, Failure.WRONG_FLAGS)
    source = render_template(
        "runner/reproducer.ll.j2",
        triple=machine.triple,
        kernel=text.replace(" {\n", " noinline {\n", 1) if needs_link else text,
        declarations=declarations,
        helpers=fallbacks if mismatch else [],
        links=needs_link,
        globals=_build_globals(body, mismatch) if mismatch else [],
        max_pointer_arguments=MAX_POINTER_ARGUMENTS,
        rounding=mismatch
        and kernel.strict
        and (mismatch.rounding, platform.fenv[mismatch.rounding]),
        value=_build_value_check(kernel, body, mismatch) if mismatch and is_wrong_result else None,
        flags=(
            _build_flags_check(mismatch, platform)
            if mismatch and kind is Failure.WRONG_FLAGS
            else None
        ),
    )
    timeout_prefix = ["timeout", str(_TIMEOUT_SECONDS)] * (kind is Failure.TIMEOUT)
    commands = [["opt", "-O2", *machine.llc, "%s", "-o", "%t.bc"]] * (stage is Stage.OPTIMIZE)
    llc = machine.build_llc_command(selector, kernel.llc_options)
    if needs_link:  # GlobalISel is known to select the kernel, but may need to fall back for `main`
        llc = [argument.replace("-global-isel-abort=1", "-global-isel-abort=2") for argument in llc]
    commands.append([*llc, "%t.bc" if commands else "%s", "-o", "%t.o"])
    commands += [[*machine.cc, "%t.o", *machine.link, "-o", "%t"]] * needs_link
    commands += [[*platform.launcher, "%t"]] * bool(mismatch)
    return Reproducer(
        ".ll", source, " && ".join(shlex.join(timeout_prefix + arguments) for arguments in commands)
    )


def _build_globals(body: Body, mismatch: Mismatch) -> list[GlobalVariable]:
    """Return the globals for the operands and results of `body`.

    Operands are declared as integers, so that no conversion can change their bits.
    """
    variables, start = [], 0
    for argument in body.arguments:
        element, count = get_element_type(argument.type), len(get_lane_types(argument.type))
        is_flattened = len(mismatch.operands[0]) > len(body.arguments)
        if is_flattened:
            lanes, start = list(mismatch.operands[0][start : start + count]), start + count
        else:
            cases = mismatch.operands * count
            lanes = [case[argument.index] for case in cases[:count]]
        remark = ", ".join(format_value(element, bits % (1 << element.width)) for bits in lanes)
        variables.append(
            GlobalVariable(
                f"{body.names[argument.index]}.in", _format_initializer(element, lanes), remark
            )
        )
    for index, result in enumerate(body.results):
        size = get_byte_size(get_element_type(result.type)) * len(get_lane_types(result.type))
        variables.append(
            GlobalVariable(f"out{index or ''}", f'[{size} x i8] c"{_FILL_BYTE * size}"')
        )
    return variables


def _format_initializer(element: Scalar, lanes: list[int]) -> str:
    type = f"i{8 * get_byte_size(element)}"
    values = [f"{type} u0x{bits:X}" for bits in lanes]
    return f"<{len(lanes)} x {type}> <{', '.join(values)}>" if lanes[1:] else values[0]


def _build_value_check(kernel: Kernel, body: Body, mismatch: Mismatch) -> dict[str, object] | None:
    if (output := mismatch.output) is None:
        return None
    type = kernel.body.outputs[output]
    result_lanes = [
        (i, lane)
        for i, r in enumerate(kernel.body.results)
        for lane in range(len(get_lane_types(r.type)))
    ]
    result, lane = result_lanes[output]
    result *= len(body.results) > 1
    width = 8 * get_byte_size(type)
    return {
        "place": f"out{result or ''}",
        "offset": (lane + mismatch.lane) * get_byte_size(type),
        "width": width,
        "shifts": range((width - 1) // 64 * 64, -1, -64),
        "ranges": parse_value_set(type, mismatch.allowed[output]).ranges,
    }


def _build_flags_check(mismatch: Mismatch, platform: Platform) -> dict[str, object]:
    def to_fenv_mask(flags: int) -> int:
        return sum(
            platform.fenv[letter] for letter, flag in FLAGS_BY_LETTER.items() if flags & flag
        )

    return {
        "all": to_fenv_mask(~0),
        "checked": to_fenv_mask(~mismatch.optional),
        "required": to_fenv_mask(mismatch.required),
        "legend": ", ".join(f"{letter} = {platform.fenv[letter]:#x}" for letter in FLAGS_BY_LETTER),
    }
