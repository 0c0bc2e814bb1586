"""JSON in this process."""

import json
from array import array
from collections import defaultdict
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from ..faults import bad_line, check_density


class JsonRows:
    def __init__(self) -> None:
        self._columns, self._count = defaultdict[str, _JsonColumn](_JsonColumn), 0

    def add(self, text: str) -> int:
        """Add an object, or an array of them. Returns how many."""
        rows = _json_rows(text)
        for row in rows:
            for name, value in row.items():
                self._columns[name].rows.append(self._count)
                self._columns[name].values.append(value)
            self._count += 1
        return len(rows)

    def as_batch(self, path: str) -> pa.RecordBatch:
        columns, count = self._columns, self._count
        check_density(path, count, len(columns), sum(len(each.rows) for each in columns.values()))
        return pa.record_batch({name: columns.pop(name).filled(count) for name in sorted(columns)})


def _json_rows(line: str) -> list[dict[str, Any]]:
    try:
        found = json.loads(line)
        return list(map(dict, found)) if isinstance(found, list) else [dict(found.items())]
    except (AttributeError, TypeError, ValueError):
        fault = "is not JSON Lines, with one object on each line, nor the start of one valid array."
        raise bad_line(fault, line) from None


class _JsonColumn:
    """The rows that have one key, and their values."""

    def __init__(self) -> None:
        self.rows, self.values = array("q"), list[object]()

    def filled(self, count: int) -> pa.Array:
        """With a null for each other row."""
        places = np.full(count, -1)
        places[np.asarray(self.rows)] = np.arange(len(self.rows))
        return self._typed().take(pa.array(places, mask=places < 0))

    def _typed(self) -> pa.Array:
        kinds = set(map(type, self.values)) - {type(None)}
        if len(kinds) == 1 or kinds == {int, float}:
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(self.values)
        texts = [
            each if isinstance(each, str | None) else json.dumps(each, separators=(",", ":"))
            for each in self.values
        ]
        return pa.array(texts, pa.string())
