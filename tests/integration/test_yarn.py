"""The docs' recipe for YARN, word for word, on a real HDFS and YARN."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.airflow import AIRFLOWS, example_config, needs_airflow, run_month, set_up
from support.hadoop import SERVER_JARS, SPARK_JARS, running_hadoop
from support.hosts import needs_root
from support.processes import LOANS, ROOT, call, environment, recipe

from c45spark import Store, load

pytestmark = [needs_root, pytest.mark.skipif(not SERVER_JARS, reason="No C45SPARK_HADOOP_JARS")]
# No job is given a queue, and the cluster has no default one.
SITE = f"""
spark.yarn.queue analysts
spark.yarn.jars local:{SPARK_JARS}/*
spark.yarn.report.interval 200ms
spark.executor.instances 1
spark.executor.cores 2
spark.sql.shuffle.partitions 2
spark.driver.defaultJavaOptions -XX:TieredStopAtLevel=1
spark.executor.defaultJavaOptions -XX:TieredStopAtLevel=1
spark.pyspark.python /no/such/python
"""


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """With the environment that the recipe makes. It has no pyspark."""
    folder = tmp_path_factory.mktemp("clone")
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).stdout.splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call(sys.executable, "-m", "venv", "env", cwd=folder)
    packing = recipe("pip install venv-pack").splitlines()[0]
    script = f". env/bin/activate\n{recipe('pip install --no-deps')}{packing}"
    call("bash", "-ec", script, cwd=folder, PIP_COMPILE="false")  # YARN pays for each file.
    return folder


@pytest.fixture(scope="module")
def hadoop(tmp_path_factory, clone):
    with running_hadoop(tmp_path_factory.mktemp("hadoop")) as hadoop:
        (hadoop.conf / "spark-defaults.conf").write_text(SITE)
        path = f"{hadoop.folder / 'bin'}:{environment()['PATH']}"
        uploading = recipe("pip install venv-pack").splitlines()[1]
        hadoop.host.call("bash", "-ec", uploading, cwd=clone, PATH=path)
        hadoop.fs("-mkdir", "/data")
        hadoop.fs("-put", LOANS, "/data")
        yield hadoop


@pytest.fixture
def submit(hadoop, clone):
    def submit_job(mode, job=None, *spark_options, status=0):
        """With no job, the recipe's own."""
        words = shlex.split(recipe("spark-submit --master yarn").replace("cluster", mode))
        own = words.index("jobs/train.py")
        command = [*words[:own], *spark_options, *(shlex.split(job) if job else words[own:])]
        variables = hadoop.site | {"PYSPARK_PYTHON": None}
        return hadoop.host.call(*command, cwd=clone, status=status, **variables)

    return submit_job


def test_the_three_jobs_in_client_mode(hadoop, submit, tmp_path):
    rows = "--input /data/loans.csv"
    trained = submit("client", f"jobs/train.py {rows} --label repaid --model /client/model")
    assert "Saved to /client/model" in trained.stdout
    assert len(hadoop.latest_logs()) == 2  # The master's and an executor's.
    store = "--store /client/store --start-from /client/model --refit --holdout-key loan_id"
    submit("client", f"jobs/retrain.py {rows} {store} --run-id first")
    submit("client", f"jobs/predict.py {rows} --model /client/store --output /client/scored")
    hadoop.fs("-get", "/client", tmp_path)
    scored, model = pd.read_parquet(tmp_path / "client/scored"), load(tmp_path / "client/store")
    assert scored.predictedLabel.tolist() == list(model.predict(scored))
    assert len(scored) == 1000


def test_train_in_cluster_mode_gives_the_local_tree(hadoop, submit, tmp_path):
    submit("cluster")
    assert "Saved to /models/loans" in hadoop.latest_logs()[0]
    hadoop.fs("-get", "/models/loans", tmp_path)
    here = ["train", "--input", LOANS, "--label", "repaid", "--model", tmp_path / "here"]
    call(sys.executable, "-m", "c45spark", *here)
    assert load(tmp_path / "loans").toJSON() == load(tmp_path / "here").toJSON()


def test_the_tasks_read_parquet_on_hdfs_themselves(hadoop):
    program = Path(__file__).parent / "programs" / "hdfs.py"
    local = ["--master", "local[2]", "--conf", f"spark.pyspark.python={sys.executable}"]
    said = hadoop.host.call("spark-submit", *local, program, **hadoop.site).stdout
    assert "the tasks read 3 Parquet files themselves" in said


def test_the_driver_knows_its_container(hadoop, submit):
    program = Path(__file__).parent / "programs" / "in_container.py"
    submit("cluster", str(program), "--driver-memory=700m", status=1)
    [free] = re.findall(r"free: (\d+) MB", hadoop.latest_logs()[0])
    assert 100 < int(free) < 700 + 384 - 300  # The JVM and Python take some of it.
    assert "/model is on a disk that" in hadoop.latest_logs()[0]


@needs_airflow
def test_the_dag_retrains_and_predicts_in_cluster_mode_with_a_store_on_hdfs(hadoop, tmp_path):
    config = example_config("/dag", "YARN").replace("/predictions", "/`id` $HOME;")
    settings = set_up(AIRFLOWS[0], tmp_path, config, {"host": "yarn"}) | hadoop.site
    succeeded, log = run_month(
        AIRFLOWS[0], tmp_path, 1, "/data/loans.csv", run=hadoop.host.call, **settings
    )
    assert succeeded == ["decide", "promoted", "retrain", "score"], log[-6000:]
    hadoop.fs("-get", "/dag", tmp_path)
    version = Store(tmp_path / "dag" / "store").current
    report = json.loads((tmp_path / "dag/store/versions" / version / "report.json").read_text())
    january = pd.read_parquet(tmp_path / "dag" / "`id` $HOME;" / "20260101T000000")
    assert len(january) == (pd.read_csv(LOANS).applied < "2026-02").sum()
    assert report["source"]["input"] == "/data/loans.csv"
