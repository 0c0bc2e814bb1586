"""The learners with scikit-learn's conventions. They run in this process, and need no Java.

Params are those of the Spark estimators, in snake_case. `X` may be a pandas table of raw
columns, with text and missing values. `model_` is the fitted c45spark model, with all its views.
"""

import inspect
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from ._algorithm.jit import Array
from ._data.arrow_table import ArrowTable
from ._ml import keywords, learners
from ._ml.checked_params import snake, with_arguments
from ._ml.estimator import C45Estimator
from ._ml.params import is_for_sklearn
from ._schema.columns import EXACT_DOUBLES

__all__ = [
    "BoostedC45Classifier",
    "C45Classifier",
    "C45ForestClassifier",
    "C45RuleClassifier",
    "CARTClassifier",
    "CARTRegressor",
    "CompactTreeClassifier",
    "CompactTreeRegressor",
    "ID3Classifier",
]

_LABEL, _WEIGHT = "y", "sample_weight"


class _Estimator(BaseEstimator):  # type: ignore[misc]
    _learner: ClassVar[type[C45Estimator[Any]]]

    def __init_subclass__(
        cls, learner: type[C45Estimator[Any]] | None = None, **options: object
    ) -> None:
        if learner:
            _take_params(cls, learner)
        super().__init_subclass__(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    @property
    def feature_importances_(self) -> Array:
        """One for each column of X. A column that was left out has 0."""
        check_is_fitted(self)
        shares = dict(zip(self.model_.featureNames, self.model_.featureImportances, strict=True))
        return np.array([shares.get(name, 0.0) for name in self._names()])

    def _fit(self, X: Any, y: Array, sample_weight: Any, label: str) -> Self:
        table = self._table(X, reset=True)
        check_consistent_length(table, y, sample_weight)
        columns = {"labelCol": (label, y)}
        if sample_weight is not None:
            weights = check_array(sample_weight, ensure_2d=False, dtype=float)
            if weights.ndim != 1 or not weights.any():
                raise ValueError("sample_weight must be one number for each row, and not all zero.")
            are_counts = (weights == np.rint(weights)).all() and weights.max() <= EXACT_DOUBLES
            columns["countCol" if are_counts else "weightCol"] = _WEIGHT, weights
        defaults = self._learner._defaults()
        params = {name: getattr(self, snake(name), None) for name in defaults}
        params = {
            name: value
            for name, value in params.items()
            if value is not None and repr(value) != repr(defaults[name])
        }
        for param, (name, cells) in columns.items():
            while name in table:
                name += "_"
            params[param], table = name, table.assign(**{name: cells})
        if is_classifier(self) and y.dtype.kind in "iuf":  # scikit-learn has checked the classes.
            params["categoricalCols"] = [*(params.get("categoricalCols") or ()), params["labelCol"]]
        self.model_ = self._learner(**params).fit(table)
        return self

    def _table(self, X: Any, reset: bool = False) -> pd.DataFrame:
        if not reset:
            check_is_fitted(self)
        if isinstance(X, pd.DataFrame) or hasattr(X, "__arrow_c_stream__"):
            X = X if isinstance(X, pd.DataFrame) else ArrowTable(X).frame
            validate_data(self, X, reset=reset, skip_check_array=True)
        else:
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite=False)
            X = pd.DataFrame(X).infer_objects()
            for name in X.columns[X.dtypes == np.dtype(object)]:
                X[name] = _texts_or_numbers(X[name])
        return pd.DataFrame(X.set_axis(self._names(), axis=1))

    def _names(self) -> list[str]:
        numbered = [f"x{index}" for index in range(self.n_features_in_)]
        return list(getattr(self, "feature_names_in_", numbered))


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Args:
            X: A pandas table of raw columns, or an array.
            y: Each row's class.
            sample_weight: Whole numbers say how many rows each stands for. Others are weights.

        >>> estimator.fit(X, y).model_.toText()
        """
        labels = _target(y)
        check_classification_targets(labels)
        self.classes_ = np.unique(labels)
        return self._fit(X, labels, sample_weight, _name_of(y))

    def predict(self, X: Any) -> Array:
        """Each row's class.

        Args:
            X: A pandas table of raw columns, or an array.

        >>> estimator.fit(X, y).predict(X)
        """
        table = self._table(X)
        return np.asarray(self.model_.predict(table), self.classes_.dtype)

    def predict_proba(self, X: Any) -> Array:
        """The probabilities of `classes_`. A class whose rows all weighed 0 gets 0.

        Args:
            X: A pandas table of raw columns, or an array.

        >>> estimator.fit(X, y).predict_proba(X)[:, 1]
        """
        table = self._table(X)
        probabilities = np.zeros((len(table), len(self.classes_)))
        known = np.searchsorted(self.classes_, np.array(self.model_.classes, self.classes_.dtype))
        probabilities[:, known] = self.model_.predictProba(table)
        return probabilities


class _Regressor(RegressorMixin, _Estimator):  # type: ignore[misc]
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Args:
            X: A pandas table of raw columns, or an array.
            y: Each row's target.
            sample_weight: Whole numbers say how many rows each stands for. Others are weights.

        >>> estimator.fit(X, y).model_.toText()
        """
        return self._fit(X, _target(y).astype(float), sample_weight, _name_of(y))

    def predict(self, X: Any) -> Array:
        """Each row's prediction.

        Args:
            X: A pandas table of raw columns, or an array.

        >>> estimator.fit(X, y).predict(X)
        """
        table = self._table(X)
        return np.asarray(self.model_.predict(table))


