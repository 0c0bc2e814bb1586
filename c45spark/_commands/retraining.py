"""The retrain command."""

import shlex
from dataclasses import fields
from typing import Any

from .._data.fields import AnyTable
from .._errors import InputError
from .._files.typed import Input
from .._ml.model import FittedModel
from .._retraining.candidate import NAME_OTHER_ROWS
from .._retraining.report import Report
from .._retraining.run import run_once
from .._retraining.settings import Feed, RunSettings
from .._schema.columns import plain
from .._storage.migration import upgraded_report
from .._storage.store import locate_model
from .._targets import target_with
from .._words import percent
from .job import Job
from .models import new_estimator, start_from
from .options import Options
from .printing import as_table, print_json, redact
from .reading import read_input, source_of
from .versions import open_store

_MOST_CATEGORIES = 20
_SOURCE_KEYS = {
    "input": "input",
    "table": "table",
    "format": "format",
    "where": "where",
    "validation_input": "validationInput",
    "validation_table": "validationTable",
}


def retrain(job: Job) -> None:
    options, settings = job.options, _settings(job.options)
    report = run_once(open_store(job), _feed(job), settings)
    if options.get("json"):
        print_json(report)
    else:
        print(_report_text(upgraded_report(report)) + _how_to_overrule(report, options))


def _settings(options: Options) -> RunSettings:
    """Each has the name of its option."""
    given = {each.name: options[each.name] for each in fields(RunSettings) if each.name in options}
    source = {
        name: redact(options[key], options) for key, name in _SOURCE_KEYS.items() if key in options
    }
    return RunSettings(**given, source=source, source_name=source_of(options))


def _feed(job: Job) -> Feed:
    options = job.options

    def rows(start: FittedModel | None) -> Input:
        _refuse_training_input(job)
        return read_input(job, start, is_training=True)

    def validation(model: FittedModel) -> AnyTable:
        return read_input(job, model, "validation_").table

    def start_path() -> str:
        return locate_model(job.files(options["start_from"]), options["start_from"]).path

    return Feed(
        lambda start: start_from(job, start) if start else new_estimator(options),
        rows,
        validation if options.keys() & {"validation_input", "validation_table"} else None,
        start_path if "start_from" in options else None,
        lambda notice: job.notices.append(notice),  # Saying them puts a new list there.
    )


def _refuse_training_input(job: Job) -> None:
    """Before any work is done. With --where, a part of the input may be one that it leaves out."""
    options = job.options
    if "validation_table" in options:
        if options["validation_table"].lower() == options.get("table", "").lower():
            raise InputError(f"--validation-table is the training input. {NAME_OTHER_ROWS}")
    elif "validation_input" in options and "input" in options:
        validation, training = (
            job.files(options[key]).uri(options[key]).rstrip("/")
            for key in ("validation_input", "input")
        )
        if validation == training:
            raise InputError(f"--validation-input is the training input. {NAME_OTHER_ROWS}")
        if "where" not in options and _shares_files(job):
            raise InputError(
                f"--validation-input shares files with the training input. {NAME_OTHER_ROWS}"
            )


def _shares_files(job: Job) -> bool:
    try:
        validation, training = (
            {job.files(path).uri(file) for file in job.engine.files(path)}
            for path in (job.options["validation_input"], job.options["input"])
        )
    except InputError:  # The reader says what is wrong with the path.
        return False
    return bool(validation & training)


def _report_text(report: Report) -> str:
    lines = [*_verdict_lines(report), f"The current version is {report['current'] or 'none'}."]
    sides = {side: figures for side, figures in report["metrics"].items() if figures}
    if "candidate" in sides:
        weight = sides["candidate"]["weightCol"]
        weighted = f" and weighted by {plain(weight)}" if weight else ""
        lines.append(
            f"{report['model']}; {report['rows']:,} rows trained on, "
            f"{report['heldOutRows']:,} held out{weighted}.\n"
        )
        names = target_with(sides["candidate"]).gated_metrics.values()
        rows = ([name, *(figures.get(name) for figures in sides.values())] for name in names)
        lines.append(as_table(rows, ["metric", *sides]))
    if report["changed"] is not None:
        lines.append(f"\nThe prediction changes for {percent(report['changed'])} of those rows.")
    lines += [f"Note: {note}" for note in report["notes"]]
    if "changes" in report:
        lines += ["", *_change_lines(report["changes"])]
    return "\n".join(lines)


def _verdict_lines(report: Report) -> list[str]:
    if report["version"] is None:
        verdict = "promoted" if report["promoted"] else "rejected"
        return [f"Dry run, so nothing is stored. It would be {verdict}: {report['reason']}."]
    verdict = "Promoted" if report["promoted"] else "Rejected"
    lines = [f"{verdict} {report['version']}: {report['reason']}."]
    if report["repeated"]:
        lines.insert(0, f"The run {report['runId']} was decided before. Nothing has changed.")
    return lines


def _change_lines(found: dict[str, Any]) -> list[str]:
    def listed(values: list[str]) -> str:
        more = len(values) - _MOST_CATEGORIES
        text = ", ".join(map(plain, values[:_MOST_CATEGORIES]))
        return f"{text} and {more:,} more" if more > 0 else text

    splits = found["topSplits"]
    lines = ["Top splits are the same."]
    if splits["current"] != splits["candidate"]:
        lines = [
            f"Top splits, {side}:" + "".join(f"\n  {split}" for split in splits[side])
            for side in splits
        ]
    lines += [
        f"Columns {verb.lower()}: {listed(found[f'columns{verb}'])}"
        for verb in ("Added", "Lost")
        if found[f"columns{verb}"]
    ]
    lines += [
        f"{plain(name)} was {kinds['current']} and is {kinds['candidate']}"
        for name, kinds in found["kindsChanged"].items()
    ]
    lines += [
        f"New categories in {plain(name)}: {listed(values)}"
        for name, values in found["newCategories"].items()
    ]
    for name, counts in found["rareValues"].items():
        before, now = counts["current"], counts["candidate"]
        lines.append(f"Rare values in {plain(name)}: {before:,} before, {now:,} now")
    for name, rates in found["missingRates"].items():
        lines.append(
            f"Missing in {plain(name)}: {rates['current']:.1%} before, {rates['candidate']:.1%} now"
        )
    return lines


def _how_to_overrule(report: Report, options: Options) -> str:
    is_stored = report["version"] and "model" in report
    if report["promoted"] or not is_stored or report["version"] == report["current"]:
        return ""
    store = shlex.quote(redact(options["store"], options))
    return f"\n\nTo overrule: c45spark promote --store {store} --version {report['version']}"
