"""A model as pandas tables."""

from typing import Any

import numpy as np
import pandas as pd

from .._algorithm.jit import Array
from .._model.conditions import branch_conditions
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_rules import FittedRules
from .._model.fitted_tree import FittedTree
from .._model.schema import NUMBER, TEXT, Value
from .words import DEFAULT_RULE, Words


def class_values(fitted: Fitted, indexes: Array) -> Array:
    label = fitted.schema.label
    values = np.array(label.categories, object if label.kind == TEXT else None)
    if values.tolist() != list(label.categories):  # NumPy would round these whole numbers.
        values = np.array(label.categories, object)
    return np.asarray(values[indexes])


def predictions(fitted: FittedLeaves) -> Array:
    """Of each node or rule, in the label's type."""
    return (
        fitted.estimates[:, 0] if fitted.schema.regression else class_values(fitted, fitted.labels)
    )


def node_table(fitted: FittedTree) -> pd.DataFrame:
    nodes, regression = fitted.tree.nodes, fitted.schema.regression
    tests = nodes["feature"] >= 0
    names = np.array([*(column.name for column in fitted.schema.features), None], object)
    runner_up = np.where(tests, nodes["runner_up"], -1)
    gains, infos = (np.where(tests, nodes[field], np.nan) for field in ("gain", "split_info"))
    columns = {
        "id": np.arange(len(nodes)),
        "parent": fitted.parents,
        "depth": nodes["depth"].astype(np.int64),
        "feature": pd.Series(names[nodes["feature"]], dtype=object),
        "threshold": _thresholds(fitted),
        "values": pd.Series(_branch_values(fitted), dtype=object),
        "weight": nodes["weight"],
        "distribution": None if regression else fitted.tree.stats.tolist(),
        "prediction": predictions(fitted),
        "errors": fitted.errors,
        "gain": gains,
        "splitInfo": infos,
        "gainRatio": gains / infos,
        "runnerUp": pd.Series(names[runner_up], dtype=object),
        "runnerUpRatio": np.where(runner_up >= 0, nodes["runner_up_ratio"], np.nan),
    }
    return pd.DataFrame(columns)


def rule_table(
    fitted: FittedLeaves, node_ids: Array | None = None, brief: bool = False
) -> pd.DataFrame:
    """All leaves or rules, or those at `node_ids`."""
    words = Words(fitted, brief)
    node_ids = fitted.leaf_ids if node_ids is None else node_ids
    if_none = DEFAULT_RULE if isinstance(fitted, FittedRules) else "always"
    weights, errors = fitted.weights[node_ids], fitted.errors[node_ids]
    confidence = lift = np.full(len(node_ids), np.nan)
    if not fitted.schema.regression:
        confidence = 1 - errors / np.where(weights > 0, weights, np.nan)
        shares = fitted.class_totals[fitted.labels[node_ids]] / fitted.class_totals.sum()
        lift = confidence / np.where(shares > 0, shares, np.nan)
    columns = {
        "conditions": [
            words.all_of(merged) or if_none for merged in fitted.conditions_of(node_ids)
        ],
        "prediction": predictions(fitted)[node_ids],
        "coverage": weights,
        "errors": errors,
        "confidence": confidence,
        "lift": lift,
    }
    return pd.DataFrame(columns, pd.Index(node_ids, name="id"))


def path_table(fitted: FittedTree) -> pd.DataFrame:
    table = pd.DataFrame(
        fitted.pruning_path(), columns=["alpha", "leaves", "impurity", "heldOutError"]
    )
    table = table.astype({"leaves": np.int64})
    return table if fitted.has_held_out_errors else table.drop(columns="heldOutError")


def _thresholds(fitted: FittedTree) -> Array:
    """Numbers, unless some test compares dates or timestamps."""
    nodes, schema = fitted.tree.nodes, fitted.schema
    cuts = (nodes["feature"] >= 0) & (nodes["route_count"] == 0)
    thresholds: Any = np.where(cuts, nodes["threshold"], np.nan)
    temporal = [index for index, column in enumerate(schema.features) if column.kind != NUMBER]
    for index in np.flatnonzero(cuts & np.isin(nodes["feature"], temporal)):
        thresholds = thresholds.astype(object, copy=False)
        thresholds[index] = schema.decode(nodes["feature"][index], nodes["threshold"][index])
    return np.asarray(thresholds)


def _branch_values(fitted: FittedTree) -> list[list[Value] | None]:
    nodes = fitted.tree.nodes
    values: list[list[Value] | None] = [None] * len(nodes)
    for index in np.flatnonzero(nodes["route_count"]).tolist():
        for child, condition in enumerate(
            branch_conditions(fitted.tree, index), nodes["first_child"][index]
        ):
            if condition.negated:  # the rest, but for what tests above have sent elsewhere
                above = next(fitted.conditions_of([child]))
                condition = next(each for each in above if each.feature == condition.feature)
            column = fitted.schema.features[condition.feature]
            values[child] = [
                value
                for code in condition.allowed(column.code_count)
                for value in column.values_of(code)
            ]
    return values
