"""Warnings about a fitted model that is probably not what its user wants."""

from .._errors import warn
from .._model.fitted import Fitted
from .._model.fitted_tree import FittedTree
from .config import FitConfig
from .dataset import Dataset

_MOST_READABLE_LEAVES = 1000


def advise(data: Dataset, config: FitConfig, fitted: Fitted) -> None:
    for feature in filter(data.looks_like_id, fitted.used_features):
        warn(
            f"The model tests {fitted.schema.features[feature].name!r}, which looks like an ID: "
            "nearly every row has its own value. If it is one, name it in excludeCols."
        )
    if isinstance(fitted, FittedTree):
        _warn_of_size(fitted, config)


def _warn_of_size(fitted: FittedTree, config: FitConfig) -> None:
    pruning = config.pruning
    if fitted.leaf_count == 1 and config.growth.settings.max_depth > 0 and pruning.max_leaves != 1:
        advice = (
            "the label has one value"
            if len(fitted.schema.classes) == 1
            else "no test was worth keeping. For a rare class try classWeights='balanced'; "
            "with small weights, lower minInstancesPerNode"
        )
        warn(f"The tree is a single leaf, and predicts the same for every row: {advice}.")
    elif (
        fitted.leaf_count > _MOST_READABLE_LEAVES
        and pruning.method == "pessimistic"
        and not pruning.max_leaves
    ):
        warn(
            f"The tree has {fitted.leaf_count:,} leaves, too many to read. Try maxLeaves=100, or "
            "pruning='cost_complexity', which is often more accurate on large tables too."
        )
