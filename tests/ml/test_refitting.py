"""refit and compare."""

import json

import numpy as np
import pandas as pd
import pytest
from support.credit import CONSTRAINED, GRADES, loans
from support.tables import mixed, to_spark

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    C45Warning,
    CARTClassifier,
    CARTRegressor,
    CompactTreeClassifier,
    Dataset,
    InputError,
    load,
)
from c45spark._algorithm.tree import routes_of

LEARNERS = {
    "c45": C45Classifier(labelCol="bad", confidenceFactor=0.9),
    "held out": CARTClassifier(labelCol="bad", pruning="cost_complexity"),
    "balanced": CompactTreeClassifier(labelCol="bad", classWeights="balanced"),
    "monotone": CompactTreeClassifier(**CONSTRAINED),
    "means": CARTRegressor(labelCol="income", maxDepth=5),
    "rules": C45RuleClassifier(labelCol="bad"),
    "forest": C45ForestClassifier(labelCol="bad", numTrees=5),
    "forest on bins": C45ForestClassifier(labelCol="bad", numTrees=3, localRows=100),
    "boosted": BoostedC45Classifier(labelCol="bad", trials=4),
    "boosted by costs": BoostedC45Classifier(labelCol="bad", trials=3, costMatrix=[[0, 1], [4, 0]]),
    "boosted on bins": BoostedC45Classifier(labelCol="bad", trials=3, localRows=100),
}
every_learner = pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)


@pytest.fixture(scope="module")
def rows():
    return loans(1500).assign(loan_id=lambda table: [f"L{row}" for row in table.index])


@pytest.fixture(scope="module")
def later():
    return loans(1200, seed=1)


@pytest.fixture(scope="module")
def tree(rows):
    return CompactTreeClassifier(labelCol="bad", orderedCols={"grade": GRADES}).fit(rows)


def estimates(model, rows):
    return model.predictProba(rows) if hasattr(model, "classes") else model.predict(rows)


def splits_of(model):
    if hasattr(model, "numRules"):
        return model.rules().conditions.tolist()
    fields = ["feature", "threshold", "missing", "rest"]
    trees = [each._fitted.tree for each in getattr(model, "trees", [model])]
    return [
        (node[fields].tolist(), routes_of(tree, index).tolist())
        for tree in trees
        for index, node in enumerate(tree.nodes)
    ]


@every_learner
def test_refitting_on_the_training_table_changes_no_prediction(learner, rows, later):
    model = learner.fit(rows)
    np.testing.assert_allclose(
        estimates(model.refit(rows), later), estimates(model, later), rtol=1e-9, atol=1e-9
    )


@every_learner
@pytest.mark.parametrize("size", [12, 1200])
def test_a_refit_keeps_the_tests_and_forgets_the_old_rows(learner, rows, later, size):
    model, later = learner.fit(rows), later.head(size)
    refitted = model.refit(later)
    assert splits_of(refitted) == splits_of(model)
    assert np.isfinite(estimates(refitted, rows)).all()
    if size > 12:
        assert refitted.drift(later).psi.max() < 0.02
        by_way_of_others = model.refit(loans(900, seed=2)).refit(later)
        are_alike = np.isclose(estimates(by_way_of_others, later), estimates(refitted, later))
        assert are_alike.mean() > 0.99  # The others reach a leaf that keeps an earlier estimate.
    if hasattr(model, "classes"):
        np.testing.assert_allclose(refitted.predictProba(rows).sum(axis=1), 1)


def test_counts_and_rates_are_the_new_tables(tree, later):
    refitted = tree.refit(later)
    segments = refitted.segments(later).set_index("id").query("rows > 0")
    assert segments.rate.tolist() == pytest.approx(segments.trainingRate.tolist())
    assert segments.rows.tolist() == refitted.nodes().weight[segments.index].tolist()
    assert "<th>Refitted on</th><td>1,200 rows" in refitted.report(later)


def with_rare_weather(size, seed, freezing, late_if_freezing=0.7):
    random = np.random.default_rng(seed)
    sky = np.where(np.arange(size) < freezing, "freezing", random.choice(["dry", "wet"], size))
    risk = pd.Series(sky).map({"freezing": late_if_freezing, "dry": 0.1, "wet": 0.3})
    return pd.DataFrame({"sky": sky, "label": (random.random(size) < risk).astype(int)})


