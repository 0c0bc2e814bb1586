"""Passes over a user's table, which is read as one model needs it."""

from collections.abc import Callable, Iterator

from .._backends.interface import Backend, Merge, Result
from .._data.blocks import Cells
from .._model.fitted import Fitted
from .._schema.columns import Column
from .._schema.unseen import Unseen
from .._targets.sums import LabelledBlock
from .encoding import ScoringEncoder
from .matching import check_kind
from .measuring import LabelledRows


class TableRows(LabelledRows):
    """A pass warns if many of the values that the model tests are unseen."""

    def __init__(self, backend: Backend, fitted: Fitted, label: Column, weight: str | None) -> None:
        self.label, self.weight_name, self._backend = label, weight, backend
        self._encoder = ScoringEncoder(backend.fields, fitted, fitted.used_features, label, weight)
        check_kind(backend.fields.find(label.name, "labelCol"), label)

    def sum(
        self, count: Callable[[Iterator[LabelledBlock]], Result], merge: Merge[Result]
    ) -> Result | None:
        encoder = self._encoder

        def count_cells(parts: Iterator[Cells]) -> tuple[Result, Unseen]:
            unseen = encoder.new_unseen()
            return count(encoder.labelled(cells, unseen) for cells in parts), unseen

        def merge_pairs(
            one: tuple[Result, Unseen], other: tuple[Result, Unseen]
        ) -> tuple[Result, Unseen]:
            return merge(one[0], other[0]), one[1].merge(other[1])

        counted = self._backend.sum(encoder.layout, count_cells, merge_pairs)
        if counted is None:
            return None
        total, unseen = counted
        unseen.warn()
        return total
