"""The predict and evaluate commands."""

from collections.abc import Iterator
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
from .writing import check_predictions_output, write_predictions

_PROBABILITIES = f"{TEMPORARY}probabilities"


def predict(job: Job) -> None:
    model = open_model(job)
    model.setParams(**params_for(type(model), job.options))
    check_predictions_output(job)
    data = read_input(job, model, with_label=False)
    score = _scored_on_spark if is_spark(data.table) else _scored_locally
    scored = score(model, data.table, data.originals)
    target = write_predictions(job, scored)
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
    model.setHandleInvalid(job.options.get("handle_invalid", model.getHandleInvalid()))
    return read_input(job, model).table


def _scored_on_spark(model: Any, table: DataFrame, originals: dict[str, str]) -> DataFrame:
    """With a plain column for each class in place of the vectors."""
    names = _probability_names(model, table)
    if names:
        model.setParams(probabilityCol=_PROBABILITIES, rawPredictionCol="", labelIndexCol="")
    scored: DataFrame = model.transform(table)
    count_unseen(backend_for(table), model._fitted).warn()
    probabilities = vector_to_array(F.col(_PROBABILITIES))
    columns = (probabilities[index].alias(name) for index, name in enumerate(names))
    scored = scored.withColumns({name: F.col(source) for name, source in originals.items()})
    return scored.select("*", *columns).drop(_PROBABILITIES, *originals.values())


def _scored_locally(model: Any, table: pa.Table, originals: dict[str, str]) -> Iterator[pa.Table]:
    """One run of rows after another, with the columns and types that Spark gives."""
    last, start = set(_probability_names(model, table)), 0
    if last:
        model.setParams(probabilityCol="probability", labelIndexCol="")
    kept = [name for name in table.column_names if name not in originals.values()]
    as_it_came = table.select([originals.get(name, name) for name in kept]).rename_columns(kept)
    for added in local_outputs(ArrowTable(table), *model._output_spec):
        names = sorted(added, key=last.__contains__)
        rows = as_it_came.slice(start, len(added[names[0]]))
        yield pa.table([*rows.columns, *map(added.get, names)], [*rows.column_names, *names])
        start += len(rows)


def _probability_names(model: Any, table: Any) -> list[str]:
    names = probability_names(tuple(getattr(model, "classes", ())))
    for name in filter(fields_of(table).__contains__, names):
        raise InputError(
            f"The output column {name!r} already exists in the input. Drop or rename it."
        )
    return names
