import re

import duckdb
import numpy as np
import pandas as pd
import pytest
import sqlglot
from support import local
from support.column_types import typed_case
from support.exports import with_missing_codes
from support.sql import (
    CASES,
    NAMED_LEARNERS,
    assert_no_name_twice,
    assert_scored_as_the_model,
    own_names_case,
    run_on,
    sql_case,
)

from c45spark import CompactTreeRegressor, ID3Classifier, InputError
from c45spark._algorithm.routing import Rows
from c45spark._ml.learners import CompactTreeClassifier


@pytest.fixture(
    scope="module", params=[*CASES[:-1], pytest.param(CASES[-1], marks=pytest.mark.integration)]
)
def case(request):
    return sql_case(request.param)


def test_duckdb_scores_as_the_model(case):
    run_on(duckdb.connect(), "duckdb", "?", *case)


def scored_on_spark(spark, model, rows, types, check=assert_scored_as_the_model):
    schema = ", ".join(
        f"`{name.replace('`', '``')}` {kind}" for name, kind in ({"id": "int"} | types).items()
    )
    table = spark.createDataFrame(list(rows.itertuples(name=None)), schema)
    table.createOrReplaceTempView("rows")
    scored = spark.sql(model.toSQL("rows"))
    check(model, rows, scored.columns, scored.collect())
    return table


@pytest.mark.parametrize(
    "name",
    [*CASES[:2], *(pytest.param(name, marks=pytest.mark.integration) for name in CASES[2:])],
)
def test_spark_sql_and_transform_score_as_the_model(spark, name):
    """Spark takes half a minute to plan each of the last two."""
    model, rows, types = sql_case(name)
    table = scored_on_spark(spark, model, rows, types)
    column = "predictedLabel" if hasattr(model, "classes") else "prediction"
    np.testing.assert_array_equal(
        [row[column] for row in model.transform(table).collect()], model.predict(rows)
    )


@pytest.mark.integration
@pytest.mark.parametrize("name", ["c45", "learned"])
def test_no_setting_of_spark_changes_a_literal(spark, name):
    settings = ("parser.escapedStringLiterals", "legacy.exponentLiteralAsDecimal.enabled")
    try:
        for setting in settings:
            spark.conf.set(f"spark.sql.{setting}", "true")
        scored_on_spark(spark, *sql_case(name))
        assert spark.sql(sql_case(name)[0].toSQL("rows")).dtypes[7][1] == "double"
    finally:
        for setting in settings:
            spark.conf.unset(f"spark.sql.{setting}")


@pytest.mark.parametrize("learner", NAMED_LEARNERS)
def test_duckdb_takes_columns_named_as_the_querys_own(learner):
    model, rows = own_names_case(learner)
    types = dict.fromkeys(rows, "double")
    run_on(duckdb.connect(), "duckdb", "?", model, rows, types, assert_no_name_twice)


@pytest.mark.integration
@pytest.mark.parametrize("learner", NAMED_LEARNERS)
def test_spark_takes_columns_named_as_the_querys_own(spark, learner):
    model, rows = own_names_case(learner)
    scored_on_spark(spark, model, rows, dict.fromkeys(rows, "double"), assert_no_name_twice)


def test_a_column_that_the_model_never_saw_may_be_named_as_the_source():
    model, rows, types = sql_case("learned")
    own = {"c45spark_source": "int", "c45spark_row": "int"}
    run_on(
        duckdb.connect(), "duckdb", "?", model, rows.assign(**dict.fromkeys(own, 1)), types | own
    )


@pytest.mark.parametrize("dialect", ["duckdb", "bigquery", "trino"])
def test_some_databases_cannot_have_names_that_differ_only_in_case(dialect):
    rows = pd.DataFrame({"class": 0, "Class": [0, 1] * 5, "label": [0, 1] * 5})
    with pytest.raises(InputError, match="cannot tell 'Class' from"):
        ID3Classifier().fit(rows).toSQL("t", dialect)


def outputs_of(model, dialect):
    return sqlglot.parse_one(model.toSQL("t", dialect), dialect).named_selects[1:]


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "trino"])
def test_a_warehouses_query_parses_with_odd_texts(dialect):
    rows = pd.DataFrame({'"a`\n\\': ["it's\n", "\\"] * 5, "label": ["it's", "名 #1"] * 5})
    outputs = outputs_of(ID3Classifier(missing="learned").fit(rows), dialect)
    assert outputs[1:] == ["probability_it's", "probability_名 #1", "leaf", "conditions"]


@pytest.mark.parametrize(
    ("classes", "endings"), [([">50K.", "a/b"], [">50K_", "a_b"]), (["a.", "a?"], ["0", "1"])]
)
def test_bigquery_gets_only_names_that_it_allows(classes, endings):
    rows = pd.DataFrame({"x": range(40), "label": classes * 20})
    outputs = outputs_of(ID3Classifier(maxDepth=1).fit(rows), "bigquery")
    assert outputs[1:] == [f"probability_{each}" for each in endings]


def test_bigquery_has_no_point_in_the_name_of_a_quantile():
    rows = pd.DataFrame({"x": range(100), "label": np.arange(100) / 3})
    model = CompactTreeRegressor(quantiles=[0.5], maxLeaves=2).fit(rows)
    assert outputs_of(model, "bigquery")[:2] == ["prediction", "quantile_0_5"]


