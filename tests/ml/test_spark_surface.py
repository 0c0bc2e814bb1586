import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.evaluation import MulticlassClassificationEvaluator
from pyspark.ml.feature import SQLTransformer, StringIndexer, VectorAssembler
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from sklearn import metrics
from support.credit import CONSTRAINED, loans
from support.tables import mixed, probabilities, to_spark

from c45spark import C45Classifier, CARTClassifier, CompactTreeClassifier, Evaluator, InputError


def test_params_have_defaults_accessors_and_copies():
    learner = C45Classifier(maxDepth=3)
    copy = learner.copy({learner.confidenceFactor: 0.1})
    assert (copy.getMaxDepth(), copy.getConfidenceFactor(), learner.getConfidenceFactor()) == (
        3,
        0.1,
        0.25,
    )
    assert learner.setMaxDepth(None).getMaxDepth() is None
    assert "minInstancesPerNode: the least weight" in learner.explainParams()
    assert CARTClassifier().getCriterion() == "gini"


def test_transform_adds_consistent_columns(table, model):
    scored = model.setLeafCol("leaf").transform(table)
    rows, expected = scored.toPandas(), model.predictProba(mixed())
    assert scored.columns[6:] == [
        "prediction",
        "predictedLabel",
        "probability",
        "rawPrediction",
        "leaf",
        "labelIndex",
    ]
    np.testing.assert_array_equal(probabilities(scored), expected)
    assert (
        rows.predictedLabel.tolist()
        == model.predict(mixed()).tolist()
        == [model.classes[int(p)] for p in rows.prediction]
    )
    assert rows.label.tolist() == [model.classes[int(index)] for index in rows.labelIndex]
    np.testing.assert_array_equal(np.stack(rows.rawPrediction), expected)
    assert model.setParams(probabilityCol="", rawPredictionCol="", leafCol="").transform(
        table
    ).columns[6:] == ["prediction", "predictedLabel", "labelIndex"]
    assert sum(model.featureImportances) == pytest.approx(1)
    assert model.featureNames[np.argmax(model.featureImportances)] == "x"


def test_a_numeric_label_is_predicted_as_itself(spark):
    rows = spark.range(40).selectExpr("id % 10 as x", "int(if(id % 10 < 5, 2, 10)) as label")
    scored = C45Classifier().fit(rows).transform(rows)
    assert MulticlassClassificationEvaluator(metricName="accuracy").evaluate(scored) == 1
    assert dict(scored.dtypes)["predictedLabel"] == "int"


def test_evaluate_agrees_with_scikit_learn(table, model, regression_model):
    data, summary = mixed(), model.evaluate(table, weightCol="")
    predicted, scores = model.predict(data), model.predictProba(data)
    assert summary.rows == 400
    assert summary.accuracy == pytest.approx(metrics.accuracy_score(data.label, predicted))
    assert summary.logLoss == pytest.approx(metrics.log_loss(data.label, scores))
    assert summary.auc == pytest.approx(
        metrics.roc_auc_score(data.label, scores, multi_class="ovr"), abs=1e-4
    )
    np.testing.assert_array_equal(
        summary.confusionMatrix, metrics.confusion_matrix(data.label, predicted)
    )
    np.testing.assert_allclose(
        summary.perClass[["precision", "recall", "f1", "support"]].T,
        metrics.precision_recall_fscore_support(data.label, predicted),
    )
    unseen = model.evaluate(table.replace("top", "new"), weightCol="")
    assert unseen.confusionMatrix.loc["(unseen)"].sum() == (data.label == "top").sum()
    fit, means = regression_model.evaluate(table), regression_model.predict(data)
    expected = [
        score(data.weight, means)
        for score in (
            metrics.root_mean_squared_error,
            metrics.mean_absolute_error,
            metrics.r2_score,
        )
    ]
    assert [fit.rmse, fit.mae, fit.r2] == pytest.approx(expected)


