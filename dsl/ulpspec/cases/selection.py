"""Selects small representative subsets of the cases."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

from ulpspec.cases.operand_domains import ClassifiedInputs, Operands
from ulpspec.cases.specials import get_value_category
from ulpspec.model.intrinsics import Operation
from ulpspec.model.types import Scalar
from ulpspec.oracle.numbers import make_decoder
from ulpspec.oracle.operations import make_oracle

MIN_SMALL_COUNT, MAX_SMALL_COUNT, SAMPLE_COUNT = 12, 24, 96
_COMMON_KINDS = ["exact", "cancellation: to zero", "inexact", "ties: even", "ties: odd"]
_COMMON_KINDS += ["ties: just above", "ties: just below", "integers: a half"]
_COMMON_KINDS += ["neighbours: equal", "neighbours: adjacent", "neighbours: opposite"]
_TRIPLE_WEIGHT_CLASSES = ("specials", "underflow")
"""Classes with so many kinds that a sample takes three of their cases per round."""


def _group_by_kind(cases: ClassifiedInputs) -> dict[str, list[Operands]]:
    groups: dict[str, list[Operands]] = {}
    for row, kind in cases.items():
        groups.setdefault(kind, []).append(row)
    return groups


def _interleave_groups(groups: Iterable[Iterable[Operands]]) -> Iterator[Operands]:
    return filter(None, chain.from_iterable(zip_longest(*groups)))


def _estimate_literal_complexity(type: Scalar, bits: int) -> int:
    """Return an estimate of how hard the value `bits` is to read as a literal."""
    _, mantissa, exponent, length = make_decoder(type)(bits)
    return int(length + abs(exponent + length).bit_length() * 2) if mantissa else 0


def select_small_cases(operation: Operation, cases: ClassifiedInputs) -> ClassifiedInputs:
    """Return the simplest case of each common kind, then one per outcome and per class."""
    groups, evaluate = _group_by_kind(cases), make_oracle(operation)

    def find_simplest_row(kind: str) -> Operands:
        return min(
            groups[kind][:12],
            key=lambda row: sum(map(_estimate_literal_complexity, operation.inputs, row)),
        )

    def classify_outcome(row: Operands) -> object:
        best, kind = evaluate(row)[0], cases[row]
        result = get_value_category(operation.outputs[0], best.values[0]).replace(
            "largest", "normal"
        )
        zero = best.values[0] if result == "zero" else None  # its sign is an outcome too
        return best.flags, result, zero, best.freedoms[0], "NaN" in kind, "signalling" in kind

    selected = [find_simplest_row(kind) for kind in _COMMON_KINDS if kind in groups]
    # Special values come first in `cases`, and begin with the product of their classes.
    special = islice(cases, max(8 ** min(len(operation.inputs), 3), 18))
    outcomes: dict[object, Operands] = {}
    for row in chain(selected, special, (rows[0] for rows in groups.values())):
        outcomes.setdefault(classify_outcome(row), row)
    selected += outcomes.values()
    classes = {"patterns", *(cases[row].partition(":")[0] for row in selected)}
    for kind in groups:
        if (name := kind.partition(":")[0]) not in classes:
            classes.add(name)
            selected.append(find_simplest_row(kind))
    selected = list(dict.fromkeys(selected))[:MAX_SMALL_COUNT]
    remaining = (row for row in _interleave_groups(groups.values()) if row not in selected)
    selected += list(islice(remaining, max(MIN_SMALL_COUNT - len(selected), 0)))
    return {row: cases[row] for row in sorted(selected, key=cases.__getitem__)}


def select_nan_cases(operation: Operation, cases: ClassifiedInputs) -> list[Operands]:
    """Return rows with each kind of NaN in each of the first three operands.

    The other operands are normal numbers.
    """
    rows: dict[tuple[str, ...], Operands] = {}
    for row in islice(cases, 8 ** min(len(operation.inputs), 3)):
        categories = tuple(map(get_value_category, operation.inputs, row))
        non_normal = [name for name in categories if name != "normal"]
        if len(non_normal) == 1 and "NaN" in non_normal[0] and non_normal[0] in categories[:3]:
            rows.setdefault(categories, row)
    return list(rows.values())


def select_sample_cases(
    cases: ClassifiedInputs, initial_rows: Iterable[Operands]
) -> ClassifiedInputs:
    """Return `initial_rows`, then `cases` of every kind in round-robin order.

    Near ties, which expose double rounding, get a larger share.
    """
    groups = _group_by_kind(cases)
    near_ties = [rows for k, rows in groups.items() if k.startswith(("ties: just", "hardest"))]
    # Interleave classes too, or those with many kinds would dominate the sample.
    classes: dict[str, list[list[Operands]]] = {}
    for kind, rows in groups.items():
        classes.setdefault(kind.partition(":")[0], []).append(rows)
    class_iterators = [_interleave_groups(kinds) for kinds in classes.values()]
    selected: ClassifiedInputs = {}
    weighted = [
        iterator
        for iterator, name in zip(class_iterators, classes, strict=True)
        if name in _TRIPLE_WEIGHT_CLASSES
    ]
    for row in chain(
        initial_rows,
        islice(_interleave_groups(near_ties), SAMPLE_COUNT // 4),
        _interleave_groups(class_iterators + 2 * weighted),
    ):
        if len(selected) == SAMPLE_COUNT:
            break
        selected[row] = cases[row]
    return selected
