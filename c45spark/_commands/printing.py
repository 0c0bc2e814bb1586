"""Results as tables for people or as JSON, and messages without credentials."""

import json
import re
from collections.abc import Iterable, Sequence

from tabulate import tabulate

from .._errors import masked
from .._schema.columns import plain
from .._targets.class_metrics import ClassificationSummary
from .._targets.sums import Summary, single_figures
from .options import Options

_SECRET_KEY = re.compile(
    r"pass|pwd|secret|token|key|credential|auth|sas|url|uri|user", re.IGNORECASE
)
_SHORTEST = 4


def redact(message: str, options: Options) -> str:
    pairs = [*options.get("options", {}).items(), *options.get("spark", {}).items()]
    secrets = [value for key, value in pairs if _SECRET_KEY.search(key) and len(value) >= _SHORTEST]
    for secret in sorted(secrets, key=len, reverse=True):
        message = message.replace(secret, "***")
    return masked(message)


def print_json(content: object) -> None:
    print(json.dumps(content, ensure_ascii=False, allow_nan=False, default=str))


def as_table(rows: Iterable[Sequence[object]], header: Sequence[str]) -> str:
    cells = [[f"{cell:.4f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    return tabulate(cells, header, disable_numparse=True, missingval="-")


def summary_text(summary: Summary) -> str:
    figures = single_figures(summary)
    parts = [as_table([list(figures.values())], list(figures))]
    if summary.weightCol:
        parts.append(f"The figures are weighted by {plain(summary.weightCol)}.")
    if isinstance(summary, ClassificationSummary):
        per_class = summary.perClass.rename(index=plain)
        matrix = summary.confusionMatrix.rename(index=plain, columns=plain)
        parts.append(as_table(per_class.itertuples(), ["class", *per_class.columns]))
        parts.append(as_table(matrix.itertuples(), ["actual \\ predicted", *matrix.columns]))
    return "\n\n".join(parts)
