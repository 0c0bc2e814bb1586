import csv
import gzip
import io
from collections import Counter
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pytest

from c45spark import C45Classifier, InputError

HEADER = ["code", "größe", "note", "ok", "day", "label"]
CELLS = [
    ["00123", "1.5", 'a, "b"', "true", "2024-01-31", "是"],
    ["7", "", "two\nlines", "false", "2024-02-01", "否"],
    ["#8", "-1200.25", "NA", "", "", "是"],
]
EXPECTED = [
    ("00123", 1.5, 'a, "b"', True, date(2024, 1, 31), "是"),
    ("7", None, "two\nlines", False, date(2024, 2, 1), "否"),
    ("#8", -1200.25, "NA", None, None, "是"),
]


def text(delimiter=",", ending="\n", **changes):
    stream = io.StringIO()
    rows = [
        [
            changes.get(cell, cell) if name in changes.get("only", [name]) else cell
            for name, cell in zip(HEADER, row, strict=True)
        ]
        for row in CELLS
    ]
    csv.writer(stream, delimiter=delimiter, lineterminator=ending).writerows([HEADER, *rows])
    return stream.getvalue()


SAVED_FORMS = {
    "clean": (text(), {}),
    "bom and crlf": ("\ufeff" + text(ending="\r\n"), {}),
    "crlf inside quotes": (text().replace("\n", "\r\n"), {}),
    "crlf and then lf": (text().replace("\n", "\r\n", 2), {}),
    "cr": (text(ending="\r\n").replace("\r\n", "\r"), {}),
    "decimal commas": (text(";", **{"1.5": "1,5", "-1200.25": "-1.200,25"}), {}),
    "tabs and blank rows": (text("\t").replace("是\n", "是\n\n\t\t\t\t\t\n  \n"), {}),
    "spaces": (
        text().replace("1.5,", " 1.5 , ").replace("größe", " größe ").replace("是", " 是 "),
        {},
    ),
    "spaces before quotes": (text().replace(',"', ', "'), {}),
    "totals": (text() + "Total,-1198.75,,,,\nTotal rows: 3\n", {"skip_starting": ["Total"]}),
    "titles": ("Loans, exported today\nby branch,,,,,\n\n" + text(), {}),
    "markers": (text(**{"": "N/A", "true": "TRUE", "false": "False"}), {}),
    "trailing delimiters": (text(ending=",\n"), {}),
    "day first": (text(**{"2024-01-31": "31.01.2024", "2024-02-01": "1.2.2024", "": "?"}), {}),
    "gzip": (gzip.compress(text().encode()), {"name": "rows.csv.gz"}),
    "gb18030": (text().encode("gb18030"), {"encoding": "gb18030"}),
    "utf-16": (text("\t", "\r\n").encode("utf-16"), {"encoding": "utf-16"}),
}


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(read, form):
    content, options = SAVED_FORMS[form]
    assert read(content, **options) == (HEADER, EXPECTED)


@pytest.mark.parametrize("name", ["", "*.csv"])
def test_a_folder_or_glob_has_one_header_in_each_file(read, name):
    assert read({"a.csv": text(), "b.csv": text()}, name) == (HEADER, EXPECTED * 2)