FREEZING = {"sky": "freezing"}


@pytest.mark.parametrize(
    "kind",
    [
        C45Classifier,
        CompactTreeClassifier,
        C45RuleClassifier,
        C45ForestClassifier,
        BoostedC45Classifier,
    ],
)
def test_a_leaf_with_no_rows_keeps_its_estimate(kind, tmp_path):
    model = kind().fit(with_rare_weather(4000, 0, 400))
    with pytest.warns(C45Warning, match="too few rows for .* keeps its earlier estimate"):
        refitted = model.refit(with_rare_weather(4000, 1, 0)).refit(with_rare_weather(4000, 2, 0))
    for _ in range(2):
        refitted.write().overwrite().save(str(tmp_path / "model"))
    loaded = load(tmp_path / "model")
    assert loaded.predict(FREEZING) == 1
    if kind is not BoostedC45Classifier:  # Its trees get new votes.
        assert loaded.predictProba(FREEZING) == pytest.approx(model.predictProba(FREEZING))


@pytest.mark.parametrize(
    ("freezing", "rate", "is_renewed"),
    [(3, 0, False), (12, 0.7, False), (12, 0, True), (60, 0.7, True)],
)
def test_few_rows_renew_a_leaf_only_if_they_say_otherwise(freezing, rate, is_renewed):
    model = CompactTreeClassifier().fit(with_rare_weather(4000, 0, 400))
    later = with_rare_weather(4000, 1, freezing, rate)
    refitted = model.refit(later)
    segments = refitted.segments(later)
    [leaf] = segments[segments.rows == freezing].itertuples()
    assert leaf.renewed == is_renewed
    assert (leaf.estimate != model.predictProba(FREEZING)[1]) == is_renewed
    for view in (refitted.toText(), refitted.toSVG(), refitted.toHTML(), refitted.report(later)):
        assert ("not renewed" not in view) == is_renewed


@pytest.mark.parametrize("class_weights", [None, "balanced"])
def test_a_kept_leaf_keeps_its_rate_through_class_weights_and_calibration(class_weights):
    model = CompactTreeClassifier(classWeights=class_weights).fit(with_rare_weather(4000, 0, 400))
    calibrated, later = (
        model.calibrate(with_rare_weather(4000, 2, 400)),
        with_rare_weather(4000, 1, 0),
    )
    later = later[(later.label == 1) | (later.index % 4 == 0)]
    assert calibrated.refit(later).predictProba(FREEZING) == pytest.approx(
        calibrated.predictProba(FREEZING)
    )
    plain = model.refit(later)._fitted
    [kept] = plain.observed(plain.kept.estimates)
    assert kept[1] / kept.sum() == pytest.approx(0.7, abs=0.06)


def test_a_kept_estimate_follows_its_leaf_through_other_edits():
    rows, later = (
        with_rare_weather(4000, seed, freezing).assign(x=np.arange(4000) % 7)
        for seed, freezing in ((0, 400), (1, 0))
    )
    root = CompactTreeClassifier(maxLeaves=1).fit(rows)
    model = root.split(0, rows, "sky", groups=[["dry"], ["wet", "freezing"]]).split(
        1, rows, "x", at=3
    )
    model = model.split(2, rows, "sky", groups=[["wet"], ["freezing"]])
    refitted, row = model.refit(later), FREEZING | {"x": 1}
    for edited in (
        refitted.prune(node=1),
        refitted.split(1, later, "x", at=1),
        refitted.grow(later),
    ):
        assert edited.predictProba(row) == pytest.approx(model.predictProba(row))
    assert refitted.prune(node=2).predictProba(row)[1] < 0.35


