import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support.processes import call
from support.sql import CASES, run_on, sql_case

from c45spark import C45Classifier


@pytest.fixture(scope="module")
def socket_folder():
    """A server of our own, which listens on a Unix socket only."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    as_owner = ["/usr/sbin/runuser", "-u", "postgres", "--"] if os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as folder:
        if as_owner:
            shutil.chown(folder, "postgres")
        call(
            *as_owner,
            programs / "initdb",
            "-D",
            f"{folder}/data",
            "-U",
            "tester",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
            cwd=folder,
        )
        control = [*as_owner, programs / "pg_ctl", "-D", f"{folder}/data", "-l", f"{folder}/log"]
        call(*control, "-o", f"-k {folder} -h '' -c jit=off", "start", cwd=folder)
        yield folder
        call(*control, "stop", "-m", "immediate", cwd=folder)


@pytest.mark.parametrize("name", CASES)
def test_postgres_scores_as_the_model(socket_folder, name):
    import psycopg

    with psycopg.connect(host=socket_folder, user="tester", dbname="postgres") as connection:
        run_on(connection, "postgres", "%s", *sql_case(name))
        connection.rollback()


@pytest.mark.parametrize("trained_as", ["float32", "float64"])
def test_postgres_reads_floats_and_durations_as_the_model(socket_folder, trained_as):
    import psycopg

    steps = np.arange(90)
    rows = pd.DataFrame({"dose": steps % 9 / 10, "wait": pd.to_timedelta(steps % 10, "h")})
    labelled = rows.assign(label=np.where((steps % 9 > 2) & (steps % 10 > 4), "yes", "no"))
    model = C45Classifier().fit(labelled.astype({"dose": trained_as}))
    assert model.numLeaves == 3
    with psycopg.connect(host=socket_folder, user="tester", dbname="postgres") as connection:
        run_on(connection, "postgres", "%s", model, rows, {"dose": "real", "wait": "interval"})
        connection.rollback()
