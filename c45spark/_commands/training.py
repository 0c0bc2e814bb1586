"""The train and rank commands."""

import json
from functools import reduce
from typing import Any

from .._backends.choosing import fields_of
from .._data.row_keys import Draw
from .._errors import InputError
from .._files.typed import Input
from .._ml.dataset import opened
from .._ml.persistence import save
from .._ml.selector import GainRatioSelector, rankFeatures
from .._ml.settings import snake
from .._ml.tuning import Search, TuningResult
from .._model.metrics import checked
from .._model.schema import Schema
from .._storage.saved import check_target
from .._training.dataset import Dataset
from .._training.fitting import cross_validate, measure
from .._views.words import counted, plain
from .job import Job
from .messages import redact
from .models import model_text, new_estimator, params_for
from .options import Options
from .printing import Summary, as_table, print_json, summary_text
from .reading import read_input, remember_reading, with_declarations

_TUNING_FOLDS = 5
_MOST_NODES_PRINTED, _LEVELS_PRINTED = 100, 3


def train(job: Job) -> None:
    options, estimator = job.options, new_estimator(job.options)
    path, overwrite = options["model"], options.get("overwrite", False)
    check_target(job.files(path), path, overwrite)
    _search(estimator, options)  # A wrong grid is refused before the input is read.
    data = read_input(job)
    model, reports, tuned = _fit(with_declarations(estimator, data), data.table, options)
    remember_reading(model, data)
    save(model, job.files(path), path, overwrite)
    columns = describe_columns(data, model._fitted.schema)
    if options.get("json"):
        figures = {name: summary.toDict() for name, summary in reports.items()}
        if tuned:
            results = json.loads(tuned.results.to_json(orient="records", double_precision=15))
            figures["tuning"] = {
                "metric": tuned.metric,
                "bestParams": tuned.bestParams,
                "results": results,
            }
        print_json({"model": redact(path, options), "columns": columns} | figures)
        return
    print(columns_text(columns), repr(model), _top_of(model), sep="\n\n")
    if tuned:
        table = as_table(tuned.results.itertuples(index=False), list(tuned.results.columns))
        print(f"\nChose {json.dumps(tuned.bestParams)} by {tuned.metric}:\n\n{table}")
    titles = {
        "test": "On the held-out rows",
        "crossValidation": f"Over {options.get('folds')} folds",
    }
    for name, summary in reports.items():
        print(f"\n{titles[name]}:\n\n{summary_text(summary)}")
    print(f"\nSaved to {redact(path, options)}")


def rank(job: Job) -> None:
    selector = GainRatioSelector(**params_for(GainRatioSelector, job.options))
    data = read_input(job)
    params = with_declarations(selector, data).extractParamMap()
    ranking = rankFeatures(data.table, **{param.name: value for param, value in params.items()})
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
    columns, others = [], {data.weight: "weights", data.row_names: "row names"}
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


def _top_of(model: Any) -> str:
    whole = getattr(model, "numNodes", 0) <= _MOST_NODES_PRINTED
    return model_text(model, None if whole else _LEVELS_PRINTED)


def _search(estimator: Any, options: Options) -> Search | None:
    if "grid" not in options:
        if "metric" in options:
            raise InputError("--metric says what --grid chooses by. Add --grid, or leave it out.")
        return None
    names = {snake(name): name for name in estimator._settings()}
    grid = {names.get(snake(key), key): values for key, values in options["grid"].items()}
    return Search(estimator, grid, options.get("folds", _TUNING_FOLDS), options.get("metric"))


def _fit(
    estimator: Any, table: Any, options: Options
) -> tuple[Any, dict[str, Summary], TuningResult | None]:
    """The model, its summaries, and the outcome of a search. The table is read once."""
    search, reports = _search(estimator, options), dict[str, Summary]()
    # Pruning draws with the seed itself.
    tests = [
        Draw(estimator.getSeed() ^ 1, 0, share) for share in [options.get("test_fraction")] if share
    ]
    draws = tuple(test.others() for test in tests)

    def report(data: Dataset, model: Any) -> None:
        for test in tests:
            [sums] = measure(data, [model._fitted], (test,))
            reports["test"] = checked(sums, model._fitted.schema.label).summary()

    if search:
        tuned = search.run(table, draws, report)
        return tuned.bestModel, reports, tuned
    estimator = estimator._prepared(table)
    with opened(table, estimator, not estimator.hasParam("probabilityCol")) as (data, progress):
        model = estimator._fit_on(data, progress, draws)
        report(data, model)
        if "folds" in options:
            folds = cross_validate(data, [estimator._config()], options["folds"], progress, draws)
            sums: list[Any] = [own for [(_, own)] in folds]
            reports["crossValidation"] = reduce(lambda one, other: one.merge(other), sums).summary()
    return model, reports, None
