"""A candidate: its model, and the rows on which it can be judged."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from .._backends.choosing import backend_for, fields_of, is_spark
from .._backends.spark.expressions import Expressions
from .._backends.spark.scoring import score_column
from .._data.blocks import Cells, Layout
from .._data.fields import AnyTable, ColumnSpec, choose_columns, column_of
from .._errors import InputError, without_warnings
from .._files.typed import Input
from .._ml.configs import data_config
from .._ml.estimator import C45Estimator
from .._ml.learners import CompactTreeClassifier, CompactTreeRegressor
from .._ml.loading import load_model
from .._ml.model import FittedModel
from .._ml.model_files import remember_reading, with_declarations
from .._model.fitted import Fitted
from .._model.missing_codes import columns_with_values
from .._schema.columns import CODE, DATE, NUMBER, Column, Schema
from .._schema.roles import COUNT, TIME
from .._session import quote
from .._storage.migration import upgraded_report
from .._storage.store import StoreFolder
from .._text.conventions import Conventions
from .._training.text_columns import take_as_values, texts_that_must_be_values
from .draws import cells_of, with_counts_parted
from .feed_summary import FeedSummary
from .gates import Gates
from .holdout import SCHEME, Holdout, checksum, choose_holdout, key_of, latest_rows
from .settings import Feed, RunSettings
from .starting import Start

_DRAW, _EARLIER_DRAW, _NEWEST_DRAW = (
    f"_c45spark_{name}_draw" for name in ("own", "earlier", "newest")
)


NAME_OTHER_ROWS = "Name other rows, or leave it out, and retrain will hold some out."


class JudgingRows(NamedTuple):
    table: AnyTable
    group: str | None = None  # The column that is equal in rows of one key.
    why_unfair: str | None = None  # If the current model may have trained on some of them.
    note: str | None = None


class Version(NamedTuple):
    """One of a store's."""

    name: str
    model: FittedModel
    report: dict[str, Any]

    @staticmethod
    def read(store: StoreFolder, name: str) -> "Version":
        report = upgraded_report(store.read_report(name))
        return Version(name, load_model(store.files, store.model_path(name)), report)

    @property
    def holdout(self) -> Holdout | None:
        recorded = self.report["holdout"]
        return Holdout(**recorded).as_seen_by(self.model._fitted.schema) if recorded else None


