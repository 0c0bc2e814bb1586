"""The predict and evaluate commands."""

from typing import Any, cast

from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import backend_for
from .._backends.spark.expressions import TEMPORARY
from .._backends.spark.fields import SparkFields
from .._errors import InputError
from .._model.schema import probability_names
from .._training.evaluation import count_unseen
from .messages import redact
from .models import open_model, params_for
from .printing import print_json, summary_text
from .reading import read_input
from .session import Job
from .writing import check_output, write_output

_PROBABILITIES = f"{TEMPORARY}probabilities"


def predict(job: Job) -> None:
    model = open_model(job)
    model.setParams(**params_for(type(model), job.options))
    last_column = _last_column(model)
    check_output(job, last_column)
    table = read_input(job, model._fitted.schema.features).table
    scored = _scored(model, table)
    count_unseen(backend_for(table), model._fitted).warn()
    target = write_output(job, scored, last_column)
    print(f"Wrote predictions to {redact(target, job.options)}")


def evaluate(job: Job) -> None:
    model = open_model(job)
    summary = model.evaluate(read_labelled(job, model))
    if job.options.get("json"):
        print_json(summary.toDict())
    else:
        print(summary_text(summary))


def read_labelled(job: Job, model: Any) -> DataFrame:
    """The input, in the types of the model's features and label."""
    model.setLabelCol(job.options.get("label", model.getLabelCol()))
    return read_input(job, (*model._fitted.schema.features, model._label)).table


def _last_column(model: Any) -> str:
    if hasattr(model, "classes"):
        return probability_names(tuple(model.classes))[-1]
    return str(
        model.getContributionsCol()
        or model.getReasonsCol()
        or model.getPathCol()
        or model.getLeafCol()
        or model.getPredictionCol()
    )


def _scored(model: Any, table: DataFrame) -> DataFrame:
    """With a plain column for each class in index of the vectors."""
    if not hasattr(model, "classes"):
        return cast(DataFrame, model.transform(table))
    names, fields = probability_names(tuple(model.classes)), SparkFields(table)
    for name in filter(fields.__contains__, names):
        raise InputError(
            f"The output column {name!r} already exists in the input. Drop or rename it."
        )
    model.setParams(probabilityCol=_PROBABILITIES, rawPredictionCol="", labelIndexCol="")
    scored: DataFrame = model.transform(table).withColumn(
        _PROBABILITIES, vector_to_array(F.col(_PROBABILITIES))
    )
    columns = (F.col(_PROBABILITIES)[index].alias(name) for index, name in enumerate(names))
    return scored.select("*", *columns).drop(_PROBABILITIES)