@pytest.mark.integration
def test_a_pipeline_is_tuned_saved_and_loaded(table, tmp_path):
    tree = C45Classifier(labelCol="top", excludeCols=["label"])
    pipeline = Pipeline(
        stages=[SQLTransformer(statement="select *, label = 'top' as top from __THIS__"), tree]
    )
    grid = ParamGridBuilder().addGrid(tree.maxDepth, [0, 3]).build()
    evaluator = Evaluator(metricName="auc")
    tuned = CrossValidator(
        estimator=pipeline,
        estimatorParamMaps=grid,
        evaluator=evaluator,
        numFolds=2,
        parallelism=2,
        seed=1,
    ).fit(table)
    assert tuned.avgMetrics[0] == 0.5 < 0.8 < tuned.avgMetrics[1]
    tuned.save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert isinstance(loaded.bestModel, PipelineModel)
    assert loaded.bestModel.stages[1].getMaxDepth() == 3
    np.testing.assert_array_equal(
        probabilities(loaded.transform(table)), probabilities(tuned.transform(table))
    )


@pytest.mark.integration
def test_a_vector_brings_its_names_and_nominal_flags(table):
    rows = table.dropna()
    stages = [
        StringIndexer(inputCol="colour", outputCol="shade"),
        VectorAssembler(inputCols=["x", "count", "shade"], outputCol="v"),
    ]
    vectors = Pipeline(stages=stages).fit(rows).transform(rows).select("v", "label")
    model, plain = (
        C45Classifier(featuresCol="v").fit(vectors),
        C45Classifier(featureCols=["x", "count", "colour"]).fit(rows),
    )
    assert model.toText() == plain.toText().replace("colour", "shade")
    np.testing.assert_array_equal(
        probabilities(model.transform(vectors)), probabilities(plain.transform(rows))
    )
    np.testing.assert_array_equal(
        model.predictProba(vectors.toPandas()), plain.predictProba(rows.toPandas())
    )


@pytest.mark.parametrize("classes", [(0, 1), (2, 10), ("no", "yes")])
@pytest.mark.integration
def test_the_evaluator_ranks_by_probability_and_not_by_counts(spark, classes):
    low, high = classes
    pairs = [(0, low)] * 70 + [(0, high)] * 30 + [(1, low)] * 2 + [(1, high)] * 18
    rows = spark.createDataFrame(pairs, ["x", "y"]).localCheckpoint()
    scored = C45Classifier(labelCol="y", predictionCol="p").fit(rows).transform(rows)
    assert Evaluator(metricName="auc").evaluate(scored) == pytest.approx(0.674, abs=5e-4)


def test_the_evaluator_gives_the_summarys_figures(table, model, regression_model):
    for each, metric in ((model, "logLoss"), (model, "macroF1"), (regression_model, "rmse")):
        evaluator = Evaluator(metricName=metric, weightCol="weight")
        expected = each.evaluate(table, "weight").toDict()[metric]
        assert evaluator.evaluate(each.transform(table)) == pytest.approx(expected)
        assert evaluator.isLargerBetter() == (metric == "macroF1")
    for scored, message in (
        (table, "prediction column"),
        (model.transform(table.drop("label")), "a table that has 'label'"),
        (regression_model.transform(table), "not a metric for regression"),
    ):
        with pytest.raises(InputError, match=message):
            Evaluator().evaluate(scored)


@pytest.mark.integration
def test_reasons_and_evidence_are_the_same_on_spark(spark):
    rows, table = loans(800), to_spark(spark, loans(800))
    learner = CompactTreeClassifier(
        **CONSTRAINED, maxLeaves=4, reasonsCol="reasons", contributionsCol="parts"
    )
    model = learner.fit(table).calibrate(table)
    assert model.toSVG() == learner.fit(rows).calibrate(rows).toSVG()
    for name in ("segments", "drift"):
        pd.testing.assert_frame_equal(getattr(model, name)(table), getattr(model, name)(rows))
    on_spark = model.transform(table).select("reasons", "parts").collect()
    assert (
        list(map(list, on_spark)) == model.transform(rows)[["reasons", "parts"]].to_numpy().tolist()
    )
