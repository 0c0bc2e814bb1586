"""One pass over all of a file's cells, which finds what each column holds."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from .._backends.interface import Message, Partitions
from .._text.findings import Findings
from .cells import FileCells, Notes

_COLUMNS, _SURVEY = range(2)  # The keys of the pass's messages.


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
    cells: FileCells, wanted: list[str], gaps: list[str], with_units: set[str]
) -> tuple[dict[str, Findings], Partitions[list[pa.Array]]]:
    """Describe the `wanted` columns. The parsed cells are kept, so that no file is parsed twice."""
    parse = cells.parse
    indexes = {name: index for index, name in enumerate(cells.names)}

    def look(
        messages: Iterator[Message[pa.RecordBatch]],
    ) -> Iterator[Message[list[pa.Array] | Survey]]:
        found = Survey({name: Findings() for name in wanted})
        for _, batch in messages:
            for columns in parse(batch, found.notes):
                for name in wanted:
                    found.columns[name].add(columns[indexes[name]], gaps, name in with_units)
                yield Message(_COLUMNS, list(map(_with_narrow_codes, columns)))
        yield Message(_SURVEY, found)

    kept = cells.batches.engine.keep(cells.batches.partitions.map(look))
    surveys: Partitions[Survey] = kept.select(_SURVEY)
    total = surveys.reduce(Survey.merge)
    total = total or Survey({name: Findings() for name in wanted})
    cells.check(total.notes)
    return total.columns, kept.select(_COLUMNS)


def _with_narrow_codes(column: pa.Array) -> pa.Array:
    if not pa.types.is_dictionary(column.type):
        return column
    kind = pa.from_numpy_dtype(np.min_scalar_type(-1 - len(column.dictionary)))
    return pa.DictionaryArray.from_arrays(column.indices.cast(kind), column.dictionary, safe=False)
