"""The output columns of a Spark table."""

from collections.abc import Mapping
from dataclasses import replace

import pyarrow as pa
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.spark.expressions import TEMPORARY, Expressions
from .._backends.spark.fields import SparkFields
from .._backends.spark.scoring import score_column
from .._backends.spark.unseen import reporter
from .._data.blocks import Cells
from .._schema.columns import CODE, Column, Value, value_text
from .._scoring.outputs import (
    SCORE_TYPES,
    ActualClass,
    AsScored,
    ChosenClass,
    ContributionMap,
    OneEstimate,
    OutputColumn,
    ProbabilityVector,
    scores_for,
)
from .._scoring.scorer import Scorer
from .._session import quote

_SCORES = f"{TEMPORARY}scores"


def with_outputs(
    scorer: Scorer,
    table: DataFrame,
    columns: list[OutputColumn],
    kept: list[SparkColumn] | None = None,
) -> DataFrame:
    """The table, or only the `kept` of it, and then the `columns` that scoring adds."""
    fields, expressions = SparkFields(table), Expressions(table)
    encoder = scorer.encoder(fields)
    inputs = [F.col("*")] if kept is None else kept
    needed = scores_for(columns)
    is_counted = kept is None and encoder.layout.categorical  # A command's gates have counted.
    report = reporter(table.sparkSession, encoder.new_unseen()) if is_counted else None

    def compute(cells: Cells) -> dict[str, pa.Array]:
        if report is None:
            return scorer.scores(encoder.values(cells), needed, cells.roles)
        unseen = encoder.new_unseen()
        values = encoder.values(cells, unseen)
        report(unseen.found)
        return scorer.scores(values, needed, cells.roles)

    added = [_cells(column).alias(column.name, metadata=column.metadata) for column in columns]
    if not needed:
        return table.select(*inputs, *added)
    types = {str(score): SCORE_TYPES[score] for score in needed}
    layout = replace(encoder.layout, roles=scorer.exposure_in(fields))
    scores = score_column(expressions, layout, compute, types)
    scored = expressions.table.withColumn(_SCORES, scores).select(*inputs, *added)
    return scored.drop(_SCORES, *expressions.helpers)


def _cells(column: OutputColumn) -> SparkColumn:
    scores = F.col(f"{_SCORES}.{column.content.score}")
    match column.content:
        case AsScored():
            cells = scores
        case ChosenClass(label):
            classes = F.lit(list(map(str, label.categories)))
            cells = F.element_at(classes, scores + 1).cast(label.type)
        case OneEstimate(index):
            cells = scores[index]
        case ProbabilityVector(has_extra_zero):
            cells = array_to_vector(
                F.concat(scores, F.array(F.lit(0.0))) if has_extra_zero else scores
            )
        case ContributionMap(keys):
            cells = F.map_from_arrays(F.lit(keys), scores)
        case ActualClass(label, matches_near_misses):
            cells = _actual_class(label, matches_near_misses)
    return cells.cast("double") if column.as_double else cells


def _actual_class(label: Column, matches_near_misses: bool) -> SparkColumn:
    actual = F.col(quote(label.name))
    if label.missing_codes:
        actual = F.when(~actual.isin(*label.missing_codes), actual)
    if label.kind == CODE:
        return actual
    text, classes = actual.cast("string"), {value_text(each): each for each in label.categories}
    index = _index_in(label, classes | label.aliases, text)
    if matches_near_misses and label.matches:
        folded = F.lower(F.regexp_replace(text, r"(?U)\s|\.\s*$", ""))
        index = F.coalesce(index, _index_in(label, label.matches, folded))
    return F.coalesce(index, F.when(actual.isNotNull(), len(label.categories)))


def _index_in(label: Column, classes: Mapping[str, Value], text: SparkColumn) -> SparkColumn:
    """Of the class that the text stands for, or null."""
    # Spark 3.5's own array_position takes no column as its value.
    position = F.call_function("array_position", F.lit(list(classes)), text).cast("int")
    indexes = F.lit(list(map(label.code_of, classes.values())))
    return F.when(position > 0, F.element_at(indexes, position))
