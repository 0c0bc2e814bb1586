"""The SQL for BigQuery, Snowflake and Trino, each on the nearest thing to its engine."""

import os
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import warehouses
from support.column_types import IN_DATABASES, database_table, typed_case
from support.exports import CASES, CODED, Case, export_case
from support.sql import NAMED_LEARNERS, assert_no_name_twice, own_names_case

from c45spark import C45ForestClassifier, C45RuleClassifier, ID3Classifier

DURATIONS = ["durations", "duration codes", "long durations"]


def installed(name):
    return os.environ.get(f"C45SPARK_{name}") or pytest.skip(f"C45SPARK_{name} is not set")


@pytest.fixture(scope="module")
def bigquery():
    with warehouses.bigquery(installed("GOOGLESQL_JARS")) as engine:
        yield engine


@pytest.fixture(scope="module")
def trino(tmp_path_factory):
    with warehouses.trino(installed("TRINO"), tmp_path_factory.mktemp("trino")) as engine:
        yield engine


@pytest.fixture(scope="module")
def snowflake():
    return warehouses.Snowflake()


@pytest.fixture
def engine(request):
    return request.getfixturevalue(request.param)


def on(*engines):
    return pytest.mark.parametrize("engine", engines, indirect=True)


on_all = on("bigquery", "snowflake", "trino")


def as_table(rows):
    """NaN and NULL both stand for a missing number."""
    columns = {"id": range(len(rows))}
    for name, cells in rows.items():
        gaps = cells.isna().to_numpy()
        if cells.dtype.kind == "f":
            columns[name] = pa.array(cells.to_numpy(), mask=gaps & (rows.index % 2 == 0))
        else:
            columns[name] = pa.array(cells, from_pandas=True)
    return pa.table(columns)


def check(engine, case, table=None):
    table = as_table(case.rows) if table is None else table
    found = engine.score(case.model, table).sort_values("id").iloc[:, table.num_columns :]
    if "leaf" in found:
        leaves = case.model.copy().setLeafCol("leaf").transform(case.meant).leaf
        assert found.pop("leaf").tolist() == leaves.tolist()
        in_full = case.model.rules().conditions[leaves]
        for brief, full in zip(found.pop("conditions"), in_full, strict=True):
            assert brief == full or " more}" in brief
    if case.has_classes:
        case.check(found.pop("predictedLabel"), found)
    else:
        expected = case.model.transform(case.meant).drop(columns=list(case.rows))
        np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("name", [*CASES, *CODED])
@on_all
def test_every_kind_of_model(engine, name):
    check(engine, export_case(name))


# Trino's durations have only milliseconds, and Snowflake has only times of day.
@pytest.mark.parametrize("name", [name for name in IN_DATABASES if name not in DURATIONS])
@on_all
def test_every_type_of_column(engine, name):
    check(engine, typed_case(name), database_table(name))


@pytest.mark.parametrize("learner", NAMED_LEARNERS)
@on_all
def test_columns_may_be_named_as_the_querys_own(engine, learner):
    model, rows = own_names_case(learner)
    found = engine.score(model, as_table(rows))
    names = ["id", *rows, *found.columns[1 + rows.shape[1] :]]  # Trino stores them in lower case.
    assert list(map(str.lower, found)) == list(map(str.lower, names))
    assert_no_name_twice(model, rows, names, found.itertuples(index=False))


def each_value_apart(values, **params):
    rows = pd.DataFrame({"x": pd.concat([pd.Series(values)] * 2, ignore_index=True)})
    labelled = rows.assign(label=rows.index % len(values) % 2)
    model = ID3Classifier(featureCols=["x"], missing="learned", **params).fit(labelled)
    assert model.numLeaves == len(values)
    return Case(model, rows.reindex(range(len(rows) + 1)))


@pytest.mark.parametrize("name", DURATIONS)
def test_bigquery_takes_durations(bigquery, name):
    check(bigquery, typed_case(name), database_table(name))


