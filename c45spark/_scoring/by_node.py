"""Sums over the labelled rows that end at each node."""

from collections.abc import Iterator

import numpy as np

from .._errors import InputError, warn
from .._model.fitted_leaves import FittedLeaves
from .._model.sums import LabelledBlock, NodeSums
from .measuring import LabelledRows


def count_by_node(rows: LabelledRows, fitted: FittedLeaves) -> NodeSums:
    """A shared row counts where most of it ends."""
    label, size = rows.label, len(fitted.estimates)
    width = len(label.categories) + 1 if label.is_categorical else 3

    def count(blocks: Iterator[LabelledBlock]) -> NodeSums:
        sums, squares, negatives = np.zeros((size, width)), np.zeros(size), 0
        for block in blocks:
            nodes = fitted.main_nodes(block.rows.values)
            targets, weights = block.rows.targets, block.rows.weights
            squares += np.bincount(nodes, weights**2, size)
            if label.is_categorical:
                np.add.at(sums, (nodes, targets.clip(max=width - 1).astype(np.intp)), weights)
            else:
                misses = targets - fitted.estimates[nodes, 0]
                np.add.at(sums, nodes, weights[:, None] * misses[:, None] ** np.arange(3))
                negatives += int(np.count_nonzero((targets < 0) & (weights > 0)))
        return NodeSums(sums, squares, negatives)

    found = rows.sum(count, NodeSums.merge)
    if found is None or not found.sums[:, :-1].any():
        raise InputError(
            f"The table is empty, or has no label in {label.name!r} that the model knows."
        )
    if label.is_categorical and (unseen := found.sums[:, -1].sum()):
        warn(f"{unseen / found.sums.sum():.1%} of the labels in {label.name!r} are unseen.")
    return found
