"""The estimator that the options describe, and the model that they name."""

from typing import Any

from .._errors import InputError
from .._ml.loading import load_from
from .._ml.model import FittedModel
from .._ml.settings import HasSettings, snake
from .arguments import flag_of
from .job import Job
from .options import ALGORITHMS, PARAMS, Options


def params_for(owner: type[HasSettings], options: Options) -> dict[str, Any]:
    names = {snake(name): name for name in owner._settings()}
    if "missing" in names:
        names["missing_rule"] = names.pop("missing")
    for key in sorted(options.keys() & PARAMS - names.keys()):
        raise InputError(
            f"{flag_of(key)} does not apply to {owner.__name__}. "
            "Remove it, or choose another --algorithm."
        )
    return {names[key]: value for key, value in options.items() if key in PARAMS}


def new_estimator(options: Options) -> Any:
    learner = ALGORITHMS[options.get("algorithm", "c45")]
    return learner(**params_for(learner, options))


def open_model(job: Job) -> Any:
    path = job.options["model"]
    model = load_from(job.files(path), path)
    if not isinstance(model, FittedModel):
        raise InputError(
            f"{path} holds a {type(model).__name__}, which is not a fitted tree or rule set."
        )
    return model
