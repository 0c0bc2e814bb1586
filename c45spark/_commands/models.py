"""The estimator that the options describe, and the model that they name."""

from typing import Any

from .._errors import InputError
from .._ml.ensemble_model import EnsembleModel
from .._ml.loading import load_from
from .._ml.model import FittedModel
from .._ml.settings import HasSettings, snake
from .._views import ensemble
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
        raise InputError(f"{path} holds a {type(model).__name__}, which is not a fitted model.")
    if "tree" not in job.options:
        return model
    trees = getattr(model, "trees", [model])
    if job.options["tree"] >= len(trees):
        raise InputError(f"--tree must be below {len(trees)}, the number of the model's trees.")
    return trees[job.options["tree"]]


def model_text(model: Any, depth: int | None, scores: bool = False) -> str:
    if isinstance(model, EnsembleModel):
        return ensemble.to_text(model._fitted)
    return str(model.toText(depth, scores=scores))
