"""An MLflow flavour. MLflow serves such a model with neither Java, pyspark nor c45spark.

>>> logged = c45spark.mlflow.log_model(model, "loans")
>>> mlflow.pyfunc.load_model(logged.model_uri).predict(applicants)
"""

import hashlib
import os
import sys
import tempfile
from importlib.resources import files
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.artifacts import download_artifacts
from mlflow.models import Model, ModelSignature
from mlflow.models.model import ModelInfo
from mlflow.types import ColSpec, DataType, Schema
from mlflow.types.schema import AnyType

from ._errors import InputError
from ._exports.mlflow_loader import MODULE_FILE
from ._ml.loading import load_model as load_saved
from ._ml.model import FittedModel
from ._ml.persistence import save
from ._schema.columns import BOOLEAN, TEXT
from ._storage.local_files import LocalFiles
from ._version import __version__

__all__ = ["FLAVOR_NAME", "load_model", "log_model", "save_model"]

FLAVOR_NAME = "c45spark"
_DATA, _SAVED = "c45spark", "model"  # Folders, one in the other.


def log_model(model: FittedModel, name: str, **kwargs: Any) -> ModelInfo:
    """Log a fitted model in the active run.

    Args:
        model: Any fitted model of c45spark.
        name: What MLflow calls it.
        kwargs: Those of MLflow's own flavours, such as `registered_model_name`.

    >>> c45spark.mlflow.log_model(model, "loans", registered_model_name="loans")
    """
    _require_model(model)
    logged: ModelInfo = Model.log(None, sys.modules[__name__], name=name, model=model, **kwargs)
    return logged


def save_model(model: FittedModel, path: str | os.PathLike[str], **kwargs: Any) -> None:
    """Write a fitted model as a new MLflow model's folder.

    Args:
        model: Any fitted model of c45spark.
        path: A local folder that does not exist yet, or is empty.
        kwargs: Those of `mlflow.pyfunc.save_model`, such as `input_example` or `metadata`.

    >>> c45spark.mlflow.save_model(model, "loans-model")
    """
    _require_model(model)
    signature = _signature(model)
    source = f"{model.toPython()}OUTPUTS = {signature.outputs.input_names()!r}\n"
    described = kwargs.pop("mlflow_model", None) or Model()
    described.add_flavor(FLAVOR_NAME, c45spark_version=__version__, data=f"data/{_DATA}/{_SAVED}")
    if not kwargs.keys() & {"conda_env", "pip_requirements"}:
        kwargs["pip_requirements"] = [
            "pandas",
            "tzdata",
            *(kwargs.pop("extra_pip_requirements", None) or ()),
        ]
    with tempfile.TemporaryDirectory() as scratch:
        data, loader_file = Path(scratch, _DATA), _copy_of_loader(Path(scratch))
        save(model, LocalFiles(), str(data / _SAVED), overwrite=False)
        (data / MODULE_FILE).write_text(source, "utf-8")
        mlflow.pyfunc.save_model(
            os.fspath(path),
            loader_module=loader_file.stem,
            data_path=str(data),
            code_paths=[str(loader_file), *(kwargs.pop("code_paths", None) or ())],
            mlflow_model=described,
            **{"signature": signature} | kwargs,
        )


def load_model(uri: str | os.PathLike[str]) -> Any:
    """The full model, with all its views.

    Args:
        uri: Any that MLflow knows, such as a folder or "models:/loans/1".

    >>> c45spark.mlflow.load_model("models:/loans/1").toText()
    """
    folder = download_artifacts(os.fspath(uri))
    flavour = Model.load(folder).flavors.get(FLAVOR_NAME)
    if flavour is None:
        raise InputError(f"The MLflow model at {uri} is not one of c45spark's.")
    return load_saved(LocalFiles(), str(Path(folder, flavour["data"])))


def _require_model(model: object) -> None:
    if not isinstance(model, FittedModel):
        raise InputError(
            f"Expected a fitted model of c45spark, not {type(model).__name__}. Of a scikit-learn "
            "estimator, give its model_."
        )


def _copy_of_loader(folder: Path) -> Path:
    """Its name follows from its content, so that one process can serve two releases' models."""
    content = files("c45spark._exports").joinpath("mlflow_loader.py").read_bytes()
    path = folder / f"c45spark_loader_{hashlib.sha256(content).hexdigest()[:8]}.py"
    path.write_bytes(content)
    return path


def _signature(model: FittedModel) -> ModelSignature:
    """The model checks the inputs' types itself.

    MLflow's own checks refuse whole numbers for a double, and times with a zone, and its casts
    make a missing text into "None".
    """
    fitted = model._fitted
    schema, tested = fitted.schema, fitted.used_features or [0]  # A signature needs an input.
    names = [schema.vector] if schema.vector else [schema.features[each].name for each in tested]
    target = fitted.target
    outputs: list[Any] = [
        ColSpec(DataType.double, name) for name in target.estimate_names(target.estimate_prefix)
    ]
    if target.decision:
        are_whole = all(isinstance(value, int) for value in schema.classes)
        of_numbers = DataType.long if are_whole else DataType.double
        kind = {TEXT: DataType.string, BOOLEAN: DataType.boolean}.get(schema.label.kind, of_numbers)
        outputs.insert(0, ColSpec(kind, "predictedLabel"))
    return ModelSignature(Schema([ColSpec(AnyType(), name) for name in names]), Schema(outputs))
