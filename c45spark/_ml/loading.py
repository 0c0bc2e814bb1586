"""Opening whatever was saved."""

import os
from typing import Any

from .._errors import InputError
from .._storage.file_system import Files
from .._storage.saved import read_saved, unusable
from .._storage.store import locate_model
from .ensemble_model import EnsembleModel
from .evaluator import Evaluator
from .leaf_model import RuleSetModel
from .learners import ALGORITHMS
from .model import FittedModel
from .persistence import Persistent, files_for_reading, restore
from .selector import GainRatioSelector, GainRatioSelectorModel
from .tree_models import TreeClassificationModel, TreeRegressionModel
from .uplift_model import UpliftModel

_SAVED_CLASSES: list[type[Persistent]] = [
    *ALGORITHMS.values(),
    TreeClassificationModel,
    TreeRegressionModel,
    UpliftModel,
    RuleSetModel,
    EnsembleModel,
    GainRatioSelector,
    GainRatioSelectorModel,
    Evaluator,
]


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model or estimator, a store's current model, or a version's folder.

    Args:
        path: Its folder. A local one needs no JVM.

    >>> load("loans-model").toText()
    """
    return load_from(files_for_reading(os.fspath(path)), os.fspath(path))


def load_from(files: Files, path: str) -> Persistent:
    path = locate_model(files, path).path
    saved = read_saved(files, path)
    for kind in _SAVED_CLASSES:
        if kind.__name__ == saved.class_name:
            return restore(kind, saved, path)
    raise unusable(path, saved, f"there is no class {saved.class_name}")


def load_model(files: Files, path: str) -> FittedModel:
    model = load_from(files, path)
    if not isinstance(model, FittedModel):
        raise InputError(f"{path} holds a {type(model).__name__}, which is not a fitted model.")
    return model
