"""A model that a command trained with --missing heeds those codes in any table."""

import json

import numpy as np
import pandas as pd
import pytest
from support.tables import to_spark

from c45spark import Dataset, Evaluator, load

CODES = {"x": -999.5, "zip": -1, "kind": "unknown", "day": pd.Timestamp("1900-01-02").date()}


@pytest.fixture(scope="module")
def coded():
    """Each column's code marks rows that are unlike its lowest values."""
    random = np.random.default_rng(0)
    steps, is_coded = random.integers(1, 5, (400, 4)), random.random((400, 4)) < 0.2
    rows = pd.DataFrame(
        {
            "x": steps[:, 0] / 2,
            "zip": steps[:, 1],
            "kind": [f"kind{step}" for step in steps[:, 2]],
            "day": [pd.Timestamp(2026, 1, 12 + step).date() for step in steps[:, 3]],
        }
    )
    rows["label"] = np.where(((steps > 3) | is_coded).sum(axis=1) > 1, "bad", "ok")
    rows.loc[:9, "label"] = "unknown"
    for column, (name, code) in enumerate(CODES.items()):
        rows.loc[is_coded[:, column], name] = code
    return rows


@pytest.fixture
def blank(coded):
    return coded.mask(coded.isin([*CODES.values()]))


@pytest.fixture
def model(run, coded, tmp_path):
    days = [f"{day:%d.%m.%Y}" for day in coded.day]
    coded.assign(day=days).to_csv(tmp_path / "rows.csv", index=False)
    flags = "--missing=-999.50,-1,unknown,02.01.1900 --categorical-cols zip --missing-rule learned"
    run(f"train --input @rows.csv --model @model {flags}")
    model = load(tmp_path / "model")
    assert model.importances().all()
    return model


def test_scoring_and_measuring_take_a_code_for_a_gap(model, coded, blank):
    np.testing.assert_array_equal(model.predictProba(coded), model.predictProba(blank))
    assert model.evaluate(coded).toDict() == model.evaluate(blank).toDict()
    assert Evaluator().evaluate(model.transform(coded)) == model.evaluate(blank).accuracy
    assert model.drift(coded).psi.max() < 1e-9
    assert model.compare(model, coded).moves.equals(model.compare(model, blank).moves)


def test_edits_take_a_code_for_a_gap_and_keep_it(model, coded):
    with Dataset(coded, categoricalCols=["zip"]) as dataset:
        for table in (coded, dataset):
            for edited in (model.refit(table), model.prune(node=0).grow(table)):
                assert edited.toText() == model.toText()
                np.testing.assert_allclose(edited.predictProba(coded), model.predictProba(coded))


def test_spark_takes_a_code_for_a_gap(spark, model, coded, blank):
    scored = model.transform(to_spark(spark, coded).coalesce(1)).collect()
    np.testing.assert_allclose([row.probability for row in scored], model.predictProba(blank))
    assert [row.labelIndex is None for row in scored] == blank.label.isna().tolist()


def test_a_code_is_found_among_32_bit_floats(run, tmp_path):
    rows = pd.DataFrame(
        {"x": [-99_999_999] * 10 + [1, 2] * 10, "label": ["a"] * 10 + ["b", "a"] * 10}
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @model --missing=-99999999 --missing-rule learned")
    predicted = load(tmp_path / "model").predict(rows.astype({"x": "float32"}))
    assert predicted.tolist() == rows.label.tolist()


def test_a_question_mark_in_the_training_file_is_a_code_too(run, tmp_path):
    rows = pd.DataFrame({"kind": ["?"] * 10 + ["p", "q", "q"] * 10})
    rows["label"] = np.where(rows.kind == "q", "good", "bad")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @model --algorithm compact")
    assert load(tmp_path / "model").predict(rows).tolist() == rows.label.tolist()


def test_predict_writes_the_codes_as_they_came(run, model, coded, blank, tmp_path):
    run("predict --model @model --input @rows.csv --output @scored")
    scored, names = pd.read_parquet(tmp_path / "scored"), ["x", "zip", "kind"]
    assert scored[names].to_numpy().tolist() == coded[names].to_numpy().tolist()
    assert scored.predictedLabel.tolist() == model.predict(blank).tolist()


def test_each_compared_model_has_its_own_codes(run, model, coded, tmp_path):
    run("train --input @rows.csv --model @plain --feature-cols x,zip,kind --missing-rule learned")
    expected = model.compare(load(tmp_path / "plain"), coded).toDict()["changed"]
    for models in ("--model @model --against @plain", "--model @plain --against @model"):
        found = json.loads(run(f"compare {models} --input @rows.csv --json").out)
        assert found["changed"] == expected


def test_compare_asks_for_a_century_on_which_its_models_differ(run, tmp_path):
    rows = pd.DataFrame({"born": ["04/18/39", "04/18/45"] * 10, "label": ["a", "b"] * 10})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for first in (1900, 2000):
        run(f"train --input @rows.csv --model @from{first} --first-year born={first}")
    line = "compare --model @from1900 --against @from2000 --input @rows.csv"
    assert "--first-year born=1900" in run(line, status=2).err
    assert "50.0%" in run(f"{line} --first-year born=1900").out
