"""Applies a scalar operation to vectors, without enumerating the Cartesian product of the lanes'
alternatives.
"""

from collections.abc import Iterable, Sequence

from ulpspec.model.intrinsics import Operation
from ulpspec.oracle.outcomes import Outcome
from ulpspec.oracle.results import ExpectedResult


def split_operands(operation: Operation, operands: Sequence[int]) -> list[tuple[int, ...]]:
    """Return the operands of each lane. An operation without `lanes` counts as one lane."""
    if not operation.lanes:
        return [tuple(operands)]
    remaining = iter(operands)
    columns = [
        (
            [next(remaining)] * operation.lanes
            if parameter.immediate
            else [next(remaining) for _ in range(operation.lanes)]
        )
        for parameter in operation.intrinsic.parameters
    ]
    return list(zip(*columns, strict=True))


def join_outcomes(lanes: Sequence[Outcome]) -> Outcome:
    """Return the outcome of a vector, given one outcome for each lane."""
    flags = required = optional = 0
    for lane in lanes:
        flags |= lane.flags
        required |= lane.flags & ~lane.optional
        optional |= lane.optional
    results = range(len(lanes[0].values))
    return Outcome(
        tuple(lane.values[result] for result in results for lane in lanes),
        flags,
        tuple(lane.freedoms[result] for result in results for lane in lanes),
        optional & ~required,
        max((lane.tolerance for lane in lanes if lane.tolerance is not None), default=None),
    )


def admits_lanes(
    lanes: Sequence[Iterable[ExpectedResult]], values: Sequence[int], flags: int
) -> bool:
    """Return whether some choice of one alternative for each lane gives `values` and `flags`."""
    reachable_flags = {0}  # the subsets of `flags` that the lanes so far can raise together
    for index, alternatives in enumerate(lanes):
        raised = {
            alternative.possible_flags & flags
            for alternative in alternatives
            if not alternative.required_flags & ~flags
            and alternative.admits(values[index :: len(lanes)])
        }
        reachable_flags = {
            previous_flags | lane_flags
            for previous_flags in reachable_flags
            for lane_flags in raised
        }
    return flags in reachable_flags
