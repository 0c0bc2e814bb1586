"""Reading Parquet files inside the tasks, with the result that Spark's own reader would give."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from ..._errors import InputError, one_line
from .file_systems import NeedsJvm, path_of

_BUFFER_BYTES = 1 << 20  # For each column, so that memory does not grow with a row group.
_MOST_CUTS = 8  # Of one row group. A task must decode all the rows before its own.
_SPARKS_VERSION, _OLD_CALENDAR = b"org.apache.spark.version", b"org.apache.spark.legacy"


class ParquetFile(NamedTuple):
    uri: str
    size: int
    modified: int  # In seconds.
    folder_values: Mapping[str, Any]


class Piece(NamedTuple):
    """Some rows of a row group."""

    file: ParquetFile
    group: int
    rows: range


@dataclass(frozen=True)
class ParquetScan:
    sources: Mapping[str, str]  # For each column, the key of its name in a file or a folder.
    types: Mapping[str, pa.DataType]  # Of the columns to read.
    files: list[ParquetFile]
    file_system: Callable[[], fs.FileSystem]
    name_key: Callable[[str], str]
    calendars: set[str]  # Spark's modes for old dates in a file that names no calendar.
    checks_pages: bool = True  # Against their checksums, where the writer gave them some.

    def row_groups(self, files: Iterable[ParquetFile]) -> list[Piece]:
        """Raises NeedsJvm if this machine cannot read the files as Spark would."""
        system, groups = self.file_system(), list[Piece]()
        for file in files:
            with self._opened(system, file) as stored:
                self._check(stored, file)
                for group in range(stored.num_row_groups):
                    groups.append(
                        Piece(file, group, range(stored.metadata.row_group(group).num_rows))
                    )
        # Only a read shows a codec or an encryption that PyArrow lacks.
        with suppress(InputError):  # Damage is no reason to let the JVM try.
            list(self.batches([piece._replace(rows=piece.rows[:1]) for piece in groups[:1]], 1))
        return groups

    def batches(self, pieces: list[Piece], size: int) -> Iterator[pa.RecordBatch]:
        system = self.file_system()
        for file, group, rows in pieces:
            with _naming_the_file(file), self._opened(system, file) as stored:
                names, start = self._stored_names(stored, file), 0
                wanted = list(dict.fromkeys(names.values()))
                for batch in stored.iter_batches(size, [group], wanted, use_threads=False):
                    own = batch.slice(
                        max(rows.start - start, 0), rows.stop - max(rows.start, start)
                    )
                    if len(own):
                        yield self._as_declared(own, names, file)
                    start += len(batch)
                    if start >= rows.stop:
                        break

    @contextmanager
    def _opened(self, system: fs.FileSystem, file: ParquetFile) -> Iterator[pq.ParquetFile]:
        """The same path may be another file on a worker, or at a later time."""
        found = system.get_file_info(path_of(file.uri))
        if not found.is_file or (found.size, found.mtime_ns // 10**9) != (file.size, file.modified):
            raise InputError(
                f"{file.uri} has changed or gone since Spark listed it. Run this again, on files "
                "that stay as they are."
            )
        with system.open_input_file(found.path) as stream:
            footer = pq.read_metadata(stream)
            columns = map(footer.schema.column, range(footer.num_columns))
            yield pq.ParquetFile(
                stream,
                metadata=footer,
                read_dictionary=[
                    each.path for each in columns if each.logical_type.type == "STRING"
                ],
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=self.checks_pages,
                coerce_int96_timestamp_unit="us",
            )

    def _stored_names(self, stored: pq.ParquetFile, file: ParquetFile) -> dict[str, str]:
        """Of the columns that the file has. A folder's value wins over the file's."""
        own = {self.name_key(name): name for name in stored.schema_arrow.names}
        if len(own) < len(stored.schema_arrow):
            raise NeedsJvm("a file has two columns of one name")
        return {
            name: own[source]
            for name, source in self.sources.items()
            if name in self.types and source in own and source not in file.folder_values
        }

    def _check(self, stored: pq.ParquetFile, file: ParquetFile) -> None:
        schema = stored.schema_arrow
        of_96_bits = {each.path for each in stored.schema if each.physical_type == "INT96"}
        for name, stored_name in self._stored_names(stored, file).items():
            found, declared = schema.field(stored_name).type, self.types[name]
            if stored_name in of_96_bits:  # They are in UTC, though they do not say so.
                found = pa.timestamp("us", "UTC")
            if _usual_form(found) != _usual_form(declared):
                raise NeedsJvm(f"Spark converts the type of {name!r}")
            if pa.types.is_temporal(declared) and not self._has_our_calendar(stored.metadata):
                raise NeedsJvm(f"{name!r} may be in the Julian calendar")

    def _has_our_calendar(self, footer: pq.FileMetaData) -> bool:
        notes = footer.metadata or {}
        if _SPARKS_VERSION in notes:
            is_marked = any(key.startswith(_OLD_CALENDAR) for key in notes)
            return notes[_SPARKS_VERSION] >= b"3.1" and not is_marked
        # Arrow has always written ours, so Spark's refusal to guess protects nothing there.
        is_from_arrow = footer.created_by.startswith("parquet-cpp")
        return self.calendars <= ({"CORRECTED", "EXCEPTION"} if is_from_arrow else {"CORRECTED"})

    def _as_declared(
        self, batch: pa.RecordBatch, stored_names: Mapping[str, str], file: ParquetFile
    ) -> pa.RecordBatch:
        columns = {}
        for name, declared in self.types.items():
            if name in stored_names:
                cells = batch[stored_names[name]]
            else:
                value = _scalar(file.folder_values.get(self.sources[name]), declared)
                cells = pa.repeat(value, len(batch))
            is_text = _usual_form(declared) == pa.string()
            columns[name] = _as_dictionary(cells) if is_text else cells.cast(declared)
        return pa.record_batch(columns)


@contextmanager
def _naming_the_file(file: ParquetFile) -> Iterator[None]:
    """PyArrow has one error for damage and for a lost connection, which a retry may mend."""
    try:
        yield
    except (OSError, pa.ArrowInvalid) as error:
        may_pass = isinstance(error, OSError) and not file.uri.startswith("file:")
        kind = OSError if may_pass else InputError
        raise kind(f"Cannot read {file.uri}, which may be damaged: {one_line(error)}") from None


def share_out_rows(groups: list[Piece], tasks: int, slots: int) -> list[list[Piece]]:
    """At most so many even tasks. A row group is cut only where cores would otherwise idle."""
    total = sum(len(group.rows) for group in groups)
    shares: dict[int, list[Piece]] = {}
    before = 0
    for group in filter(lambda group: group.rows, groups):
        cuts = min(max(round(len(group.rows) * slots / total), 1), _MOST_CUTS)
        step = math.ceil(len(group.rows) / cuts)
        for start in group.rows[::step]:
            rows = group.rows[start : start + step]
            task = (before + len(rows) // 2) * tasks // total
            shares.setdefault(task, []).append(group._replace(rows=rows))
            before += len(rows)
    return list(shares.values())


def _usual_form(found: pa.DataType) -> pa.DataType:
    """One type for all those that hold the same values."""
    if pa.types.is_dictionary(found):
        return _usual_form(found.value_type)
    if pa.types.is_large_string(found):
        return pa.string()
    if pa.types.is_timestamp(found) and found.unit in ("ms", "us"):
        return pa.timestamp("us", found.tz and "UTC")
    return found


def _scalar(value: Any, declared: pa.DataType) -> pa.Scalar:
    if pa.types.is_decimal(declared):
        return pa.scalar(value, pa.string()).cast(declared)
    return pa.scalar(value, declared)


def _as_dictionary(cells: pa.Array) -> pa.Array:
    encoded = cells.dictionary_encode().cast(pa.dictionary(pa.int32(), pa.string()))
    encoded.dictionary.validate(full=True)  # Parquet's reader lets bytes pass that are not UTF-8.
    return encoded
