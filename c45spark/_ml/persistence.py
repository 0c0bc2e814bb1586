"""Saving and loading through pyspark.ml's writers and readers, so that pipelines can too."""

import os
import time
from collections.abc import Mapping
from typing import Any, Self, cast

import pyspark
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter

import c45spark

from .._errors import InputError
from .._storage.files import Files, is_local
from .._storage.local_files import LocalFiles
from .._storage.saved import Saved, damaged, read_saved, write_saved
from .._storage.spark_files import ConnectFiles, files_at
from .settings import HasSettings

_PAIRS = "pairs"  # a JSON object's keys are text, which a class need not be


class Persistent(HasSettings, MLWritable, MLReadable[Any]):
    def write(self) -> MLWriter:
        """A writer. Its `overwrite` keeps the old model until the new one is whole."""
        return _Writer(self)

    @classmethod
    def read(cls) -> MLReader[Self]:
        """A reader. It needs no JVM for a local path."""
        return _Reader(cls)

    def _state(self) -> Saved:
        """What there is to save besides the params."""
        return Saved({})

    def _restore(self, saved: Saved) -> None:
        """Take back what `_state` gave."""


def files_for_reading(path: str, session: Any = None) -> Files:
    """Where a save of the same path would write."""
    files = files_at(path, session)
    # A client of Spark Connect has no other way to name its own disk.
    may_be_clients = session is None and isinstance(files, ConnectFiles) and is_local(path)
    if may_be_clients and LocalFiles().names(path) and not files.names(path):
        return LocalFiles()
    return files


def restore(files: Files, path: str) -> Persistent:
    saved = read_saved(files, path)
    metadata = saved.metadata
    try:
        instance: Persistent = getattr(c45spark, metadata["class"].removeprefix("c45spark."))()
        instance._resetUid(metadata["uid"])
        instance._setDefault(
            **{name: _decoded(value) for name, value in metadata["defaultParamMap"].items()}
        )
        instance.setParams(
            **{name: _decoded(value) for name, value in metadata["paramMap"].items()}
        )
        instance._restore(saved)
    except (AttributeError, KeyError, TypeError, InputError) as error:
        raise damaged(path, f"its metadata is not usable ({error})") from None
    return instance


def save(instance: Persistent, files: Files, path: str, overwrite: bool) -> None:
    public = next(
        kind for kind in type(instance).__mro__ if kind.__module__.startswith("c45spark.")
    )
    saved = instance._state()
    saved.metadata |= {
        "class": f"c45spark.{public.__name__}",
        "uid": instance.uid,
        "timestamp": round(time.time() * 1000),
        "sparkVersion": pyspark.__version__,
        "c45sparkVersion": c45spark.__version__,
        "paramMap": _encoded_params(instance._paramMap),
        "defaultParamMap": _encoded_params(instance._defaultParamMap),
    }
    write_saved(files, path, saved, overwrite)


class _Writer(MLWriter):
    def __init__(self, instance: Persistent) -> None:
        super().__init__()
        self._instance = instance

    def save(self, path: str) -> None:
        # The stock method deletes the old model first, and fails under Spark Connect.
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        save(self._instance, files_at(path, self._sparkSession), path, self.shouldOverwrite)


class _Reader(MLReader[Any]):
    def __init__(self, expected: type) -> None:
        super().__init__()
        self._expected = expected

    def load(self, path: str) -> Any:
        path = os.fspath(path)
        instance = restore(files_for_reading(path, self._sparkSession), path)
        if not isinstance(instance, self._expected):
            raise InputError(
                f"{path} holds a {type(instance).__name__}, not a {self._expected.__name__}. "
                "c45spark.load opens either."
            )
        return cast(Any, instance)


def _encoded_params(values: Mapping[Any, Any]) -> dict[str, Any]:
    # A scratch folder belongs to one cluster, and its address may hold credentials.
    return {
        param.name: _encoded(value) for param, value in values.items() if param.name != "scratchDir"
    }


def _encoded(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {_PAIRS: [[key, _encoded(item)] for key, item in value.items()]}
    return value


def _decoded(value: Any) -> Any:
    return (
        {key: _decoded(item) for key, item in value[_PAIRS]} if isinstance(value, dict) else value
    )
