"""The train and rank commands."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from .._backends.choosing import fields_of, is_spark
from .._data.arrow_table import ArrowTable
from .._data.fields import AnyTable
from .._data.row_splits import ALL_ROWS, Purpose
from .._errors import InputError
from .._files.typed import Input
from .._ml.dataset import opened
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel
from .._ml.persistence import save
from .._ml.selector import GainRatioSelector, rankFeatures
from .._ml.tuning import Search, TuningResult
from .._schema.columns import plain
from .._scoring.measuring import measure_one
from .._storage.saved import check_target
from .._targets.sums import Summary
from .._training.encoded_table import EncodedTable
from .._training.validation import HeldOutRows, cross_validate
from .._views.by_model import views_of
from .._words import counted
from .arguments import flag_of
from .job import Job
from .messages import redact
from .models import new_estimator, open_model, params_for
from .options import Options
from .printing import as_table, print_json, summary_text
from .reading import read_input, remember_reading, with_declarations
from .starting import Start


class _Trained(NamedTuple):
    model: FittedModel
    summaries: dict[str, Summary]
    tuned: TuningResult | None
    folds: int = 0  # How many of those that were asked for had rows.


_TUNING_FOLDS = 5
_MOST_NODES_PRINTED, _LEVELS_PRINTED, _MOST_LINES_PRINTED = 100, 3, 200


def train(job: Job) -> None:
    options = job.options
    path, overwrite = options["model"], options.get("overwrite", False)
    check_target(job.files(path), path, overwrite)
    data, trained = _grow_on(job) if "start_from" in options else _fit_anew(job)
    model, summaries, tuned, folds = trained
    remember_reading(model, data, options)
    save(model, job.files(path), path, overwrite)
    columns = describe_columns(data, model)
    if options.get("json"):
        figures = {name: summary.toDict() for name, summary in summaries.items()}
        if folds:
            figures["crossValidation"]["folds"] = folds
        if tuned:
            results = json.loads(tuned.results.to_json(orient="records", double_precision=15))
            figures["tuning"] = {
                "metric": tuned.metric,
                "weightCol": tuned.weightCol,
                "bestParams": tuned.bestParams,
                "results": results,
            }
        print_json({"model": redact(path, options), "columns": columns} | figures)
        return
    print(columns_text(columns), repr(model), _top_of(model), sep="\n\n")
    if tuned:
        table = as_table(tuned.results.itertuples(index=False), list(tuned.results.columns))
        weighted = f", weighted by {plain(tuned.weightCol)}" if tuned.weightCol else ""
        print(f"\nChose {json.dumps(tuned.bestParams)} by {tuned.metric}{weighted}:\n\n{table}")
    titles = {"test": "On the held-out rows", "crossValidation": f"Over {counted(folds, 'fold')}"}
    for name, summary in summaries.items():
        print(f"\n{titles[name]}:\n\n{summary_text(summary)}")
    print(f"\nSaved to {redact(path, options)}")


def rank(job: Job) -> None:
    selector = GainRatioSelector(**params_for(GainRatioSelector, job.options))
    data = read_input(job)
    ranking = rankFeatures(data.table, **with_declarations(selector, data)._values())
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
            None if pd.isna(threshold) else str(threshold),
            "looks like an ID" if id_like else "",
        )
        for name, gain, info, ratio, threshold, id_like in ranking.itertuples(index=False)
    ]
    print(as_table(rows, [*ranking.columns[:-1], "note"]))


def describe_columns(data: Input, model: FittedModel) -> list[dict[str, Any]]:
    """How each column was read, and what the model made of it."""
    schema = model._fitted.schema
    features = {column.name: column for column in schema.features}
    columns, others = [], {data.weight: "weights", data.row_names: "row names"}
    others |= {
        model.getWeightCol(): "weights",
        model.getGroupCol(): "groups",
        model.getTimeCol(): "times",
    }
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


def _top_of(model: FittedModel) -> str:
    whole = getattr(model, "numNodes", 0) <= _MOST_NODES_PRINTED
    lines = (
        views_of(model._fitted)
        .text(model._fitted, None if whole else _LEVELS_PRINTED, False)
        .splitlines()
    )
    if len(lines) > _MOST_LINES_PRINTED:  # One test may have thousands of branches.
        lines[_MOST_LINES_PRINTED:] = [
            f"[{counted(len(lines) - _MOST_LINES_PRINTED, 'more line')}]"
        ]
    return "\n".join(lines)


def _fit_anew(job: Job) -> tuple[Input, _Trained]:
    estimator = new_estimator(job.options)
    _search(estimator, job.options)  # A wrong grid is refused before the input is read.
    data = read_input(job)
    if not is_spark(data.table):
        data = replace(data, table=ArrowTable(data.table))  # The fit can then free the rows.
    return data, _fit(with_declarations(estimator, data), data.table, job.options)


def _grow_on(job: Job) -> tuple[Input, _Trained]:
    if wrong := sorted(job.options.keys() & {"test_fraction", "folds", "grid", "metric"}):
        raise InputError(
            f"{flag_of(wrong[0])} does not go with --start-from, since the tree may have seen the "
            "rows that would be held out. Remove it, and run evaluate on other rows."
        )
    start = Start(open_model(job, job.options["start_from"]), job.options)
    data = read_input(job, start.model, is_training=True)
    return data, _Trained(start.train(data.table), {}, None)


def _search(estimator: C45Estimator[FittedModel], options: Options) -> Search | None:
    if "grid" not in options:
        if "metric" in options:
            raise InputError("--metric says what --grid chooses by. Add --grid, or leave it out.")
        return None
    return Search(
        estimator, options["grid"], options.get("folds", _TUNING_FOLDS), options.get("metric")
    )


def _fit(estimator: C45Estimator[FittedModel], table: AnyTable, options: Options) -> _Trained:
    """The table is read once."""
    training, test = ALL_ROWS, None
    if "test_fraction" in options:
        training, test = ALL_ROWS.hold_out(
            Purpose.TEST, estimator.getSeed(), options["test_fraction"]
        )
    summaries: dict[str, Summary] = {}

    def measure_test(encoded: EncodedTable, model: FittedModel) -> None:
        if test:
            rows = HeldOutRows(encoded, model._fitted.schema.label, test)
            summaries["test"] = measure_one(rows, model._fitted).summary()

    if search := _search(estimator, options):
        tuned = search.run(table, training, measure_test)
        return _Trained(tuned.bestModel, summaries, tuned)
    estimator = estimator._prepared(table)
    with opened(table, estimator, estimator._target.stats_kind) as (encoded, progress):
        if isinstance(table, ArrowTable):
            table.drop_rows()
        model = estimator._fit_on(encoded, progress, training)
        measure_test(encoded, model)
        if "folds" in options:
            folds = cross_validate(
                encoded, [estimator._config()], options["folds"], progress, training
            )
            by_fold = [result.sums for [result] in folds]
            summaries["crossValidation"] = by_fold[0].summary_over(by_fold)
            return _Trained(model, summaries, None, len(by_fold))
    return _Trained(model, summaries, None)
