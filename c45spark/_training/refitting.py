"""A model with the same tests, and every count from a new training set."""

from dataclasses import replace

import numpy as np

from .._model.fitted import Fitted
from .._model.fitted_ensemble import FittedEnsemble
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .boosting import refit_boosted
from .config import FitConfig
from .forest import refit_forest
from .given_top import recounted
from .known_columns import KnownColumns
from .rules import count_rules
from .steering import as_fitted_tree
from .training_set import TrainingSet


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
