import os
import sys

import pytest
from support.processes import LOANS, ROOT, call, run_program

JAVA_21, LOWEST = (os.environ.get(f"C45SPARK_{name}") for name in ("JAVA_21", "LOWEST_PYTHON"))


def test_two_executors_give_the_local_tree_even_when_one_is_killed(tmp_path):
    assert run_program("two_executors.py", tmp_path) == "same tree after 2 kills"


def test_spark_connect(tmp_path):
    assert run_program("connect.py", tmp_path) == "best depth 3"


@pytest.mark.skipif(not (JAVA_21 and LOWEST), reason="No Java 21, or no Python with Spark 3.5")
def test_java_21_runs_spark_4_and_is_refused_with_spark_3(tmp_path):
    train = ["-m", "c45spark", "train", "--input", LOANS, "--label", "repaid", "--model", "m"]
    refused = call(LOWEST, *train, python=LOWEST, cwd=tmp_path, status=2, JAVA_HOME=JAVA_21)
    assert "does not run on Java 21" in refused.stderr
    holdout = [ROOT / "tests" / "commands" / "test_retraining.py", "-k", "every_java"]
    call(sys.executable, "-m", "pytest", *holdout, JAVA_HOME=JAVA_21)
