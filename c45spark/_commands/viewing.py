"""The show and export commands. A local model needs no Spark."""

from typing import Any

from .._errors import InputError
from .._storage.exports import check_export, write_export
from .._storage.files import is_local
from .._storage.local_files import local_path
from .models import open_model
from .options import Options
from .session import Job
from .writing import as_text_cell


def show(job: Job) -> None:
    model = open_model(job)
    print(
        repr(model),
        model.toText(job.options.get("depth"), scores=job.options.get("scores", False)),
        sep="\n\n",
    )


def export(job: Job) -> None:
    options = job.options
    if "output" not in options:
        print(_exported(open_model(job), options).rstrip("\n"))
        return
    if not is_local(options["output"]):
        raise InputError("export writes a local file. Copy it to other storage afterwards.")
    path = local_path(options["output"])
    check_export(path, options.get("overwrite", False))
    write_export(path, _exported(open_model(job), options).rstrip("\n").encode() + b"\n")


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
    return str(views[kind](options.get("depth")))
