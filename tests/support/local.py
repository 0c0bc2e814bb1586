"""Fitting without Spark, on arrays."""

import numpy as np

from c45spark._algorithm.learner import Learner, Pruning, describe_features
from c45spark._algorithm.routing import blend
from c45spark._algorithm.settings import SQUARED_ERROR, Settings, quantum_for

UNPRUNED = Pruning("none", collapse=False)


def learner_for(rows, categories, pruning=None, classes=None, **options):
    settings = Settings(quantum=quantum_for(rows.weights.sum()), **options)
    regression = settings.criterion == SQUARED_ERROR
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
    for field in ("feature", "child_count", "route_count", "label"):
        np.testing.assert_array_equal(one.nodes[field], other.nodes[field])
    cuts = (one.nodes["feature"] >= 0) & (one.nodes["route_count"] == 0)
    np.testing.assert_array_equal(one.nodes["threshold"][cuts], other.nodes["threshold"][cuts])
    np.testing.assert_array_equal(one.routes, other.routes)
    np.testing.assert_allclose(one.stats, other.stats, rtol=1e-7, atol=1e-7)
