import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.feeds import held_out_by
from support.processes import ROOT
from support.tables import ODD_VALUES, mixed, to_spark

from c45spark import load
from c45spark._commands.job import needs_spark, prefers_spark
from c45spark._files.engines.local import LocalEngine
from c45spark._retraining.holdout import SCHEME, Holdout

WITHOUT_JAVA = os.environ | {"JAVA_HOME": "/nowhere"}


@pytest.fixture(autouse=True)
def rows(tmp_path):
    rows = mixed().assign(
        note=np.resize([*ODD_VALUES, "=1+1"], 400),
        seen=pd.date_range("2024-03-01", periods=400, freq="7h"),
        ok=np.resize([True, False, None], 400),
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)


@pytest.mark.integration
def test_both_engines_save_the_same_model(spark, run, tmp_path):
    printed = [
        run(f"train --input @rows.csv --model @{name} --engine {name} --pruning none").out
        for name in ("local", "spark")
    ]
    assert printed[0].partition("Saved")[0] == printed[1].partition("Saved")[0]
    assert load(tmp_path / "local").toJSON() == load(tmp_path / "spark").toJSON()


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["csv", "parquet", "json", "orc"])
def test_both_engines_write_the_same_predictions(spark, run, tmp_path, kind):
    run("train --input @rows.csv --model @model --engine local --algorithm compact")
    found = []
    for name in ("spark", "local"):  # Each replaces the other's output.
        run(
            f"predict --input @rows.csv --model @model --engine {name} --output @out.{kind} "
            "--overwrite --leaf-col leaf --reasons-col why --contributions-col parts"
        )
        options = {"header": True, "inferSchema": True, "multiLine": True, "escape": '"'}
        table = spark.read.load(
            str(tmp_path / f"out.{kind}"), kind, **options if kind == "csv" else {}
        )
        if kind == "csv":  # Java and Python spell small numbers differently.
            table = table.selectExpr("*", "from_json(parts, 'map<string, double>') as map").drop(
                "parts"
            )
        found.append((table.dtypes, table.collect()))
        assert {"_SUCCESS", "_c45spark"} < set(os.listdir(tmp_path / f"out.{kind}"))
    assert found[0] == found[1]


def test_keys_beyond_doubles_are_drawn_apart():
    table = pa.table({"key": range(2**60, 2**60 + 100)})
    assert 10 < len(held_out_by(Holdout(["key"], 0.3, True, SCHEME), table, "key")) < 50


@pytest.mark.parametrize("scheme", [2, SCHEME])
def test_both_engines_hold_out_the_same_rows(spark, tmp_path, scheme):
    numbers = [0.0, -0.0, None, np.nan, np.inf, 0.1, 1e-5, 12345678.0, 1e7, -3.0, 2.0**60, 1e15]
    table = pa.table(
        {
            "id": range(600),
            "long": range(2**53 - 100, 2**53 + 500),
            "number": numbers * 50,
            "text": [*ODD_VALUES, None] * 60,
            "flag": [True, False, None] * 200,
            "day": pa.array(range(600), pa.int32()).cast(pa.date32()),
            "moment": pa.array(range(0, 600 * 10**13, 10**13), pa.timestamp("us", "UTC")),
        }
    )
    pq.write_table(table, tmp_path / "keys.parquet")
    holdout = Holdout(table.column_names, 0.3, True, scheme)
    on_spark = held_out_by(holdout, spark.read.parquet(str(tmp_path / "keys.parquet")), "id")
    locally = held_out_by(holdout, table, "id")
    assert locally["id"].to_pylist() == [row.id for row in on_spark.select("id").collect()]


@pytest.mark.integration
def test_both_engines_hold_out_the_same_copies_of_common_rows(spark):
    rows = mixed(900, missing=0)[["colour", "size", "weight", "label"]]
    holdout = Holdout(["colour", "size"], 0.3, False, SCHEME, parts_copies=True)
    locally = held_out_by(holdout, pa.table(rows), "label", weight="weight").to_pandas()
    on_spark = held_out_by(holdout, to_spark(spark, rows), "label", weight="weight").collect()
    assert sorted(map(tuple, on_spark)) == sorted(locally.itertuples(index=False, name=None))
    assert 220 < len(locally) < 320
    assert len(locally.groupby(["colour", "size"])) == 8


@pytest.mark.integration
def test_with_no_java_auto_is_local_and_spark_says_what_it_lacks(tmp_path):
    def command(*flags):
        line = [
            sys.executable,
            "-m",
            "c45spark",
            "rank",
            "--json",
            "--input",
            tmp_path / "rows.csv",
        ]
        return subprocess.run([*line, *flags], env=WITHOUT_JAVA, capture_output=True, text=True)

    chosen, refused = command(), command("--engine", "spark")
    assert json.loads(chosen.stdout)[0]["feature"] == "x"
    assert chosen.stderr.startswith("c45spark: using the local engine")
    [line] = refused.stderr.splitlines()
    assert (refused.returncode, "Java 17" in line) == (2, True)


@pytest.mark.integration
@pytest.mark.parametrize(("settings", "jobs"), [(WITHOUT_JAVA, 1), (os.environ, 2)])
def test_the_demo_works_with_and_without_java(settings, jobs):
    printed = subprocess.check_output([ROOT / "scripts" / "demo"], env=settings, text=True)
    assert printed.count("Wrote predictions") == jobs


def test_the_case_of_a_header_does_not_matter(engine, run, tmp_path):
    rows = pd.read_csv(tmp_path / "rows.csv")
    rows.rename(columns=str.upper).to_csv(tmp_path / "upper.csv", index=False)
    run("train --input @rows.csv --model @lower --exclude-cols note --weight-col weight")
    run("train --input @upper.csv --model @upper --exclude-cols note --weight-col weight")
    scores = {
        run(f"evaluate --input @{table}.csv --model @{model} --json").out.lower()
        for table in ("rows", "upper")
        for model in ("lower", "upper")
    }
    assert len(scores) == 1
    run("predict --input @upper.csv --model @lower --output @out")
    for table in ("rows", "upper"):
        run(f"retrain --input @{table}.csv --store @store --run-id {table}")


@pytest.mark.integration
def test_results_are_utf8_in_any_locale(run, tmp_path):
    (tmp_path / "towns.csv").write_text("town,label\n" + "Köln,a\n北京,b\n" * 5, "utf-8")
    run("train --input @towns.csv --model @model")
    in_ascii = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    line = [sys.executable, "-m", "c45spark", "show", "--model", tmp_path / "model"]
    assert "town = 北京: b" in subprocess.check_output(line, env=in_ascii, encoding="utf-8")


def test_what_asks_for_spark(run):
    assert needs_spark({"input": "s3a://bucket/rows.csv"}) == "the path in --input"
    assert needs_spark({"options": {"header": "false"}}) is None
    assert prefers_spark(LocalEngine(), {"spark": {"spark.driver.memory": "1g"}}) == "--conf"
    assert "which --table needs" in run("train --table rows --model @model", status=2).err


def test_a_file_too_large_for_memory_is_refused_before_it_is_read(run, tmp_path):
    os.truncate(tmp_path / "rows.csv", 10**12)  # The file is sparse, and takes no room.
    said = run("train --input @rows.csv --model @model", status=2).err
    os.truncate(tmp_path / "rows.csv", 0)
    assert "needs about 5,000.0 GB" in said
