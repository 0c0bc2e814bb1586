"""Random tables and models of every learner, for checking each export in its own runtime."""

import pickle
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

import c45spark

from .tables import ODD_VALUES

ODD_NAME = 'it\'s "名字"\n<b>&{x}\\'
TEXTS = [
    *ODD_VALUES,
    "'''+__import__('os').abort()+'''",
    '"""',
    " padded ",
    "two words",
    "]]>",
    "r\rn",
]
GRADES = ["low", "mid", "high", "top"]
LEARNED = {"missing": "learned"}
COSTS = [[0, 1, 4], [2, 0, 1], [3, 1, 0]]
# Each learner with its params, and its label.
CASES = {
    "c45": ("C45Classifier", {"pruning": "none"}, "text"),
    "c45 learned": ("C45Classifier", LEARNED | {"smoothing": 1}, "whole"),
    "subsets, pooled": (
        "C45Classifier",
        {"categoricalSplit": "subset", "minCategoryWeight": 36},
        "yes",
    ),
    "id3, large": ("ID3Classifier", {}, "text"),
    "cart, costs": ("CARTClassifier", LEARNED | {"maxDepth": 6, "costMatrix": COSTS}, "text"),
    "compact": ("CompactTreeClassifier", {"categoryCost": 0, "positiveClass": True}, "yes"),
    "compact, calibrated": ("CompactTreeClassifier", {"thresholds": [0.2, 0.5, 0.3]}, "half"),
    "monotone": ("CompactTreeClassifier", {"monotone": {"x": 1, "grade": 1}}, "yes"),
    "steered": ("C45Classifier", {"maxDepth": 3}, "text"),
    "one leaf": ("CompactTreeClassifier", {"maxLeaves": 1}, "text"),
    "means": ("CARTRegressor", {"maxDepth": 6}, "score"),
    "compact means": ("CompactTreeRegressor", {"maxLeaves": 40, "categoryCost": 0}, "score"),
    "rules": ("C45RuleClassifier", {}, "text"),
    "rules, subsets, calibrated": ("C45RuleClassifier", {"categoricalSplit": "binary"}, "yes"),
    "boosted": ("BoostedC45Classifier", {"trials": 3}, "text"),
    "boosted, costs": (
        "BoostedC45Classifier",
        LEARNED | {"trials": 3, "costMatrix": [[0, 1], [5, 0]]},
        "yes",
    ),
    "forest": ("C45ForestClassifier", {"numTrees": 4, "categoryCost": 0}, "whole"),
    "forest, calibrated": ("C45ForestClassifier", {"numTrees": 3, "maxDepth": 4}, "text"),
    "others pooled": ("CARTClassifier", LEARNED | {"maxDepth": 6, "maxCategories": 5}, "text"),
    "rules, others pooled": ("C45RuleClassifier", {"maxCategories": 4}, "text"),
    "rates": ("CompactTreeRegressor", {"exposureCol": "years"}, "events"),
    "ranges": ("CompactTreeRegressor", {"quantiles": [0.05, 0.95]}, "score"),
    "effects": ("UpliftTree", {"treatmentCol": "arm", "minInstancesPerNode": 10}, "yes"),
    "bands": ("CompactTreeClassifier", {"maxLeaves": 1}, "yes"),
}
# PMML states a tree that shares rows in a form of its own, so it is given more of them.
SHARING = {
    "shared, costs": ("CARTClassifier", {"maxDepth": 5, "costMatrix": COSTS}, "text"),
    "shared, calibrated": ("C45Classifier", {"thresholds": [0.2, 0.5, 0.3]}, "half"),
    "shared, smoothed": ("C45Classifier", {"smoothing": 1, "maxCategories": 5}, "whole"),
    "shared, boosted, calibrated": ("BoostedC45Classifier", {"trials": 2, "maxDepth": 4}, "yes"),
    "shared forest": (
        "C45ForestClassifier",
        {"missing": "fractional", "numTrees": 3, "maxDepth": 4},
        "text",
    ),
}
CODED = [
    f"{name}, with codes"
    for name in ("c45", "c45 learned", "compact means", "rules", "boosted", "forest")
]
# For each column a cell that stands for a missing value, and that code as a model holds it.
MISSING_CODES = {
    ODD_NAME: ("it's not\\known", "it's not\\known"),
    "x": (-999.0, -999),
    "single": (np.float32(-99.9), -99.9),
    "day": (date(1900, 1, 1), -25_567.0),
    "instant": (datetime(1970, 1, 1, tzinfo=UTC), 0.0),
    "clock": (datetime(2100, 1, 1), 4_102_444_800e6),
    "wait": (timedelta(seconds=-1), -1.0),
    "grade": ("?", "?"),
    "zip": (99_999, 99_999.0),
}
_RUN_MODULE = """
import pickle, sys
import exported
rows = pickle.load(sys.stdin.buffer)
proba = getattr(exported, "predict_proba", lambda row: None)
answers = [(exported.predict(row), proba(row), exported.reasons(row)) for row in rows]
pickle.dump(answers, sys.stdout.buffer)
"""


