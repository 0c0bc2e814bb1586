"""What every fitted model can do."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Self

import numpy as np
import pandas as pd
from pyspark.ml import Model
from pyspark.ml.linalg import DenseVector

from .._algorithm.jit import Array
from .._backends.choosing import backend_for, fields_of, is_spark
from .._backends.interface import Backend
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable, ColumnSpec
from .._errors import InputError
from .._exports import json
from .._exports.python import to_python
from .._measuring.calibrating import calibrated_by, calibration_on
from .._measuring.columns import Drift
from .._measuring.groups import SumsByGroup, column_to_group_by
from .._measuring.metrics import measure_one
from .._measuring.one_pass import Asked, Roles, Side, TableRows, roles_in
from .._measuring.scored_rows import notes_of
from .._measuring.two_models import count_moves
from .._model.fitted import Fitted
from .._model.moves import require_one_label
from .._schema.columns import Column, Value
from .._schema.roles import COUNT, GROUP, WEIGHT
from .._scoring.arrow_outputs import scored_frame
from .._scoring.one_row import AnyRow, RowScorer, is_one_row
from .._scoring.outputs import OUTPUT_PARAMS, PANDAS_STYLE, SPARK_STYLE, Wanted
from .._scoring.scorer import Scorer
from .._storage.model_tables import from_saved, to_saved
from .._storage.saved import Saved
from .._targets.target import Target
from .._training.fitting import refitted
from .._training.known_columns import KnownColumns
from .._training.training_set import TrainingSet
from .._views.by_model import views_of
from .._views.comparison import Comparison
from .._views.report.page import to_report
from .checks import whole
from .configs import named_roles
from .dataset import table_in
from .editing import counting_config, edited, params_for_table
from .persistence import Persistent
from .reporting import gather_evidence, used_params
from .spark_outputs import with_outputs


class FittedModel(Model, Persistent):
    _fitted: Fitted
    _scoring_params = (*OUTPUT_PARAMS, "labelCol", "numReasons", "classProbabilityCols")
    _saved_attributes = ("_fitted", "_is_fitted", "_last_row_scorer")
    _last_row_scorer: RowScorer | None = None

    @property
    def featureNames(self) -> list[str]:
        """The columns that the model reads, in the order of `featureImportances`."""
        return [column.name for column in self._fitted.schema.features]

    @property
    def leftOutCols(self) -> dict[str, str]:
        """The columns that the fit left out by itself, each with the reason."""
        return dict(self._fitted.schema.left_out)

    @property
    def numFeatures(self) -> int:
        """How many features the model reads."""
        return len(self._fitted.schema.features)

    @property
    def featureImportances(self) -> DenseVector:
        """Each feature's share of the model's work. They sum to 1, or are all 0."""
        return DenseVector(self._fitted.importances)

    def transform(self, dataset: AnyTable, params: Any = None) -> AnyTable:
        """The table with the model's predictions as further columns.

        Args:
            dataset: A Spark table, which gives one. Any table in memory gives pandas.
            params: Params of scoring that differ from the model's, for this call.

        >>> model.transform(next_month)[["predictedLabel", "probability_yes"]]
        """
        return super().transform(dataset, params)

    def predict(self, rows: AnyTable | AnyRow) -> Any:
        """Each row's class or number, with no Spark job.

        Args:
            rows: A table in memory, which gives an array. Or one row, which gives one answer: a
                dict, a Series, a Spark `Row`, or for `featuresCol` an MLlib vector.

        >>> model.predict(next_month.iloc[0].to_dict())
        """
        if is_one_row(rows):
            return self._row_scorer.prediction(rows)
        return self._scorer.predictions(in_memory(rows))

    def importances(self) -> "pd.Series[float]":
        """`featureImportances` by name, the greatest first.

        >>> model.importances().head(3)
        """
        shares = pd.Series(
            self._fitted.importances, pd.Index(self.featureNames, name="feature"), name="importance"
        )
        return shares.sort_values(ascending=False, kind="stable")

    def contributions(self, rows: AnyTable) -> pd.DataFrame:
        """Each feature's Shapley value for each row. With `baseline` they add up to its estimate.

        That is the mean, or the probability of the positive class or else of the predicted one.
        A rule set has none.

        Args:
            rows: A table in memory. On Spark, set `contributionsCol` and use `transform`.

        >>> model.contributions(next_month.head())
        """
        return self._scorer.contributions(in_memory(rows, "contributionsCol"))

    def drift(self, dataset: AnyTable) -> pd.DataFrame:
        """How far each feature of a table is from training, the worst first.

        Args:
            dataset: New rows, which need no label.

        >>> model.drift(next_month)
        """
        with backend_for(table_in(dataset)) as backend:
            drift = Drift(backend.fields, Side(self._fitted), self._roles)
            TableRows(backend, [drift.side]).measure(drift)
        return drift.table()

    def evaluate(
        self,
        dataset: AnyTable,
        weightCol: str | None = None,
        countCol: str | None = None,
        *,
        by: str | None = None,
    ) -> Any:
        """A summary of the metrics for the model's kind of label. docs/api.md lists them.

        Args:
            dataset: Labelled rows, on Spark or in memory.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.
            countCol: The same for the column of row counts.
            by: A column. The result is then pandas, with the metrics for each of its values.

        >>> model.evaluate(next_month).auc
        >>> model.evaluate(next_month, by="purpose")[["rows", "auc", "flagged"]]
        """
        with backend_for(table_in(dataset)) as backend:
            others = [] if by is None else [column_to_group_by(backend.fields, by)]
            roles = self._roles_on(backend, {WEIGHT: weightCol, COUNT: countCol})
            rows = TableRows(backend, [Side(self._fitted, self._label, others=others)], roles)
            if not others:
                return measure_one(rows, self._fitted).summary()
            groups = SumsByGroup(rows, self._fitted, others[0], backend.fields.time_zone(others))
            measure_one(rows, self._fitted, groups).summary()  # That checks the labels.
        return groups.table()

    def report(
        self,
        dataset: AnyTable,
        weightCol: str | None = None,
        countCol: str | None = None,
        *,
        source: str = "",
        by: str | None = None,
    ) -> str:
        """One offline HTML page: a verdict, how the model does on a table, and all its rules.

        Args:
            dataset: Labelled rows, on Spark or in memory.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.
            countCol: The same for the column of row counts.
            source: What the page calls the table.
            by: A column, for each of whose values the page gives the metrics too.

        >>> Path("report.html").write_text(model.report(next_month), "utf-8")
        """
        side = Side(self._fitted, self._label)
        with backend_for(table_in(dataset)) as backend:
            roles = self._roles_on(backend, {WEIGHT: weightCol, COUNT: countCol, GROUP: None})
            evidence = gather_evidence(backend, side, roles, self._roles, by, source)
        return to_report(self._fitted, evidence, used_params(self, self._fitted))

    def refit(self, table: AnyTable) -> Self:
        """A copy with the same tests, and every count and rate from another table.

        A leaf with too few rows keeps its earlier estimate. A calibrated model stays calibrated.

        Args:
            table: Labelled rows, or a `Dataset`.

        >>> later = model.refit(next_month)
        """
        model, old = params_for_table(self._unfitted(), table), self._fitted
        config = counting_config(model, old)

        def count_again(training: TrainingSet, known: KnownColumns) -> Fitted:
            return refitted(training, config, old, known)

        new = edited(old, model, config, table, count_again, adds_values=False)
        model._become_edited(replace(new, origin=new.origin._replace(is_refitted=True)))
        return model

    def compare(
        self,
        other: "FittedModel",
        table: AnyTable,
        weightCol: str | None = None,
        countCol: str | None = None,
    ) -> Comparison:
        """How this model's predictions differ from another's, and between which leaves rows move.

        Args:
            other: Any model of the same label.
            table: The rows to score. If they have the label, the metrics are compared too.
            weightCol: The column of row weights. Unset, it is this model's own, if the table has
                it. "" leaves the rows unweighted.
            countCol: The same for the column of row counts.

        >>> later.compare(model, next_month).changed
        """
        if not isinstance(other, FittedModel):
            raise InputError(f"compare takes a fitted model first, not {type(other).__name__}.")
        own, rival = self._fitted, other._fitted
        require_one_label(own.target, rival.target, (self._label.name, other._label.name))
        rival = rival.showing_class_of(own)
        with backend_for(table_in(table)) as backend:
            roles = roles_in(
                backend.fields, named_roles(self), {WEIGHT: weightCol, COUNT: countCol}
            )
            has_label = self._label.name in backend.fields
            sides = [
                Side(fitted, model._label if has_label else None)
                for model, fitted in ((self, own), (other, rival))
            ]
            counts = count_moves(TableRows(backend, sides, roles))
        return Comparison(own, rival, counts)

    def overview(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """The text of a tree or a rule set, or an ensemble's importances and its trees' sizes.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.

        >>> print(forest.overview())
        """
        return views_of(self._fitted).text(self._fitted, checked_depth(maxDepth), scores)

    def toHTML(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """A self-contained page: the picture, a collapsible tree, importances and rules.

        An ensemble's has its importances and the sizes of its trees, and heeds no argument.

        Args:
            maxDepth: The most levels to show, or the most rules.
            scores: Add each test's gain, and the feature that came second.

        >>> Path("tree.html").write_text(model.toHTML(), "utf-8")
        """
        return views_of(self._fitted).page(self._fitted, checked_depth(maxDepth), scores)

    def toJSON(self, maxDepth: int | None = None) -> str:
        """The model as JSON, for other programs. docs/views.md gives the format.

        Args:
            maxDepth: The most levels to show, or the most rules.

        >>> json.loads(model.toJSON())["nodes"][0]
        """
        return json.to_json(self._fitted.describe(), checked_depth(maxDepth))

    def toSQL(self, table: str, dialect: str = "spark") -> str:
        """One SELECT that scores a table as `transform` does.

        Args:
            table: The name of the table to score.
            dialect: "spark", "postgres", "duckdb", "bigquery", "snowflake" or "trino".

        >>> model.toSQL("applications", dialect="postgres")
        """
        from .._exports import sql

        others = [*self._value("excludeCols"), *named_roles(self).values()]
        return sql.to_sql(self._fitted.describe(), table, dialect, others)

    def toPython(self) -> str:
        """The source of one module that scores a row with only the standard library.

        The module has `predict(row)`, `reasons(row)`, for classes `predict_proba(row)`, and with
        quantiles `quantiles(row)`.

        >>> Path("loan_model.py").write_text(model.toPython(), "utf-8")
        """
        return to_python(self._fitted.describe(), self._values().get("numReasons", 0))

    def toONNX(self) -> bytes:
        """An ONNX model with an input for each tested column. It needs the package onnx.

        A single tree or a rule set also has the output `leaf`, which is -1 for a row that is
        shared. A classifier's metadata has its classes as JSON, under the key `classes`.

        >>> Path("model.onnx").write_bytes(model.toONNX())
        """
        if not find_spec("onnx"):
            raise InputError("toONNX needs the package onnx. Install c45spark's extra 'onnx'.")
        from .._exports.onnx import to_onnx

        return to_onnx(self._fitted.describe())

    def toPMML(self) -> str:
        """The model as PMML 4.4: a TreeModel, or a MiningModel if it shares rows or is an ensemble.

        A single tree or a rule set also has the output `leaf`, which is -1 for a row that is
        shared.

        >>> Path("model.pmml").write_text(model.toPMML(), "utf-8")
        """
        from .._exports.pmml import to_pmml

        return to_pmml(self._fitted.describe())

    def __repr__(self) -> str:
        size = views_of(self._fitted).size(self._fitted) if self._is_fitted else "not fitted"
        return f"{type(self).__name__}: {size}"

    def _repr_html_(self) -> str:
        return views_of(self._fitted).cell(self._fitted)

    @property
    def _target(self) -> type[Target]:
        return type(self._fitted.target)

    def _unfitted(self) -> Self:
        """A copy whose params may all be set, until it becomes a new model."""
        params = self.copy()
        params._is_fitted = False
        return params

    @property
    def _scorer(self) -> Scorer:
        names = (*self._scoring_params, "weightCol", "countCol")
        params = {name: self._value(name) for name in names if name in self._declared}
        return Scorer(self._fitted, Wanted.of(params))

    @property
    def _row_scorer(self) -> RowScorer:
        """It is kept for as long as the fitted model is the same."""
        if self._last_row_scorer is None or self._last_row_scorer.fitted is not self._fitted:
            self._last_row_scorer = RowScorer(self._fitted)
        return self._last_row_scorer

    def _transform(self, dataset: AnyTable) -> AnyTable:
        scorer, fields = self._scorer, fields_of(dataset)
        style = SPARK_STYLE if is_spark(dataset) else PANDAS_STYLE
        # Later stages would take another model's columns for this one's.
        columns = scorer.columns(fields, style._replace(renames=not notes_of(fields)))
        if isinstance(fields, ArrowTable):
            return scored_frame(scorer, fields, columns)
        return with_outputs(scorer, dataset, columns)

    def _apply(self, name: str, value: Any) -> bool:
        changes = self._changes(name, value)
        if changes:
            self._fitted = replace(self._fitted, **changes)
        return bool(changes) or super()._apply(name, value)

    def _changes(self, name: str, value: Any) -> dict[str, Any]:
        """The fields of the fitted model that a new value changes, if it needs no new fit."""
        fitted = self._fitted
        if name in ("smoothing", "shrinkage") and fitted.is_calibrated:
            raise InputError(f"A new {name} would undo the calibration. Set it before calibrate.")
        if name == "shrinkage":
            return {name: value}
        if name == "positiveClass" and self._values().get("monotone"):
            return {}
        if name in fitted.target.params:
            given = {
                each: self._value(each) for each in fitted.target.params if each != "positiveClass"
            }
            totals = fitted.observed(fitted.class_totals)
            return {"target": fitted.target.with_params(given | {name: value}, totals)}
        if name == "handleInvalid":
            return {"handle_invalid": value}
        if name == "featuresCol" and value and fitted.schema.vector:
            return {"schema": replace(fitted.schema, vector=value)}
        return {"display_names": value} if name == "displayNames" else {}

    @property
    def _label(self) -> Column:
        return replace(self._fitted.schema.label, name=self._value("labelCol"))

    @property
    def _roles(self) -> ColumnSpec:
        """The columns that decide whether training would count a row."""
        return ColumnSpec(self._label.name, roles=named_roles(self))

    @contextmanager
    def _rows(self, dataset: AnyTable, asked: Asked) -> Iterator[TableRows]:
        with backend_for(table_in(dataset)) as backend:
            roles = self._roles_on(backend, asked)
            yield TableRows(backend, [Side(self._fitted, self._label)], roles)

    def _roles_on(self, backend: Backend, asked: Asked) -> Roles:
        roles = roles_in(backend.fields, named_roles(self), asked)
        if WEIGHT in roles:
            logging.getLogger("c45spark").info("weighting the rows by %r", roles[WEIGHT])
        return roles

    def _state(self) -> Saved:
        return to_saved(self._fitted)

    def _restore(self, saved: Saved) -> None:
        self._become(from_saved(saved))

    def _become(self, fitted: Fitted) -> None:
        self._fitted = replace(fitted, handle_invalid=self._value("handleInvalid"))
        self._is_fitted = True

    def _become_edited(self, fitted: Fitted) -> None:
        """The edit may have added a class, which the params that list the classes then lack."""
        if decision := fitted.target.decision:
            for name, applied in (
                ("costMatrix", decision.costs),
                ("thresholds", decision.thresholds),
            ):
                if applied is not None and not isinstance(self._value(name), Mapping):
                    self._record(**{name: applied.tolist()})
        self._become(fitted)


def in_memory(rows: AnyTable, on_spark: str = "transform") -> ArrowTable:
    """`on_spark` is what does the same for a Spark table."""
    if is_spark(rows):
        raise InputError(f"Expected a table in memory. Use {on_spark} for a Spark DataFrame.")
    return ArrowTable(rows)


def checked_depth(limit: int | None) -> int | None:
    try:
        return None if limit is None else int(whole(0).convert(limit))
    except ValueError:
        raise InputError(f"maxDepth must be a whole number of 0 or more, not {limit!r}.") from None


class FittedClassifier(FittedModel):
    @property
    def classes(self) -> list[Value]:
        """The label's values, sorted. Probabilities come in this order."""
        return list(self._fitted.schema.classes)

    @property
    def numClasses(self) -> int:
        """How many classes there are."""
        return len(self._fitted.schema.classes)

    def predictProba(self, rows: AnyTable | AnyRow) -> Array:
        """The probabilities in the order of `classes`, with no Spark job.

        Args:
            rows: As for `predict`. A table gives (rows, classes), and one row gives (classes).

        >>> model.predictProba(loans)[:, 1]
        """
        if is_one_row(rows):
            return np.array(self._row_scorer.estimates(rows))
        return np.ascontiguousarray(self._scorer.estimates(in_memory(rows)))

    def calibrate(
        self, dataset: AnyTable, weightCol: str | None = None, countCol: str | None = None
    ) -> Self:
        """A copy whose probabilities match the rates in a table.

        Args:
            dataset: Labelled rows that the model was not trained on.
            weightCol: The column of row weights. Unset, it is the model's own, if the table has
                it. "" leaves the rows unweighted.
            countCol: The same for the column of row counts.

        >>> calibrated = model.calibrate(next_month)
        """
        with self._rows(dataset, {WEIGHT: weightCol, COUNT: countCol, GROUP: None}) as rows:
            fitted, model = self._fitted.calibrated(None), self.copy()
            model._fitted = calibrated_by(fitted, calibration_on(rows, fitted), rows.weight_name)
        return model
