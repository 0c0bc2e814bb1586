"""Layers of helper columns as one SELECT, whose result has none of them."""

import re

from .dialects import Dialect, Layer


def select(table: str, layers: list[Layer], outputs: Layer, dialect: Dialect) -> str:
    """A layer may use the columns of the one before it, and the first those of the table."""
    source = f"{dialect.table(table)} AS {dialect.source}"
    return (_joined if dialect.is_cut_up else _nested)(source, layers, outputs, dialect)


def _nested(source: str, layers: list[Layer], outputs: Layer, dialect: Dialect) -> str:
    if dialect.pack:
        row = f"{dialect.prefix}row"
        first = f"{dialect.pack.format(dialect.source)} AS {row}"
    else:
        row, first, layers = "*", f"{dialect.source}.*", _each_once(layers)
    query = _select(first, layers[0], source)
    helpers = ", ".join(name for layer in layers for name in layer)
    steps = [(row, layer) for layer in layers[1:]]
    for kept, layer in [*steps, (dialect.unpack.format(row=row, helpers=helpers), outputs)]:
        query = _select(kept, layer, f"({query}{dialect.fence}) AS {dialect.prefix}step")
    return query


def _joined(source: str, layers: list[Layer], outputs: Layer, dialect: Dialect) -> str:
    """The planner would put the columns of a subquery together again, but not those of UNNEST."""
    # The step next to the table is compiled as one Java class, so it must be small.
    steps = [{dialect.helper("start"): "0"}]
    steps += [step for layer in layers for step in (*_parts_of(layer, dialect), layer)]
    for number, layer in enumerate(_each_once(steps + _parts_of(outputs, dialect))):
        arrays = ",\n  ".join(f"ARRAY[{value}]" for value in layer.values())
        names = ", ".join(layer)
        source += f"\nCROSS JOIN UNNEST({arrays}) AS {dialect.prefix}step{number} ({names})"
    return _select(f"{dialect.source}.*", outputs, source)


def _parts_of(layer: Layer, dialect: Dialect) -> list[Layer]:
    """The layers of parts that must come before it. Text in quotes names no part."""
    pattern = rf"""'[^']*'|"[^"]*"|({dialect.prefix}part\d+)"""
    names = filter(None, re.findall(pattern, " ".join(layer.values())))
    parts = {name: dialect.parts[name] for name in names}
    return [*_parts_of(parts, dialect), parts] if parts else []


def _each_once(layers: list[Layer]) -> list[Layer]:
    """For a query in which a column, once it is made, stays to the end."""
    made: set[str] = set()
    found = []
    for layer in layers:
        found.append({name: value for name, value in layer.items() if name not in made})
        made.update(layer)
    return [layer for layer in found if layer]


def _select(kept: str, layer: Layer, source: str) -> str:
    named = (name if value == name else f"{value} AS {name}" for name, value in layer.items())
    return "SELECT " + ",\n  ".join([kept, *named]) + f"\nFROM {source}"
