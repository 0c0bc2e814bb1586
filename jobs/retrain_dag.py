"""An Airflow 3 DAG: retrain on the run's data interval, branch on the decision, and score.

Its settings are in conf/airflow.toml, or in the file that C45SPARK_AIRFLOW_CONFIG names.
It does not import c45spark, and learns the decision from the store, so the Spark driver
may run on any machine.
"""

import difflib
import json
import os
import tomllib
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pendulum
from airflow.exceptions import AirflowNotFoundException
from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.providers.standard.operators.empty import EmptyOperator
from airflow.providers.standard.operators.python import BranchPythonOperator
from airflow.sdk import DAG, Connection, ObjectStoragePath
from airflow.timetables.interval import CronDataIntervalTimetable

JOBS = Path(__file__).resolve().parent
CONFIG = Path(os.environ.get("C45SPARK_AIRFLOW_CONFIG", JOBS.parent / "conf" / "airflow.toml"))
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
JOB_CONFIG: Path = CONFIG.parent / SETTINGS["job_config"]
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


def in_cluster_mode() -> bool:
    """Asked when a task runs, because the Airflow connection may hold the answer."""
    options = SETTINGS["submit"]
    mode = options.get("deploy_mode")
    with suppress(AirflowNotFoundException):  # The operator then has defaults of its own.
        connection = Connection.get(options.get("conn_id", "spark_default"))
        mode = mode or connection.extra_dejson.get("deploy-mode")
    return bool((mode or options.get("conf", {}).get("spark.submit.deployMode")) == "cluster")


def job_config() -> str:
    """In cluster mode, Spark copies the job's config file into the driver's working folder."""
    return JOB_CONFIG.name if in_cluster_mode() else str(JOB_CONFIG)


def shipped_files() -> str:
    files = [SETTINGS["submit"].get("files"), str(JOB_CONFIG) if in_cluster_mode() else None]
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


def decide(run_id: str) -> str:
    url = SETTINGS["store_url"] or SETTINGS["store"]
    ledger = (
        ObjectStoragePath(
            url if "://" in url else f"file://{url}", conn_id=SETTINGS["store_connection"]
        )
        / "ledger"
    )
    withdrawn = set()
    for path in sorted(ledger.glob("[0-9]*.json"), key=str, reverse=True):
        entry = json.loads(path.read_bytes())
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
