"""The formats of the export command. A new one needs only an entry in `FORMATS`."""

import io
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from .._files.writing import as_text_cell

_Given = Mapping[str, Any]  # The command's options.


class ExportFormat(NamedTuple):
    write: Callable[[Any, _Given], str | bytes]  # Of a model.
    takes_depth: bool = False  # Otherwise it holds the whole model.
    takes_ensemble: bool = False
    is_binary: bool = False


def _view(given: _Given) -> dict[str, Any]:
    return {"maxDepth": given.get("depth"), "scores": given.get("scores", False)}


def _picture(model: Any, given: _Given) -> bytes:
    picture = io.BytesIO()
    model.plot(**_view(given)).savefig(picture, format=given["to"])
    return picture.getvalue()


def _sql(model: Any, given: _Given) -> str:
    return str(model.toSQL(given.get("sql_table", "input"), given.get("dialect", "spark")))


def _rules(model: Any, _: _Given) -> str:
    rules = model.rules().map(lambda cell: as_text_cell(cell) if isinstance(cell, str) else cell)
    return str(rules.to_csv())


FORMATS = {
    "text": ExportFormat(lambda model, given: model.toText(**_view(given)), takes_depth=True),
    "dot": ExportFormat(lambda model, given: model.toDot(**_view(given)), takes_depth=True),
    "svg": ExportFormat(lambda model, given: model.toSVG(**_view(given)), takes_depth=True),
    "png": ExportFormat(_picture, takes_depth=True, is_binary=True),
    "pdf": ExportFormat(_picture, takes_depth=True, is_binary=True),
    "html": ExportFormat(
        lambda model, given: model.toHTML(**_view(given)), takes_depth=True, takes_ensemble=True
    ),
    "json": ExportFormat(
        lambda model, given: model.toJSON(given.get("depth")), takes_depth=True, takes_ensemble=True
    ),
    "sql": ExportFormat(_sql, takes_ensemble=True),
    "rules": ExportFormat(_rules),
    "python": ExportFormat(lambda model, _: model.toPython(), takes_ensemble=True),
    "onnx": ExportFormat(lambda model, _: model.toONNX(), takes_ensemble=True, is_binary=True),
    "pmml": ExportFormat(lambda model, _: model.toPMML(), takes_ensemble=True),
}
