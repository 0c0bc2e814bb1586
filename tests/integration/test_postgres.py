import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support.column_types import IN_DATABASES, check_query, database_table, typed_case
from support.processes import call
from support.sql import (
    CASES,
    NAMED_LEARNERS,
    assert_no_name_twice,
    own_names_case,
    run_on,
    sql_case,
)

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


@pytest.fixture
def connection(socket_folder):
    import psycopg

    with psycopg.connect(host=socket_folder, user="tester", dbname="postgres") as connection:
        yield connection
        connection.rollback()


@pytest.mark.parametrize("name", CASES)
def test_postgres_scores_as_the_model(connection, name):
    run_on(connection, "postgres", "%s", *sql_case(name))


@pytest.mark.parametrize("name", ["c45", "learned"])
def test_no_setting_changes_a_literal(connection, name):
    connection.execute("SET standard_conforming_strings = off; SET DateStyle = 'SQL, DMY'")
    run_on(connection, "postgres", "%s", *sql_case(name))


@pytest.mark.parametrize("learner", NAMED_LEARNERS)
def test_columns_may_be_named_as_the_querys_own(connection, learner):
    model, rows = own_names_case(learner)
    types = dict.fromkeys(rows, "double")
    run_on(connection, "postgres", "%s", model, rows, types, assert_no_name_twice)


def test_the_table_may_be_a_query_with_a_column_that_the_model_never_saw(connection):
    case = typed_case("whole")
    table = "SELECT id, NULLIF(id, 8) - 3 AS x, 1 AS c45spark_source FROM GENERATE_SERIES(0, 8) id"
    found = connection.execute(f"WITH t AS ({table}) {case.model.toSQL('t', 'postgres')}")
    check_query(case, [column.name for column in found.description], found.fetchall())


@pytest.mark.parametrize("name", IN_DATABASES)
def test_every_type_of_column(connection, name):
    case, cells = typed_case(name), database_table(name)["x"]
    kind = str(cells.type).partition("[")[0].partition("(")[0].removeprefix("large_")
    spelled = {
        **{"string": "text", "uint8": "int2", "int64": "int8", "float": "real", "double": "float8"},
        **{"decimal128": "numeric", "date32": "date", "duration": "interval", "time64": "time"},
    }.get(kind, kind)
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        spelled = "timestamptz"
    values = [
        cell.to_pydatetime(warn=False) if isinstance(cell, pd.Timestamp) else cell
        for cell in cells.to_pylist()
    ]
    connection.execute(f"CREATE TABLE t (id int, x {spelled})")
    connection.cursor().executemany("INSERT INTO t VALUES (%s, %s)", list(enumerate(values)))
    found = connection.execute(case.model.toSQL("t", "postgres"))
    check_query(case, [column.name for column in found.description], found.fetchall())


@pytest.mark.parametrize("digits", [0, 1])
@pytest.mark.parametrize("trained_as", ["float32", "float64"])
def test_postgres_reads_floats_and_durations_as_the_model(connection, trained_as, digits):
    steps = np.arange(90)
    doses = (steps % 9 / 3).astype(np.float32).astype(str).astype(float)
    rows = pd.DataFrame({"dose": doses, "wait": pd.to_timedelta(steps % 10, "h")})
    labelled = rows.assign(label=np.where((steps % 9 > 2) & (steps % 10 > 4), "yes", "no"))
    model = C45Classifier().fit(labelled.astype({"dose": trained_as}))
    assert model.numLeaves == 3
    rows.loc[:3, "dose"] = [np.inf, np.nan, 3.4028235e38, 1e-45]
    connection.execute(f"SET extra_float_digits = {digits}")
    run_on(connection, "postgres", "%s", model, rows, {"dose": "real", "wait": "interval"})
