"""One pass over all cells, so that no type rests on a sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from .._backends.interface import Message
from .._backends.spark.backend import SparkBackend, Stage
from .._errors import InputError, warn
from .forms import FORMS, MISSING, Form

UNDECODABLE = "\ufffd"  # what Java puts in index of bytes that it cannot decode


@dataclass
class Findings:
    """What one column holds. Forms are known by their descriptions."""

    filled: int = 0  # cells that are neither empty nor a marker of a missing value
    markers: set[str] = field(default_factory=set)
    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[tuple[str, bool], str] = field(default_factory=dict)

    def count(self, form: Form) -> int:
        return self.counts[form.description]

    def all_are(self, form: Form) -> bool:
        return self.count(form) == self.filled

    def example(self, form: Form, accepted: bool) -> str:
        return self.examples[form.description, accepted][:60]

    def add(self, cells: pa.Array, markers: pa.Array) -> None:
        distinct = pc.value_counts(cells.drop_null())
        texts, counts = distinct.field(0), distinct.field(1).to_numpy()
        missing = np.array(pc.is_in(pc.utf8_lower(texts), markers))
        self.markers.update(texts.filter(missing).to_pylist())
        texts, counts = texts.filter(~missing), counts[~missing]
        self.filled += int(counts.sum())
        for form in FORMS if len(texts) else ():
            accepted = form.accepts(texts)
            self.counts[form.description] += int(counts[accepted].sum())
            for index in (accepted.argmin(), accepted.argmax()):
                self.examples.setdefault(
                    (form.description, bool(accepted[index])), texts[index].as_py()
                )

    def merge(self, other: "Findings") -> "Findings":
        return Findings(
            self.filled + other.filled,
            self.markers | other.markers,
            self.counts + other.counts,
            other.examples | self.examples,
        )


@dataclass
class _Survey:
    columns: dict[str, Findings]
    headers: Counter[str] = field(default_factory=Counter)  # by file

    def merge(self, other: "_Survey") -> "_Survey":
        self.headers.update(other.headers)
        self.columns = {
            name: found.merge(other.columns[name]) for name, found in self.columns.items()
        }
        return self


def survey(
    cells: DataFrame, path: str, typed: list[str], markers: list[str]
) -> dict[str, Findings]:
    """Refuse broken rows and bytes, and describe the `typed` columns."""
    all_markers = [*MISSING, *map(str.lower, markers)]

    def look(batches: Iterator[pa.RecordBatch]) -> Iterator[Message]:
        found = _Survey({name: Findings() for name in typed})
        for batch in batches:
            _check(batch, path)
            if "header" in batch.schema.names:
                found.headers.update(dict.fromkeys(batch["file"].unique().to_pylist(), 0))
                found.headers.update(batch["file"].filter(batch["header"]).to_pylist())
                batch = batch.filter(pc.invert(batch["header"]))
            for name in typed:
                found.columns[name].add(batch[name], pa.array(all_markers))
        yield Message(0, found)

    texts = cells.select(
        *(name for name, kind in cells.dtypes if kind == "string" or name == "header")
    )
    with SparkBackend(texts) as backend:
        total: _Survey | None = (
            backend.reduce(Stage(texts, look), _Survey.merge) if texts.columns else None
        )
    for file, count in total.headers.items() if total else ():
        if count == 0:
            raise InputError(
                f"The header of {file} differs from that of the other files. "
                "Give all the same columns, in the same order."
            )
        if count > 1:
            warn(f"Skipped {count - 1:,} rows of {file} that repeat the header.")
    return total.columns if total else {name: Findings() for name in typed}


def wrong_encoding(path: str, example: str) -> InputError:
    return InputError(
        f"{path} has bytes that are not valid in its encoding, as in {example[:60]!r}. Name the "
        "right one with --encoding, such as gbk, windows-1252 or utf-16."
    )


def _check(batch: pa.RecordBatch, path: str) -> None:
    for name in set(batch.schema.names) - {"header", "file"}:
        garbled = batch[name].filter(pc.match_substring_regex(batch[name], UNDECODABLE))
        if len(garbled):
            raise wrong_encoding(path, garbled[0].as_py())
    if "problem" in batch.schema.names and batch["problem"].null_count < len(batch):
        row = batch.filter(batch["problem"].is_valid()).slice(0, 1).to_pylist()[0]
        problem = " ".join(row["problem"].split())
        raise InputError(f"{row.get('file', path)} has {problem}. Fix it, or check --delimiter.")
