"""candidates, split, prune(node=) and grow."""

import json
import pickle
from contextlib import suppress
from datetime import date

import duckdb
import numpy as np
import pandas as pd
import pytest
from support.credit import CONSTRAINED, GRADES, loans
from support.tables import mixed, shape_of, to_spark

from c45spark import (
    C45Classifier,
    C45ForestClassifier,
    C45Warning,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    CompactTreeRegressor,
    Dataset,
    ID3Classifier,
    InputError,
    load,
)
from c45spark._algorithm.tree import nodes_under

ORDERED = {"labelCol": "bad", "orderedCols": {"grade": GRADES}}
UNPRUNED = {"pruning": "none", "collapse": False, "maxDepth": 4}
LEARNERS = {
    "c45": C45Classifier(**ORDERED | UNPRUNED),
    "c45 from bins": C45Classifier(localRows=200, maxBins=16, **ORDERED | UNPRUNED),
    "subsets": C45Classifier(categoricalSplit="subset", labelCol="bad", **UNPRUNED),
    "drawn fragments": C45Classifier(minFragment=0.25, labelCol="bad", **UNPRUNED),
    "id3": ID3Classifier(labelCol="bad", maxDepth=3),
    "cart": CARTClassifier(labelCol="bad", maxDepth=4, classWeights="balanced"),
    "compact": CompactTreeClassifier(**ORDERED),
    "monotone": CompactTreeClassifier(**CONSTRAINED),
    "means": CARTRegressor(labelCol="years", maxDepth=4),
    "compact means": CompactTreeRegressor(labelCol="years", categoryCost=0),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


@pytest.fixture(scope="module")
def rows():
    return loans(1500)


@pytest.fixture(scope="module")
def root(rows):
    return CompactTreeClassifier(maxLeaves=1, **ORDERED).fit(rows)


def estimates(model, rows):
    return model.predictProba(rows) if hasattr(model, "classes") else model.predict(rows)[:, None]


def paths_of(model):
    """Each node by its conditions, which do not depend on the ids."""
    fitted = model._fitted
    return {
        tuple(fitted.branches.path_to(node)): round(float(weight), 5)
        for node, weight in enumerate(fitted.weights)
    }


@every_learner
def test_growing_a_root_gives_the_fit(learner, rows):
    model = learner.fit(rows)
    assert shape_of(model.prune(node=0).grow(rows)) == shape_of(model)


@every_learner
def test_forcing_the_best_test_and_growing_gives_the_fit(learner, rows):
    model = learner.fit(rows)
    best = model.candidates(0, rows).iloc[0]
    grown = model.split(0, rows, best.feature).grow(rows)
    assert shape_of(grown) == shape_of(model)
    assert grown.nodes().forced.tolist() == [True] + [False] * (model.numNodes - 1)
    assert grown.nodes().runnerUp[0] == model.nodes().runnerUp[0]


@every_learner
def test_the_first_candidate_is_the_test_that_the_learner_chose(learner, rows):
    model = learner.fit(rows)
    nodes = model.nodes()
    # Below the root, a constrained tree also weighs what pooling would undo.
    for node in nodes[nodes.feature.notna()].head(1 if learner.getMonotone() else 8).itertuples():
        found = model.candidates(node.id, rows)
        assert sorted(found.feature) == sorted(model.featureNames)
        assert (found.feature[0], found.gain[0]) == (node.feature, pytest.approx(node.gain))
        if not learner.getMinFragment():
            branches = model._fitted.observed_rows[nodes.parent == node.id]
            assert found.rows[0] == pytest.approx(branches.tolist())


def test_candidates_give_each_branchs_rows_and_rate(root, rows):
    grade = root.candidates(0, rows).set_index("feature").loc["grade"]
    is_low = rows.grade <= grade.test[-1]
    assert grade.test.startswith("grade <= ")
    assert grade.rows == [is_low.sum(), (~is_low).sum()]
    is_bad = rows.bad == "yes"
    assert grade.rates == pytest.approx([is_bad[is_low].mean(), is_bad[~is_low].mean()])


def test_features_that_the_rule_excludes_come_last_with_their_best_test(rows):
    rows = rows.assign(noise=np.random.default_rng(7).random(len(rows)), same=1.0)
    model = C45Classifier(labelCol="bad", maxDepth=0).fit(rows)
    found = model.candidates(0, rows).set_index("feature")
    assert set(found.index[-3:]) == {"years", "noise", "same"}
    assert (found.gain["noise"], found.test["noise"][:9]) == (0, "noise <= ")
    assert (found.test["same"], found.rows["same"]) == ("", [])
    assert model.split(0, rows, "noise").nodes().feature[0] == "noise"


@pytest.mark.parametrize(
    ("feature", "stated", "first"),
    [
        ("grade", {"at": "C"}, "grade <= 'C'"),
        ("income", {"at": 41234.5, "missing": 1}, "income <= 41234.5"),
        ("income", {"at": 41234.5, "missing": 0}, "not income > 41234.5"),
        ("purpose", {"groups": [["car", "home"]]}, "purpose in ['car', 'home']"),
        ("purpose", {"groups": [["debt"], ["car"]]}, "purpose == 'debt'"),
    ],
)
def test_a_stated_test_divides_the_rows_as_stated(root, rows, feature, stated, first):
    tree, chosen = root.split(0, rows, feature, **stated), rows.query(first)
    nodes = tree.nodes()
    assert nodes.distribution[1] == [(chosen.bad == "no").sum(), (chosen.bad == "yes").sum()]
    assert nodes.weight[1:].sum() == len(rows)
    assert tree.numLeaves == len(stated.get("groups", [0])) + 1
    assert (tree.setLeafCol("leaf").transform(chosen).leaf == 1).all()
    assert root.numNodes == 1


@every_learner
def test_stating_the_best_test_gives_its_counts(learner, rows):
    best = learner.copy().setMaxDepth(0).setCategoryCost(0).fit(rows).split(0, rows, "income")
    threshold = best.nodes().threshold[0]
    if threshold < np.inf:
        stated = best.split(0, rows, "income", at=threshold)
        assert shape_of(stated) == shape_of(best)
        if not learner._config().growth.settings.threshold_cost:
            scores = ["gain", "splitInfo"]
            assert stated.nodes()[scores].iloc[0].tolist() == pytest.approx(
                best.nodes()[scores].iloc[0].tolist()
            )
    assert shape_of(best.refit(rows)) == shape_of(best) or learner.getMinFragment()


def test_dates_and_times_are_cut_as_they_are_written():
    days = pd.date_range("2026-03-01", periods=60, tz="Europe/Paris")
    rows = pd.DataFrame({"day": days.date, "moment": days, "label": np.arange(60) % 3 == 0})
    root = CompactTreeClassifier(maxLeaves=1).fit(rows)
    for at in (date(2026, 3, 10), "2026-03-10", pd.Timestamp("2026-03-10")):
        for feature in ("day", "moment"):
            assert root.split(0, rows, feature, at=at).nodes().weight[1] == 10
    assert root.split(0, rows, "moment", at="2026-03-09T22:30:00+00:00").nodes().weight[1] == 9


def test_splitting_and_growing_a_leaf_keep_the_other_ids(root, rows):
    tree = root.split(0, rows, "grade", at="C").split(2, rows, "purpose", groups=[["debt"]])
    before = tree.rules().conditions
    split = tree.split(1, rows, "income", at=30000)
    grown = split.grow(rows, node=1, maxLeaves=9)
    assert split.nodes().parent.tolist() == [-1, 0, 0, 2, 2, 1, 1]
    assert grown.nodes().parent[:7].tolist() == split.nodes().parent.tolist()
    assert grown.rules().conditions[[3, 4]].tolist() == before[[3, 4]].tolist()
    assert 4 < grown.numLeaves <= 9
    assert grown.nodes().query("forced").id.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "params",
    [
        {"pruning": "pessimistic", "confidenceFactor": 0.01},
        {"pruning": "pep"},
        {"pruning": "reduced_error"},
        {"pruning": "cost_complexity"},
        {"pruning": "cost_complexity", "ccpAlpha": 0.5},
        {"maxLeaves": 2},
        {"maxLeaves": 2, "growth": "best_first"},
        {"localRows": 100, "maxBins": 8},
    ],
    ids=str,
)
def test_no_pruning_inside_grow_removes_a_given_test(rows, params):
    rows = rows.assign(noise=np.random.default_rng(0).random(len(rows)))
    root = C45Classifier(labelCol="bad", maxDepth=0).fit(rows)
    tree = root.split(0, rows, "noise", at=0.123456).split(2, rows, "noise", at=0.98765)
    grown = tree.grow(rows, maxDepth=None, **params).nodes()
    assert grown.threshold[[0, 2]].tolist() == [0.123456, 0.98765]
    assert grown.forced.sum() == 2


