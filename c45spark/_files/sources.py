"""Finding an input's format, and reading it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from .._data.fields import FOLDER
from .._errors import InputError
from .._text.conventions import Conventions
from .cells import FileCells, Notes
from .engines.interface import FILE, Engine, Source
from .faults import BadLine, WrongEncoding, empty
from .folders import folder_columns, folder_schema
from .formats.arff import read_arff
from .formats.delimited import read_delimited
from .formats.excel import read_excel
from .formats.json_lines import read_json
from .formats.libsvm import read_libsvm
from .formats.names import data_path, read_c45
from .options import ReadOptions
from .typed import Input, typed

READERS: dict[str, Callable[[Engine, Source, ReadOptions], FileCells]] = {
    "csv": read_delimited,
    "json": read_json,
    "excel": read_excel,
    "arff": read_arff,
    "c45": read_c45,
    "libsvm": read_libsvm,
}
COLUMNAR = ("parquet", "orc")
_ONLY_FOR_TEXT = (
    "missing",
    "number_cols",
    "text_cols",
    "skip_starting",
    "decimal",
    "date_order",
    "first_year",
    "sheet",
)
_BY_ENDING = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt", "psv"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("names", "data", "test", "cases"), "c45"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "excel"),
    **dict.fromkeys(("libsvm", "svm", "svmlight"), "libsvm"),
    "orc": "orc",
    "arff": "arff",
}
_UNSUPPORTED = {
    **dict.fromkeys(("zip", "7z", "rar", "tar", "tgz", "xz", "z"), "an archive. Unpack it"),
    **dict.fromkeys(
        ("sav", "dta", "sas7bdat", "rds", "rdata", "mat"),
        "a statistics program's own file. Save it as CSV",
    ),
    **dict.fromkeys(
        ("xrff", "xml", "html", "pdf", "numbers", "feather", "pkl"),
        "not supported. Save it as CSV or Parquet",
    ),
}


def read_file(engine: Engine, path: str | None, options: ReadOptions) -> Input:
    """With no path, `options` name a source of Spark's."""
    kind = format_of(engine, path, options.format)
    is_text = kind in READERS and not (kind == "libsvm" and options.as_vector)
    if not is_text:
        refuse_text_flags(options.given, f"the format {kind}")
    if path is None or not (is_text or kind in COLUMNAR):
        return Input(engine.other(kind, path, options.reader), options.label or "label")
    if kind == "c45":
        path = data_path(path)
    files = engine.files(path)
    if not files:
        raise empty(path)
    folders = folder_schema(path, files, options.is_text, engine.zone)
    zone = options.zone or engine.zone
    source = Source(path, files, options.given.encoding, options.reader, folders, zone)
    if is_text:
        found = _read_text(engine, kind, source, options)
    else:
        found = Input(engine.columnar(kind, source), options.label or "label")
    if options.known is None:
        return replace(found, table=engine.marked(found.table, folders.names, FOLDER))
    return found


def _read_text(engine: Engine, kind: str, source: Source, options: ReadOptions) -> Input:
    path, files = source.path, source.files
    try:
        cells = READERS[kind](engine, source, options)
        return typed(_with_folders(cells, source), options)
    except BadLine as bad:
        file, number = engine.find(source, bad) or (path, None)
        raise bad.placed(file if len(files) > 1 else path, number) from None
    except WrongEncoding:
        if source.encoding or not options.remembered.encoding:
            raise
    # UTF-8 goes first, because a file in it could be misread in the training file's encoding.
    given = replace(options.given, encoding=options.remembered.encoding)
    return read_file(engine, path, replace(options, given=given))


def refuse_text_flags(given: Conventions, what: str) -> None:
    names = [name for name in _ONLY_FOR_TEXT if getattr(given, name)]
    if names:
        raise InputError(
            f"--{names[0].replace('_', '-')} is for text files, and {what} has its own types. "
            "Remove the flag, and change the values in the table itself."
        )


def _with_folders(cells: FileCells, source: Source) -> FileCells:
    """The cells, and the folders' columns that the files themselves lack."""
    present = set(map(str.lower, cells.names))
    folders = pa.schema(field for field in source.folders if field.name.lower() not in present)
    if not folders:
        return cells
    parse, only_file = cells.parse, source.files[0]

    def parse_each_file(batch: pa.RecordBatch, notes: Notes) -> Iterator[list[pa.Array]]:
        files = batch[FILE] if FILE in batch.schema.names else pa.repeat(only_file, len(batch))
        for file in files.unique().to_pylist():
            for columns in parse(batch.filter(pc.equal(files, file)), notes):
                yield [*columns, *folder_columns(file, folders, len(columns[0]), source.zone)]

    types = cells.types | dict(zip(folders.names, folders.types, strict=True))
    return replace(cells, names=cells.names + folders.names, parse=parse_each_file, types=types)


def format_of(engine: Engine, path: str | None, given: str | None) -> str:
    if given or path is None:
        return _BY_ENDING.get(str(given).lower(), str(given))
    files = engine.files(path)
    if not files:
        raise empty(path)
    endings = {
        re.sub(r"\.(gz|bz2|deflate|zst)$", "", file.lower()).rpartition(".")[2] for file in files
    }
    ending = min(endings)
    if len(endings) == 1 and ending in _UNSUPPORTED:
        raise InputError(f"{path} is a .{ending} file, which is {_UNSUPPORTED[ending]}.")
    kinds = {_BY_ENDING.get(ending) for ending in endings}
    if len(kinds) > 1 or None in kinds:
        raise InputError(
            f"Cannot tell one format from the file names at {path}. Name it with --format, "
            "such as csv or parquet, or narrow --input with a glob."
        )
    return str(kinds.pop())
