import duckdb
import numpy as np
import pandas as pd
import pytest
from support import local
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

from c45spark import ID3Classifier, InputError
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


def test_duckdb_cannot_have_names_that_differ_only_in_case():
    rows = pd.DataFrame({"class": 0, "Class": [0, 1] * 5, "label": [0, 1] * 5})
    with pytest.raises(InputError, match="cannot tell 'Class' from"):
        ID3Classifier().fit(rows).toSQL("t", "duckdb")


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
