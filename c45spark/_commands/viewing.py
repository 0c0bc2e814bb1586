"""The show and export commands. They need no Spark for a local model."""

from .._errors import InputError
from .._ml.ensemble_model import EnsembleModel
from .formats import FORMATS
from .job import Job
from .models import open_model
from .writing import checked_export_files


def show(job: Job) -> None:
    model, options = open_model(job), job.options
    text = model.overview(options.get("depth"), scores=options.get("scores", False))
    print(repr(model), text, sep="\n\n")


def export(job: Job) -> None:
    options = job.options
    name, chosen = options["to"], FORMATS[options["to"]]
    files = checked_export_files(job) if chosen.is_binary or "output" in options else None
    model = open_model(job)
    if isinstance(model, EnsembleModel) and not chosen.takes_ensemble:
        others = (other for other, each in FORMATS.items() if each.takes_ensemble)
        raise InputError(
            f"An ensemble has no {name} of its own. Name one of its trees with --tree, "
            f"or export it to one of {', '.join(others)}."
        )
    if "depth" in options and not chosen.takes_depth:
        raise InputError(f"--depth does not apply to --to {name}, which holds the whole model.")
    content = chosen.write(model, options)
    if isinstance(content, str):
        content = content.rstrip("\n")
    if files is None:
        print(content)
    else:
        files.replace(
            options["output"], f"{content}\n".encode() if isinstance(content, str) else content
        )
