"""Growth under monotone constraints, and what views say of rows that go against one."""

import numpy as np
import pandas as pd
import pytest
from support.credit import CONSTRAINED, loans

from c45spark import C45Classifier, CompactTreeClassifier, CompactTreeRegressor
from c45spark._algorithm.growing import constrained


def with_bad_pocket(size=8000):
    """Renters with a high share of debt nearly all default, whatever their grade."""
    random = np.random.default_rng(0)
    grade, debt = random.integers(0, 7, size), random.beta(2, 6, size).round(2)
    rents = random.random(size) < 0.5
    risk = np.where(rents & (debt > 0.55), 0.99, np.where(grade > 3, 0.5, 0.03 + 0.02 * grade))
    label = (random.random(size) < risk).astype(int)
    return pd.DataFrame({"grade": grade, "debt": debt, "rents": rents, "label": label})


@pytest.mark.parametrize("kind", [CompactTreeClassifier, CompactTreeRegressor])
def test_a_constraint_that_the_rows_keep_costs_no_leaf_its_rate(kind):
    rows = with_bad_pocket()
    segments = kind(monotone={"grade": 1}).fit(rows).segments(rows)
    assert (segments.rate - segments.estimate)[segments.rows > 60].abs().max() < 0.1


def test_the_tree_loses_less_than_if_each_test_is_judged_alone(monkeypatch):
    rows, learner = with_bad_pocket(), CompactTreeClassifier(monotone={"grade": 1}, maxLeaves=8)
    together = learner.fit(rows).evaluate(rows).logLoss
    monkeypatch.setattr(constrained, "MOST_LEAVES", 1)
    assert together < learner.fit(rows).evaluate(rows).logLoss - 0.002


def test_counting_ahead_changes_no_tree(monkeypatch):
    learner, rows = CompactTreeClassifier(**CONSTRAINED), loans(6000)
    expected = learner.fit(rows).toText()
    monkeypatch.setattr(constrained._Leaf, "favourite", property(lambda _: None, lambda *_: None))
    assert learner.fit(rows).toText() == expected


def test_growth_goes_on_past_the_leaves_that_are_judged_together(monkeypatch):
    monkeypatch.setattr(constrained, "MOST_LEAVES", 3)
    assert CompactTreeClassifier(**CONSTRAINED, maxLeaves=6).fit(loans(6000)).numLeaves == 6


@pytest.mark.parametrize("kind", [CompactTreeClassifier, C45Classifier])
def test_pooled_leaves_have_one_estimate_and_are_no_siblings(kind):
    rows = loans(6000)
    model = kind(**CONSTRAINED | {"monotone": {"grade": 1, "income": 1}}).fit(rows)
    segments = model.segments(rows).join(model.nodes().parent, "id")
    steps = np.diff(np.unique(segments.estimate))
    assert steps.min() > 1e-7
    assert not segments.duplicated(["parent", "estimate"]).any()


def test_views_show_both_figures_and_name_the_constraint():
    rows = pd.DataFrame({"x": [1, 1, 2, 2], "label": [0, 1, 0, 1], "n": [800, 200, 400, 600]})
    model = CompactTreeClassifier(countCol="n", monotone={"x": 1}, shrinkage=0).fit(rows)
    backwards = rows.assign(x=3 - rows.x)
    refitted = model.refit(backwards)
    segments = refitted.segments(backwards)
    assert segments[["rate", "estimate", "constraint"]].to_numpy().tolist() == [
        [0.6, pytest.approx(0.4), "x"],
        [0.2, segments.estimate[0], "x"],
    ]
    assert model.segments(rows).constraint.tolist() == ["", ""]
    assert "60.0%" in refitted.toSVG()
    assert "constraint on x" in refitted.toSVG()
    assert "<td>held by the constraint on x</td>" in refitted.report(backwards)
