"""predict and predictProba on a single row. tests/exports has them for every learner."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from support.exports import by_bare_python
from support.tables import mixed, probabilities, to_spark

from c45spark import C45Classifier, InputError

ROW = {"x": 0.3, "count": 8, "colour": "red", "size": "small"}


def test_one_row_gives_one_answer(model):
    expected = model.predictProba(pd.DataFrame([ROW]))[0].tolist()
    odd = {"X": np.float32(0.3), "count": Decimal(8), "Colour": np.str_("red"), "size": "small"}
    for row in (ROW, odd, pd.Series(ROW)):
        assert model.predictProba(row).tolist() == expected
        assert model.predict(row) == model.classes[np.argmax(expected)]


def test_it_follows_a_change_of_params(model):
    assert model.predict(ROW) != "low"
    assert model.setSmoothing(1).setThresholds([1e-9, 1, 1]).predict(ROW) == "low"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"x": 1.0}, "needs the column"),
        (ROW | {"x": "0.3"}, "'x' must be a number, not '0.3'"),
        (ROW | {"x": [1.0, 2.0]}, "'x' must be a number"),
        (ROW | {"colour": 3}, "'colour' must be a text"),
        (Vectors.dense(1, 2), "not a vector"),
    ],
)
def test_a_bad_row_is_refused(model, row, message):
    with pytest.raises(InputError, match=message):
        model.predict(row)


def test_a_row_of_spark_has_its_time_on_this_machines_clock(spark):
    hours = spark.range(48).selectExpr("timestamp_seconds(id * 3600) as at", "id % 24 < 7 as label")
    model = C45Classifier().fit(hours)
    assert [model.predict(row) for row in hours.collect()] == [hour % 24 < 7 for hour in range(48)]


def test_a_vector(spark, tmp_path):
    assembler = VectorAssembler(
        inputCols=["x", "count"], outputCol="features", handleInvalid="keep"
    )
    table = assembler.transform(to_spark(spark, mixed(100)))
    model, rows = C45Classifier(featuresCol="features").fit(table), table.collect()
    expected = probabilities(model.transform(table))
    np.testing.assert_allclose([model.predictProba(row) for row in rows], expected)
    np.testing.assert_allclose([model.predictProba(row.features) for row in rows], expected)
    records = [{"features": row.features.toArray().tolist()} for row in rows]
    answers = by_bare_python(model.toPython(), records, tmp_path)
    np.testing.assert_allclose([list(each.values()) for _, each, _ in answers], expected)
    with pytest.raises(InputError, match="vectors of size 2"):
        model.predict(Vectors.dense(1.0))
