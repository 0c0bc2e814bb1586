"""The show, export and report commands. The first two need no Spark for a local model."""

import io
from pathlib import Path
from typing import Any

from .._errors import InputError
from .._files.writing import as_text_cell
from .._storage.exports import check_export, write_export
from .._storage.files import is_local
from .._storage.local_files import local_path
from .job import Job
from .models import model_text, open_model
from .options import Options
from .predicting import read_labelled

_CREATOR_KEYS = {"png": "Software", "pdf": "Creator"}


def show(job: Job) -> None:
    model = open_model(job)
    print(
        repr(model),
        model_text(model, job.options.get("depth"), job.options.get("scores", False)),
        sep="\n\n",
    )


def export(job: Job) -> None:
    options = job.options
    is_binary = options["to"] in _CREATOR_KEYS
    path = _local_output(options) if is_binary or "output" in options else None
    model = open_model(job)
    if hasattr(model, "trees") and options["to"] not in ("json", "sql", "html"):
        raise InputError(
            f"An ensemble has no {options['to']} of its own. Name one of its trees with --tree, "
            "or export it to html, json or sql."
        )
    if path is None:
        print(_exported(model, options).rstrip("\n"))
        return
    if is_binary:
        figure, content = (
            model.plot(options.get("depth"), scores=options.get("scores", False)),
            io.BytesIO(),
        )
        figure.savefig(
            content, format=options["to"], metadata={_CREATOR_KEYS[options["to"]]: "c45spark"}
        )
        write_export(path, content.getvalue())
    else:
        write_export(path, _exported(model, options).rstrip("\n").encode() + b"\n")


def report(job: Job) -> None:
    path, model = _local_output(job.options), open_model(job)
    write_export(path, model.report(read_labelled(job, model)).encode())
    print(f"Wrote the report to {path}")


def _local_output(options: Options) -> Path:
    if "output" not in options or not is_local(options["output"]):
        raise InputError("Name a local file with --output. Copy it to other storage afterwards.")
    path = local_path(options["output"])
    check_export(path, options.get("overwrite", False))
    return path


def _exported(model: Any, options: Options) -> str:
    kind = options["to"]
    if kind in ("sql", "rules") and "depth" in options:
        raise InputError(f"--depth does not apply to --to {kind}, which holds the whole model.")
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
