"""Save, overwrite, load, retrain, predict and export on an S3 server, at a bucket's root."""

import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from pyspark.sql import SparkSession
from support.processes import LOANS
from support.tables import mixed

from c45spark import C45Classifier, Dataset, InputError, Store, load
from c45spark._storage.spark_files import files_at
from c45spark._storage.store import StoreFolder
from c45spark.cli import main

S3 = {"endpoint": sys.argv[1], "path.style.access": "true", "access.key": "k", "secret.key": "s"}
settings = {f"spark.hadoop.fs.s3a.{key}": value for key, value in S3.items()}
settings["spark.driver.extraClassPath"] = os.environ["C45SPARK_S3_JARS"]
spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
path = "s3a://models/tree"
spark.createDataFrame(mixed()).write.parquet("s3a://models/my rows")
with Dataset(spark.read.parquet("s3a://models/my rows")) as data:
    assert data._data.backend.route(data._data.layout).is_cheap_to_repeat
    model = C45Classifier().fit(data)
through_jvm = spark.read.parquet("s3a://models/my rows").where("spark_partition_id() >= 0")
assert model.toText() == C45Classifier().fit(through_jvm).toText()
model.save(path)
model.prune(maxLeaves=2).write().overwrite().save(path)
assert (load(path).numLeaves, len(files_at(path).walk(path))) == (2, 4)
files_at(path).add(f"{path}/notes.txt", b"mine")
with pytest.raises(InputError, match=r"notes\.txt"):
    model.write().overwrite().save(path)

store, rows = "s3a://models/store", ["--input", str(LOANS)]
for depth in "12":
    retrain = ["retrain", *rows, "--label", "repaid", "--store", store, "--max-depth", depth]
    assert main([*retrain, "--run-id", depth]) == 0
    assert (
        main(["predict", *rows, "--model", store, "--output", "s3a://models/out", "--overwrite"])
        == 0
    )
export = ["export", "--model", store, "--to", "json", "--output", "s3a://models/tree.json"]
assert [main(export), main(export), main([*export, "--overwrite"])] == [0, 2, 0]
assert files_at(path).read("s3a://models/tree.json").decode().strip() == load(store).toJSON()
assert main(["evaluate", "--input", "s3a://models/out", "--model", store]) == 0
# Only files count, since SeaweedFS can go on listing an empty folder of Spark's writer.
left = [file for file in files_at(path).walk("s3a://models") if not file.endswith("/")]
assert {file.split("/")[0] for file in left} == {"my rows", "out", "store", "tree", "tree.json"}

by_label = ["predict", *rows, "--model", store, "--output", "s3a://models/by-label"]
by_label += ["--partition-by", "repaid", "--keep-cols", "loan_id", "--overwrite"]
assert [main(by_label), main([*by_label, "--where", "repaid = 'no'"])] == [0, 0]
assert spark.read.parquet("s3a://models/by-label").count() == 1000

# Two runs reach the ledger's same entry at the same moment.
race, both_are_ready, append = "s3a://models/race", threading.Barrier(2), StoreFolder.append


def append_together(folder, history, entry):
    if not history.entries:
        both_are_ready.wait(timeout=300)
    return append(folder, history, entry)


def retrain_in_race(run_id):
    return main(["retrain", *rows, "--label", "repaid", "--store", race, "--run-id", run_id])


StoreFolder.append = append_together
with ThreadPoolExecutor(4) as pool:
    assert list(pool.map(retrain_in_race, "ab")) == [0, 0]
    version = Store(race).current
    list(pool.map(lambda run_id: Store(race).promote(version, runId=run_id), "cdef"))
assert sorted(Store(race).history().runId) == list("abcdef")
print(f"depth {load(store).depth}, {spark.read.parquet('s3a://models/out').count()} predictions")
