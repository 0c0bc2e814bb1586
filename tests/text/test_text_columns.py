"""Text in a table is read as the command reads it in a file."""

import json
import warnings
from datetime import date

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed, to_spark

from c45spark import (
    C45Classifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Evaluator,
    InputError,
    Store,
    load,
)
from c45spark._backends.local import LocalBackend


def clean(rows=400, seed=0):
    random = np.random.default_rng(seed)
    days = pd.Timestamp("1995-01-01") + pd.to_timedelta(random.integers(0, 4000, rows), "D")
    table = pd.DataFrame(
        {
            "amount": random.integers(0, 300_000, rows) / 100,
            "born": days.date,
            "count": pd.array(random.integers(0, 30, rows), "Int64"),
        }
    )
    score = (table.amount > 1200).astype(int) + (days.year > 2000) + (table["count"] > 20)
    table.loc[::50, "count"] = None
    return table.assign(label=np.where(score >= 2, "yes", "no"))


def written(table):
    return table.assign(
        amount=table.amount.map("${:,.2f}".format),
        born=table.born.map("{:%d/%m/%y}".format),
        count=table["count"].astype(str).where(table["count"].notna(), "?"),
    )


@pytest.fixture(scope="module")
def expected():
    model = C45Classifier().fit(clean())
    assert (model.featureImportances.toArray() > 0).all()
    return model


def kinds(model):
    return {each["name"]: each["kind"] for each in json.loads(model.toJSON())["features"]}


@pytest.mark.parametrize("params", [{}, {"maxCategories": 50, "numPartitions": 3}])
def test_text_gives_the_tree_of_its_values(expected, params, tmp_path):
    C45Classifier(**params).fit(written(clean())).save(tmp_path)
    model, later = load(tmp_path), clean(seed=1)
    assert model.toText() == expected.toText()
    for scorer in (model, expected):
        rows = written(later) if scorer is model else later.astype({"born": str, "amount": str})
        np.testing.assert_array_equal(scorer.predictProba(rows), expected.predictProba(later))
    np.testing.assert_array_equal(model.predictProba(later), expected.predictProba(later))
    assert model.refit(written(later)).toText() == expected.refit(later).toText()
    assert model.grow(written(later)).toText() == expected.grow(later).toText()


def test_a_file_and_a_table_score_each_others_models(run, engine, expected, tmp_path):
    rows, later = written(clean()), written(clean(seed=1))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows.to_parquet(tmp_path / "rows.parquet")
    early_days = later[later.born.str[:2] <= "12"]  # They leave the order open.
    early_days.to_csv(tmp_path / "later.csv", index=False)
    accuracy = expected.evaluate(clean(seed=1).loc[early_days.index]).accuracy
    for name in ("rows.csv", "rows.parquet"):
        run(f"train --input @{name} --model @m --overwrite")
        model = load(tmp_path / "m")
        assert model.toText() == expected.toText()
        assert model.evaluate(early_days).accuracy == accuracy
        figures = json.loads(run("evaluate --input @later.csv --model @m --json").out)
        assert figures["accuracy"] == accuracy


@pytest.mark.integration
def test_spark_reads_text_alike(spark, expected):
    rows, later = to_spark(spark, written(clean())), clean(seed=1)
    model = C45Classifier(maxCategories=50).fit(rows)
    assert model.toText() == expected.toText()
    scored = model.transform(to_spark(spark, written(later))).toPandas()
    assert scored.predictedLabel.tolist() == expected.predict(later).tolist()
    assert scored.amount.tolist() == written(later).amount.tolist()
    assert model.evaluate(rows).accuracy == expected.evaluate(clean()).accuracy


