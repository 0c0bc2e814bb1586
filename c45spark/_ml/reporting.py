"""What a report is made from: the evidence of a table, and the params that mattered."""

from typing import Any

from .._backends.interface import Backend
from .._data.fields import ColumnSpec
from .._errors import without_warnings
from .._measuring.columns import Drift
from .._measuring.groups import SumsByGroup, column_to_group_by
from .._measuring.metrics import SumsByNode, measure_one
from .._measuring.one_pass import Roles, Side, TableRows
from .._measuring.two_models import PairedTest
from .._model.evidence import Evidence
from .._model.fitted import Fitted, FittedFromTrees
from .._model.fitted_leaves import FittedLeaves
from .._model.origin import Kind
from .._scoring.outputs import OUTPUT_PARAMS
from .._views.frames import segment_table
from .checked_params import HasParams
from .configs import ONLY_FOR_PRUNINGS, implies_pruning
from .params import OF_THE_CLUSTER

_OF_NO_FIT = (*OUTPUT_PARAMS, *OF_THE_CLUSTER, "numReasons", "classProbabilityCols")


def gather_evidence(
    backend: Backend, side: Side, roles: Roles, spec: ColumnSpec, by: str | None, source: str
) -> Evidence:
    """One pass gives the figures, and a second says whether they beat the base rate by chance."""
    fitted, fields = side.fitted, backend.fields
    others = [] if by is None else [column_to_group_by(fields, by)]
    drift = Drift(fields, Side(fitted), spec, 1) if fitted.profile else None
    rows = TableRows(
        backend, [side._replace(others=others), *([drift.side] if drift else [])], roles
    )
    by_node = SumsByNode(rows, fitted) if isinstance(fitted, FittedLeaves) else None
    groups = SumsByGroup(rows, fitted, others[0], fields.time_zone(others)) if others else None
    rows.keep()
    sums = measure_one(rows, fitted, *(each for each in (by_node, drift, groups) if each))
    summary, segments = sums.summary(), None
    if by_node:
        with without_warnings():  # They were just given.
            segments = segment_table(by_node.fitted, by_node.checked())
        segments.attrs["groupCol"] = rows.group_name
    test = PairedTest(rows, [sums], None)
    rows.measure(test)
    return Evidence(
        summary=summary,
        leads={name: gain.in_errors for name, gain in test.gains().over_base_rate.items()},
        segments=segments,
        drift=drift.table() if drift else None,
        groups=groups.table() if groups else None,
        source=source,
    )


def used_params(params: HasParams, fitted: Fitted) -> dict[str, Any]:
    """Without those that are unset or off by default, or that this fit had no use for."""
    values = params._values()
    if fitted.target.criterion:
        values = values | {"criterion": fitted.target.criterion}
    if "pruning" in values and implies_pruning(params):
        values = values | {"pruning": "cost_complexity"}
    unused = {*_OF_NO_FIT, *_without_use(values, fitted)}
    return {
        name: value
        for name, value in values.items()
        if name not in unused and (value or (params.isSet(name) and value in (0, False)))
    }


def _without_use(values: dict[str, Any], fitted: Fitted) -> list[str]:
    features, kind = fitted.schema.features, fitted.origin.family.kind
    pruning = values.get("pruning", "pessimistic")
    holds_out = isinstance(fitted, FittedFromTrees) and fitted.has_held_out_errors
    draws_held_out = holds_out and not values.get("validationIndicatorCol")
    shares_rows = values.get("missing") != "learned" and any(each.missing_rate for each in features)
    is_random = draws_held_out or fitted.target.honest_share or kind in (Kind.FOREST, Kind.RULES)
    has_categories = any(column.is_categorical for column in features)
    has_numbers = not all(column.is_categorical for column in features)
    is_used = {
        **{name: pruning in methods for name, methods in ONLY_FOR_PRUNINGS.items()},
        "subtreeRaising": pruning == "pessimistic",
        "validationFraction": draws_held_out,
        "minFragment": shares_rows,
        "seed": is_random,
        **dict.fromkeys(("categoricalSplit", "categoryCost", "maxCategories"), has_categories),
        **dict.fromkeys(("thresholdStyle", "maxBins"), has_numbers),
    }
    return [name for name in is_used if not is_used[name]]
