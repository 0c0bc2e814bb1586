"""The train and rank commands."""

import json
from dataclasses import replace
from typing import Any

import pandas as pd

from .._backends.choosing import is_spark
from .._data.arrow_table import ArrowTable
from .._errors import InputError
from .._files.typed import Input
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel
from .._ml.model_files import describe_columns, remember_reading, snapshot_of, with_declarations
from .._ml.persistence import save
from .._ml.selector import GainRatioSelector, rankFeatures
from .._ml.tuning import Search, Trained, fit_and_measure
from .._schema.columns import plain
from .._storage.saved import check_target
from .._words import counted
from .arguments import flag_of
from .job import Job
from .models import new_estimator, params_for, start_from
from .options import Options
from .printing import as_table, print_json, redact, summary_text
from .reading import read_input, source_of

_TUNING_FOLDS = 5
_MOST_NODES_PRINTED, _LEVELS_PRINTED, _MOST_LINES_PRINTED = 100, 3, 200


def train(job: Job) -> None:
    options = job.options
    path, overwrite = options["model"], options.get("overwrite", False)
    check_target(job.files(path), path, overwrite)
    job.require_lasting(path, f"--model {path}")
    data, trained = _grow_on(job) if "start_from" in options else _fit_anew(job)
    model, summaries, tuned, folds = trained
    remember_reading(model, data, source_of(options))
    save(model, job.files(path), path, overwrite)
    columns = describe_columns(data, model)
    snapshot = snapshot_of(model)
    if options.get("json"):
        read = {"snapshot": snapshot} if snapshot else {}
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
        print_json({"model": redact(path, options), "columns": columns} | read | figures)
        return
    print(columns_text(columns), repr(model), _top_of(model), sep="\n\n")
    if tuned:
        table = as_table(tuned.results.itertuples(index=False), list(tuned.results.columns))
        weighted = f", weighted by {plain(tuned.weightCol)}" if tuned.weightCol else ""
        print(f"\nChose {json.dumps(tuned.bestParams)} by {tuned.metric}{weighted}:\n\n{table}")
    titles = {"test": "On the held-out rows", "crossValidation": f"Over {counted(folds, 'fold')}"}
    for name, summary in summaries.items():
        print(f"\n{titles[name]}:\n\n{summary_text(summary)}")
    if snapshot:
        print(f"\nTrained on {snapshot}")
    print(f"\nSaved to {redact(path, options)}")


def rank(job: Job) -> None:
    selector = GainRatioSelector(**params_for(GainRatioSelector, job.options))
    data = read_input(job, learner=selector)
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
            None if pd.isna(threshold) else str(threshold),
            "looks like an ID" if id_like else "",
        )
        for name, gain, info, ratio, threshold, id_like in ranking.itertuples(index=False)
    ]
    print(as_table(rows, [*ranking.columns[:-1], "note"]))


def columns_text(columns: list[dict[str, Any]]) -> str:
    rows = [
        (plain(name), kind, role, None if missing is None else f"{missing:.1%}")
        for name, kind, role, missing in map(dict.values, columns)
    ]
    return as_table(rows, ["column", "read as", "used as", "missing"])


def _top_of(model: FittedModel) -> str:
    whole = getattr(model, "numNodes", 0) <= _MOST_NODES_PRINTED
    lines = model.overview(None if whole else _LEVELS_PRINTED).splitlines()
    if len(lines) > _MOST_LINES_PRINTED:  # One test may have thousands of branches.
        lines[_MOST_LINES_PRINTED:] = [
            f"[{counted(len(lines) - _MOST_LINES_PRINTED, 'more line')}]"
        ]
    return "\n".join(lines)


def _fit_anew(job: Job) -> tuple[Input, Trained]:
    estimator = new_estimator(job.options)
    _search(estimator, job.options)  # A wrong grid is refused before the input is read.
    data = read_input(job, learner=estimator)
    if not is_spark(data.table):
        data = replace(data, table=ArrowTable(data.table))  # The fit can then free the rows.
    estimator, options = with_declarations(estimator, data), job.options
    return data, fit_and_measure(
        estimator,
        data.table,
        options.get("test_fraction"),
        options.get("folds"),
        _search(estimator, options),
    )


def _grow_on(job: Job) -> tuple[Input, Trained]:
    if wrong := sorted(job.options.keys() & {"test_fraction", "folds", "grid", "metric"}):
        raise InputError(
            f"{flag_of(wrong[0])} does not go with --start-from, since the tree may have seen the "
            "rows that would be held out. Remove it, and run evaluate on other rows."
        )
    start = start_from(job, job.options["start_from"])
    data = read_input(job, start.model, is_training=True)
    return data, Trained(start.fit(data.table), {}, None)


def _search(estimator: C45Estimator[FittedModel], options: Options) -> Search | None:
    if "grid" not in options:
        if "metric" in options:
            raise InputError("--metric says what --grid chooses by. Add --grid, or leave it out.")
        return None
    return Search(
        estimator, options["grid"], options.get("folds", _TUNING_FOLDS), options.get("metric")
    )
