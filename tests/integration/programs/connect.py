"""Fit, tune, score, save and load through Spark Connect."""

import os

import numpy as np
import pytest
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession
from pyspark.sql.functions import udf
from support.tables import mixed, probabilities, shape_of

from c45spark import (
    C45Classifier,
    C45RuleClassifier,
    Dataset,
    Evaluator,
    InputError,
    TreeClassificationModel,
    _session,
    load,
)

spark = SparkSession.builder.getOrCreate()
table, path = spark.createDataFrame(mixed()), os.path.abspath("my model")
learner = C45Classifier(subtreeRaising=False, maxBins=1000)
model = learner.fit(table)
through_scratch = (
    learner.copy().setParams(localRows=200, scratchDir=os.path.abspath("scratch")).fit(table)
)
assert shape_of(through_scratch) == shape_of(model)
with Dataset(table, scratchDir=os.path.abspath("private")):
    assert {folder.stat().st_mode & 0o777 for folder in os.scandir("private")} == {0o700}
np.testing.assert_array_equal(probabilities(model.transform(table)), model.predictProba(mixed()))
assert model.evaluate(table).rows == 400

C45RuleClassifier(maxDepth=0).fit(table).save(path)
assert load(path).numRules == 0
model.write().overwrite().save(path)
assert (
    TreeClassificationModel.read().session(spark).load(path).toJSON()
    == load(path).toJSON()
    == model.toJSON()
)
Pipeline(stages=[learner]).fit(table).save(path + "s")
assert PipelineModel.load(path + "s").stages[0].toJSON() == model.toJSON()

grid = ParamGridBuilder().addGrid(learner.maxDepth, [0, 3]).build()
evaluator = Evaluator()
tuned = CrossValidator(
    estimator=learner, estimatorParamMaps=grid, evaluator=evaluator, numFolds=2
).fit(table)


def noted(value):
    with open(f"{path}.reads", "a") as reads:
        reads.write("x")
    return value


# Each analysis of this plan would draw other rows, and each read would leave its marks.
numbers = spark.range(0, 2000, 1, 2).select(udf(noted, "long")("id").alias("x"))
drawn = numbers.selectExpr("x * x % 101 as x", "x * x % 101 > 50 as label", "rand() as r")
model = C45Classifier(localRows=100).fit(drawn.where("r < 0.5"))
assert (model.numLeaves, 850 < model.nodes().weight[0] < 1150) == (2, True)
assert os.path.getsize(f"{path}.reads") == 2000
assert spark.catalog.listTables() == []
vectors = spark.createDataFrame([(Vectors.sparse(3, {2: row % 2}), row % 2) for row in range(20)])
assert C45Classifier(featuresCol="_1", labelCol="_2").fit(vectors).numLeaves == 2

_session._CONNECT_MESSAGE_BYTES = 100  # A model of 120 MB would take minutes to grow.
for too_large in (
    lambda: model.transform(table),
    lambda: model.write().session(spark).save(path + "2"),
):
    with pytest.raises(InputError, match="Spark Connect carries at most"):
        too_large()
print(f"best depth {tuned.bestModel.depth}")
spark.stop()
