"""An Airflow that has the project's DAG."""

import json
import os
import re
import sys
from pathlib import Path

import pytest

from .processes import LOANS, PROGRAMS, ROOT, call

AIRFLOWS = os.environ.get("C45SPARK_AIRFLOW_PYTHONS", "").split(os.pathsep)  # The newest first.
needs_airflow = pytest.mark.skipif(not any(AIRFLOWS), reason="No C45SPARK_AIRFLOW_PYTHONS")


def example_config(data, platform=None):
    """With its data in that folder, and the lines that it suggests for the platform."""
    example = (ROOT / "conf" / "airflow.toml").read_text()
    if platform:
        [lines] = re.findall(rf"# On {platform},.*\n((?:# .*\n)+)", example)
        example += re.sub("(?m)^# ", "", lines)
    return example.replace("/data/loans", str(data)).replace("retrain.toml", "job.toml")


def set_up(airflow, folder, config, connection):
    """The variables of an Airflow with that config and Spark connection."""
    (folder / "airflow.toml").write_text("retries = 0\n" + config)
    settings = {
        "AIRFLOW_HOME": str(folder / "airflow"),
        "AIRFLOW__CORE__DAGS_FOLDER": str(ROOT / "jobs"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW_CONN_SPARK_DEFAULT": json.dumps({"conn_type": "spark", **connection}),
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "C45SPARK_AIRFLOW_CONFIG": str(folder / "airflow.toml"),
    }
    call(airflow, "-m", "airflow", "db", "migrate", cwd=folder, **settings)
    return settings


def run_month(airflow, folder, month, rows=LOANS, least_accuracy=0.6, run=call, **settings):
    """The tasks that succeed for that month of 2026, and the log."""
    (folder / "job.toml").write_text(
        f'input = "{rows}"\nlabel = "repaid"\nholdout_key = ["loan_id"]\n'
        f"[gates]\nmin_accuracy = {least_accuracy}\n"
    )
    log = run(airflow, PROGRAMS / "run_dag.py", ROOT / "jobs", month, cwd=folder, **settings).stdout
    return json.loads((folder / "states.json").read_text()), log
