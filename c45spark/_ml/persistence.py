"""Saving and loading through pyspark.ml's writers and readers, so that pipelines can too."""

import os
import time
from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

import pyspark
from pyspark.ml.param import Param
from pyspark.ml.util import MLReadable, MLReader, MLWritable, MLWriter
from pyspark.sql import SparkSession

from .._errors import InputError, masked
from .._pickles import empty_instance
from .._storage.file_system import Files, is_local
from .._storage.local_files import LocalFiles
from .._storage.migration import upgraded
from .._storage.saved import (
    Saved,
    encoded_params,
    needs_upgrade,
    packed,
    read_saved,
    unpacked,
    unusable,
    write_saved,
)
from .._storage.spark_files import ConnectFiles, files_at
from .._storage.store import locate_model
from .._version import __version__
from .checked_params import HasParams

Restored = TypeVar("Restored", bound="Persistent")

_IN_PICKLE = "this pickle"


class Persistent(HasParams, MLWritable, MLReadable[Any]):
    _saved_attributes: ClassVar[tuple[str, ...]] = ()  # What `_restore` sets, or can be made again.

    def write(self) -> MLWriter:
        """A writer. Its `overwrite` keeps the old model until the new one is whole.

        >>> model.write().overwrite().save("loans-model")
        """
        return _Writer(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Save to a new folder. `c45spark.load` opens it again.

        Args:
            path: A local path, or any that Spark can write.

        >>> model.save("a-new-folder")
        """
        self.write().save(os.fspath(path))

    @classmethod
    def read(cls) -> MLReader[Self]:
        """A reader. It needs no JVM for a local path.

        >>> TreeClassificationModel.read().load("loans-model")
        """
        return _Reader(cls)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle carries the saved format, so that it opens in later releases."""
        kind, name = type(self), public_name(type(self))
        state = packed(_with_params(self)) | {"attributes": self._other_attributes()}
        scratch = self._values().get("scratchDir")
        if scratch and masked(scratch) == scratch:  # A pickle must hold no credentials.
            state["scratchDir"] = scratch
        if kind.__module__.startswith("c45spark."):
            return empty_instance, (name,), state
        return object.__new__, (kind,), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        HasParams.__init__(self)
        vars(self).update(state["attributes"])
        _restore_into(self, unpacked(state, _IN_PICKLE), _IN_PICKLE, state.get("scratchDir"))

    def _other_attributes(self) -> dict[str, Any]:
        """Those that a user has added, also in a subclass."""
        own = ("uid", "_paramMap", "_defaultParamMap", "_params", *self._saved_attributes)
        return {
            name: value
            for name, value in vars(self).items()
            if name not in own and not isinstance(value, Param)
        }

    def _state(self) -> Saved:
        """What there is to save besides the params."""
        return Saved({})

    def _restore(self, saved: Saved) -> None:
        """Take back what `_state` gave."""


def files_for_reading(path: str, session: SparkSession | None = None) -> Files:
    """Where a save of the same path would write."""
    files = files_at(path, session)
    # A client of Spark Connect has no other way to name its own disk.
    may_be_clients = session is None and isinstance(files, ConnectFiles) and is_local(path)
    if may_be_clients and LocalFiles().names(path) and not files.names(path):
        return LocalFiles()
    return files


def restore(kind: type[Restored], saved: Saved, path: str) -> Restored:
    instance = kind()
    _restore_into(instance, saved, path)
    return instance


def _restore_into(
    instance: Persistent, saved: Saved, path: str, scratch: str | None = None
) -> None:
    try:
        saved = upgraded(saved)
        instance._resetUid(saved.metadata["uid"])
        defaults, params = saved.default_params, saved.params
        instance._setDefault(**_known_to(instance, defaults))
        instance.setParams(**_known_to(instance, params))
        if scratch:
            instance.setParams(scratchDir=scratch)
        instance._restore(saved)
    except (AttributeError, KeyError, TypeError, InputError) as error:
        raise unusable(path, saved, str(error)) from None
    # A later release's param changes nothing for as long as it has its default.
    for name, value in params.items():
        if name not in instance._declared and value != defaults.get(name):
            raise needs_upgrade(path, f"it sets {name}, which this release does not have")


def _known_to(instance: Persistent, params: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in params.items() if name in instance._declared}


def save(instance: Persistent, files: Files, path: str, overwrite: bool) -> None:
    saved = _with_params(instance)
    saved.metadata["timestamp"] = round(time.time() * 1000)
    write_saved(files, path, saved, overwrite)


def _with_params(instance: Persistent) -> Saved:
    saved = instance._state()
    saved.metadata |= {
        "class": f"c45spark.{public_name(type(instance))}",
        "uid": instance.uid,
        "sparkVersion": pyspark.__version__,
        "c45sparkVersion": __version__,
        "paramMap": encoded_params(_by_name(instance._paramMap)),
        "defaultParamMap": encoded_params(_by_name(instance._defaultParamMap)),
    }
    return saved


def public_name(kind: type) -> str:
    """A user's subclass is saved as the class of c45spark that it extends."""
    return next(each.__name__ for each in kind.__mro__ if each.__module__.startswith("c45spark."))


def _by_name(values: Mapping[Param[Any], object]) -> dict[str, object]:
    return {param.name: value for param, value in values.items()}


class _Writer(MLWriter):
    def __init__(self, instance: Persistent) -> None:
        super().__init__()
        self._instance = instance

    def save(self, path: str) -> None:
        # The stock method deletes the old model first, and fails under Spark Connect.
        self.saveImpl(os.fspath(path))

    def saveImpl(self, path: str) -> None:
        save(self._instance, files_at(path, self._sparkSession), path, self.shouldOverwrite)


class _Reader(MLReader[Restored]):
    def __init__(self, kind: type[Restored]) -> None:
        super().__init__()
        self._kind = kind

    def load(self, path: str) -> Restored:
        files = files_for_reading(os.fspath(path), self._sparkSession)
        path = locate_model(files, os.fspath(path)).path
        saved = read_saved(files, path)
        if saved.class_name != public_name(self._kind):
            raise InputError(
                f"{path} holds a {saved.class_name}, not a {self._kind.__name__}. "
                "c45spark.load opens either."
            )
        return restore(self._kind, saved, path)