def test_a_cut_holds_until_grow_names_that_node(rows):
    model = LEARNERS["compact"].fit(rows)
    cut = model.prune(node=1)
    assert cut.nodes().loc[1, ["feature", "forced"]].tolist() == [None, True]
    assert cut.numLeaves == model.numLeaves - len(model._fitted.branches.leaves_below(1)) + 1
    for grown in (cut.grow(rows), cut.refit(rows).grow(rows, node=0)):
        assert grown.nodes().loc[1, ["feature", "forced"]].tolist() == [None, True]
    assert not cut.grow(rows, node=1).nodes().forced.any()
    assert paths_of(cut.grow(rows, node=1)) == paths_of(model)
    with pytest.warns(C45Warning, match="each leaf was cut"):
        assert model.prune(node=2).prune(node=1).grow(rows).numLeaves == 2


def shown_everywhere(model, rows, tmp_path):
    """The text, picture and report of a copy that was refitted and saved."""
    model.refit(rows).save(tmp_path / "steered")
    copy = load(tmp_path / "steered")
    assert copy.toJSON() == model.toJSON()
    return copy.toText(), copy.toSVG(), copy.report(rows)


@pytest.mark.parametrize("name", ["c45", "c45 from bins", "compact", "monotone", "compact means"])
def test_each_band_has_a_branch(name, rows):
    cuts, rows = [30_000, 45_001.5, 60_000], rows.dropna(subset="years")
    root = LEARNERS[name].fit(rows).prune(node=0)
    tree = root.split(0, rows, "income", at=cuts, missing=2).grow(rows, maxLeaves=9)
    bands = np.searchsorted(cuts, rows.income.fillna(50_000))
    nodes = tree.nodes()
    assert nodes.threshold[0] == cuts
    np.testing.assert_allclose(nodes.weight[nodes.parent == 0], np.bincount(bands))
    assert tree.numLeaves > 4
    assert "30000 < income <= 45001.5" in tree.toText()
    stump = root.split(0, rows, "income", at=cuts, missing=2).setLeafCol("leaf")
    assert stump.transform(rows).leaf.tolist() == (1 + bands).tolist()
    np.testing.assert_allclose(
        tree.contributions(rows[:20]).sum(axis=1), estimates(tree, rows[:20])[:, -1]
    )


