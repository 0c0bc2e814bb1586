import pytest
from pyspark.sql import functions as F

from c45spark import C45Classifier, C45Warning, CARTRegressor, ID3Classifier, InputError


@pytest.mark.parametrize(
    ("change", "params", "message"),
    [
        (lambda t: t.where("false"), {}, "table is empty"),
        (
            lambda t: t,
            {"labelCol": "lable"},
            "labelCol names the column 'lable'.*Did you mean 'label'",
        ),
        (lambda t: t, {"featureCols": ["x", "z"]}, "featureCols names the column 'z'"),
        (lambda t: t, {"excludeCols": ["z"]}, "excludeCols names the column 'z'"),
        (lambda t: t, {"featureCols": ["x", "label"]}, "'label' is duplicated"),
        (lambda t: t.select("*", "x"), {}, "'x' is duplicated.*Rename"),
        (
            lambda t: t.withColumn("x", F.array("x")),
            {"featureCols": ["x"]},
            "'x', whose type array<double>.*Cast",
        ),
        (lambda t: t.withColumn("label", F.array("x")), {}, "'label', whose type array<double>"),
        (
            lambda t: t.withColumn("weight", -t.weight),
            {"weightCol": "weight"},
            "'weight' holds -.*not negative",
        ),
        (
            lambda t: t.withColumn("weight", F.lit(float("nan"))),
            {"weightCol": "weight"},
            "'weight' holds null or NaN",
        ),
        (
            lambda t: t.sparkSession.range(5000).selectExpr("id as label", "id as x"),
            {},
            "'label' has more than 1,000.*CompactTreeRegressor",
        ),
        (
            lambda t: t.withColumn("label", F.lit(None).cast("string")),
            {},
            "'label' is missing in every row",
        ),
        (lambda t: t, {"classWeights": {"high": 2}}, "classWeights names the class 'high'"),
        (lambda t: t, {"costMatrix": [[0, 1], [1, 0]]}, "costMatrix has 2 rows"),
        (lambda t: t, {"ccpAlpha": 0.1}, "ccpAlpha has no meaning with pruning='pessimistic'"),
        (lambda t: t, {"featuresCol": "x", "featureCols": ["x"]}, "Set only one"),
        (lambda t: t, {"featuresCol": "x"}, "not an MLlib vector"),
    ],
)
def test_a_fit_that_cannot_work_names_the_cause(table, change, params, message):
    with pytest.raises(InputError, match=message):
        C45Classifier(**params).fit(change(table))


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"maxDepth": -1}, "maxDepth must be a whole number"),
        ({"maxDepth": True}, "maxDepth must be"),
        ({"confidenceFactor": 0}, "confidenceFactor must be"),
        ({"minInfoGain": float("nan")}, "minInfoGain must be"),
        ({"pruning": "gentle"}, "pruning must be one of 'pessimistic'"),
        ({"featureCols": "x"}, "featureCols must be a list"),
        ({"maxDept": 3}, "Did you mean maxDepth"),
    ],
)
def test_a_bad_param_is_refused_at_once(params, message):
    with pytest.raises(InputError, match=message):
        C45Classifier(**params)


@pytest.mark.parametrize("params", [{"pruning": "pessimistic"}, {"categoricalSplit": "subset"}])
def test_regression_refuses_what_needs_classes(table, params):
    with pytest.raises(InputError, match="regression tree"):
        CARTRegressor(labelCol="x", **params).fit(table)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop("colour"), "needs the column 'colour'"),
        (lambda t: t.withColumn("x", t.x > 0), "'x' as double, but here it is .*boolean"),
    ],
)
def test_scoring_checks_the_features(table, model, change, message):
    for score in (model.transform, model.evaluate, lambda rows: model.predict(rows.toPandas())):
        with pytest.raises(InputError, match=message):
            score(change(table))


def test_an_output_never_replaces_a_column(table, model):
    scored = model.transform(table.withColumn("prediction", F.lit(7)))
    assert (scored.first().prediction, "prediction_" in scored.columns) == (7, True)
    with pytest.raises(InputError, match=r"'prediction' already exists.*predictionCol"):
        model.transform(scored)


def test_what_is_left_out_is_named_in_warnings(spark):
    rows = spark.range(40).selectExpr(
        "array(id) as list",
        "concat('no_', id) as note",
        "string(id % 25) as user",
        f"{2**60} + id as big_id",
        "if(id < 3, null, id % 25 % 2) as label",
    )
    with pytest.warns(C45Warning) as caught:
        model = ID3Classifier(maxCategories=30).fit(rows)
    text = " ".join(str(warning.message) for warning in caught)
    for part in (
        "'list', since its type is array<bigint>",
        "'note', since it looks like an ID",
        "Skipped 3 rows",
    ):
        assert part in text
    assert model.featureNames == ["user"]
    assert set(model.leftOutCols) == {"list", "note", "big_id"}
