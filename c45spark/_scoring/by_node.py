"""Sums over the labelled rows that end at each node."""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from .._errors import InputError, warn
from .._model.fitted_leaves import FittedLeaves
from .._targets.sums import LabelledBlock, NodeSums
from .measuring import LabelledRows


def count_by_node(rows: LabelledRows, fitted: FittedLeaves) -> NodeSums:
    """A shared row counts where most of it ends."""
    label, size = rows.label, len(fitted.estimates)

    def count(block: LabelledBlock) -> NodeSums:
        nodes = fitted.main_nodes(block.rows.values)
        sums = fitted.target.node_sums(nodes, block.rows, fitted.stats)
        return NodeSums(sums, np.bincount(nodes, block.rows.weights**2, size))

    def count_all(blocks: Iterator[LabelledBlock]) -> NodeSums:
        return reduce(
            NodeSums.merge, map(count, blocks), NodeSums(np.zeros((size, 1)), np.zeros(size))
        )

    found = rows.sum(count_all, NodeSums.merge)
    if found is None or not found.sums[:, :-1].any():
        raise InputError(
            f"The table is empty, or has no label in {label.name!r} that the model knows."
        )
    if fitted.target.decision and (unseen := found.sums[:, -1].sum()):
        warn(f"{unseen / found.sums.sum():.1%} of the labels in {label.name!r} are unseen.")
    return found
