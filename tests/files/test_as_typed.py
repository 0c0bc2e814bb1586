"""Files as people type and save them: the right table with no flag, or advice that works."""

import io
import json
import re
import shlex
from datetime import date, timedelta

import openpyxl
import pandas as pd
import pytest
from support.tables import written_csv

from c45spark import C45Classifier, load


def lines(*cells, header="n,label"):
    return header + "\n" + "".join(f"{cell},x\n" for cell in cells)


def column(read, *cells, **options):
    return [row[0] for row in read(lines(*cells), **options)[1]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (['"$1,200"', "($5)", "0"], [1200, -5, 0]),
        (["12.5%", "-3 %"], [12.5, -3]),
        (["12 kg", "3kg", "NA"], [12, 3, None]),
        (["1 year", "2 years"], [1, 2]),
        (["１２", "7", "#DIV/0!"], [12, 7, None]),
        (["1 days 01:00:00.5", "0:01:30"], [90000.5, 90]),
        (["08 Mar 2006", "9-MARCH-98"], [date(2006, 3, 8), date(1998, 3, 9)]),
        (['"Sep. 8, 2006"', "September 9 2006"], [date(2006, 9, 8), date(2006, 9, 9)]),
        (["1/31/24", "45292"], [date(2024, 1, 31), date(2024, 1, 1)]),
        (["true", "False."], [True, False]),
    ],
)
def test_values_need_no_flag(read, cells, expected):
    assert column(read, *cells) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["A11", "A12"],
        ["12B", "14B"],
        ["1.2.10", "1.3.11"],
        ["1 day", "1 week"],
        ["2", "3", "4", "5more"] * 9,
        ["1", "2", "3"] * 30 + ["U"] * 4,
        ["1 year", "2 years", "3 years", "10+ years"],
        [*map(str, range(100, 130)), *(f"PC {number}" for number in range(9))],
        ["a"] * 9 + ["A"],
        ["AaBb", "aabb"] * 5,
    ],
)
def test_categories_stay_as_they_are(read, cells):
    assert column(read, *cells) == cells


def test_a_row_of_only_free_text_is_no_note(read):
    assert len(read("n,label,remark\n1,x,fine\n,,The customer asked again.\n")[1]) == 2
    assert len(read("review,label\nIt came too late.,x\nIt was very good.,\n")[1]) == 2


def test_twelve_hour_times(read):
    moments = column(read, "1/31/2024 12:05 AM", "1/31/2024 12:05 PM", "1/31/2024 1:05:00 pm")
    assert [(each - moments[0]).seconds for each in moments] == [0, 12 * 3600, 13 * 3600]


def test_a_few_cells_get_the_usual_spelling(read):
    cells = ["south"] * 9 + ["South", "ｓｏｕｔｈ", "south."]
    assert column(read, *cells) == ["south"] * 12
    assert column(read, *cells, text_cols=["n"]) == cells


def test_scoring_uses_the_models_spelling_and_keeps_the_files(run, engine, tmp_path):
    known = "region,n,label\n" + "south,1,+\nnorth,NA,-\n" * 9 + "SOUTH,1,+\n"
    (tmp_path / "old.csv").write_text(known)
    (tmp_path / "new.csv").write_text("region,n\nSouth.,1\nNorth,1\nNA,1\n")
    assert "1 cell is taken in the usual spelling" in run("train --input @old.csv --model @m").out
    said = run("predict --input @new.csv --model @m --output @out.csv").err
    assert "in 'region', 2 cells are taken in the usual spelling" in said
    scored = written_csv(tmp_path / "out.csv", keep_default_na=False)
    assert scored.region.tolist() == ["South.", "North", "NA"]
    assert scored.predictedLabel.tolist() == ["+", "-", "+"]


def test_a_number_in_another_unit_is_not_scored(run, tmp_path):
    for unit in ("kg", "lb"):
        rows = (f"{number} {unit},{number > 3}\n" for number in range(8))
        (tmp_path / f"{unit}.csv").write_text("n,label\n" + "".join(rows))
    run("train --input @kg.csv --model @m")
    run("evaluate --input @kg.csv --model @m")
    assert (
        "in lb, but training had them in kg"
        in run("evaluate --input @lb.csv --model @m", status=2).err
    )


