"""The retrain command."""

import shlex
from dataclasses import fields

from .._data.fields import AnyTable
from .._errors import InputError
from .._files.typed import Input
from .._ml.estimator import C45Estimator
from .._ml.model import FittedModel
from .._retraining.candidate import NAME_OTHER_ROWS
from .._retraining.run import run_once
from .._retraining.safeguards import Report
from .._retraining.settings import Feed, RunSettings
from .._schema.columns import plain
from .._storage.migration import upgraded_report
from .._targets import target_with
from .._words import counted, percent
from .job import Job
from .models import learner_of, open_model
from .options import Options
from .printing import as_table, print_json, redact
from .reading import read_input, source_of
from .versions import open_store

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
    store = open_store(job)
    job.require_lasting(store.path, f"--store {store.path}")
    report = run_once(store, learner_of(options), _feed(job), settings)
    if options.get("json"):
        print_json(report)
    else:
        print("\n".join(_result_lines(upgraded_report(report), redact(options["store"], options))))


def _settings(options: Options) -> RunSettings:
    """Each has the name of its option."""
    given = {each.name: options[each.name] for each in fields(RunSettings) if each.name in options}
    source = {
        name: redact(options[key], options) for key, name in _SOURCE_KEYS.items() if key in options
    }
    return RunSettings(**given, source=source, source_name=source_of(options))


def _feed(job: Job) -> Feed:
    options = job.options

    def rows(recipe: FittedModel | C45Estimator[FittedModel]) -> Input:
        _refuse_training_input(job)
        if isinstance(recipe, FittedModel):
            return read_input(job, recipe, is_training=True)
        if recipe.isSet("labelCol"):
            options.setdefault("label", recipe.getLabelCol())
        return read_input(job, learner=recipe)

    def validation(model: FittedModel) -> AnyTable:
        return read_input(job, model, "validation_").table

    return Feed(
        rows,
        validation if options.keys() & {"validation_input", "validation_table"} else None,
        (lambda: open_model(job, options["start_from"])) if "start_from" in options else None,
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


def _result_lines(report: Report, store: str) -> list[str]:
    version, lines = report["version"], _verdict_lines(report)
    sides = {
        side: own
        for side, own in (report["metrics"] | {"record": report.get("record")}).items()
        if own
    }
    if "candidate" in sides:
        target = target_with(sides["candidate"])
        usual = target.usual_metric(has_costs=bool(report["params"].get("costMatrix")))
        names = dict.fromkeys([target.ranking_metric, usual, *report.get("leadOverCurrent", ())])
        rows = ([name, *(figures.get(name) for figures in sides.values())] for name in names)
        weight = sides["candidate"]["weightCol"]
        weighted = f", weighted by {plain(weight)}" if weight else ""
        judged = f"On {counted(report['heldOutRows'], 'held-out row')}{weighted}"
        if report["changed"] is not None:
            judged += f", the prediction changes for {percent(report['changed'])}"
        lines += ["", f"{judged}:", as_table(rows, ["metric", *sides]), ""]
    lines.append(f"The current version is {report['current'] or 'none'}.")
    if version and "model" in report:
        lines.append(f"The report is {store}/versions/{version}/report.json")
        if not report["promoted"] and version != report["current"]:
            lines.append(
                f"To overrule: c45spark promote --store {shlex.quote(store)} --version {version}"
            )
    return lines


def _verdict_lines(report: Report) -> list[str]:
    verdict = "promoted" if report["promoted"] else "held" if report["held"] else "rejected"
    if report["version"] is None:
        return [f"Dry run, so nothing is stored. It would be {verdict}: {report['reason']}."]
    lines = [f"{verdict.capitalize()} {report['version']}: {report['reason']}."]
    if report["repeated"]:
        lines.insert(0, f"The run {report['runId']} was decided before. Nothing has changed.")
    return lines
