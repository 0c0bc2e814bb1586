import csv
import gzip
import io
from datetime import date

import pytest

from c45spark import InputError
from c45spark._commands.reading import read_input
from c45spark._commands.session import Job
from c45spark._model.schema import Column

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


@pytest.fixture
def read(spark, tmp_path):
    def read_files(content, name="rows.csv", known=None, **options):
        files = content if isinstance(content, dict) else {name: content}
        for file, body in files.items():
            (tmp_path / file).write_bytes(body.encode() if isinstance(body, str) else body)
        with Job({"input": str(tmp_path / name)} | options) as job:
            table = read_input(job, known).table
            return table.columns, [tuple(row) for row in table.collect()]

    return read_files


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
        ("a,label\n1,x\n2,y,z\n3,x\n", "ragged row.*2,y,z"),
        ("a,b,label\n1,2,x\n7,y\n3,4,x\n", "ragged row.*7,y"),
        ('a,label\n1,"x\n2,y\n3,x\n', "never closed"),
        (b"a,label\n" + b"1,x\n" * 300 + b"2,caf\xe9\n", "--encoding"),
        ("a,A,label\n1,2,x\n", "'A' is duplicated"),
        ("\n", "empty"),
        ({"a.csv": "a,label\n1,x\n", "b.csv": "label,a\nx,1\n"}, "header of .* differs"),
    ],
)
def test_a_broken_file_is_refused_with_an_example(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "*.csv" if isinstance(content, dict) else "rows.csv")


def test_a_models_types_replace_all_guessing(read):
    known = [Column("code", "text", "string"), Column("n", "number", "double")]
    assert read("code,n,other\n12,007,1.50\n", known=known)[1] == [("12", 7, "1.50")]
    with pytest.raises(InputError, match=r"'n' must hold a .*number, but has 'x'"):
        read("code,n\n12,x\n", known=known)


def test_json_lines(read):
    content = '{"n": 1.5, "zip": "123", "day": "2024-01-31"}\n{"n": "NA", "zip": "456"}\n'
    assert read(content, "rows.jsonl") == (
        ["day", "n", "zip"],
        [(date(2024, 1, 31), 1.5, "123"), (None, None, "456")],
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
def test_typed_formats_with_a_filter(spark, read, tmp_path, kind):
    spark.range(5).write.format(kind).save(str(tmp_path / "rows"))
    assert read({}, "rows", where="id > 3")[1] == [(4,)]
