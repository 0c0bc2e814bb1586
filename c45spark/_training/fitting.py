"""Fitting or refitting a model of any kind."""

from dataclasses import replace

import numpy as np

from .._data.row_splits import ALL_ROWS, RowSet
from .._model.fitted import Fitted
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.origin import Kind
from .advice import advise_on_features, advise_on_tree
from .boosting import fit_boosted, refit_boosted
from .config import FitConfig
from .encoded_table import EncodedTable
from .forest import fit_forest, refit_forest
from .given_top import recounted
from .known_columns import KnownColumns
from .preparing import prepare
from .progress import Progress
from .rules import count_rules, fit_rules
from .steering import as_fitted_tree
from .training_set import TrainingSet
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


def refitted(
    training: TrainingSet, config: FitConfig, fitted: Fitted, known: KnownColumns
) -> Fitted:
    if isinstance(fitted, FittedTree):
        tree = known.translated(fitted.tree, training.schema)
        return as_fitted_tree(training, config, recounted(training, tree))
    if isinstance(fitted, FittedRules):
        labels = known.class_places(training.schema)[fitted.rules.labels].astype(np.int32)
        rules = fitted.rules._replace(labels=labels)
        counts, fields = count_rules(training, rules), training.model_fields(config)
        return FittedRules(**fields, rules=rules, covered=counts, totals=counts.sum(axis=0))
    assert isinstance(fitted, FittedEnsemble)
    width = len(fitted.totals)
    trees = (known.translated(tree.unpacked(width), training.schema) for tree in fitted.trees)
    # The trees' thresholds lie anywhere in this table's bins, so they must read its values.
    growth = replace(
        training.config, tree_count=len(fitted.trees), local_rows=training.rows, best_first=False
    )
    refit = refit_forest if growth.is_forest else refit_boosted
    return refit(replace(training, config=growth), config, trees)
