"""A cost matrix guides what is learned, and not only the last decision."""

import json

import numpy as np
import pandas as pd
import pytest

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45RuleClassifier,
    CompactTreeClassifier,
    tune,
)
from c45spark._ml.evaluator import Evaluator

COSTS = {"fraud": {"ok": 10}}


def payments(rows=3000, seed=0):
    """Fraud is never the likelier class, but above 0.8 it is the one to act on."""
    random = np.random.default_rng(seed)
    x = random.random(rows).round(2)
    is_fraud = random.random(rows) < np.where(x > 0.8, 0.3, 0.01)
    groups = random.choice(list("abc"), rows)
    return pd.DataFrame({"x": x, "group": groups, "label": np.where(is_fraud, "fraud", "ok")})


@pytest.mark.parametrize(
    "learner",
    [
        CompactTreeClassifier(),
        C45Classifier(),
        C45Classifier(pruning="pep"),
        C45Classifier(pruning="reduced_error"),
        C45RuleClassifier(),
        BoostedC45Classifier(),
    ],
)
def test_each_learner_comes_near_the_least_cost(learner):
    new = payments(20_000, 1)
    is_fraud, is_flagged = new.label == "fraud", new.x > 0.8
    least = (10 * (is_fraud & ~is_flagged) + (is_flagged & ~is_fraud)).mean()
    model = learner.copy().setCostMatrix(COSTS).fit(payments())
    assert model.evaluate(new).cost < 1.2 * least


@pytest.mark.parametrize("kind", [C45Classifier, C45RuleClassifier, BoostedC45Classifier])
def test_the_unit_of_the_costs_does_not_matter(kind):
    in_cents = {"fraud": {"ok": 1000}, "ok": {"fraud": 100}}
    one, other = (kind(costMatrix=costs).fit(payments()) for costs in (COSTS, in_cents))
    np.testing.assert_allclose(one.predictProba(payments()), other.predictProba(payments()))
    assert other.evaluate(payments()).cost == pytest.approx(100 * one.evaluate(payments()).cost)


def test_costs_of_one_give_c45s_own_tree():
    rows = payments().assign(label=lambda rows: rows.label.where(rows.group != "a", "check"))
    even = C45Classifier(costMatrix=(1 - np.eye(3)).tolist()).fit(rows)
    assert even.rules().equals(C45Classifier().fit(rows).rules())


def test_boostings_probabilities_are_not_those_of_the_costly_rows():
    model = BoostedC45Classifier(costMatrix=COSTS).fit(payments())
    assert model.predictProba(payments())[:, 0].mean() == pytest.approx(0.07, abs=0.03)


def test_tune_chooses_by_cost_where_there_are_costs():
    found = tune(CompactTreeClassifier(costMatrix=COSTS), payments(), {"maxLeaves": [1, 2]})
    assert (found.metric, found.bestParams) == ("cost", {"maxLeaves": 2})


def test_costs_reach_the_tree_and_the_gates_of_a_command(run, engine, tmp_path):
    payments().to_parquet(tmp_path / "rows.parquet")
    line = "retrain --input @rows.parquet --store @store --json --gate max_cost=0.3 --run-id"
    plain = json.loads(run(f"{line} a --gate min_precision=0.2").out)
    costly = json.loads(
        run(f"{line} b --gate min_precision=0.2 --cost-matrix", json.dumps(COSTS)).out
    )
    assert (plain["promoted"], costly["promoted"]) == (False, True)


def test_the_evaluator_counts_the_models_costs():
    rows = pd.DataFrame({"x": 0, "label": ["a"] * 9 + ["b"]})
    model = C45Classifier(costMatrix=[[0, 1], [5, 0]]).fit(rows)
    assert Evaluator(metricName="cost").evaluate(model.transform(rows)) == 0.5
