"""Signal this process at several moments of each kind of write by Spark."""

import os
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest
from py4j.protocol import Py4JError
from pyspark.sql import SparkSession

from c45spark import C45Classifier
from c45spark._storage.prediction_tables import PredictionTable
from c45spark.cli import main

IS_CONNECT, TRIES = sys.argv[1] == "connect", int(sys.argv[2])
builder = SparkSession.builder.config("spark.ui.showConsoleProgress", "false")
spark = (builder.remote if IS_CONNECT else builder.master)("local[2]").getOrCreate()
HERE, signals = Path.cwd(), cycle([signal.SIGINT, signal.SIGTERM])
SCRATCH, WAREHOUSE = HERE / "scratch", HERE / "spark-warehouse"
# A signal during a call to the JVM makes py4j drop its connections, which can fail the next call.
ENDINGS = (KeyboardInterrupt, Py4JError)


def rows(count):
    return spark.range(0, count, 1, 4).selectExpr("id % 7 as x", "id % 2 as label")


def paths_in(folder):
    """Through Spark Connect, empty folders stay behind."""
    found = {Path(top, name) for top, folders, files in os.walk(folder) for name in folders + files}
    if IS_CONNECT:
        return {path for path in found if path.suffix == ".parquet"}
    return found


def interrupt(action, folder, pattern, pause, number):
    """Send the signal `pause` seconds after the action has made such a path in the folder."""
    before, earlier = paths_in(folder), set(folder.glob(pattern))

    def send():
        deadline = time.monotonic() + 120
        while set(folder.glob(pattern)) <= earlier and time.monotonic() < deadline:
            time.sleep(0.005)
        time.sleep(pause)
        os.kill(os.getpid(), number)

    with ThreadPoolExecutor(1) as pool:
        pool.submit(send)
        action()
    assert IS_CONNECT or paths_in(folder) == before, (pause, paths_in(folder) - before)
    time.sleep(3 if IS_CONNECT else 0.5)  # A write that went on would show by now.
    assert paths_in(folder) == before, (pause, paths_in(folder) - before)
    assert {each.stat().st_mode & 0o777 for each in SCRATCH.glob("*")} <= {0o700}


def fit():
    with pytest.raises(ENDINGS):
        C45Classifier(scratchDir=str(SCRATCH)).fit(rows(30_000_000))


def command(line):
    def run():
        assert main(line.split()) == 130

    return run


def write_table(name):
    # Through Python, as predictions come. A task that writes a bare range never heeds a kill.
    endless = rows(10**10).mapInArrow(lambda batches: batches, "x long, label long")
    with pytest.raises(ENDINGS):
        PredictionTable(spark, name, []).replace(endless, "parquet", {})


C45Classifier(scratchDir=str(SCRATCH)).fit(rows(100)).save(HERE / "model")
PredictionTable(spark, "kept", []).replace(rows(100), "parquet", {})
rows(30_000_000).createTempView("many")
train = command(f"train --table many --model {HERE}/other --scratch-dir {SCRATCH}")
for attempt in range(TRIES):
    pause = (attempt / TRIES) ** 2  # Most are early, while Spark plans the write.
    interrupt(fit, SCRATCH, "*", pause, signal.SIGINT)
    interrupt(train, SCRATCH, "*", pause, signal.SIGTERM)
    interrupt(partial(write_table, "kept"), WAREHOUSE, "*", pause, signal.SIGINT)
    interrupt(partial(write_table, f"new{attempt}"), WAREHOUSE, "*", pause, signal.SIGINT)
assert spark.table("kept").count() == 100
assert {table.name for table in spark.catalog.listTables()} == {"kept", "many"}

rows(2_000_000).createTempView("some")
for attempt in range(max(TRIES // 3, 1)):
    predict = command(f"predict --table some --model {HERE}/model --output {HERE}/out/{attempt}")
    interrupt(predict, HERE / "out", "*", attempt / TRIES, next(signals))

# One task fails while the other is still writing.
failing = rows(30_000_000).where("assert_true(spark_partition_id() > 0, 'halfway') is null")
before = paths_in(SCRATCH)
with pytest.raises(Exception, match="halfway"):
    C45Classifier(scratchDir=str(SCRATCH)).fit(failing)
time.sleep(3)
assert paths_in(SCRATCH) == before
print("nothing was left")
