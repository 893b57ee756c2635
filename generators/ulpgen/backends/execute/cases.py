"""Formats cases as the table lines that harness.c reads."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, groupby

from ulpgen.backends.execute.kernels import get_byte_size
from ulpgen.emit.case_tables import Row
from ulpspec.model.bodies import Body
from ulpspec.model.intrinsics import Nondeterminism, Operation
from ulpspec.model.modes import ALL_FLAGS, INEXACT, UNDERFLOW, Environment, Rounding, Tininess
from ulpspec.model.terms import Apply
from ulpspec.model.types import Format, Scalar
from ulpspec.oracle.columns import Column, Lane, evaluate_columns
from ulpspec.oracle.operations import make_oracle
from ulpspec.oracle.outcomes import Contract, compute_expected_results
from ulpspec.oracle.relaxations import list_version_boundaries
from ulpspec.oracle.results import ValueSet, merge_results

HARNESS_ROUNDINGS = (Rounding.NEAREST, Rounding.TOWARD_ZERO, Rounding.DOWNWARD, Rounding.UPWARD)
"""Those that fesetround has."""
FLAGS_BY_LETTER = {"I": 16, "Z": 8, "O": 4, "U": 2, "X": 1}


def format_section(modes: Iterable[Rounding], lines: Iterable[str]) -> str:
    """Return a table section whose `lines` run in each of the rounding `modes`."""
    return "\n".join([f"rounding {' '.join(modes)}", *lines, ""])


def build_hex_format(types: Iterable[Scalar]) -> str:
    """Return a `%` format string with one hexadecimal field for each of `types`."""
    return "".join(f"%0{2 * get_byte_size(type)}X " for type in types)


def format_operation_lines(
    operation: Operation,
    rows: Iterable[Row],
    rounding: Rounding,
    strict: bool,
    loaded_indices: list[int],
) -> Iterator[str]:
    """Yield the table lines for the `rows` of `operation`.

    `loaded_indices` lists the inputs that the kernel loads; the others are constants in it.
    """
    inputs, outputs = operation.inputs, operation.outputs
    operands_format = build_hex_format(inputs[i] for i in loaded_indices)
    line = (operands_format + build_hex_format(outputs)).rstrip()
    contract = Contract.CONSTRAINED if strict else Contract.PLAIN
    exact, has_constants = (Nondeterminism.NONE,) * len(outputs), len(loaded_indices) < len(inputs)
    # Tininess matters only where something rounds to the smallest normal number.
    roundings = {t for t in operation.intrinsic.walk_terms() if isinstance(t, Apply)}
    rounds_repeatedly = sum(term.primitive == "round" for term in roundings) > 1
    floats = (type for type in outputs if isinstance(type, Format))
    smallest_normals = {
        t.from_rank(1 << t.precision - 1) | sign for t in floats for sign in (0, t.sign_bit)
    }
    before_environment = Environment(rounding, Tininess.BEFORE)
    line_formats = [
        f"{line} {format_flag_letters(flags)}" if strict else line for flags in range(ALL_FLAGS + 1)
    ]
    for case, outcomes in rows:
        values, flags, freedoms, optional, tolerance, _, _ = outcomes[0]
        loaded = operands = case[0]
        if has_constants:
            loaded = tuple([operands[i] for i in loaded_indices])
        depends_on_tininess = strict and (
            rounds_repeatedly or (flags == INEXACT and values[0] in smallest_normals)
        )
        if (
            freedoms == exact
            and tolerance is None
            and not (depends_on_tininess or optional or outcomes[1:])
        ):
            yield line_formats[flags] % (loaded + values)
            continue
        before_outcomes = (
            make_oracle(operation, before_environment)(operands)
            if depends_on_tininess
            else outcomes
        )
        variants = {}
        for version in (0, *sorted({outcome.before for outcome in outcomes if outcome.before})):
            after = before = merge_results(
                compute_expected_results(outcomes, contract, inputs, operands, outputs, version)
            )
            if before_outcomes != outcomes:
                before = merge_results(
                    compute_expected_results(
                        before_outcomes, contract, inputs, operands, outputs, version
                    )
                )
            results = "".join(map(format_value_set, outputs, after.lanes))
            if strict:
                results += format_flag_letters(
                    after.required_flags, after.optional_flags | before.optional_flags
                )
                results += "T" * bool(before.required_flags & ~after.required_flags & UNDERFLOW)
            variants[version] = (operands_format % loaded + results).rstrip()
        yield from _label_versions(variants)


def _label_versions(variants: dict[int, str]) -> Iterator[str]:
    """Yield one case's lines, given its line from each LLVM version on. A line that holds for some
    versions only ends in a range such as `llvm=22..`, by which the driver selects it."""
    starts = [next(versions) for _, versions in groupby(variants, variants.get)]
    lasts = [*(str(start - 1) for start in starts[1:]), ""]
    for start, last in zip(starts, lasts, strict=True):
        yield f"{variants[start]} llvm={start or ''}..{last}" if starts[1:] else variants[start]


def format_body_table(
    body: Body, operands: Sequence[tuple[int, ...]], strict: bool, operand_texts: Sequence[str]
) -> str:
    """Return the case table of `body` for the rows of `operands`.

    `operand_texts` holds each row already formatted. Rounding modes with identical lines share a
    section.
    """
    assumed = body.assumed_roundings
    modes = (
        [mode for mode in HARNESS_ROUNDINGS if assumed <= {mode}] if strict else [Rounding.NEAREST]
    )
    sections: dict[tuple[str, ...], list[Rounding]] = {}
    rounds = any(operation.intrinsic.roundings for operation in body.operations)
    versions = (0, *list_version_boundaries(*body.operations))
    for mode in modes:
        if sections and not rounds:
            next(iter(sections.values())).append(mode)
            continue
        variants = [
            _format_rows(body, operands, strict, operand_texts, mode, version)
            for version in versions
        ]
        lines = variants[0]
        if variants[1:]:
            rows = (dict(zip(versions, row, strict=True)) for row in zip(*variants, strict=True))
            lines = chain.from_iterable(map(_label_versions, rows))
        sections.setdefault(tuple(lines), []).append(mode)
    return "".join(format_section(modes, lines) for lines, modes in sections.items())


def _format_rows(
    body: Body,
    operands: Sequence[tuple[int, ...]],
    strict: bool,
    operand_texts: Sequence[str],
    rounding: Rounding,
    llvm_version: int,
) -> Iterator[str]:
    """Return the line of each row of `operands` in one rounding mode and LLVM version."""
    after = evaluate_columns(body, operands, Environment(rounding), strict, llvm_version)
    columns = [operand_texts, *map(_format_column, body.outputs, after.results)]
    if strict:
        before, before_environment = after, Environment(rounding, Tininess.BEFORE)
        if any(
            possible & INEXACT and not required & UNDERFLOW for required, possible in after.flags
        ):
            before = evaluate_columns(body, operands, before_environment, strict, llvm_version)
        columns.append(list(map(_format_tininess_flags, after.flags, before.flags)))
    return map(str.rstrip, map("".join, zip(*columns, strict=True)))


@lru_cache(maxsize=1 << 14)
def format_value_set(type: Scalar, values: ValueSet) -> str:
    """Return `values` in the harness's notation, followed by a space."""
    if values.covers_type(type):
        return "* "
    ranges, digits, items = values.ranges, 2 * get_byte_size(type), []
    sign = type.sign_bit if isinstance(type, Format) else 0
    for low, high in ranges:
        is_nan = isinstance(type, Format) and type.to_rank(low) > type.max_rank + 1
        if low != high:
            items.append(f"{low:0{digits}X}-{high:0{digits}X}")
        elif not (is_nan and (low ^ sign, low ^ sign) in ranges):
            items.append(f"{low:0{digits}X}")
        elif low < sign:
            items.append(f"~{low:0{digits}X}")
    return ",".join(items) + " "


