"""Finding an input's format, and reading it."""

import re
from collections.abc import Callable
from dataclasses import replace

from .._errors import InputError, warn
from .cells import Cells
from .engines.interface import Engine, Source
from .faults import BadLine, WrongEncoding, empty
from .formats.arff import read_arff
from .formats.delimited import read_delimited
from .formats.excel import read_excel
from .formats.json_lines import read_json
from .formats.libsvm import read_libsvm
from .formats.names import data_path, read_c45
from .options import ReadOptions
from .typed import Input, typed

READERS: dict[str, Callable[[Engine, Source, ReadOptions], Cells]] = {
    "csv": read_delimited,
    "json": read_json,
    "excel": read_excel,
    "arff": read_arff,
    "c45": read_c45,
    "libsvm": read_libsvm,
}
_BY_ENDING = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt", "psv"), "csv"),
    **dict.fromkeys(("json", "jsonl", "ndjson"), "json"),
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("names", "data", "test", "cases"), "c45"),
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods"), "excel"),
    **dict.fromkeys(("libsvm", "svm", "svmlight"), "libsvm"),
    **{"orc": "orc", "arff": "arff"},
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
    if path is None or kind not in READERS or (kind == "libsvm" and options.as_vector):
        given = options.given
        if given.missing or given.number_cols or given.skip_starting or given.text_cols:
            warn(f"The format {kind} has its own types, so the flags for text files do not apply.")
        return Input(engine.typed(kind, path, options.reader), options.label or "label")
    if kind == "c45":
        path = data_path(path)
    files = engine.files(path)
    if not files:
        raise empty(path)
    if kind != "json" and any("=" in file.rpartition(path)[2].rpartition("/")[0] for file in files):
        warn(f"The names of the folders in {path} are not read as columns.")
    source = Source(path, files, options.given.encoding, options.reader)
    try:
        return typed(READERS[kind](engine, source, options), options)
    except BadLine as bad:
        file, number = engine.find(source, bad) or (path, None)
        raise bad.placed(file if len(files) > 1 else path, number) from None
    except WrongEncoding:
        if source.encoding or not options.remembered.encoding:
            raise
    # UTF-8 goes first, because a file in it could be misread in the training file's encoding.
    return read_file(
        engine,
        path,
        replace(options, given=replace(options.given, encoding=options.remembered.encoding)),
    )


def format_of(engine: Engine, path: str | None, given: str | None) -> str:
    if given or path is None:
        return _BY_ENDING.get(str(given).lower(), str(given))
    files = engine.files(path)
    if not files:
        raise empty(path)
    endings = {
        re.sub(r"\.(gz|bz2|deflate|zst)$", "", file.lower()).rpartition(".")[2] for file in files
    }
    for ending in endings & _UNSUPPORTED.keys() if len(endings) == 1 else ():
        raise InputError(f"{path} is a .{ending} file, which is {_UNSUPPORTED[ending]}.")
    kinds = {_BY_ENDING.get(ending) for ending in endings}
    if len(kinds) > 1 or None in kinds:
        raise InputError(
            f"Cannot tell one format from the file names at {path}. Name it with --format, "
            "such as csv or parquet, or narrow --input with a glob."
        )
    return str(kinds.pop())
