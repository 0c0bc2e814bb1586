"""Fitting several configs on one table."""

from .._data.row_splits import ALL_ROWS, RowSet
from .._model.fitted import Fitted
from .advice import advise_on_features, advise_on_tree
from .boosting import fit_boosted
from .config import FitConfig, Kind
from .encoded_table import EncodedTable
from .forest import fit_forest
from .preparing import prepare
from .progress import Progress
from .rules import fit_rules
from .tree import fit_trees


def fit_all(
    table: EncodedTable, configs: list[FitConfig], progress: Progress, row_set: RowSet = ALL_ROWS
) -> list[Fitted]:
    """Trees whose configs differ only in pruning and scoring are grown once."""
    models: dict[int, Fitted] = {}
    for first, config in enumerate(configs):
        if first in models:
            continue
        training = prepare(table, config.growth, progress, row_set)
        match config.growth.kind:
            case Kind.RULES:
                models[first] = fit_rules(training, config)
            case Kind.BOOSTED:
                models[first] = fit_boosted(training, config)
            case Kind.FOREST:
                models[first] = fit_forest(training, config)
            case Kind.TREE:
                alike = [
                    index for index, other in enumerate(configs) if other.growth == config.growth
                ]
                trees = fit_trees(training, [configs[index] for index in alike])
                for index, tree in zip(alike, trees, strict=True):
                    advise_on_tree(table, configs[index], tree)
                    models[index] = tree
    for fitted in models.values():
        advise_on_features(table, fitted)
    return [models[index] for index in range(len(configs))]