@pytest.mark.parametrize("is_same_table", [True, False])
def test_an_edit_keeps_a_tree_calibrated(rows, later, is_same_table):
    learner = CompactTreeClassifier(labelCol="bad", classWeights="balanced", maxLeaves=6)
    model = learner.fit(rows).calibrate(later)
    table, before = rows if is_same_table else loans(seed=4), model.predictProba(later)
    for edited in (
        model.grow(table, maxLeaves=7),
        model.split(model.numNodes - 1, table, "years", at=9),
    ):
        assert abs(edited.predictProba(later) - before).mean() < 0.05
        assert edited.predictProba(later)[:, 1].mean() == pytest.approx(
            (later.bad == "yes").mean(), abs=0.02
        )


@pytest.mark.parametrize(
    "learner", [BoostedC45Classifier(trials=5), CARTClassifier(minInstancesPerNode=3)]
)
def test_thin_leaves_are_not_calibrated_on_their_own_rows(learner, rows, later):
    model, table, test = learner.setLabelCol("bad").fit(rows), loans(seed=4), loans(seed=5)
    plain, calibrated = model.refit(table), model.calibrate(later).refit(table)
    loss = calibrated.evaluate(test).logLoss
    assert loss < min(each.evaluate(test).logLoss for each in (plain, plain.calibrate(table)))
    unchanged = model.calibrate(later).refit(rows).predictProba(test)
    np.testing.assert_allclose(unchanged, model.calibrate(later).predictProba(test), atol=1e-6)


def test_constraints_and_calibration_apply_again(rows, later):
    learner = CompactTreeClassifier(**CONSTRAINED, maxLeaves=8)
    model = learner.fit(rows).calibrate(loans(seed=3))
    backwards = later.assign(income=later.income.median() ** 2 / later.income)
    refitted = model.refit(backwards)
    plain = learner.fit(rows).refit(backwards)
    expected = plain.calibrate(backwards).predictProba(rows)
    np.testing.assert_array_equal(refitted.predictProba(rows), expected)
    with Dataset(backwards, labelCol="bad") as dataset:
        np.testing.assert_allclose(model.refit(dataset).predictProba(rows), expected)
    richer = refitted.predictProba(rows.assign(income=2 * rows.income))
    assert (richer[:, 1] <= expected[:, 1]).all()


@pytest.mark.parametrize("kind", [C45Classifier, C45RuleClassifier, C45ForestClassifier])
def test_a_class_may_come_or_go(kind):
    rows = mixed()
    model = kind().fit(rows)
    without_low = model.refit(rows[rows.label != "low"])
    assert without_low.classes == model.classes
    assert without_low.predictProba(rows[rows.label != "low"])[:, 0].mean() < 0.03
    with pytest.warns(C45Warning, match="now also predicts 'high'"):
        renamed = model.refit(rows.replace({"label": {"top": "high"}}))
    assert renamed.classes == ["high", "low", "mid", "top"]
    np.testing.assert_allclose(
        renamed.predictProba(rows)[:, 1:3], model.predictProba(rows)[:, :2], atol=0.3
    )


def test_a_new_category_stays_unseen_so_the_rules_read_as_before(tree, later):
    later = later.assign(purpose=later.purpose.replace({"car": "boat"}))
    with pytest.warns(C45Warning, match="values in 'purpose' are unseen"):
        refitted = tree.refit(later)
    assert splits_of(refitted) == splits_of(tree)
    assert refitted.drift(later).psi.max() < 0.02


def test_a_refit_shares_a_new_category_as_scoring_does():
    def table(**sizes):
        kinds = np.repeat(list(sizes), list(sizes.values()))
        return pd.DataFrame(
            {"kind": kinds, "label": np.where(np.isin(kinds, ["b", "c"]), "good", "bad")}
        )

    model = CARTClassifier().fit(table(a=100, b=100, c=100))
    refitted = model.refit(table(a=100, b=50, c=50, new=150))
    assert refitted.nodes().weight.tolist() == [350, 175, 175]
    assert refitted.predict({"kind": "b"}) == "good"


def test_a_leaf_whose_classes_tie_shows_the_class_that_it_predicts():
    rows = pd.DataFrame({"kind": ["a"] * 10 + ["b"] * 10, "label": ["no"] * 10 + ["yes"] * 10})
    tied = C45Classifier().fit(rows).refit(rows.assign(label=["no"] * 15 + ["yes"] * 5))
    assert tied.predict(rows).tolist() == ["no"] * 20
    assert tied.toText() == "kind = a: no (10.0)\nkind = b: no (10.0/5.0)"


