"""Folders of files give the same columns and types on both engines."""

from datetime import date

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from c45spark import C45Classifier, InputError

WRITERS = {
    "parquet": lambda rows, path: rows.to_parquet(path),
    "orc": lambda rows, path: rows.to_orc(path),
    "csv": lambda rows, path: rows.to_csv(path, index=False),
    "json": lambda rows, path: rows.to_json(path, orient="records", lines=True),
}


def write(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    WRITERS[path.suffix[1:]](pd.DataFrame(columns), path)


@pytest.mark.parametrize("kind", WRITERS)
def test_folders_name_columns(read, tmp_path, kind):
    for number, folder in enumerate(
        [
            "day=2026-01-03/rate=0.5/month=01/to=a%2Fb c+d",
            "day=2026-01-04/rate=1/month=2/to=__HIVE_DEFAULT_PARTITION__",
        ]
    ):
        write(tmp_path / "rows" / folder / f"part.{kind}", file=[number], label=["x"])
    names, rows = read({}, "rows")
    assert names == ["file", "label", "day", "rate", "month", "to"]
    assert repr(sorted(rows)) == repr(
        [(0, "x", date(2026, 1, 3), 0.5, 1, "a/b c+d"), (1, "x", date(2026, 1, 4), 1.0, 2, None)]
    )
    assert read({}, "rows", where="day > '2026-01-03'")[1][0][0] == 1
    assert read({}, "rows/day=2026-01-03")[0] == ["file", "label", "rate", "month", "to"]


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_folders_time_is_in_the_models_zone(read, tmp_path, kind):
    hours = pd.date_range("2024-07-01", periods=10, freq="h", tz="Asia/Tokyo")
    model = C45Classifier().fit(pd.DataFrame({"at": hours, "label": ["x"] * 5 + ["y"] * 5}))
    write(tmp_path / "rows" / "at=2024-07-01 00%3A00%3A00" / f"part.{kind}", label=["x"])
    [(_, at)] = read({}, "rows", model)[1]
    assert at.timestamp() == hours[0].timestamp()


def test_a_file_outside_the_named_folders_is_refused(read, tmp_path):
    for name in ("day=1/a.parquet", "b.parquet"):
        write(tmp_path / "rows" / name, n=[1])
    with pytest.raises(InputError, match="name different columns: none and day"):
        read({}, "rows")


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_no_column_or_file_vanishes(read, tmp_path, kind):
    write(tmp_path / "rows" / f"a.{kind}", n=[1], old=["x"])
    write(tmp_path / "rows" / "later" / f"b.{kind}", n=[2], new=[0.5])
    names, rows = read({}, "rows")
    assert (names, sorted(rows)) == (["n", "old", "new"], [(1, "x", None), (2, None, 0.5)])


@pytest.mark.parametrize(
    ("marker", "data", "given", "name"),
    [
        ("_delta_log/0.json", "day=1", "t/day=1", "Delta"),
        ("_delta_log/0.json", "day=1", "t/day=*/*.parquet", "Delta"),
        ("_delta_log/0.json", "", "", "Delta"),
        ("metadata/v1.metadata.json", "data/day=1", "t/data", "Iceberg"),
        ("metadata/v1.metadata.json", "data", "t", "Iceberg"),
        (".hoodie/hoodie.properties", "2026/01", "t", "Hudi"),
    ],
)
def test_the_files_of_a_table_with_a_log_are_refused(read, tmp_path, marker, data, given, name):
    write(tmp_path / "t" / data / "part.parquet", n=[1])
    (tmp_path / "t" / marker).parent.mkdir()
    for options in ({}, {"format": "parquet"}):
        with pytest.raises(InputError, match=f"{name} table.*--format {name.lower()}"):
            read({f"t/{marker}": "{}"}, given, **options)


def test_a_flag_for_text_is_refused_on_a_typed_format(read, tmp_path):
    write(tmp_path / "r.parquet", n=[-999])
    with pytest.raises(InputError, match="--missing is for text files"):
        read({}, "r.parquet", missing=["-999"])


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("x > 0", [1, 2]),
        ("x <= 1", [0, 1]),
        ("x = x", [0, 1, 2]),
        ("not x between 0 and 1", [0, 2]),
    ],
)
def test_nan_is_the_greatest_number(read, tmp_path, condition, rows):
    table = pa.table({"row": range(4), "x": [-1.0, 1.0, float("nan"), None]})
    pq.write_table(table, tmp_path / "r.parquet")
    assert [row[0] for row in read({}, "r.parquet", where=condition)[1]] == rows
