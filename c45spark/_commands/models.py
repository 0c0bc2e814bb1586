"""The estimator that the options describe, and the model that they name."""

import inspect
from collections.abc import Sequence
from typing import Any

from .._errors import InputError
from .._ml.checked_params import HasParams, snake
from .._ml.ensemble_model import EnsembleModel
from .._ml.estimator import C45Estimator
from .._ml.learners import ALGORITHMS
from .._ml.loading import load_model
from .._ml.model import FittedModel
from .._retraining.settings import NamedLearner
from .._retraining.starting import Start
from .arguments import flag_of
from .job import Job
from .options import PARAMS, Options


def option_key(param: str) -> str:
    return "missing_rule" if param == "missing" else snake(param)


def params_for(owner: type[HasParams], options: Options) -> dict[str, Any]:
    names = {option_key(name): name for name in inspect.signature(owner).parameters}
    given = options.keys() & PARAMS.keys()
    if wrong := sorted(given - names.keys()):
        raise InputError(
            f"{flag_of(wrong[0])} does not apply to {owner.__name__}. "
            "Remove it, or choose another --algorithm."
        )
    return {names[key]: value for key, value in options.items() if key in given}


def new_estimator(options: Options) -> C45Estimator[FittedModel]:
    kind = ALGORITHMS[options.get("algorithm", "c45")]
    return kind(**params_for(kind, options))


def open_model(job: Job, path: str | None = None) -> FittedModel:
    path = path or job.options["model"]
    model = load_model(job.files(path), path)
    if "tree" not in job.options:
        return model
    trees: Sequence[FittedModel] = model.trees if isinstance(model, EnsembleModel) else [model]
    if job.options["tree"] >= len(trees):
        raise InputError(f"--tree must be below {len(trees)}, the number of the model's trees.")
    return trees[job.options["tree"]]


def learner_of(options: Options) -> NamedLearner:
    label = {"labelCol": options["label"]} if "label" in options else {}
    return NamedLearner(
        ALGORITHMS.get(options.get("algorithm", "")),
        lambda owner: params_for(owner, options) | label,
        spelled=lambda param: flag_of(option_key(param)),
    )


def start_from(job: Job, path: str) -> Start:
    return Start(open_model(job, path), learner_of(job.options), refits=False)


def with_reading_flags(model: FittedModel, options: Options) -> FittedModel:
    model.setLabelCol(options.get("label", model.getLabelCol()))
    model.setHandleInvalid(options.get("handle_invalid", model.getHandleInvalid()))
    return model
