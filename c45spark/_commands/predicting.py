"""The predict and evaluate commands."""

from collections.abc import Iterator

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import backend_for, is_spark
from .._data.arrow_table import ArrowTable
from .._data.columns import AnyTable
from .._ml.model import FittedModel
from .._ml.spark_outputs import with_outputs
from .._scoring.arrow_outputs import output_blocks
from .._scoring.outputs import FILE_STYLE
from .._scoring.scorer import Scorer
from .._scoring.table_rows import warn_of_unseen
from .job import Job
from .messages import redact
from .models import open_model, params_for
from .printing import print_json, summary_text
from .reading import read_input
from .writing import check_predictions_output, write_predictions


def predict(job: Job) -> None:
    model = open_model(job)
    model.setParams(**params_for(type(model), job.options))
    check_predictions_output(job)
    data = read_input(job, model, with_label=False)
    score = _scored_on_spark if is_spark(data.table) else _scored_locally
    scored = score(model._scorer, data.table, data.originals)
    target = write_predictions(job, scored)
    print(f"Wrote predictions to {redact(target, job.options)}")


def evaluate(job: Job) -> None:
    model = open_model(job)
    summary = model.evaluate(read_labelled(job, model), job.options.get("weight_col"))
    if job.options.get("json"):
        print_json(summary.toDict())
    else:
        print(summary_text(summary))


def read_labelled(job: Job, model: FittedModel) -> AnyTable:
    """The input, in the types of the model's features and label."""
    model.setLabelCol(job.options.get("label", model.getLabelCol()))
    model.setHandleInvalid(job.options.get("handle_invalid", model.getHandleInvalid()))
    return read_input(job, model).table


def _scored_on_spark(scorer: Scorer, table: DataFrame, originals: dict[str, str]) -> DataFrame:
    scored = with_outputs(scorer, table, FILE_STYLE)
    with backend_for(table) as backend:
        warn_of_unseen(backend, scorer.fitted)
    as_it_came = {name: F.col(original) for name, original in originals.items()}
    return scored.withColumns(as_it_came).drop(*originals.values())


def _scored_locally(
    scorer: Scorer, table: pa.Table, originals: dict[str, str]
) -> Iterator[pa.Table]:
    """One block of rows after another."""
    kept = [name for name in table.column_names if name not in originals.values()]
    as_it_came = table.select([originals.get(name, name) for name in kept])
    fields = ArrowTable(table)
    for rows, added in output_blocks(scorer, fields, scorer.columns(fields, FILE_STYLE)):
        inputs = as_it_came.slice(rows.start, len(rows)).columns
        yield pa.table([*inputs, *added.values()], [*kept, *added])
