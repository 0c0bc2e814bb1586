"""Choosing params by cross-validation, over one read of the table."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._data.row_splits import ALL_ROWS, Purpose, RowSet
from .._errors import InputError
from .._measuring.metrics import measure_one
from .._targets import METRICS
from .._targets.class_metrics import ClassificationSums
from .._targets.class_params import Costs, cost_table
from .._targets.sums import Summary, Sums, metric_of
from .._training.encoded_table import EncodedTable
from .._training.held_out_rows import HeldOutRows
from .._training.validation import FoldResult, cross_validate
from .checks import whole
from .dataset import opened
from .estimator import C45Estimator, by_read
from .model import FittedModel

Grid = Mapping[Any, Iterable[object]]  # Its keys are params, or their names.
MOST_FOLDS, _MOST_COMBINATIONS = 100, 10_000


@dataclass(frozen=True, eq=False)
class TuningResult:
    """What `tune` found.

    `results` has a row for each combination: its params, `mean`, `std` and `leaves`.

    >>> tune(learner, loans, {"maxLeaves": [4, 8]}).bestModel
    """

    metric: str
    results: pd.DataFrame
    bestParams: dict[str, Any]
    bestModel: FittedModel  # Fitted on all rows.
    weightCol: str | None = None  # The column that weighted the held-out rows.

    def __repr__(self) -> str:
        metric = f"{self.metric}, weighted by {self.weightCol}" if self.weightCol else self.metric
        return f"Best {metric}: {self.bestParams}\n\n{self.results.to_string(index=False)}"


def tune(
    estimator: C45Estimator[Any],
    table: AnyTable,
    grid: Grid,
    folds: int = 5,
    metric: str | None = None,
) -> TuningResult:
    """Try each combination of the grid's values, and fit the best on all rows.

    Of the combinations within one standard error of the best, the one with the fewest leaves wins.

    Args:
        estimator: One of c45spark's learners.
        table: Labelled rows, or a `Dataset`.
        grid: A list of values for each param to choose.
        folds: How many parts cross-validation holds out in turn.
        metric: Named as in the summaries. Unset, it is rmse for a number, deviance for a rate,
            pinball with quantiles, qini for effects, and cost if there is a costMatrix. Otherwise
            it is logLoss for the compact tree, and else accuracy.

    >>> tune(learner, loans, {"maxLeaves": [4, 8, 16]}, metric="logLoss").bestParams
    """
    return Search(estimator, grid, folds, metric).run(table)


class Search:
    def __init__(self, estimator: object, grid: Grid, folds: int, metric: str | None) -> None:
        if not isinstance(estimator, C45Estimator):
            raise InputError(
                f"tune takes one of c45spark's learners, not {type(estimator).__name__}."
            )
        try:
            self._folds = whole(2, MOST_FOLDS).convert(folds)
        except ValueError:
            raise InputError(f"folds must be a whole number from 2 to {MOST_FOLDS}.") from None
        self._combinations = _combinations(grid)
        self._estimators = [estimator.copy().setParams(**params) for params in self._combinations]
        self._costs = _common_costs(estimator, self._estimators)
        self._named_metric = metric or (estimator._own_metric if self._costs is None else None)
        if metric and metric not in METRICS:
            estimator._target.require_metric(metric)

    def _take_target_of(self, estimators: list[C45Estimator[Any]]) -> None:
        """A Dataset may have a part in it."""
        self._target, *others = {each._target for each in estimators}
        if others:
            raise InputError("The grid changes what is predicted, so no metric can compare it all.")
        self._metric = self._named_metric or self._target.usual_metric(self._costs is not None)
        self._target.require_metric(self._metric)

    def run(
        self,
        table: AnyTable,
        row_set: RowSet = ALL_ROWS,
        inspect: Callable[[EncodedTable, FittedModel], None] | None = None,
    ) -> TuningResult:
        """`inspect` sees the best model, while its dataset is open."""
        estimators = [estimator._prepared(table) for estimator in self._estimators]
        self._take_target_of(estimators)
        rows: dict[int, dict[str, float]] = {}
        stats_kind = self._target.stats_kind
        with ExitStack() as last_read:
            for group in by_read(estimators):
                last_read.close()
                encoded, progress = last_read.enter_context(
                    opened(table, estimators[group[0]], stats_kind)
                )
                configs = [estimators[index]._config() for index in group]
                folds = list(cross_validate(encoded, configs, self._folds, progress, row_set))
                rows.update(zip(group, self._figures(folds), strict=True))
            best = self._best(rows)
            if best not in group:
                last_read.close()
                encoded, progress = last_read.enter_context(
                    opened(table, estimators[best], stats_kind)
                )
            model = estimators[best]._fit_on(encoded, progress, row_set)
            if inspect:
                inspect(encoded, model)
        figures = pd.DataFrame.from_dict(rows, "index").drop(columns="standardError")
        results = pd.DataFrame(self._combinations).join(figures)
        return TuningResult(
            self._metric, results, self._combinations[best], model, model.getWeightCol() or None
        )

    def _figure(self, sums: Sums) -> float:
        if isinstance(sums, ClassificationSums):
            sums.costs = cost_table(self._costs, sums.label)
        return metric_of(sums.summary(), self._metric)

    def _figures(self, folds: list[list[FoldResult]]) -> list[dict[str, float]]:
        """One row of the results for each config."""
        values = np.array([[self._figure(each.sums) for each in fold] for fold in folds])
        leaves = np.array([[each.leaf_count for each in fold] for fold in folds])
        defined = values[~np.isnan(values).any(axis=1)]
        if not defined.size:
            raise InputError(
                f"{self._metric} is undefined on every fold. Use fewer folds, or another metric."
            )
        return [
            {
                "mean": own.mean(),
                "std": own.std(),
                "standardError": own.std() / math.sqrt(max(len(own) - 1, 1)),
                "leaves": own_leaves.mean(),
            }
            for own, own_leaves in zip(defined.T, leaves.T, strict=True)
        ]

    def _best(self, rows: dict[int, dict[str, float]]) -> int:
        sign = -1 if self._target.metrics[self._metric] else 1
        losses = {index: sign * round(row["mean"], 12) for index, row in sorted(rows.items())}
        best = min(losses, key=losses.__getitem__)
        limit = losses[best] + rows[best]["standardError"]
        near = (index for index, loss in losses.items() if loss <= limit)
        return min(near, key=lambda index: (rows[index]["leaves"], losses[index]))


class Trained(NamedTuple):
    model: FittedModel
    summaries: dict[str, Summary]  # "test" and "crossValidation", if they were asked for.
    tuned: TuningResult | None
    folds: int = 0  # How many of those that were asked for had rows.


def fit_and_measure(
    estimator: C45Estimator[FittedModel],
    table: AnyTable,
    test_fraction: float | None,
    folds: int | None,
    search: Search | None,
) -> Trained:
    """The table is read once. A search has its own folds."""
    training, test = ALL_ROWS, None
    if test_fraction is not None:
        training, test = ALL_ROWS.hold_out(Purpose.TEST, estimator.getSeed(), test_fraction)
    summaries: dict[str, Summary] = {}

    def measure_test(encoded: EncodedTable, model: FittedModel) -> None:
        if test:
            rows = HeldOutRows(encoded, model._fitted.schema.label, test)
            summaries["test"] = measure_one(rows, model._fitted).summary()

    if search:
        tuned = search.run(table, training, measure_test)
        return Trained(tuned.bestModel, summaries, tuned)
    estimator = estimator._prepared(table)
    with opened(table, estimator, estimator._target.stats_kind) as (encoded, progress):
        if isinstance(table, ArrowTable):
            table.drop_rows()
        model = estimator._fit_on(encoded, progress, training)
        measure_test(encoded, model)
        if folds is None:
            return Trained(model, summaries, None)
        results = cross_validate(encoded, [estimator._config()], folds, progress, training)
        by_fold = [result.sums for [result] in results]
    summaries["crossValidation"] = by_fold[0].summary_over(by_fold)
    return Trained(model, summaries, None, len(by_fold))


def _common_costs(estimator: C45Estimator[Any], tried: list[C45Estimator[Any]]) -> Costs | None:
    """All combinations must be judged by one matrix. If theirs differ, it is the estimator's."""
    first, *others = (each._values().get("costMatrix") for each in tried)
    return first if all(other == first for other in others) else estimator._value("costMatrix")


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
