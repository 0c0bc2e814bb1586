"""What an older format meant, in today's terms."""

import numpy as np

from .._algorithm.jit import Array
from .._algorithm.single_precision import greatest_up_to
from .._model.drift import Distribution
from .._model.origin import Origin
from .._model.schema import Schema
from .saved import Saved, SavedTable


def with_decimal_thresholds(tables: dict[str, SavedTable], schema: Schema) -> dict[str, SavedTable]:
    """Before format 3, a 32-bit float counted with all its digits. Each keeps its branch."""
    name = "nodes" if "nodes" in tables else "tests"
    table = dict(tables[name])
    singles = [index for index, column in enumerate(schema.features) if column.is_single]
    if not singles:
        return tables
    for field in table.keys() & {"threshold", "below", "above"}:
        moved = greatest_up_to(table[field])
        table[field] = np.where(np.isin(table["feature"], singles), moved, table[field])
    return tables | {name: table}


def with_decimal_edges(profile: list[Distribution], schema: Schema) -> list[Distribution]:
    return [
        found._replace(edges=greatest_up_to(np.array(found.edges)).tolist())
        if column.is_single
        else found
        for found, column in zip(profile, schema.features, strict=True)
    ]


def with_roots_at_depth_0(tables: dict[str, SavedTable], sizes: Array) -> dict[str, SavedTable]:
    """Before format 4, a subtree that was raised to the root kept its depths.

    `sizes` has the number of nodes of each tree.
    """
    depths = tables["nodes"]["depth"]
    of_roots = depths[np.cumsum(sizes) - sizes]
    return tables | {"nodes": tables["nodes"] | {"depth": depths - np.repeat(of_roots, sizes)}}


def origin_from_metadata(saved: Saved) -> Origin:
    """A model of format 2 has the uid of its estimator, which starts with that one's name."""
    name = str(saved.metadata.get("uid")).rpartition("_")[0]
    learner = name if name.endswith(("Classifier", "Regressor")) else ""
    return Origin(release=saved.metadata.get("c45sparkVersion", ""), learner=learner)
