"""Fit, tune, score, save and load through Spark Connect."""

import os

import numpy as np
import pytest
import refusing_server
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import SparkSession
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

spark = (
    SparkSession.builder.remote("local[2]").config("spark.sql.shuffle.partitions", 2).getOrCreate()
)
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

server, handler, port = refusing_server.start(spark.client._builder.endpoint)
hidden = SparkSession.builder.remote(f"sc://localhost:{port}").create()
table.write.parquet(os.path.abspath("rows"))
rows = hidden.read.parquet(os.path.abspath("rows"))
assert learner.fit(rows).evaluate(rows).accuracy == model.evaluate(table).accuracy
assert handler.refusals > 0
hidden.client.close()
server.stop(None)

_session._CONNECT_MESSAGE_BYTES = 100  # A model of 120 MB would take minutes to grow.
for too_large in (
    lambda: model.transform(table),
    lambda: model.write().session(spark).save(path + "2"),
):
    with pytest.raises(InputError, match="Spark Connect carries at most"):
        too_large()
print(f"best depth {tuned.bestModel.depth}")
spark.stop()
