import itertools
import math

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor
from support.tables import mixed

from c45spark import C45Classifier, CARTClassifier, CARTRegressor
from c45spark._algorithm.tree import UNKNOWN, branch_of, children
from c45spark._data.arrow_table import ArrowTable


def expected_value(model, row, present, index=0):
    """The estimates at a node, where a feature that is not present follows every branch."""
    fitted = model._fitted
    node = fitted.tree.nodes.view(np.recarray)[index]
    if node.feature < 0:
        return fitted.estimates[index]
    branch = (
        branch_of(
            node,
            fitted.tree.nodes.view(np.recarray),
            fitted.tree.routes.view(np.recarray),
            row[node.feature],
        )
        if node.feature in present
        else UNKNOWN
    )
    if branch == UNKNOWN:
        return sum(
            fitted.tree.nodes["share"][child] * expected_value(model, row, present, child)
            for child in children(node)
        )
    return (
        fitted.estimates[index]
        if branch < 0
        else expected_value(model, row, present, node.first_child + branch)
    )


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(pruning="none", maxDepth=5, positiveClass="top"),
        C45Classifier(missing="learned", maxDepth=4),
        CARTClassifier(maxDepth=4, positiveClass="mid", shrinkage=5),
    ],
)
def test_contributions_are_shapley_values(learner):
    model = learner.fit(mixed(200).drop(columns="weight"))
    rows = mixed(20, 5, 0.15).assign(colour=["grey", "new", None, "red"] * 5)
    found, [values] = model.contributions(rows), model._scorer.blocks(ArrowTable(rows))
    classes = [
        model.classes.index(model.getPositiveClass() or label) for label in model.predict(rows)
    ]
    for number, (row, label) in enumerate(zip(values.T, classes, strict=True)):
        subsets = (
            frozenset(some) for size in range(5) for some in itertools.combinations(range(4), size)
        )
        worth = {some: expected_value(model, row, some)[label] for some in subsets}
        shapley = [
            sum(
                (worth[some | {feature}] - worth[some]) / 4 / math.comb(3, len(some))
                for some in worth
                if feature not in some
            )
            for feature in range(4)
        ]
        np.testing.assert_allclose(found.iloc[number], [*shapley, worth[frozenset()]], atol=1e-12)
    np.testing.assert_allclose(found.sum(axis=1), model.predictProba(rows)[np.arange(20), classes])


@pytest.mark.integration
def test_contributions_are_those_of_the_shap_package():
    import shap

    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(500, 5)).astype(np.float32), columns=list("abcde"))
    targets = rows.a * rows.b + rows.c + random.normal(size=500)
    peer = DecisionTreeRegressor(max_depth=6, min_samples_leaf=10).fit(rows, targets)
    model = CARTRegressor(maxDepth=6, minInstancesPerNode=10).fit(rows.assign(label=targets))
    np.testing.assert_allclose(model.predict(rows), peer.predict(rows))
    expected = shap.TreeExplainer(peer).shap_values(rows)
    np.testing.assert_allclose(
        model.contributions(rows).drop(columns="baseline"), expected, atol=1e-9
    )