def test_times_with_no_zone_are_read_in_the_models(read):
    hours = pd.date_range("2024-07-01", periods=10, freq="h", tz="Asia/Tokyo")
    model = C45Classifier().fit(pd.DataFrame({"n": hours, "label": ["x"] * 5 + ["y"] * 5}))
    assert column(read, "2024-07-01 00:00", model=model)[0].timestamp() == hours[0].timestamp()


def test_a_header_may_have_years_or_two_rows(read):
    assert read("town,2021,2022,label\na,1,2,x\n")[0] == ["town", "2021", "2022", "label"]
    assert read("label;vans;;boxes;\n;2025;2026;2025;2026\nx;1;2;3;4\n") == (
        ["label", "vans 2025", "vans 2026", "boxes 2025", "boxes 2026"],
        [("x", 1, 2, 3, 4)],
    )
    assert read("\tkg\tlabel\n1\t5\tx\n2\t6\ty\n", "r.data")[1] == [(1, 5, "x"), (2, 6, "y")]


def test_a_json_array_may_span_lines(read):
    rows = [{"label": "x", "n": 1}, {"label": "y", "n": 2}]
    for indent in (None, 1):
        assert read("\n" + json.dumps(rows, indent=indent), "r.json") == (
            ["label", "n"],
            [("x", 1), ("y", 2)],
        )


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def test_hidden_sheets_merged_cells_errors_and_durations(run, read, tmp_path):
    rows = [[], [None, "Parcels"], [None, "region", "ratio", "wait", "label"]]
    rows += [
        [None, "north", "#DIV/0!", timedelta(hours=1), "x"],
        [None, None, 2, timedelta(2), "y"],
    ]
    book = workbook(old=[["label"], ["stale"]], current=rows)
    book["old"].sheet_state, book.active = "hidden", 1
    for cells in ("B4:B5", "B2:E2"):
        book["current"].merge_cells(cells)
    assert read(saved(book), "r.xlsx")[1] == [("north", None, 3600, "x"), ("north", 2, 172800, "y")]
    assert "1 error cell is missing" in run("train --input @r.xlsx --model @m").out


TABLE = "kg,label\n" + "".join(f"{kg},{'ab'[kg > 9]}\n" for kg in range(20))
CELLS = [line.split(",") for line in TABLE.split()]


@pytest.mark.parametrize(
    ("name", "content", "flag"),
    [
        ("r.csv", TABLE.replace("\n1,", "\nunknown,"), "--missing"),
        ("r.csv", re.sub(r"\n[1-3],", "\nunknown,", TABLE), "--missing"),
        ("r.csv", re.sub(r"\n1\d,", "\n..,", TABLE), "--missing"),
        ("r.csv", re.sub(r"\n[1-5],", "\n-,", TABLE), "--missing"),
        ("r.csv", TABLE.replace("\n1,", "\n(1),"), "--number-cols"),
        ("r.csv", TABLE + ",\nSource: our scales,\n,Weights are rounded.\n", "--skip-starting"),
        ("r.csv", TABLE + "\nLast updated in May\n", "--skip-starting"),
        ("r.csv", TABLE + "Total,\n", "--skip-starting"),
        ("r.xlsx", saved(workbook(a=[*CELLS, [], ["Source: our scales"]])), "--skip-starting"),
        ("r.xlsx", saved(workbook(About=[["field"], ["kg"], ["label"]], Parcels=CELLS)), "--sheet"),
    ],
)
def test_following_the_advice_gives_all_rows(run, engine, tmp_path, name, content, flag):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    line = f"train --input @{name} --model @m"
    said = run(line, status=2).err
    advice = re.search(rf"{flag}[ =]('[^']*'|\S+?(?=[.,]\s))", said)[0]
    run(line, *shlex.split(advice))
    model = load(tmp_path / "m")
    assert (model.nodes().weight[0], model.classes) == (20, ["a", "b"])
    assert not model._fitted.schema.features[0].is_categorical


def test_a_header_that_is_data_is_refused_and_either_remedy_works(run, tmp_path):
    (tmp_path / "r.csv").write_text(TABLE.partition("\n")[2])
    line = "train --input @r.csv --model @m --overwrite"
    assert "_c0 to _c1, also for --label" in run(f"{line} --label a", status=2).err
    for flags, rows in (("--no-header --label _c1", 20), ("--no-header false --label a", 19)):
        run(f"{line} {flags}")
        assert load(tmp_path / "m").nodes().weight[0] == rows
