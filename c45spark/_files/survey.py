"""One pass over all cells, so that no type rests on a sample."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._algorithm.jit import Array
from .._backends.interface import Message
from . import forms
from .cells import Cells, Notes
from .engines.interface import Batches
from .forms import Form

_COLUMNS, _SURVEY = range(2)  # The keys of the pass's messages.


@dataclass
class Findings:
    """What one column holds."""

    filled: int = 0  # The cells that are neither empty nor a marker of a missing value.
    markers: set[str] = field(default_factory=set)
    units: set[str] = field(default_factory=set)
    counts: Counter[Form] = field(default_factory=Counter)
    examples: dict[tuple[Form, bool], str] = field(default_factory=dict)

    def all_are(self, form: Form) -> bool:
        return self.counts[form] == self.filled

    def example(self, form: Form, accepted: bool) -> str:
        return self.examples[form, accepted][:60]

    def add(self, column: pa.DictionaryArray, markers: list[str], strip_units: bool) -> None:
        texts, counts = _distinct(column)
        missing = np.array(pc.is_in(pc.utf8_lower(texts), pa.array(markers)))
        self.markers.update(texts.filter(missing).to_pylist())
        texts, counts = texts.filter(~missing), counts[~missing]
        if not len(texts):
            return
        if strip_units:
            texts, units = forms.without_units(texts)
            self.units |= units
        self.filled += int(counts.sum())
        are_numbers = False
        for form in (*forms.OF_NUMBERS, *forms.OF_OTHERS):
            is_ruled_out = are_numbers and form in forms.OF_OTHERS
            accepted = np.zeros(1, bool) if is_ruled_out else form.accepts(texts)
            are_numbers |= form == forms.POINT and bool(accepted.all())
            self.counts[form] += int((counts * accepted).sum())
            for index in (accepted.argmin(), accepted.argmax()):
                self.examples.setdefault((form, bool(accepted[index])), texts[index].as_py())

    def merge(self, other: "Findings") -> None:
        self.filled += other.filled
        self.markers |= other.markers
        self.units |= other.units
        self.counts.update(other.counts)
        self.examples = other.examples | self.examples


def _distinct(column: pa.DictionaryArray) -> tuple[pa.Array, Array]:
    """The texts that rows have, and how many have each. One long fraction stands for all."""
    texts = column.dictionary
    counts = np.bincount(np.asarray(column.indices.drop_null()), minlength=len(texts))
    counts *= np.asarray(texts.is_valid())
    if forms.starts_with_long_fractions(texts):
        are_long = np.asarray(pc.match_substring_regex(texts, forms.LONG_FRACTION).fill_null(False))
        long_rows = counts[are_long].sum()
        counts[are_long] = 0
        counts[are_long.argmax()] += long_rows
    return texts.filter(counts > 0), counts[counts > 0]


@dataclass
class Survey:
    columns: dict[str, Findings]
    notes: Notes = field(default_factory=Counter)

    def merge(self, other: "Survey") -> "Survey":
        self.notes.update(other.notes)
        for name, found in self.columns.items():
            found.merge(other.columns[name])
        return self


def survey(
    cells: Cells, wanted: list[str], markers: list[str], with_units: set[str]
) -> tuple[dict[str, Findings], Batches]:
    """Describe the `wanted` columns. The parsed cells are kept, so that no file is parsed twice."""
    parse, backend = cells.parse, cells.batches.backend
    indexes = {name: index for index, name in enumerate(cells.names)}
    markers = [*forms.MISSING, *map(str.lower, markers)]

    def look(messages: Iterator[Message]) -> Iterator[Message]:
        found = Survey({name: Findings() for name in wanted})
        for _, batch in messages:
            for columns in parse(batch, found.notes):
                for name in wanted:
                    found.columns[name].add(columns[indexes[name]], markers, name in with_units)
                yield Message(_COLUMNS, columns)
        yield Message(_SURVEY, found)

    kept = cells.batches.engine.keep(backend, backend.map(cells.batches.partitions, look))
    total = backend.reduce(backend.select(kept, _SURVEY), Survey.merge)
    total = total or Survey({name: Findings() for name in wanted})
    cells.check(total.notes)
    return total.columns, cells.batches._replace(partitions=backend.select(kept, _COLUMNS))
