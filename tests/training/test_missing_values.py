import json
import logging
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed, shape_of

from c45spark import C45Classifier, C45Warning, CARTClassifier, CARTRegressor, load
from c45spark._algorithm.routing import route
from c45spark._algorithm.settings import Settings
from c45spark._algorithm.tree import with_room


def many_valued(rows, values, seed=0):
    random = np.random.default_rng(seed)
    codes = random.integers(0, values, rows)
    table = pd.DataFrame({"c": np.char.add("c", codes.astype(str)), "x": random.normal(size=rows)})
    table["label"] = 2 * (codes % 2) + table.x > 1
    return table.assign(c=table.c.mask(random.random(rows) < 0.2))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "params",
    [
        {"minFragment": 0.25},
        {"minFragment": 1, "categoricalSplit": "binary", "maxDepth": 3},
        {"missing": "learned"},
        {"missing": "learned", "categoricalSplit": "binary", "categoryCost": 1},
        {"missing": "learned", "categoricalSplit": "subset", "thresholdStyle": "round"},
    ],
    ids=str,
)
def test_histograms_the_shuffle_and_exact_growth_agree_in_any_order(params, seed):
    rows = mixed(200, seed, 0.25).sample(500, replace=True, random_state=seed)
    learner = C45Classifier(weightCol="weight", subtreeRaising=False, maxBins=1000, **params)
    expected = shape_of(learner.fit(rows))
    assert len(expected) > 5
    for local_rows in (0, 150):
        in_passes = learner.copy().setParams(localRows=local_rows, numPartitions=3)
        assert shape_of(in_passes.fit(rows[::-1])) == expected
    with_raising = learner.setSubtreeRaising(True)
    assert shape_of(with_raising.fit(rows)) == shape_of(with_raising.fit(rows.sort_values("x")))


def test_fragments_are_few_and_keep_their_expected_weights():
    tree = (
        C45Classifier(maxDepth=1, featureCols=["c"], pruning="none")
        .fit(many_valued(3000, 40))
        ._fitted.tree
    )
    tree = with_room(tree, 0)  # As it was in training.
    tree.working["share_end"][1:] = np.cumsum(tree.nodes["share"][1:])
    unknown, keys = np.full((1, 20_000), np.nan), np.arange(20_000, dtype=np.uint64)
    arrivals = np.concatenate(
        list(route(tree, unknown, np.ones(20_000), Settings(min_fragment=0.25), keys))
    )
    assert set(np.bincount(arrivals["row"])) == {4}
    received = np.bincount(arrivals["node"], arrivals["weight"])[1:] / 20_000
    np.testing.assert_allclose(received, tree.nodes["share"][1:], rtol=0.1)


def test_identical_rows_draw_apart_and_probabilities_add_up():
    rows = pd.DataFrame(
        {"c": [*"abcdefgh", *[None] * 8] * 4000, "label": ([0, 1] * 4 + [1] * 8) * 4000}
    )
    learner = C45Classifier(pruning="none", collapse=False)
    model = learner.fit(rows)  # Large enough for the default to draw.
    weights = model.nodes().weight[1:]
    assert weights.tolist() == pytest.approx([8000] * 8, rel=0.02)
    assert weights.tolist() != pytest.approx([8000] * 8)
    assert learner.setMinFragment(0).fit(rows).nodes().weight[1:].tolist() == [8000] * 8
    np.testing.assert_allclose(model.predictProba(rows[:16]).sum(axis=1), 1)


def test_a_small_table_shares_its_rows_exactly(fitted):
    assert C45Classifier(weightCol="weight", minFragment=0).fit(mixed()).toJSON() == fitted.toJSON()


