"""The flavour, through MLflow's own tracking store and scoring server."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.request
from contextlib import suppress
from io import StringIO

import pandas as pd
import pytest
from support.column_types import COLUMN_TYPES, plain_cells, typed_case
from support.exports import MISSING_CODES, Case, export_case, with_missing_codes
from support.processes import call, free_ports, run_program

from c45spark import C45Classifier, C45RuleClassifier, InputError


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
        expected = case.model.transform(case.meant).filter(like="quantile_")
        pd.testing.assert_frame_equal(
            answers.filter(like="quantile_"), expected, check_column_type=False
        )


def test_a_logged_model_scores_and_comes_back_whole(mlflow):
    from c45spark.mlflow import load_model, log_model

    names = ("c45", "means", "rules", "forest, calibrated", "one leaf", "c45, with codes")
    for name in (*names, "rates", "ranges", "effects"):
        case = export_case(name)
        with mlflow.start_run():
            logged = log_model(case.model, "tree", registered_model_name="loans")
        check(case, mlflow.pyfunc.load_model(logged.model_uri).predict(case.rows))
        assert set(logged.signature.inputs.input_names()) <= set(case.model.featureNames)
        assert load_model(logged.model_uri).toJSON() == case.model.toJSON()
    assert load_model("models:/loans/2").toJSON() == export_case("means").model.toJSON()
    with pytest.raises(InputError, match="Expected a fitted model"):
        log_model("tree", "tree")


@pytest.mark.parametrize("learner", [C45Classifier, C45RuleClassifier])
def test_32_bit_floats_are_scored_as_in_a_table(mlflow, learner):
    from c45spark.mlflow import save_model

    decimals = pd.DataFrame({"x": [0.1, 0.2, 0.7, 0.8] * 50, "label": list("abbc") * 50})
    narrow = decimals.astype({"x": "float32"})
    widened = narrow.astype({"x": float})
    for path, training, rows in (("decimals", decimals, narrow), ("widened", widened, widened)):
        save_model(learner().fit(training), path)
        answers = mlflow.pyfunc.load_model(path).predict(rows)
        assert answers.predictedLabel.tolist() == rows.label.tolist()


@pytest.mark.parametrize("name", COLUMN_TYPES)
def test_every_type_of_column_in_pandas_and_in_a_csv_request(mlflow, name):
    from mlflow.pyfunc import scoring_server

    from c45spark.mlflow import save_model

    case = typed_case(name)
    save_model(case.model, "model")
    served = mlflow.pyfunc.load_model("model")
    check(case, served.predict(case.rows))
    # pandas writes too few digits of a 16-bit float, and a period by its name.
    is_lossy = name.startswith("16") or name == "periods"
    text = (pd.DataFrame({"x": plain_cells(name)}) if is_lossy else case.rows).to_csv(index=False)
    answer = scoring_server.invocations(
        text, "text/csv", served, served.metadata.get_input_schema()
    )
    check(case, pd.DataFrame(json.loads(answer.response)["predictions"]))
    assert scoring_server.parse_csv_input(StringIO("x\n0110")).x[0] == 110  # For other models.


@pytest.mark.parametrize("name", ["c45", "compact", "forest", "means", "doubles"])
def test_mlflow_evaluates_a_model(mlflow, name):
    """Whatever the model, MLflow's step for SHAP fails on the types of pandas, such as str."""
    from c45spark.mlflow import log_model

    case = typed_case(name) if name == "doubles" else export_case(name)
    labels = case.model.predict(case.rows)
    labels[:4] = labels[1:5]
    table, config = case.rows.assign(y=labels), {"log_model_explainability": name == "doubles"}
    with mlflow.start_run():
        uri = log_model(case.model, "tree").model_uri
        kind = "classifier" if case.has_classes else "regressor"
        found = mlflow.models.evaluate(
            uri, table, targets="y", model_type=kind, evaluator_config=config
        ).metrics
    own = case.model.evaluate(table)
    if case.has_classes:
        assert found["accuracy_score"] == pytest.approx(own.accuracy)
    else:
        assert found["r2_score"] == pytest.approx(own.r2)


def test_the_server_needs_only_the_models_own_requirements(mlflow, tmp_path):
    from c45spark.mlflow import save_model

    coded, [port] = export_case("c45, with codes"), free_ports(1)
    # Texts that pandas reads as missing values or as numbers.
    texts = {"it's": "NA", "a,b": "0110", "&amp;": "110", "]]>": "None", "r\rn": "null"}
    rows = coded.meant.replace(texts)
    model = C45Classifier(
        labelCol="y", categoricalCols=["zip"], handleInvalid="keep", pruning="none"
    )
    model = model.fit(rows.assign(y=coded.model.predict(coded.meant)))
    assert {*texts.values()} <= {*json.dumps(json.loads(model.toJSON())["nodes"]).split('"')}
    codes = {name: (code,) for name, (_, code) in MISSING_CODES.items()}
    case = Case(with_missing_codes(model, codes), coded.rows.replace(texts), rows)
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
    bodies = {
        "application/json": json.dumps({"dataframe_records": records}, default=str),
        "text/csv": case.rows.to_csv(index=False),
    }
    requests = [
        urllib.request.Request(
            f"http://127.0.0.1:{port}/invocations", body.encode(), {"Content-Type": kind}
        )
        for kind, body in bodies.items()
    ]
    with subprocess.Popen(
        [*command, "-h", "127.0.0.1", "-p", str(port)], env=variables, start_new_session=True
    ) as server:
        try:
            answers = [first_answer(request, server) for request in requests]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
    for answer in answers:
        check(case, pd.DataFrame(answer["predictions"]))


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
