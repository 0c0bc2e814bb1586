"""An Airflow 3 DAG: retrain on the run's data interval, branch on the decision, and score.

Its settings are in conf/airflow.toml, or in the file that C45SPARK_AIRFLOW_CONFIG names.
It does not import c45spark, and learns the decision from the store, so the Spark driver
may run on any machine.
"""

import difflib
import json
import os
import subprocess
import sys
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, urlsplit

import pendulum
from airflow.exceptions import AirflowNotFoundException
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator
from airflow.sdk import DAG, Connection, ObjectStoragePath
from airflow.timetables.interval import CronDataIntervalTimetable

JOBS = Path(__file__).resolve().parent
CONFIG = Path(os.environ.get("C45SPARK_AIRFLOW_CONFIG", JOBS.parent / "conf" / "airflow.toml"))
ON_THE_DRIVER = "local://"  # As Spark marks a file that is in the image, or on every node.
REQUIRED = ("store", "job_config", "time_column", "predictions")
DEFAULTS: dict[str, Any] = {
    "dag_id": "c45spark_retrain",
    "schedule": "@daily",
    "start_date": date(2026, 1, 1),
    "retries": 2,
    "extra_days": 0,
    "refit": False,
    "score_input": None,
    "store_url": None,
    "store_connection": None,
    "jobs": str(JOBS),
    "submit": {},
}


def read_settings() -> dict[str, Any]:
    settings, known = tomllib.loads(CONFIG.read_text("utf-8-sig")), [*REQUIRED, *DEFAULTS]
    for key in settings.keys() - set(known):
        nearest = difflib.get_close_matches(key, known, 1, 0)[0]
        raise ValueError(f"{CONFIG} has the unknown key {key}. Did you mean {nearest}?")
    for key in set(REQUIRED) - settings.keys():
        raise ValueError(f"{CONFIG} needs the key {key}.")
    return DEFAULTS | settings


SETTINGS = read_settings()
JOB_CONFIG: Path = CONFIG.parent / SETTINGS["job_config"].removeprefix(ON_THE_DRIVER)
TIMETABLE = CronDataIntervalTimetable(SETTINGS["schedule"], "UTC")


def interval(run: Any) -> tuple[datetime, datetime]:
    """A run triggered by hand may have no interval. It gets the last complete one."""
    if run.data_interval_start and run.data_interval_start < run.data_interval_end:
        return run.data_interval_start, run.data_interval_end
    latest = TIMETABLE.infer_manual_data_interval(run_after=pendulum.instance(run.run_after))
    return latest.start, latest.end


def window(run: Any, extra_days: int = 0) -> str:
    (start, end), column = interval(run), SETTINGS["time_column"].replace("`", "``")
    start -= timedelta(days=extra_days)
    first, beyond = (f"timestamp '{moment.isoformat()}'" for moment in (start, end))
    return f"`{column}` >= {first} and `{column}` < {beyond}"


def as_of(run: Any) -> str:
    return interval(run)[1].isoformat()


def submit_option(name: str) -> Any:
    """Asked when a task runs, because the Airflow connection may hold the answer."""
    options, extra = SETTINGS["submit"], {}
    with suppress(AirflowNotFoundException):  # The operator then has defaults of its own.
        extra = Connection.get(options.get("conn_id", "spark_default")).extra_dejson
    return options.get(name) or extra.get(name.replace("_", "-"))


def ships_job_config() -> bool:
    """In cluster mode, Spark copies it into the driver's working folder, unless it is there."""
    settings = SETTINGS["submit"].get("conf", {})
    mode = submit_option("deploy_mode") or settings.get("spark.submit.deployMode")
    return mode == "cluster" and not SETTINGS["job_config"].startswith(ON_THE_DRIVER)


def job_config() -> str:
    return JOB_CONFIG.name if ships_job_config() else str(JOB_CONFIG)


def shipped_files() -> str:
    files = [SETTINGS["submit"].get("files"), str(JOB_CONFIG) if ships_job_config() else None]
    return ",".join(filter(None, files))


def predictions(run: Any) -> str:
    return f"{SETTINGS['predictions']}/{interval(run)[0]:%Y%m%dT%H%M%S}"


class SubmitJob(SparkSubmitOperator):  # type: ignore[misc]
    def execute(self, context: Any) -> Any:
        """YARN starts the driver through a shell, so no argument may mean anything to one."""
        encoded = (quote(argument, safe="/:=+,@") for argument in self.application_args)
        self.application_args: list[str] = [each.replace("~", "%7E") for each in encoded]
        self.application_args.append("--percent-encoded")
        return super().execute(context)


