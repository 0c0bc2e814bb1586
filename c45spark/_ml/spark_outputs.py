"""The output columns of a Spark table."""

import pyarrow as pa
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.spark.expressions import TEMPORARY, Expressions
from .._backends.spark.fields import SparkFields
from .._backends.spark.scoring import score_column
from .._data.blocks import Cells
from .._schema.columns import CODE, Column, value_text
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
    encoder, expressions = scorer.encoder(SparkFields(table)), Expressions(table)
    inputs = [F.col("*")] if kept is None else kept
    needed = scores_for(columns)

    def compute(cells: Cells) -> dict[str, pa.Array]:
        return scorer.scores(encoder.values(cells), needed)

    added = [_cells(column).alias(column.name, metadata=column.metadata) for column in columns]
    if not needed:
        return table.select(*inputs, *added)
    types = {str(score): SCORE_TYPES[score] for score in needed}
    scores = score_column(expressions, encoder.layout, compute, types)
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
        case ActualClass(label):
            cells = _actual_class(label)
    return cells.cast("double") if column.as_double else cells


def _actual_class(label: Column) -> SparkColumn:
    actual = F.col(quote(label.name))
    if label.missing_codes:
        actual = F.when(~actual.isin(*label.missing_codes), actual)
    if label.kind == CODE:
        return actual
    # Spark 3.5's own array_position takes no column as its value.
    classes = F.lit(list(map(value_text, label.categories)))
    position = F.call_function("array_position", classes, actual.cast("string"))
    return F.when(position > 0, position - 1).when(actual.isNotNull(), len(label.categories))