def test_objects_of_several_types_are_read_as_their_text(expected):
    rows = clean()
    rows["count"] = rows["count"].astype(object).fillna("?")
    assert C45Classifier().fit(rows).toText() == expected.toText()
    codes = pd.DataFrame({"family": [135, "136A", 137] * 9, "label": [0, 1, 1] * 9})
    model = C45Classifier().fit(codes)
    assert [model.predict(row) for row in codes.to_dict("records")] == codes.label.tolist()
    assert model.predict(pd.DataFrame({"family": [137, 135]})).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("values", "params", "kind"),
    [
        (["1", "2", ".", "*"], {}, "number"),
        (["1987 Jan", "1987 Feb", "1988 Mar"], {}, "date"),
        (["1", "2", "3"], {"categoricalCols": ["n"]}, "text"),
        (["1", "2", "3"], {"orderedCols": {"n": ["3", "1", "2"]}}, "text"),
        (["01", "2", "3"], {}, "text"),
        (["1", "2", "3+"], {}, "text"),
        ([*map(str, range(100, 140)), "136A"], {}, "text"),
        (
            [
                f"{number} {name}"
                for number in (1, 2, 3)
                for name in ("Elm", "Oak", "Ash", "Fir", "Yew")
            ],
            {},
            "text",
        ),
        (["true", "false", "true"], {}, "text"),
    ],
)
def test_what_a_column_is_taken_for(values, params, kind, run, tmp_path):
    rows = pd.DataFrame({"n": values * 4, "label": ["a", "b"] * 2 * len(values)})
    assert kinds(C45Classifier(**params).fit(rows)) == {"n": kind}
    if not (params or "true" in values):
        rows.to_csv(tmp_path / "rows.csv", index=False)
        run("train --input @rows.csv --model @m")
        assert kinds(load(tmp_path / "m")) == {"n": kind}


def test_what_the_command_keeps_as_text_stays_text(run, engine, tmp_path):
    pd.DataFrame({"n": [1, 2, 3] * 9, "label": list("aba") * 9}).to_csv(
        tmp_path / "r.csv", index=False
    )
    run("train --input @r.csv --model @m --text-cols n")
    assert kinds(load(tmp_path / "m")) == {"n": "text"}
    run("retrain --input @r.csv --store @store --text-cols n --run-id a")
    assert kinds(load(tmp_path / "store")) == {"n": "text"}


@pytest.mark.parametrize(
    ("values", "fault"),
    [
        ([*map(str, range(40)), "soon"], "also texts such as 'soon'"),
        (["01/02/2024", "03/04/2024"], "the day or the month"),
        (["1,234", "2,345"], "decimals or thousands"),
    ],
)
def test_an_ambiguous_column_is_refused_only_if_it_is_used(values, fault):
    rows = pd.DataFrame({"n": values * 2, "x": 0.5, "label": ["a", "b"] * len(values)})
    with pytest.raises(InputError, match=f"{fault}.*categoricalCols"):
        C45Classifier().fit(rows)
    assert C45Classifier(excludeCols=["n"]).fit(rows).featureNames == ["x"]
    assert C45Classifier(categoricalCols=["n"]).fit(rows).featureNames == ["n", "x"]


def test_a_stray_word_in_a_tested_column_is_named(expected):
    with pytest.raises(InputError, match="'amount' must hold a number, but has '1,200'"):
        expected.predict(clean().assign(amount="1,200"))


def test_a_table_with_no_such_column_is_read_once(monkeypatch):
    reads, read = [], LocalBackend.read
    monkeypatch.setattr(LocalBackend, "read", lambda *given: reads.append(1) or read(*given))
    number = np.arange(300)
    rows = pd.DataFrame({"band": ["18-24", "25-34", "65+"] * 100, "label": number % 3 == 0})
    rows = rows.assign(
        zip=[f"{each % 20:05}" for each in number], key=[f"{each:x}f-9" for each in number]
    )
    C45Classifier(maxCategories=100).fit(rows)
    assert len(reads) == 1


def test_a_label_a_weight_and_a_time_may_be_text(request, engine, tmp_path):
    rows = clean().drop(columns="label").assign(weight=[1.5, 2.5] * 200)
    texts = written(rows).astype({"weight": str})
    if engine == "spark":
        texts = to_spark(request.getfixturevalue("spark"), texts)
    learner = CompactTreeRegressor(labelCol="amount", weightCol="weight", timeCol="born")
    model, expected = learner.fit(texts), learner.fit(rows)
    assert model.toText() == expected.toText()
    assert model.evaluate(texts).rmse == pytest.approx(expected.evaluate(rows).rmse)
    reports = [
        Store(tmp_path / name).retrain(learner, own, runId="a").report
        for name, own in (("texts", texts), ("values", rows))
    ]
    assert reports[0]["holdout"] == reports[1]["holdout"]
    assert reports[0]["heldOutRows"] == reports[1]["heldOutRows"] == pytest.approx(80, abs=2)


