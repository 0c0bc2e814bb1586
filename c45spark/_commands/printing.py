"""Results as tables for people, or as JSON."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime

from tabulate import tabulate

from .._schema.columns import plain
from .._targets.class_metrics import ClassificationSummary
from .._targets.sums import Summary


def as_of_text(time: datetime) -> str:
    """Midnight shows as its date."""
    return f"{time:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def print_json(content: object) -> None:
    print(json.dumps(content, ensure_ascii=False, allow_nan=False, default=str))


def as_table(rows: Iterable[Sequence[object]], header: Sequence[str]) -> str:
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return tabulate(cells, header, disable_numparse=True, missingval="-")


def summary_text(summary: Summary) -> str:
    figures = {
        name: value
        for name, value in summary.toDict().items()
        if not isinstance(value, list | dict) and name != "weightCol"
    }
    parts = [as_table([list(figures.values())], list(figures))]
    if summary.weightCol:
        parts.append(f"The figures are weighted by {plain(summary.weightCol)}.")
    if isinstance(summary, ClassificationSummary):
        per_class = summary.perClass.rename(index=plain)
        matrix = summary.confusionMatrix.rename(index=plain, columns=plain)
        parts.append(as_table(per_class.itertuples(), ["class", *per_class.columns]))
        parts.append(as_table(matrix.itertuples(), ["actual \\ predicted", *matrix.columns]))
    return "\n\n".join(parts)
