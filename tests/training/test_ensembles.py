import json
import logging
import math
import pickle

import numpy as np
import pandas as pd
import pytest
from support.credit import CONSTRAINED, holds, loans
from support.tables import mixed, shape_of

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    EnsembleModel,
    Evaluator,
    InputError,
    TreeClassificationModel,
    load,
    tune,
)
from c45spark._algorithm.bagging import features_per_node

ROWS = mixed().drop(columns="weight")


@pytest.fixture(scope="module", params=[BoostedC45Classifier, C45ForestClassifier])
def learner(request):
    size = {"trials": 4} if request.param is BoostedC45Classifier else {"numTrees": 6}
    return request.param(**size)


@pytest.fixture(scope="module")
def ensemble(learner):
    return learner.copy().setParams(labelCol="bad", maxDepth=4, collapse=False).fit(loans())


def shapes(model):
    return list(map(shape_of, model.trees)), model.treeWeights, model.outOfBagError


@pytest.mark.parametrize("rate", [0.5, 1])
def test_boosting_is_adaboost_over_weighted_fits(rate):
    model, weights = BoostedC45Classifier(trials=4, learningRate=rate).fit(ROWS), np.ones(400)
    assert len(model.trees) == 4
    for tree, vote in zip(model.trees, model.treeWeights, strict=True):
        expected = C45Classifier(weightCol="w").fit(ROWS.assign(w=weights))
        assert shape_of(tree) == shape_of(expected)
        wrong = expected.predict(ROWS) != ROWS.label.to_numpy()
        assert vote == pytest.approx(math.log(weights[~wrong].sum() / weights[wrong].sum()))
        weights *= np.exp(rate * vote * wrong)
        weights *= 400 / weights.sum()


@pytest.mark.parametrize("held_out", [{}, {"validationFraction": 0.2}])
def test_boosting_on_bins_weighs_rows_as_one_task_does(held_out):
    steps = np.arange(1001)  # The bits of the misses do not fill their last byte.
    rows = pd.DataFrame({"a": steps % 7, "b": steps % 11, "c": steps % 13})
    rows["label"] = rows.a + rows.b - rows.c + np.sin(steps) > 2
    learner = BoostedC45Classifier(trials=4, maxDepth=2, subtreeRaising=False, **held_out)
    expected = learner.fit(rows)
    assert len(expected.trees) > 2
    on_bins = learner.setParams(localRows=100, numPartitions=3).fit(rows)
    assert on_bins.treeWeights == pytest.approx(expected.treeWeights)


def test_boosting_stops_at_no_error_and_at_half():
    perfect = BoostedC45Classifier().fit(
        pd.DataFrame({"x": range(20), "label": [0] * 10 + [1] * 10})
    )
    assert perfect.treeWeights == pytest.approx([math.log(39)])
    with pytest.warns(UserWarning, match="Boosting stopped at one tree"):
        hopeless = BoostedC45Classifier().fit(pd.DataFrame({"x": 1, "label": list("abc") * 5}))
    assert hopeless.predictProba(pd.DataFrame({"x": [1]}))[0] == pytest.approx([1 / 3] * 3)


def test_boosting_keeps_the_best_number_of_trials():
    rows = mixed(600).drop(columns="weight").assign(held=np.arange(600) < 200)
    learner = BoostedC45Classifier(trials=12, learningRate=1)
    model = learner.copy().setValidationIndicatorCol("held").fit(rows)
    errors = model.heldOutErrors
    assert len(model.trees) == np.argmin(errors) + 1 < len(errors)
    assert 1 - model.evaluate(rows[rows.held]).accuracy == pytest.approx(min(errors))
    drawn = learner.setValidationFraction(0.3).fit(ROWS)
    assert drawn.heldOutErrors
    assert 240 < drawn.trees[0].nodes().weight[0] < 320


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"localRows": 150, "maxBins": 16, "minFragment": 0.25, "missing": "fractional"},
        {"growth": "best_first", "maxLeaves": 6},
    ],
)
def test_neither_row_order_nor_partitions_matter(learner, params):
    rows, learner = (
        ROWS.sample(600, replace=True, random_state=0),
        learner.copy().setParams(**params),
    )
    expected = shapes(learner.fit(rows))
    assert len(expected[0]) > 2
    assert shapes(learner.setNumPartitions(3).fit(rows[::-1])) == expected


