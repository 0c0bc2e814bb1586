"""The paired test, against the same figures worked out row by row."""

import numpy as np
import pytest
from support.feeds import month
from support.tables import mixed, to_spark

from c45spark import C45Classifier, CompactTreeRegressor
from c45spark._backends.choosing import backend_for
from c45spark._measuring.metrics import MetricSums
from c45spark._measuring.one_pass import Side, TableRows
from c45spark._measuring.two_models import PairedTest
from c45spark._schema.columns import NUMBER, Column
from c45spark._schema.roles import COUNT, WEIGHT


def gains(model, rival, table, group=None):
    column = Column(group, NUMBER, "double") if group else None
    others = [column] if column else []
    sides = [Side(each._fitted, each._label, others=others) for each in (model, rival)]
    with backend_for(table) as backend:
        rows = TableRows(backend, sides, model._roles_on(backend, {WEIGHT: None, COUNT: None}))
        rows.keep()
        metrics = [MetricSums(rows, side.fitted, number) for number, side in enumerate(sides)]
        rows.measure(*metrics)
        test = PairedTest(rows, [each.sums for each in metrics], column)
        rows.measure(test)
    return test.gains()


def test_the_errors_are_mcnemars_and_delongs():
    deep, stump = (C45Classifier(maxDepth=depth).fit(month(0)) for depth in (5, 1))
    rows = month(1, 500)
    found, is_bad = gains(deep, stump, rows).over_rival, (rows.label == "bad").to_numpy()
    differing = (deep.predict(rows) != stump.predict(rows)).sum()
    assert found["accuracy"].error == pytest.approx(np.sqrt(differing) / 500)

    def rightly_ranked(model):
        scores = model.predictProba(rows)[:, 0]
        return (1 + np.sign(np.subtract.outer(scores[is_bad], scores[~is_bad]))) / 2

    pairs = rightly_ranked(deep) - rightly_ranked(stump)
    variance = sum((pairs.mean(axis) ** 2).sum() / pairs.shape[1 - axis] ** 2 for axis in (0, 1))
    assert found["auc"] == pytest.approx((pairs.mean(), np.sqrt(variance)))


@pytest.mark.parametrize("costs", [None, {"top": {"low": 5}}])
def test_the_gains_are_those_of_the_summaries(request, engine, costs):
    learner, rows = C45Classifier(weightCol="weight", costMatrix=costs), mixed(seed=1)
    model = learner.fit(mixed())
    rival = learner.setFeatureCols(["colour", "count"]).fit(mixed().query("label != 'mid'"))
    own, other, name = model.evaluate(rows), rival.evaluate(rows), "cost" if costs else "accuracy"
    table = to_spark(request.getfixturevalue("spark"), rows) if engine == "spark" else rows
    found = gains(model, rival, table)
    assert found.over_rival["auc"].size == pytest.approx(own.auc - other.auc)
    assert found.over_rival[name].size == pytest.approx(other.cost - own.cost)
    assert found.over_base_rate["auc"].size == pytest.approx(own.auc - 0.5)


def test_a_regression_gains_r2_and_the_rows_of_a_group_count_as_one():
    model, rival = (
        CompactTreeRegressor(labelCol="income", maxLeaves=n).fit(month(0)) for n in (6, 2)
    )
    rows = month(1, 60).reset_index(names="customer")
    once = gains(model, rival, rows)
    assert once.over_base_rate["r2"].size == pytest.approx(model.evaluate(rows).r2)
    repeated = gains(model, rival, rows.loc[rows.index.repeat(9)], "customer")
    assert repeated.over_rival["r2"] == pytest.approx(once.over_rival["r2"], rel=0.05)
