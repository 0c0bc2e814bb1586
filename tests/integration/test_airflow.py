import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import ExitStack, closing, contextmanager

import pandas as pd
import pytest
from support.airflow import AIRFLOWS, example_config, needs_airflow, run_month, set_up
from support.processes import LOANS, call, free_ports

from c45spark import C45Classifier, Store

pytestmark = needs_airflow


def test_the_oldest_airflow_refits_is_rejected_and_scores(tmp_path):
    loans = pd.read_csv(LOANS)
    january = loans[loans.applied < "2026-02"].drop(columns="applied")
    learner = C45Classifier(labelCol="repaid")
    Store(tmp_path / "store").retrain(learner, january, "first", holdoutKey="loan_id")
    config = example_config(tmp_path).replace("refit = false", "refit = true")
    config = config.replace(f'store = "{tmp_path}', f'store = "file:{tmp_path}')
    settings = set_up(AIRFLOWS[-1], tmp_path, config, {"host": "local[2]"})
    succeeded, log = run_month(AIRFLOWS[-1], tmp_path, 2, least_accuracy=0.999, **settings)
    assert succeeded == ["decide", "rejected", "retrain", "score"], log[-6000:]
    reports = sorted(tmp_path.glob("store/versions/*/report.json"), key=os.path.getmtime)
    assert [json.loads(path.read_text())["refitted"] for path in reports] == [False, True]
    february = pd.read_parquet(tmp_path / "predictions" / "20260201T000000")
    assert len(february) == len(loans) - len(january)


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


@pytest.mark.slow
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
