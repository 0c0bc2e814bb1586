"""Growth that starts from a given tree."""

from contextlib import ExitStack

import numpy as np
import pytest
from support import local
from support.tables import mixed, to_spark

from c45spark import C45Classifier, CARTRegressor
from c45spark._algorithm.assembly import compact
from c45spark._algorithm.tree import LEAF, with_leaves
from c45spark._ml.dataset import opened
from c45spark._training.given_top import recounted, starting_from, with_open_leaves
from c45spark._training.preparing import prepare
from c45spark._training.tree import fit_trees

UNPRUNED = {"pruning": "none", "collapse": False, "maxDepth": 5}


def top_of(model, depth):
    tree = model._fitted.tree
    return compact(with_leaves(tree, tree.nodes["depth"] == depth))


def grown_from(top, learner, rows, leaves=None):
    config = learner._config()
    if leaves is None:
        leaves = np.flatnonzero(top.nodes["feature"] == LEAF)
    with (
        opened(rows, learner, learner._target.stats_kind) as (table, progress),
        ExitStack() as kept,
    ):
        training = prepare(table, config.growth, progress)
        opened_top = with_open_leaves(training, recounted(training, top), leaves)
        return fit_trees(starting_from(training, opened_top, kept), [config])[0].tree


@pytest.mark.parametrize("depth", [0, 1, 3])
@pytest.mark.parametrize("local_rows", [0, 150, 1000])
@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(weightCol="weight", **UNPRUNED),
        C45Classifier(missing="learned", **UNPRUNED),
        CARTRegressor(labelCol="x", maxDepth=4),
    ],
    ids=["shared", "learned", "regression"],
)
def test_growing_a_trees_own_top_gives_that_tree(learner, local_rows, depth):
    learner = learner.copy().setParams(localRows=local_rows, maxBins=16)
    model = learner.fit(mixed())
    assert model.depth > 3
    top = top_of(model, depth)
    top.nodes["share"][1:] = 0.5  # The rows alone must decide these.
    local.assert_same_tree(grown_from(top, learner, mixed()), model._fitted.tree)


@pytest.mark.parametrize("on_spark", [False, True])
def test_a_threshold_inside_a_bin_divides_the_rows_by_their_values(spark, on_spark):
    rows = mixed(600)[["x", "count", "label"]].dropna()
    learner = C45Classifier(localRows=0, maxBins=4, **UNPRUNED | {"maxDepth": 2})
    top = top_of(learner.fit(rows), 1)
    top.nodes["feature"][0], top.nodes["threshold"][0] = 0, rows.x.quantile(0.4)
    table = to_spark(spark, rows) if on_spark else rows
    tree = grown_from(top, learner, table, leaves=np.array([2]))
    low = (rows.x <= rows.x.quantile(0.4)).sum()
    assert tree.nodes["weight"][1:3].tolist() == [low, len(rows) - low]
    assert (tree.nodes["feature"][1:3] >= 0).tolist() == [False, True]
    assert tree.nodes["weight"][3:].sum() == len(rows) - low
