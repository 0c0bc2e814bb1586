"""The decision on a candidate, as the report that its version keeps."""

from datetime import datetime
from typing import Any

from ..._errors import InputError
from ..._ml.loading import load_model
from ..._schema.columns import plain
from ..._storage.ledger import History
from ..._storage.store import StoreFolder
from ..._words import percent
from ..messages import redact
from ..options import Options
from ..printing import as_of_text, as_table
from ..training import describe_columns
from .candidate import CandidateModel
from .changes import change_lines, changes
from .comparison import Measurements, compare
from .gates import Gates, metric_names
from .safeguards import (
    HOW_TO_DECIDE,
    Record,
    default_failures,
    lead_over_base_rate,
    sign_of_moved_holdout,
)

Report = dict[str, Any]
_SOURCE_KEYS = {
    "input": "input",
    "table": "table",
    "format": "format",
    "where": "where",
    "validation_input": "validationInput",
    "validation_table": "validationTable",
}


def judge(
    candidate: CandidateModel, gates: Gates, store: StoreFolder, history: History, options: Options
) -> Report:
    """Against the version that is current in `history`."""
    as_of: datetime | None = options.get("as_of")
    report: Report = {
        "asOf": as_of and as_of.isoformat(),
        "source": {
            name: redact(options[key], options)
            for key, name in _SOURCE_KEYS.items()
            if key in options
        },
        "rows": candidate.rows,
        "refitted": options.get("refit", False),
        "comparedWith": history.current,
        "gates": gates.limits,
    }
    found, failures = Measurements(), _older_data(as_of, history.current_as_of)
    if candidate.model is None:
        failures += gates.failures(report, None, None) or [_no_rows(history)]
    elif history.current is None:
        found = compare(candidate, None, {})
        report |= _figures(candidate, found)
        failures += gates.failures(report, found.candidate, None)
        if found.candidate is None and not failures:
            raise InputError(
                "No row with a known label was held out. Raise --holdout-fraction, name a "
                "--holdout-key, or give --validation-input."
            )
    else:
        current = load_model(store.files, store.model_path(history.current))
        its_report = store.read_report(history.current)
        found, record = compare(candidate, current, its_report), Record.of(its_report)
        if candidate.holdout and (sign := sign_of_moved_holdout(found, record)):
            found.why_unfair, found.current = sign, None
            found.gains.over_rival.clear()
        report |= _figures(candidate, found) | {"changes": changes(current, candidate.model)}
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


def report_text(report: Report) -> str:
    lines = [*_verdict_lines(report), f"The current version is {report['current'] or 'none'}."]
    sides = {side: figures for side, figures in report["metrics"].items() if figures}
    if "candidate" in sides:
        weight = sides["candidate"].get("weightCol")  # Older reports name none.
        weighted = f" and weighted by {plain(weight)}" if weight else ""
        lines.append(
            f"{report['model']}; {report['rows']:,} rows trained on, "
            f"{report['heldOutRows']:,} held out{weighted}.\n"
        )
        names = metric_names(regression="r2" in sides["candidate"])
        rows = ([name, *(figures.get(name) for figures in sides.values())] for name in names)
        lines.append(as_table(rows, ["metric", *sides]))
    if report.get("changed") is not None:  # Older reports have none.
        lines.append(f"\nThe prediction changes for {percent(report['changed'])} of those rows.")
    lines += [f"Note: {note}" for note in report["notes"]]
    if "changes" in report:
        lines += ["", *change_lines(report["changes"])]
    return "\n".join(lines)


def _verdict_lines(report: Report) -> list[str]:
    if report["version"] is None:
        verdict = "promoted" if report["promoted"] else "rejected"
        return [f"Dry run, so nothing is stored. It would be {verdict}: {report['reason']}."]
    verdict = "Promoted" if report["promoted"] else "Rejected"
    lines = [f"{verdict} {report['version']}: {report['reason']}."]
    if report["repeated"]:
        lines.insert(0, f"The run {report['runId']} was decided before. Nothing has changed.")
    return lines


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
        "holdout": candidate.holdout and candidate.holdout._asdict(),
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
