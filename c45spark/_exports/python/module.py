"""The text of an exported module."""

from importlib.resources import files

from ..._model.description import Description
from ..._version import __version__
from ..limits import require_size
from .literals import as_json, literal, literal_lines
from .nested import NestedTree
from .tables import keys_of, reason_table, scoring_tables

MAX_LEAVES, MAX_ESTIMATES = 250_000, 2_000_000
MOST_NESTED_LEAVES, MOST_NESTED_LEVELS = 200, 40  # Python refuses 100 levels of indentation.

_OPENING = '''"""A model that c45spark {version} has exported. It needs only the standard library.

A row maps column names to values. None and NaN stand for a missing value.
"""

from __future__ import annotations

LABEL = {label}
CLASSES = {classes}
COLUMNS = {columns}


def predict(row):
    """The row's class, or its number."""
    return _MODEL.prediction(_estimates(_MODEL.read(row)))

{probabilities}
def reasons(row):
    """The conditions that raised the row's estimate most, the strongest first."""
    return _MODEL.reasons(_MODEL.read(row))


def _estimates(row):
    """The probability of each of the CLASSES, or the one predicted number."""
'''
_PROBABILITIES = '''
def predict_proba(row):
    """The probability of each class."""
    return dict(zip(CLASSES, _estimates(_MODEL.read(row))))

'''
_BEFORE_RUNTIME = (
    "# The code from here on is the same for every model. The model's tables follow it."
)


def to_python(description: Description, most_reasons: int) -> str:
    require_size(description, "Python", MAX_LEAVES, MAX_ESTIMATES)
    schema, keys = description.schema, keys_of(description)
    opening = _OPENING.format(
        version=__version__,
        label=literal(schema.label.name),
        classes=literal(list(schema.classes)),
        columns=literal([schema.vector] if schema.vector else list(keys.values())),
        probabilities="" if schema.regression else _PROBABILITIES,
    )
    body = ["    return _MODEL.estimates(row)"]
    if _is_small_tree(description):
        body = list(NestedTree(description.trees[0], keys).lines())
    parts = [
        opening + "\n".join(body),
        f"{_BEFORE_RUNTIME}\n{_runtime()}",
        _tables(description, most_reasons),
    ]
    return "\n\n\n".join(parts) + "\n_MODEL = PlainModel(_TABLES)\n"


def _is_small_tree(description: Description) -> bool:
    if description.rules or description.votes or description.leaf_count > MOST_NESTED_LEAVES:
        return False
    return bool(description.trees[0].branches.depths.max() <= MOST_NESTED_LEVELS)


def _runtime() -> str:
    source = files(__package__).joinpath("runtime.py").read_text("utf-8")
    return source.partition("from __future__ import annotations")[2].strip()


def _tables(description: Description, most_reasons: int) -> str:
    tables = scoring_tables(description)
    tables["trees"] = [nodes.all() for nodes in tables["trees"]]
    if not description.rules:
        tables["reasons"] = reason_table(description, most_reasons)
    if description.leaf_count > MOST_NESTED_LEAVES:
        return f"_TABLES = from_json({as_json(tables)!r})"
    return "\n".join(literal_lines(tables, "_TABLES = "))
