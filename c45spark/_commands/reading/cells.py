"""A text file's cells, before they have types."""

import codecs
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, DataFrameReader

from ..._errors import InputError
from ..._files.survey import UNDECODABLE, wrong_encoding
from ..session import Job

BOM = "\ufeff"
PADDING = " \t\r\n\u00a0\u3000" + BOM


@dataclass
class Cells:
    """`table` has the columns c0, c1, ... It may also have these, to be checked and dropped:

    problem  what is wrong with the row, or null
    header   whether the row is its file's header
    file     the file that it is from
    """

    path: str
    table: DataFrame
    names: list[str]
    kinds: dict[str, str] = field(default_factory=dict)  # that the file declares
    label: str | None = None
    quoted_numbers_are_text: bool = False


def text_reader(job: Job, kind: str) -> DataFrameReader:
    reader = job.spark.read.format(kind)
    if "encoding" in job.options:
        job.set_for_now("spark.sql.legacy.javaCharsets", "true")  # or Spark 4 refuses GBK
        reader = reader.option("encoding", _java_name(job.options["encoding"]))
        reader = reader.option("lineSep", "\n") if kind == "json" else reader
    return reader.options(**job.options.get("options", {}))


def read_lines(job: Job, path: str) -> DataFrame:
    """The column `line`, cut at line feeds only. Of Spark's readers, only CSV's decodes."""
    reader = text_reader(job, "csv").options(
        sep="\x1f",
        delimiter="\x1f",
        quote="\0",
        escape="\0",
        multiLine=True,
        header=False,
        lineSep="\n",
    )
    return reader.schema("line string").load(path).where("line is not null")


def check_decoded(text: str, path: str) -> str:
    if UNDECODABLE in text or "\0" in text:
        raise wrong_encoding(path, text)
    return text


def check_names(names: list[str], path: str) -> list[str]:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise InputError(f"The column name {name!r} is duplicated in {path}. Rename one.")
        seen.add(name.lower())
    return names


def _java_name(encoding: str) -> str:
    try:
        name = codecs.lookup(encoding).name
    except LookupError:
        raise InputError(
            f"--encoding {encoding} is unknown. Try utf-8, gbk or windows-1252."
        ) from None
    return (
        name.removesuffix("-sig").replace("-le", "le").replace("-be", "be").replace("mac-", "mac")
    )
