"""The train and rank commands."""

import json
import warnings
from functools import reduce
from typing import Any

from pyspark.sql import DataFrame

from .._engine.columns import kind_of
from .._engine.evaluation import evaluate
from .._engine.expressions import TEMPORARY, Source, lottery
from .._errors import C45Warning
from .._ml.persistence import save
from .._ml.selector import GainRatioSelector, rankFeatures
from .._model.schema import Schema
from .._storage.saved import check_target
from .._views.words import counted, plain
from .messages import redact
from .models import new_estimator, params_for
from .printing import Summary, as_table, print_json, summary_text
from .reading import Input, read_input
from .session import Job

_DRAW = f"{TEMPORARY}draw"
_MOST_NODES_PRINTED, _LEVELS_PRINTED = 100, 3


def train(job: Job) -> None:
    options, estimator = job.options, new_estimator(job.options)
    path, overwrite = options["model"], options.get("overwrite", False)
    check_target(job.files(path), path, overwrite)
    data = read_input(job)
    estimator.setLabelCol(data.label)
    share, folds, seed = options.get("test_fraction"), options.get("folds"), estimator.getSeed()
    training, test = _split(data.table, 0, share, seed) if share else (data.table, None)
    model = estimator.fit(training)
    reports: dict[str, Summary] = {"test": model.evaluate(test)} if test else {}
    if folds:
        reports["crossValidation"] = _cross_validate(estimator, model, training, folds)
    save(model, job.files(path), path, overwrite)
    columns = describe_columns(data, model._fitted.schema)
    if options.get("json"):
        figures = {name: summary.toDict() for name, summary in reports.items()}
        print_json({"model": redact(path, options), "columns": columns} | figures)
        return
    print(columns_text(columns), repr(model), _top_of(model), sep="\n\n")
    titles = {"test": "On the held-out rows", "crossValidation": f"Over {folds} folds"}
    for name, summary in reports.items():
        print(f"\n{titles[name]}:\n\n{summary_text(summary)}")
    print(f"\nSaved to {redact(path, options)}")


def rank(job: Job) -> None:
    params = params_for(GainRatioSelector, job.options)
    data = read_input(job)
    ranking = rankFeatures(data.table, data.label, **params)
    if job.options.get("json"):
        print_json(
            json.loads(ranking.to_json(orient="records", date_format="iso", double_precision=15))
        )
        return
    rows = [
        (
            plain(name),
            gain,
            info,
            ratio,
            None if threshold != threshold else str(threshold),
            "looks like an ID" * id_like,
        )
        for name, gain, info, ratio, threshold, id_like in ranking.itertuples(index=False)
    ]
    print(as_table(rows, [*ranking.columns[:-1], "note"]))


def describe_columns(data: Input, schema: Schema) -> list[dict[str, Any]]:
    """How each column was read, and what the model made of it."""
    features = {column.name: column for column in schema.features}
    columns = []
    for name, kind in data.table.dtypes:
        column = schema.label if name == schema.label.name else features.get(name)
        role = "label" if column is schema.label else "not a feature"
        if name in features:
            role = "categorical" if features[name].is_categorical else "continuous"
        if column and column.is_categorical:
            role += f", {counted(len(column.categories + column.pooled), 'value')}"
        missing = features[name].missing_rate if name in features else None
        columns.append(
            {
                "name": name,
                "readAs": data.notes.get(name, kind),
                "usedAs": role,
                "missingRate": missing,
            }
        )
    return columns


def columns_text(columns: list[dict[str, Any]]) -> str:
    rows = [
        (plain(name), kind, role, None if missing is None else f"{missing:.1%}")
        for name, kind, role, missing in map(dict.values, columns)
    ]
    return as_table(rows, ["column", "read as", "used as", "missing"])


def _top_of(model: Any) -> str:
    whole = getattr(model, "numNodes", 0) <= _MOST_NODES_PRINTED
    return str(model.toText(None if whole else _LEVELS_PRINTED))


def _split(table: DataFrame, start: float, end: float, seed: int) -> tuple[DataFrame, DataFrame]:
    """The rows whose draw is outside the range, and those whose draw is inside."""
    source = Source(table)
    names = [source.name(field.name) for field in table.schema if kind_of(field)]
    # The fit draws with the seed itself to hold out rows for pruning.
    drawn = source.table.selectExpr("*", f"{lottery(names, seed ^ 1)} as {_DRAW}").drop(
        *source.helpers
    )
    inside = (drawn[_DRAW] >= start) & (drawn[_DRAW] < end)
    return drawn.where(~inside).drop(_DRAW), drawn.where(inside).drop(_DRAW)


def _cross_validate(estimator: Any, model: Any, table: DataFrame, folds: int) -> Summary:
    """Each row is scored by the model that did not see it."""
    sums: list[Any] = []
    for fold in range(folds):
        training, test = _split(table, fold / folds, (fold + 1) / folds, estimator.getSeed() ^ 2)
        with warnings.catch_warnings(
            action="ignore", category=C45Warning
        ):  # the main fit gave them
            if not test.isEmpty():
                sums.append(
                    evaluate(test, estimator.fit(training)._fitted, model._fitted.schema.label)
                )
    summary: Summary = reduce(lambda one, other: one.merge(other), sums).summary()
    return summary
