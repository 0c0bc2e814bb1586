import os
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.tables import mixed

from c45spark import C45Classifier, Evaluator, InputError

KINDS = {
    "arrow": pa.table,
    "stream": lambda rows: pa.table(rows).to_reader(max_chunksize=7),
    "polars": pl.from_pandas,
    "polars with NaN and categories": lambda rows: pl.from_pandas(rows).with_columns(
        pl.col("x").fill_null(-np.nan), pl.col("colour").cast(pl.Categorical)
    ),
    "nullable": lambda rows: rows.convert_dtypes(),
    "categories": lambda rows: rows.astype({"colour": "category", "label": "category"}),
    "objects": lambda rows: rows.astype(object).set_axis([7] * len(rows)),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_table_fits_and_scores_alike(fitted, kind):
    def table():
        return KINDS[kind](mixed())

    assert C45Classifier(weightCol="weight").fit(table()).toJSON() == fitted.toJSON()
    scored = fitted.transform(table())
    np.testing.assert_array_equal(scored.filter(like="probability_"), fitted.predictProba(mixed()))
    assert fitted.evaluate(table()).logLoss == pytest.approx(
        Evaluator(metricName="logLoss").evaluate(scored)
    )


def test_transform_keeps_the_index_and_leaves_its_input_alone(model):
    rows = mixed().set_axis(range(400, 0, -1))
    scored = model.setLeafCol("leaf").transform(rows)
    pd.testing.assert_frame_equal(scored.iloc[:, :6], rows, check_flags=False)
    assert list(scored)[6:] == [
        *("prediction", "predictedLabel", "probability_low", "probability_mid", "probability_top"),
        *("labelIndex", "leaf"),
    ]
    assert (rows.shape, rows.attrs) == ((400, 6), {})
    assert list(model.transform(rows[:0])) == list(scored)
    with pytest.raises(InputError, match="'prediction' already exists"):
        model.transform(scored)


def test_scoring_asks_only_for_tested_columns():
    model = C45Classifier(maxDepth=1).fit(mixed())
    assert model.predict(mixed()[["x"]]).tolist() == model.predict(mixed()).tolist()


def test_what_is_not_a_table_or_not_a_column_is_named():
    with pytest.raises(InputError, match="Polars table, not list"):
        C45Classifier().fit([[1, 2]])
    with pytest.raises(InputError, match="label 'label' holds values of several types"):
        C45Classifier().fit(mixed().assign(label=[1, "a"] * 200))
    with pytest.raises(InputError, match="table is empty"):
        C45Classifier().fit(mixed()[:0])


def test_fitting_saving_and_ranking_need_no_java(tmp_path):
    program = (
        "import sys, pandas, c45spark; rows = pandas.read_json(sys.stdin); "
        "c45spark.C45Classifier().fit(rows).save(sys.argv[1]); "
        "print(c45spark.load(sys.argv[1]).evaluate(rows).rows, "
        "c45spark.rankFeatures(rows).feature[0])"
    )
    result = subprocess.run(
        [sys.executable, "-c", program, tmp_path / "model"],
        input=mixed().to_json(),
        env=os.environ | {"JAVA_HOME": "/nowhere", "PATH": ""},
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout.split() == ["400", "x"]
