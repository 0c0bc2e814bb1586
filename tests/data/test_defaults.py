"""With no param set, a table gives the right model, or a refusal whose remedy works."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.ensemble import AdaBoostClassifier
from support.tables import mixed

import c45spark
from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45Warning,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    Evaluator,
    InputError,
    load,
    sklearn,
)
from c45spark._algorithm.single_precision import as_decimals, last_double_up_to

ROWS = mixed().drop(columns="weight")
HALVES = [0] * 20 + [1] * 20


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(),
        CompactTreeClassifier(minCategoryWeight=30),
        BoostedC45Classifier(trials=3),
        c45spark.C45RuleClassifier(),
        CARTRegressor(labelCol="x", minInstancesPerNode=20),
    ],
)
def test_weights_that_sum_to_1_give_the_unweighted_model(learner):
    rows = ROWS.dropna(subset="x")
    weighted = learner.copy().setWeightCol("w").fit(rows.assign(w=1 / len(rows)))
    assert weighted.toDebugString == learner.fit(rows).toDebugString


def test_scikit_learns_adaboost_gets_real_trees():
    rows = ROWS.dropna()
    boosted = AdaBoostClassifier(sklearn.C45Classifier(max_depth=2), n_estimators=2)
    boosted.fit(rows[["x", "count"]], rows.label == "top")
    assert boosted.estimators_[0].model_.numLeaves > 1


def test_a_float_stands_for_its_shortest_decimal():
    random = np.random.default_rng(0)
    floats = np.float32(random.normal(size=2000) * 10.0 ** random.integers(-12, 12, 2000))
    floats = np.append(floats, np.float32([0.1, 0.7, 1e-3, 999999.9, 0, np.inf]))
    assert as_decimals(floats).tolist() == [float(str(each)) for each in floats]
    for threshold in (0.2, 0.7, -0.15, 0.0, 0.123456789, 16777217.0):
        last = last_double_up_to(threshold)
        own, above = as_decimals(np.array([last, np.nextafter(last, np.inf)]))
        assert own <= threshold < above


@pytest.mark.parametrize("learner", [C45Classifier(), CompactTreeClassifier(), CARTClassifier()])
@pytest.mark.parametrize("trained_as", ["float32", "float64"])
@pytest.mark.parametrize("cut", [0.1, 0.2, 0.7])
def test_a_value_has_one_answer_however_it_arrives(learner, trained_as, cut):
    doses = np.repeat(np.arange(1, 10) / 10, 30)
    rows = pd.DataFrame({"dose": doses, "label": doses > cut})
    model = learner.fit(rows.astype({"dose": trained_as}))
    assert model.toText() == learner.fit(rows).toText()
    arrivals = [doses, np.float32(doses)]
    if trained_as == "float32":
        arrivals.append(np.float32(doses).astype(float))
    for values in arrivals:
        table = pd.DataFrame({"dose": values})
        assert model.predict(table).tolist() == rows.label.tolist()
        scored = duckdb.connect().register("t", table).sql(model.toSQL("t", "duckdb")).df()
        assert scored.predictedLabel.tolist() == rows.label.tolist()


@pytest.mark.parametrize("spelled", ["Red", " red", "r ed", "ｒｅｄ"])
def test_a_near_miss_is_the_known_value_unless_it_is_refused_or_kept(model, spelled, tmp_path):
    rows, count = mixed().replace({"red": spelled}), (mixed().colour == "red").sum()
    with pytest.warns(C45Warning, match=f"in 'colour', {count} cells are taken"):
        np.testing.assert_array_equal(model.predictProba(rows), model.predictProba(mixed()))
    assert model.drift(rows).unseen.max() == 0
    assert model.refit(rows).toText() == model.refit(mixed()).toText()
    assert model.grow(rows).toText() == model.grow(mixed()).toText()
    model.setHandleInvalid("error")
    for score in (model.predict, model.transform, model.evaluate, model.segments, model.refit):
        with pytest.raises(InputError, match=r"where training had 'red'.*handleInvalid"):
            score(rows)
    with pytest.raises(InputError, match="differ only in case"):
        model.predict(rows[rows.colour == spelled].iloc[0])
    assert model.drift(rows).unseen.max() > 0.3
    expected = model.predictProba(mixed().replace({"red": "mauve"}))
    model.setHandleInvalid("keep").save(tmp_path)
    np.testing.assert_array_equal(load(tmp_path).predictProba(rows), expected)


def test_a_near_miss_in_the_label_is_not_counted_wrong(model):
    rows, expected = mixed().replace({"top": "Top"}), model.evaluate(mixed()).accuracy
    assert model.evaluate(rows).accuracy == expected
    assert Evaluator().evaluate(model.transform(rows)) == pytest.approx(expected)
    assert model.transform(rows).labelIndex.equals(model.transform(mixed()).labelIndex)
    assert model.refit(rows).classes == model.classes


@pytest.mark.parametrize(
    ("name", "values", "params"),
    [
        ("email", [f"{row % 39}@example.com" for row in range(40)], {}),
        ("email", [f"{row}@example.com" for row in range(40)], {"maxCategories": 5}),
        ("id", range(40), {}),
        ("loan_id", [*range(38), 3, None], {}),
        ("customerId", 2**60 + np.arange(40), {}),
    ],
)
def test_an_id_is_left_out_and_listed(name, values, params):
    rows = pd.DataFrame({name: values, "x": [0] * 19 + [1] * 21, "label": HALVES})
    model = CARTClassifier(**params).fit(rows)
    assert (model.featureNames, model.leftOutCols) == (["x"], {name: "it looks like an ID"})
    with pytest.raises(InputError, match=r"No feature remains.*featureCols"):
        CARTClassifier(**params).fit(rows.drop(columns="x"))


def test_a_warning_points_at_the_users_own_line():
    rows = pd.DataFrame({"id": range(40), "x": [0] * 19 + [1] * 21, "label": HALVES})
    with pytest.warns(C45Warning, match="looks like an ID") as caught:
        CARTClassifier().fit(rows)
    assert {each.filename for each in caught} == {__file__}


@pytest.mark.parametrize(
    ("name", "values", "params"),
    [
        ("id", range(40), {"featureCols": ["id"]}),
        ("paid", range(40), {}),
        ("PAID", range(40), {}),
        ("store_id", np.arange(40) // 4, {}),
        ("grade_key", np.arange(40) / 8, {}),
    ],
)
def test_what_is_named_or_is_no_id_stays(name, values, params):
    assert CARTClassifier(**params).fit(pd.DataFrame({name: values, "label": HALVES})).depth == 1


def test_past_max_categories_an_id_is_told_from_a_large_category():
    number = np.arange(60_000)
    rows = pd.DataFrame({"user": np.char.add("u", number.astype(str)), "label": number % 2})
    rows = rows.assign(x=rows.label, shop=np.char.add("s", (number % 20_000).astype(str)))
    model = C45Classifier(numPartitions=7).fit(rows)
    assert (list(model.leftOutCols), model.featureNames) == (["user"], ["x", "shop"])


def test_durations_and_intervals_are_features():
    waits = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40), "min"), "label": HALVES})
    model = C45Classifier().fit(waits)
    assert model.toText().startswith("wait <= 1140 s: 0 (20.0)")
    assert model.predict(waits.astype({"wait": "timedelta64[s]"})).tolist() == HALVES
    scored = duckdb.connect().register("t", waits).sql(model.toSQL("t", "duckdb")).df()
    assert scored.predictedLabel.tolist() == HALVES
    with pytest.raises(InputError, match="Cast it to interval"):
        model.predict(waits.astype("int64"))
    bands = pd.DataFrame({"band": pd.cut(np.arange(40), [-1, 9, 19, 39]), "label": HALVES})
    for rows in (bands, bands.astype({"band": "interval[int64, right]"})):
        assert C45Classifier().fit(rows).toText().startswith('band <= "(9, 19]": 0 (20.0)')


@pytest.mark.parametrize("as_table", [pd.DataFrame, pa.table])
@pytest.mark.parametrize(
    ("cells", "first_line"),
    [
        (pd.date_range("2026-01-01", periods=40, freq="min").time, "x <= 1140 s: 0 (20.0)"),
        (pd.period_range("2024-01", periods=40, freq="M"), "x <= 2025-08-01 00:00:00: 0 (20.0)"),
        (pd.cut(np.arange(40), [-1, 9, 19, 39]), 'x <= "(9, 19]": 0 (20.0)'),
        (pd.IntervalIndex.from_breaks([-1, 9, 19, 29, 39]).repeat(10), 'x <= "(9, 19]": 0 (20.0)'),
    ],
    ids=["times of day", "periods", "bands", "intervals"],
)
def test_times_of_day_periods_and_intervals_are_features(cells, first_line, as_table):
    rows = as_table(pd.DataFrame({"x": cells, "label": HALVES}))
    model = C45Classifier().fit(rows)
    assert model.toText().splitlines()[0] == first_line
    assert model.predict(rows).tolist() == HALVES
    assert model.transform(rows).predictedLabel.tolist() == HALVES


def test_a_time_of_day_scores_alike_in_any_unit_and_in_sql():
    times = pa.array(np.arange(40, dtype=np.int32) * 60, pa.time32("s"))
    model = C45Classifier().fit(pa.table({"x": times, "label": HALVES}))
    rows = pa.table({"x": times.cast(pa.time64("us"))})
    assert model.predict(rows).tolist() == HALVES
    with duckdb.connect() as database:
        scored = database.register("t", rows).sql(model.toSQL("t", "duckdb")).df()
    assert scored.predictedLabel.tolist() == HALVES


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (100 + np.arange(400) % 40 * 7.25, "looks continuous.*CompactTreeRegressor"),
        (1000 + np.arange(400) % 80 * 13, "looks continuous"),
        (["yes", "no", "Yes", "no"] * 100, "'Yes' and 'yes'"),
    ],
)
def test_a_doubtful_label_must_be_declared(labels, message):
    rows = ROWS.assign(label=labels)
    with pytest.raises(InputError, match=f"{message}.*categoricalCols"):
        C45Classifier().fit(rows)
    model = C45Classifier(categoricalCols=["label"], maxDepth=1).fit(rows)
    assert model.numClasses == rows.label.nunique()


def test_many_numbered_classes_need_no_param():
    assert C45Classifier(maxDepth=1).fit(ROWS.assign(label=np.arange(400) % 100)).numClasses == 100


@pytest.mark.parametrize(
    ("first", "kind"),
    [(2**60, "int64"), (2**63, "uint64"), (2**70, object), (200, "uint8"), (2**31, "uint32")],
)
def test_whole_labels_are_exact(first, kind, tmp_path):
    labels = pd.Series([first + half for half in HALVES], dtype=kind)
    rows = pd.DataFrame({"x": range(40), "label": labels})
    C45Classifier().fit(rows).save(tmp_path)
    model = load(tmp_path)
    assert model.predict(rows).tolist() == labels.tolist()
    assert model.transform(rows).predictedLabel.tolist() == labels.tolist()
    wrong = rows.assign(x=rows.x[::-1].to_numpy())
    assert (Evaluator().evaluate(model.transform(wrong)), model.evaluate(wrong).accuracy) == (0, 0)


def test_a_code_with_a_fraction_is_found_in_either_precision():
    rows = pd.DataFrame({"code": np.array(HALVES) / 10, "label": HALVES})
    for one, other in ((rows, rows.astype("float32")), (rows.astype("float32"), rows)):
        assert C45Classifier(categoricalCols=["code"]).fit(one).evaluate(other).accuracy == 1


def test_a_feature_is_refused_only_where_rounding_hides_its_range():
    rows = pd.DataFrame({"at": 2**60 + np.arange(40), "label": HALVES})
    with pytest.raises(InputError, match=r"'at' holds whole numbers beyond 2\^53"):
        C45Classifier().fit(rows)
    assert C45Classifier().fit(rows.assign(at=2**60 + 10**9 * np.arange(40))).numLeaves == 2


@pytest.mark.parametrize("is_ordered", [False, True])
def test_dictionaries_may_differ_by_chunk_be_empty_or_hold_null(is_ordered):
    def chunk(codes, values):
        indexes, texts = pa.array(codes, pa.int8()), pa.array(values, pa.string())
        return pa.DictionaryArray.from_arrays(indexes, texts, ordered=is_ordered)

    chunks = [
        chunk([0] * 9 + [1], ["a", None]),
        chunk([None] * 2, []),
        chunk([0, 1] * 5, ["b", "a"]),
    ]
    labels = [0] * 12 + [1, 0] * 5
    empty = chunk([None] * 22, [])
    table = pa.table({"g": pa.chunked_array(chunks), "empty": empty, "label": labels})
    model = C45Classifier().fit(table)
    assert model.transform(table).predictedLabel.tolist() == labels


def test_a_column_that_is_not_needed_is_never_converted(monkeypatch):
    converted, convert = [], pa.array
    monkeypatch.setattr(
        pa,
        "array",
        lambda *given, **more: (
            converted.append(getattr(given[0], "name", "")) or convert(*given, **more)
        ),
    )
    rows = ROWS.assign(odd=[1, "a"] * 200)
    C45Classifier(excludeCols=["odd"]).fit(rows).transform(rows)
    assert ("x" in converted, "odd" in converted) == (True, False)


@pytest.mark.parametrize(
    "learner",
    [C45Classifier(pruning="reduced_error"), BoostedC45Classifier(validationFraction=0.1)],
)
def test_no_held_out_row_is_refused(learner):
    with pytest.raises(InputError, match="No row was held out"):
        learner.copy().setValidationIndicatorCol("held").fit(ROWS.assign(held=False))


def test_one_huge_value_does_not_hide_the_best_pruning():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.random(600), "z": np.arange(600) < 100})
    rows["label"] = np.where(rows.z, 1e9, (rows.x > 0.5) + random.normal(0, 0.05, 600))
    model = CARTRegressor(pruning="cost_complexity").fit(rows)
    path = model.pruningPath()
    assert model.numLeaves == path.leaves[path.heldOutError[::-1].idxmin()] >= 3
