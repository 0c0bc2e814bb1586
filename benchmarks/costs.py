"""What gaps, width, tuning and a new process cost."""

import subprocess
import sys
import tracemalloc
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml import Pipeline
from pyspark.ml.linalg import SparseVector
from pyspark.ml.tuning import CrossValidator, ParamGridBuilder
from pyspark.sql import DataFrame

from c45spark import C45Classifier, CARTClassifier, CompactTreeClassifier, Evaluator, tune

from . import real_tables
from .bench import Bench, say, say_ratio

_START = """
import numpy, pandas
rows = pandas.DataFrame(numpy.random.default_rng(0).normal(size=(1000, 10))).add_prefix("x")
label = rows.x0 > rows.x1
"""
_OURS = "from c45spark import C45Classifier; C45Classifier().fit(rows.assign(label=label))"
_THEIRS = "from sklearn import tree; tree.DecisionTreeClassifier().fit(rows, label)"


def gaps(bench: Bench) -> None:
    """What gaps cost under each way of treating them, and ten times the rows."""
    complete, gappy, half = (bench.tables(0.25, missing=share) for share in (0.0, 0.2, 0.5))
    rows, test = gappy[0].toPandas(), gappy[1].toPandas()
    contenders = {
        "complete": partial(C45Classifier().fit, complete[0].toPandas()),
        "default": partial(C45Classifier().fit, rows),
        "learned": partial(C45Classifier(missing="learned").fit, rows),
        "minFragment=0": partial(C45Classifier(minFragment=0).fit, rows),
    }
    C45Classifier(localRows=500).fit(rows[:3000])
    fits = bench.in_turns(contenders, warm_up=False)
    for name in list(fits)[1:]:
        say_ratio(fits, name, "complete")
        say(f"{name}: error {1 - fits[name].result.evaluate(test).accuracy:.2%}")
    learner = C45Classifier(minFragment=0.25)
    for name, table in (("20%", rows), ("50%", half[0].toPandas())):
        sizes = {
            f"{name} blank, {part}": partial(learner.fit, table[: len(table) // step])
            for part, step in (("all", 1), ("a tenth", 10))
        }
        say_ratio(bench.in_turns(sizes, warm_up=False), *sizes)


def many_values(bench: Bench) -> None:
    """100,000 rows with a column of 5,000 values, complete and with a fifth of it blank."""
    random = np.random.default_rng(0)
    values, numbers = random.integers(0, 5000, 100_000), random.normal(size=(100_000, 5))
    rows = pd.DataFrame(numbers).add_prefix("x").assign(c=values.astype(str))
    rows["label"] = 4 * (values % 2 - 0.5) + numbers[:, 0] + random.normal(size=100_000) > 0
    gappy = rows.assign(c=rows["c"].mask(random.random(100_000) < 0.2))
    learner = C45Classifier(criterion="gain")
    fits = bench.in_turns(
        {"gaps": partial(learner.fit, gappy), "complete": partial(learner.fit, rows)}
    )
    say_ratio(fits, "gaps", "complete")


def memory(bench: Bench) -> None:
    """The most memory that a default fit of a pandas table allocates, touched or not."""
    rows = bench.tables()[0].toPandas()
    tracemalloc.start()
    C45Classifier().fit(rows)
    say(f"{tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB")
    tracemalloc.stop()


def start(bench: Bench) -> None:
    """A new process that fits 1,000 pandas rows, beside one that uses scikit-learn."""
    programs = {
        name: partial(
            subprocess.run, [sys.executable, "-W", "ignore", "-c", _START + program], check=True
        )
        for name, program in (("c45spark", _OURS), ("scikit-learn", _THEIRS))
    }
    say_ratio(bench.in_turns(programs), "c45spark", "scikit-learn")


def tuning(bench: Bench) -> None:
    """Six values of maxLeaves over three folds of flights on Spark, beside CrossValidator."""
    table, sizes = bench.as_parquet("flights 0", real_tables.flights()[0]), [5, 10, 20, 40, 80, 160]
    learner = CARTClassifier(minInstancesPerNode=25, categoryCost=1, missing="learned")
    grid = ParamGridBuilder().addGrid(learner.maxLeaves, sizes).build()
    peer = CrossValidator(
        estimator=Pipeline(stages=[learner]),
        estimatorParamMaps=grid,
        evaluator=Evaluator(),
        numFolds=3,
        parallelism=2,
    )
    learner.fit(table)
    contenders: dict[str, Any] = {
        "tune": partial(tune, learner, table, {"maxLeaves": sizes}, 3),
        "CrossValidator, fit by fit": partial(peer.fit, table),
        "CrossValidator, through fitMultiple": partial(
            peer.copy().setEstimator(learner).fit, table
        ),
    }
    fits = bench.in_turns(contenders, warm_up=False)
    for name in list(fits)[1:]:
        say_ratio(fits, "tune", name)


def folds(bench: Bench) -> None:
    """`tune` on flights on Spark, with folds by plane and in time, beside random folds."""
    rows = real_tables.flights()[0].reset_index(names="order")
    table = bench.as_parquet("flights in order", rows)
    learner = CompactTreeClassifier(excludeCols=["tailnum", "order"])
    learners = {
        "random": learner,
        "groupCol": learner.copy().setGroupCol("tailnum"),
        "timeCol": learner.copy().setTimeCol("order"),
    }
    searches = {
        name: partial(tune, each, table, {"maxLeaves": [10, 20, 40]})
        for name, each in learners.items()
    }
    fits = bench.in_turns(searches)
    for name in list(fits)[1:]:
        say_ratio(fits, name, "random")


def width(bench: Bench) -> None:
    """1,000 sparse vectors on Spark, of width 5,000 and of width 500."""

    def table(size: int) -> DataFrame:
        rows = [
            (SparseVector(size, {row % 499: 1, size - 1: row % 2}), row % 2) for row in range(1000)
        ]
        return bench.spark.createDataFrame(rows, ["v", "label"]).localCheckpoint()

    fits = {
        str(size): partial(C45Classifier(featuresCol="v").fit, table(size)) for size in (5000, 500)
    }
    say_ratio(bench.in_turns(fits), "5000", "500")
