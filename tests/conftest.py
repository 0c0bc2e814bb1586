import json
import os
import sys
from typing import NamedTuple

import pytest
from hypothesis import settings
from support.tables import mixed, to_spark

from c45spark._machine_code import library
from c45spark._machine_code.kernels import KERNELS
from c45spark._machine_code.parts import PARTS

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
# The tests' tables are too small to repay the JVM's optimising compiler.
os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
ZONE = "Europe/Berlin"


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One process runs every test that needs Spark, so that they share its session."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("spark"))


@pytest.fixture(scope="session", autouse=True)
def machine_code():
    """After a change to a kernel, no test's output has the message about compiling."""
    library.prepare(PARTS)


@pytest.fixture(autouse=True)
def only_listed_signatures():
    """Every test fails if it makes a kernel compile for types that its annotations lack."""
    yield
    compiled = [kernel for kernel in KERNELS if kernel.was_compiled_here]
    for kernel in compiled:
        kernel.was_compiled_here = False
    assert [kernel.name for kernel in compiled] == []


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.memory": "2g",
        "spark.driver.maxResultSize": "8m",
        # A kernel that a task would have to compile then runs as Python, which fails on records.
        "spark.executorEnv.NUMBA_DISABLE_JIT": "1",
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": ZONE,
        "spark.sql.shuffle.partitions": 2,
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    session = SparkSession.builder.master("local[2]").config(map=options).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def table(spark):
    return to_spark(spark, mixed())


@pytest.fixture(scope="session")
def fitted():
    from c45spark import C45Classifier

    return C45Classifier(weightCol="weight").fit(mixed())


@pytest.fixture
def model(fitted):
    return fitted.copy()


@pytest.fixture(scope="session")
def rule_model():
    from c45spark import C45RuleClassifier

    return C45RuleClassifier(excludeCols=["weight"]).fit(mixed())


@pytest.fixture(scope="session")
def regression_model():
    from c45spark import CARTRegressor

    return CARTRegressor(labelCol="weight", maxDepth=4).fit(mixed())


@pytest.fixture(params=["local", pytest.param("spark", marks=pytest.mark.integration)])
def engine(request):
    """Each engine's name. Spark's turn is slow, and belongs to the integration tests."""
    if request.param == "spark":
        request.getfixturevalue("spark")
    return request.param


@pytest.fixture
def run(request, capsys, tmp_path):
    """Run a command in this process. `@name` is a path in the test's folder.

    It uses the test's `engine`, or else Spark if the test asks for the session.
    """
    from c45spark.cli import main

    default = "spark" if "spark" in request.fixturenames else "local"
    engine = request.getfixturevalue("engine") if "engine" in request.fixturenames else default

    def run_command(line, *more, status=0):
        words = [
            str(tmp_path / word[1:]) if word.startswith("@") else word for word in line.split()
        ]
        defaults = ["--engine", engine, "--conf", f"spark.sql.session.timeZone={ZONE}"]
        arguments = [words[0], *defaults, *words[1:], *map(str, more)]
        result = Result(main(arguments), *capsys.readouterr())
        assert result.status == status, result.err
        assert "Traceback" not in result.err
        return result

    return run_command


@pytest.fixture
def retrain(run, tmp_path):
    """Retrain the store in the test's folder on some rows. It gives the report."""

    def retrain_on(rows, run_id, flags=""):
        rows.to_parquet(tmp_path / "rows.parquet")
        line = f"retrain --input @rows.parquet --store @store --json --run-id {run_id} {flags}"
        return json.loads(run(line).out)

    return retrain_on