def test_bands_of_an_order_and_of_a_constraint(rows):
    root = LEARNERS["monotone"].fit(rows).prune(node=0)
    tree = root.split(0, rows, "grade", at=["B", "E"])
    assert tree.nodes()["values"][1:].tolist() == [list("AB"), list("CDE"), list("FG")]
    upside_down = rows.assign(grade=rows.grade.map(dict(zip(GRADES, GRADES[::-1], strict=True))))
    by_grade = rows.iloc[[0] * len(GRADES)].assign(grade=GRADES)
    assert (np.diff(tree.refit(upside_down).predictProba(by_grade)[:, 1]) >= 0).all()


@pytest.mark.parametrize("name", ["c45", "compact", "means"])
def test_a_moved_threshold_keeps_the_tests_below(name, rows):
    rows = rows.dropna(subset="years")
    root = LEARNERS[name].fit(rows).prune(node=0)
    tree = root.split(0, rows, "income", at=40_000, missing=1).grow(rows)
    moved = tree.split(0, rows, "income", at=45_000, keep=True)
    before, after = tree.nodes(), moved.nodes()
    assert tree.numLeaves > 4
    pd.testing.assert_frame_equal(*(each[["parent", "feature"]] for each in (before, after)))
    pd.testing.assert_series_equal(before.threshold[1:], after.threshold[1:])
    assert (after.threshold[0], after.weight[1]) == (45_000, (rows.income <= 45_000).sum())
    assert moved.split(0, rows, "income", at=40_000, keep=True).toText() == tree.toText()


