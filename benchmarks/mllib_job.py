"""For spark-submit: MLlib indexes, assembles, fits to depth 20 and saves."""

import sys

from pyspark.sql import SparkSession

from benchmarks.peers import fit_mllib

rows, model = sys.argv[1:]
fit_mllib(SparkSession.builder.getOrCreate().read.parquet(rows), 20).write().overwrite().save(model)
