"""Fit and score through Spark Connect, on an executor that gets c45spark as a zip."""

import sys

from pyspark.sql import SparkSession
from support.tables import mixed

from c45spark import C45Classifier

archive, *settings = sys.argv[1:]
builder = SparkSession.builder.remote("local-cluster[1,1,1024]")
spark = builder.config(map=dict(each.split("=", 1) for each in settings)).getOrCreate()
spark.addArtifacts(archive, pyfile=True)
table = spark.createDataFrame(mixed())
model = C45Classifier(localRows=300).fit(table)
print(f"{model.transform(table).where('prediction >= 0').count()} predictions")
spark.stop()
