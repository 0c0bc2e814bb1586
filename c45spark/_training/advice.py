"""Warnings about a fitted model that is probably not what its user wants."""

import re

from .._algorithm.node_stats import STATS
from .._algorithm.pruning.complexity import node_impurities
from .._errors import warn
from .._model.fitted import Fitted
from .._model.fitted_tree import FittedTree
from .._schema.columns import DATE, LOCAL_TIMESTAMP, NUMBER, TIMESTAMP
from .config import FitConfig
from .encoded_table import EncodedTable

_MOST_READABLE_LEAVES = 1000
_LEAST_TELLING_SHARE = 0.02
_MANY_VALUES, _DOMINANT_SHARE = 100, 0.25
_PERIOD = re.compile(r"(19|20)\d\d([-_/ ][QW]?|[QW])\d\d?")
_NAME_OF_PERIOD = re.compile(
    r"(?i)(^|_)(year|quarter|month|week|day|date|dt|ds|period|y+m+d*)(_|$)"
)


def advise_on_features(table: EncodedTable, fitted: Fitted) -> None:
    for feature in fitted.used_features:
        column = fitted.schema.features[feature]
        if table.looks_like_id(feature) and len(fitted.schema.features) > 1:
            warn(
                f"The model tests {column.name!r}, which looks like an ID: nearly every row has "
                "its own value. If it is one, name it in excludeCols."
            )
        if column.kind in (DATE, TIMESTAMP, LOCAL_TIMESTAMP) or _is_period(table, feature):
            kind = "period" if column.is_categorical or column.kind == NUMBER else column.kind
            fate = "are unseen" if column.is_categorical else "fall on one side"
            warn(
                f"The model tests the {kind} {column.name!r}, on which all later rows {fate}. "
                "Name it in excludeCols, or derive an age, a month or a weekday."
            )


def _is_period(table: EncodedTable, feature: int) -> bool:
    """Its values are such as 2026-01, or it names folders such as month=1."""
    column = table.encoder.features[feature]
    if len(column.categories) > 1 and all(map(_PERIOD.fullmatch, map(str, column.categories))):
        return True
    is_named_so = column.slot is None and bool(_NAME_OF_PERIOD.search(column.name))
    return is_named_so and table.backend.fields.is_partition(column.name)


def advise_on_tree(table: EncodedTable, config: FitConfig, fitted: FittedTree) -> None:
    _warn_of_size(fitted, config)
    if not config.growth.settings.learned_missing:
        _warn_of_telling_gaps(table, fitted)
    if not config.growth.settings.category_cost:
        _warn_of_many_values(table, fitted)


def _warn_of_telling_gaps(table: EncodedTable, fitted: FittedTree) -> None:
    """Sharing a row among the branches hides that its value was missing."""
    stats = STATS[fitted.target.stats_kind]
    shares = table.profile.gaps.explained(stats.kind, table.profile.rows)
    impurities = node_impurities(fitted.tree, stats.plain_criterion)
    by_tree = 1 - impurities[fitted.leaf_ids].sum() / (impurities[0] or 1)
    for column, index in zip(fitted.schema.features, table.encoder.indexes, strict=True):
        share = shares[table.layout.place(column, index)]
        if share > max(by_tree, _LEAST_TELLING_SHARE):
            warn(
                f"Whether {column.name!r} is missing tells more about the label than the whole "
                "tree does, but this tree cannot test that. Set missing='learned'."
            )


def _warn_of_many_values(table: EncodedTable, fitted: FittedTree) -> None:
    for feature in fitted.used_features:
        column, share = fitted.schema.features[feature], fitted.importances[feature]
        is_noisy = column.code_count >= _MANY_VALUES and not table.looks_like_id(feature)
        if is_noisy and share >= _DOMINANT_SHARE:
            warn(
                f"{column.name!r} has {column.code_count:,} values and {share:.0%} of the tree's "
                "importance. So many values fit noise well: set categoryCost=1."
            )


def _warn_of_size(fitted: FittedTree, config: FitConfig) -> None:
    pruning = config.pruning
    if fitted.leaf_count == 1 and config.growth.settings.max_depth > 0 and pruning.max_leaves != 1:
        advice = "no test was worth keeping. "
        if pruning.collapse:
            advice += "To rank rows by a rare class, use CompactTreeClassifier. "
        advice += "With few rows, lower minInstancesPerNode"
        if fitted.target.criterion == "poisson" and config.growth.settings.threshold_cost:
            advice += (
                ". If they are totals, use CARTRegressor with maxDepth, which asks no evidence"
            )
        if len(fitted.schema.classes) == 1:
            advice = "the label has one value"
        warn(f"The tree is a single leaf, and predicts the same for every row: {advice}.")
    elif (
        fitted.leaf_count > _MOST_READABLE_LEAVES
        and pruning.method == "pessimistic"
        and not pruning.max_leaves
    ):
        warn(
            f"The tree has {fitted.leaf_count:,} leaves, too many to read. Try "
            "CompactTreeClassifier, or pruning='cost_complexity', which is often more accurate too."
        )
