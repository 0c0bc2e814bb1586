"""A scorer straight from a saved model, with no pyspark."""

from .._errors import InputError
from .._storage.saved import read_saved
from .._storage.spark_files import files_at
from .._storage.store import locate_model
from .._storage.tables import from_saved
from .outputs import Wanted
from .scorer import Scorer


def load_scorer(path: str) -> Scorer:
    """The path may also be a store's, which stands for its current model."""
    files = files_at(path)
    saved = read_saved(files, locate_model(files, path).path)
    if "schema" not in saved.metadata.get("model", {}):
        raise InputError(f"{path} holds a {saved.class_name}, which is not a fitted model.")
    params = saved.default_params | saved.params
    return Scorer(from_saved(saved).with_params(params), Wanted.of(params))
