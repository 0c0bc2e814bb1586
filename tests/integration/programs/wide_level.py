"""Kill an executor while it works on a wide level, whose input comes back in another order."""

import logging
import os
import signal
import threading
import time

from pyspark.sql import SparkSession
from pyspark.sql.functions import expr

from c45spark import C45Classifier
from c45spark._training import level_passes

level_passes._MOST_MERGED_ON_DRIVER = 0
level_passes._TASKS_WORTH_KEEPING = 2
COLUMNS = [
    "if(kind % 29 = 0, null, sin(kind)) as a",
    "cos(kind * 7) as b",
    "string(kind % 4) as c",
    "sin(kind) + cos(kind * 7) * (kind % 4) > 2 * sin(kind * 3) as label",
    *(f"0 as zero{number}" for number in range(200)),  # A partition then has several blocks.
]
learner = C45Classifier(localRows=200, maxBins=32, minFragment=0.25, maxDepth=6, pruning="none")


def fit():
    """Each row has ten copies, whose fragments are drawn."""
    kinds = spark.range(0, 45_000, 1, 3).selectExpr("id % 4500 as kind")
    shuffled = kinds.sortWithinPartitions(expr("reflect('java.lang.Math', 'random')"))
    return learner.fit(shuffled.selectExpr(*COLUMNS)).toJSON()


def kill_a_busy_executor():
    """One of this program's own: a child of the JVM that it started."""
    children = spark._jvm.ProcessHandle.current().children().toArray()
    executors = [child.pid() for child in children if b"ExecutorBackend" in command(child.pid())]
    while not spark.sparkContext.statusTracker().getActiveStageIds():
        time.sleep(0.005)
    os.kill(executors[0], signal.SIGKILL)
    killed.append(executors[0])


def command(process):
    with open(f"/proc/{process}/cmdline", "rb") as stream:
        return stream.read()


def watch(record):
    if record.phase == "growing level 4" and killer.ident is None:
        killer.start()
    return False


spark = SparkSession.builder.master("local-cluster[2,1,1024]").getOrCreate()
expected, killed, logger = fit(), [], logging.getLogger("c45spark")
killer = threading.Thread(target=kill_a_busy_executor)
logger.addFilter(watch)
logger.setLevel(logging.INFO)
assert fit() == expected
print(f"same tree after {len(killed)} kill")
