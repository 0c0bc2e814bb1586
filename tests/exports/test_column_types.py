"""One row and each export read every type of column as a table does.

tests/integration has the same cases for PMML, PostgreSQL and MLflow.
"""

from datetime import date

import duckdb
import numpy as np
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest
from support.column_types import (
    COLUMN_TYPES,
    IN_DATABASES,
    check_query,
    database_table,
    plain_cells,
    typed_case,
)

every_type = pytest.mark.parametrize("name", COLUMN_TYPES)


@every_type
def test_one_row_and_python(name):
    case, module = typed_case(name), {}
    exec(case.model.toPython(), module)
    series = [case.rows.iloc[row] for row in case.rows.index]
    columns = case.rows.x.array, case.rows.x.to_numpy(), plain_cells(name)
    if name == "long codes":  # NumPy has no whole number with a gap.
        columns = columns[::2]
    by_cell = ([{"x": cell} for cell in cells] for cells in columns)
    for rows in (series, case.rows.to_dict("records"), *by_cell):
        case.check(map(case.model.predict, rows), list(map(case.model.predictProba, rows)))
        probabilities = [list(module["predict_proba"](row).values()) for row in rows]
        case.check(map(module["predict"], rows), probabilities)


def by_onnx(model, cells):
    def number(cell):
        if isinstance(cell, pd.Timestamp):  # With part of a microsecond, if the double holds it.
            whole, nanoseconds = divmod(cell.as_unit("ns").value, 1000)
            return whole + nanoseconds // 500 / 2
        return (cell - date(1970, 1, 1)).days if isinstance(cell, date) else cell

    session = onnxruntime.InferenceSession(model.toONNX())
    if session.get_inputs()[0].type == "tensor(string)":
        inputs = np.array(["" if cell is None else str(cell) for cell in cells], object)
    else:
        inputs = np.array(list(map(number, cells)), float)
    return session.run(["label", "probabilities"], {"x": inputs[:, None]})


@every_type
def test_onnx(name):
    case = typed_case(name)
    case.check(*by_onnx(case.model, plain_cells(name)))


def check_duckdb(case, table):
    with duckdb.connect() as database:
        found = database.register("t", table).sql(case.model.toSQL("t", "duckdb"))
        check_query(case, found.columns, found.fetchall())


@pytest.mark.parametrize("name", IN_DATABASES)
def test_duckdb(name):
    check_duckdb(typed_case(name), database_table(name))


@pytest.mark.integration
@pytest.mark.parametrize("name", IN_DATABASES)
def test_spark(spark, name):
    table = database_table(name)
    kind, cells = table["x"].type, table["x"]
    if pa.types.is_timestamp(kind):
        micros = [cell and cell.as_unit("ns").value // 1000 for cell in cells.to_pandas().dropna()]
        cells = pa.array([*micros, None], pa.timestamp("us", kind.tz))
    elif pa.types.is_time(kind):
        cells = cells.cast(pa.int64()).cast(pa.duration("us"))
    elif pa.types.is_unsigned_integer(kind):
        cells = cells.cast(pa.int16())
    rows = spark.createDataFrame(table.set_column(1, "x", cells))
    if pa.types.is_timestamp(kind) and not kind.tz:
        texts = table.set_column(1, "x", cells.cast(pa.string()))
        rows = spark.createDataFrame(texts).selectExpr("id", "CAST(x AS TIMESTAMP_NTZ) AS x")
    rows.createOrReplaceTempView("typed")
    found = spark.sql(typed_case(name).model.toSQL("typed")).drop("x")
    check_query(typed_case(name), found.columns, found.collect())


def test_bands_are_the_same_with_or_without_a_point():
    case = typed_case("bands")
    texts = [f"({low:.1f}, {low + 1:.1f}]" for low in range(-1, 7)] + [None]
    rebuilt = pd.DataFrame(case.rows.to_dict("records"))  # The gap makes them floats.
    assert str(rebuilt.x[0]) == texts[0]
    case.check(case.model.predict(rebuilt), case.model.predictProba(rebuilt))
    case.check(*by_onnx(case.model, texts))
    check_duckdb(case, pa.table({"id": range(9), "x": texts}))


def test_a_duration_is_the_same_in_any_unit():
    case = typed_case("long durations")
    rows = case.rows.astype("timedelta64[us]")
    case.check(case.model.predict(rows), case.model.predictProba(rows))