@cache
def format_flag_letters(required: int, optional: int = 0) -> str:
    """Return the `required` flags in upper case and the `optional` in lower case, or "-"."""
    letters = [letter for letter, flag in FLAGS_BY_LETTER.items() if required & flag]
    letters += [letter.lower() for letter, flag in FLAGS_BY_LETTER.items() if optional & flag]
    return "".join(letters) or "-"


@cache
def _format_tininess_flags(after: tuple[int, int], before: tuple[int, int]) -> str:
    """Return flag letters that cover tininess detection `after` and `before` rounding."""
    optional = (after[1] & ~after[0]) | (before[1] & ~before[0])
    return format_flag_letters(after[0], optional) + "T" * bool(before[0] & ~after[0] & UNDERFLOW)


def _format_column(type: Scalar, column: Column) -> list[str]:
    text_cache = _get_lane_text_cache(type)
    for lane in set(column).difference(text_cache):
        text_cache[lane] = format_value_set(type, _compress_to_ranges(lane)) if lane else "* "
    return list(map(text_cache.__getitem__, column))


@cache
def _get_lane_text_cache(type: Scalar) -> dict[Lane, str]:
    return {}


def _compress_to_ranges(lane: Sequence[int]) -> ValueSet:
    """Return `lane` as ranges. Three or more consecutive patterns become one; two stay apart."""
    ranges = []
    for _, pairs in groupby(enumerate(sorted(lane)), lambda pair: pair[1] - pair[0]):
        run = [bits for _, bits in pairs]
        ranges += [(run[0], run[-1])] if run[2:] else [(bits, bits) for bits in run]
    return ValueSet(tuple(ranges))