def _take_params(estimator: type[_Estimator], learner: type[C45Estimator[Any]]) -> None:
    """Give the class a keyword for each of the learner's params that names no single column."""
    defaults = {
        snake(name): None if default == [] else default
        for name, default in learner._defaults().items()
        if is_for_sklearn(name)
    }
    summary = str(learner.__doc__).splitlines()[0]
    doc = f"{summary}\n\n>>> estimator = {estimator.__name__}(max_depth=4).fit(X, y)"
    params = {snake(name): param for name, param in learner._declared.items()}
    estimator._learner = learner
    estimator.__doc__ = with_arguments(doc, defaults, params)
    estimator.__init__ = _initialiser(defaults)  # type: ignore[method-assign]


def _initialiser(defaults: dict[str, object]) -> Callable[..., None]:
    parameters = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    signature = inspect.Signature(
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD), *parameters]
    )

    def __init__(self: object, **params: object) -> None:
        signature.bind(self, **params)
        vars(self).update(defaults | params)

    __init__.__signature__ = signature  # type: ignore[attr-defined]
    return __init__


def _target(y: Any) -> Array:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    return np.asarray(
        check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
    )


def _name_of(y: object) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else _LABEL


def _texts_or_numbers(cells: "pd.Series[Any]") -> "pd.Series[Any] | Array":
    """A column of a NumPy array of objects."""
    is_text = cells.dropna().map(lambda cell: isinstance(cell, str))
    return cells if is_text.all() else np.asarray(cells.where(cells.notna(), np.nan), float)


class C45Classifier(
    keywords.SnakeClassificationTreeKeywords, _Classifier, learner=learners.C45Classifier
): ...


class ID3Classifier(
    keywords.SnakeClassificationTreeKeywords, _Classifier, learner=learners.ID3Classifier
): ...


class CARTClassifier(
    keywords.SnakeClassificationTreeKeywords, _Classifier, learner=learners.CARTClassifier
): ...


class C45RuleClassifier(
    keywords.SnakeRuleKeywords, _Classifier, learner=learners.C45RuleClassifier
): ...


class CARTRegressor(
    keywords.SnakeRegressionTreeKeywords, _Regressor, learner=learners.CARTRegressor
): ...


class CompactTreeClassifier(
    keywords.SnakeClassificationTreeKeywords, _Classifier, learner=learners.CompactTreeClassifier
): ...


class CompactTreeRegressor(
    keywords.SnakeRegressionTreeKeywords, _Regressor, learner=learners.CompactTreeRegressor
): ...


class BoostedC45Classifier(
    keywords.SnakeBoostingKeywords, _Classifier, learner=learners.BoostedC45Classifier
): ...


class C45ForestClassifier(
    keywords.SnakeForestKeywords, _Classifier, learner=learners.C45ForestClassifier
): ...