class CandidateModel:
    """It reads its rows at once, and fits when told. `model` stays None if they are too few."""

    def __init__(
        self,
        feed: Feed,
        settings: RunSettings,
        recipe: C45Estimator[FittedModel] | Start,
        current: Version | None,
    ) -> None:
        self._validation, self._settings, self._recipe = feed.validation, settings, recipe
        self._earlier = current.holdout if current else None
        params = recipe.model if isinstance(recipe, Start) else recipe
        self.gates, self._stats_kind = (
            Gates(settings.gates, params._target),
            params._target.stats_kind,
        )
        self.data = feed.rows(params)
        if not isinstance(recipe, Start):
            if current and not self.data.conventions:
                self.data = _with_codes_of(current.model._fitted, self.data)
            _fit_to_columns(
                with_declarations(recipe, self.data), self.data.table, settings, current
            )
        self.holdout: Holdout | None = None
        self._also_held_out: Holdout | None = None
        self.model: FittedModel | None = None
        self.rows = 0  # Those that it trained on, or would have.
        self._spec, self.summary = data_config(params).columns, FeedSummary()
        if not _is_empty(self.data.table):
            table = _with_needed_values(self.data.table, self._spec, params._target.has_decision)
            self.data = replace(self.data, table=table)
            self.summary = FeedSummary.of(self.data.table, self._spec, self._stats_kind)

    @property
    def is_edited(self) -> bool:
        """Whether it is made from an earlier model, and so has only that one's features."""
        return isinstance(self._recipe, Start)

    def train(self) -> None:
        table, settings, earlier = self.data.table, self._settings, self._earlier
        if not self.summary.checksum.rows:
            return
        if self._validation:
            self._train(table)
            return
        if TIME in self._spec.roles:
            self._train_without(
                latest_rows(table, settings.holdout_fraction, self._spec, self.summary)
            )
            return
        holdout = choose_holdout(table, settings, self._spec, self._stats_kind, earlier)
        if COUNT in self._spec.roles and not holdout.keyed:
            parts = with_counts_parted(table, self._spec.roles[COUNT], self.summary.checksum.rows)
            self.data = replace(self.data, table=parts)
        if isinstance(self._recipe, Start):
            holdout = holdout.as_seen_by(self._recipe.model._fitted.schema)
        is_new = not (earlier and earlier.columns == holdout.columns)
        if earlier and is_new and not (earlier.period or earlier.why_not_found(table)):
            # Two unrelated hold-outs share few rows, so this once it trains on neither's.
            self._also_held_out = earlier
        self._train_without(holdout)
        if self.model and is_new and not holdout.keyed:
            # Only a fit can tell that a column is an ID or empty, and such a one must not decide.
            learned = [name for name in holdout.columns if name not in _unused(self.model)]
            if learned and learned != holdout.columns:
                kinds = {name: holdout.kinds[name] for name in learned}
                with without_warnings():  # They were just given.
                    self._train_without(holdout._replace(columns=learned, kinds=kinds))

    def on_new_columns(self, known: set[str]) -> FittedModel | None:
        """A small tree on those that are neither known nor the model's, as a refit leaves them."""
        assert self.model
        schema, fields = self.model._fitted.schema, fields_of(self._trained_on)
        offered = choose_columns(fields, self._spec, self._stats_kind).features
        known = {*known, *self.model.featureNames, *schema.left_out}
        new = {column.name for column in offered} - known
        if schema.vector or not new:
            return None
        kind = CompactTreeClassifier if self.model._target.has_decision else CompactTreeRegressor
        others = [name for name in fields.names if name not in (*new, self.model.getLabelCol())]
        learner = kind(labelCol=self.model.getLabelCol(), excludeCols=others)
        with without_warnings(), suppress(InputError):  # They may be no features at all.
            return learner.fit(self._trained_on)
        return None

    def own_rows(self) -> JudgingRows:
        """The rows that the candidate has not trained on."""
        assert self.model
        if self.holdout is None:
            return JudgingRows(self._validation_rows(self.model))
        return JudgingRows(self.holdout.side(self._drawn, _DRAW, held_out=True), self._group)

    def rows_new_to_both(self, version: Version) -> JudgingRows:
        earlier, current = version.holdout, version.model._fitted
        if self.holdout is None:
            return self.own_rows()
        if earlier is None:
            return self.own_rows()._replace(why_unfair="it was trained with a validation input")
        reading, gaps = current.reading or {}, self.data.gaps
        changed = columns_with_values(current.schema, reading, gaps, earlier.any_spelling)
        if hashed := sorted(changed.intersection(earlier.columns)):
            now_missing = f"a code for gaps in {hashed[0]!r} was a value for it"
            return self.own_rows()._replace(why_unfair=now_missing)
        if earlier._replace(any_spelling=True) == self.holdout:
            return self.own_rows()
        if cause := earlier.why_not_found(self.data.table):
            return self.own_rows()._replace(why_unfair=cause)
        is_by_same_time = (
            earlier.period and self.holdout.period and earlier.columns == self.holdout.columns
        )
        if is_by_same_time and self.summary.sample.values.max() < earlier.period[0]:
            too_old = f"it starts at {earlier.start_text}, after this feed's latest rows"
            return self.own_rows()._replace(why_unfair=too_old)
        drawn = earlier.with_draws(self._drawn, _EARLIER_DRAW, self._spec)
        rows = earlier.side(drawn, _EARLIER_DRAW, held_out=True)
        if earlier == self._also_held_out:
            return JudgingRows(rows, self._group)
        note = self._note_on_scheme(earlier, rows)
        return JudgingRows(self.holdout.side(rows, _DRAW, held_out=True), self._group, note=note)

    @property
    def _group(self) -> str | None:
        return _DRAW if self.holdout and self.holdout.keyed else None

    def _validation_rows(self, model: FittedModel) -> AnyTable:
        """A copy of the training table is refused."""
        assert self._validation
        table, schema = self._validation(model), model._fitted.schema
        if _count_labelled(table, self._spec) == self.rows:
            features = [schema.vector] if schema.vector else model.featureNames
            names = [name for name in (*features, schema.label.name) if name in fields_of(table)]
            if checksum(table, names) == checksum(self.data.table, names):
                raise InputError(
                    "The validation input has the same rows as the training input. "
                    f"{NAME_OTHER_ROWS}"
                )
        return table

    def _train_without(self, holdout: Holdout) -> None:
        self.holdout, self._drawn = holdout, holdout.with_draws(self.data.table, _DRAW, self._spec)
        rows = self._drawn
        if earlier := self._also_held_out:
            rows = earlier.with_draws(rows, _EARLIER_DRAW, self._spec)
            rows = _without(earlier.side(rows, _EARLIER_DRAW, held_out=False), _EARLIER_DRAW)
        self._train(_without(holdout.side(rows, _DRAW, held_out=False), _DRAW))

    def _train(self, table: AnyTable) -> None:
        self.rows, self.model, self._trained_on = (
            _count_labelled(table, self._spec),
            None,
            table,
        )
        if self.rows and not self.gates.failures({"rows": self.rows}, None, None):
            self.model = self._recipe.fit(table)
            remember_reading(self.model, self.data, self._settings.source_name)

    def _note_on_scheme(self, earlier: Holdout, held_out_earlier: AnyTable) -> str | None:
        if earlier.scheme == SCHEME:
            return None
        renewed = earlier._replace(scheme=SCHEME)
        drawn = renewed.with_draws(held_out_earlier, _NEWEST_DRAW, self._spec)
        if _is_empty(renewed.side(drawn, _NEWEST_DRAW, held_out=False)):
            return None
        of_java = (
            "If one run used Java 19 or later and the other did not, the current model may have "
            "trained on some of them, and the two are not comparable. "
        )
        return (
            "The current model's hold-out used an older scheme, so the comparison has only the "
            f"rows that both schemes hold out. {of_java if earlier.scheme == 1 else ''}This ends "
            "with the next promotion."
        )


