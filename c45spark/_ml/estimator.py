"""What every estimator does: from a table and params to models."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from threading import Lock
from typing import Any, ClassVar, Self, TypeVar, cast, overload

from pyspark.ml import Estimator
from pyspark.ml.param import Param

from .._data.fields import AnyTable
from .._data.row_splits import RowSet
from .._model.fitted import Fitted
from .._model.origin import Family
from .._targets.classes import Classes
from .._targets.target import Target
from .._training.config import FitConfig
from .._training.encoded_table import EncodedTable
from .._training.fitting import fit_all
from .._training.progress import Progress
from .configs import data_config, fit_config
from .dataset import for_table, opened
from .model import FittedModel
from .persistence import Persistent, public_name

Model = TypeVar("Model", bound=FittedModel)


class C45Estimator(Estimator[Model], Persistent):
    """Fits a Spark, pandas, PyArrow or Polars table, or a Dataset."""

    _model_class: type[Model]
    _family: ClassVar[Family] = Family()
    _own_metric: ClassVar[str | None] = None  # By which it is tuned, in place of the target's.

    @overload
    def fit(self, dataset: AnyTable, params: Mapping[Param[Any], Any] | None = None) -> Model: ...

    @overload
    def fit(self, dataset: AnyTable, params: Sequence[Mapping[Param[Any], Any]]) -> list[Model]: ...

    def fit(self, dataset: AnyTable, params: Any = None) -> Model | list[Model]:
        """Fit a model.

        Args:
            dataset: A Spark, pandas, PyArrow or Polars table, or a `Dataset`.
            params: Params that differ from this estimator's. A list of such gives a model each.

        >>> model = learner.fit(loans)
        """
        return cast("Model | list[Model]", super().fit(dataset, params))

    def fitMultiple(
        self, dataset: AnyTable, paramMaps: Sequence[Mapping[Param[Any], Any]]
    ) -> Iterator[tuple[int, Model]]:
        """A model for each param map, from one read. Trees that differ in pruning grow once.

        Args:
            dataset: As for `fit`.
            paramMaps: For each model, the params that differ from this estimator's.

        >>> maps = [{learner.maxLeaves: 4}, {learner.maxLeaves: 8}]
        >>> models = dict(learner.fitMultiple(loans, maps))
        """
        estimators, lock = [self.copy(params) for params in paramMaps], Lock()
        models = _fit_each(estimators, dataset)

        class Shared(Iterator[tuple[int, Model]]):  # Tuners take the models on several threads.
            def __next__(self) -> tuple[int, Model]:
                with lock:
                    return next(models)

        return Shared()

    @property
    def _target(self) -> type[Target]:
        return Classes

    def _fit(self, dataset: AnyTable) -> Model:
        [(_, model)] = _fit_each([self], dataset)
        return model

    def _prepared(self, table: AnyTable) -> Self:
        """A copy, with the params that the table or other params imply."""
        return for_table(self.copy(), table)

    def _config(self) -> FitConfig:
        return fit_config(self, self._family, self._target)

    def _fit_on(self, table: EncodedTable, progress: Progress, row_set: RowSet) -> Model:
        [fitted] = fit_all(table, [self._config()], progress, row_set)
        return self._as_model(fitted)

    def _as_model(self, fitted: Fitted) -> Model:
        model = self._model_class()
        model._resetUid(self.uid)  # As in MLlib, the estimator's params then name the model's too.
        self._copyValues(model)
        origin = fitted.origin._replace(learner=public_name(type(self)), family=self._family)
        model._become(replace(fitted.without_rare_values(), origin=origin))
        return model


def by_read(estimators: Sequence[C45Estimator[Any]]) -> list[list[int]]:
    """The estimators' indexes, in groups that read the table alike."""
    reads = list(map(data_config, estimators))
    groups = defaultdict(list)
    for index, read in enumerate(reads):
        groups[reads.index(read)].append(index)
    return list(groups.values())


def _fit_each(
    estimators: Sequence[C45Estimator[Model]], table: AnyTable
) -> Iterator[tuple[int, Model]]:
    estimators = [estimator._prepared(table) for estimator in estimators]
    for group in by_read(estimators):
        configs = [estimators[index]._config() for index in group]
        first = estimators[group[0]]
        with opened(table, first, first._target.stats_kind) as (encoded, progress):
            fitted = fit_all(encoded, configs, progress)
        for index, own in zip(group, fitted, strict=True):
            yield index, estimators[index]._as_model(own)