@pytest.mark.parametrize("codes", [[], ["x"]])
@on("bigquery", "trino")
def test_durations_may_be_negative_or_many_days(engine, codes):
    waits = pd.to_timedelta([-(10**9) - 1, -(10**9), -1001, -1, 0, 7, 86_400_001, 10**11], "ms")
    check(engine, each_value_apart(waits, categoricalCols=codes))


@on_all
def test_a_number_in_text_may_be_infinite(engine):
    rows = pd.DataFrame({"x": ["inf", "-Infinity", "+INF", "3"]})
    check(engine, Case(typed_case("written numbers").model, rows))


@pytest.mark.parametrize(("name", "text"), [("numbers", "12 or so"), ("dates", "2023-02-30")])
@on_all
def test_a_text_that_the_model_refuses_is_an_error(engine, name, text):
    with pytest.raises(Exception, match=r"not as in training|2023-?0?2-?30"):
        engine.score(typed_case(f"written {name}").model, pa.table({"x": [text]}))


@on_all
def test_a_threshold_may_be_from_before_time_zones(engine):
    moments = pd.date_range("1850-01-01", periods=3, tz="UTC", unit="us")
    case = each_value_apart(moments.tz_convert("Europe/Amsterdam"))
    assert case.model._fitted.schema.time_zone == "Europe/Amsterdam"
    table = as_table(case.rows.assign(x=case.rows.x.dt.tz_convert("UTC")))
    check(engine, case, table)


def test_a_table_may_have_decimals_or_32_bits_for_doubles(trino):
    tenths = ["0.1", "0.2", "0.3", "0.33333334"]
    case = each_value_apart(list(map(float, tenths)), categoricalCols=["x"])
    for cells in (np.float32(tenths), list(map(Decimal, tenths))):
        check(trino, Case(case.model, case.rows[:4]), pa.table({"id": range(4), "x": cells}))


def test_bigquery_ignores_a_columns_collation(bigquery):
    model = each_value_apart(["a", "A", "b"]).model
    rows = "SELECT COLLATE(x, 'und:ci') AS x FROM UNNEST(['a', 'A']) AS x"
    found = bigquery.score_query(model, rows)
    assert dict(zip(found.x, found.predictedLabel, strict=True)) == {"a": 0, "A": 1}


def noise(rows, columns=3, classes=2):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("column ")
    table = table.mask(random.random(table.shape) < 0.002)
    return table.assign(label=random.integers(0, classes, rows))


def texts(count):
    names = [f"kind {number}" for number in range(count)] * 2
    return pd.DataFrame({"x": names, "label": np.arange(2 * count) % count % 2})


def grid():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(0, 25, (20_000, 2)), columns=["a", "b"])
    return table.assign(label=random.integers(0, 3, (25, 25))[table.a, table.b])


CHAIN = pd.DataFrame({"x": np.arange(1000.0), "label": np.arange(1000) % 2})
ONE_LEAF = ID3Classifier(missing="learned")
# Each is large in its own way, and several are near the limit on a query's length.
LARGE = {
    "one leaf each": lambda: (ONE_LEAF, noise(7000)),
    "deep, one leaf each": lambda: (ONE_LEAF, CHAIN),
    "rules": lambda: (C45RuleClassifier(categoricalCols=["a", "b"]), grid()),
    "shared rows": lambda: (ID3Classifier(), noise(6000)),
    "deep": lambda: (ID3Classifier(), CHAIN),
    "wide": lambda: (C45ForestClassifier(numTrees=150, maxDepth=4), noise(400, 2500)),
    "classes": lambda: (
        ID3Classifier(missing="learned", costMatrix=(1 - np.eye(140)).tolist()),
        noise(1000, classes=140),
    ),
    "categories": lambda: (ID3Classifier(maxCategories=5000), texts(4500)),
}
SLOW = [pytest.param(name, marks=pytest.mark.slow) for name in list(LARGE)[3:]]


@pytest.mark.parametrize("name", [*list(LARGE)[:3], *SLOW])
@on("bigquery", "trino")
def test_a_large_model_runs(engine, name):
    learner, table = LARGE[name]()
    rows = table.drop(columns="label").sample(5 if name == "wide" else 40, random_state=0)
    check(engine, Case(learner.fit(table), rows.reset_index(drop=True)))
