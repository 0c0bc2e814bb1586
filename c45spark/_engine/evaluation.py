"""One pass that scores a labelled table and adds up what the metrics need."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from .._errors import InputError, warn
from .._model.fitted import Fitted
from .._model.metrics import ClassificationSums, RegressionSums
from .._model.schema import NUMBER, Column, Schema
from .blocks import Block, Layout, pack, read_blocks
from .cluster import Cluster
from .columns import Choice, Fields, check_columns, check_kind
from .parcels import Parcel

Sums = ClassificationSums | RegressionSums


def evaluate(
    data: DataFrame, fitted: Fitted, label: Column, weight_name: str | None = None
) -> Sums:
    """The label's classes must include the model's."""
    fields = Fields(data)
    check_columns(fields, fitted.schema)
    check_kind(fields.find(label.name, "labelCol"), label)
    if weight_name:
        fields.require(weight_name, "weightCol", (NUMBER,))
    used = tuple(fitted.schema.features[feature] for feature in fitted.used_features)
    schema = Schema(used, label, vector=fitted.schema.vector, vector_size=fitted.schema.vector_size)
    layout = Layout.of(schema, weight_name)

    def count(batches: Iterator[pa.RecordBatch]) -> Iterator[Parcel]:
        sums = RegressionSums() if schema.regression else ClassificationSums(label)
        for block, _ in read_blocks(batches, layout):
            _add_block(sums, block, fitted, label)
        yield Parcel(0, sums)

    with Cluster(data.sparkSession) as cluster:
        counted = cluster.read(pack(data, schema, Choice(label.name, weight=weight_name)), count)
        total: Sums | None = cluster.total(counted, lambda one, other: one.merge(other))
    if total is None or total.weight == 0:
        raise InputError(f"The table is empty, or has no label in {label.name!r}. Check the input.")
    if total.unlabelled:
        warn(f"Skipped {total.unlabelled:,} rows with no label in {label.name!r}.")
    return total


def _add_block(sums: Sums, block: Block, fitted: Fitted, label: Column) -> None:
    features = fitted.schema.features
    labelled = ~np.isnan(block.numbers[-1]) if fitted.schema.regression else block.codes[-1] >= 0
    sums.unlabelled += int((~labelled).sum())
    block = block.take(np.flatnonzero(labelled))
    values, numbers, place = np.empty((len(features), len(block.weights))), iter(block.numbers), 0
    for feature in fitted.used_features:
        if features[feature].is_categorical:
            values[feature], place = block.encode(place, features[feature]), place + 1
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
        sums.add(block.encode(-1, label), predicted, probabilities, block.weights)