def test_growth_on_bins_is_exact_where_each_value_has_a_bin(learner):
    rows = ROWS.assign(x=ROWS.x.round(1))
    learner = learner.copy().setParams(subtreeRaising=False, thresholdStyle="observed", maxDepth=3)
    exact, binned = (learner.setLocalRows(limit).fit(rows) for limit in (1000, 100))
    np.testing.assert_allclose(binned.predictProba(rows), exact.predictProba(rows))


def test_a_forest_is_the_same_whether_tasks_get_whole_tables_or_routed_rows(monkeypatch):
    learner = C45ForestClassifier(numTrees=3, localRows=100, missing="fractional", minFragment=0.25)
    expected = shapes(learner.fit(ROWS))
    monkeypatch.setattr("c45spark._training.finishing._BINNED_TASKS", 0)
    assert shapes(learner.fit(ROWS)) == expected


def test_identical_rows_draw_independently():
    rows = pd.DataFrame({"x": [0, 1] * 500, "label": [0, 1] * 500})
    weights = [tree.nodes().weight[0] for tree in C45ForestClassifier(numTrees=40).fit(rows).trees]
    assert np.mean(weights) == pytest.approx(1000, abs=20)
    assert np.std(weights) == pytest.approx(math.sqrt(1000), rel=0.35)


def test_a_node_draws_its_features_evenly():
    rows = pd.DataFrame({name: np.arange(40.0) for name in "abcd"}).assign(
        same=1, label=[0] * 20 + [1] * 20
    )
    forest = C45ForestClassifier(numTrees=200, featureSubsetStrategy="1").fit(rows)
    assert forest.importances().sort_index().tolist() == pytest.approx([0.25] * 4 + [0], abs=0.09)


@pytest.mark.parametrize(
    ("strategy", "count"),
    [("sqrt", 6), ("log2", 5), ("onethird", 10), ("3", 3), ("0.5", 14), ("1.0", 0), ("99", 0)],
)
def test_feature_subsets_are_mllibs(strategy, count):
    assert features_per_node(strategy, 28) == count


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_lone_tree_that_drew_no_row_gives_the_shares_of_the_classes():
    table = pd.DataFrame({"x": [1.0, 2.0], "label": ["a", "b"]})
    forests = [C45ForestClassifier(numTrees=1, seed=seed).fit(table) for seed in range(20)]
    drew_nothing = [
        forest for forest in forests if forest.numNodes == 1 and forest.outOfBagError == 0.5
    ]
    assert drew_nothing
    for forest in drew_nothing:
        np.testing.assert_allclose(forest.predictProba(table), 0.5)


def test_the_out_of_bag_error_is_that_of_new_rows():
    rows, new = (mixed(3000, seed).drop(columns="weight") for seed in (0, 1))
    forest = C45ForestClassifier(numTrees=40).fit(rows)
    assert forest.outOfBagError == pytest.approx(1 - forest.evaluate(new).accuracy, abs=0.025)
    assert forest.outOfBagError > 2 * (1 - forest.evaluate(rows).accuracy)


@pytest.mark.parametrize("local_rows", [0, None])
def test_a_forest_of_two_rows_has_all_its_trees(local_rows):
    rows = pd.DataFrame({"x": [0, 1], "label": ["a", "b"]})
    forest = C45ForestClassifier(numTrees=40, localRows=local_rows).fit(rows)
    assert (len(forest.trees), forest.predict(rows).tolist()) == (40, ["a", "b"])


