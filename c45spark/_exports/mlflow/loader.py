"""MLflow's way in to an exported model. A logged model holds a copy of this file."""

import runpy
from pathlib import Path
from typing import Any

import pandas as pd

MODULE_FILE = "scorer.py"


class ServedModel:
    def __init__(self, module: dict[str, Any]) -> None:
        self._model, self._columns, self._outputs = (
            module["_MODEL"],
            module["COLUMNS"],
            module["OUTPUTS"],
        )

    def predict(self, model_input: pd.DataFrame, params: object = None) -> pd.DataFrame:
        """The class and each probability, or the number."""
        model, answers = self._model, []
        cells = {name: list(model_input[name].array) for name in self._columns}
        for row in range(len(model_input)):
            estimates = model.estimates(model.read({name: own[row] for name, own in cells.items()}))
            answers.append(
                [model.prediction(estimates), *estimates] if model.classes else estimates
            )
        return pd.DataFrame(answers, model_input.index, self._outputs)


def _load_pyfunc(folder: str) -> ServedModel:
    """MLflow calls this by name."""
    return ServedModel(runpy.run_path(str(Path(folder, MODULE_FILE))))
