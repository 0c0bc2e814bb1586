"""The gates of predict, and the layout of what it writes."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support.feeds import month
from support.processes import ROOT
from support.tables import ODD_VALUES

from c45spark import C45Classifier
from c45spark._commands.writing import _is_on_one_path


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "model"
    model = C45Classifier(minInstancesPerNode=150).fit(month(0, 20_000))
    assert model.importances()[["income", "region", "age"]].gt(0).tolist() == [True, True, False]
    model.save(path)
    return path


@pytest.fixture
def predict(run, saved, tmp_path):
    def predict_on(rows, flags="", status=0):
        rows.to_parquet(tmp_path / "new.parquet", coerce_timestamps="us")
        target = "" if "--output-table" in flags or "--output " in flags else "--output @out"
        line = f"predict --model {saved} --input @new.parquet {target} --overwrite {flags}"
        return run(line, status=status).err

    return predict_on


@pytest.mark.parametrize(
    ("rows", "cause", "gate"),
    [
        (month(1)[:0], "it is empty", "min_rows=0"),
        (month(1).assign(income=np.nan), "'income' is 100% missing", "max_missing=1"),
        (month(1).assign(region="R7"), "'region' is 100% unseen", "max_unseen=1"),
        (month(1).eval("income = income * 12"), "about 12 times", "max_psi=100"),
    ],
)
def test_a_broken_input_replaces_nothing(predict, engine, tmp_path, rows, cause, gate):
    predict(month(1, 100))
    refusal = predict(rows, status=2)
    assert cause in refusal
    assert f"--gate {gate}" in refusal
    assert len(pd.read_parquet(tmp_path / "out")) == 100
    predict(rows, f"--gate {gate}")
    assert len(pd.read_parquet(tmp_path / "out")) == len(rows)


@pytest.mark.parametrize(
    "rows",
    [
        month(1).assign(age=np.nan),
        month(1).eval("income = income * 1.5"),
        month(1).query("income > 6000"),
        month(1).query("region == 'west'"),
        month(1).assign(income=month(1).income.mask(np.arange(2000) % 5 < 2)),
    ],
)
def test_an_ordinary_input_passes(predict, rows):
    assert "warning" not in predict(rows)


def test_a_small_input_is_exempt_from_shares(predict):
    assert "100% missing" in predict(month(1, 5).assign(income=np.nan), "--gate max_psi=0.1")
    assert "below min_rows" in predict(month(1, 5), "--gate min_rows=6", status=2)


def test_gates_of_ones_own_and_drift(run, predict, engine, saved, tmp_path):
    (tmp_path / "job.toml").write_text("[gates]\nmin_auc = 1\n[predict_gates]\nmax_psi = 0.25\n")
    predict(month(1).drop(columns="label"), "--config @job.toml")
    shifted = month(1).eval("income = income * 1.5")
    assert "the PSI of 'income' is 0." in predict(shifted, "--config @job.toml", status=2)
    worst = json.loads(run(f"drift --model {saved} --input @new.parquet --json").out)[0]
    assert (worst["feature"], worst["psi"] > 0.25) == ("income", True)
    assert "Did you mean max_missing" in predict(shifted, "--gate max_mising=0", status=2)


def test_a_model_with_no_profile_is_guarded_too(run, tmp_path):
    folder = ROOT / "tests" / "fixtures" / "format-1"
    rows = pd.DataFrame(json.loads((folder / "expected.json").read_text())["rows"])
    pd.concat([rows] * 50).assign(x=np.nan).to_parquet(tmp_path / "new.parquet", index=False)
    line = f"predict --model {folder}/tree --input @new.parquet --output @out"
    assert "'x' is 100% missing" in run(line, status=2).err


def test_every_row_from_a_store_names_its_version(run, retrain, engine, tmp_path):
    first, second = (retrain(month(0, 400), name)["version"] for name in "ab")
    for model, version in [("@store", second), (f"@store/versions/{first}", first)]:
        run(f"predict --model {model} --input @rows.parquet --output @out --overwrite")
        assert set(pd.read_parquet(tmp_path / "out").modelVersion) == {version}
    again = "predict --model @store --input @out --output @again"
    assert "gains an underscore" in run(again).err
    scored = pd.read_parquet(tmp_path / "again")
    assert (set(scored.modelVersion), set(scored.modelVersion_)) == ({first}, {second})
    run(f"{again} --keep-cols AGE,label --overwrite")
    assert list(pd.read_parquet(tmp_path / "again")) == [
        *("age", "label", "prediction", "predictedLabel"),
        *("probability_bad", "probability_good", "modelVersion"),
    ]


def test_an_overwrite_replaces_only_its_own_partitions(predict, engine, tmp_path):
    flags = "--partition-by year,Month --keep-cols age"
    predict(month(1, 90).assign(year=2026, month=[1, 2, 3] * 30), flags)
    (tmp_path / "out" / "year=2026" / "month=1" / "notes.txt").touch()
    predict(month(2, 20).assign(year=2026, month=[3, 4] * 10), flags)
    rows = month(2, 8).assign(year=2026, month=[4, 1] * 4)
    assert "notes.txt" in predict(rows, flags, status=2)
    assert "by year,month" in predict(rows, "--partition-by month", status=2)
    assert "as parquet" in predict(rows, f"{flags} --output-format orc", status=2)
    assert "in partitions" in predict(rows, status=2)
    (tmp_path / "out" / "year=2026" / "month=1" / "notes.txt").unlink()
    written = pd.read_parquet(tmp_path / "out")
    assert written.groupby("month", observed=True).size().to_dict() == {1: 30, 2: 30, 3: 10, 4: 10}
    assert "income" not in written
    names = {path.name for path in (tmp_path / "out").iterdir()}
    assert names == {"_SUCCESS", "_c45spark", "year=2026"}


def test_too_many_partitions_are_refused(predict, engine, tmp_path):
    assert "1,000 folders" in predict(month(1), "--partition-by income", status=2)
    assert list((tmp_path / "out").rglob("*")) == []


@pytest.mark.integration
def test_both_engines_name_partitions_alike(spark, predict, tmp_path):
    texts = [*ODD_VALUES, "../up", "=1+1", "", None]
    rows = month(1, len(texts)).assign(
        text=texts,
        number=np.resize([1.0, 1e7, 0.25], len(texts)),
        time=pd.date_range("2026-03-29", periods=len(texts), freq="1500500ms", tz="UTC"),
        flag=True,
    )
    found = []
    for engine in ("local", "spark"):
        predict(rows, f"--partition-by text,number,time,flag --output @out.csv --engine {engine}")
        parts = (tmp_path / "out.csv").rglob("part-*")
        found.append({path.parent: path.read_text().count("\n") for path in parts})
        shutil.rmtree(tmp_path / "out.csv")
    assert found[0] == found[1]
    assert len(found[0]) == len(texts)


@pytest.mark.integration
def test_a_catalog_table_keeps_its_other_partitions(spark, predict):
    flags = "--output-table by_month --partition-by month"
    predict(month(1, 60).assign(month=[1, 2] * 30), flags)
    predict(month(2, 10).assign(month=[2, 3] * 5), flags)
    rows = month(2, 10).assign(month=1)
    assert "partitioned by month" in predict(rows, "--output-table by_month", status=2)
    assert "differ in the column" in predict(rows, f"{flags} --keep-cols age", status=2)
    counts = spark.table("by_month").groupBy("month").count().collect()
    assert dict(map(tuple, counts)) == {1: 30, 2: 5, 3: 5}
    spark.sql("DROP TABLE by_month")


@pytest.mark.parametrize(
    ("output", "source", "overlaps"),
    [
        ("file:/lake/t", "/lake/t", True),
        ("file:/lake/t", "file:///lake/t/day=1", True),
        ("hdfs://main/lake/t", "hdfs:///lake/*", True),
        ("hdfs://main/home/me/lake/t", "../lake/t/", True),
        ("s3a://lake/t", "s3://lake", True),
        ("hdfs://main/lake/t", "file:/lake/t", False),
        ("s3a://lake/t", "s3a://other/t", False),
        ("file:/lake/t", "lake/u", False),
    ],
)
def test_an_input_is_known_however_spark_connect_spells_it(output, source, overlaps):
    assert _is_on_one_path(output, source) == overlaps
