"""The MLflow recipe of the docs."""

import os

import mlflow
import numpy as np
from pyspark.ml import Pipeline
from pyspark.sql import SparkSession
from support.tables import mixed, probabilities

from c45spark import C45Classifier

table = SparkSession.builder.master("local[1]").getOrCreate().createDataFrame(mixed())
mlflow.set_tracking_uri(f"sqlite:///{os.path.abspath('mlflow.db')}")
pipeline = Pipeline(stages=[C45Classifier()]).fit(table)
with mlflow.start_run():
    logged = mlflow.spark.log_model(pipeline, "tree", pip_requirements=["pyspark"])
loaded = mlflow.spark.load_model(logged.model_uri)
np.testing.assert_array_equal(
    probabilities(loaded.transform(table)), probabilities(pipeline.transform(table))
)
print(type(loaded.stages[0]).__name__)
