"""Run every command on paths below /lake, which only the default file system has."""

import os
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession

from c45spark import load
from c45spark.cli import main

ROWS, MODEL = "--input /lake/loans.csv", "--model /lake/model"
LEARN = f"{ROWS} --label repaid --exclude-cols loan_id"


def run(line):
    assert main(line.split()) == 0, line


# These start and stop their own sessions.
run(f"train {LEARN} {MODEL} --scratch-dir /lake/scratch")
run(f"show {MODEL}")

spark = SparkSession.builder.master("local[2]").getOrCreate()
for _ in range(2):
    run(f"predict {ROWS} {MODEL} --output /lake/scored --overwrite")
    run(f"export {MODEL} --to text --output /lake/tree.txt --overwrite")
run(f"evaluate {ROWS} {MODEL}")
run(f"report {ROWS} {MODEL} --output /lake/report.html")
run(f"rank {LEARN}")
for depth in (1, 2):
    run(f"retrain {LEARN} --store /lake/store --run-id {depth} --max-depth {depth}")
run("rollback --store /lake/store")
with ThreadPoolExecutor(1) as pool:
    pool.submit(lambda: load("/lake/model").save("/lake/from-thread")).result()
assert not os.path.exists("/lake")
print("nothing on this machine")
