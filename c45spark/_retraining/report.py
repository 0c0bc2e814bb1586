"""The decision on a candidate, as the report that its version keeps."""

from datetime import datetime
from typing import Any

from .._errors import InputError
from .._ml.model import FittedModel
from .._ml.model_files import describe_columns
from .._schema.columns import value_text
from .._storage.ledger import History, as_of_text
from .._storage.store import StoreFolder
from .._views.by_model import views_of
from .._words import counted
from .candidate import CandidateModel, Version
from .feed_signs import FeedSigns
from .gates import Gates
from .measurements import Measurements, measure_candidate, measure_withdrawn
from .safeguards import (
    HOW_TO_DECIDE,
    Report,
    default_failures,
    lead_over_base_rate,
    sign_of_moved_holdout,
    suits_withdrawn,
    work_lost,
)
from .settings import RunSettings

_LEAST_SHIFT = 0.01  # Of a missing rate, for a report to name it.
_SAME_FEED = 0.9  # The share of an earlier feed's rows that are still there.
_MOST_NAMED = 3


def judge(
    candidate: CandidateModel,
    current: Version | None,
    store: StoreFolder,
    history: History,
    settings: RunSettings,
    names_learner: bool,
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
    doubts: list[str] = []  # They hold the candidate for a person.
    if candidate.model is None:
        failures += gates.failures(report, None, None) or [_no_rows(history)]
    elif current is None:
        found = measure_candidate(candidate, None)
        report |= _figures(candidate, found)
        failures += gates.failures(report, found.candidate, None)
        if found.candidate is None and not failures:
            raise InputError(
                "No row with a known label was held out. Raise --holdout-fraction, name a "
                "--holdout-key, or give --validation-input."
            )
    else:
        found = measure_candidate(candidate, current)
        is_hashed = candidate.holdout and not candidate.holdout.period
        if is_hashed and (sign := sign_of_moved_holdout(found, current.report)):
            found.why_unfair, found.current = sign, None
            found.gains.over_rival.clear()
        sound = history.last_sound_rejection
        recent = Version.read(store, sound).model._fitted if sound else None
        signs = FeedSigns(found, candidate, current, recent)
        doubts = signs.all() + _like_withdrawn(found, candidate, current, store, history, settings)
        if lost := work_lost(current.model, candidate.model):
            (found.notes if names_learner else doubts).append(_loses(lost, names_learner))
        report |= _figures(candidate, found) | {
            "changes": _changes(current.model, candidate.model),
            "moved": list(signs.columns.moved(recent)),
        }
        failures += gates.failures(report, found.candidate, found.current)
        failures += default_failures(found, current.report, gates)
        if found.why_unfair:
            failures.append(
                "the current model's hold-out cannot be found again, so the two are not compared: "
                f"{found.why_unfair}. {HOW_TO_DECIDE}"
            )
    record = current.report["metrics"]["candidate"] if current else None
    return {
        "promoted": not (doubts or failures),
        "held": bool(doubts),
        "reason": _reason(doubts, failures) or _why_promoted(history, gates),
        "metrics": {"candidate": found.candidate, "current": found.current},
        "record": record and {name: record.get(name) for name in gates.target.metrics},
        "changed": found.changed,
        **report,
        "signs": doubts,
        "notes": found.notes,
    }


def _reason(doubts: list[str], failures: list[str]) -> str:
    hidden = len(doubts) - _MOST_NAMED
    more = [f"the report has {counted(hidden, 'more sign')}"] if hidden > 0 else []
    remedy = ["to overrule that, promote this version"] if doubts else []
    return "; ".join([*doubts[:_MOST_NAMED], *more, *failures, *remedy])


def _loses(work: str, is_asked: bool) -> str:
    if is_asked:
        return f"The candidate lacks the current model's {work}."
    return (
        f"it would lose the current model's {work} "
        "(--refit keeps that, and naming an --algorithm gives it up)"
    )


def _like_withdrawn(
    found: Measurements,
    candidate: CandidateModel,
    current: Version,
    store: StoreFolder,
    history: History,
    settings: RunSettings,
) -> list[str]:
    """A run that is tried again on other rows is a person's fix, and is taken as one."""
    run = history.just_withdrawn
    if run is None or run["runId"] == settings.run_id:
        return []
    withdrawn = Version.read(store, run["version"])
    kept = candidate.summary.share_of(withdrawn.report["feed"]) if withdrawn.report["feed"] else 0
    if kept >= _SAME_FEED:
        why: str | None = f"it holds {kept:.0%} of the same rows"
    else:
        why = suits_withdrawn(measure_withdrawn(candidate, withdrawn.model, current), found)
    return (
        [f"the feed is like that of {withdrawn.name}, which was rolled back: {why}"] if why else []
    )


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
        "snapshot": model._fitted.origin.snapshot or None,
        "params": {
            param.name: value
            for param, value in model.extractParamMap().items()
            if param.name != "scratchDir"
        },
        "schema": describe_columns(candidate.data, model),
        "holdout": candidate.holdout and candidate.holdout.to_dict(),
        "feed": candidate.summary.to_dict(),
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
