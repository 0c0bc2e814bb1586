"""One pass that scores a labelled table and adds up what the metrics need."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._model.fitted import Fitted
from .._model.metrics import ClassificationSums, RegressionSums, Sums, checked, new_sums
from .._model.schema import NUMBER, Column, Schema
from .._model.scored import Scored
from .._model.unseen import Unseen
from .blocks import Block, Layout, checked_weights, pack, read_blocks
from .cluster import Cluster
from .columns import Choice, Fields, check_columns, check_kind
from .expressions import Source, quote
from .parcels import Parcel


def evaluate(
    data: DataFrame, fitted: Fitted, label: Column, weight_name: str | None = None
) -> Sums:
    """The label's classes must include the model's."""
    fields = Fields(data)
    check_columns(fields, fitted.schema)
    check_kind(fields.find(label.name, "labelCol"), label)
    if weight_name:
        fields.require(weight_name, "weightCol", (NUMBER,))
    schema = _tested(fitted, label)
    layout = Layout.of(schema, weight_name)

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        sums = RegressionSums() if schema.regression else ClassificationSums(label)
        unseen = fitted.count_unseen()
        for block, _ in read_blocks(batches, layout):
            _add_block(sums, unseen, block, fitted, label)
        yield Parcel(0, (sums, unseen))

    with Cluster(data.sparkSession) as cluster:
        counted = cluster.read(pack(data, schema, Choice(label.name, weight=weight_name)), count)
        both = cluster.total(
            counted, lambda one, other: (one[0].merge(other[0]), one[1].merge(other[1]))
        )
    if both:
        both[1].warn()
    return checked(both and both[0], label)


def count_unseen(data: DataFrame, fitted: Fitted) -> Unseen:
    """A pass over the tested categorical columns alone."""
    tested = _tested(fitted, fitted.schema.label)
    columns = [column for column in tested.features if column.is_categorical]
    if not columns:
        return fitted.count_unseen()

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        unseen = fitted.count_unseen()
        for batch in batches:
            for column, texts in zip(columns, batch.columns, strict=True):
                unseen.add(column, texts, column.encode(texts))
        yield Parcel(0, unseen)

    source = Source(data, tested)
    values = [f"{source.value(column)} as c{index}" for index, column in enumerate(columns)]
    with Cluster(data.sparkSession) as cluster:
        counted = cluster.read(source.table.selectExpr(*values), count)
        return cluster.total(counted, Unseen.merge) or fitted.count_unseen()


def _tested(fitted: Fitted, label: Column) -> Schema:
    used = tuple(fitted.schema.features[feature] for feature in fitted.used_features)
    return replace(fitted.schema, features=used, label=label)


def measure_scored(data: DataFrame, scored: Scored, weight_name: str | None) -> Sums:
    """Add up the metrics from the columns that `transform` has added."""
    from pyspark.ml.functions import vector_to_array

    columns = [F.col(quote(name)).cast("double") for name in (scored.actual, scored.prediction)]
    if scored.label.is_categorical:
        columns.append(vector_to_array(F.col(quote(scored.probability))))
    columns.append(F.col(quote(weight_name)).cast("double") if weight_name else F.lit(1.0))

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        sums = new_sums(scored.label)
        for batch in filter(len, batches):
            arrays = [
                np.asarray(cells.flatten()).reshape(len(batch), -1)
                if pa.types.is_list(cells.type)
                else np.asarray(cells)
                for cells in batch.columns
            ]
            scored.add_rows(sums, arrays[:-1], checked_weights(arrays[-1], weight_name))
        yield Parcel(0, sums)

    selected = data.select(*(column.alias(f"c{index}") for index, column in enumerate(columns)))
    with Cluster(data.sparkSession) as cluster:
        total = cluster.total(cluster.read(selected, count), lambda one, other: one.merge(other))
    return checked(total, scored.label)


def _add_block(sums: Sums, unseen: Unseen, block: Block, fitted: Fitted, label: Column) -> None:
    features = fitted.schema.features
    labelled = ~np.isnan(block.numbers[-1]) if fitted.schema.regression else block.codes[-1] >= 0
    sums.unlabelled += int((~labelled).sum())
    block = block.take(np.flatnonzero(labelled))
    values, numbers, place = np.empty((len(features), len(block.weights))), iter(block.numbers), 0
    for feature in fitted.used_features:
        if features[feature].is_categorical:
            values[feature] = block.encode(place, features[feature])
            unseen.add(features[feature], block.texts(place), values[feature])
            place += 1
        else:
            values[feature] = next(numbers)
    estimates = fitted.score(values).estimates
    if isinstance(sums, RegressionSums):
        sums.add(block.numbers[-1], estimates[:, 0], block.weights)
    else:
        places = np.array(list(map(label.categories.index, fitted.schema.classes)))
        probabilities = np.zeros((len(estimates), len(label.categories)))
        probabilities[:, places] = estimates
        predicted = places[fitted.decide(estimates)]
        actual = block.encode(-1, label)
        sums.unseen.add(block.texts(-1), actual)
        sums.add(actual, predicted, probabilities, block.weights)
