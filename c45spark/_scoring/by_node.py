"""Sums over the labelled rows that end at each node."""

from collections.abc import Iterator

import numpy as np

from .._algorithm.jit import Array
from .._backends.interface import add_arrays
from .._errors import InputError, warn
from .._model.fitted_leaves import FittedLeaves
from .._model.sums import LabelledBlock
from .measuring import LabelledRows


def count_by_node(rows: LabelledRows, fitted: FittedLeaves) -> Array:
    """A shared row counts where most of it ends.

    The sums are (nodes, classes + 1) weights, the last of unseen labels. For regression they are
    (nodes, 3): the weighted sums of the powers 0, 1 and 2 of the label less the node's mean.
    """
    label = rows.label
    shape = len(fitted.estimates), len(label.categories) + 1 if label.is_categorical else 3

    def count(blocks: Iterator[LabelledBlock]) -> Array:
        sums = np.zeros(shape)
        for block in blocks:
            nodes = fitted.main_nodes(block.rows.values)
            targets, weights = block.rows.targets, block.rows.weights
            if label.is_categorical:
                np.add.at(sums, (nodes, targets.astype(np.intp)), weights)
            else:
                misses = targets - fitted.estimates[nodes, 0]
                np.add.at(sums, nodes, weights[:, None] * misses[:, None] ** np.arange(3))
        return sums

    sums = rows.sum(count, add_arrays)
    if sums is None or not sums[:, :-1].any():
        raise InputError(
            f"The table is empty, or has no label in {label.name!r} that the model knows."
        )
    if label.is_categorical and sums[:, -1].any():
        warn(f"{sums[:, -1].sum() / sums.sum():.1%} of the labels in {label.name!r} are unseen.")
    return sums
