"""MLflow's way in to an exported model. A logged model holds a copy of this file."""

import inspect
import runpy
import sys
import traceback
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

MODULE_FILE = "scorer.py"
_SERVER = "mlflow.pyfunc.scoring_server"
_EVALUATORS = {f"mlflow.models.evaluation.evaluators.{name}" for name in ("classifier", "shap")}
_GAPS = ("", "na", "n/a", "#n/a", "<na>", "null", "nan", "none")  # In a column that is not text.
_MOST_TYPED_DIGITS = 14
_BOOLEANS = {"true": True, "false": False, "1": True, "0": False}


class ServedModel:
    def __init__(self, module: dict[str, Any]) -> None:
        self._model, self.columns, self._outputs = (
            module["_MODEL"],
            module["COLUMNS"],
            module["OUTPUTS"],
        )
        self._thresholds = self._model.thresholds()

    def predict(
        self, model_input: pd.DataFrame, params: object = None
    ) -> "pd.DataFrame | pd.Series[Any]":
        """The class and each probability, or the number."""
        model, answers = self._model, []
        cells = {name: self._cells(model_input[name]) for name in self.columns}
        for row in range(len(model_input)):
            estimates = model.estimates(model.read({name: own[row] for name, own in cells.items()}))
            answers.append(
                [model.prediction(estimates), *estimates] if model.classes else estimates
            )
        table = pd.DataFrame(answers, model_input.index, self._outputs)
        return table.iloc[:, 0] if _is_for_evaluator() else table

    def _cells(self, column: "pd.Series[Any]") -> list[Any]:
        """MLflow widens 32-bit floats, which then have many digits, and yet fit in 32 bits.

        If the model has such a number as a threshold, it was trained on widened numbers too.
        """
        if column.dtype != np.float64:
            return list(column.array)
        numbers = column.dropna().unique().tolist()
        long = {each for each in numbers if float(f"{each:.{_MOST_TYPED_DIGITS}g}") != each}
        with np.errstate(over="ignore"):
            narrow = column.astype(np.float32)
        was_widened = long and column.equals(narrow.astype(float)) and not long & self._thresholds
        return list(narrow.array if was_widened else column.array)

    def read_csv(self, source: Any) -> pd.DataFrame:
        """Each column as the kind that the model was trained on."""
        table = pd.read_csv(source, dtype=str, keep_default_na=False)
        for reader in self._model.readers:
            if reader.name in table:
                kind = "text" if reader.takes_text else reader.kind
                cells = [_cell(text, kind) for text in table[reader.name]]
                table[reader.name] = pd.Series(cells, table.index, object)
        return table


def _cell(text: str, kind: str) -> Any:
    """Text that is not of the kind stays text, which the model then refuses by name."""
    if kind == "text":
        return text or pd.NA
    text = text.strip()
    if text.lower() in _GAPS:
        return pd.NA
    if kind == "boolean":
        return _BOOLEANS.get(text.lower(), text)
    if kind == "date" or kind.endswith("timestamp"):
        return text
    for parse in (int, float, pd.Timedelta) if kind == "duration" else (int, float):
        with suppress(ValueError):
            return parse(text)
    return text


def _is_for_evaluator() -> bool:
    """MLflow's evaluators of classifiers take only bare classes, and cannot ask for them."""
    callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
    return not _EVALUATORS.isdisjoint(callers)


def _read_csv_requests(server: Any, model: ServedModel) -> None:
    """The server's own reader makes NA missing and 0110 a number before the model sees them.

    No signature prevents that, so requests with this model's signature get the model's reader.
    """
    own_reader = inspect.unwrap(server.parse_csv_input)
    signature = [(name, "any") for name in model.columns]

    @wraps(own_reader)
    def parse_csv_input(csv_input: Any, schema: Any = None) -> Any:
        inputs = schema.to_dict() if schema else []
        if [(each.get("name"), each["type"]) for each in inputs] == signature:
            return model.read_csv(csv_input)
        return own_reader(csv_input, schema)

    server.parse_csv_input = parse_csv_input


def _load_pyfunc(folder: str) -> ServedModel:
    """MLflow calls this by name."""
    model = ServedModel(runpy.run_path(str(Path(folder, MODULE_FILE))))
    if _SERVER in sys.modules:
        _read_csv_requests(sys.modules[_SERVER], model)
    return model
