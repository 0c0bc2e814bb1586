"""The output of `transform`, as rows to measure. Its scores stand in for the model."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._algorithm.jit import Array
from .._backends.interface import Backend, Merge, Result
from .._data.arrow_table import ArrowTable
from .._data.blocks import Cells, Layout, row_weights
from .._data.fields import Fields
from .._data.row_reader import Encoder
from .._errors import InputError
from .._schema.columns import CODE, NUMBER, Column, Schema
from .._schema.roles import COUNT, WEIGHT
from .._scoring.outputs import NOTE, ScoringNote
from .._targets.sums import ScoredGroups, Sums
from .._targets.target import Target
from .metrics import measure_one
from .one_pass import Asked, Batch, MeasuredRows, Roles, labelled_block, labelled_layout, roles_in


def notes_of(fields: Fields) -> dict[str, str]:
    """What `transform` noted on each prediction column."""
    if isinstance(fields, ArrowTable):
        noted = fields.frame.attrs.get(NOTE, {})
        return {name: text for name, text in noted.items() if name in fields}
    return {each.name: each.metadata[NOTE] for each in fields.all if NOTE in each.metadata}


def measure_scored(backend: Backend, note: ScoringNote, asked: Asked) -> Sums:
    own = {WEIGHT: note.weight_name or "", COUNT: note.count_name or ""}
    rows = _ScoredRows(backend, note, roles_in(backend.fields, own, asked))
    return measure_one(rows, _RecordedScores(note.target))


class _RecordedScores(NamedTuple):
    target: Target

    def score_groups(self, values: Array) -> Iterator[ScoredGroups]:
        """The values are the estimates, and then the class, if one was chosen."""
        rows = np.arange(values.shape[1])
        if self.target.decision:
            yield ScoredGroups(rows, rows, values[:-1].T, values[-1].astype(np.intp))
        else:
            yield ScoredGroups(rows, rows, values.T, np.zeros_like(rows))


class _ScoredRows(MeasuredRows[Batch]):
    def __init__(self, backend: Backend, note: ScoringNote, roles: Roles) -> None:
        self._layout = _layout(backend.fields, note, roles)
        self.weight_name, self._backend, self._note = self._layout.weight_name, backend, note

    def label(self, side: int) -> Column:
        return self._note.target.label

    def sum(
        self, count: Callable[[Iterator[Batch]], Result], merge: Merge[Result]
    ) -> Result | None:
        layout, handle_invalid = self._layout, self._note.handle_invalid
        encoder, label = Encoder(layout.schema.features, layout.indexes), layout.schema.label

        def encode(cells: Cells) -> Batch:
            values, weights = encoder.values(cells), row_weights(cells, layout).astype(float)
            return Batch(labelled_block(values, cells, weights, label, handle_invalid))

        return self._backend.sum(layout, lambda parts: count(map(encode, parts)), merge)


def _layout(fields: Fields, note: ScoringNote, roles: Roles) -> Layout:
    """Its features are the values that `_RecordedScores` reads."""
    target, label = note.target, note.target.label
    is_on_spark = not isinstance(fields, ArrowTable)
    has_vector = bool(target.decision) and is_on_spark and note.probability in fields
    names = target.estimate_names(note.probability if target.decision else note.prediction)
    needed = [note.prediction, label.name if label.name in fields else note.actual]
    needed += [note.probability] if has_vector else names
    if not all(name in fields for name in needed):
        raise InputError(
            "Evaluator needs the label and the probabilities. Give transform a table that "
            f"has {label.name!r}, and keep the columns that it adds."
        )
    columns = [
        Column(name, NUMBER, "double", slot=slot if has_vector else None)
        for slot, name in enumerate(names)
    ]
    if target.decision:  # `transform` gives a numeric class as itself, any other as its index.
        coded = label.categories if label.kind == CODE else tuple(range(len(names)))
        columns.append(Column(note.prediction, CODE, label.type, coded))
    # Only the label itself tells unseen classes apart. Its index stands in where it is gone.
    actual = label if label.name in fields else replace(columns[-1], name=note.actual)
    schema = Schema(tuple(columns), actual)
    if has_vector:
        schema = replace(schema, vector=note.probability, vector_size=len(names))
    return labelled_layout(fields, schema, roles, target)
