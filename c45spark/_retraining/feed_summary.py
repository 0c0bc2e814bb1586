"""One pass over a feed before any fit: which rows it holds, how often, and from when."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._backends.choosing import backend_for
from .._data.blocks import Block, Cells, Checksum, Layout, has_label
from .._data.fields import AnyTable, ColumnSpec, choose_columns, role_columns
from .._data.sketches import Sample
from .._schema.roles import TIME

_SAMPLED_ROWS, _RECORDED_ROWS = 8192, 256
_ENOUGH_ROWS = 20  # So many different ones do not share a factor in their copies by chance.
_RECORDED_HASHES = 16**5  # So few cannot tell what a row held.


class FeedSummary(NamedTuple):
    """Of the rows that have a label, and of the columns that a fit would read."""

    checksum: Checksum = Checksum()
    sample: Sample = Sample.empty(1, _SAMPLED_ROWS)  # With each row's time, or 0.
    rows_without_time: int = 0

    @staticmethod
    def of(table: AnyTable, spec: ColumnSpec, stats_kind: int) -> "FeedSummary":
        with backend_for(table) as backend:
            schema = choose_columns(backend.fields, spec, stats_kind)
            layout = Layout(schema, roles=role_columns(backend.fields, spec.roles))

            def count(parts: Iterator[Cells]) -> FeedSummary:
                summary = FeedSummary()
                for cells in parts:
                    labelled = np.flatnonzero(has_label(cells, layout))
                    summary = summary.merge(
                        FeedSummary._of_block(Block.of(cells, layout).take(labelled))
                    )
                return summary

            return backend.sum(layout, count, FeedSummary.merge) or FeedSummary()

    @staticmethod
    def _of_block(block: Block) -> "FeedSummary":
        times = block.roles.get(TIME, np.zeros(len(block.hashes)))
        hashes = pd.util.hash_array(block.hashes ^ times.view(np.uint64))
        sample = FeedSummary().sample.with_rows(hashes, times[None], np.ones(len(times)))
        return FeedSummary(Checksum.of(block), sample, int(np.isnan(times).sum()))

    def merge(self, other: "FeedSummary") -> "FeedSummary":
        return FeedSummary(
            self.checksum.plus(other.checksum),
            self.sample.merge(other.sample),
            self.rows_without_time + other.rows_without_time,
        )

    @property
    def checksum_text(self) -> str:
        return f"{self.checksum.hashes:016x}"

    @property
    def copies(self) -> float:
        """How often each distinct row comes, on average."""
        return float(self.sample.copies.sum() / max(len(self.sample.copies), 1))

    @property
    def loads(self) -> int:
        """How many times over the whole feed is there."""
        copies = self.sample.copies
        return int(np.gcd.reduce(copies)) if len(copies) >= _ENOUGH_ROWS else 1

    def to_dict(self) -> dict[str, Any]:
        """What a report records."""
        sample = " ".join(self._short_hashes()[:_RECORDED_ROWS])
        return {
            "rows": self.checksum.rows,
            "copies": self.copies,
            "loads": self.loads,
            "sample": sample,
        }

    def share_of(self, recorded: dict[str, Any]) -> float:
        """How much of an earlier feed is still in this one."""
        earlier = recorded["sample"].split()
        return float(np.isin(earlier, self._short_hashes()).mean()) if earlier else 0.0

    def _short_hashes(self) -> list[str]:
        return [f"{word % _RECORDED_HASHES:05x}" for word in self.sample.hashes.tolist()]