def test_regrouped_categories_keep_the_tests_below(rows, tmp_path):
    tree = LEARNERS["compact"].fit(rows).split(0, rows, "purpose", groups=[["car"]]).grow(rows)
    moved = tree.split(0, rows, "purpose", groups=[["car", "home"]], keep=True)
    assert moved.nodes().feature.tolist() == tree.nodes().feature.tolist()
    assert moved.nodes()["values"][1] == ["car", "home"]
    in_other_order = tree.split(0, rows, "purpose", groups=[["debt", "other", "school"]], keep=True)
    np.testing.assert_allclose(in_other_order.predictProba(rows), moved.predictProba(rows))
    assert all("forced" in view for view in shown_everywhere(moved, rows, tmp_path))


@every_learner
def test_an_excluded_feature_stays_out_from_under_its_node(learner, rows, tmp_path):
    def tested_under(model, node):
        return set(model.nodes().feature[nodes_under(model._fitted.tree, node)].dropna())

    top = learner.fit(rows).split(0, rows, "purpose", groups=[["car", "home"]])
    best = top.candidates(1, rows).feature[0]
    tree = top.grow(rows, node=1, excludeCols=[best], maxDepth=2)
    assert tree.nodes().loc[1, ["forced", "excluded"]].tolist() == [True, [best]]
    assert tree.candidates(1, rows).set_index("feature").gain[best] == 0
    tree.save(tmp_path)
    later = load(tmp_path).refit(rows).prune(node=1).grow(rows, node=1, maxDepth=4).grow(rows)
    assert best not in tested_under(later, 1)
    assert later.getExcludeCols() == []
    lifted = later.prune(node=1).grow(rows, node=1, excludeCols=[], maxLeaves=40)
    assert lifted.candidates(1, rows).feature[0] == best
    assert lifted.nodes().excluded.isna().all()


def test_excluding_at_the_root_is_a_fit_without_that_feature(root, rows, tmp_path):
    tree = root.grow(rows, excludeCols=["grade"], maxLeaves=6)
    fit = CompactTreeClassifier(labelCol="bad", excludeCols=["grade"], maxLeaves=6).fit(rows)
    np.testing.assert_allclose(tree.predictProba(rows), fit.predictProba(rows))
    assert all("to grow without grade" in view for view in shown_everywhere(tree, rows, tmp_path))
    with pytest.warns(C45Warning, match="already tests 'income' under node 0"):
        both = tree.grow(rows, excludeCols=["income"], maxLeaves=7)
    assert sorted(both.nodes().excluded[0]) == ["grade", "income"]
    assert tree.split(1, rows, "grade").nodes().feature[1] == "grade"


@pytest.mark.parametrize("params", [{"excludeCols": ["new"]}, {"featureCols": ["grade"]}])
@pytest.mark.parametrize(
    ("cells", "test"),
    [
        (lambda rows: rows.years, {"at": 5}),
        (lambda rows: rows.years.astype(str), {"at": 5}),
        (lambda rows: (rows.years > 5) * 7, {"groups": [[0]]}),
        (lambda rows: np.where(rows.years > 5, "old", "young"), {"groups": [["young"]]}),
        (lambda rows: pd.to_datetime(rows.years, unit="D", utc=True), {"at": "1970-01-06"}),
    ],
)
def test_a_new_column_becomes_a_feature(rows, params, cells, test, tmp_path):
    rows = rows.dropna(subset="years")
    rows = rows.assign(new=cells(rows))
    learner = CompactTreeClassifier(labelCol="bad", maxLeaves=2, **params)
    old = learner.fit(rows)
    tree = old.split(0, rows, "new", **test)
    assert tree.featureNames == [*old.featureNames, "new"]
    assert tree.nodes().weight[1] == (rows.years <= 5).sum()
    assert (tree.setLeafCol("leaf").transform(rows).leaf == 1).equals(rows.years <= 5)
    assert tree.drift(rows).psi.max() < 1e-6
    assert "new" not in tree.getExcludeCols()
    assert all(
        "new" in view for view in shown_everywhere(tree.grow(rows, maxLeaves=3), rows, tmp_path)
    )


