"""Measuring models on the rows of an encoded table that they were not fitted on."""

from collections.abc import Iterator
from typing import NamedTuple

from .._data.row_splits import RowSet
from .._errors import warn, without_warnings
from .._measuring.metrics import MetricSums
from .._targets.sums import Sums
from .config import FitConfig
from .encoded_table import EncodedTable
from .fitting import fit_all
from .held_out_rows import HeldOutRows
from .progress import Progress


class FoldResult(NamedTuple):
    leaf_count: int
    sums: Sums


def cross_validate(
    table: EncodedTable, configs: list[FitConfig], folds: int, progress: Progress, row_set: RowSet
) -> Iterator[list[FoldResult]]:
    """For each fold that has rows, the result of each config."""
    filled = 0
    for number, split in enumerate(row_set.folds(configs[0].growth.seed, folds), 1):
        if any(table.filter_for(rows).is_empty for rows in split):
            continue
        progress.prefix = f"fold {number} of {folds}: "
        with without_warnings():  # The last fit warns.
            models = fit_all(table, configs, progress, split.training)
        rows = HeldOutRows(table, models[0].schema.label, split.held_out)
        metrics = [MetricSums(rows, model) for model in models]
        rows.measure(*metrics)
        sums = [each.sums for each in metrics]
        if sums[0].rows:
            filled += 1
            yield [
                FoldResult(model.leaf_count, own) for model, own in zip(models, sums, strict=True)
            ]
    progress.prefix = ""
    if filled < folds:
        warn(f"Only {filled} of the {folds} folds have rows, so the figures are over {filled}.")
