"""Predecessors and dominators of basic blocks, keyed by label."""

from ulpspec.model.bodies import Body


def compute_predecessors(body: Body) -> dict[str, list[str]]:
    """Return the blocks that branch to each block of `body`."""
    predecessors: dict[str, list[str]] = {block.label: [] for block in body.blocks}
    for block in body.blocks:
        for target in block.terminator.targets:
            predecessors[target].append(block.label)
    return predecessors


def compute_dominators(body: Body) -> dict[str, set[str]]:
    """Return the blocks that dominate each block of `body`, including the block itself.

    One pass suffices, because every branch targets a later block.
    """
    dominators: dict[str, set[str]] = {}
    for label, predecessors in compute_predecessors(body).items():
        inherited = [dominators[predecessor] for predecessor in predecessors] or [set()]
        dominators[label] = {label} | set.intersection(*inherited)
    return dominators
