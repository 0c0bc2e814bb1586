"""The .names files of C4.5 and C5.0, and the .data, .test and .cases files that they describe."""

import re
from dataclasses import dataclass

import pyarrow as pa

from ..._errors import InputError
from ..._schema import columns as schema
from ..cells import FileCells, Notes, check_decoded, check_names, from_rows, lines_of
from ..engines.interface import Engine, Source
from ..faults import HeaderIsData, WrongEncoding, ragged
from ..options import ReadOptions
from .delimited import read_delimited

WEIGHT = "case weight"
_KINDS = {
    "continuous": schema.NUMBER,
    "time": schema.NUMBER,
    "date": schema.DATE,
    "timestamp": schema.TIMESTAMP,
}
_COMMENT, _ESCAPED = re.compile(r"(?<!\\)\|.*"), re.compile(r"\\(.)")
_ENDING = re.compile(r"\.(names|data|test|cases)(\.gz)?$")
_ORDERED, _MOST_LINES = "[ordered]", 1_000_000


def data_path(path: str) -> str:
    """A .names file, or a name with no ending, stands for the .data file beside it."""
    if path.endswith(".names") or not _ENDING.search(path):
        return _ENDING.sub("", path) + ".data"
    return path


def paths_read_with(path: str) -> list[str]:
    """The .names and .data files that go with one of C4.5's files."""
    if not _ENDING.search(path):
        return []
    return [_ENDING.sub(ending, path) for ending in (".names", ".data")]


def read_c45(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    """In C4.5's files the class comes last in each row, and is named by --label or else `class`."""
    stem = _ENDING.sub("", source.path)
    try:
        target, declared, excluded = _declarations(engine, source, f"{stem}.names")
    except (_Undeclared, WrongEncoding):
        return _read_undeclared(engine, source, options, f"{stem}.names")

    if target not in declared:
        wanted = options.label or "class"
        target = "class" if wanted in declared else wanted
        declared[target] = ""
    names = check_names(list(declared), source.path)
    kept = [
        name
        for name, kind in declared.items()
        if name in (target, options.label, WEIGHT)
        or not (name in excluded or kind in ("ignore", "label"))
    ]
    times = [name for name in kept if declared[name] == "time"]
    return FileCells(
        path=source.path,
        batches=engine.lines(source),
        names=kept,
        parse=_DataParser(source.path, names, kept, times).parse,
        kinds={name: _KINDS.get(declared[name], schema.TEXT) for name in kept},
        orders={
            name: _cells(declared[name].removeprefix(_ORDERED))
            for name in kept
            if declared[name].startswith(_ORDERED) and name != target
        },
        remarks=dict.fromkeys(times, "time of day, in seconds"),
        label=target,
        weight=WEIGHT if WEIGHT in kept else None,
    )


class _Undeclared(Exception):
    """The .names file is absent, or is prose, as many of the UCI repository's are."""


def _read_undeclared(engine: Engine, source: Source, options: ReadOptions, names: str) -> FileCells:
    try:
        return read_delimited(engine, source, options)
    except HeaderIsData:
        raise InputError(
            f"{names} is missing, or does not list the classes and then each attribute as "
            "`name: values.` To read the data without it, add --no-header, and a --label such "
            "as _c0."
        ) from None


def _declarations(
    engine: Engine, source: Source, path: str
) -> tuple[str, dict[str, str], set[str]]:
    """The first entry, each attribute's values or kind, and the attributes that are excluded."""
    try:
        files = engine.files(path)
    except InputError:
        files = []
    text = (
        check_decoded(engine.head(source._replace(files=files), _MOST_LINES), path) if files else ""
    )
    lines = filter(None, (_COMMENT.sub("", line).strip() for line in text.splitlines()))
    # An entry ends at a full stop, or at the end of a line that does not ask for more.
    parts = re.split(r"(?<!\\)\.(?:\s+|$)|(?<![,:=])\n", "\n".join(lines))
    entries = [" ".join(part.split()) for part in parts if part.strip()]
    pairs = [re.split(r"(?<!\\):", entry, maxsplit=1) for entry in entries[1:]]
    for name, *kind in pairs:
        if kind and kind[0].startswith("="):
            raise InputError(
                f"{path} defines {name.strip()!r} by a formula with :=, which is not supported. "
                "Add it to the data as a column, or remove its line."
            )
    if not pairs or any(len(pair) < 2 for pair in pairs):
        raise _Undeclared
    named = [(_ESCAPED.sub(r"\1", name.strip()), kind.strip()) for name, kind in pairs]
    check_names([name for name, _ in named], path)
    declared = dict(named)
    excluded, included = (
        declared.pop(f"attributes {word}", None) for word in ("excluded", "included")
    )
    if absent := set(_cells(f"{excluded or ''},{included or ''}")) - {"", *declared}:
        raise InputError(f"{path} includes or excludes {min(absent)!r}, which it does not declare.")
    others = declared.keys() - _cells(included) if included else set()
    return _ESCAPED.sub(r"\1", entries[0]), declared, {*_cells(excluded or ""), *others}


@dataclass(frozen=True)
class _DataParser:
    path: str
    names: list[str]
    kept: list[str]
    times: list[str]

    def parse(self, batch: pa.RecordBatch, _: Notes) -> list[list[pa.Array]]:
        lines = (line for line in lines_of(batch, self.path) if not line.startswith("|"))
        columns = from_rows(list(map(self._row, lines)), len(self.names), self.path)
        by_name = dict(zip(self.names, columns, strict=True))
        for name in self.times:
            seconds = pa.array(
                map(self._seconds, by_name[name].dictionary.to_pylist()), pa.string()
            )
            by_name[name] = pa.DictionaryArray.from_arrays(by_name[name].indices, seconds)
        return [[by_name[name] for name in self.kept]]

    def _row(self, line: str) -> list[str | None]:
        cells = _cells(re.sub(r"(?<!\\)\.$", "", _COMMENT.sub("", line).strip()))
        if len(cells) != len(self.names):
            raise ragged(line, len(cells), f"the declared {len(self.names)}")
        return [None if cell == "?" else cell for cell in cells]

    def _seconds(self, text: str | None) -> str | None:
        if text is None or text == "N/A":
            return text
        found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?", text)
        if not found:
            raise InputError(f"{self.path} has the time {text!r}, which is not HH:MM:SS. Fix it.")
        return str(3600 * int(found[1]) + 60 * int(found[2]) + int(found[3] or 0))


def _cells(text: str) -> list[str]:
    if "\\" not in text:
        return [cell.strip() for cell in text.split(",")]
    return [
        _ESCAPED.sub(r"\1", cell.strip()) for cell in re.findall(r"((?:[^,\\]|\\.)*+),", f"{text},")
    ]
