"""The columns that `transform` adds to a Spark table."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from .._backends.spark.expressions import TEMPORARY, Source, quote
from .._backends.spark.fields import SparkFields
from .._backends.spark.scoring import score_column
from .._data.columns import Fields, check_columns, check_kind
from .._data.encoding import ScoringEncoder
from .._errors import InputError
from .._model.fitted import Fitted
from .._model.schema import CODE, value_text
from .._model.schema import Column as Label
from .._model.scored import NOTE, Scored
from .._views.scores import ScoreColumns, contribution_names

_SCORES = f"{TEMPORARY}scores"


def add_outputs(
    table: DataFrame, fitted: Fitted, names: dict[str, str], label_name: str, most_reasons: int
) -> DataFrame:
    """`names` maps each output's param to its column, or to nothing."""
    fields, encoder = SparkFields(table), ScoringEncoder(fitted.schema, fitted.used_features)
    check_columns(fields, encoder.layout.schema)
    names = wanted_outputs(fields, names, label_name)
    check_names(fields, names.items())
    source = Source(table)
    columns = {param: _FROM_SCORES[param](fitted) for param in names if param in _FROM_SCORES}
    if "labelIndexCol" in names:
        field = fields.find(label_name, "labelCol")
        check_kind(field, fitted.schema.label)
        columns["labelIndexCol"] = _label_index(F.col(quote(field.name)), fitted.schema.label)
    computed = ScoreColumns(fitted, set(names), most_reasons)
    scores = score_column(source, encoder, computed, computed.fields)
    note = {NOTE: describe_scored(fitted, names, label_name).to_text()}
    added = [
        column.alias(names[param], metadata=note if param == "predictionCol" else {})
        for param, column in columns.items()
    ]
    return (
        source.table.withColumn(_SCORES, scores).select("*", *added).drop(_SCORES, *source.helpers)
    )


def describe_scored(fitted: Fitted, names: dict[str, str], label_name: str) -> Scored:
    actual = label_name if fitted.schema.regression else names.get("labelIndexCol", "")
    others = names.get("predictionCol", ""), names.get("probabilityCol", ""), fitted.positive
    return Scored(replace(fitted.schema.label, name=label_name), actual, *others)


def wanted_outputs(fields: Fields, names: dict[str, str], label_name: str) -> dict[str, str]:
    return {
        param: name
        for param, name in names.items()
        if name and (param != "labelIndexCol" or label_name in fields)
    }


def check_names(fields: Fields, names: Iterable[tuple[str, str]]) -> None:
    """Each pair is a param and a column that it names."""
    seen = set()
    for param, name in names:
        if name in fields or fields.fold(name) in seen:
            raise InputError(
                f"The output column {name!r} already exists. Drop it, or set {param} to "
                "another name, or to '' to turn it off."
            )
        seen.add(fields.fold(name))


def _field(name: str) -> Column:
    return F.col(f"{_SCORES}.{name}")


def _predicted_label(fitted: Fitted) -> Column:
    label = fitted.schema.label
    return F.element_at(F.lit(list(map(str, label.categories))), _field("choice") + 1).cast(
        label.type
    )


def _prediction(fitted: Fitted) -> Column:
    if fitted.schema.regression:
        return _field("mean")
    return (
        _predicted_label(fitted) if fitted.schema.label.kind == CODE else _field("choice")
    ).cast("double")


def _label_index(actual: Column, label: Label) -> Column:
    """The label's index among the classes. An unseen label comes after them all."""
    if label.kind == CODE:
        return actual.cast("double")
    # Spark 3.5's own array_position takes no column as its value.
    classes = F.lit(list(map(value_text, label.categories)))
    index = F.call_function("array_position", classes, actual.cast("string"))
    return (
        F.when(index > 0, index - 1).when(actual.isNotNull(), len(label.categories)).cast("double")
    )


_FROM_SCORES: dict[str, Callable[[Fitted], Column]] = {
    "predictionCol": _prediction,
    "predictedLabelCol": _predicted_label,
    "probabilityCol": lambda _: array_to_vector(_field("probabilities")),
    "rawPredictionCol": lambda _: array_to_vector(_field("weights")),
    "leafCol": lambda _: _field("node_id"),
    "pathCol": lambda _: _field("path"),
    "reasonsCol": lambda _: _field("reasons"),
    "contributionsCol": lambda fitted: F.map_from_arrays(
        F.lit(contribution_names(fitted)), _field("contributions")
    ),
}