@pytest.mark.parametrize("values", [np.arange(40.0) % 7, np.array([*"abcd"] * 10)])
@pytest.mark.parametrize("learner", [C45Classifier(), CARTClassifier(), CARTRegressor()])
def test_a_gap_that_predicts_the_label_is_learned_or_pointed_out(learner, values, tmp_path):
    rows = pd.DataFrame({"x": values, "label": [0] * 20 + [1] * 20})
    rows["x"] = rows.x.mask(rows.label == 1)
    with pytest.warns(C45Warning, match="Whether 'x' is missing.*missing='learned'"):
        learner.fit(rows)
    learner.copy().setMissing("learned").fit(rows).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert sorted(model.rules().conditions) == ["x is known", "x is unknown"]
    assert model.predict(rows).tolist() == rows.label.tolist()
    conditions = [node["condition"] for node in json.loads(model.toJSON())["nodes"][1:]]
    assert sorted(condition["missing"] for condition in conditions) == [False, True]


@pytest.mark.parametrize(("label", "side"), [(0, "<= 9"), (1, "> 9")])
def test_missing_values_join_the_side_that_they_resemble(label, side):
    rows = pd.DataFrame(
        {"x": [*range(30), *[None] * 5], "label": [0] * 10 + [1] * 20 + [label] * 5}
    )
    model = C45Classifier(missing="learned").fit(rows)
    assert f"(x {side} or unknown): {label}" in model.toText()
    assert model.evaluate(rows).accuracy == 1


def test_what_a_test_never_saw_takes_its_heaviest_branch():
    rows = pd.DataFrame({"c": [*"a" * 5, *"b" * 9, *"c" * 5], "label": [0] * 5 + [1] * 9 + [2] * 5})
    asked = pd.DataFrame({"c": [None, "new"]})
    assert (
        C45Classifier(missing="learned").fit(rows).predictProba(asked).tolist() == [[0, 1, 0]] * 2
    )
    with_gaps = pd.concat([rows, pd.DataFrame({"c": [None] * 4, "label": 3})])
    assert C45Classifier(missing="learned").fit(with_gaps).predict(asked).tolist() == [3, 1]


def test_the_category_cost_is_in_bits_for_each_value_but_one():
    rows = many_valued(2000, 20).dropna()
    free, charged = (
        CARTClassifier(criterion="gain", maxDepth=1, featureCols=["c"], categoryCost=cost)
        .fit(rows)
        .nodes()
        .gain[0]
        for cost in (0, 2)
    )
    assert free - charged == pytest.approx(2 * 19 / len(rows))


@pytest.mark.parametrize("criterion", ["gain", "gini"])
def test_a_noisy_many_valued_column_is_pointed_out_or_priced_out(criterion):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.normal(size=4000), "tail": random.integers(0, 800, 4000)})
    rows["label"] = rows.x + random.normal(0, 2, 4000) > 0
    learner = CARTClassifier(criterion=criterion, maxDepth=2, categoricalCols=["tail"])
    with pytest.warns(C45Warning, match="'tail' has .* values.*categoryCost=1"):
        learner.fit(rows)
    with warnings.catch_warnings(action="error"):
        assert set(learner.setCategoryCost(1).fit(rows).nodes().feature.dropna()) == {"x"}


def test_progress_moves_while_small_nodes_are_finished(caplog, monkeypatch):
    from c45spark._algorithm.learner import Learner

    finish, turns = Learner.finish_each, iter(range(100))

    def one_after_another(*arguments):
        """Each task waits until the progress of the one before has been shown."""
        turn, deadline = next(turns), time.monotonic() + 20
        while turn > 0 and caplog.text.count("finishing") < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
        return finish(*arguments)

    monkeypatch.setattr(Learner, "finish_each", one_after_another)
    with caplog.at_level(logging.INFO, "c45spark"):
        C45Classifier(localRows=300, numPartitions=2).fit(mixed())
    lines = [record.getMessage() for record in caplog.records if "finishing" in record.getMessage()]
    assert len(lines) > 1
    assert "% of rows settled" in lines[1]
    assert "(0% of rows settled" not in caplog.text