class Case(NamedTuple):
    model: Any
    rows: pd.DataFrame
    with_nulls: pd.DataFrame | None = None  # In place of the codes for missing values.

    @property
    def meant(self):
        return self.rows if self.with_nulls is None else self.with_nulls

    @property
    def estimates(self):
        model, rows = self.model, self.meant
        return model.predictProba(rows) if self.has_classes else model.predict(rows)[:, None]

    @property
    def has_classes(self):
        return hasattr(self.model, "classes")

    @property
    def leaves(self):
        """What `leafCol` gives, but -1 for a row that is shared. An ensemble has none."""
        if hasattr(self.model, "trees"):
            return None
        scored = self.model.copy().setLeafCol("id").setPathCol("path").transform(self.meant)
        return scored.id.mask(scored.path.str.contains("so the row is shared"), -1).tolist()

    @property
    def records(self):
        """With only the standard library's types. A missing number is NaN, or None."""

        def plain(cell, may_be_nan):
            if pd.isna(cell):
                return float("nan") if may_be_nan else None
            if isinstance(cell, pd.Timedelta):
                return cell.to_pytimedelta()
            if isinstance(cell, pd.Timestamp):
                return (
                    cell.tz_convert(ZoneInfo("Asia/Tokyo")) if cell.tz else cell
                ).to_pydatetime()
            return cell

        numbers = set(self.rows.select_dtypes("floating"))
        return [
            {name: plain(cell, row % 2 and name in numbers) for name, cell in own.items()}
            for row, own in enumerate(self.rows.to_dict("records"))
        ]

    def check(self, predictions, estimates):
        np.testing.assert_allclose(np.array(estimates, float), self.estimates, rtol=0, atol=1e-9)
        if self.has_classes:
            assert list(predictions) == self.model.predict(self.meant).tolist()