def test_the_default_bounds_each_trees_size():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.random(60_000), "label": random.integers(0, 2, 60_000)})
    assert C45ForestClassifier(numTrees=2).fit(rows).trees[0].nodes().weight.min() == 3
    boosted = BoostedC45Classifier(trials=1).fit(rows.assign(label=np.sin(300 * rows.x) > 0))
    assert boosted.trees[0].nodes().weight.min() >= 30


def test_probabilities_and_contributions_are_means_over_the_trees(ensemble):
    rows = loans(50, 1)
    for method in ("predictProba", "contributions"):
        parts = [getattr(tree, method)(rows) for tree in ensemble.trees]
        mean = np.average(parts, axis=0, weights=ensemble.treeWeights)
        np.testing.assert_allclose(getattr(ensemble, method)(rows), mean, atol=1e-12)
    assert {type(tree) for tree in ensemble.trees} == {TreeClassificationModel}


def test_a_reason_is_a_condition_that_the_row_meets(ensemble):
    scored = ensemble.copy().setReasonsCol("why").transform(loans(200, 1))
    assert scored.why[scored.predictedLabel == "yes"].map(len).min() > 0
    for row in scored.to_dict("records"):
        assert all(holds(reason, row) for reason in row["why"]), row


def test_calibration_reaches_scores_contributions_and_saves(learner, tmp_path):
    skewed = learner.copy().setParams(labelCol="bad", classWeights={"yes": 8}).fit(loans())
    model, rows = skewed.calibrate(loans(3000, 1)), loans(3000, 2)
    assert model.evaluate(rows).logLoss < skewed.evaluate(rows).logLoss - 0.03
    rates = model.predictProba(rows)[:, 1]
    assert rates.mean() == pytest.approx((rows.bad == "yes").mean(), abs=0.02)
    assert 0 < rates.min() < rates.max() < 1
    np.testing.assert_allclose(model.contributions(rows[:20]).sum(axis=1), rates[:20])
    model.setThresholds([0.8, 0.2]).save(tmp_path / "model")
    for twin in (
        EnsembleModel.load(tmp_path / "model"),
        load(tmp_path / "model"),
        pickle.loads(pickle.dumps(model)),
    ):
        assert (twin.toJSON(), repr(twin)) == (model.toJSON(), repr(model))
        assert (twin.predict(rows) == np.where(rates > 0.2, "yes", "no")).all()


def test_monotone_constraints_hold_for_the_whole(learner):
    model = learner.copy().setParams(**CONSTRAINED, maxDepth=4, collapse=False).fit(loans())
    sweep = pd.concat(loans(30, 1).assign(income=income) for income in np.geomspace(1e4, 3e5, 20))
    steps = np.diff(model.predictProba(sweep)[:, 1].reshape(20, 30), axis=0)
    assert steps.min() < 0 >= steps.max()


def test_evidence_and_tuning(learner, ensemble):
    rows = loans(500, 1)
    assert (
        Evaluator(metricName="auc").evaluate(ensemble.transform(rows))
        == ensemble.evaluate(rows).auc
    )
    assert ensemble.drift(rows.eval("income = income * 100")).feature[0] == "income"
    assert all(text in ensemble.report(rows) for text in ("first test", "ROC curve", "Drift"))
    assert len(json.loads(ensemble.toJSON())["trees"]) == len(ensemble.trees)
    assert tune(learner, ROWS, {"maxDepth": [0, 3]}, 2).bestParams == {"maxDepth": 3}


def test_what_has_no_meaning_says_what_to_use(learner, ensemble):
    for call in (
        ensemble.plot,
        ensemble.rules,
        lambda: ensemble.segments(ROWS),
        lambda: ensemble.setLeafCol("leaf"),
        lambda: learner.copy().setPathCol("path").fit(ROWS),
    ):
        with pytest.raises(InputError, match=r"model\.trees\[i\]"):
            call()


def test_progress_goes_by_tree(learner, caplog):
    with caplog.at_level(logging.INFO, "c45spark"):
        learner.fit(ROWS)
    assert "tree 4 of 4: " in caplog.text or "grown 6 of 6 trees" in caplog.text