def _with_needed_values(table: AnyTable, spec: ColumnSpec, has_classes: bool) -> AnyTable:
    """A label, weight or time in text gets its type, since rows are held out before any fit."""
    with backend_for(table) as backend:
        names = texts_that_must_be_values(backend.fields, spec, has_classes)
        fields = [backend.fields.find(name, "retrain") for name in take_as_values(backend, names)]
    for field in fields:
        table = _with_values(table, column_of(field, False))
    return table


def _with_values(table: AnyTable, column: Column) -> AnyTable:
    def read(cells: Cells) -> dict[str, pa.Array]:
        return {"value": pa.array(cells.numbers[0], from_pandas=True)}

    if is_spark(table):
        expressions, layout = Expressions(table), Layout(Schema((column,), column), has_label=False)
        value = score_column(expressions, layout, read, {"value": "double"})["value"]
        if column.kind == DATE:
            value = F.date_from_unix_date(value.cast("int"))
        elif column.kind != NUMBER:
            value = F.timestamp_micros(value.cast("bigint"))
        return expressions.table.withColumn(column.name, value).drop(*expressions.helpers)
    values = read(cells_of(table, column))["value"]
    if column.kind == DATE:
        values = values.cast(pa.int32()).view(pa.date32())
    elif column.kind != NUMBER:
        values = values.cast(pa.int64(), safe=False).view(pa.timestamp("us", "UTC"))
    return table.set_column(table.column_names.index(column.name), column.name, values)


def _with_codes_of(current: Fitted, data: Input) -> Input:
    """A table with types of its own cannot name its codes for gaps, so the store's still hold."""
    table, schema = data.table, current.schema
    fields = fields_of(table)
    coded = [column for column in (*schema.features, schema.label) if column.codes_of_file]
    if not coded:
        return data
    for column in coded:
        if column.name in fields:
            field = fields.find(column.name, "The current model")
            if field.kind == (NUMBER if column.kind == CODE else column.kind):
                own = replace(column_of(field, False), missing_codes=column.codes_of_file)
                table = _with_gaps(table, own)
    return replace(data, table=table, conventions=Conventions(**current.reading or {}))


def _with_gaps(table: AnyTable, column: Column) -> AnyTable:
    """Null in place of the column's codes."""
    if is_spark(table):
        expressions, codes = Expressions(table), column.missing_codes
        if column.is_single:
            codes = tuple(np.array(codes, np.float32).tolist())
        is_code = expressions.is_among(expressions.value(column), codes)
        kept = F.when(~F.col(is_code), F.col(quote(column.name)))
        return expressions.table.withColumn(column.name, kept).drop(*expressions.helpers)
    cells = cells_of(table, column)
    is_gap = cells.texts[0].codes < 0 if column.is_categorical else np.isnan(cells.numbers[0])
    kept_cells = table[column.name].take(pa.array(np.arange(len(table)), mask=is_gap))
    return table.set_column(table.column_names.index(column.name), column.name, kept_cells)


def _fit_to_columns(
    estimator: C45Estimator[FittedModel],
    table: AnyTable,
    settings: RunSettings,
    current: Version | None,
) -> None:
    """A key names rows, so it is a feature only if featureCols asks for it.

    A column that the current model excluded may have gone.
    """
    fields, earlier = fields_of(table), current.model.getExcludeCols() if current else []
    excluded = [
        name for name in estimator.getExcludeCols() if name in fields or name not in earlier
    ]
    if estimator.getFeatureCols() is None and not estimator.getFeaturesCol() and fields.names:
        excluded += key_of(table, settings, data_config(estimator).columns)
    if excluded != estimator.getExcludeCols() and not estimator.getFeaturesCol():
        estimator.setExcludeCols(list(dict.fromkeys(excluded)))


def _unused(model: FittedModel) -> set[str]:
    """The columns from which it could learn nothing."""
    schema = model._fitted.schema
    empty = (column.name for column in schema.features if column.missing_rate == 1)
    return {*schema.left_out, *empty}


def _count_labelled(table: AnyTable, spec: ColumnSpec) -> int:
    """Each row as many times as its count says, if the table has counts."""
    fields, count = fields_of(table), spec.roles.get(COUNT)
    label = fields.find(spec.label, "--label").name
    count = fields.find(count, "--count-col").name if count and count in fields else None
    if is_spark(table):
        rows = table.select(
            F.col(quote(label)).alias("label"),
            (F.col(quote(count)) if count else F.lit(1)).alias("rows"),
        )
        return int(rows.dropna().agg(F.sum("rows")).collect()[0][0] or 0)
    has_label = pc.invert(table[label].is_null(nan_is_null=True))
    return int(pc.sum(table[count].filter(has_label) if count else has_label).as_py() or 0)


def _is_empty(table: AnyTable) -> bool:
    return bool(table.isEmpty()) if is_spark(table) else len(table) == 0


def _without(table: AnyTable, name: str) -> AnyTable:
    return table.drop(name) if is_spark(table) else table.drop_columns(name)
