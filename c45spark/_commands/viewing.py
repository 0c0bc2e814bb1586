"""The show, export and report commands. The first two need no Spark for a local model."""

import io

from .._errors import InputError
from .._files.writing import as_text_cell
from .._ml.ensemble_model import EnsembleModel
from .._ml.model import FittedModel
from .._views.by_model import views_of
from .job import Job
from .messages import redact
from .models import open_model
from .options import Options
from .predicting import read_labelled
from .reading import source_of
from .writing import checked_export_files

_OF_AN_ENSEMBLE = ("html", "json", "sql", "python", "onnx", "pmml")
_OF_THE_WHOLE = ("sql", "rules", "python", "onnx", "pmml")


def show(job: Job) -> None:
    model = open_model(job)
    text = views_of(model._fitted).text(
        model._fitted, job.options.get("depth"), job.options.get("scores", False)
    )
    print(repr(model), text, sep="\n\n")


def export(job: Job) -> None:
    options = job.options
    is_binary = options["to"] in ("png", "pdf", "onnx")
    files = checked_export_files(job) if is_binary or "output" in options else None
    model = open_model(job)
    if isinstance(model, EnsembleModel) and options["to"] not in _OF_AN_ENSEMBLE:
        raise InputError(
            f"An ensemble has no {options['to']} of its own. Name one of its trees with --tree, "
            f"or export it to one of {', '.join(_OF_AN_ENSEMBLE)}."
        )
    if options["to"] in _OF_THE_WHOLE and "depth" in options:
        raise InputError(
            f"--depth does not apply to --to {options['to']}, which holds the whole model."
        )
    if files is None:
        print(_exported(model, options).rstrip("\n"))
        return
    if options["to"] == "onnx":
        content = model.toONNX()
    elif is_binary:
        figure = model.plot(options.get("depth"), scores=options.get("scores", False))
        picture = io.BytesIO()
        figure.savefig(picture, format=options["to"])
        content = picture.getvalue()
    else:
        content = _exported(model, options).rstrip("\n").encode() + b"\n"
    files.replace(options["output"], content)


def report(job: Job) -> None:
    files, model, path = checked_export_files(job), open_model(job), job.options["output"]
    page = model._report(
        read_labelled(job, model), job.options.get("weight_col"), source_of(job.options)
    )
    files.replace(path, page.encode())
    print(f"Wrote the report to {redact(path, job.options)}")


def _exported(model: FittedModel, options: Options) -> str:
    kind = options["to"]
    if kind == "python":
        return model.toPython()
    if kind == "pmml":
        return model.toPMML()
    if kind == "sql":
        return str(model.toSQL(options.get("sql_table", "input"), options.get("dialect", "spark")))
    if kind == "rules":
        return str(
            model.rules()
            .map(lambda cell: as_text_cell(cell) if isinstance(cell, str) else cell)
            .to_csv()
        )
    views = {
        "text": model.toText,
        "dot": model.toDot,
        "svg": model.toSVG,
        "html": model.toHTML,
        "json": model.toJSON,
    }
    scores = {"scores": options.get("scores", False)} if kind != "json" else {}
    return str(views[kind](options.get("depth"), **scores))
