"""A weight's unit changes nothing, and a count is its row repeated."""

import warnings

import numpy as np
import pandas as pd
import pytest
from support.credit import loans

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    C45Warning,
    CARTClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Evaluator,
    InputError,
    rankFeatures,
    sklearn,
    tune,
)

LEARNERS = {
    "c45": C45Classifier(labelCol="bad", maxBins=16, localRows=0),
    "compact": CompactTreeClassifier(labelCol="bad", maxBins=16, minCategoryWeight=100),
    "held out": CARTClassifier(labelCol="bad", pruning="cost_complexity"),
    "fragments": C45Classifier(labelCol="bad", minFragment=0.5),
    "rules": C45RuleClassifier(labelCol="bad", maxDepth=4),
    "boosted": BoostedC45Classifier(labelCol="bad", trials=3),
    "forest": C45ForestClassifier(labelCol="bad", numTrees=3),
    "number": CompactTreeRegressor(labelCol="years"),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


@pytest.fixture(scope="module")
def rows():
    return loans(500)


@pytest.fixture(scope="module")
def counted(rows):
    return rows.assign(n=np.random.default_rng(0).integers(0, 5, len(rows)))


def repeated(counted):
    return counted.loc[counted.index.repeat(counted.n)].drop(columns="n").reset_index(drop=True)


def assert_same(model, other, rows):
    own, others = (getattr(each, "predictProba", each.predict)(rows) for each in (model, other))
    np.testing.assert_allclose(own, others, atol=1e-8)


@every_learner
def test_the_unit_of_weights_changes_no_model(learner, rows):
    weighted = learner.copy().setWeightCol("w")
    assert_same(weighted.fit(rows.assign(w=3)), learner.fit(rows), rows)
    weights = np.random.default_rng(0).lognormal(size=len(rows))
    assert_same(*(weighted.fit(rows.assign(w=weights * unit)) for unit in (1733, 0.001)), rows)


def test_nor_does_that_of_class_weights(rows):
    weights = ({"no": unit, "yes": 3 * unit} for unit in (1, 1000))
    assert_same(
        *(C45Classifier(labelCol="bad", classWeights=each).fit(rows) for each in weights), rows
    )


def test_copies_of_unequal_weights_draw_alike_in_any_order(rows):
    rows = rows[["grade", "bad"]].assign(w=np.arange(len(rows)) % 3 + 0.5)
    learner = C45ForestClassifier(labelCol="bad", weightCol="w", numTrees=3)
    assert_same(learner.fit(rows), learner.setNumPartitions(3).fit(rows[::-1]), rows)


@every_learner
def test_a_count_is_its_row_repeated(learner, counted):
    model = learner.copy().setCountCol("n").fit(counted)
    assert_same(model, learner.fit(repeated(counted)), counted)
    assert_same(model.refit(repeated(counted)), model.refit(counted), counted)
    assert model.drift(counted).psi.max() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    "learner", [LEARNERS["compact"], LEARNERS["number"]], ids=["classes", "number"]
)
def test_counts_beside_weights_give_the_figures_of_repeated_rows(learner, counted):
    counted = counted.assign(w=np.arange(len(counted)) % 7 + 0.5)
    rows, plain = repeated(counted), learner.copy().setWeightCol("w")
    model, expected = plain.copy().setCountCol("n").fit(counted), plain.fit(rows)
    pd.testing.assert_frame_equal(model.segments(counted), expected.segments(rows))
    pd.testing.assert_frame_equal(expected.segments(counted, countCol="n"), expected.segments(rows))
    assert model.evaluate(counted).rows == expected.evaluate(rows).rows
    metric = "rmse" if isinstance(learner, CompactTreeRegressor) else "logLoss"
    figure = Evaluator(metricName=metric).evaluate(model.transform(counted))
    assert figure == pytest.approx(getattr(expected.evaluate(rows), metric))
    grid = {"maxLeaves": [2, 4]}
    tuned = tune(plain.copy().setCountCol("n"), counted, grid, folds=2).results
    pd.testing.assert_frame_equal(tuned, tune(plain, rows, grid, folds=2).results)


def test_counts_in_a_calibration_and_a_ranking(rows, counted):
    model = LEARNERS["compact"].fit(rows)
    assert_same(model.calibrate(counted, countCol="n"), model.calibrate(repeated(counted)), rows)
    ranking = rankFeatures(counted, labelCol="bad", countCol="n")
    pd.testing.assert_frame_equal(ranking, rankFeatures(repeated(counted), labelCol="bad"))


def test_huge_counts_are_drawn_in_parts():
    rows = pd.DataFrame(
        {"x": list("aabb"), "label": [0, 1, 0, 1], "n": np.array([9, 1, 2, 8]) * 10**9}
    )
    forest = C45ForestClassifier(countCol="n", numTrees=2).fit(rows)
    assert forest.predictProba(rows)[1::2, 1] == pytest.approx([0.1, 0.8], abs=0.01)
    assert forest.outOfBagError == pytest.approx(0.15, abs=0.01)


def test_whole_weights_mention_counts_once(counted):
    with pytest.warns(C45Warning, match="countCol") as caught:
        model = tune(
            CompactTreeClassifier(labelCol="bad", weightCol="n"), counted, {"maxLeaves": [2, 3]}
        ).bestModel
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        model.refit(counted)
        CompactTreeClassifier(labelCol="bad", weightCol="n").fit(counted.assign(n=counted.n / 3))


@pytest.mark.parametrize("count", [-1, 0.5, np.nan, np.inf])
def test_a_count_must_be_whole(counted, count):
    with pytest.raises(InputError, match=r"count column 'n' holds .* whole"):
        C45Classifier(labelCol="bad", countCol="n").fit(counted.assign(n=count))


@pytest.mark.parametrize(("unit", "param"), [(1, "countCol"), (0.3, "weightCol")])
def test_sklearns_whole_weights_are_counts(counted, unit, param):
    features = counted.drop(columns=["bad", "n"])
    fitted = sklearn.C45Classifier().fit(features, counted.bad, counted.n * unit)
    assert_same(fitted.model_, C45Classifier(labelCol="bad", **{param: "n"}).fit(counted), counted)


@pytest.mark.integration
def test_spark_counts_as_the_process_does(spark, counted):
    counted = counted.assign(w=np.arange(len(counted)) % 7 + 0.5)
    learner = LEARNERS["forest"].copy().setParams(countCol="n", weightCol="w")
    assert_same(
        learner.fit(spark.createDataFrame(counted).repartition(3)), learner.fit(counted), counted
    )
