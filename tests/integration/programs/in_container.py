"""Say how much memory the driver has, and try to save a model in its container."""

import sys
from pathlib import Path

from pyspark.sql import SparkSession

from c45spark._backends.choosing import backend_for
from c45spark.cli import main

spark = SparkSession.builder.getOrCreate()
print(f"free: {backend_for(spark.range(1)).free_bytes() / 2**20:.0f} MB", flush=True)
model = Path("model").resolve().as_uri()
sys.exit(main(["train", "--input", "/data/loans.csv", "--label", "repaid", "--model", model]))
