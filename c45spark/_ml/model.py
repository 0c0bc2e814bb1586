"""What every fitted tree and rule set can do."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pyspark.ml import Model
from pyspark.ml.linalg import DenseVector

from .._algorithm.jit import Array
from .._backends.choosing import backend_for, is_spark
from .._errors import InputError, warn
from .._model.classes import cost_table
from .._model.fitted import Fitted
from .._model.metrics import ClassificationSummary
from .._model.schema import Value
from .._storage.saved import Saved
from .._storage.tables import from_tables, to_tables
from .._training.evaluation import evaluate
from .._views import html, json, tables, text
from .checks import whole
from .fitted_params import FittedParams
from .local_outputs import add_local_outputs, score_locally
from .outputs import add_outputs
from .params import ClassParams, GrowthParams
from .persistence import Persistent

_OUTPUTS = (
    "predictionCol",
    "predictedLabelCol",
    "probabilityCol",
    "rawPredictionCol",
    "labelIndexCol",
    "leafCol",
    "pathCol",
)


class FittedModel(Model, GrowthParams, FittedParams, Persistent):
    _fitted: Fitted
    _scoring_params = (*_OUTPUTS, "labelCol")

    @property
    def featureNames(self) -> list[str]:
        """The columns that the model reads, in the order of `featureImportances`."""
        return [column.name for column in self._fitted.schema.features]

    @property
    def numFeatures(self) -> int:
        """How many features the model reads."""
        return len(self._fitted.schema.features)

    @property
    def featureImportances(self) -> DenseVector:
        """Each feature's share of the model's work. They sum to 1, or are all 0."""
        return DenseVector(self._fitted.importances)

    @property
    def toDebugString(self) -> str:
        """The whole model as text, under a line that gives its size."""
        return f"{self!r}\n{self.toText()}"

    def rules(self) -> pd.DataFrame:
        """One row for each leaf or rule, indexed by the id that `leafCol` gives."""
        return tables.rule_table(self._fitted)

    def toText(self, maxDepth: int | None = None, *, scores: bool = False) -> str:
        """C4.5's indented layout. `scores` adds each test's gain and runner-up."""
        return text.to_text(self._fitted, _depth(maxDepth), scores)

    def toDot(self, maxDepth: int | None = None) -> str:
        """A Graphviz graph."""
        from .._views import dot

        return dot.to_dot(self._fitted, _depth(maxDepth))

    def toSVG(self, maxDepth: int | None = None) -> str:
        """A picture of the heaviest few hundred nodes. Needs Graphviz's `dot` program."""
        from .._views import dot

        return dot.to_svg(self._fitted, _depth(maxDepth))

    def toHTML(self, maxDepth: int | None = None) -> str:
        """A self-contained page: the collapsible tree, feature importances and rules."""
        return html.to_page(self._fitted, _depth(maxDepth))

    def toJSON(self, maxDepth: int | None = None) -> str:
        """The model in the documented export format."""
        return json.to_json(self._fitted, _depth(maxDepth))

    def toSQL(self, table: str, dialect: str = "spark") -> str:
        """One SELECT that scores `table` as `transform` does, on spark, postgres or duckdb."""
        from .._views import sql

        return sql.to_sql(self._fitted, table, dialect)

    def __repr__(self) -> str:
        size = text.size_in_words(self._fitted) if hasattr(self, "_fitted") else "not fitted"
        return f"{type(self).__name__}: {size}"

    def _repr_html_(self) -> str:
        return html.to_notebook_cell(self._fitted)

    def _transform(self, dataset: Any) -> Any:
        names = {param: self._value(param) for param in _OUTPUTS if self.hasParam(param)}
        add = add_outputs if is_spark(dataset) else add_local_outputs
        return add(dataset, self._fitted, names, self._value("labelCol"))

    def _estimates(self, rows: Any) -> Array:
        if is_spark(rows):
            raise InputError("Expected a table in memory. Use transform for a Spark DataFrame.")
        return score_locally(rows, self._fitted)

    def _apply(self, name: str, value: Any) -> bool:
        fitted = self._fitted
        if name == "costMatrix":
            self._fitted = replace(fitted, costs=cost_table(value, fitted.schema.label))
        elif name == "smoothing":
            self._fitted = replace(fitted, smoothing=value or 0.0)
        elif name == "featuresCol" and value and fitted.schema.vector:
            self._fitted = replace(fitted, schema=replace(fitted.schema, vector=value))
        return self._fitted is not fitted or super()._apply(name, value)

    def _evaluate(self, dataset: Any, weight_name: str | None) -> object:
        label = replace(self._fitted.schema.label, name=self._value("labelCol"))
        with backend_for(dataset) as backend:
            return evaluate(backend, self._fitted, label, weight_name).summary()

    def _state(self) -> Saved:
        description, parts = to_tables(self._fitted)
        return Saved({"model": description}, parts)

    def _restore(self, saved: Saved) -> None:
        self._fitted = from_tables(saved.metadata["model"], saved.tables)
        self._is_fitted = True


class FittedClassifier(FittedModel, ClassParams):
    @property
    def classes(self) -> list[Value]:
        """The label's values, sorted. Probabilities come in this order."""
        return list(self._fitted.schema.classes)

    @property
    def numClasses(self) -> int:
        """How many classes there are."""
        return len(self._fitted.schema.classes)

    def predict(self, rows: Any) -> Array:
        """Each row's class, with no Spark job."""
        return tables.class_values(self._fitted, self._fitted.decide(self._estimates(rows)))

    def predictProba(self, rows: Any) -> Array:
        """The (rows, classes) probabilities, with no Spark job."""
        return np.ascontiguousarray(self._estimates(rows))

    def evaluate(self, dataset: Any, weightCol: str | None = None) -> ClassificationSummary:
        """Accuracy, the confusion matrix, log loss, AUC and figures for each class."""
        summary = self._evaluate(dataset, weightCol)
        assert isinstance(summary, ClassificationSummary)
        return summary

    def _restore(self, saved: Saved) -> None:
        """Release 0.1.0 saved params that were set after the fit, and never applied them."""
        super()._restore(saved)
        fitted, costs = self._fitted, self._fitted.costs
        applied: dict[str, Any] = {"smoothing": fitted.smoothing}
        applied["costMatrix"] = None if costs is None else costs.tolist()
        with suppress(InputError):
            stated = cost_table(self._value("costMatrix"), fitted.schema.label)
            if (None if stated is None else stated.tolist()) == applied["costMatrix"]:
                del applied["costMatrix"]
        for name, value in applied.items():
            if self._value(name) != value:
                warn(
                    f"The model was saved with {name}={self._value(name)!r}, which it never "
                    "applied. It scores as it did then. Set the param again to apply it."
                )
                self._record(**{name: value})


def _depth(limit: int | None) -> int | None:
    try:
        return None if limit is None else int(whole(0).convert(limit))
    except ValueError:
        raise InputError(f"maxDepth must be a whole number of 0 or more, not {limit!r}.") from None
