"""Fitting several configs on one dataset, and measuring them on rows that they did not see."""

from collections.abc import Iterator
from typing import Any

from .._data.blocks import Block
from .._data.row_keys import Draw
from .._data.views import RowView
from .._errors import without_warnings
from .._model.fitted import Fitted
from .._model.metrics import Sums, new_sums
from .boosting import fit_boosted
from .config import FitConfig
from .dataset import Dataset
from .evaluation import add_scores
from .forest import fit_forest
from .progress import Progress
from .rules import fit_rules
from .training_set import TrainingSet
from .tree import fit_trees

Draws = tuple[Draw, ...]


def fit_all(
    data: Dataset, configs: list[FitConfig], progress: Progress, draws: Draws = ()
) -> list[Fitted]:
    """Trees whose configs differ only in pruning and scoring are grown once."""
    fitted: dict[int, Fitted] = {}
    for first, config in enumerate(configs):
        if first in fitted:
            continue
        training = TrainingSet(data, config.growth, progress, draws)
        if config.sample_rows:
            fitted[first] = fit_rules(training, config)
        elif config.growth.is_ensemble:
            fitted[first] = (fit_boosted if config.growth.trials else fit_forest)(training, config)
        else:
            alike = [index for index, other in enumerate(configs) if other.growth == config.growth]
            trees = fit_trees(training, [configs[index] for index in alike])
            fitted.update(zip(alike, trees, strict=True))
    return [fitted[index] for index in range(len(configs))]


def measure(data: Dataset, models: list[Fitted], draws: Draws) -> list[Sums]:
    """Score the drawn rows with each model, in one pass. Rows are not weighted."""
    view = RowView(data.encoder, models[0].schema.label, draws, data.row_keys)

    def count(blocks: Iterator[Block]) -> list[Sums]:
        sums = [new_sums(view.label, fitted.positive) for fitted in models]
        for rows in map(view.rows, blocks):
            for own, fitted in zip(sums, models, strict=True):
                add_scores(own, fitted, rows._replace(weights=1.0 * (rows.weights > 0)))
        return sums

    def merge(one: list[Any], other: list[Any]) -> list[Sums]:
        return [first.merge(second) for first, second in zip(one, other, strict=True)]

    return list(data.sum(data.blocks, count, merge, 0))


def cross_validate(
    data: Dataset, configs: list[FitConfig], folds: int, progress: Progress, draws: Draws = ()
) -> Iterator[list[tuple[int, Sums]]]:
    """For each fold that has rows: each config's number of leaves, and its sums on the fold."""
    # Pruning draws with the seed itself, and a test share with the seed ^ 1.
    seed = configs[0].growth.seed ^ 2
    for number in range(folds):
        fold = Draw(seed, number / folds, (number + 1) / folds)
        progress.prefix = f"fold {number + 1} of {folds}: "
        with without_warnings():  # The last fit warns.
            models = fit_all(data, configs, progress, (*draws, fold.others()))
        sums = measure(data, models, (*draws, fold))
        if sums[0].rows:
            yield [(model.leaf_count, own) for model, own in zip(models, sums, strict=True)]
    progress.prefix = ""