@pytest.mark.parametrize(
    ("content", "message", "remedy", "first"),
    [
        ('n,label\n"1,234",a\n12,b\n', "'n', such as '1,234'.*--decimal", {"decimal": "."}, 1234),
        ("n;label\n1,234;a\n12;b\n", "'n', such as '1,234'.*--decimal", {"decimal": ","}, 1.234),
        (
            "d,label\n01/02/2024,a\n",
            "'d', such as '01/02/2024'.*--date-order",
            {"date_order": "mdy"},
            date(2024, 1, 2),
        ),
        (
            "n,label\nlots,a\n1,b\n2,a\n",
            "'n'.*such as 'lots'.*--missing",
            {"missing": ["lots"]},
            None,
        ),
        (
            "d,label\n2023-02-29,a\n2024-02-29,b\n2024-03-01,b\n",
            "'d'.*'2023-02-29'.*--text-cols",
            {"text_cols": ["d"]},
            "2023-02-29",
        ),
        (
            "n,label\n7,a\n8,b\nTotal,\n",
            "totals line.*--skip-starting 'Total'",
            {"skip_starting": ["Total"]},
            7,
        ),
        ("n,label\nSum,a\nx,b\n", "totals line.*--text-cols", {"text_cols": ["n"]}, "Sum"),
        ("n,label\n(3),a\n1,b\n2,a\n", "'n'.*--number-cols", {"number_cols": ["n"]}, -3),
        ("1,1,a\n2,3,b\n", "row of data.*--no-header", {"options": {"header": "false"}}, 1),
        ("n,label\n晴,a\n".encode("gbk"), "--encoding", {"encoding": "gbk"}, "晴"),
    ],
)
def test_what_is_ambiguous_names_the_flag_that_settles_it(read, content, message, remedy, first):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **remedy)[1][0][0] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,label\n1,x\n2,y,z\n3,x\n", "^Line 3 of .* ragged row: it has 3 cells"),
        ("a,b,label\r\n7,y,x\r\n\r\n 7, y\r\n3,4,x\r\n", "^Line 4 of .* ragged"),
        ('a,label\n1,"x\n2,y\n3,x\n', "^Line 2 of .* never closed"),
        ({"a.csv": "a,label\n1,x\n", "b.csv": "a,label\n1,x\n2\n"}, r"^Line 3 of .*b\.csv "),
        ('a,label\n1, "x"\n2, "y", 3\n3, "x"\n', "^Line 3 of .* ragged"),
        (b"a,label\n" + b"1,x\n" * 300 + b"2,caf\xe9\n", "--encoding"),
        ("a,a,label\n1,2,x\n", "'a' is duplicated"),
        ("a,label\n1,x\n2,y\0z\n", "^Line 3 of .* NUL byte"),
        ("a,label\n" + "1,yz\n" * 300 + "1,y\0z\n", "^Line 302 of .* NUL byte"),
        ("a,label\n1,x\n".encode("utf-16-le"), "--encoding"),
        ("\n", "empty"),
        ({"a.csv": "a,label\n1,x\n", "b.csv": "label,a\nx,1\n"}, "header of .* differs"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "*.csv" if isinstance(content, dict) else "rows.csv")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("r.csv", "a,label\n1,x\n2,x\nSecret,3,x\n", {}),
        ("r.csv", "a,label\n1,x\n2,x\nSecret,3,x\n".encode("utf-16"), {"encoding": "utf-16"}),
        ("r.csv", "a,label\n1,x\n2,x\nSecret,晴,x\n".encode("gbk"), {"encoding": "gbk"}),
        ("r.csv.gz", gzip.compress(b"a,label\n1,x\n2,x\nSecret,3,x\n", mtime=0), {}),
        ("r.csv", "a,label\n1,x\n2,x\nTotal for Secret\n", {}),
        ("r.arff", "@attribute n real\n@data\n1\n2,Secret\n", {}),
        ("r.arff", "@attribute n real\n@data\n1\n{7 Secret}\n", {}),
        ("r.libsvm", "1 1:1\n\n0 1:2\n1 Secret # note\n", {}),
        ("r.data", {"r.names": "a, b.\nn: continuous.\n", "r.data": "1,a\n\n\nSecret | x\n"}, {}),
    ],
)
def test_a_bad_line_is_numbered_and_never_quoted(read, name, content, options):
    with pytest.raises(InputError, match=r"^Line 4 of") as error:
        read(content, name, **options)
    assert "Secret" not in str(error.value)


