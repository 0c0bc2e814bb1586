"""No row, class or value is lost or misread in silence."""

import json
import re
import sys
import time
import warnings
from datetime import UTC, date, datetime
from subprocess import run as run_process

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import tzlocal
from pyarrow import orc
from support.tables import written_csv

from c45spark import InputError, load


def csv_of(header, rows):
    return "".join(f"{line}\n" for line in [header, *rows])


def accuracy(run, name):
    return json.loads(run(f"evaluate --model @m --input @{name} --json").out)["accuracy"]


def skipped(read, content, name="rows.csv", **options):
    """The rows that are read, and how many are said to be skipped."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        rows = read(content, name, **options)[1]
    counts = re.findall(r"Skipped (\d+) row", " ".join(str(each.message) for each in said))
    return len(rows), sum(map(int, counts))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b,label\n1,2,x\n,,\n\n , ,\n3,4,y\n,,\n", (2, 3)),
        ('a,b,label\n1,2,x\n"","",""\n,\n  \n3,4,y\n', (2, 2)),
        ('a,b,label\n1, 2, "x"\n,,\n,\n\n3, 4, "y"\n', (2, 2)),
        ("a\tb\tlabel\n1\t2\tx\n\t\t\n\n\t\n3\t4\ty\n", (2, 2)),
        ('a\tb\tlabel\n1\t2\t"x\nz"\n\t\t\n\n3\t4\ty\n', (2, 1)),
        ('label\nx\n""\n\ny\n', (2, 2)),
        ("Loans,,\n,,\na,b,label\n1,2,x\n\n3,4,y\n", (2, 0)),
        ("Loans,,\na,b,label\n1,2,x\nLoans,,\n3,4,y\n", (2, 1)),
    ],
)
def test_skipped_rows_are_counted(read, content, expected):
    assert skipped(read, content) == expected


def test_a_workbooks_empty_rows_are_counted_and_jsons_are_kept(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (["Loans"], [], ["a", "b", "label"], [1, 2, "x"], [], [], [3, 4, "y"], [" "]):
        book.active.append(row)
    book.save(tmp_path / "rows.xlsx")
    assert skipped(read, {}, "rows.xlsx") == (2, 2)
    assert skipped(read, '{"a": 1}\n{}\n{"a": null}\n', "rows.jsonl") == (3, 0)


def test_a_ragged_row_is_found_after_many_skipped_ones(read):
    content = csv_of("a,b,label", ["1,2,x"] * 300 + ["# note"] * 1500 + ["3,y"])
    with pytest.raises(InputError, match="Line 1,802 of"):
        read(content, skip_starting=["#"])


def test_predict_says_how_many_rows_it_left_out(run, engine, tmp_path):
    (tmp_path / "r.csv").write_text(csv_of("n,label", ["1,x", ",", "2,y"] * 4))
    run("train --input @r.csv --model @m")
    assert "Skipped 4 rows" in run("predict --input @r.csv --model @m --output @out").err


def test_none_among_numbers_leaves_a_class_and_a_category(run, engine, tmp_path):
    rows = ["1,None,None", "2,Low,Mild", "3,High,Severe"] * 5 + ["None,None,None"]
    (tmp_path / "r.csv").write_text(csv_of("n,risk,label", rows))
    run("train --input @r.csv --model @m")
    model = load(tmp_path / "m")
    assert model.classes == ["Mild", "None", "Severe"]
    assert [each.missing_rate for each in model._fitted.schema.features] == [1 / 16, 0]
    assert accuracy(run, "r.csv") == 1
    run("train --input @r.csv --model @m --missing None --overwrite")
    assert load(tmp_path / "m").classes == ["Mild", "Severe"]


@pytest.mark.parametrize(("gap", "expected"), [("", "NA"), ("NA", None)])
def test_na_is_a_value_unless_it_is_the_usual_gap(read, gap, expected):
    rows = read(csv_of("n,label", ["1,NA", f"{gap},EU", f"{gap},EU", "NA,EU"]))[1]
    assert rows[0] == (1, expected)


def test_guarded_text_is_named_and_read_back(run, engine, tmp_path):
    rows = ["-a,x,-ve", "=b,x,+ve", "'-c,x,-ve", "-gap,x,-ve"] * 5
    (tmp_path / "r.csv").write_text(csv_of("@kind,other,label", rows))
    run("train --input @r.csv --model @m --missing=-gap")
    said = run("predict --model @m --input @r.csv --output @out.csv").err
    for place in ("the class '-ve'", "the name '@kind'", "cells of '@kind'", "--raw-csv"):
        assert place in said
    assert "'other'" not in said
    reports = (run(f"evaluate --model @m --input @{name} --json") for name in ("r.csv", "out.csv"))
    assert next(reports).out == next(reports).out
    line = "predict --model @m --input @out.csv --output @raw.csv --raw-csv"
    assert "warning" not in run(line, "--keep-cols", "@kind").err
    scored = written_csv(tmp_path / "raw.csv")[:3]
    assert scored["@kind"].tolist() == ["-a", "=b", "'-c"]
    assert scored.predictedLabel.tolist() == ["-ve", "+ve", "-ve"]


def born(years, layout="%m/%d/%y"):
    return [f"{date(year, 1, 15):{layout}},{'old' if year < 1960 else 'young'}" for year in years]


@pytest.mark.parametrize(
    "years",
    [
        range(1930, 1999),
        range(1935, 2011),
        range(1950, 2025),
        range(1995, 2056),
        range(2024, 2046),
        [1945, 1960, 1998, 2010],
        [1955, 1990, 2020],
    ],
)
def test_years_of_two_digits_keep_their_order(read, years):
    assert [row[0].year for row in read(csv_of("born,label", born(years)))[1]] == list(years)


@pytest.mark.parametrize("years", [range(1922, 2021), range(2024, 2056)])
def test_an_open_century_is_refused_until_it_is_named(read, years):
    content = csv_of("Born,label", born(years))
    with pytest.raises(InputError, match=r"century is ambiguous.*--first-year Born="):
        read(content)
    rows = read(content, first_year={"Born": str(years[0])})[1]
    assert [row[0].year for row in rows] == list(years)


def test_arff_years_of_two_digits(read):
    header = "@attribute born date MM/dd/yy\n@attribute label {old,young}\n@data"
    rows = read(csv_of(header, born(range(1930, 1999))), "r.arff")[1]
    assert [row[0].year for row in rows] == list(range(1930, 1999))


@pytest.mark.parametrize("layout", ["%m/%d/%y", "%Y-%m-%d"])
def test_scoring_reads_a_year_as_training_did(run, read, tmp_path, layout):
    (tmp_path / "r.csv").write_text(csv_of("born,label", born(range(1930, 1999), layout)))
    run("train --input @r.csv --model @m")
    model = load(tmp_path / "m")
    for year in (1928, 1935, 2003):
        assert read(csv_of("born,label", born([year])), model=model)[1][0][0].year == year
    del model._fitted.reading["first_year"]  # As an earlier release saved it.
    rows = read(csv_of("born,label", born(range(1930, 1999))), model=model)[1]
    assert (rows[0][0].year, rows[-1][0].year) == (2030, 1998)


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        ("r.csv", "n,label\n-200.0,x\n-2e2,x\n7,x\n", "-200"),
        ("r.csv", "n,label\n-200,x\n-200.00,x\n7,x\n", "-200.0"),
        ("r.csv", "n;label\n-200,0;x\n-200,00;x\n7,0;x\n", "-200"),
        ("r.csv", "n;label\n-9.999;x\n-9.999,0;x\n7,0;x\n", "-9999"),
        ("r.csv", "n;label\n-99,90;x\n-99,9;x\n7,0;x\n", "-99.9"),
        ("r.csv", "n,label\n-200 kg,x\n-200.0kg,x\n7 kg,x\n", "-200"),
        ("r.csv", "n,label\n-200.0,x\n-200%,x\n7%,x\n", "-200"),
        ("r.jsonl", '{"n": -200}\n{"n": -200}\n{"n": 7}\n', "-2e2"),
        ("r.jsonl", '{"n": -200.0}\n{"n": -2e2}\n{"n": 7}\n', "-200"),
        ("r.arff", "@attribute n real\n@data\n-200.0\n{0 -2e2}\n7\n", "-200"),
        ("r.libsvm", "-200.0 1:1\n-2e2 1:1\n7 1:1\n", "-200"),
    ],
)
def test_a_code_matches_its_number_in_any_spelling(read, name, content, code):
    assert [row[0] for row in read(content, name, missing=[code])[1]] == [None, None, 7]


def test_a_code_in_a_workbook_among_long_fractions_and_in_text(read, tmp_path):
    pd.DataFrame({"n": [-99.125, 7], "label": "x"}).to_excel(tmp_path / "r.xlsx", index=False)
    assert read({}, "r.xlsx", missing=["-99.125"])[1] == [(None, "x"), (7, "x")]
    rows = [f"{row}.12345,x" for row in range(50)] + ["-200.0000,-200.0", "1,-200"]
    assert read(csv_of("n,label", rows), missing=["-200"])[1][-2:] == [(None, "-200.0"), (1, None)]


def test_a_code_is_no_class_and_outlasts_growing_on_parquet(run, engine, tmp_path):
    (tmp_path / "r.csv").write_text(csv_of("n,label", ["1,0", "2,1", "-200.0,1", "3,-200.0"] * 4))
    run("train --input @r.csv --model @m --missing=-200")
    model = load(tmp_path / "m")
    assert list(map(repr, model.classes)) == ["0", "1"]
    assert model._fitted.schema.features[0].missing_rate == 1 / 3
    pd.DataFrame({"n": [1, 2] * 4, "label": [0, 1] * 4}).to_parquet(tmp_path / "r.parquet")
    run("train --input @r.parquet --start-from @m --model @grown")
    assert load(tmp_path / "grown")._fitted.reading["missing"] == ["-200"]


@pytest.fixture
def hours(tmp_path):
    """An ORC file in which either column of times gives the label."""
    times = pd.date_range("2024-07-01", periods=240, freq="h")
    columns = {"clock": times, "moment": times.tz_localize(UTC), "label": times.day % 2}
    orc.write_table(pa.table(columns), tmp_path / "both.orc")
    orc.write_table(pa.table(columns).drop_columns("moment"), tmp_path / "clock.orc")


@pytest.mark.parametrize("feature", ["clock", "moment"])
def test_orc_times_do_not_depend_on_the_machines_zone(run, hours, monkeypatch, feature):
    try:
        for zone in ("UTC", "America/New_York"):
            monkeypatch.setenv("TZ", zone)
            time.tzset()
            tzlocal.reload_localzone()
            if zone == "UTC":
                run(f"train --input @both.orc --model @m --feature-cols {feature} --pruning none")
            assert accuracy(run, "both.orc") == 1
    finally:
        monkeypatch.undo()
        time.tzset()
        tzlocal.reload_localzone()


@pytest.mark.integration
def test_orc_times_on_a_spark_in_another_zone(run, hours, monkeypatch, tmp_path):
    run("train --input @clock.orc --model @m --pruning none")
    monkeypatch.setenv("TZ", "America/New_York")
    line = f"-m c45spark evaluate --model {tmp_path}/m --input {tmp_path}/clock.orc --json"
    done = run_process([sys.executable, *line.split(), "--engine", "spark"], capture_output=True)
    assert json.loads(done.stdout)["accuracy"] == 1


@pytest.mark.integration
def test_orc_times_keep_their_types(spark, read, tmp_path):
    noon = datetime(2024, 7, 1, 12, 0, 0, 5)
    spark.sql(f"SELECT timestamp_ntz'{noon}' AS t").write.orc(str(tmp_path / "sparks"))
    (tmp_path / "arrows" / "day=1").mkdir(parents=True)
    orc.write_table(pa.table({"a.b": [noon, None]}), tmp_path / "arrows" / "day=1" / "r 1.orc")
    assert read({}, "sparks")[1] == [(noon,)]
    assert read({}, "arrows") == (["a.b", "day"], [(noon, 1), (None, 1)])


@pytest.mark.parametrize("flags", ["", "--partition-by part"])
def test_tsv_files_are_named_so_and_read_back(run, engine, tmp_path, flags):
    (tmp_path / "r.csv").write_text(csv_of("n,part,label", ["1,v1.csv,x", "2,b,y"] * 4))
    run("train --input @r.csv --model @m")
    for _ in range(2):
        run(f"predict --model @m --input @r.csv --output @o.tsv --overwrite {flags}")
    parts = list((tmp_path / "o.tsv").rglob("part-*")) or [tmp_path / "o.tsv"]
    assert {part.suffix for part in parts} == {".tsv"}
    assert sum(len(pd.read_csv(part, sep="\t").predictedLabel) for part in parts) == 8
    assert accuracy(run, "o.tsv") == 1
