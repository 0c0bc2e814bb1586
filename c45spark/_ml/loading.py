"""Opening whatever was saved."""

import os
from typing import Any

from .._storage.files import Files
from .._storage.store import Store
from .persistence import files_for_reading, restore


def load(path: str | os.PathLike[str]) -> Any:
    """Open a saved model or estimator, or a store's current model. A local path needs no JVM."""
    return load_from(files_for_reading(os.fspath(path)), os.fspath(path))


def load_from(files: Files, path: str) -> Any:
    store = Store(files, path)
    return restore(files, store.current_model_path() if store.exists() else path)