@pytest.mark.parametrize(
    ("name", "content"), [("r.json", '{"n": 1}\n{"Secret\n'), ("r.csv", b"a,label\nSecret\xe9,x\n")]
)
def test_unreadable_text_is_never_quoted(read, name, content):
    with pytest.raises(InputError, match=r"--encoding|not JSON Lines") as error:
        read(content, name)
    assert "Secret" not in str(error.value)


def test_json_with_another_key_in_each_row_is_refused(read):
    with pytest.raises(InputError, match="20,000 rows and 600 columns, but only 20,000 values"):
        read("".join(f'{{"k{row % 600}": 1}}\n' for row in range(20_000)), "rows.jsonl")


def test_a_space_in_a_sheets_last_cell_changes_nothing(read, tmp_path):
    book = openpyxl.Workbook()
    for row in (HEADER, *EXPECTED):
        book.active.append(row)
    book.active["XFD1048576"] = " "  # The rectangle around it would take 550 GB.
    book.save(tmp_path / "rows.xlsx")
    assert read({}, "rows.xlsx") == (HEADER, EXPECTED)


def test_a_models_types_replace_all_guessing(read):
    rows = pd.DataFrame({"code": "a", "n": [1.5, 2] * 4, "label": [True, False] * 4})
    model = C45Classifier().fit(rows)
    assert read("code,n,other\n12,007,1.50\n", model=model)[1] == [("12", 7, "1.50")]
    with pytest.raises(InputError, match=r"'n' must hold a .*number, but has 'x'"):
        read("code,n\n12,x\n", model=model)


def test_a_quoted_line_break_far_into_one_of_several_files(read):
    plain = "a,label\n" + "1,x\n" * 500
    rows = read({"a b[1].csv": plain + '2,"y\n3,z"\n', "c.csv": plain}, "")[1]
    assert Counter(rows) == {(1, "x"): 1000, (2, "y\n3,z"): 1}


def test_one_stray_among_many_fractions_is_found(read):
    numbers = np.random.default_rng(0).normal(size=400).tolist()
    content = "n,label\n" + "".join(f"{number},x\n" for number in numbers)
    assert [row[0] for row in read(content + ",x\nNA,x\n")[1]] == [*numbers, None, None]
    with pytest.raises(
        InputError, match=r"400 of its 401 values, but also texts such as '1\.2\.3'"
    ):
        read(content + "1.2.3,x\n")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["00202", "15"], [202, 15]),
        (["12.5%", "-3 %"], [12.5, -3]),
        (['"$1,200"', "($5)", "-$7"], [1200, -5, -7]),
        (['"1.200,50 €"', "3 €"], [1200.5, 3]),
        (["5 kg", "NA"], [5, None]),
    ],
)
def test_number_cols(read, cells, expected):
    content = "n,label\n" + "".join(f"{cell},x\n" for cell in cells)
    assert [row[0] for row in read(content, number_cols=["n"])[1]] == expected


def test_numbers_in_different_units_are_refused(read):
    with pytest.raises(InputError, match="different units: g, kg"):
        read("n,label\n5 kg,x\n500 g,y\n", number_cols=["n"])


def test_times_are_on_the_sessions_clock_unless_they_have_an_offset(read):
    times = ["2024-07-01 12:00", "2024-07-01T10:00:00Z", "2024-07-01 05:30:00.000-04:30"]
    rows = read("t,label\n" + "".join(f"{time},x\n" for time in times))[1]
    assert [row[0].timestamp() for row in rows] == [1719828000] * 3


def test_rs_default_table_has_spaces_and_row_names(read):
    content = '"n" "label"\n"1" 2.5 "a b"\n"2" NA "c"\n'
    assert read(content, "rows.txt") == (["_c0", "n", "label"], [(1, 2.5, "a b"), (2, None, "c")])