def submit(command: str, task_id: str, arguments: list[str], **task: Any) -> Any:
    return SubmitJob(
        task_id=task_id,
        name=f"c45spark-{command}",
        application=f"{SETTINGS['jobs']}/{command}.py",
        application_args=["--config", "{{ job_config() }}", *arguments],
        **task | SETTINGS["submit"] | {"files": "{{ shipped_files() }}"},
    )


def ledger() -> list[dict[str, Any]]:
    """The store's entries, the oldest first."""
    store, url = SETTINGS["store"], SETTINGS["store_url"]
    if not url and urlsplit(store).scheme in ("", "hdfs", "viewfs"):
        return ledger_through_spark(store)
    url = url or store
    folder = ObjectStoragePath(
        url if "://" in url else f"file://{url.removeprefix('file:')}",
        conn_id=SETTINGS["store_connection"],
    )
    paths = sorted((folder / "ledger").glob("[0-9]*.json"), key=str)
    return [json.loads(path.read_bytes()) for path in paths]


def ledger_through_spark(store: str) -> list[dict[str, Any]]:
    """Airflow has no client for HDFS, and only Spark knows what a bare path means at this site."""
    settings = SETTINGS["submit"].get("conf", {})
    command = [
        submit_option("spark_binary") or "spark-submit",
        *("--master", "local[1]", "--deploy-mode", "client"),
        *(f"--conf={key}={settings[key]}" for key in settings if key.startswith("spark.hadoop.")),
        f"--conf=spark.pyspark.driver.python={sys.executable}",
    ]
    for name in ("proxy_user", "principal", "keytab"):
        if value := SETTINGS["submit"].get(name):
            command += [f"--{name.replace('_', '-')}", value]
    with TemporaryDirectory() as folder:
        copy = Path(folder, "ledger.json")
        variables = os.environ | SETTINGS["submit"].get("env_vars", {})
        subprocess.run([*command, JOBS / "read_ledger.py", store, copy], env=variables, check=True)
        return list(json.loads(copy.read_text()))


def decide(run_id: str) -> str:
    withdrawn = set()
    for entry in reversed(ledger()):
        if entry["action"] == "rolled back":
            withdrawn.add(entry["version"])
        if entry.get("runId") == run_id and entry.get("command", "retrain") == "retrain":
            if entry["version"] in withdrawn:
                return "rejected"
            return str(entry["action"]) if entry["current"] else "no_model"
    raise LookupError(f"The store has no decision for {run_id}. Check store_url in {CONFIG}.")


with DAG(
    SETTINGS["dag_id"],
    schedule=TIMETABLE,
    start_date=datetime.fromisoformat(str(SETTINGS["start_date"])).replace(tzinfo=UTC),
    catchup=False,
    max_active_runs=1,  # A backfill ignores it. The store is safe with runs at once.
    default_args={"retries": SETTINGS["retries"]},
    user_defined_macros={
        macro.__name__: macro
        for macro in (window, interval, as_of, job_config, shipped_files, predictions)
    },
    doc_md=__doc__,
) as dag:
    training_window = f"{{{{ window(dag_run, {int(SETTINGS['extra_days'])}) }}}}"
    retrain = submit(
        "retrain",
        "retrain",
        [
            *("--store", SETTINGS["store"], "--run-id={{ run_id }}"),
            *("--as-of", "{{ as_of(dag_run) }}", "--where", training_window),
            *(["--refit"] if SETTINGS["refit"] else []),
        ],
    )
    branch = BranchPythonOperator(task_id="decide", python_callable=decide)
    promoted, rejected, no_model = (
        EmptyOperator(task_id=name) for name in ("promoted", "rejected", "no_model")
    )
    rows = (
        ["--input", SETTINGS["score_input"]]
        if SETTINGS["score_input"]
        else ["--where", "{{ window(dag_run) }}"]
    )
    score = submit(
        "predict",
        "score",
        [
            "--model",
            SETTINGS["store"],
            "--output",
            "{{ predictions(dag_run) }}",
            "--overwrite",
            *rows,
        ],
        trigger_rule="none_failed_min_one_success",
    )
    retrain >> branch >> [promoted, rejected, no_model]
    [promoted, rejected] >> score
