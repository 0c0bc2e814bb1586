"""The flavour, through MLflow's own tracking store and scoring server."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress

import pandas as pd
import pytest
from support.exports import export_case
from support.processes import call, free_ports, run_program

from c45spark import InputError


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{tmp_path / 'mlflow.db'}")
    return mlflow


def check(case, answers):
    if case.has_classes:
        case.check(answers["predictedLabel"], answers.iloc[:, 1:])
    else:
        case.check(None, answers[["prediction"]])


def test_a_logged_model_scores_and_comes_back_whole(mlflow):
    from c45spark.mlflow import load_model, log_model

    for name in ("c45", "means", "rules", "forest, calibrated", "one leaf"):
        case = export_case(name)
        with mlflow.start_run():
            logged = log_model(case.model, "tree", registered_model_name="loans")
        check(case, mlflow.pyfunc.load_model(logged.model_uri).predict(case.rows))
        assert set(logged.signature.inputs.input_names()) <= set(case.model.featureNames)
        assert load_model(logged.model_uri).toJSON() == case.model.toJSON()
    assert load_model("models:/loans/2").toJSON() == export_case("means").model.toJSON()
    with pytest.raises(InputError, match="Expected a fitted model"):
        log_model("tree", "tree")


def test_the_server_needs_only_the_models_own_requirements(mlflow, tmp_path):
    from c45spark.mlflow import save_model

    case, [port] = export_case("compact"), free_ports(1)
    save_model(case.model, tmp_path / "model")
    wanted = (
        (tmp_path / "model" / "requirements.txt").read_text().replace("mlflow==", "mlflow-skinny==")
    )
    call("uv", "venv", "--python", sys.executable, tmp_path / "env")
    python = tmp_path / "env" / "bin" / "python"
    call("uv", "pip", "install", "--python", python, *wanted.split(), "fastapi", "uvicorn")
    assert {"pyspark", "c45spark", "numba"}.isdisjoint(
        call("uv", "pip", "list", "--python", python).stdout.split()
    )
    programs = tmp_path / "programs"  # The only other one on the server's PATH, so it has no Java.
    programs.mkdir()
    (programs / "bash").symlink_to("/bin/bash")
    command = [
        python.with_name("mlflow"),
        "models",
        "serve",
        "-m",
        "model",
        "--env-manager",
        "local",
    ]
    variables = {"PATH": f"{python.parent}:{programs}", "MLFLOW_DISABLE_TELEMETRY": "true"}
    records = [
        {
            name: cell.total_seconds() if hasattr(cell, "total_seconds") else cell
            for name, cell in row.items()
        }
        for row in case.records
    ]
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/invocations",
        json.dumps({"dataframe_records": records}, default=str).encode(),
        {"Content-Type": "application/json"},
    )
    with subprocess.Popen(
        [*command, "-h", "127.0.0.1", "-p", str(port)], env=variables, start_new_session=True
    ) as server:
        try:
            answers = first_answer(request, server)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
    check(case, pd.DataFrame(answers["predictions"]))


def first_answer(request, server):
    opener, deadline = (
        urllib.request.build_opener(urllib.request.ProxyHandler({})),
        time.time() + 300,
    )
    while server.poll() is None and time.time() < deadline:
        try:
            return json.load(opener.open(request, timeout=120))
        except urllib.error.HTTPError as error:
            pytest.fail(error.read().decode())
        except urllib.error.URLError:
            time.sleep(0.5)
    pytest.fail("The server did not start.")


def test_a_pipeline_logs_with_sparks_flavour(tmp_path):
    assert run_program("log_to_mlflow.py", tmp_path) == "TreeClassificationModel"
