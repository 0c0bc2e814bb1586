"""The predict and evaluate commands."""

from typing import Any

import pyarrow as pa
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import backend_for, fields_of, is_spark
from .._backends.spark.expressions import TEMPORARY
from .._data.arrow_table import ArrowTable
from .._errors import InputError
from .._ml.local_outputs import local_outputs
from .._model.schema import probability_names
from .._training.evaluation import count_unseen
from .job import Job
from .messages import redact
from .models import open_model, params_for
from .printing import print_json, summary_text
from .reading import read_input
from .writing import check_output, write_output

_PROBABILITIES = f"{TEMPORARY}probabilities"


def predict(job: Job) -> None:
    model = open_model(job)
    model.setParams(**params_for(type(model), job.options))
    last_column = _last_column(model)
    check_output(job, last_column)
    table = read_input(job, model, with_label=False).table
    scored = (_scored_on_spark if is_spark(table) else _scored_locally)(model, table)
    target = write_output(job, scored, last_column)
    print(f"Wrote predictions to {redact(target, job.options)}")


def evaluate(job: Job) -> None:
    model = open_model(job)
    summary = model.evaluate(read_labelled(job, model))
    if job.options.get("json"):
        print_json(summary.toDict())
    else:
        print(summary_text(summary))


def read_labelled(job: Job, model: Any) -> Any:
    """The input, in the types of the model's features and label."""
    model.setLabelCol(job.options.get("label", model.getLabelCol()))
    return read_input(job, model).table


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


def _scored_on_spark(model: Any, table: DataFrame) -> DataFrame:
    """With a plain column for each class in place of the vectors."""
    names = _probability_names(model, table)
    if names:
        model.setParams(probabilityCol=_PROBABILITIES, rawPredictionCol="", labelIndexCol="")
    scored: DataFrame = model.transform(table)
    count_unseen(backend_for(table), model._fitted).warn()
    probabilities = vector_to_array(F.col(_PROBABILITIES))
    columns = (probabilities[index].alias(name) for index, name in enumerate(names))
    return scored.select("*", *columns).drop(_PROBABILITIES)


def _scored_locally(model: Any, table: pa.Table) -> pa.Table:
    """With the columns and types that Spark gives."""
    last = _probability_names(model, table)
    if last:
        model.setParams(probabilityCol="probability", labelIndexCol="")
    added = local_outputs(ArrowTable(table), *model._output_spec)
    for name in sorted(added, key=last.__contains__):
        table = table.append_column(name, added[name])
    return table


def _probability_names(model: Any, table: Any) -> list[str]:
    names = probability_names(tuple(getattr(model, "classes", ())))
    for name in filter(fields_of(table).__contains__, names):
        raise InputError(
            f"The output column {name!r} already exists in the input. Drop or rename it."
        )
    return names
