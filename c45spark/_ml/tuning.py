"""Choosing params by cross-validation, over one read of the table."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._errors import InputError
from .._model.metrics import METRICS, metric_of, require_metric
from .._training.dataset import Dataset
from .._training.fitting import Draws, cross_validate
from .._training.progress import Progress
from .checks import whole
from .dataset import opened
from .learner import Learner, by_read

Grid = Mapping[Any, Iterable[Any]]
MOST_FOLDS, _MOST_COMBINATIONS = 100, 10_000


@dataclass(frozen=True, eq=False)
class TuningResult:
    """`results` has a row for each combination: its params, `mean`, `std` and `leaves`."""

    metric: str
    results: pd.DataFrame
    bestParams: dict[str, Any]
    bestModel: Any  # Fitted on all rows.

    def __repr__(self) -> str:
        return f"Best {self.metric}: {self.bestParams}\n\n{self.results.to_string(index=False)}"


def tune(
    estimator: Any, table: Any, grid: Grid, folds: int = 5, metric: str | None = None
) -> TuningResult:
    """Try each combination of the grid's values, and fit the best on all rows.

    `grid` maps params to lists of values. `metric` is named as in the summaries, and is accuracy
    or rmse by default. Of equally good combinations, the one with the fewest leaves wins.
    """
    return Search(estimator, grid, folds, metric).run(table)


class Search:
    def __init__(self, estimator: Any, grid: Grid, folds: int, metric: str | None) -> None:
        if not isinstance(estimator, Learner):
            raise InputError(
                f"tune takes one of c45spark's learners, not {type(estimator).__name__}."
            )
        try:
            self._folds = whole(2, MOST_FOLDS).convert(folds)
        except ValueError:
            raise InputError(f"folds must be a whole number from 2 to {MOST_FOLDS}.") from None
        self._regression = not estimator.hasParam("probabilityCol")
        self._metric = metric or ("rmse" if self._regression else "accuracy")
        require_metric(self._metric, self._regression)
        self._combinations = _combinations(grid)
        self._learners = [estimator.copy().setParams(**params) for params in self._combinations]

    def run(
        self, table: Any, draws: Draws = (), inspect: Callable[[Dataset, Any], None] | None = None
    ) -> TuningResult:
        """`inspect` sees each model that is the best so far, while its dataset is open."""
        learners = [learner._prepared(table) for learner in self._learners]
        rows: dict[int, dict[str, float]] = {}
        model = None
        for group in by_read(learners):
            with opened(table, learners[group[0]], self._regression) as (data, progress):
                figures = self._measure(data, [learners[index] for index in group], progress, draws)
                rows.update(zip(group, figures, strict=True))
                best = self._best(rows)
                if best in group:
                    model = learners[best]._fit_on(data, progress, draws)
                    if inspect:
                        inspect(data, model)
        results = pd.DataFrame(self._combinations).join(pd.DataFrame.from_dict(rows, "index"))
        return TuningResult(self._metric, results, self._combinations[best], model)

    def _measure(
        self, data: Dataset, learners: list[Learner[Any]], progress: Progress, draws: Draws
    ) -> list[dict[str, float]]:
        configs = [learner._config() for learner in learners]
        by_fold = [
            [(metric_of(sums, self._metric), leaves) for leaves, sums in fold]
            for fold in cross_validate(data, configs, self._folds, progress, draws)
        ]
        values, leaves = np.array(by_fold).T  # Each is (learners, folds).
        defined = values[:, ~np.isnan(values).any(axis=0)]
        if not defined.size:
            raise InputError(
                f"{self._metric} is undefined on every fold. Use fewer folds, or another metric."
            )
        columns = defined.mean(axis=1), defined.std(axis=1), leaves.mean(axis=1)
        return [
            dict(zip(("mean", "std", "leaves"), row, strict=True))
            for row in zip(*columns, strict=True)
        ]

    def _best(self, rows: dict[int, dict[str, float]]) -> int:
        sign = -1 if METRICS[self._metric] else 1
        return min(
            rows,
            key=lambda index: (sign * round(rows[index]["mean"], 12), rows[index]["leaves"], index),
        )


def _combinations(grid: Grid) -> list[dict[str, Any]]:
    example = 'such as {"maxLeaves": [10, 20]}'
    if not isinstance(grid, Mapping):
        raise InputError(f"The grid must map params to lists of values, {example}.")
    values = {}
    for param, given in grid.items():
        name = str(getattr(param, "name", param))
        is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
        values[name] = list(given) if is_list else []
        if not values[name]:
            raise InputError(f"The grid must give {name} a list of values, {example}.")
    if math.prod(map(len, values.values())) > _MOST_COMBINATIONS:
        raise InputError(
            f"The grid has more than {_MOST_COMBINATIONS:,} combinations. List fewer values."
        )
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]
