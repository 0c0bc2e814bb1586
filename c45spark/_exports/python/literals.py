"""Values as Python source. Text is only ever written by `repr`, so it stays text."""

import json
import math
from collections.abc import Iterator
from typing import Any

from .tables import ByCategory

_WIDTH = 100


def literal(value: Any) -> str:
    """On one line."""
    if isinstance(value, dict):
        return (
            "{" + ", ".join(f"{literal(key)}: {literal(item)}" for key, item in value.items()) + "}"
        )
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, float):
        return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
    return repr(value)


def literal_lines(value: Any, lead: str = "", depth: int = 0) -> Iterator[str]:
    """A list or mapping that is too wide for a line gets one for each item."""
    indent, text, comma = "    " * depth, literal(value), "," if depth else ""
    items = list(value.values()) if isinstance(value, dict) else value
    is_nested = isinstance(items, list) and any(isinstance(item, list | dict) for item in items)
    if len(indent + lead + text) < _WIDTH or not is_nested:
        yield f"{indent}{lead}{text}{comma}"
        return
    yield f"{indent}{lead}{text[0]}"
    leads = [f"{literal(key)}: " for key in value] if isinstance(value, dict) else [""] * len(items)
    for item, own_lead in zip(items, leads, strict=True):
        yield from literal_lines(item, own_lead, depth + 1)
    yield f"{indent}{text[-1]}{comma}"


def as_json(value: Any) -> str:
    """For `runtime.from_json`. Python reads a large table far sooner from this than from source."""
    return json.dumps(_with_pairs(value), separators=(",", ":"))


def _with_pairs(value: Any) -> Any:
    if isinstance(value, ByCategory):
        return {"pairs": list(value.items())}
    if isinstance(value, dict):
        return {key: _with_pairs(item) for key, item in value.items()}
    return list(map(_with_pairs, value)) if isinstance(value, list) else value