def test_a_store_compares_models_on_text(tmp_path):
    store = Store(tmp_path)
    store.retrain(CompactTreeClassifier(), written(clean(2000)), runId="a")
    report = store.retrain(None, written(clean(2000, 1)), runId="b").report
    assert report["metrics"]["current"]["accuracy"] > 0.95
    assert not report["held"]


def test_rare_and_padded_spellings_in_training_are_the_usual_ones(run, tmp_path):
    rows = pd.DataFrame({"side": ["south", "north"] * 30, "label": ["yes", "no"] * 30})
    typed = rows.copy()
    typed.loc[0, "side"], typed.loc[1:20:2, "side"], typed.loc[2, "label"] = (
        "South",
        "north ",
        "Yes",
    )
    typed.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m")
    with warnings.catch_warnings(action="error"):
        model = C45Classifier(handleInvalid="keep").fit(typed)
        assert model.predict(typed).tolist() == rows.label.tolist()
    assert model.toText() == load(tmp_path / "m").toText() == C45Classifier().fit(rows).toText()
    exact = C45Classifier(categoricalCols=["side"]).fit(typed)
    assert len(json.loads(exact.toJSON())["features"][0]["categories"]) == 4


def test_two_digit_years_keep_their_century():
    born = [date(year, 6, 15) for year in range(1930, 1999)]
    rows = pd.DataFrame({"born": [f"{day:%m/%d/%y}" for day in born]})
    model = C45Classifier().fit(rows.assign(label=[day.year <= 1940 for day in born]))
    assert "born <= 1940-06-15" in model.toText()


def test_gaps_in_text_are_those_of_a_file(run, engine, request, tmp_path):
    rows = mixed(missing=0).drop(columns="weight").astype(str)
    rows.loc[::7, "colour"], rows.loc[::11, "label"] = " ?", "?"
    rows.loc[::5, "x"], rows.loc[::9, "size"] = "NA", "NA"
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m --missing-rule learned")
    table = to_spark(request.getfixturevalue("spark"), rows) if engine == "spark" else rows
    model, from_file = C45Classifier(missing="learned").fit(table), load(tmp_path / "m")
    assert (model.toText(), model.classes) == (from_file.toText(), ["low", "mid", "top"])
    with_nulls = rows.replace({" ?": None, "NA": None})
    np.testing.assert_array_equal(model.predictProba(rows), from_file.predictProba(with_nulls))


def test_a_row_with_a_gap_in_text_keeps_its_side_of_the_hold_out(tmp_path):
    rows = mixed(2000).fillna({"colour": "?"})
    first, second = (Store(tmp_path).retrain(None, rows, runId=name).report for name in "ab")
    assert first["heldOutRows"] == second["heldOutRows"]
    assert second["metrics"]["current"] == first["metrics"]["candidate"]


def test_a_table_of_nothing_but_text_can_be_measured(run, engine, request, tmp_path):
    rows = pd.DataFrame({"code": [1, 2, 3] * 20, "flag": [True, False] * 30})
    rows = rows.assign(clock=[f"{row % 24}:30" for row in range(60)])
    rows = rows.assign(label=((rows.code > 1) & rows.flag | (rows.index % 24 > 20)).astype(int))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m --categorical-cols code --algorithm id3")
    model, texts = load(tmp_path / "m"), rows.astype(str)
    texts.loc[0, "label"] = "?"
    table = to_spark(request.getfixturevalue("spark"), texts) if engine == "spark" else texts
    assert (model.evaluate(table).rows, model.evaluate(table).accuracy) == (59, 1)
    assert Evaluator().evaluate(model.transform(table)) == 1
    with pytest.raises(InputError, match="'flag' was boolean in training, but has 'maybe'"):
        model.predict(texts.assign(flag="maybe"))


def test_measurements_in_text_are_no_classes():
    with pytest.raises(InputError, match="looks continuous"):
        C45Classifier(labelCol="amount").fit(clean().astype({"amount": str}))
