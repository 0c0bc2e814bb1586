"""Refusing an experiment whose features predict the arm, since its effects would be confounded."""

from collections.abc import Iterator

import numpy as np

from .._algorithm.growing.counting import BinnedRows, HistogramCounter
from .._algorithm.jit import Array
from .._algorithm.settings import Settings
from .._algorithm.tree import new_tree
from .._backends.interface import add_each, merger_of
from .._data.blocks import BinnedBlock
from .._errors import InputError
from .._schema.roles import GROUP, PROPENSITY, TREATMENT
from .._targets.effective_rows import sums_by_group
from .._targets.sums import NodeSums
from .._words import percent
from .training_set import TrainingSet

_BANDS = 8  # Of a number.
_LEAST_EXPECTED = 10  # Rows of the smaller arm in a group. Lighter groups count as one.
_CLEAR = 5.0  # In standard errors.
# Of the arm's variance. Large experiments have slight imbalances, as when households were drawn.
_LEAST_EXPLAINED = 0.001


def require_random_arms(training: TrainingSet) -> None:
    """Pearson's test of each feature against the arm."""
    layout = training.table.layout
    if not layout.arms or PROPENSITY in layout.roles:
        return
    for column, cells in zip(training.schema.features, _rows_by_arm(training), strict=True):
        groups = _in_groups(cells, column.is_categorical)
        if _is_uneven(groups):
            shares = groups[:, 1] / groups.sum(axis=1)
            raise InputError(
                f"{column.name!r} predicts the arm: by its value, {percent(shares.min())} to "
                f"{percent(shares.max())} of the rows are treated. The effects would be "
                "confounded. Give each row's chance of treatment in propensityCol. If whole groups "
                "were drawn into the arms, name their column in groupCol. If the column was "
                "recorded after the treatment, name it in excludeCols."
            )


def _rows_by_arm(training: TrainingSet) -> list[Array]:
    """For each feature, its (cells, arms) effective rows."""
    table, is_round = training.table, training.config.settings.round_thresholds
    bins, root = table.bins(is_round), np.zeros(1, int)
    counter = HistogramCounter(new_tree(1, 2), root, root, bins, Settings())

    def count_block(block: BinnedBlock) -> list[Array]:
        """As `NodeSums.of` takes them, with the histogram as the root's sums."""
        labels, weights = block.labels, block.labels.weights.astype(float)
        arms, roots = labels.roles[TREATMENT], np.zeros(len(weights), int)
        histograms = counter.histograms(BinnedRows(block.cells, arms, weights))
        sums = [np.sum([histogram.sums for _, histogram in histograms], axis=0)]
        sums += [np.bincount(roots, each) for each in (weights, weights**2 / labels.counts)]
        if GROUP in labels.roles:
            sums += sums_by_group(roots, 1, labels.roles[GROUP], weights, arms)
        return sums

    def count(blocks: Iterator[BinnedBlock]) -> list[Array]:
        return merger_of(map(count_block, blocks), add_each) or []

    added_up = table.sum(table.binned(is_round), count, add_each, 16 * bins.offsets[-1])
    sums, [effective_rows] = NodeSums.of(added_up)
    return np.split(sums * effective_rows / table.profile.weights.total, bins.offsets[1:-1])


def _in_groups(cells: Array, is_categorical: bool) -> Array:
    """The last cell is that of the missing values."""
    rows, places = cells.sum(axis=1), np.arange(len(cells))
    if not is_categorical:
        places[:-1] = _BANDS * (np.cumsum(rows) - rows / 2)[:-1] / rows.sum()
        places[-1] = _BANDS + 1
    expected = np.bincount(places, rows)[places] * cells.sum(axis=0).min() / rows.sum()
    places = np.where(expected < _LEAST_EXPECTED, 0, places + 1)
    groups = np.column_stack([np.bincount(places, arm) for arm in cells.T])
    is_heavy = groups.sum(axis=1) * cells.sum(axis=0).min() / rows.sum() >= _LEAST_EXPECTED
    return np.asarray(groups[is_heavy])


def _is_uneven(groups: Array) -> bool:
    rows, degrees = groups.sum(axis=1), len(groups) - 1
    if degrees < 1 or not groups.sum(axis=0).all():
        return False
    share = groups[:, 1].sum() / rows.sum()
    pearson = ((groups[:, 1] - share * rows) ** 2 / (rows * share * (1 - share))).sum()
    # Its cube root is nearly normal, as Wilson and Hilferty found.
    variance = 2 / (9 * degrees)
    errors = (np.cbrt(pearson / degrees) - 1 + variance) / np.sqrt(variance)
    return bool(errors > _CLEAR and pearson - degrees > _LEAST_EXPLAINED * rows.sum())
