"""The report's sections, in order, and those that do not depend on the task."""

from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from html import escape
from typing import Any

import pandas as pd

from ..._model.branches import Branches
from ..._model.drift import STRONG_PSI, no_profile
from ..._model.evidence import Evidence
from ..._model.fitted import Fitted
from ..._model.fitted_ensemble import FittedEnsemble
from ..._model.fitted_leaves import FittedLeaves
from ..._model.fitted_tree import FittedTree
from ..._model.wording import Names, Wording
from ..._schema.columns import plain
from ..._targets.class_metrics import ClassificationSummary
from ..._targets.effect_metrics import UpliftSummary
from ..._targets.number_metrics import RegressionSummary
from ..._targets.rate_metrics import RateSummary
from ..._version import __version__
from ..._words import counted, percent
from .. import ensemble
from ..by_model import views_of
from ..html import html_table, importances, note, page, picture
from ..picture.content import PictureOptions, content_of
from .classes import class_sections
from .effects import effect_sections
from .groups import groups_html
from .numbers import number_sections, rate_sections
from .segments import segments_html
from .verdict import verdict_html

_MOST_FEATURES = 50
_SIGNATURE = (
    '<p class="signature"><span>Reviewed by</span><span>Date</span><span>Signature</span></p>'
)
# What a report says of each kind of summary.
_SECTIONS: dict[type, Callable[[Fitted, Any, pd.DataFrame | None], dict[str, str]]] = {
    ClassificationSummary: class_sections,
    RegressionSummary: number_sections,
    RateSummary: rate_sections,
    UpliftSummary: effect_sections,
}


def to_report(fitted: Fitted, evidence: Evidence, params: Mapping[str, object]) -> str:
    summary = evidence.summary
    sections = {
        "Verdict": verdict_html(fitted, evidence),
        "About": _about(fitted, views_of(fitted).size(fitted), evidence, params),
        **_SECTIONS[type(summary)](fitted, summary, evidence.segments),
    }
    if evidence.groups is not None:
        name = fitted.names.of_column(str(evidence.groups.index.name))
        subject = fitted.target.subject(fitted.names.of_label)
        sections[f"By {name}"] = groups_html(evidence.groups, name, subject)
    wording = None
    if isinstance(fitted, FittedLeaves) and evidence.segments is not None:
        wording = fitted.wording.naming_sets()
        segments = segments_html(evidence.segments, fitted, wording)
        drawn = picture(content_of(fitted, PictureOptions(ids=True, wording=wording)))
        sections |= {"The model": drawn, "Segments": segments}
    elif isinstance(fitted, FittedEnsemble):
        sections["The model"] = ensemble.overview(fitted)
    meaning = "Each feature's share of the model's work in training. It is no measure of a cause."
    listed = [(name, escape(repr(value))) for name, value in params.items()]
    sections |= {
        "Feature importances": note(meaning) + importances(fitted),
        "Drift": _drift(evidence.drift, fitted.names),
        "Constraints": _constraints(fitted, wording),
        "Params": html_table(("param", "value"), listed),
    }
    if wording and wording.named_sets:
        sections["Appendix: sets of values"] = _sets(wording)
    parts = [f"<h2>{escape(title)}</h2>{body}" for title, body in sections.items()]
    return page(f"Model report: {fitted.names.of_label}", [_opening(evidence), *parts, _SIGNATURE])


def _opening(evidence: Evidence) -> str:
    today, summary = datetime.now().astimezone().date(), evidence.summary
    rows = _rows_in_words(counted(summary.rows, "row"), evidence.source, summary.weightCol)
    return note(f"Made on {today}, from {rows}.")