def random_table(seed, rows):
    """Few values to a column, so that many rows lie on a threshold."""
    random = np.random.default_rng(seed)
    steps = random.integers(0, 12, (10, rows))
    start = pd.Timestamp("2026-03-28 23:00", tz="Europe/Berlin")  # The clocks go forward.
    table = pd.DataFrame(
        {
            ODD_NAME: np.array(TEXTS)[random.integers(0, len(TEXTS), rows)],
            "x": steps[0] / 10 - 0.3,
            "single": (steps[1] / 10).astype(np.float32),
            "day": [date(2026, 1, 1) + timedelta(int(step)) for step in steps[2]],
            "instant": start + pd.to_timedelta(steps[3] * 1800.25, "s"),
            "clock": pd.Timestamp("2026-01-01") + pd.to_timedelta(steps[4] * 250, "ms"),
            "wait": pd.to_timedelta(steps[5] * 1.5, "s"),
            "flag": pd.array(steps[6] > 5, "boolean"),
            "grade": np.array(GRADES)[steps[7] // 3],
            "zip": pd.array(steps[8] // 2 * 1000, "Int64"),
        }
    )
    score = (
        (steps[:9] > 5).sum(axis=0) + table[ODD_NAME].str.len() % 3 + random.normal(0, 0.5, rows)
    )
    thirds = np.digitize(score, [4.7, 6.3])
    labels = {
        "text": np.array(ODD_VALUES[:3])[thirds],
        "whole": thirds * 10 - 5,
        "half": thirds / 2,
        "yes": score > 5.5,
        "score": 1000 + score,
        "events": thirds * 2,
    }
    return table.mask(random.random(table.shape) < 0.08), labels


def with_missing_codes(model, codes):
    """A copy of the model, with those codes by the column's name."""
    copy, schema = model.copy(), model._fitted.schema
    features = (replace(each, missing_codes=codes.get(each.name, ())) for each in schema.features)
    copy._fitted = replace(model._fitted, schema=replace(schema, features=tuple(features)))
    return copy


def coded_case(case):
    """Every other gap is written as a code."""
    rows = case.rows.copy()
    for name, (cell, _) in MISSING_CODES.items():
        rows.loc[rows.index[rows[name].isna()][::2], name] = cell
    codes = {name: (code,) for name, (_, code) in MISSING_CODES.items()}
    return Case(with_missing_codes(case.model, codes), rows, case.rows)


@cache
def export_case(name):
    if name in CODED:
        return coded_case(export_case(name.removesuffix(", with codes")))
    seed = [*CASES, *SHARING].index(name)
    (table, labels), (kind, params, label) = random_table(seed, 600), (CASES | SHARING)[name]
    table = table.sample(frac=1, axis=1, random_state=seed)
    table["y"], learner = labels[label], getattr(c45spark, kind)
    roles = {"years": 1 + table.index % 3 / 4, "arm": table.index % 2}
    table = table.assign(**{name: roles[name] for name in roles if name in params.values()})
    params = params | {"labelCol": "y", "categoricalCols": ["zip"]}
    params["handleInvalid"] = "keep" if seed % 3 == 1 else "match"
    if "Rule" not in kind:
        params["orderedCols"] = {"grade": GRADES}
    model = learner(**params).fit(table)
    if "calibrated" in name:
        other, labels = random_table(100, 600)
        model = model.calibrate(other.assign(y=labels[label]))
    if name == "steered":
        model = model.split(0, table, ODD_NAME, groups=[TEXTS[:7], TEXTS[7:9]], missing=1)
        model = (
            model.split(2, table, "x", at=0.2, missing=0)
            .split(1, table, "single", at=[0.2, 0.5, 0.8])
            .split(3, table, "day", at=["2026-01-03", "2026-01-07"], missing=1)
            .grow(table, maxDepth=4)
            .refit(table.head(40))
        )
    if name == "bands":
        model = model.split(0, table, "x", at=[-0.1, 0.2, 0.5], missing=1)
        model = model.split(4, table, "grade", at=["low", "high"]).grow(table, maxLeaves=10)
    rows = random_table(200 + seed, 300)[0]
    rows.loc[:15, ODD_NAME], rows.loc[10:25, "zip"], rows.loc[20:30, "grade"] = "new", 7, "TOP"
    rows.loc[40:60, ODD_NAME] = ["TWO WORDS", "Two words ", "padded"] * 7
    rows.loc[30:33, "x"] = [np.inf, -np.inf, 0.1 + 0.2, 1e300]
    rows.loc[34:40, "instant"] += pd.Timedelta(1, "us")
    return Case(model, rows.mask(np.outer(rows.index == 299, np.ones(rows.shape[1], bool))))


def by_bare_python(source, records, folder):
    """Each row's prediction, probabilities and reasons, from a Python with no packages."""
    (folder / "exported.py").write_text(source, "utf-8")
    command = [sys.executable, "-S", "-E", "-W", "error", "-c", _RUN_MODULE]
    return pickle.loads(subprocess.check_output(command, input=pickle.dumps(records), cwd=folder))


def onnx_inputs(session, rows):
    def cells(column, kind):
        if kind == "tensor(string)":
            return column.astype(object).map(lambda cell: "" if pd.isna(cell) else str(cell))
        if column.name == "day":
            return (pd.to_datetime(column) - pd.Timestamp(0)) / pd.Timedelta(1, "D")
        if column.dtype.kind == "M":
            return column.map(lambda cell: np.nan if pd.isna(cell) else cell.value // 1000)
        return column.dt.total_seconds() if column.dtype.kind == "m" else column

    return {
        each.name: cells(rows[each.name], each.type).to_numpy(
            object if "string" in each.type else float
        )[:, None]
        for each in session.get_inputs()
    }
