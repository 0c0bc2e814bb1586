"""Weka's ARFF. The label is the last attribute, unless another is named."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import pyarrow as pa

from ..._errors import InputError
from ..._schema import columns as schema
from ..cells import FileCells, Notes, check_decoded, check_names, from_rows, lines_of
from ..engines.interface import Engine, Source
from ..faults import bad_line, ragged
from ..options import ReadOptions

WEIGHT = "instance weight"
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[{{}},]|[^\s,{{}}%]+")
_IS_PLAIN = re.compile(r"""[^\s'"{}%]*""")
_KINDS = {"string": schema.TEXT, "date": schema.TIMESTAMP}
_KINDS |= dict.fromkeys(("numeric", "real", "integer"), schema.NUMBER)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_FIRST_YEAR = 1969  # As strptime takes two digits.
_HEAD_LINES = (1000, 1_000_000)
# Java's letters of a date format, and strptime's.
_DATE_FIELDS = {
    "yyyy": "%Y",
    "yy": "%y",
    "MMMM": "%B",
    "MMM": "%b",
    "MM": "%m",
    "M": "%m",
    "dd": "%d",
    "d": "%d",
    "HH": "%H",
    "H": "%H",
    "hh": "%I",
    "h": "%I",
    "mm": "%M",
    "m": "%M",
    "ss": "%S",
    "s": "%S",
    "SSS": "%f",
    "a": "%p",
    "EEE": "%a",
    "EEEE": "%A",
    "DDD": "%j",
    **dict.fromkeys(("Z", "X", "XX", "XXX"), "%z"),
}


class _Attribute(NamedTuple):
    name: str
    kind: str
    values: tuple[str, ...] | None = None  # Of a nominal attribute.
    date_format: str = ""  # For strptime. Empty for ISO.


def read_arff(engine: Engine, source: Source, options: ReadOptions) -> FileCells:
    headers = {_header(engine, source._replace(files=[file])) for file in source.files}
    declared = {_attributes(header, source.path) for header in headers}
    attributes = declared.pop()
    if declared or not attributes:
        raise InputError(
            f"{source.path} has no @attribute lines, or its files declare different ones."
        )
    rows = _ArffParser(
        source.path,
        attributes,
        frozenset(line for each in headers for line in each),
        frozenset(each.name for each in attributes if not options.is_used(each.name)),
    )
    return FileCells(
        path=source.path,
        batches=engine.lines(source),
        names=check_names([*(each.name for each in attributes), WEIGHT], source.path),
        parse=rows.parse,
        kinds={each.name: each.kind for each in attributes} | {WEIGHT: schema.NUMBER},
        label=attributes[-1].name,
        weight=WEIGHT,
        first_year=_FIRST_YEAR,
    )


def _header(engine: Engine, source: Source) -> tuple[str, ...]:
    """The lines up to @data."""
    for count in _HEAD_LINES:
        text = check_decoded(engine.head(source, count), source.path)
        if found := re.search(r"(?i)(?:^|[\r\n])\s*@data\b[^\r\n]*", text):
            return tuple(lines_of(pa.record_batch({"line": [text[: found.end()]]}), source.path))
        if "@attribute" not in text.lower() and "%" not in text:
            break
    raise InputError(f"{source.path} is not ARFF: it has no @data line.")


def _attributes(header: tuple[str, ...], path: str) -> tuple[_Attribute, ...]:
    entries: list[list[str]] = []
    for tokens in filter(None, map(_tokens, header)):
        if tokens[0].startswith("@") or not entries:
            entries.append(tokens)
        else:  # A list of values goes on.
            entries[-1] += tokens
    return tuple(_attribute(each[1:], path) for each in entries if each[0].lower() == "@attribute")


def _attribute(tokens: list[str], path: str) -> _Attribute:
    name, word = map(_unquoted, [*tokens, "", ""][:2])
    if word == "{" and "}" in tokens:
        cells = _cells(tokens[2 : tokens.index("}")], ",")
        return _Attribute(name, schema.TEXT, tuple(filter(None, cells)))
    if word.lower() not in _KINDS:
        raise InputError(
            f"{path} declares {name!r} as {word or 'nothing'}, which is not supported. "
            "An attribute must be numeric, nominal, string or date."
        )
    layout = " ".join(map(_unquoted, tokens[2:])) if word.lower() == "date" else ""
    return _Attribute(name, _KINDS[word.lower()], None, _for_strptime(layout, path))


def _for_strptime(layout: str, path: str) -> str:
    def field(found: re.Match[str]) -> str:
        if found[0].startswith("'"):
            return found[0][1:-1] or "'"
        if found[0] not in _DATE_FIELDS:
            raise InputError(
                f"{path} has the date format {layout!r}, whose {found[0]} is not supported."
            )
        return _DATE_FIELDS[found[0]]

    return re.sub(r"'[^']*'|([A-Za-z])\1*", field, layout.replace("%", "%%"))


@dataclass(frozen=True)
class _ArffParser:
    path: str
    attributes: tuple[_Attribute, ...]
    header: frozenset[str]
    unused: frozenset[str]  # The attributes whose cells need not be as declared.

    def parse(self, batch: pa.RecordBatch, _: Notes) -> list[list[pa.Array]]:
        lines = (
            line
            for line in lines_of(batch, self.path)
            if line[0] != "%" and line not in self.header
        )
        columns = from_rows(list(map(self._row, lines)), len(self.attributes) + 1, self.path)
        return [[*map(self._checked, self.attributes, columns), columns[-1]]]

    def _row(self, line: str) -> list[str | None]:
        """The cells, and last the weight."""
        width, weight = len(self.attributes), None
        if _IS_PLAIN.fullmatch(line):
            cells = [None if cell == "?" else cell for cell in line.split(",")]
        else:
            tokens = _tokens(line)
            if tokens[-3:-2] == ["{"] and tokens[-1] == "}" and len(tokens) > 3:
                weight, tokens = tokens[-2], tokens[:-3]
                if tokens[-1] == ",":
                    tokens.pop()
            if tokens[0] == "{":
                return [*self._sparse(tokens, line), weight]
            cells = _cells(tokens, "")
            if len(cells) != width:  # Hand-written files leave out the quotes around spaces.
                cells = _cells(tokens, ",")
        if cells[width:] == [""]:
            cells.pop()
        if len(cells) != width:
            raise ragged(line, len(cells), f"the declared {width}")
        return [*cells, weight]

    def _sparse(self, tokens: list[str], line: str) -> list[str | None]:
        """An omitted cell is 0, or the first declared value."""
        words, given = [token for token in tokens[1:-1] if token != ","], dict[int, str | None]()
        for index, token in zip(words[::2], words[1::2], strict=False):
            if index.isdecimal() and int(index) < len(self.attributes):
                given[int(index)] = _value(token)
        if 2 * len(given) != len(words) or tokens[-1] != "}":
            raise bad_line("is a sparse row that is not {index value, ...}. Fix it.", line)
        return [
            given[index] if index in given else self._omitted(attribute)
            for index, attribute in enumerate(self.attributes)
        ]

    def _omitted(self, attribute: _Attribute) -> str:
        if attribute.kind == schema.NUMBER or attribute.values:
            return attribute.values[0] if attribute.values else "0"
        raise InputError(
            f"{self.path} has a sparse row that omits {attribute.name!r}, a string or date, which "
            "has no 0. Give its value, or ?."
        )

    def _checked(self, attribute: _Attribute, column: pa.DictionaryArray) -> pa.DictionaryArray:
        if not (attribute.date_format or attribute.values):
            return column
        texts = column.dictionary.to_pylist()
        is_checked = attribute.name not in self.unused
        if (
            is_checked
            and attribute.values
            and (undeclared := set(texts) - {None, *attribute.values})
        ):
            raise InputError(
                f"{self.path} has {min(undeclared)!r} in {attribute.name!r}, which its "
                "@attribute line does not declare. Fix the value, or declare it."
            )
        if not attribute.date_format:
            return column
        try:
            moments = [text and _moment(text, attribute.date_format) for text in texts]
        except ValueError as error:
            if not is_checked:
                return column
            raise InputError(
                f"{self.path} has a date in {attribute.name!r} that is not as declared: {error}."
            ) from None
        return pa.DictionaryArray.from_arrays(column.indices, pa.array(moments, pa.string()))


def _moment(text: str, layout: str) -> str:
    """A year of two digits stays so, since the whole column decides its century."""
    moment = datetime.strptime(text, layout)
    return f"{moment:%d %b %y %H:%M:%S.%f%z}" if "%y" in layout else moment.isoformat()


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _cells(tokens: list[str], only: str) -> list[str | None]:
    """With `only` a comma, words that no comma parts are one cell. Otherwise spaces part too."""
    if only not in tokens and (only or "," not in tokens):
        return list(map(_value, tokens))
    groups: list[list[str]] = [[]]
    for token in tokens:
        if token == "," or (groups[-1] and not only):
            groups.append([])
        if token != ",":
            groups[-1].append(token)
    return [_value(group[0]) if len(group) == 1 else " ".join(group) for group in groups]


def _value(token: str) -> str | None:
    return None if token == "?" else _unquoted(token)


def _unquoted(token: str) -> str:
    if not re.fullmatch(_QUOTED, token):
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