def test_a_tree_whose_root_was_raised_starts_at_depth_0():
    rows = loans(150, seed=99)
    model, unraised = (
        C45Classifier(labelCol="bad", subtreeRaising=on).fit(rows) for on in (True, False)
    )
    assert model.nodes().feature[0] != unraised.nodes().feature[0]
    assert model.nodes().depth[0] == 0
    assert model.refit(rows).toText() == model.toText()


@pytest.mark.parametrize("kind", [C45Classifier, C45RuleClassifier, BoostedC45Classifier])
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("thresholds", [0.75, 0.25], [0.5, 0.75, 0.25]),
        ("costMatrix", [[0, 2], [5, 0]], [[0, 1, 1], [1, 0, 2], [1, 5, 0]]),
    ],
)
def test_params_that_list_the_classes_gain_a_new_one(kind, name, before, after, later, tmp_path):
    model = kind(labelCol="bad", **{name: before}).fit(loans(300))
    later = later.assign(bad=later.bad.mask(later.grade == "B", "late"))
    edits = [model.refit(later), *([model.grow(later)] if kind is C45Classifier else [])]
    for edited in edits:
        edited.write().overwrite().save(str(tmp_path))
        assert load(tmp_path).classes == ["late", "no", "yes"]
        assert load(tmp_path).getOrDefault(name) == json.loads(edited.toJSON())[name] == after


def test_an_edit_keeps_to_the_limits_of_a_fit():
    def table(first, count):
        names = [f"v{number}" for number in range(first, first + count)] * 2
        return pd.DataFrame({"kind": names, "label": names})

    many = C45Classifier(maxDepth=0).fit(table(0, 600).assign(kind="a"))
    with pytest.raises(InputError, match="more than 1,000 distinct"):
        many.refit(table(600, 401).assign(kind="a"))
    model = C45Classifier(maxCategories=10, featureCols=["kind"]).fit(table(0, 8))
    assert model.refit(table(8, 8)).numLeaves == model.grow(table(2, 8)).numLeaves == 8
    with pytest.raises(InputError, match="about 11 different values, and maxCategories is 10"):
        model.grow(table(3, 8))
    assert model.grow(table(3, 8), maxCategories=11).numLeaves == 8


def test_a_tested_column_is_still_read_after_a_month_without_it(rows, later):
    tree = (
        CompactTreeClassifier(labelCol="bad", maxLeaves=1)
        .fit(rows)
        .split(0, rows, "income", at=5e4)
    )
    refitted = tree.refit(later.assign(income=np.nan)).setLeafCol("leaf")
    assert refitted.transform(pd.DataFrame({"income": [1.0, 9e9]})).leaf.tolist() == [1, 2]


def test_compare_counts_the_decisions_that_change(tree, rows, later):
    other = C45Classifier(labelCol="bad", pruning="none").fit(rows)
    found, own, others = tree.compare(other, later), tree.predict(later), other.predict(later)
    assert found.changed == (own != others).mean() > 0
    assert found.transitions.to_numpy().tolist() == pd.crosstab(others, own).to_numpy().tolist()
    leaves = [model.copy().setLeafCol("leaf").transform(later).leaf for model in (other, tree)]
    expected = (later.bad == "yes").groupby(leaves).agg(["size", "mean"])
    moves = found.moves.set_index(["otherLeaf", "leaf"])
    assert moves.rows.is_monotonic_decreasing
    assert moves.sort_index().rows.tolist() == expected["size"].tolist()
    assert moves.sort_index().rate.tolist() == pytest.approx(expected["mean"].tolist())
    assert found.metrics.loc["auc"].tolist() == [
        tree.evaluate(later).auc,
        other.evaluate(later).auc,
    ]
    assert tree.compare(tree, later).changed == 0


def test_with_many_classes_a_move_has_the_rate_of_its_predicted_class():
    rows = mixed()
    model = C45Classifier(maxDepth=2, missing="learned").fit(rows)
    scored = model.copy().setLeafCol("leaf").transform(rows)
    expected = (scored.label == scored.predictedLabel).groupby(scored.leaf).mean()
    assert scored.predictedLabel.nunique() > 1
    found = model.compare(model, rows).moves.set_index("leaf").rate
    assert found.to_dict() == pytest.approx(expected.to_dict())


