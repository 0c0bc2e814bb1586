import numpy as np
import pandas as pd
import pytest
from pyspark.ml.functions import vector_to_array
from pyspark.ml.regression import IsotonicRegression
from support.tables import mixed, shape_of, to_spark

from c45spark import (
    C45Classifier,
    C45RuleClassifier,
    C45Warning,
    CARTClassifier,
    GainRatioSelector,
    ID3Classifier,
    load,
    rankFeatures,
)


def test_id3_falls_for_a_row_id_and_c45_does_not(spark):
    rows = spark.range(100).selectExpr(
        "string(id) as id",
        "string(id % 2 + int(id % 10 = 0)) as useful",
        "string(id % 2) as copy",
        "id % 2 as label",
    )
    assert ID3Classifier(featureCols=["id", "useful"]).fit(rows).nodes().feature[0] == "id"
    assert (
        C45Classifier(featureCols=["id", "copy"], minInstancesPerNode=1)
        .fit(rows)
        .nodes()
        .feature[0]
        == "copy"
    )


def test_a_fitted_tree_is_cut_back_as_a_new_fit_would_be(table):
    whole = CARTClassifier().fit(table)
    path = whole.pruningPath()
    assert list(path) == ["alpha", "leaves", "impurity"]
    alpha, leaves = path.alpha.iloc[-5], path.leaves.iloc[-5]
    assert whole.prune(ccpAlpha=alpha).numLeaves == leaves < whole.numLeaves
    assert shape_of(whole.prune(maxLeaves=leaves)) == shape_of(
        CARTClassifier(ccpAlpha=alpha).fit(table)
    )


def test_marked_rows_choose_the_alpha_and_are_not_trained_on(table):
    rows = table.selectExpr("*", "weight > 2 as held")
    model = C45Classifier(pruning="cost_complexity", validationIndicatorCol="held").fit(rows)
    path = model.pruningPath()
    assert model.nodes().weight[0] == (mixed().weight < 2).sum()
    assert model.numLeaves == path.leaves[path.heldOutError <= path.heldOutError.min() + 1e-9].min()
    assert model.plotPruningPath().axes[0].lines[0].get_xdata().tolist() == path.leaves.tolist()


def test_identical_rows_are_held_out_one_by_one(spark):
    rows = spark.range(2000).selectExpr("id % 2 as x", "id % 2 as label")
    model = C45Classifier(pruning="reduced_error", validationFraction=0.3).fit(rows)
    assert model.nodes().distribution[0] == pytest.approx([700, 700], abs=50)


def test_class_weights_costs_and_smoothing(spark):
    rows = spark.range(100).selectExpr("id < 20 as x", "if(id < 6, 'rare', 'usual') as label")
    ask = pd.DataFrame({"x": [True, False]})
    with pytest.warns(C45Warning, match="single leaf.*classWeights"):
        C45Classifier().fit(rows)
    balanced = C45Classifier(classWeights="balanced").fit(rows)
    assert balanced.nodes().distribution[0] == pytest.approx([50, 50])
    assert balanced.predict(ask).tolist() == ["rare", "usual"]
    model = C45Classifier(
        pruning="none", collapse=False, smoothing=1, costMatrix={"rare": {"usual": 5}}
    ).fit(rows)
    np.testing.assert_allclose(model.predictProba(ask)[:, 0], [7 / 22, 1 / 82])
    assert model.predict(ask).tolist() == ["rare", "usual"]
    rows.createOrReplaceTempView("costly")
    for scored in (model.transform(rows), spark.sql(model.toSQL("costly"))):
        assert scored.where("predictedLabel = 'rare'").count() == 20


def test_rare_values_are_pooled(spark):
    rows = spark.range(60).selectExpr(
        "if(id < 6, string(id), if(id < 30, 'a', 'b')) as kind", "id < 30 as label"
    )
    model = C45Classifier(minCategoryWeight=2).fit(rows)
    assert model.nodes()["values"].tolist() == [None, ["a"], ["b"], list("012345")]


def test_the_calibration_recipe_of_the_docs(spark):
    rows = spark.range(6000).selectExpr(
        "id % 5 as x", "int(pmod(hash(id), 100) < 2 + 4 * (id % 5)) as label", "id % 2 as half"
    )
    model = CARTClassifier(featureCols=["x"], classWeights="balanced").fit(rows.where("half = 0"))

    def with_score(table):
        return model.transform(table).withColumn("score", vector_to_array("probability")[1])

    isotonic = IsotonicRegression(
        featuresCol="score", labelCol="labelIndex", predictionCol="calibrated"
    )
    calibration = isotonic.fit(with_score(rows.where("half = 1")))
    raw, calibrated, rate = (
        calibration.transform(with_score(rows))
        .selectExpr("avg(score)", "avg(calibrated)", "avg(label)")
        .first()
    )
    assert raw > 3 * rate
    assert calibrated == pytest.approx(rate, abs=0.015)


def test_ranking_gives_quinlans_figures_and_flags_ids(spark, tmp_path):
    weather = pd.DataFrame(
        {
            "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5,
            "day": [f"D{day}" for day in range(14)],
            "height": [0, 0, 0, *[9] * 9, 0, 0],
            "same": 1,
            "play": list("nnnyyyyyyyyynn"),
        }
    )
    rows = to_spark(spark, weather)
    ranking = rankFeatures(rows, "play").set_index("feature")
    assert ranking.index.tolist() == ["height", "day", "outlook", "same"]
    assert ranking.loc[["outlook", "day"], ["gain", "gainRatio"]].round(3).to_numpy().tolist() == [
        [0.247, 0.156],
        [0.940, 0.247],
    ]
    assert ranking.idLike.tolist() == [False, True, False, False]
    assert ranking.threshold["height"] == 0
    with pytest.warns(C45Warning, match="'day', which looks like an ID"):
        GainRatioSelector(labelCol="play", numTopFeatures=2).fit(rows).save(str(tmp_path / "best"))
    assert load(tmp_path / "best").transform(rows).columns == ["day", "height", "play"]


def test_rules_come_from_a_repeatable_sample_and_are_counted_on_all_rows(spark):
    rows = spark.range(5000).selectExpr(
        "sin(id) as a", "string(id % 3) as b", "sin(id) > 0.3 or id % 3 = 0 or id % 50 = 1 as label"
    )
    learner = C45RuleClassifier(sampleRows=500, leafCol="rule", pathCol="why")
    model = learner.fit(rows)
    assert model.toText() == learner.fit(rows.repartition(3)).toText()
    rules = model.rules()
    for rule in rules[:-1].itertuples():
        matched = rows.where(rule.conditions)
        assert (rule.coverage, rule.errors) == (
            matched.count(),
            matched.where(rows.label != rule.prediction).count(),
        )
    for fired in model.transform(rows).select("rule", "why", "predictedLabel").distinct().collect():
        assert fired.predictedLabel == rules.prediction[fired.rule]
        assert rules.conditions[fired.rule] in fired.why
    assert model.numRules <= 4
    assert model.evaluate(rows).accuracy > 0.97
