"""A separate table to compare the models on."""

import math

from ..._backends.choosing import fields_of, is_spark
from ..._backends.spark.expressions import Expressions
from ..._data.fields import AnyTable
from ..._errors import InputError
from ..._ml.model import FittedModel
from ..job import Job
from ..reading import read_input
from .draws import local_draws, spark_draw
from .holdout import SCHEME, hashed_columns
from .tables import count_labelled

_REMEDY = "Name other rows, or leave it out, and retrain will hold some out."


def has_validation(job: Job) -> bool:
    return bool(job.options.keys() & {"validation_input", "validation_table"})


def refuse_training_input(job: Job) -> None:
    """Before any work is done. With --where, a part of the input may be one that it leaves out."""
    options = job.options
    if "validation_table" in options:
        if options["validation_table"].lower() == options.get("table", "").lower():
            raise InputError(f"--validation-table is the training input. {_REMEDY}")
    elif "validation_input" in options and "input" in options:
        validation, training = (
            job.files(options[key]).uri(options[key]).rstrip("/")
            for key in ("validation_input", "input")
        )
        if validation == training:
            raise InputError(f"--validation-input is the training input. {_REMEDY}")
        if "where" not in options and _shares_files(job):
            raise InputError(f"--validation-input shares files with the training input. {_REMEDY}")


def read_validation(job: Job, model: FittedModel, training: AnyTable, rows: int) -> AnyTable:
    """`rows` of the training table have a label. A copy of that table is refused."""
    table, schema = read_input(job, model, "validation_").table, model._fitted.schema
    if count_labelled(table, schema.label.name) == rows:
        features = [schema.vector] if schema.vector else model.featureNames
        names = [name for name in (*features, schema.label.name) if name in fields_of(table)]
        if _checksum(table, names) == _checksum(training, names):
            raise InputError(
                f"The validation input has the same rows as the training input. {_REMEDY}"
            )
    return table


def _shares_files(job: Job) -> bool:
    try:
        validation, training = (
            {job.files(path).uri(file) for file in job.engine.files(path)}
            for path in (job.options["validation_input"], job.options["input"])
        )
    except InputError:  # The reader says what is wrong with the path.
        return False
    return bool(validation & training)


def _checksum(table: AnyTable, names: list[str]) -> float:
    """It is the same for the same rows in any order."""
    columns = hashed_columns(table, names)
    if not is_spark(table):
        return math.fsum(local_draws(table, columns, SCHEME))
    expressions = Expressions(table)
    draw = spark_draw(expressions, columns, SCHEME)
    [[total]] = expressions.table.selectExpr(f"sum(cast({draw} as decimal(13,12)))").collect()
    return float(total)