def test_cutting_to_a_size_says_when_a_forced_test_goes(root, rows):
    tree = root.split(0, rows, "grade", at="C")
    with pytest.warns(C45Warning, match="cut a forced test"):
        assert not tree.prune(maxLeaves=1).nodes().forced.any()


def test_values_that_the_model_lacks_come_from_the_table(rows):
    rows = rows.assign(purpose=rows.purpose.mask(rows.index < 5, "boat"))
    root = CompactTreeClassifier(labelCol="bad", maxLeaves=1).fit(rows)
    assert "boat" not in root.toJSON()
    tree = root.split(0, rows, "purpose", groups=[["boat"], ["home"]])
    assert tree.nodes().weight[1] == 5
    later = rows.assign(purpose=rows.purpose.replace({"boat": "air", "car": "zoo"}))
    with pytest.warns(C45Warning, match=r"too few rows for 1 leaf \(1\)"):
        grown = tree.grow(later, maxLeaves=6)
    assert grown.nodes().weight[1:3].tolist() == [0, (later.purpose == "home").sum()]
    assert grown.setLeafCol("leaf").transform(rows.head(5)).leaf.tolist() == [1] * 5


BAD_EDITS = {
    "no node 7": lambda tree, rows: tree.candidates(7, rows),
    "whole number": lambda tree, rows: tree.prune(node=-1),
    "no node 3": lambda tree, rows: tree.grow(rows, node=3),
    "Did you mean 'income'": lambda tree, rows: tree.split(1, rows, "incme"),
    "no category 'H'": lambda tree, rows: tree.split(1, rows, "grade", at="H"),
    "no category 'cars'": lambda tree, rows: tree.split(1, rows, "purpose", groups=[["cars"]]),
    "list of lists": lambda tree, rows: tree.split(1, rows, "purpose", groups=["car", "home"]),
    "two groups": lambda tree, rows: tree.split(1, rows, "purpose", groups=[["car"], ["car"]]),
    "no order": lambda tree, rows: tree.split(1, rows, "purpose", at="car"),
    "is continuous": lambda tree, rows: tree.split(1, rows, "years", groups=[[1]]),
    "holds numbers": lambda tree, rows: tree.split(1, rows, "years", at="ten"),
    "no row on one side": lambda tree, rows: tree.split(1, rows, "years", at=99),
    "at 'D' leaves no row": lambda tree, rows: tree.split(1, rows, "grade", at="D"),
    "from 0 to 1, not 2": lambda tree, rows: tree.split(1, rows, "years", at=5, missing=2),
    "Give only one": lambda tree, rows: tree.split(1, rows, "grade", at="A", groups=[["A"]]),
    "cut its order": lambda tree, rows: tree.split(0, rows, "grade", groups=[["A", "G"]]),
    "break the monotone": lambda tree, rows: tree.split(
        0, rows.assign(income=-rows.income), "income", at=-5e4
    ),
    "needs the column 'years'": lambda tree, rows: tree.split(
        1, rows.drop(columns="years"), "income"
    ),
    "names the column 'bad'": lambda tree, rows: tree.grow(rows.drop(columns="bad")),
    "must hold a number": lambda tree, rows: tree.grow(rows.assign(income="high")),
    "Cast it": lambda tree, rows: tree.refit(rows.assign(grade=1.5)),
    "reaches node 2": lambda tree, rows: tree.candidates(2, rows[rows.grade == "A"]),
    "no param maxLeafs": lambda tree, rows: tree.grow(rows, maxLeafs=3),
    "rising order": lambda tree, rows: tree.split(1, rows, "years", at=[5, 5]),
    "node 1 is a leaf": lambda tree, rows: tree.split(1, rows, "years", at=5, keep=True),
    "node 0 tests 'grade'": lambda tree, rows: tree.split(0, rows, "years", at=5, keep=True),
    "as many branches": lambda tree, rows: tree.split(0, rows, "grade", at=["B", "D"], keep=True),
    "the model's labelCol": lambda tree, rows: tree.split(1, rows, "bad"),
    "Did you mean 'years'": lambda tree, rows: tree.grow(rows, excludeCols=["yeras"]),
    "cannot change that": lambda tree, rows: tree.grow(rows, labelCol="purpose"),
}


