"""What every learner does: from a table and params to models."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from threading import Lock
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pyspark.ml import Estimator
from pyspark.ml.param import Param

from .._model.fitted import Fitted
from .._training.advice import advise
from .._training.config import FitConfig
from .._training.dataset import Dataset
from .._training.fitting import Draws, fit_all
from .._training.progress import Progress
from .configs import data_config
from .dataset import for_table, opened
from .model import FittedModel
from .params import (
    GrowthParams,
)
from .persistence import Persistent

Model = TypeVar("Model", bound=FittedModel)


class Learner(Estimator[Model], GrowthParams, Persistent):
    """Fits a Spark, pandas, PyArrow or Polars table, or a Dataset."""

    _model_class: type[Model]

    if TYPE_CHECKING:

        def fit(self, dataset: Any, params: Any = None) -> Any: ...

    def fitMultiple(
        self, dataset: Any, paramMaps: Sequence[Mapping[Param[Any], Any]]
    ) -> Iterator[tuple[int, Model]]:
        """A model for each param map, from one read. Trees that differ in pruning grow once."""
        learners, lock = [self.copy(params) for params in paramMaps], Lock()
        models = _fit_each(learners, dataset)

        class Shared(Iterator[tuple[int, Model]]):  # Tuners take the models on several threads.
            def __next__(self) -> tuple[int, Model]:
                with lock:
                    return next(models)

        return Shared()

    def _fit(self, dataset: Any) -> Model:
        [(_, model)] = _fit_each([self], dataset)
        return model

    def _prepared(self, table: Any) -> Self:
        """A copy, with the params that the table or other params imply."""
        return for_table(self.copy(), table)

    @abstractmethod
    def _config(self) -> FitConfig: ...

    def _fit_on(self, data: Dataset, progress: Progress, draws: Draws = ()) -> Model:
        config = self._config()
        return self._as_model(data, config, fit_all(data, [config], progress, draws)[0])

    def _as_model(self, data: Dataset, config: FitConfig, fitted: Fitted) -> Model:
        advise(data, config, fitted)
        model = self._model_class()
        model._resetUid(self.uid)  # As in MLlib, the estimator's params then name the model's too.
        self._copyValues(model)
        model._become(fitted.without_rare_values())
        return model


def by_read(learners: Sequence[Learner[Any]]) -> list[list[int]]:
    """The learners' indexes, in groups that read the table alike."""
    reads = list(map(data_config, learners))
    firsts = [reads.index(read) for read in reads]
    return [
        [index for index, own in enumerate(firsts) if own == first] for first in sorted(set(firsts))
    ]


def _fit_each(learners: Sequence[Learner[Model]], table: Any) -> Iterator[tuple[int, Model]]:
    learners = [learner._prepared(table) for learner in learners]
    for group in by_read(learners):
        configs = [learners[index]._config() for index in group]
        with opened(table, learners[group[0]], configs[0].growth.regression) as (data, progress):
            fitted = fit_all(data, configs, progress)
        for index, config, own in zip(group, configs, fitted, strict=True):
            yield index, learners[index]._as_model(data, config, own)