def test_a_workbooks_sheet_keeps_its_types(read, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["notes"])
    for row in (["Loans"], [], HEADER, *EXPECTED):
        (book["rows"] if "rows" in book else book.create_sheet("rows")).append(row)
    book.save(tmp_path / "rows.xlsx")
    assert read({}, "rows.xlsx", sheet="rows") == (HEADER, EXPECTED)
    with pytest.raises(InputError, match=r"no sheet 'row'\. Name one of 'Sheet', 'rows'"):
        read({}, "rows.xlsx", sheet="row")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("r.arff", "@relation r\n@attribute bag relational\n@data\n", "relational"),
        ("r.arff", "@attribute d date 'yyyy ww'\n@data\n", "whose ww is not supported"),
        ("r.arff", "@attribute d date yyyyMMdd\n@data\n20240230\n", "not as declared"),
        ("r.arff", "@attribute n real\n@data\n{3 1}\n", "sparse row"),
        ("r.libsvm", "1 qid:3 1:1\n", "query ids"),
        ("r.libsvm", "1 99999999:1\n", "limit for plain columns"),
        ("r.csv.zip", "PK", "archive"),
        ("r.sav", "$FL2", "statistics program"),
        ("r.xlsx", "not a workbook", "Cannot read the workbook"),
    ],
)
def test_what_is_not_supported_is_refused_by_its_name(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_json_lines(read):
    content = '{"n": 1.5, "zip": "123", "day": "2024-01-31"}\n{"n": "NA", "zip": "456"}\n'
    assert read(content, "rows.jsonl") == (
        ["day", "n", "zip"],
        [(date(2024, 1, 31), 1.5, 123), (None, None, 456)],
    )
    for broken, message in (
        ('{"n": 1}\n{"n": \n', "not JSON Lines"),
        (b'{"n": "caf\xe9"}\n', "--encoding"),
    ):
        with pytest.raises(InputError, match=message):
            read(broken, "rows.jsonl")


def test_arff(read):
    content = (
        "% a comment\n@RELATION r\n@attribute 'the sky' {sunny, 'rain, heavy'}\n"
        "@attribute grade{1,2}\n"
        "@ATTRIBUTE wind REAL\n@attribute play {yes,no}\n\n"
        "@data\nsunny,1,2.5,yes\n'rain, heavy', 2, ?, no % wet\n"
    )
    assert read(content, "r.arff") == (
        ["the sky", "grade", "wind", "play"],
        [("sunny", "1", 2.5, "yes"), ("rain, heavy", "2", None, "no")],
    )


def test_c45_names_and_data(read):
    files = {
        "r.names": "| a comment\nPlay, Don't Play.\n\n"
        "id: ignore.\nsky: sunny,\n  rain.\nwind: continuous.\n",
        "r.data": "1, sunny, 2.5, Play.\n2, ?, 3, Don't Play | calm\n",
    }
    assert read(files, "r.data") == (
        ["sky", "wind", "class"],
        [("sunny", 2.5, "Play"), (None, 3, "Don't Play")],
    )


@pytest.mark.parametrize("kind", ["parquet", "orc"])
def test_sparks_own_files_keep_their_moments_and_partitions(spark, read, tmp_path, kind):
    rows = spark.range(5).selectExpr("timestamp_seconds(id) as t", "int(id) as day")
    rows.write.format(kind).partitionBy("day").save(str(tmp_path / "rows"))
    [(moment, day)] = read({}, "rows", where="day > 3")[1]
    assert (moment.timestamp(), day) == (4, 4)


@pytest.mark.parametrize(
    ("condition", "codes"),
    [
        ("`größe` < -1 OR NOT ok", ["7", "#8"]),
        ("day >= '2024-02-01' and label in ('否', 'x')", ["7"]),
        ("day between date '2024-01-01' and '2024-01-31'", ["00123"]),
        ("OK is not null and note != 'NA'", ["00123", "7"]),
    ],
)
def test_where(read, condition, codes):
    assert [row[0] for row in read(text(), where=condition)[1]] == codes
