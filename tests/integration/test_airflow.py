import json
import os
import re
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest
from support.processes import LOANS, PROGRAMS, ROOT, call, free_ports

from c45spark import Store

AIRFLOWS = os.environ.get("C45SPARK_AIRFLOW_PYTHONS", "").split(os.pathsep)
pytestmark = pytest.mark.skipif(not any(AIRFLOWS), reason="No C45SPARK_AIRFLOW_PYTHONS")


def set_up(airflow, folder, config, connection):
    """The variables of an Airflow that has the DAG, with that config and Spark connection."""
    (folder / "airflow.toml").write_text("retries = 0\n" + config)
    settings = {
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", **connection}),
        "PATH": f"{folder / 'bin'}:{Path(sys.executable).parent}:{os.environ['PATH']}",
        "C45SPARK_AIRFLOW_CONFIG": str(folder / "airflow.toml"),
    }
    call(airflow, "-m", "airflow", "db", "migrate", cwd=folder, **settings)
    return settings


def example_config(folder):
    example = (ROOT / "conf" / "airflow.toml").read_text()
    return example.replace("/data/loans", str(folder)).replace("retrain.toml", "job.toml")


@pytest.mark.parametrize("airflow", AIRFLOWS)
def test_the_dag_promotes_and_then_rejects(tmp_path, airflow):
    # Stands between Airflow and Spark to note the arguments. It drops the deploy mode, which a
    # local master lacks, and copies the files to the driver's folder as a cluster would.
    recorder = tmp_path / "bin" / "spark3-submit"
    recorder.parent.mkdir()
    recorder.write_text(f"#!{sys.executable}\n" + (PROGRAMS / "record_submit.py").read_text())
    recorder.chmod(0o755)
    extra = {"deploy-mode": "cluster", "spark-binary": recorder.name}
    config = example_config(tmp_path).replace("/predictions", "/`id` $HOME;")
    settings = set_up(airflow, tmp_path, config, {"host": "local[2]", "extra": extra})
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
    reports = sorted(tmp_path.glob("store/versions/*/report.json"), key=os.path.getmtime)
    assert [json.loads(path.read_text())["refitted"] for path in reports] == [False, True]
    february = pd.read_parquet(tmp_path / "`id` $HOME;" / "20260201T000000")
    assert len(february) == (pd.read_csv(LOANS).applied >= "2026-02").sum()


@contextmanager
def service(airflow, arguments, folder, settings):
    with (
        (folder / f"{arguments[0]}.log").open("w") as log,
        subprocess.Popen(
            [airflow, "-m", "airflow", *arguments],
            env=os.environ | {"PYSPARK_PYTHON": sys.executable} | settings,
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield
        finally:
            os.killpg(process.pid, signal.SIGKILL)


def ended_runs(folder, count):
    """Their states, from Airflow's own database, since its commands take seconds to start."""
    for _ in range(600):
        with closing(sqlite3.connect(folder / "airflow" / "airflow.db", timeout=60)) as database:
            ended = database.execute("select state from dag_run where end_date is not null")
            states = [state for [state] in ended]
        if len(states) == count:
            return states
        time.sleep(1)
    pytest.fail((folder / "scheduler.log").read_text()[-6000:])


def test_a_backfill_of_two_months_at_once_keeps_both_decisions_and_the_later_model(tmp_path):
    airflow, [port] = AIRFLOWS[0], free_ports(1)
    # These gates would let either month's model replace the other's.
    (tmp_path / "job.toml").write_text(
        f'input = "{LOANS}"\nlabel = "repaid"\nholdout_key = ["loan_id"]\n'
        "[gates]\nmin_accuracy = 0\nmin_auc = 0\nmax_unseen = 1\nmax_psi = 100\n"
    )
    settings = set_up(airflow, tmp_path, example_config(tmp_path), {"host": "local[1]"}) | {
        "AIRFLOW__API__BASE_URL": f"http://127.0.0.1:{port}",
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"http://127.0.0.1:{port}/execution/",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__CORE__PARALLELISM": "2",
        "AIRFLOW__SCHEDULER__USE_JOB_SCHEDULE": "false",
    }
    call(airflow, "-m", "airflow", "dags", "reserialize", cwd=tmp_path, **settings)
    backfill = ["backfill", "create", "--dag-id", "c45spark_retrain", "--run-backwards"]
    backfill += ["--from-date", "2026-01-01", "--to-date", "2026-02-01", "--max-active-runs", "2"]
    with ExitStack() as stack:
        server = ["api-server", "--host", "127.0.0.1", "--port", str(port), "--apps", "execution"]
        stack.enter_context(service(airflow, server, tmp_path, settings))
        call(airflow, "-m", "airflow", *backfill, cwd=tmp_path, **settings)
        stack.enter_context(service(airflow, ["scheduler", "-s"], tmp_path, settings))
        assert ended_runs(tmp_path, 2) == ["success", "success"]
    store = Store(tmp_path / "store")
    history = store.history().sort_values("asOf")
    assert history.asOf.dt.strftime("%F").tolist() == ["2026-02-01", "2026-03-01"]
    assert store.current == history.version.iloc[-1]
    assert len(list(tmp_path.glob("predictions/*/_SUCCESS"))) == 2
