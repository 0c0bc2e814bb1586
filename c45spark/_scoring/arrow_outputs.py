"""The output columns of a table in memory."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout
from .._schema.columns import CODE, Column, Schema, Value
from .._schema.spellings import KEEP, MATCH, matched_codes
from .outputs import (
    NOTE,
    ActualClass,
    AsScored,
    ChosenClass,
    ContributionMap,
    OneEstimate,
    OutputColumn,
    ProbabilityVector,
    scores_for,
)
from .scorer import Scorer

_LABEL_TYPES = {
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "double": pa.float64(),
}


class OutputBlock(NamedTuple):
    rows: range
    cells: dict[str, pa.Array]  # By the column's name.


def output_blocks(
    scorer: Scorer, table: ArrowTable, columns: list[OutputColumn]
) -> Iterator[OutputBlock]:
    needed, start = scores_for(columns), 0
    of_roles = Layout(Schema((), scorer.fitted.schema.label), False, scorer.exposure_in(table))
    for values in scorer.blocks(table):
        rows = range(start, start + values.shape[1])
        scores = scorer.scores(values, needed, table.cells(of_roles, start, rows.stop).roles)
        yield OutputBlock(rows, {each.name: _cells(each, scores, table, rows) for each in columns})
        start = rows.stop


def scored_frame(scorer: Scorer, table: ArrowTable, columns: list[OutputColumn]) -> pd.DataFrame:
    """The table in pandas, with its outputs."""
    frame = table.frame
    blocks, outputs = list(output_blocks(scorer, table, columns)), {}
    for name in (column.name for column in columns):
        outputs[name] = _for_pandas(pa.chunked_array([block.cells[name] for block in blocks]))
    scored = pd.concat([frame, pd.DataFrame(outputs, frame.index)], axis=1)
    notes = {column.name: column.metadata[NOTE] for column in columns if NOTE in column.metadata}
    if notes:
        scored.attrs = {**frame.attrs, NOTE: frame.attrs.get(NOTE, {}) | notes}
    return scored


def _cells(
    column: OutputColumn, scores: dict[str, pa.Array], table: ArrowTable, rows: range
) -> pa.Array:
    match content := column.content:
        case AsScored() | ProbabilityVector():
            cells = scores[content.score]
        case ChosenClass(label):
            cells = _in_type_of(label, label.categories).take(scores[content.score])
        case OneEstimate(index):
            lists = scores[content.score]
            cells = lists.values.take(np.asarray(lists.offsets)[:-1] + index)
        case ContributionMap(keys):
            lists = scores[content.score]
            repeated = pa.array(keys).take(np.tile(np.arange(len(keys)), len(lists)))
            cells = pa.MapArray.from_arrays(lists.offsets, repeated, lists.values)
        case ActualClass(label, matches):
            cells = _actual_classes(table, label, rows, MATCH if matches else KEEP)
    return cells.cast(pa.float64(), safe=False) if column.as_double else cells


def _in_type_of(label: Column, values: Sequence[Value]) -> pa.Array:
    is_too_long = any(isinstance(value, int) and abs(value) >= 2**63 for value in values)
    return pa.array(values, pa.decimal128(38) if is_too_long else _LABEL_TYPES.get(label.type))


def _actual_classes(table: ArrowTable, label: Column, rows: range, rule: str) -> pa.Array:
    cells = table.cells(Layout(Schema((), label)), rows.start, rows.stop)
    if label.fits_doubles:
        return pa.array(cells.numbers[-1])
    if label.kind == CODE:
        codes, texts = cells.texts[-1]
        values = _in_type_of(label, list(map(label.parse, texts.to_pylist())))
        return values.take(pa.array(codes, mask=codes < 0))
    indexes = cells.texts[-1].by_row(matched_codes(label, cells.texts[-1].dictionary, rule)[0])
    return pa.array(np.where(indexes < 0, len(label.categories), indexes))


def _for_pandas(cells: pa.ChunkedArray) -> object:
    if pa.types.is_map(cells.type):
        return list(map(dict, cells.to_pylist()))
    if pa.types.is_integer(cells.type) and cells.null_count:  # NumPy would make them doubles.
        return pd.array(cells.to_pylist(), "Int64")
    return cells.to_pylist() if pa.types.is_list(cells.type) else np.asarray(cells)
