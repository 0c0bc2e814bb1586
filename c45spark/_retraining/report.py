"""The decision on a candidate, as the report that its version keeps."""

from datetime import datetime
from typing import Any

from .._errors import InputError
from .._ml.loading import load_model
from .._ml.model import FittedModel
from .._ml.model_files import describe_columns
from .._schema.columns import value_text
from .._storage.ledger import History, as_of_text
from .._storage.migration import upgraded_report
from .._storage.store import StoreFolder
from .._views.by_model import views_of
from .candidate import CandidateModel
from .gates import Gates
from .holdout import holdout_of
from .measurements import Measurements, measure_candidate
from .safeguards import (
    HOW_TO_DECIDE,
    Record,
    default_failures,
    lead_over_base_rate,
    sign_of_moved_holdout,
)
from .settings import RunSettings

Report = dict[str, Any]
_LEAST_SHIFT = 0.01  # Of a missing rate, for a report to name it.


def judge(
    candidate: CandidateModel, store: StoreFolder, history: History, settings: RunSettings
) -> Report:
    """Against the version that is current in `history`."""
    as_of, gates = settings.as_of, candidate.gates
    report: Report = {
        "asOf": as_of and as_of.isoformat(),
        "source": dict(settings.source),
        "rows": candidate.rows,
        "refitted": settings.refit,
        "comparedWith": history.current,
        "gates": gates.limits,
    }
    found, failures = Measurements(gates.target), _older_data(as_of, history.current_as_of)
    if candidate.model is None:
        failures += gates.failures(report, None, None) or [_no_rows(history)]
    elif history.current is None:
        found = measure_candidate(candidate, None, None)
        report |= _figures(candidate, found)
        failures += gates.failures(report, found.candidate, None)
        if found.candidate is None and not failures:
            raise InputError(
                "No row with a known label was held out. Raise --holdout-fraction, name a "
                "--holdout-key, or give --validation-input."
            )
    else:
        current = load_model(store.files, store.model_path(history.current))
        its_report = upgraded_report(store.read_report(history.current))
        found = measure_candidate(candidate, current, holdout_of(its_report))
        record = Record.of(its_report)
        if candidate.holdout and (sign := sign_of_moved_holdout(found, record)):
            found.why_unfair, found.current = sign, None
            found.gains.over_rival.clear()
        report |= _figures(candidate, found) | {"changes": _changes(current, candidate.model)}
        failures += gates.failures(report, found.candidate, found.current)
        failures += default_failures(found, candidate.rows, record, gates)
        if found.why_unfair:
            failures.append(
                "the current model's hold-out cannot be found again, so the two are not compared: "
                f"{found.why_unfair}. {HOW_TO_DECIDE}"
            )
    return {
        "promoted": not failures,
        "reason": "; ".join(failures) or _why_promoted(history, gates),
        "metrics": {"candidate": found.candidate, "current": found.current},
        "changed": found.changed,
        **report,
        "notes": found.notes,
    }


def _older_data(as_of: datetime | None, current: datetime | None) -> list[str]:
    if as_of is None or current is None or as_of >= current:
        return []
    own, other = as_of_text(as_of), as_of_text(current)
    return [f"its data is older than the current model's: as of {own}, against {other}"]


def _no_rows(history: History) -> str:
    """A first run with no rows is more likely a wrong call than a bad feed."""
    if history.current is None:
        raise InputError("The input has no labelled row to train on. Check the input and --where.")
    return "it has too few rows: the input has no labelled row to train on"


def _why_promoted(history: History, gates: Gates) -> str:
    if history.current or gates.limits:
        return "it passed every gate"
    return "it is the first model, and no gate is set"


def _figures(candidate: CandidateModel, found: Measurements) -> Report:
    model = candidate.model
    assert model
    figures: Report = {
        "heldOutRows": found.held_out_rows,
        "leadOverBaseRate": lead_over_base_rate(found),
        "leadOverCurrent": {name: gain.in_errors for name, gain in found.gains.over_rival.items()},
        "leaves": model._fitted.leaf_count,
        "model": repr(model),
        "params": {
            param.name: value
            for param, value in model.extractParamMap().items()
            if param.name != "scratchDir"
        },
        "schema": describe_columns(candidate.data, model),
        "holdout": candidate.holdout and candidate.holdout.to_dict(),
    }
    if found.changed is not None:
        figures["changed"] = found.changed
    if found.tested:
        figures["worstMissing"] = max(state.missing for state in found.tested)
    if found.drift is not None:
        figures["drift"] = found.drift.to_dict("records")
        figures["worstPsi"] = float(found.drift["psi"].max())
        figures["worstUnseen"] = float(found.drift["unseen"].max())
    return figures


def _changes(current: FittedModel, candidate: FittedModel) -> dict[str, Any]:
    old_schema, new_schema = current._fitted.shown_schema, candidate._fitted.shown_schema
    before = {column.name: column for column in old_schema.features}
    after = {column.name: column for column in new_schema.features}
    both = [(before[name], column) for name, column in after.items() if name in before]
    new_values = {
        new.name: sorted(
            set(map(value_text, new.categories + new.pooled))
            - set(map(value_text, old.categories + old.pooled))
        )
        for old, new in [*both, (old_schema.label, new_schema.label)]
    }
    return {
        "topSplits": {
            "current": views_of(current._fitted).top(current._fitted),
            "candidate": views_of(candidate._fitted).top(candidate._fitted),
        },
        "columnsAdded": [name for name in after if name not in before],
        "columnsLost": [name for name in before if name not in after],
        "kindsChanged": {
            new.name: {"current": old.kind, "candidate": new.kind}
            for old, new in both
            if old.kind != new.kind
        },
        "newCategories": {name: values for name, values in new_values.items() if values},
        "rareValues": {
            new.name: {"current": old.rare_values, "candidate": new.rare_values}
            for old, new in both
            if old.rare_values != new.rare_values
        },
        "missingRates": {
            new.name: {"current": old.missing_rate, "candidate": new.missing_rate}
            for old, new in both
            if abs(new.missing_rate - old.missing_rate) >= _LEAST_SHIFT
        },
    }
