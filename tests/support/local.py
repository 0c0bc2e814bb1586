"""Fitting without Spark, on arrays."""

import numpy as np

from c45spark import TreeClassificationModel
from c45spark._algorithm.assembly import graft
from c45spark._algorithm.growing import skewed
from c45spark._algorithm.growing.bins import Bins
from c45spark._algorithm.growing.candidates import NodeScorer
from c45spark._algorithm.growing.counting import BinnedRows, HistogramCounter
from c45spark._algorithm.growing.histograms import shape_for, sum_of
from c45spark._algorithm.growing.levels import split_nodes
from c45spark._algorithm.learner import Learner, Pruning, describe_features
from c45spark._algorithm.routing import Rows, blend
from c45spark._algorithm.settings import (
    BINARY,
    COUNTS,
    GAIN,
    GINI,
    MOMENTS,
    SQUARED_ERROR,
    Settings,
    weight_step_for,
)
from c45spark._algorithm.tree import OPEN, as_roots, new_tree
from c45spark._model.fitted_tree import FittedTree
from c45spark._schema.columns import Column, Schema
from c45spark._targets.classes import Classes

UNPRUNED = Pruning("none", collapse=False)
ID3 = {"criterion": GAIN, "min_cases": 1.0, "threshold_cost": False, "scale_min_cases": False}
CART = ID3 | {
    "criterion": GINI,
    "categorical_split": BINARY,
    "cuts_must_gain": False,
    "midpoints": True,
}


def learner_for(rows, categories, pruning=None, classes=None, **options):
    regression = options.get("criterion") == SQUARED_ERROR
    kind, step = MOMENTS if regression else COUNTS, weight_step_for(rows.weights.sum())
    settings = Settings(stats_kind=kind, weight_step=step, **options)
    width = 2 if regression else classes or int(rows.targets.max()) + 1
    features = describe_features(categories, len(rows.weights), settings)
    return Learner(features, width, settings, pruning or Pruning())


def fit(rows, categories, pruning=None, classes=None, **options):
    learner = learner_for(rows, categories, pruning, classes, **options)
    return learner.cut_to_size(learner.fit_locally(rows))[0]


def probabilities(tree, values):
    return blend(tree, values, tree.stats / tree.nodes["weight"][:, None])[0]


def predict(tree, values):
    return probabilities(tree, values).round(9).argmax(axis=1)


def assert_same_tree(one, other):
    assert len(one.nodes) == len(other.nodes)
    for field in ("feature", "child_count", "route_count"):
        np.testing.assert_array_equal(one.nodes[field], other.nodes[field])
    cuts = (one.nodes["feature"] >= 0) & (one.nodes["route_count"] == 0)
    np.testing.assert_array_equal(one.nodes["threshold"][cuts], other.nodes["threshold"][cuts])
    np.testing.assert_array_equal(one.routes, other.routes)
    np.testing.assert_allclose(one.stats, other.stats, rtol=1e-7, atol=1e-7)


def fit_by_histograms(rows, categories, pruning=UNPRUNED, peel=False, **options):
    """Every level from histograms with a bin for each value. Also returns the number of passes."""
    learner = learner_for(rows, categories, pruning, **options)
    edges = [
        np.unique(column[~np.isnan(column)])[: 0 if count else None]
        for column, count in zip(rows.values, categories, strict=True)
    ]
    bins, settings = Bins(learner.features, edges, np.ones(len(edges), bool)), learner.settings
    binned, tree, passes = BinnedRows.of(rows, bins), new_tree(1, learner.width), 0
    scorer = NodeScorer(bins, learner.width, settings)
    shape = shape_for(bins, learner.width, settings)
    while len(nodes := np.flatnonzero(tree.nodes["feature"] == OPEN)):
        nodes, passes = nodes[: 1 if peel else None], passes + 1
        counted = HistogramCounter(tree, nodes, nodes, bins, settings).count([binned], 2**30)
        histograms = {node: sum_of([packed], shape) for node, packed in counted}
        scores = {node: scorer.score(tree, node, own) for node, own in histograms.items()}
        if peel:
            [node], root = nodes, as_roots(tree, nodes)
            limit = len(rows.weights) // 2
            cells = skewed.choose_candidates(scores[node], histograms[node], bins, limit)
            parts = skewed.candidate_rows(tree, nodes, [cells], binned, bins, settings)
            candidates = BinnedRows.join([part for _, part in parts])
            subtree = skewed.split_repeatedly(root, histograms[node], candidates, bins, settings, 0)
            tree = graft(tree, [(nodes, subtree)])
        else:
            tree = split_nodes(tree, scores, bins, settings)
    return learner.assemble(tree, []), passes


def as_model(tree, categories, classes=("no", "yes")):
    """A public model whose features are f0, f1, ... with categories v0, v1, ..."""
    features = tuple(
        Column(f"f{place}", "text", "string", tuple(f"v{code}" for code in range(count)))
        if count
        else Column(f"f{place}", "number", "double")
        for place, count in enumerate(categories)
    )
    model = TreeClassificationModel()
    label = Column("label", "text", "string", classes)
    model._fitted = FittedTree(
        schema=Schema(features, label), target=Classes(label), tree=tree, criterion=0
    )
    model._is_fitted = True
    return model


def noise_model(rows):
    """An unpruned tree of about 0.4 nodes for each row."""
    random = np.random.default_rng(0)
    noise = Rows(
        random.normal(size=(3, rows)).round(6),
        random.integers(0, 2, rows).astype(float),
        np.ones(rows),
    )
    return as_model(fit(noise, [0] * 3, UNPRUNED, **ID3), [0] * 3)


def chain_model(depth):
    """Alternating classes along one column, so each test takes one row off."""
    rows = Rows(np.arange(depth + 1.0)[None], np.arange(depth + 1.0) % 2, np.ones(depth + 1))
    return as_model(fit(rows, [0], UNPRUNED, **ID3), [0])
