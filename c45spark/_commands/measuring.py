"""The commands that measure a model on a table: evaluate, calibrate, drift, report and compare."""

from .._data.fields import AnyTable
from .._errors import InputError
from .._ml.model import FittedClassifier, FittedModel
from .._ml.persistence import save
from .._schema.columns import plain
from .._storage.saved import check_target
from .._views.comparison import Comparison
from .._views.report.groups import group_text
from .job import Job
from .models import open_model, with_reading_flags
from .printing import as_table, print_json, redact, summary_text
from .reading import read_input, source_of, weight_and_count
from .writing import check_outside_models, checked_export_files

_MOST_MOVES, _MOST_CLASSES = 5, 20


def evaluate(job: Job) -> None:
    model, by = open_model(job), job.options.get("by")
    found = model.evaluate(_read_labelled(job, model), *weight_and_count(job.options), by=by)
    if by is None and job.options.get("json"):
        print_json(found.toDict())
    elif by is None:
        print(summary_text(found))
    elif job.options.get("json"):
        figures = found.astype(object).where(found.notna(), None).to_dict("records")
        print_json(
            [{"value": value} | own for value, own in zip(found.index, figures, strict=True)]
        )
    else:
        rows = found.set_axis(list(map(group_text, found.index))).itertuples()
        print(as_table(rows, [plain(by), *found.columns]))


def calibrate(job: Job) -> None:
    options, model = job.options, open_model(job)
    if not isinstance(model, FittedClassifier):
        raise InputError(f"Only a classifier has probabilities to calibrate, and not {model!r}.")
    path, overwrite = options["output"], options.get("overwrite", False)
    files = job.files(path)
    check_outside_models(job, files, path)
    check_target(files, path, overwrite)
    job.require_lasting(path, f"--output {path}")
    own = {"labelCol": model.getLabelCol(), "handleInvalid": model.getHandleInvalid()}
    calibrated = model.calibrate(_read_labelled(job, model), *weight_and_count(options))
    calibrated.setParams(**own)  # The flags speak only of this input.
    save(calibrated, files, path, overwrite)
    print(f"Saved the calibrated model to {redact(path, options)}")


def drift(job: Job) -> None:
    model = open_model(job)
    table = model.drift(read_input(job, model, with_label=False).table)
    if job.options.get("json"):
        print_json(table.to_dict("records"))
    else:
        rows = table.assign(feature=table["feature"].map(plain)).itertuples(index=False)
        print(as_table(rows, list(table.columns)))


def report(job: Job) -> None:
    files, model, path = checked_export_files(job), open_model(job), job.options["output"]
    table, source = _read_labelled(job, model), source_of(job.options)
    page = model.report(
        table, *weight_and_count(job.options), source=source, by=job.options.get("by")
    )
    files.replace(path, page.encode())
    print(f"Wrote the report to {redact(path, job.options)}")


def compare(job: Job) -> None:
    options = job.options
    files = checked_export_files(job) if "output" in options else None
    model, other = (
        with_reading_flags(open_model(job, options[key]), options) for key in ("model", "against")
    )
    table = read_input(job, model, other=other).table
    comparison = model.compare(other, table, *weight_and_count(options))
    if files:
        files.replace(options["output"], comparison.toHTML().encode())
    if options.get("json"):
        print_json(comparison.toDict())
        return
    print(_as_text(comparison))
    if files:
        print(f"\nWrote the comparison to {redact(options['output'], options)}")


def _read_labelled(job: Job, model: FittedModel) -> AnyTable:
    """The input, in the types of the model's features and label."""
    return read_input(job, with_reading_flags(model, job.options)).table


def _as_text(comparison: Comparison) -> str:
    parts = [f"From --against to --model, {comparison.headline}."]
    transitions, metrics = comparison.transitions, comparison.metrics
    if transitions is not None and len(transitions) <= _MOST_CLASSES:
        named = transitions.rename(index=plain, columns=plain)
        parts.append(as_table(named.itertuples(), ["against \\ model", *named.columns]))
    if metrics is not None:
        parts.append(as_table(metrics.itertuples(), ["metric", "model", "against"]))
    for move in comparison.changedMoves.head(_MOST_MOVES).to_dict("records"):
        sides = (
            f"  {word} {_in_words(move[prediction])}" + (f", where {where}" if where else "")
            for word, prediction, where in (
                ("from", "otherPrediction", move["otherConditions"]),
                ("to  ", "prediction", move["conditions"]),
            )
        )
        parts.append("\n".join([f"Rows that change: {move['changed']:,.0f}", *sides]))
    return "\n\n".join(parts)


def _in_words(prediction: str | float) -> str:
    return f"{prediction:.6g}" if isinstance(prediction, float) else plain(prediction)
