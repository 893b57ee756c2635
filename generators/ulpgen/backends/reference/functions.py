"""Compiles an intrinsic to a public function and a private one that implements its semantics."""

from collections.abc import Iterator, Sequence
from textwrap import wrap

from ulpgen.backends.reference.expressions import BlockCompiler, Precedence, format_type_constant
from ulpgen.backends.reference.names import Namespace
from ulpgen.backends.reference.shapes import find_fast_path, list_preferred_rules
from ulpgen.emit.templates import escape_comment_text, render_template
from ulpspec.model.intrinsics import Intrinsic, ResultAlternative, SignatureEntry
from ulpspec.model.modes import get_flag_names
from ulpspec.model.types import Format, Integer, TypeParameter


def group_formats(formats: Sequence[Format]) -> dict[str, Sequence[Format]]:
    """Return the subsets of `formats` that have a name in the package, largest first."""
    return {
        "every": formats,
        "in_llvm": [format for format in formats if format.llvm],
        "not_in_llvm": [format for format in formats if not format.llvm],
    }


def compile_intrinsic(name: str, intrinsic: Intrinsic, formats: Sequence[Format]) -> list[str]:
    """Return the source of the public function `name` and of its private implementation."""
    namespace = Namespace()
    types = {
        parameter: namespace.allocate_name(parameter.name)
        for parameter in intrinsic.type_parameters
    }
    operands = [(namespace.allocate_name(slot.name), slot) for slot in intrinsic.parameters]
    lanes = [
        f"{operand}[{lane}]" if slot.lanes else operand
        for operand, slot in operands
        for lane in range(slot.lanes or 1)
    ]
    block = BlockCompiler(dict(enumerate(lanes)), types, namespace)
    # The name carries the lanes of a type's last operand, or result.
    lanes_by_type = {slot.element: slot.lanes for slot in intrinsic.results + intrinsic.parameters}
    suffixes = [
        f"v{lanes_by_type[p]}{{{T}}}" if lanes_by_type[p] else f"{{{T}}}" for p, T in types.items()
    ]
    context = {"name": name, "intrinsic": intrinsic, "operands": operands}
    public = render_template(
        "backends/reference/public.py.j2",
        **context,
        types=list(types.values()),
        doc=wrap(
            escape_comment_text(intrinsic.doc or f"Computes {intrinsic.name}.").replace('"', "'"),
            92,
        ),
        operation=".".join([intrinsic.name, *suffixes]),
    )
    private = render_template(
        "backends/reference/meaning.py.j2",
        **context,
        types={T: _get_annotation(parameter) for parameter, T in types.items()},
        properties=dict(_list_decorator_arguments(intrinsic, block, formats)),
        several=sum(slot.lanes or 1 for slot in intrinsic.results) > 1,
        body=list(_compile_body(intrinsic, block)),
    )
    return [public, private]


def _get_annotation(parameter: TypeParameter) -> str:
    kinds = {type(member) for member in parameter.members}
    kinds |= {Integer} if parameter.any_integer else set()
    return kinds.pop().__name__ if len(kinds) == 1 else "Type"


def _list_decorator_arguments(
    intrinsic: Intrinsic, block: BlockCompiler, formats: Sequence[Format]
) -> Iterator[tuple[str, str]]:
    def slot(slot: SignatureEntry) -> str:
        type = block.compile_type(slot.element)
        type = f'"{type}"' if isinstance(slot.element, TypeParameter) else type
        if slot.lanes:
            return f"Slot({type}, lanes={slot.lanes})"
        return f"Slot({type}, immediate=True)" if slot.immediate else type

    if types := block.type_names:
        domains = (
            f'"{T}": {_format_type_domain(parameter, formats)}' for parameter, T in types.items()
        )
        yield "types", f"{{{', '.join(domains)}}}"
    yield "operands", f"[{', '.join(map(slot, intrinsic.parameters))}]"
    yield "results", f"[{', '.join(map(slot, intrinsic.results))}]"
    if intrinsic.constraint:
        condition = BlockCompiler({}, types, None).compile_term(intrinsic.constraint)
        yield "where", f"lambda {', '.join(['env', *types.values()])}: {condition.text}"
    if kernel := find_fast_path(intrinsic):
        yield "kernel", f"kernels.{kernel}"
    traits = {
        "rounds": intrinsic.roundings,
        "reports_flags": intrinsic.exceptions,
        "flushes": intrinsic.arithmetic,
    }
    yield from ((trait, "False") for trait, enabled in traits.items() if not enabled)


def _format_type_domain(parameter: TypeParameter, formats: Sequence[Format]) -> str:
    members = [m for m in parameter.members if isinstance(m, Format) or not parameter.any_integer]
    items = []
    for name, group in group_formats(formats).items():
        if group and set(group) <= set(members):
            items.append(f"*formats.{name}")
            members = [member for member in members if member not in group]
    items += [*map(format_type_constant, members), *["ANY_INTEGER"] * parameter.any_integer]
    return items[0][1:] if len(items) == 1 and items[0][0] == "*" else f"[{', '.join(items)}]"


def _compile_body(intrinsic: Intrinsic, block: BlockCompiler) -> Iterator[str]:
    rules = list_preferred_rules(intrinsic)
    for n, (condition, alternative) in enumerate(rules):
        if not condition:
            yield from _compile_return(alternative, block)
            continue
        block.find_common_subterms(term for c, a in rules[n:] for term in (c, *a.values) if term)
        test = block.compile_root_term(condition).text
        yield from block.lines
        block.lines.clear()
        yield f"if {test}:"
        yield from (
            f"    {line}" for line in _compile_return(alternative, block.create_nested_block())
        )


def _compile_return(alternative: ResultAlternative, block: BlockCompiler) -> list[str]:
    block.find_common_subterms(alternative.values)
    first, *others = map(
        block.compile_term if len(alternative.values) > 1 else block.compile_root_term,
        alternative.values,
    )
    values = [first.text, *(code.text for code in others)]
    if flags := get_flag_names(alternative.raises):
        names = " | ".join(flags).replace("divbyzero", "divide_by_zero").upper()
        values[0] = f"{first.parenthesize_below(Precedence.ATOM)}.raising({names})"
    return [*block.lines, f"return {', '.join(values)}"]