@pytest.mark.parametrize("message", BAD_EDITS)
def test_a_bad_edit_is_refused_and_changes_nothing(rows, message):
    tree = (
        CompactTreeClassifier(maxLeaves=1, **CONSTRAINED).fit(rows).split(0, rows, "grade", at="C")
    )
    before = tree.toJSON(), tree.extractParamMap()
    with pytest.raises(InputError, match=message):
        BAD_EDITS[message](tree, rows)
    assert (tree.toJSON(), tree.extractParamMap()) == before


def test_an_ensemble_points_to_its_trees(rows):
    forest = C45ForestClassifier(labelCol="bad", numTrees=2, maxDepth=2).fit(rows)
    with pytest.raises(InputError, match=r"trees\[i\]\.split"):
        forest.split(0, rows, "grade")
    assert forest.trees[0].split(0, rows, "grade").nodes().weight[0] == len(rows)


def random_edit(model, rows, random):
    node, kind = int(random.integers(model.numNodes)), random.integers(6)
    missing = [None, 0, 1][random.integers(3)]
    if kind == 0:
        return model.split(node, rows, "x", at=round(random.normal(), 1), missing=missing)
    if kind == 1:
        return model.split(node, rows, "colour", groups=[["grey"], ["red"]], missing=missing)
    if kind == 2:
        return model.split(node, rows, random.choice(["count", "size"]), missing=missing)
    if kind == 3:
        return model.grow(rows, node, maxDepth=4)
    return (
        model.prune(node=max(node, 1))
        if kind == 4
        else model.refit(rows.sample(25, random_state=0))
    )


