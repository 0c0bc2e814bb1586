import os
import sys

import pytest
from pyspark.ml.linalg import SparseVector
from support.processes import LOANS, ROOT, call, run_program

from c45spark import C45Classifier

JAVA_21, LOWEST = (os.environ.get(f"C45SPARK_{name}") for name in ("JAVA_21", "LOWEST_PYTHON"))


@pytest.mark.slow
def test_two_executors_give_the_local_tree_even_when_one_is_killed(tmp_path):
    assert run_program("two_executors.py", tmp_path) == "same tree after 3 kills"


@pytest.mark.slow
def test_an_executor_that_is_killed_in_a_wide_level_costs_only_time(tmp_path):
    assert run_program("wide_level.py", tmp_path) == "same tree after 1 kill"


@pytest.mark.skipif(not (JAVA_21 and LOWEST), reason="No Java 21, or no Python with Spark 3.5")
def test_java_21_runs_spark_4_and_is_refused_with_spark_3(tmp_path):
    train = [
        "-m",
        "c45spark",
        "train",
        "--input",
        LOANS,
        "--label",
        "repaid",
        "--model",
        "m",
        "--engine",
        "spark",
    ]
    refused = call(LOWEST, *train, python=LOWEST, cwd=tmp_path, status=2, JAVA_HOME=JAVA_21)
    assert "does not run on Java 21" in refused.stderr
    holdout = [ROOT / "tests" / "retraining" / "test_retraining.py", "-k", "every_java"]
    call(sys.executable, "-m", "pytest", *holdout, JAVA_HOME=JAVA_21)


def test_tasks_are_sized_by_rows_when_executors_join_late(tmp_path):
    assert run_program("late_executor.py", tmp_path) == "2 executors"


@pytest.mark.slow
def test_the_widest_vector_and_10000_columns_fit(spark):
    rows = [(SparseVector(50_000, {row: 1, 49_999: row % 2}), row % 2) for row in range(1000)]
    model = C45Classifier(featuresCol="v").fit(spark.createDataFrame(rows, ["v", "label"]))
    assert model.toText().startswith("v[49999] <= 0: 0 (500.0)")
    columns = [f"id % {2 + (index < 9999)} as x{index}" for index in range(10_000)]
    model = C45Classifier().fit(spark.range(0, 100, 1, 1).selectExpr(*columns, "id % 2 as label"))
    assert model.toText().startswith("x9999 <= 0: 0 (50.0)")
