"""The columns that `transform` adds to a Spark table."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from pyspark.ml.functions import array_to_vector
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from .._backends.spark.expressions import TEMPORARY, Source, quote
from .._backends.spark.fields import SparkFields
from .._backends.spark.scoring import score_column
from .._data.columns import Fields
from .._data.encoding import ScoringEncoder
from .._data.matching import check_kind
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
    fields = SparkFields(table)
    encoder = ScoringEncoder(fields, fitted, fitted.used_features)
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
    metadata = _ml_attributes(fitted.schema.label)
    metadata["predictionCol"][NOTE] = describe_scored(fitted, names, label_name).to_text()
    added = [
        column.alias(names[param], metadata=metadata[param]) for param, column in columns.items()
    ]
    return (
        source.table.withColumn(_SCORES, scores).select("*", *added).drop(_SCORES, *source.helpers)
    )


def describe_scored(fitted: Fitted, names: dict[str, str], label_name: str) -> Scored:
    actual = label_name if fitted.schema.regression else names.get("labelIndexCol", "")
    others = names.get("predictionCol", ""), names.get("probabilityCol", ""), fitted.positive
    return Scored(
        replace(fitted.schema.label, name=label_name), actual, *others, fitted.keeps_near_misses
    )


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
    label = fitted.schema.label
    if label.kind != CODE:
        return _field("choice").cast("double")
    return _as_double_if_exact(_predicted_label(fitted), label)


def _as_double_if_exact(value: Column, label: Label) -> Column:
    return value.cast("double") if label.fits_doubles else value


def _raw_prediction(fitted: Fitted) -> Column:
    scores = _field("probabilities")
    if _misleads_binary_evaluator(fitted.schema.label):
        scores = F.concat(scores, F.array(F.lit(0.0)))
    return array_to_vector(scores)


def _misleads_binary_evaluator(label: Label) -> bool:
    """It takes every label above 0.5 for the second class. It refuses a vector of three."""
    if label.kind != CODE or len(label.categories) != 2:
        return False
    first, second = map(float, label.categories)
    return not first <= 0.5 < second


def _ml_attributes(label: Label) -> dict[str, dict[str, Any]]:
    """By param, the metadata that MLlib's evaluators and IndexToString go by."""
    metadata, classes = defaultdict[str, dict[str, Any]](dict), len(label.categories)
    raw_size = 3 if _misleads_binary_evaluator(label) else classes
    metadata["probabilityCol"]["ml_attr"] = {"num_attrs": classes}
    metadata["rawPredictionCol"]["ml_attr"] = {"num_attrs": raw_size}
    names = label.class_names if label.kind == CODE else map(value_text, label.categories)
    if listed := list(names):
        metadata["predictionCol"]["ml_attr"] = {"type": "nominal", "vals": listed}
    return metadata


def _label_index(actual: Column, label: Label) -> Column:
    """The label's index among the classes. An unseen label comes after them all."""
    if label.kind == CODE:
        return _as_double_if_exact(actual, label)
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
    "rawPredictionCol": _raw_prediction,
    "leafCol": lambda _: _field("node_id"),
    "pathCol": lambda _: _field("path"),
    "reasonsCol": lambda _: _field("reasons"),
    "contributionsCol": lambda fitted: F.map_from_arrays(
        F.lit(contribution_names(fitted)), _field("contributions")
    ),
}
