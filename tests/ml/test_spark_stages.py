"""MLlib's own evaluators and stages, with their defaults, give the right result or an error."""

import numpy as np
import pandas as pd
import pytest
from pyspark.ml import Pipeline
from pyspark.ml.classification import OneVsRest
from pyspark.ml.evaluation import BinaryClassificationEvaluator, MulticlassClassificationEvaluator
from pyspark.ml.feature import IndexToString, StringIndexer, VectorAssembler
from pyspark.sql import functions as F
from sklearn.metrics import roc_auc_score
from support.tables import to_spark

from c45spark import C45Classifier, CARTClassifier, Evaluator, InputError

# The largest leaf has the most positive rows, and the lowest rate.
RISKS = pd.DataFrame(
    {"x": [0] * 200 + [1] * 20, "label": [1] * 40 + [0] * 160 + [1] * 18 + [0] * 2}
)


@pytest.fixture(scope="module")
def risks(spark):
    return to_spark(spark, RISKS)


@pytest.mark.parametrize("classes", [(0, 1), (-1, 1)])
def test_the_binary_evaluator_ranks_by_probability(risks, classes):
    model = CARTClassifier().fit(RISKS.assign(label=np.take(classes, RISKS.label)))
    rows = risks.withColumn("label", F.when(risks.label == 1, classes[1]).otherwise(classes[0]))
    expected = roc_auc_score(RISKS.label, model.predictProba(RISKS)[:, 1])
    assert BinaryClassificationEvaluator().evaluate(model.transform(rows)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("label", ["label + 1", "label + x", "label - 2"])
def test_the_binary_evaluator_refuses_labels_that_it_would_misread(risks, label):
    model = CARTClassifier().fit(RISKS.eval(f"label = {label}"))
    scored = model.transform(risks.withColumn("label", F.expr(label)))
    with pytest.raises(Exception, match="must have length=2"):
        BinaryClassificationEvaluator().evaluate(scored)


@pytest.mark.integration
def test_labels_beyond_doubles_are_exact_or_refused(risks):
    model = CARTClassifier().fit(RISKS.assign(label=2**60 + RISKS.x))
    scored = model.transform(risks.withColumn("label", F.expr(f"{2**60} + 1 - x")))
    assert Evaluator().evaluate(scored) == 0
    with pytest.raises(Exception, match=r"prediction must be of type"):
        MulticlassClassificationEvaluator().evaluate(scored)


@pytest.mark.integration
def test_a_vector_is_matched_by_its_names_and_values(spark):
    rows = spark.range(60).selectExpr(
        "id % 5 as a",
        "id % 4 as b",
        "if(id % 3 = 0, 'p', 'q') as g",
        "int(id % 5 > 2) + 2 * int(id % 3 = 0) as label",
    )

    def assembled(order, *names):
        indexer = StringIndexer(inputCol="g", outputCol="code", stringOrderType=order)
        stages = [indexer, VectorAssembler(inputCols=names, outputCol="v")]
        return Pipeline(stages=stages).fit(rows).transform(rows)

    model = C45Classifier(featuresCol="v").fit(assembled("alphabetAsc", "a", "b", "code"))
    other = assembled("alphabetDesc", "code", "a")
    assert model.transform(other).where("prediction = label").count() == 60
    assert model.drift(other).set_index("feature").psi[["a", "code"]].max() == 0
    with pytest.raises(InputError, match="needs 'a', which the vector 'v' lacks"):
        model.transform(assembled("alphabetAsc", "b", "b", "code"))


@pytest.mark.integration
def test_a_pipeline_passes_the_estimators_params_and_keeps_class_names(risks):
    rows = risks.selectExpr("x", "if(label = 1, 'bad', 'good') as outcome")
    tree = CARTClassifier(excludeCols=["outcome"], positiveClass="bad")
    stages = [
        StringIndexer(inputCol="outcome", outputCol="label"),
        tree,
        IndexToString(inputCol="prediction", outputCol="named"),
    ]
    pipeline = Pipeline(stages=stages).fit(rows)
    assert pipeline.stages[1].toText().split()[3] == "good"
    assert "label is bad" in pipeline.stages[1].toSVG()
    assert pipeline.transform(rows).where("named = 'bad'").count() == 20
    eager = pipeline.transform(rows, {tree.thresholds: [0.9, 0.1]})
    assert eager.where("named = 'bad'").count() == 220
    with pytest.raises(InputError, match="needs a new fit"):
        pipeline.transform(rows, {tree.maxDepth: 0})


@pytest.mark.integration
def test_one_vs_rest_passes_its_weights(risks):
    rows = VectorAssembler(inputCols=["x"], outputCol="features").transform(risks)
    rows = rows.selectExpr("features", "double(label) as label", "1.0 + 99 * label as w")
    model = OneVsRest(classifier=CARTClassifier(), weightCol="w").fit(rows)
    assert model.transform(rows).where("prediction = 1").count() == 220