def _about(fitted: Fitted, size: str, evidence: Evidence, params: Mapping[str, object]) -> str:
    origin, summary = fitted.origin, evidence.summary
    trained = (
        f"rows that weigh {fitted.observed_total:,.0f}"
        if origin.rows is None
        else counted(origin.rows, "row")
    )
    facts = {
        "Model": f"{origin.learner}: {size}" if origin.learner else size,
        "Predicts": f"{fitted.names.of_label}: {fitted.target.task}",
        "Refitted on" if origin.is_refitted else "Trained on": _rows_in_words(
            trained, origin.source, params.get("weightCol")
        ),
        "Judged on": _rows_in_words(
            counted(summary.rows, "row"), evidence.source, summary.weightCol
        ),
    }
    if origin.snapshot:
        facts["Snapshot in training"] = origin.snapshot
    if fitted.is_calibrated:
        facts["Calibrated on"] = _rows_in_words("labelled rows", "", origin.calibration_weight)
    if left_out := fitted.schema.left_out:
        facts["Left out"] = "; ".join(f"{name}, since {why}" for name, why in left_out.items())
    facts["Model made by"] = f"c45spark {origin.release}".strip()
    facts["Report made by"] = f"c45spark {__version__}"
    rows = (f"<tr><th>{name}</th><td>{escape(text)}</td></tr>" for name, text in facts.items())
    return f"<table>{''.join(rows)}</table>"


def _rows_in_words(rows: str, source: str, weight: object) -> str:
    place = f" of {source}" if source else ""
    return f"{rows}{place}, weighted by {weight}" if weight else f"{rows}{place}, unweighted"


def _drift(drift: pd.DataFrame | None, names: Names) -> str:
    if drift is None:
        return f"<p>{no_profile()}</p>"
    rows = [
        (
            escape(names.of_column(name)),
            f"<b>{psi:.3f}, strong</b>" if psi >= STRONG_PSI else f"{psi:.3f}",
            *(escape(percent(share)) for share in shares),
        )
        for name, psi, *shares in drift.head(_MOST_FEATURES).itertuples(index=False)
    ]
    meaning = (
        "The population stability index (PSI) says how far a feature's values are from those in "
        f"training, by counts of rows: 0 is the same, and {STRONG_PSI} is strong drift. Unseen "
        "values are categories that training did not have."
    )
    header = ("feature", "PSI", "missing", "missing in training", "unseen")
    return note(meaning) + html_table(header, rows, len(drift) - len(rows), "feature")


def _constraints(fitted: Fitted, wording: Wording | None) -> str:
    names, target, lines = fitted.names, fitted.target, []
    subject = f"{target.figure} of {target.subject(names.of_label)}"
    for feature, direction in enumerate(fitted.directions):
        if direction:
            never = "falls" if direction == target.monotone_sign() else "rises"
            lines.append(f"As {names.of_feature(feature)} rises, the {subject} never {never}.")
    for feature, column in enumerate(fitted.schema.features):
        if column.ordered:
            order = " < ".join(map(plain, column.categories))
            lines.append(f"{names.of_feature(feature)} is ordered: {order}.")
    if isinstance(fitted, FittedTree) and wording:
        lines += _forced_nodes(fitted.branches, wording)
    return "".join(f"<p>{escape(line)}</p>" for line in lines or ["None."])


def _forced_nodes(branches: Branches, wording: Wording) -> Iterator[str]:
    steered = branches.steered
    for node, conditions in zip(steered, branches.conditions_of(steered), strict=True):
        place = f"node {node}, where {wording.all_of(conditions)}" if conditions else "the root"
        if branches.is_forced(node) and branches.is_leaf(node):
            yield f"A person forced a leaf at {place}."
        elif branches.is_forced(node):
            ways = "; ".join(wording.condition(each.condition) for each in branches.out_of(node))
            yield f"A person forced the split at {place}: {ways}."
        if excluded := branches.excluded.get(node):
            names = ", ".join(map(wording.names.of_feature, excluded))
            yield f"A person forced the tree to grow without {names} from {place}."


def _sets(wording: Wording) -> str:
    lines = []
    for (feature, codes), number in (wording.named_sets or {}).items():
        values = wording.names.schema.features[feature].texts_of(codes)
        title = f"Set {number}, {len(values):,} values of {wording.names.of_feature(feature)}:"
        lines.append(f"<p><b>{escape(title)}</b> {escape(', '.join(values))}</p>")
    return "".join(lines)
