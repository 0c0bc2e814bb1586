"""Scoring a table in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._algorithm.routing import run_length
from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout
from .._data.encoding import ScoringEncoder
from .._data.matching import check_kind
from .._model.fitted import Fitted
from .._model.schema import CODE, Column, Schema, Value, probability_names
from .._model.scored import NOTE
from .._views.scores import ScoreColumns, contribution_matrix, contribution_names, explain
from .outputs import check_names, describe_scored, wanted_outputs

# The outputs that are a field as it is.
_FIELDS = {"leafCol": "node_id", "pathCol": "path", "reasonsCol": "reasons"}
_LABEL_TYPES = {
    "tinyint": pa.int8(),
    "smallint": pa.int16(),
    "int": pa.int32(),
    "double": pa.float64(),
}


def local_contributions(source: Any, fitted: Fitted) -> pd.DataFrame:
    table, names = ArrowTable(source), contribution_names(fitted)
    parts = [
        contribution_matrix(fitted, explain(fitted, values, fitted.score(values).estimates))
        for values in encoded_parts(table, fitted)
    ]
    return pd.DataFrame(np.concatenate(parts), table.frame.index, names)


def encoded_parts(table: ArrowTable, fitted: Fitted) -> Iterator[Array]:
    """The (features, rows) values of one run of rows after another. There is at least one."""
    encoder, unseen = ScoringEncoder(table, fitted, fitted.used_features), fitted.count_unseen()
    size = min(Layout(fitted.schema).block_rows, run_length(len(fitted.schema.classes)))
    for start in range(0, max(len(table), 1), size):
        yield encoder.values(table.cells(encoder.layout, start, start + size), unseen)
    unseen.warn()


def add_local_outputs(
    source: Any, fitted: Fitted, names: dict[str, str], label_name: str, most_reasons: int
) -> pd.DataFrame:
    table = ArrowTable(source)
    parts = list(local_outputs(table, fitted, names, label_name, most_reasons))
    added = {name: pa.chunked_array([part[name] for part in parts]) for name in parts[0]}
    outputs = pd.DataFrame(
        {name: _for_pandas(cells) for name, cells in added.items()}, table.frame.index
    )
    scored = pd.concat([table.frame, outputs], axis=1)
    if names["predictionCol"]:
        described = describe_scored(fitted, wanted_outputs(table, names, label_name), label_name)
        note = {names["predictionCol"]: described.to_text()}
        scored.attrs = {**table.frame.attrs, NOTE: table.frame.attrs.get(NOTE, {}) | note}
    return scored


def local_outputs(
    table: ArrowTable, fitted: Fitted, names: dict[str, str], label_name: str, most_reasons: int
) -> Iterator[dict[str, pa.Array]]:
    """For one run of rows after another, the columns that Spark would add.

    There is a column for each class in place of Spark's vectors.
    """
    schema, start = fitted.schema, 0
    names = wanted_outputs(table, names | {"rawPredictionCol": ""}, label_name)
    each_class = probability_names(schema.classes, prefix=names.get("probabilityCol", ""))
    columns = {
        param: each_class if param == "probabilityCol" else [name] for param, name in names.items()
    }
    check_names(table, [(param, name) for param in columns for name in columns[param]])
    compute = ScoreColumns(fitted, set(names), most_reasons)
    label = replace(schema.label, name=label_name)
    for values in encoded_parts(table, fitted):
        scores, end = compute(values), start + values.shape[1]
        added: dict[str, pa.Array] = {}
        for param, name in names.items():
            if param == "probabilityCol":
                matrix = np.asarray(scores["probabilities"].values).reshape(-1, len(each_class))
                added |= dict(zip(each_class, map(pa.array, matrix.T.copy()), strict=True))
            elif param == "labelIndexCol":
                added[name] = _label_indexes(table, label, start, end)
            else:
                added[name] = _column(param, scores, fitted)
        yield added
        start = end


def _column(param: str, scores: dict[str, pa.Array], fitted: Fitted) -> pa.Array:
    if param == "contributionsCol":
        lists, names = scores["contributions"], contribution_names(fitted)
        keys = pa.array(names).take(np.tile(np.arange(len(names)), len(lists)))
        return pa.MapArray.from_arrays(lists.offsets, keys, lists.values)
    if param in _FIELDS:
        return scores[_FIELDS[param]]
    if fitted.schema.regression:
        return scores["mean"]
    label = fitted.schema.label
    values = _as_labels(label.categories, label).take(scores["choice"])
    if param == "predictedLabelCol" or (label.kind == CODE and not label.fits_doubles):
        return values
    return (values if label.kind == CODE else scores["choice"]).cast(pa.float64(), safe=False)


def _as_labels(values: Sequence[Value], label: Column) -> pa.Array:
    is_too_long = any(isinstance(value, int) and abs(value) >= 2**63 for value in values)
    return pa.array(values, pa.decimal128(38) if is_too_long else _LABEL_TYPES.get(label.type))


def _for_pandas(cells: pa.Array) -> Any:
    if pa.types.is_map(cells.type):
        return list(map(dict, cells.to_pylist()))
    if pa.types.is_integer(cells.type) and cells.null_count:  # NumPy would make them doubles.
        return pd.array(cells.to_pylist(), "Int64")
    return cells.to_pylist() if pa.types.is_list(cells.type) else np.asarray(cells)


def _label_indexes(table: ArrowTable, label: Column, start: int, end: int) -> pa.Array:
    """As on Spark: a number is itself, and an unseen label comes after all classes."""
    check_kind(table.find(label.name, "labelCol"), label)
    cells = table.cells(Layout(Schema((), label)), start, end)
    if label.fits_doubles:
        return pa.array(cells.numbers[-1])
    if label.kind == CODE:
        codes, texts = cells.texts[-1]
        values = _as_labels(list(map(label.parse, texts.to_pylist())), label)
        return values.take(pa.array(codes, mask=codes < 0))
    indexes = cells.texts[-1].encode(label)
    return pa.array(np.where(indexes < 0, len(label.categories), indexes))
