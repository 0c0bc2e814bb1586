"""Scoring a table in memory."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from .._algorithm.jit import Array
from .._data.arrow_table import ArrowTable
from .._data.blocks import Layout
from .._data.columns import check_columns, check_kind
from .._data.encoding import ScoringEncoder
from .._model.fitted import Fitted
from .._model.schema import CODE, Column, Schema, probability_names
from .._model.scored import NOTE
from .._views.scores import ScoreColumns, contribution_matrix, contribution_names, explain
from .._views.tables import class_values
from .outputs import check_names, describe_scored, wanted_outputs

_FIELDS = {"leafCol": "node_id", "pathCol": "path"}  # The outputs that are a field as it is.


def score_locally(table: Any, fitted: Fitted) -> Array:
    """The (rows, classes) probabilities, or the (rows, 1) means."""
    parts = encoded_parts(ArrowTable(table), fitted)
    return np.concatenate([fitted.score(values).estimates for values in parts])


def local_contributions(source: Any, fitted: Fitted) -> pd.DataFrame:
    table, names = ArrowTable(source), contribution_names(fitted)
    parts = [
        contribution_matrix(fitted, explain(fitted, values, fitted.score(values).estimates))
        for values in encoded_parts(table, fitted)
    ]
    return pd.DataFrame(np.concatenate(parts), table.frame.index, names)


def encoded_parts(table: ArrowTable, fitted: Fitted) -> Iterator[Array]:
    """The (features, rows) values of one run of rows after another. There is at least one."""
    encoder, unseen = ScoringEncoder(fitted.schema, fitted.used_features), fitted.count_unseen()
    check_columns(table, encoder.layout.schema)
    size = Layout(fitted.schema).block_rows
    for start in range(0, max(len(table), 1), size):
        yield encoder.values(table.cells(encoder.layout, start, start + size), unseen)
    unseen.warn()


def add_local_outputs(
    source: Any, fitted: Fitted, names: dict[str, str], label_name: str, most_reasons: int
) -> pd.DataFrame:
    """A pandas table, with a column for each class in place of Spark's vectors."""
    table, schema = ArrowTable(source), fitted.schema
    names = wanted_outputs(table, names | {"rawPredictionCol": ""}, label_name)
    compute = ScoreColumns(fitted, set(names), most_reasons)
    scores = pa.concat_tables(pa.table(compute(values)) for values in encoded_parts(table, fitted))
    added: list[tuple[str, str, Any]] = []
    for param, name in names.items():
        if param == "probabilityCol":
            flat = np.asarray(scores["probabilities"].combine_chunks().flatten())
            columns = probability_names(schema.classes, prefix=name)
            added += [
                (param, own, flat[index :: len(columns)]) for index, own in enumerate(columns)
            ]
        elif param == "labelIndexCol":
            added.append((param, name, _label_indexes(table, schema.label, label_name)))
        else:
            added.append((param, name, _column(param, scores, fitted)))
    check_names(table, [(param, name) for param, name, _ in added])
    outputs = pd.DataFrame({name: cells for _, name, cells in added}, table.frame.index)
    scored = pd.concat([table.frame, outputs], axis=1)
    if "predictionCol" in names:
        note = {names["predictionCol"]: describe_scored(fitted, names, label_name).to_text()}
        scored.attrs = {**table.frame.attrs, NOTE: table.frame.attrs.get(NOTE, {}) | note}
    return scored


def _column(param: str, scores: pa.Table, fitted: Fitted) -> Any:
    if param == "reasonsCol":
        return scores["reasons"].to_pylist()
    if param == "contributionsCol":
        names = contribution_names(fitted)
        return [dict(zip(names, row, strict=True)) for row in scores["contributions"].to_pylist()]
    if param in _FIELDS:
        return np.asarray(scores[_FIELDS[param]])
    if fitted.schema.regression:
        return np.asarray(scores["mean"])
    indexes = np.asarray(scores["choice"])
    if param == "predictedLabelCol":
        return class_values(fitted, indexes)
    return (class_values(fitted, indexes) if fitted.schema.label.kind == CODE else indexes).astype(
        float
    )


def _label_indexes(table: ArrowTable, label: Column, name: str) -> Array:
    """As on Spark: a number is itself, and an unseen label comes after all classes."""
    check_kind(table.find(name, "labelCol"), label)
    cells = table.cells(Layout(Schema((), replace(label, name=name))), 0, len(table))
    if label.kind == CODE:
        return np.asarray(cells.numbers[-1])
    indexes = cells.texts[-1].encode(label)
    return np.where(indexes < 0, len(label.categories), indexes)
