"""A command stops only at what is ambiguous and matters."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support.processes import ROOT
from support.tables import mixed, written_csv

from c45spark import load


def plain(rows=60):
    number = np.arange(rows)
    return pd.DataFrame({"x": number / 7, "spare": number * 37 % 41 / 2, "label": number > 29})


def with_stray(rows):
    return rows.astype({"spare": object}).assign(spare=["soon", *rows.spare[1:]])


def test_a_stray_word_matters_only_in_a_column_that_is_used(run, engine, tmp_path):
    plain().to_csv(tmp_path / "clean.csv", index=False)
    with_stray(plain()).to_csv(tmp_path / "stray.csv", index=False)
    assert "'soon'" in run("train --input @stray.csv --model @m", status=2).err
    for flags in ("--exclude-cols spare", "--feature-cols x", "--categorical-cols spare"):
        run(f"train --input @stray.csv --model @m --overwrite {flags}")
    run("train --input @clean.csv --model @m --overwrite")
    assert json.loads(run("evaluate --input @stray.csv --model @m --json").out)["accuracy"] == 1
    drift = json.loads(run("drift --input @stray.csv --model @m --json").out)
    assert max(each["missing"] for each in drift) == 1 / 60
    run("predict --input @stray.csv --model @m --output @out.csv")
    assert written_csv(tmp_path / "out.csv").spare.iloc[0] == "soon"


def test_retraining_inherits_what_is_excluded(run, tmp_path):
    with_stray(plain()).to_csv(tmp_path / "stray.csv", index=False)
    run("retrain --input @stray.csv --store @store --run-id a --exclude-cols spare")
    for flags in ("--run-id b", "--run-id c --refit"):
        run(f"retrain --input @stray.csv --store @store {flags}")
    assert load(tmp_path / "store").featureNames == ["x"]


def test_a_repeated_name_matters_only_if_it_is_used(run, engine, tmp_path):
    rows = plain()[["spare", "spare", "x", "label"]]
    rows.to_csv(tmp_path / "twice.csv", index=False)
    assert "'spare' is duplicated" in run("train --input @twice.csv --model @m", status=2).err
    for flags in ("--feature-cols x", "--exclude-cols spare"):
        run(f"train --input @twice.csv --model @m --overwrite {flags}")
        assert load(tmp_path / "m").featureNames == ["x"]
    run("predict --input @twice.csv --model @m --output @out.csv")
    assert list(written_csv(tmp_path / "out.csv"))[:4] == list(pd.read_csv(tmp_path / "twice.csv"))


def test_names_that_differ_in_case_are_two_columns(run, engine, tmp_path):
    rows = plain().rename(columns={"x": "Class"}).assign(**{"class": list("abc") * 20})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m")
    assert load(tmp_path / "m").featureNames == ["Class", "spare", "class"]
    run("predict --input @rows.csv --model @m --output @out.csv")
    assert written_csv(tmp_path / "out.csv").predictedLabel.tolist() == rows.label.tolist()


def workbook(path, *rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def test_units_and_notes_in_a_workbook(run, engine, tmp_path):
    rows = [[f"p{row % 3}", 60 + row / 2, 150 + row % 25, f"c{row // 20}"] for row in range(40)]
    header = ["site", "mass", "height", "label"]
    workbook(tmp_path / "clean.xlsx", header, *rows)
    workbook(tmp_path / "units.xlsx", header, [None, "kg", "cm", None], *rows)
    workbook(tmp_path / "notes.xlsx", header, *rows, [], [None, "n = 40"], ["Key", "as weighed"])
    run("train --input @clean.xlsx --model @clean")
    assert "row of units" in run("train --input @units.xlsx --model @units").err
    said = run("train --input @notes.xlsx --model @notes", status=2).err
    assert "--skip-starting 'Key,n ='" in said
    run("train --input @notes.xlsx --model @notes --skip-starting", "Key,n =")
    assert len({load(tmp_path / name).toText() for name in ("clean", "units", "notes")}) == 1


def test_a_first_row_with_a_word_among_numbers_is_no_row_of_units(run, tmp_path):
    rows = plain().drop(columns="x")
    with_stray(rows).to_csv(tmp_path / "rows.csv", index=False)
    assert "--missing 'soon'" in run("train --input @rows.csv --model @m", status=2).err


def test_years_may_name_columns_and_dates_may_be_classes(run, tmp_path):
    rows = pd.DataFrame(
        {"1990": [1, 2] * 9, "1991": [5, 6] * 9, "1992": ["2024-01-31", "2024-02-29"] * 9}
    )
    rows.to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m --label 1992")
    assert load(tmp_path / "m").classes == ["2024-01-31", "2024-02-29"]


@pytest.mark.parametrize("word", ["learn", "learned", "fractional"])
def test_missing_names_texts_and_never_the_rule(run, word, tmp_path):
    with_stray(plain()).to_csv(tmp_path / "rows.csv", index=False)
    line = "train --input @rows.csv --model @m"
    assert "--missing-rule" in run(f"{line} --missing {word}", status=2).err
    (tmp_path / "c.toml").write_text('missing = "soon"\nmissing_rule = "learned"')
    run(f"{line} --config @c.toml")
    assert load(tmp_path / "m").getMissing() == "learned"


def test_a_part_of_the_rows_is_not_in_another_unit(run, tmp_path):
    rows = pd.read_csv(ROOT / "examples" / "credit.csv")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    rows[rows.years_employed <= 3].to_csv(tmp_path / "new.csv", index=False)
    rows.assign(years_employed=rows.years_employed / 12).to_csv(tmp_path / "unit.csv", index=False)
    run("train --input @rows.csv --label defaulted --model @m")
    run("predict --input @new.csv --model @m --output @out.csv")
    line = "predict --input @unit.csv --model @m --output @other.csv"
    assert "another unit" in run(line, status=2).err


def test_the_local_engine_writes_one_file(run, tmp_path):
    plain().to_csv(tmp_path / "rows.csv", index=False)
    run("train --input @rows.csv --model @m")
    line = "predict --input @rows.csv --model @m --output"
    run(f"{line} @out.csv")
    assert pd.read_csv(tmp_path / "out.csv").predictedLabel.tolist() == plain().label.tolist()
    assert "--overwrite" in run(f"{line} @out.csv", status=2).err
    run(f"{line} @out.csv --overwrite --keep-cols x")
    assert "spare" not in pd.read_csv(tmp_path / "out.csv")
    assert "would replace the input" in run(f"{line} @rows.csv --overwrite", status=2).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m", "out.csv", "rows.csv"]


@pytest.mark.parametrize(
    ("name", "values", "is_period"),
    [
        ("month", [1, 2, 3], True),
        ("p", ["2026-01", "2026-02", "2026-03"], True),
        ("shop", [1, 2, 3], False),
    ],
)
def test_a_tested_period_gets_the_warning_of_a_date(run, engine, name, values, is_period, tmp_path):
    rows = mixed()[["x", "label"]]
    rows = rows.assign(
        **{name: rows.label.map(dict(zip(["low", "mid", "top"], values, strict=True)))}
    )
    rows.to_parquet(tmp_path / "rows", partition_cols=[name])
    said = run("train --input @rows --model @m").err
    assert (f"tests the period {name!r}" in said) == is_period
