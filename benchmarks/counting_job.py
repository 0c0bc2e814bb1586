"""For spark-submit: it only counts the rows, which shows what Spark's own start costs."""

import sys

from pyspark.sql import SparkSession

print(SparkSession.builder.getOrCreate().read.parquet(sys.argv[1]).count())
