"""For spark-submit: the tasks read Parquet on HDFS themselves, and notice a changed file."""

import pytest
from pyspark.sql import SparkSession

from c45spark import C45Classifier, Dataset, InputError

spark = SparkSession.builder.getOrCreate()
loans = spark.read.csv("/data/loans.csv", header=True, inferSchema=True)
loans.repartition(3).write.parquet("/data/loans 100%.parquet")
table = spark.read.parquet("/data/loans 100%.parquet")
learner = C45Classifier(labelCol="repaid", localRows=200)
expected = learner.fit(table.where("spark_partition_id() >= 0")).toJSON()
with Dataset(table, labelCol="repaid") as data:
    print(data._data.backend.route(data._data.layout).in_words)
    assert learner.fit(data).toJSON() == expected
    loans.write.parquet("/data/loans 100%.parquet", mode="overwrite")
    with pytest.raises(InputError, match="has changed or gone"):
        learner.fit(data)
