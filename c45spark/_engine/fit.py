"""A tree's fit, from the table to the pruned tree."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from .._algorithm.growing import observed
from .._algorithm.jit import Array
from .._algorithm.pruning import held_out
from .._algorithm.routing import Rows
from .._algorithm.tree import Tree
from .._errors import warn
from .._model.fitted import Fitted
from .._model.fitted_tree import FittedTree
from .blocks import Block
from .finishing import finish_small_nodes, fit_in_one_task
from .levels import grow_top
from .profile import HELD_OUT
from .request import Request
from .table import TrainingTable, training_table

_MOST_READABLE_LEAVES = 1000


def fit_tree(data: DataFrame, request: Request) -> FittedTree:
    with training_table(data, request) as table:
        tree, learner = _grow(table), table.learner
        if table.held_out_rows:
            table.report("counting held-out rows")
            _record_held_out_errors(table, tree)
        elif request.pruning.needs_held_out_rows:
            warn(
                "No row was held out, so the tree is not pruned. "
                "Raise validationFraction, or check validationIndicatorCol."
            )
            learner = replace(learner, pruning=replace(request.pruning, method="none"))
        tree, path = learner.cut_to_size(tree)
    fitted = FittedTree(
        schema=table.schema,
        smoothing=request.smoothing,
        costs=table.costs,
        tree=tree,
        criterion=request.settings.criterion,
        has_held_out_errors=table.held_out_rows > 0,
        grown_path=path,
    )
    warn_of_ids(table, fitted)
    _warn_of_size(fitted, request)
    return fitted


def warn_of_ids(table: TrainingTable, fitted: Fitted) -> None:
    for feature in filter(table.looks_like_id, fitted.used_features):
        warn(
            f"The model tests {table.schema.features[feature].name!r}, which looks like an ID: "
            "nearly every row has its own value. If it is one, name it in excludeCols."
        )


def _grow(table: TrainingTable) -> Tree:
    if table.rows <= table.local_rows:
        table.report("growing the tree in one task")
        return fit_in_one_task(table)
    top = grow_top(table)
    table.report("finishing small nodes")
    if table.cluster.is_local:
        table.learner.compile()  # the driver has half of it compiled, and tasks share its cache
    forests = finish_small_nodes(table, top)
    table.report("pruning", 1.0)
    tree = table.learner.assemble(top, forests)
    if not table.learner.settings.midpoints:
        table.report("moving thresholds to observed values")
        _observe_thresholds(table, tree)
    return tree


def _observe_thresholds(table: TrainingTable, tree: Tree) -> None:
    bounds, places = observed.threshold_bounds(tree), table.encoder.places
    if not bounds:
        return

    def note(blocks: Iterator[Block]) -> observed.Bounds:
        greatest = observed.nothing_seen(bounds)
        for block in blocks:
            observed.note_values(
                bounds, {feature: block.numbers[places[feature]] for feature in bounds}, greatest
            )
        return greatest

    def merge(one: observed.Bounds, other: observed.Bounds) -> observed.Bounds:
        return {feature: np.maximum(one[feature], other[feature]) for feature in one}

    observed.move_thresholds(tree, bounds, table.sum_blocks(note, merge, 8 * len(tree.nodes)))


def _record_held_out_errors(table: TrainingTable, tree: Tree) -> None:
    regression = table.learner.regression

    def count(blocks: Iterator[Rows]) -> Array:
        tallies = held_out.new_tallies(tree, regression)
        for rows in blocks:
            held_out.add_rows(tree, rows, regression, tallies)
        return tallies

    tallies = table.sum_rows(count, np.add, 2 * tree.stats.nbytes, HELD_OUT)
    held_out.record_errors(tree, tallies, regression)


def _warn_of_size(fitted: FittedTree, request: Request) -> None:
    pruning = request.pruning
    if fitted.leaf_count == 1 and request.settings.max_depth > 0 and pruning.max_leaves != 1:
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
