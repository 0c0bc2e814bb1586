"""Fit on two executor processes, and kill one in the middle."""

import logging
import os
import signal

from pyspark.sql import SparkSession
from support.tables import shape_of

from c45spark import BoostedC45Classifier, C45Classifier, InputError

COLUMNS = [
    "if(id % 9 = 0, null, sin(id)) as a",
    "cos(id * 7) as b",
    "string(id % 4) as c",
    "sin(id) + cos(id * 7) * (id % 4) > sin(id * 3) as label",
]
learner = C45Classifier(localRows=4000, maxBins=32)


class KillAnExecutor(logging.Handler):
    """One of this program's own: a child of the JVM that it started."""

    killed, phase = 0, None

    def emit(self, record):
        is_new, self.phase = record.phase != self.phase, record.phase  # A slow phase is repeated.
        if is_new and self.phase in ("growing level 1", "tree 2 of 3: growing level 1"):
            children = spark._jvm.ProcessHandle.current().children().toArray()
            executors = [
                child.pid() for child in children if b"ExecutorBackend" in command_line(child.pid())
            ]
            os.kill(executors[0], signal.SIGKILL)
            self.killed += 1


def command_line(process):
    with open(f"/proc/{process}/cmdline", "rb") as stream:
        return stream.read()


def fit(*more, learner=learner):
    return learner.fit(spark.range(0, 20_000, 1, 4).selectExpr(*COLUMNS, *more))


spark = SparkSession.builder.master("local[2]").getOrCreate()
boosting = BoostedC45Classifier(trials=3, localRows=8000, maxBins=32)
expected, boosted = shape_of(fit()), fit(learner=boosting).toJSON()
spark.stop()
spark = SparkSession.builder.master("local-cluster[2,1,1024]").getOrCreate()
assert shape_of(fit()) == expected
killer, logger = KillAnExecutor(), logging.getLogger("c45spark")
logger.addHandler(killer)
logger.setLevel(logging.INFO)
assert shape_of(fit()) == expected
assert fit(learner=boosting).toJSON() == boosted
try:
    nodes = fit("double(reflect('java.lang.Math', 'random')) as unrepeatable").nodes()
    problem = (
        "" if abs(nodes.query("feature.isna()").weight.sum() - 20_000) < 1e-3 else "wrong counts"
    )
except InputError as error:
    problem = "" if "gave other rows" in str(error) else str(error)
print(problem or f"same tree after {killer.killed} kills")
