import duckdb
import numpy as np
import pandas as pd
import pytest
from support import local
from support.sql import CASES, assert_scored_as_the_model, run_on, sql_case

from c45spark import ID3Classifier, InputError
from c45spark._algorithm.routing import Rows


@pytest.fixture(
    scope="module", params=[*CASES[:-1], pytest.param(CASES[-1], marks=pytest.mark.integration)]
)
def case(request):
    return sql_case(request.param)


def test_duckdb_scores_as_the_model(case):
    run_on(duckdb.connect(), "duckdb", "?", *case)


@pytest.mark.parametrize(
    "name",
    [*CASES[:-2], *(pytest.param(name, marks=pytest.mark.integration) for name in CASES[-2:])],
)
def test_spark_sql_and_transform_score_as_the_model(spark, name):
    """Spark takes half a minute to plan each of the last two."""
    model, rows, types = sql_case(name)
    schema = ", ".join(
        f"`{name.replace('`', '``')}` {kind}" for name, kind in ({"id": "int"} | types).items()
    )
    table = spark.createDataFrame(list(rows.itertuples(name=None)), schema)
    table.createOrReplaceTempView("rows")
    scored = spark.sql(model.toSQL("rows"))
    assert_scored_as_the_model(model, rows, scored.columns, scored.collect())
    column = "predictedLabel" if hasattr(model, "classes") else "prediction"
    np.testing.assert_array_equal(
        [row[column] for row in model.transform(table).collect()], model.predict(rows)
    )


@pytest.mark.parametrize("make", [local.noise_model, local.chain_model])
def test_the_query_grows_in_proportion_to_the_tree(make):
    small, large = (len(model.toSQL("t")) / model.numNodes for model in (make(300), make(3000)))
    assert large < 1.3 * small


def test_a_tree_past_the_limit_is_refused_with_advice():
    with pytest.raises(InputError, match=r"too large for SQL.*maxLeaves"):
        local.noise_model(60_000).toSQL("t")


@pytest.mark.parametrize(
    ("name", "spelled"),
    [
        ("sales.leads", "sales.leads"),
        ('"My Leads"', '"My Leads"'),
        ("t; drop table t", '"t; drop table t"'),
    ],
)
def test_a_table_name_stays_a_name(name, spelled):
    assert f"FROM {spelled} AS" in local.chain_model(2).toSQL(name, "postgres")


def test_duckdb_ignores_a_columns_collation():
    rows = Rows(np.array([[0.0, 1] * 5]), np.array([0.0, 1] * 5), np.ones(10))
    model, connection = local.as_model(local.fit(rows, [2]), [2]), duckdb.connect()
    connection.execute(
        "create table t (f0 text collate nocase); insert into t values ('v1'), ('V1')"
    )
    assert connection.sql(model.toSQL("t", "duckdb")).df().probability_yes.tolist() == [1, 0.5]


def test_a_deep_tree_with_one_leaf_for_each_row():
    rows = pd.DataFrame({"x": [*range(120), None], "label": np.arange(121) % 2})
    model = ID3Classifier(missing="learned").fit(rows)
    assert model.depth > 100
    run_on(duckdb.connect(), "duckdb", "?", model, rows[["x"]].astype(object), {"x": "double"})