def test_compare_needs_no_label_and_takes_weights_and_any_model(tree, rows, later):
    forest = LEARNERS["forest"].fit(rows)
    later = later.assign(weight=np.arange(len(later)) % 3)
    found = tree.compare(forest, later.drop(columns="bad"), weightCol="weight")
    differs = tree.predict(later) != forest.predict(later)
    assert found.changed == pytest.approx(np.average(differs, weights=later.weight))
    assert found.metrics is None
    assert found.moves.rate.isna().all()
    assert found.moves.otherLeaf.isna().all()
    assert found.moves.rows.sum() == later.weight.sum()
    assert "weighted by weight" in found.toHTML()


def test_compare_measures_how_far_numbers_move(rows, later):
    model = LEARNERS["means"].fit(rows)
    refitted = model.refit(later)
    found = refitted.compare(model, later)
    assert found.meanChange == pytest.approx(
        abs(refitted.predict(later) - model.predict(later)).mean()
    )
    weighted = refitted.compare(model, later.assign(weight=later.index % 3), "weight")
    assert weighted.meanChange == pytest.approx(
        np.average(abs(refitted.predict(later) - model.predict(later)), weights=later.index % 3)
    )
    assert found.metrics.index.tolist() == ["r2", "rmse", "mae"]
    assert model.compare(model, later).changed == 0 < found.changed
    assert "on average" in found._repr_html_()


def test_compare_refuses_models_of_other_labels(tree, rows):
    with pytest.raises(InputError, match="'bad' and the other 'income'"):
        tree.compare(LEARNERS["means"].fit(rows), rows)
    with pytest.raises(InputError, match="takes a fitted model first"):
        tree.compare(rows, tree)


def test_the_page_keeps_values_as_text():
    rows = pd.DataFrame({"<i>": ["<script>", "b"] * 20, "label": ["<u>", "v"] * 20})
    model = C45Classifier().fit(rows)
    page = model.compare(model.prune(node=0), rows).toHTML()
    assert "&lt;script&gt;" in page
    assert not any(markup in page for markup in ("<script>", "<i>", "<u>"))


def test_spark_gives_what_pandas_gives(spark, tree, rows, later):
    forest, table = LEARNERS["forest"].fit(rows), to_spark(spark, later)
    refitted = forest.refit(table)
    np.testing.assert_allclose(refitted.predictProba(rows), forest.refit(later).predictProba(rows))
    found, expected = (refitted.compare(tree, each) for each in (table, later))
    pd.testing.assert_frame_equal(found.moves, expected.moves)
    pd.testing.assert_frame_equal(found.metrics, expected.metrics)


def test_refit_and_compare_keep_to_one_class_when_another_becomes_the_rarer(tree, later):
    flipped = later.assign(bad=later.bad.map({"yes": "no", "no": "yes"}))
    assert tree.refit(flipped).evaluate(later).positiveClass == "yes"
    other = CompactTreeClassifier(labelCol="bad").fit(flipped)
    recalls = other.evaluate(later).perClass.recall
    assert other.evaluate(later).positiveClass == "no"
    assert tree.compare(other, later).metrics.other["recall"] == recalls["yes"] != recalls["no"]


def test_a_refit_calibrates_with_the_weights_that_the_calibration_had(tree, later):
    tree = tree.prune(maxLeaves=6)
    later = later.assign(worth=np.where(later.bad == "yes", 3, 1))
    refitted = tree.calibrate(later, weightCol="worth").refit(later)
    expected = tree.refit(later).calibrate(later, weightCol="worth")
    np.testing.assert_allclose(refitted.predictProba(later), expected.predictProba(later))


def test_a_mean_of_zero_is_exact():
    rows = pd.DataFrame({"x": [0, 0, 0, 1, 1, 1], "label": [0.1, 0.1, 0.1, 0.7, 0.7, 0.7]})
    refitted = CARTRegressor().fit(rows).refit(rows.assign(label=0.0))
    assert refitted.predict(rows).tolist() == [0.0] * 6
