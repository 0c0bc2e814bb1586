import json
import os
import re
import signal
import sys
from pathlib import Path

import pandas as pd
import pytest
from support.processes import LOANS, PROGRAMS, ROOT, call, run_program
from support.tables import mixed

from c45spark import load

AIRFLOWS = os.environ.get("C45SPARK_AIRFLOW_PYTHONS", "").split(os.pathsep)


def test_a_retrain_killed_at_each_stage_leaves_the_current_model_whole(tmp_path):
    mixed().to_parquet(tmp_path / "rows.parquet")
    retrain = ["retrain", "--input", "rows.parquet", "--store", "store"]
    on_spark = ["--master", "local[1]", "--run-id", "a", "--max-depth", "1"]
    first = call("c45spark", *retrain, *on_spark, cwd=tmp_path)
    assert all(line.startswith("c45spark: ") for line in first.stderr.splitlines())
    # Both engines write a local store with the same code, and this one starts sooner.
    second = [*retrain, "--engine", "local", "--run-id", "b", "--max-depth", "2", "--json"]
    # Before the nodes, the routes, the metadata, the report and the ledger entry; and after it.
    for step, depth in enumerate([1, 1, 1, 1, 1, 2], 1):
        call(
            sys.executable,
            PROGRAMS / "killed_retrain.py",
            step,
            *second,
            cwd=tmp_path,
            status=-signal.SIGKILL,
        )
        assert load(tmp_path / "store").depth == depth
    assert json.loads(call("c45spark", *second, cwd=tmp_path).stdout)["promoted"]
    assert len(list(tmp_path.glob("store/versions/*"))) == 2


@pytest.mark.skipif(not any(AIRFLOWS), reason="C45SPARK_AIRFLOW_PYTHONS names no Python")
@pytest.mark.parametrize("airflow", AIRFLOWS)
def test_the_dag_promotes_and_then_rejects(tmp_path, airflow):
    example = (ROOT / "conf" / "airflow.toml").read_text()
    config = example.replace("/data/loans", str(tmp_path)).replace("retrain.toml", "job.toml")
    config = config.replace("/predictions", "/`id` $HOME;")
    (tmp_path / "airflow.toml").write_text("retries = 0\n" + config)
    # Stands between Airflow and Spark to note the arguments. It drops the deploy mode, which a
    # local master lacks, and copies the files to the driver's folder as a cluster would.
    recorder = tmp_path / "bin" / "spark3-submit"
    recorder.parent.mkdir()
    recorder.write_text(f"#!{sys.executable}\n" + (PROGRAMS / "record_submit.py").read_text())
    recorder.chmod(0o755)
    extra = {"deploy-mode": "cluster", "spark-binary": recorder.name}
    settings = {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps(
            {"conn_type": "spark", "host": "local[2]", "extra": extra}
        ),
        "PATH": f"{recorder.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "C45SPARK_AIRFLOW_CONFIG": str(tmp_path / "airflow.toml"),
    }
    call(airflow, "-m", "airflow", "db", "migrate", cwd=tmp_path, **settings)
    log = call(
        airflow, PROGRAMS / "run_dag.py", ROOT / "jobs", LOANS, cwd=tmp_path, **settings
    ).stdout
    states = json.loads((tmp_path / "states.json").read_text())
    assert states == [
        ["decide", "promoted", "retrain", "score"],
        ["decide", "rejected", "retrain", "score"],
    ], log[-6000:]
    arguments = (tmp_path / "arguments").read_text().splitlines()
    assert "job.toml" in arguments
    assert [word for word in arguments if not re.fullmatch(r"[\w%/:=+,@.-]+", word)] == []
    february = pd.read_parquet(tmp_path / "`id` $HOME;" / "20260201T000000")
    assert len(february) == (pd.read_csv(LOANS).applied >= "2026-02").sum()


def test_a_model_logs_to_mlflow_and_loads_back(tmp_path):
    assert run_program("log_to_mlflow.py", tmp_path) == "TreeClassificationModel"


def test_the_notebook_runs_and_draws_the_tree(tmp_path):
    call("jupyter-execute", ROOT / "examples" / "tour.ipynb", f"--output={tmp_path / 'done'}")
    cells = json.loads((tmp_path / "done.ipynb").read_text())["cells"]
    outputs = json.dumps([cell.get("outputs") for cell in cells])
    for shown in ("<svg", "<details", "trainingRate", "late payments >", "EnsembleModel"):
        assert shown in outputs
