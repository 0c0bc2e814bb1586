"""What a model takes from the file that it trains on, and how it then reads and scores others."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from .._backends.choosing import backend_for, fields_of, is_spark
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._errors import without_warnings
from .._files.options import ReadOptions
from .._files.typed import Input
from .._measuring.columns import check_tested_columns
from .._model.fitted import Fitted
from .._schema.columns import NUMBER, TEXT, TIMESTAMP, USUAL_FIRST_YEAR, Column
from .._schema.roles import COUNT, EXPOSURE, GROUP, TARGET_ROLES, TREATMENT, WEIGHT
from .._scoring.arrow_outputs import output_blocks
from .._scoring.outputs import FILE_STYLE, OutputColumn
from .._session import quote
from .._text.choosing import first_year_around
from .._text.conventions import Conventions
from .._words import counted, free_name
from .checked_params import HasParams
from .configs import data_config, named_roles
from .dataset import ParamsOwner
from .input_gates import PredictGates
from .model import FittedModel
from .spark_outputs import with_outputs

_VERSION = "modelVersion"


def with_declarations(estimator: ParamsOwner, data: Input) -> ParamsOwner:
    """The estimator, with the label, weights and orders that the file declares."""
    estimator.setLabelCol(data.label)
    listed = estimator.getFeatureCols()
    if data.weight and not estimator.getWeightCol() and data.weight not in (listed or ()):
        estimator.setWeightCol(data.weight)
    taken = (data.label, estimator.getWeightCol())
    unused = [name for name in (data.row_names, data.weight) if name and name not in taken]
    if unused and listed is None:
        estimator.setExcludeCols(list(dict.fromkeys([*estimator.getExcludeCols(), *unused])))
    orders = {
        name: values
        for name, values in data.orders.items()
        if name not in (*taken, *estimator.getExcludeCols()) and name in (listed or [name])
    }
    if orders and estimator.hasParam("orderedCols"):
        estimator.setOrderedCols(orders | (estimator.getOrderedCols() or {}))
    return estimator


def remember_reading(model: FittedModel, data: Input, source: str) -> None:
    """A table with types of its own says nothing new, so an edited model keeps what it knew."""
    fitted = model._fitted
    conventions = data.conventions or Conventions(**fitted.reading or {})
    first_year = _first_years_around_training(fitted) | dict(conventions.first_year)
    conventions = replace(conventions, first_year=first_year)
    if data.conventions or conventions != Conventions():
        fitted = fitted.with_reading(vars(conventions))
    origin = fitted.origin._replace(source=source, snapshot=data.snapshot or fitted.origin.snapshot)
    model._fitted = replace(fitted, origin=origin)


def _first_years_around_training(fitted: Fitted) -> dict[str, int]:
    """A file to score may have years of two digits, though training had them in full."""
    schema, found = fitted.schema, {}
    for index, (column, rows) in enumerate(
        zip(schema.features, fitted.profile or (), strict=False)
    ):
        ends = [schema.decode(index, edge) for edge in rows.edges[:1] + rows.edges[-1:]]
        if years := [end.year for end in ends if isinstance(end, date)]:
            found[column.name.lower()] = first_year_around(*years)
    return found


def read_as_trained(
    how: ReadOptions, model: FittedModel, with_label: bool, weight: str | None, count: str | None
) -> ReadOptions:
    """As the model's training file was read, and in its types. Unset, the last two are its own."""
    fitted, schema = model._fitted, model._fitted.schema
    has_times = any(column.kind == TIMESTAMP for column in schema.features)
    label = model._label
    label = Column(label.name, TEXT, "string") if label.notation.words else label
    known = (*schema.features, label) if with_label else schema.features
    asked = {WEIGHT: weight, COUNT: count}
    roles = named_roles(model) | {role: name for role, name in asked.items() if name is not None}
    for role in (WEIGHT, COUNT, *TARGET_ROLES) if with_label else (EXPOSURE,):
        name = roles.get(role)
        if name and name.lower() not in (column.name.lower() for column in known):
            kind = (TEXT, "string") if role == TREATMENT else (NUMBER, "double")
            known = (*known, Column(name, *kind))
    untested = set(schema.features) - {schema.features[each] for each in fitted.used_features}
    return replace(
        how,
        label=model._label.name,
        known=known,
        used=[column.name for column in known if column not in untested],
        zone=schema.zone if has_times else None,
        keeps_originals=not with_label,
        remembered=_remembered(fitted),
    )


def _remembered(fitted: Fitted) -> Conventions:
    """Those of its training file, and of the text columns of its training table."""
    of_file = Conventions(**fitted.reading or {})
    columns = (*fitted.schema.features, fitted.schema.label)
    notations = {column.name.lower(): column.notation for column in columns if column.from_text}
    forms = {notation.form for notation in notations.values()}

    def only(*words: str) -> str | None:
        found = forms.intersection(words)
        return found.pop() if len(found) == 1 else None

    units = {name: own.unit for name, own in notations.items() if own.unit}
    first_years = {
        name: own.first_year
        for name, own in notations.items()
        if own.first_year != USUAL_FIRST_YEAR
    }
    return replace(
        of_file,
        decimal=only(".", ",") or of_file.decimal,
        date_order=only("dmy", "mdy") or of_file.date_order,
        units={**of_file.units, **units},
        first_year={**of_file.first_year, **first_years},
    )