def test_bigquery_does_not_read_another_column_for_one_that_it_cannot_name():
    rows = pd.DataFrame({"a.b": [0, 1] * 5, "a_b": 1, "label": [0, 1] * 5})
    with pytest.raises(InputError, match=r"cannot tell 'a\.b' from"):
        ID3Classifier(excludeCols=["a_b"]).fit(rows).toSQL("t", "bigquery")


def test_snowflake_refuses_durations_that_are_no_time_of_day():
    with pytest.raises(InputError, match="no column type for the durations in 'x'"):
        typed_case("durations").model.toSQL("t", "snowflake")


@pytest.mark.parametrize("dialect", ["bigquery", "trino"])
def test_a_query_past_the_databases_length_is_refused_with_advice(dialect):
    rows = pd.DataFrame({"x": [0, 1] * 5, "label": ["a" * 600_000, "é" * 300_000] * 5})
    with pytest.raises(InputError, match=r"bytes, and the limit is 1,000,000.*transform"):
        ID3Classifier().fit(rows).toSQL("t", dialect)


@pytest.mark.integration
def test_snowflake_refuses_a_list_past_its_limit():
    model = with_missing_codes(local.chain_model(2), {"f0": tuple(range(-200_001, 0))})
    with pytest.raises(InputError, match="lists 200,001 values"):
        model.toSQL("t", "snowflake")


@pytest.mark.integration
def test_the_advice_for_a_long_query_gives_one_that_fits():
    model = local.noise_model(12_000)
    with pytest.raises(InputError, match="too large for Trino") as refusal:
        model.toSQL("t", "trino")
    leaves = int(re.search(r"maxLeaves=(\d+)", str(refusal.value))[1])
    assert len(model.prune(maxLeaves=leaves).toSQL("t", "trino")) > 700_000


@pytest.mark.integration
def test_bigquerys_result_has_at_most_ten_thousand_columns():
    rows = pd.DataFrame(np.eye(4, 9_998)).add_prefix("x").assign(label=[0, 1, 1, 1])
    with pytest.raises(InputError, match="10,001 columns"):
        ID3Classifier(featureCols=list(rows)[:-1]).fit(rows).toSQL("t", "bigquery")


@pytest.mark.parametrize("make", [local.noise_model, local.chain_model])
def test_the_query_grows_in_proportion_to_the_tree(make):
    small, large = (len(model.toSQL("t")) / model.numNodes for model in (make(300), make(3000)))
    assert large < 1.3 * small


def test_a_tree_past_the_limit_is_refused_with_advice():
    with pytest.raises(InputError, match=r"too large for SQL.*maxLeaves"):
        local.noise_model(60_000).toSQL("t")


@pytest.mark.parametrize(
    ("dialect", "name", "spelled"),
    [
        ("postgres", "sales.leads", "sales.leads"),
        ("postgres", '"My Leads"', '"My Leads"'),
        ("postgres", "t; drop table t", '"t; drop table t"'),
        ("bigquery", "project-1.sales.order", "`project-1.sales.order`"),
        ("bigquery", "`project-1`.sales.`My Leads`", "`project-1.sales.My Leads`"),
        ("bigquery", "t`; drop table t", "`t; drop table t`"),
        ("snowflake", 'db.sales."My Leads"', 'db.sales."My Leads"'),
        ("snowflake", 't"; drop table t', '"t""; drop table t"'),
        ("trino", 'hive."my-sales".leads', 'hive."my-sales".leads'),
    ],
)
def test_a_table_name_stays_a_name(dialect, name, spelled):
    assert f"FROM {spelled} AS" in local.chain_model(2).toSQL(name, dialect)


def test_a_backslash_cannot_undo_bigquerys_closing_quote():
    with pytest.raises(InputError, match="No table in BigQuery"):
        local.chain_model(2).toSQL("t\\", "bigquery")


@pytest.mark.parametrize("codes", [(), ("V0",)])
def test_duckdb_ignores_a_columns_collation(codes):
    rows = Rows(np.array([[0.0, 1] * 5]), np.array([0.0, 1] * 5), np.ones(10))
    model, connection = local.as_model(local.fit(rows, [2]), [2]), duckdb.connect()
    model = with_missing_codes(model, {"f0": codes}).setHandleInvalid("keep")
    connection.execute(
        "create table t (f0 text collate nocase); insert into t values ('v0'), ('v1'), ('V1')"
    )
    assert connection.sql(model.toSQL("t", "duckdb")).df().probability_yes.tolist() == [0, 1, 0.5]


def test_a_deep_tree_with_one_leaf_for_each_row():
    rows = pd.DataFrame({"x": [*range(120), None], "label": np.arange(121) % 2})
    model = ID3Classifier(missing="learned").fit(rows)
    assert model.depth > 100
    run_on(duckdb.connect(), "duckdb", "?", model, rows[["x"]].astype(object), {"x": "double"})


def test_an_output_is_not_named_like_a_column_that_is_no_feature():
    rows = pd.DataFrame(
        {"x": range(20), "conditions": "a", "leaf": 1.0, "label": [0] * 9 + [1] * 11}
    )
    model = CompactTreeClassifier(excludeCols=["conditions"], weightCol="leaf").fit(rows)
    names = duckdb.from_df(rows).query("rows", model.toSQL("rows", "duckdb")).columns
    assert len(set(names)) == len(names)
    assert {"conditions_", "leaf_"} <= set(names)
