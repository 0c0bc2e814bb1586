import os
import sys

import pytest
from hypothesis import settings
from support.tables import mixed, to_spark

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
# The tests' tables are too small to repay the JVM's optimising compiler.
os.environ.setdefault("SPARK_SUBMIT_OPTS", "-XX:TieredStopAtLevel=1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    from pyspark.sql import SparkSession

    options = {
        "spark.driver.memory": "2g",
        "spark.driver.maxResultSize": "8m",
        "spark.log.level": "OFF",
        "spark.sql.session.timeZone": "Europe/Berlin",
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