def read_for(how: ReadOptions, learner: HasParams) -> ReadOptions:
    """With what the learner's params say of the columns."""
    spec = data_config(learner).columns
    needed = [how.label or spec.label, *spec.roles.values()]
    return replace(
        how,
        used=None if spec.features is None else [*spec.features, *needed],
        excluded=[name for name in spec.excluded if name not in needed],
        categorical=[*spec.categorical, *(spec.ordered or ()), spec.roles.get(GROUP, "")],
    )


def also_knowing(how: ReadOptions, other: FittedModel) -> ReadOptions:
    """With the other model's features too. What the two remember differently settles nothing."""
    others = (column for column in other._fitted.schema.features if not how.column(column.name))
    own, its = how.remembered, _remembered(other._fitted)

    def agreed(one: str | None, another: str | None) -> str | None:
        return None if one and another and one != another else one or another

    remembered = replace(
        own,
        decimal=agreed(own.decimal, its.decimal),
        date_order=agreed(own.date_order, its.date_order),
        first_year={**its.first_year, **own.first_year},
    )
    known = (*(how.known or ()), *others)
    tested = (other.featureNames[feature] for feature in other._fitted.used_features)
    used = [*(how.used or ()), *tested]
    return replace(
        how, known=known, used=used, remembered=remembered, rival_first_year=its.first_year
    )


def vector_of(model: FittedModel) -> tuple[str, int] | None:
    """The name and size of the vector that holds its features, if one does."""
    schema = model._fitted.schema
    return (schema.vector, schema.vector_size) if schema.vector else None


def snapshot_of(model: FittedModel) -> str:
    """Of the lakehouse tables that it was trained on, in words."""
    return model._fitted.origin.snapshot


def describe_columns(data: Input, model: FittedModel) -> list[dict[str, Any]]:
    """How each column was read, and what the model made of it."""
    schema = model._fitted.schema
    features = {column.name: column for column in schema.features}
    columns, others = [], {data.weight: "weights", data.row_names: "row names"}
    others |= {name: role.noun for role, name in named_roles(model).items()}
    others |= {name: f"left out: {reason}" for name, reason in schema.left_out.items()}
    for name, _, kind, *_ in fields_of(data.table).all:
        column = schema.label if name == schema.label.name else features.get(name)
        role = "label" if column is schema.label else others.get(name, "not a feature")
        if name in features:
            role = "categorical" if features[name].is_categorical else "continuous"
            role = "ordered" if features[name].ordered else role
        if column and column.is_categorical:
            role += f", {counted(column.value_count, 'value')}"
        missing = features[name].missing_rate if name in features else None
        if column and column.notation.words:
            role += ", 2 values"
        elif column and column.from_text:
            kind = f"{column.kind}, from text"
        columns.append(
            {
                "name": name,
                "readAs": data.notes.get(name, kind),
                "usedAs": role,
                "missingRate": missing,
            }
        )
    return columns


class FileScorer:
    """Scores an input that passes the gates. A store's `version` gets a column too."""

    def __init__(
        self, model: FittedModel, gates: Mapping[str, str | float], version: str | None
    ) -> None:
        self._scorer, self._version = model._scorer, version
        self._gates = PredictGates(gates, model._fitted)

    @property
    def class_names(self) -> list[str]:
        schema = self._scorer.fitted.schema
        return [str(schema.label.shown(value)) for value in schema.classes]

    def columns(self, table: AnyTable, kept: list[str]) -> list[str]:
        """Of the output."""
        with without_warnings():  # `scored` gives them.
            added = [column.name for column in self._added(table, kept)]
        return [*kept, *added, *([free_name(_VERSION, kept)] if self._version else [])]

    def checked_rows(self, table: AnyTable) -> int:
        """How many there are. It refuses a table that fails a gate."""
        with backend_for(table) as backend:
            check = check_tested_columns(backend, self._scorer.fitted)
        self._gates.require(check)
        return check.rows

    def scored(self, data: Input, kept: list[str]) -> DataFrame | Iterator[pa.Table]:
        """A Spark table, or the parts of a local one. The kept columns are as they came."""
        sources, added = (
            [data.originals.get(name, name) for name in kept],
            self._added(data.table, kept),
        )
        if not is_spark(data.table):
            return self._parts(data.table, data.table.select(sources).rename_columns(kept), added)
        inputs = [
            F.col(quote(source)).alias(name) for source, name in zip(sources, kept, strict=True)
        ]
        scored = with_outputs(self._scorer, data.table, added, inputs)
        return (
            scored.withColumn(free_name(_VERSION, kept), F.lit(self._version))
            if self._version
            else scored
        )

    def _added(self, table: AnyTable, kept: list[str]) -> list[OutputColumn]:
        """Only a kept column can be in the way of an output."""
        own = table.select([F.col(quote(name)) for name in kept] if is_spark(table) else kept)
        return self._scorer.columns(fields_of(table), FILE_STYLE, fields_of(own))

    def _parts(
        self, table: pa.Table, kept: pa.Table, added: list[OutputColumn]
    ) -> Iterator[pa.Table]:
        with without_warnings():  # The gates have named the unseen values.
            for rows, outputs in output_blocks(self._scorer, ArrowTable(table), added):
                if self._version:
                    outputs[free_name(_VERSION, kept.column_names)] = pa.repeat(
                        self._version, len(rows)
                    )
                inputs = kept.slice(rows.start, len(rows)).columns
                yield pa.table([*inputs, *outputs.values()], [*kept.column_names, *outputs])
