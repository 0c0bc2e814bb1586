"""Folds and hold-outs by groupCol and by timeCol."""

import json

import numpy as np
import pandas as pd
import pytest
from support.tables import blocks_of, shape_of, to_spark

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    CARTClassifier,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Dataset,
    InputError,
    tune,
)
from c45spark._data.row_splits import ALL_ROWS, Purpose


def visits(customers=150):
    """A customer's six rows share a label, which nothing predicts. `x` gives the customer away."""
    random = np.random.default_rng(0)
    ids = np.repeat(np.arange(customers), 6)
    return pd.DataFrame(
        {
            "customer": [f"c{each}" for each in ids],
            "day": pd.Timestamp("2025-01-01") + pd.to_timedelta(ids, "D"),
            "x": random.random(customers)[ids],
            "noise": random.random(len(ids)),
            "label": random.integers(0, 2, customers)[ids],
        }
    )


def learner_by(param, kind=CARTClassifier, **params):
    column = {"groupCol": "customer", "timeCol": "day"}[param]
    return kind(featureCols=["x", "noise"], **{param: column}, **params)


def xs_of(table, row_set):
    reader = table.reader(table.layout.schema.label, row_set)
    blocks = [reader.block(block) for block in blocks_of(table)]
    return np.concatenate([reader.encoder.values(block)[0] for block in blocks])


@pytest.mark.parametrize("seed", [0, 1, -7])
def test_a_group_lies_in_one_fold(seed):
    with Dataset(visits(), featureCols=["x"], groupCol="customer") as dataset:
        test = ALL_ROWS.hold_out(Purpose.TEST, seed, 0.2)
        parts = [test.held_out, *(fold.held_out for fold in test.training.folds(seed, 4))]
        found = [set(xs_of(dataset._data, part)) for part in parts]
    assert list(map(len, found)) == [30] * 5
    assert len(set.union(*found)) == 150


def test_a_fold_in_time_trains_on_the_past_and_measures_the_next_period():
    rows = visits().assign(x=np.arange(900) // 6).sample(frac=1, random_state=0)
    with Dataset(rows, featureCols=["x"], timeCol="day") as dataset:
        splits = [*ALL_ROWS.folds(0, 2), ALL_ROWS.hold_out(Purpose.TEST, 0, 0.2)]
        found = [[xs_of(dataset._data, part) for part in split] for split in splits]
    assert [[(part.min(), part.max()) for part in split] for split in found] == [
        [(0, 49), (50, 99)],
        [(0, 99), (100, 149)],
        [(0, 119), (120, 149)],
    ]


@pytest.mark.parametrize("param", ["groupCol", "timeCol"])
def test_tune_does_not_reward_memory(param):
    grid = {"maxDepth": [30]}
    at_random = tune(CARTClassifier(featureCols=["x", "noise"]), visits(), grid)
    assert at_random.results["mean"][0] > 0.8
    assert tune(learner_by(param), visits(), grid).results["mean"][0] < 0.62


@pytest.mark.parametrize("param", ["groupCol", "timeCol"])
def test_pruning_and_boosting_hold_out_by_it(param):
    at_random = C45Classifier(featureCols=["x", "noise"], pruning="reduced_error").fit(visits())
    pruned = learner_by(param, C45Classifier, pruning="reduced_error").fit(visits())
    assert pruned.numLeaves < at_random.numLeaves / 2
    boosted = learner_by(param, BoostedC45Classifier, validationFraction=0.3, trials=3)
    assert min(boosted.fit(visits())._fitted.held_out_errors) > 0.35


def test_the_column_is_no_feature():
    model = CARTClassifier(groupCol="customer", excludeCols=["day"]).fit(visits())
    assert model.featureNames == ["x", "noise"]
    assert len(model.predict(visits()[["x", "noise"]])) == 900


@pytest.mark.parametrize("flag", ["--group-col customer", "--time-col day"])
def test_train_holds_out_and_folds_by_it(run, engine, tmp_path, flag):
    visits().to_csv(tmp_path / "rows.csv", index=False)
    line = "train --input @rows.csv --model @model --algorithm cart --feature-cols x,noise"
    report = json.loads(run(f"{line} {flag} --test-fraction 0.4 --folds 2 --json").out)
    assert report["test"]["rows"] == 360
    assert max(report[name]["accuracy"] for name in ("test", "crossValidation")) < 0.65


@pytest.mark.parametrize("param", ["groupCol", "timeCol"])
def test_spark_holds_out_the_same_rows(spark, param):
    rows = visits(60).assign(day=lambda rows: rows.day.dt.date)
    learner = learner_by(param, C45Classifier, pruning="reduced_error")
    assert shape_of(learner.fit(to_spark(spark, rows))) == shape_of(learner.fit(rows))


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({"groupCol": "customer", "timeCol": "day"}, {}, "groupCol and timeCol"),
        ({"groupCol": "customer"}, {"customer": "one"}, "too few different values"),
        ({"timeCol": "customer"}, {}, "timeCol"),
        ({"timeCol": "day"}, {"day": lambda rows: rows.day.where(rows.x > 0.1)}, "day"),
        ({"groupCol": "client"}, {}, "client"),
    ],
)
def test_a_split_that_has_no_meaning_is_refused(params, change, message):
    with pytest.raises(InputError, match=message):
        tune(
            CARTClassifier(featureCols=["x"], **params),
            visits().assign(**change),
            {"maxDepth": [1]},
        )


