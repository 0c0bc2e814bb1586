"""A model as pandas tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from .._algorithm.growing.stumps import BestTest
from .._algorithm.jit import Array
from .._algorithm.tree import cuts_at
from .._model.fitted import Fitted
from .._model.fitted_leaves import FittedLeaves
from .._model.fitted_tree import FittedTree
from .._model.wording import Wording
from .._schema.columns import NUMBER, Value
from .._targets.sums import NodeSums
from .text import constraint_names

_MOST_BRANCHES = 6


def by_importance(fitted: Fitted) -> Array:
    """The features that have some importance, the greatest first."""
    shares = fitted.importances
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(shares)]


def node_table(fitted: FittedTree) -> pd.DataFrame:
    nodes = fitted.tree.nodes
    tests = nodes["feature"] >= 0
    names = np.array([*(column.name for column in fitted.schema.features), None], object)
    runner_up = np.where(tests, nodes["runner_up"], -1)
    gains = np.where(tests, nodes["gain"], np.nan)
    infos = np.where(tests, nodes["split_info"], np.nan)
    excluded: list[list[str] | None] = [None] * len(nodes)
    for node, features in fitted.branches.excluded.items():
        excluded[node] = names[features].tolist()
    columns = {
        "id": np.arange(len(nodes)),
        "parent": fitted.branches.parents,
        "depth": nodes["depth"].astype(np.int64),
        "feature": pd.Series(names[nodes["feature"]], dtype=object),
        "threshold": _thresholds(fitted),
        "values": pd.Series(_branch_values(fitted), dtype=object),
        "weight": nodes["weight"],
        "distribution": fitted.tree.stats.tolist() if fitted.target.decision else None,
        "prediction": fitted.outcomes.predictions,
        "errors": fitted.errors,
        "gain": gains,
        "splitInfo": infos,
        "gainRatio": gains / infos,
        "runnerUp": pd.Series(names[runner_up], dtype=object),
        "runnerUpRatio": np.where(runner_up >= 0, nodes["runner_up_ratio"], np.nan),
        "forced": np.isin(np.arange(len(nodes)), fitted.branches.steered),
        "excluded": pd.Series(excluded, dtype=object),
    }
    return pd.DataFrame(columns)


def candidate_table(fitted: FittedTree, tests: list[BestTest]) -> pd.DataFrame:
    """The tests read the features and classes of `fitted`."""
    rows = []
    for test in tests:
        name, text, weights, rates = fitted.schema.features[test.feature].name, "", [], []
        if test.stump:
            stump = replace(fitted, tree=test.stump, shrinkage=0.0, directions=(), kept=None)
            text = _test_in_words(stump)
            # Taking the class weights out again leaves noise in the last digits.
            weights = [float(f"{weight:.10g}") for weight in stump.observed_rows[1:]]
            rates = stump.observed_rates[1:].tolist()
        rows.append((name, text, test.gain, test.gain_ratio, weights, rates))
    return pd.DataFrame(rows, columns=["feature", "test", "gain", "gainRatio", "rows", "rates"])


def _test_in_words(stump: FittedTree) -> str:
    """The condition of the first of two branches, or those of the first few."""
    wording, branches = stump.wording.brief(), stump.branches.out_of(0)
    first, *others = (branch.condition for branch in branches[:_MOST_BRANCHES])
    texts = [f"{stump.names.of_feature(first.feature)} {wording.demand(first)}"]
    if len(branches) > 2:
        texts += map(wording.demand, others)
    if len(branches) > _MOST_BRANCHES:
        texts.append(f"and {len(branches) - _MOST_BRANCHES:,} more")
    return "; ".join(texts)


def conditions_in_words(fitted: FittedLeaves, node_ids: Array, wording: Wording) -> list[str]:
    """Of the rows that end at each node."""
    ends = np.where(np.isin(node_ids, fitted.leaf_ids), "", ", and then a value with no branch")
    return [
        (wording.all_of(merged) or fitted.unconditional) + end
        for merged, end in zip(fitted.conditions_of(node_ids), ends.tolist(), strict=True)
    ]


def rule_table(
    fitted: FittedLeaves, node_ids: Array | None = None, brief: bool = False
) -> pd.DataFrame:
    """All leaves or rules, or those at `node_ids`."""
    wording = fitted.wording.brief() if brief else fitted.wording
    node_ids = fitted.leaf_ids if node_ids is None else node_ids

    weights, errors = fitted.observed_rows[node_ids], fitted.observed_errors[node_ids]
    confidence = lift = np.full(len(node_ids), np.nan)
    if fitted.target.decision:
        confidence = 1 - errors / np.where(weights > 0, weights, np.nan)
        totals = fitted.observed(fitted.class_totals)
        shares = totals[fitted.labels[node_ids]] / totals.sum()
        lift = confidence / np.where(shares > 0, shares, np.nan)
    columns = {
        "conditions": conditions_in_words(fitted, node_ids, wording),
        "prediction": fitted.outcomes.predictions[node_ids],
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
    """Numbers, unless some test compares dates or timestamps, or has a list of cuts."""
    nodes, schema = fitted.tree.nodes, fitted.schema
    cuts = (nodes["feature"] >= 0) & (nodes["route_count"] == 0)
    thresholds: Array = np.where(cuts, nodes["threshold"], np.nan)
    temporal = [index for index, column in enumerate(schema.features) if column.kind != NUMBER]
    is_special = np.isin(nodes["feature"], temporal) | (nodes["child_count"] > 2)
    for index in np.flatnonzero(cuts & is_special).tolist():
        own = [schema.decode(nodes["feature"][index], cut) for cut in cuts_at(fitted.tree, index)]
        thresholds = thresholds.astype(object, copy=False)
        thresholds[index] = own if len(own) > 1 else own[0]
    return np.asarray(thresholds)


def _branch_values(fitted: FittedTree) -> list[list[Value] | None]:
    nodes = fitted.tree.nodes
    values: list[list[Value] | None] = [None] * len(nodes)
    for index in np.flatnonzero(nodes["route_count"]).tolist():
        for _, child, condition, _ in fitted.branches.out_of(index):
            if condition.negated:  # The rest, but for what tests above have sent elsewhere.
                condition = fitted.branches.condition_on(condition.feature, child) or condition
            column = fitted.schema.features[condition.feature]
            values[child] = column.values_of(condition.allowed(column.code_count))
    return values


def segment_table(fitted: FittedLeaves, found: NodeSums) -> pd.DataFrame:
    """In the model's own ranking. A test that some rows cannot pass is a segment too."""
    node_ids = np.union1d(fitted.leaf_ids, np.flatnonzero(found.effective_rows))
    columns = fitted.shown_columns(fitted.estimates[node_ids])
    order = np.lexsort((node_ids, -fitted.rates[node_ids], columns))
    node_ids, columns = node_ids[order], columns[order]
    with np.errstate(invalid="ignore", divide="ignore"):  # A segment may have no rows.
        table = fitted.target.segments(
            found.sums[node_ids], found.effective_rows[node_ids], fitted.stats[node_ids], columns
        )
    after_interval = table.columns.tolist().index("high") + 1
    table.insert(after_interval, "estimate", fitted.rates[node_ids])
    table.insert(after_interval, "trainingRate", fitted.observed_rates[node_ids])
    if any(fitted.directions):
        table["constraint"] = [constraint_names(fitted, node) for node in node_ids.tolist()]
    if fitted.kept or fitted.origin.is_refitted:
        table["renewed"] = fitted.is_renewed[node_ids]
    conditions = conditions_in_words(fitted, node_ids, fitted.wording)
    predictions = fitted.outcomes.predictions[node_ids]
    leaves = {"id": node_ids, "conditions": conditions, "prediction": predictions}
    return pd.DataFrame(leaves).join(table)