@pytest.mark.parametrize("seed", range(12))
def test_a_steered_tree_is_an_ordinary_model(seed, tmp_path):
    random, rows = np.random.default_rng(seed), mixed(300, seed)
    kind = [C45Classifier, CompactTreeClassifier, CARTRegressor][seed % 3]
    rows["score"] = rows.pop("label").map({"low": 0, "mid": 1, "top": 5})
    model = kind(labelCol="score", maxDepth=1, weightCol="weight").fit(rows)
    for _ in range(8):
        with suppress(InputError):  # A node may have too few rows for the edit.
            model = random_edit(model, rows, random)
    model = model.split(0, rows, "count", at=5) if model.numNodes == 1 else model
    new = mixed(200, 99).assign(score=rows.score)
    new.loc[:20, "colour"] = "pink"
    expected = estimates(model, new)
    assert np.isfinite(expected).all()

    model.save(tmp_path / "model")
    for twin in (load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        pd.testing.assert_frame_equal(twin.nodes(), model.nodes())
        np.testing.assert_array_equal(estimates(twin, new), expected)
    with duckdb.connect() as database:
        by_sql = database.register("new", new).sql(model.toSQL("new", "duckdb")).df()
    columns = (
        by_sql.filter(like="probability") if hasattr(model, "classes") else by_sql[["prediction"]]
    )
    np.testing.assert_allclose(columns, expected, atol=1e-12)
    shown = model._fitted.shown_columns(expected)
    np.testing.assert_allclose(
        model.contributions(new).sum(axis=1), expected[np.arange(200), shown], atol=1e-9
    )
    explained = model.copy().setParams(pathCol="path", reasonsCol="why").transform(new)
    assert explained.path.str.len().min() > 0
    views = [
        model.toText(scores=True),
        model.toSVG(),
        model.toHTML(),
        model.toDot(),
        model.report(new),
    ]
    for view in views:
        assert ("forced" in view) == model.nodes().forced.any()
        assert "nan" not in view.lower().replace("dominant", "")
    marked = [node["id"] for node in json.loads(model.toJSON())["nodes"] if node.get("forced")]
    assert sorted(marked) == model.nodes().query("forced").id.tolist()
    assert model.importances().sum() == pytest.approx(1)
    assert model.pruningPath().leaves.iloc[-1] == model.prune(maxLeaves=1).numLeaves == 1


def steered(root, table):
    tree = root.split(0, table, "grade", at="C").split(1, table, "income", at=33333.3)
    return tree.split(2, table, "purpose").grow(table, maxLeaves=9).prune(node=4)


@pytest.mark.parametrize("kind", [CompactTreeClassifier, C45Classifier])
@pytest.mark.integration
def test_spark_and_a_dataset_give_what_pandas_gives(spark, rows, kind):
    root = kind(maxLeaves=1, localRows=600, **ORDERED).fit(rows)
    expected = steered(root, rows)
    with Dataset(to_spark(spark, rows), labelCol="bad") as dataset:
        assert shape_of(steered(root, dataset)) == shape_of(expected)
        pd.testing.assert_frame_equal(expected.candidates(3, dataset), expected.candidates(3, rows))
        assert shape_of(expected.refit(dataset)) == shape_of(expected)


@pytest.mark.parametrize(
    ("param", "message"),
    [
        ("excludeCols", "'years', which is no feature"),
        ("categoricalCols", "'years' is categorical"),
    ],
)
def test_a_dataset_that_was_read_otherwise_is_refused(root, rows, param, message):
    dataset = Dataset(rows, labelCol="bad", **{param: ["years"]})
    with dataset, pytest.raises(InputError, match=message):
        root.candidates(0, dataset)


def test_a_best_test_with_a_stated_branch_for_gaps_has_the_gain_of_that_test(root, rows):
    for missing in (0, 1):
        best = root.split(0, rows, "income", missing=missing).nodes()
        stated = root.split(0, rows, "income", at=best.threshold[0], missing=missing).nodes()
        assert best.gain[0] == pytest.approx(stated.gain[0])


def test_groups_that_list_all_that_reaches_a_node_get_no_further_branch(root, rows):
    model = root.split(0, rows, "purpose", groups=[["car", "home"]])
    assert model.split(1, rows, "purpose", groups=[["car"], ["home"]]).numLeaves == 3


def test_the_pruning_path_of_a_grown_tree_ends_at_its_root(root, rows):
    grown = root.split(0, rows, "grade", at="C").grow(rows, maxLeaves=6)
    assert grown.pruningPath().leaves.iloc[[0, -1]].tolist() == [6, 1]


def test_an_edit_with_no_held_out_rows_forgets_the_earlier_ones(rows):
    marked = rows.assign(held=rows.index % 5 == 0)
    model = CARTClassifier(labelCol="bad", maxDepth=2, validationIndicatorCol="held").fit(marked)
    assert model._fitted.tree.nodes["held_out_error"].all()
    assert not model.refit(rows)._fitted.tree.nodes["held_out_error"].any()


def test_a_category_that_was_pooled_keeps_its_branch():
    rows = pd.DataFrame({"kind": ["a"] * 30 + ["b"] * 30 + list("pqrstuvwxy")})
    rows["label"] = np.where(rows.kind.isin(["a", "b"]), "good", "bad")
    model = C45Classifier(minCategoryWeight=5).fit(rows)
    later = pd.concat([rows, pd.DataFrame({"kind": ["new"] * 9, "label": "good"})])
    assert model.grow(later).predict(rows).tolist() == rows.label.tolist()


def test_growing_heeds_a_new_positive_class(root, rows):
    assert "How often bad is no" in root.grow(rows, maxLeaves=3, positiveClass="no").toSVG()