def sites(sizes):
    """The rate differs from site to site, and no feature tells anything."""
    site = np.repeat(np.arange(len(sizes)), sizes)
    is_bad = np.arange(len(site)) % 10 < 1 + site % 8
    return pd.DataFrame({"site": site, "x": 1.0, "label": np.where(is_bad, "bad", "ok")})


def test_scores_of_different_folds_are_not_ranked_against_each_other(run, tmp_path):
    sites([100] * 10).to_parquet(tmp_path / "rows.parquet")
    line = "train --input @rows.parquet --model @m --group-col site --folds 5 --json"
    figures = json.loads(run(line).out)["crossValidation"]
    assert (figures["auc"], figures["perClass"]["bad"]["auc"], figures["ks"]) == (0.5, 0.5, 0)
    assert figures["rows"] == 1000


@pytest.mark.parametrize(
    ("flag", "sizes", "folds"),
    [
        ("--group-col", [600, 300, 40, 30, 20], 5),
        ("--group-col", [20, 30, 500], 3),
        ("--time-col", [20, 20, 20, 900, 20, 20], 5),
        ("--time-col", [20, 500, 30], 2),
    ],
)
def test_every_fold_gets_rows_or_the_true_number_is_given(run, tmp_path, flag, sizes, folds):
    sites(sizes).to_parquet(tmp_path / "rows.parquet")
    result = run(f"train --input @rows.parquet --model @m {flag} site --folds 5")
    assert f"Over {folds} folds" in result.out
    assert (f"Only {folds} of the 5 folds" in result.err) == (folds < 5)


def near_copies(groups, copies, seed=0):
    random = np.random.default_rng(seed)
    group = np.arange(groups).repeat(copies)
    values = random.normal(size=(groups, 3))[group] + random.normal(0, 0.001, (len(group), 3))
    label = random.integers(2, size=groups)[group]
    return pd.DataFrame(values, columns=list("abc")).assign(group=group, label=label)


def test_a_forest_draws_whole_groups():
    rows = near_copies(300, 8)
    assert C45ForestClassifier(groupCol="group").fit(rows).outOfBagError > 0.4
    assert C45ForestClassifier(excludeCols=["group"]).fit(rows).outOfBagError < 0.05


@pytest.mark.parametrize("kind", [CompactTreeClassifier, CompactTreeRegressor])
def test_intervals_count_groups(kind):
    rows = near_copies(200, 20)
    model = kind(groupCol="group", maxLeaves=1).fit(rows)

    def width(table):
        [segment] = model.segments(table).itertuples()
        return segment.high - segment.low

    assert width(rows) == pytest.approx(width(rows[::20].drop(columns="group")), rel=0.1)
    independent = width(rows.drop(columns="group"))
    assert width(rows) > 4 * independent
    for groups in (np.arange(len(rows)) % 199, np.nan):
        assert width(rows.assign(group=groups)) == pytest.approx(independent, rel=0.1)
