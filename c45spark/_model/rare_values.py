"""What a model may keep of its training rows.

It keeps a value only if it tests that column, or if so many rows had the value that it points
to none of them. Of the others it keeps counts.
"""

from dataclasses import replace

import numpy as np

from .._algorithm.jit import Array
from .._schema.columns import Column, Schema
from .drift import Distribution, rounded_edges

LEAST_ROWS = 20


def schema_without_rare_values(
    schema: Schema, profile: list[Distribution] | None, tested: list[int]
) -> Schema:
    features = list(schema.features)
    for index in set(range(len(features))) - set(tested):
        features[index] = _without_rare_categories(
            features[index], profile[index] if profile else None
        )
    return replace(schema, features=tuple(features))


def profile_without_rare_values(
    schema: Schema, profile: list[Distribution], tested: list[int]
) -> list[Distribution]:
    profile = list(profile)
    for index in set(range(len(profile))) - set(tested):
        profile[index] = _without_rare_counts(schema.features[index], profile[index])
    return profile


def _without_rare_categories(column: Column, found: Distribution | None) -> Column:
    """For a column that the model does not test. With no counts, every value is taken for rare."""
    counts = found.counts if found else []
    common = [
        value for value, rows in zip(column.categories, counts, strict=False) if rows >= LEAST_ROWS
    ]
    kept = set(common)
    return replace(
        column,
        categories=tuple(common),
        pooled=(),
        spellings=(),
        pools_others=False,
        slot_values=tuple(value if value in kept else "" for value in column.slot_values),
        rare_values=column.value_count - len(common),
    )


def _without_rare_counts(column: Column, found: Distribution) -> Distribution:
    """The distribution that goes with `_without_rare_categories`."""
    if not column.is_categorical:
        return found if found.is_rounded else _rounded(found)
    common = [rows for rows in found.counts[: len(column.categories)] if rows >= LEAST_ROWS]
    return found._replace(
        counts=common, rare_rows=found.rare_rows + sum(found.counts) - sum(common)
    )


def without_cut_tests(nodes: Array) -> Array:
    """A pruned test leaves its threshold behind, in a column that may no longer be tested."""
    nodes, is_leaf = nodes.copy(), nodes["feature"] < 0
    for field, blank in (("threshold", 0.0), ("below", np.nan), ("above", np.nan)):
        nodes[field][is_leaf] = blank
    return nodes


def _rounded(found: Distribution) -> Distribution:
    """Format 2's first edge is the double below the lowest value, and the others are values."""
    lowest, above = np.nextafter(found.edges[0], np.inf), found.edges[1:]
    values = np.unique([lowest, *above])
    edges = rounded_edges(values)
    kept = [edges[0], *edges[1 + np.searchsorted(values, above)]]
    return found._replace(edges=list(map(float, kept)), is_rounded=True)
