import duckdb
import numpy as np
import pandas as pd
import pytest
from support.tables import mixed, shape_of

from c45spark import (
    C45Classifier,
    C45RuleClassifier,
    C45Warning,
    CARTClassifier,
    GainRatioSelector,
    ID3Classifier,
    load,
    rankFeatures,
)


def numbered(rows, **columns):
    """A table whose columns are functions of the row's number."""
    return pd.DataFrame({name: make(np.arange(rows)) for name, make in columns.items()})


def test_id3_falls_for_a_row_id_and_c45_does_not():
    rows = numbered(
        100, id=lambda n: n, useful=lambda n: n % 2 + (n % 10 == 0), copy=lambda n: n % 2
    )
    rows = ("v" + rows.astype(str)).assign(label=np.arange(100) % 2)
    assert ID3Classifier(featureCols=["id", "useful"]).fit(rows).nodes().feature[0] == "id"
    assert (
        C45Classifier(featureCols=["id", "copy"], minInstancesPerNode=1)
        .fit(rows)
        .nodes()
        .feature[0]
        == "copy"
    )


def test_a_fitted_tree_is_cut_back_as_a_new_fit_would_be():
    table = mixed()
    whole = CARTClassifier().fit(table)
    path = whole.pruningPath()
    assert list(path) == ["alpha", "leaves", "impurity"]
    alpha, leaves = path.alpha.iloc[-5], path.leaves.iloc[-5]
    assert whole.prune(ccpAlpha=alpha).numLeaves == leaves < whole.numLeaves
    assert shape_of(whole.prune(maxLeaves=leaves)) == shape_of(
        CARTClassifier(ccpAlpha=alpha).fit(table)
    )


def test_marked_rows_choose_the_alpha_and_are_not_trained_on():
    rows = mixed().eval("held = weight > 2")
    model = C45Classifier(pruning="cost_complexity", validationIndicatorCol="held").fit(rows)
    path = model.pruningPath()
    assert model.nodes().weight[0] == (mixed().weight < 2).sum()
    assert model.numLeaves == path.leaves[path.heldOutError <= path.heldOutError.min() + 1e-9].min()
    panels = model.plotPruningPath().axes
    assert panels[0].lines[0].get_xdata().tolist() == path.leaves.tolist()
    assert [axes.get_ylabel() for axes in panels] == ["held-out error", "training impurity"]


def test_identical_rows_are_held_out_one_by_one():
    rows = numbered(2000, x=lambda n: n % 2, label=lambda n: n % 2)
    model = C45Classifier(pruning="reduced_error", validationFraction=0.3).fit(rows)
    assert model.nodes().distribution[0] == pytest.approx([700, 700], abs=50)


def test_class_weights_costs_and_smoothing():
    rows = numbered(100, x=lambda n: n < 20, label=lambda n: np.where(n < 6, "rare", "usual"))
    ask = pd.DataFrame({"x": [True, False]})
    with pytest.warns(C45Warning, match="single leaf.*CompactTreeClassifier"):
        C45Classifier().fit(rows)
    balanced = C45Classifier(classWeights="balanced").fit(rows)
    assert balanced.nodes().distribution[0] == pytest.approx([50, 50])
    assert balanced.predict(ask).tolist() == ["rare", "usual"]
    model = C45Classifier(
        pruning="none", collapse=False, smoothing=1, costMatrix={"rare": {"usual": 5}}
    ).fit(rows)
    np.testing.assert_allclose(model.predictProba(ask)[:, 0], [7 / 22, 1 / 82])
    assert model.predict(ask).tolist() == ["rare", "usual"]
    for scored in (model.transform(rows), duckdb.sql(model.toSQL("rows", "duckdb")).df()):
        assert (scored.predictedLabel == "rare").sum() == 20


def test_rare_values_are_pooled():
    rows = pd.DataFrame({"kind": [*"012345", *"a" * 24, *"b" * 30], "label": np.arange(60) < 30})
    model = C45Classifier(minCategoryWeight=2).fit(rows)
    assert model.nodes()["values"].tolist() == [None, ["a"], ["b"], list("012345")]


def test_ranking_gives_quinlans_figures_and_flags_ids(tmp_path):
    weather = pd.DataFrame(
        {
            "outlook": ["sunny"] * 5 + ["overcast"] * 4 + ["rain"] * 5,
            "day": [f"D{day}" for day in range(14)],
            "height": [0, 0, 0, *[9] * 9, 0, 0],
            "same": 1,
            "play": list("nnnyyyyyyyyynn"),
        }
    )
    rows = weather
    ranking = rankFeatures(rows, "play").set_index("feature")
    assert ranking.index.tolist() == ["height", "day", "outlook", "same"]
    assert ranking.loc[["outlook", "day"], ["gain", "gainRatio"]].round(3).to_numpy().tolist() == [
        [0.247, 0.156],
        [0.940, 0.247],
    ]
    assert ranking.idLike.tolist() == [False, True, False, False]
    assert ranking.threshold["height"] == 0
    with pytest.warns(C45Warning, match="Left out 'day', since it looks like an ID"):
        GainRatioSelector(labelCol="play", numTopFeatures=2).fit(rows).save(str(tmp_path / "best"))
    assert load(tmp_path / "best").transform(rows).columns.tolist() == ["outlook", "height", "play"]


def test_rules_come_from_a_repeatable_sample_and_are_counted_on_all_rows():
    rows = numbered(
        5000,
        a=np.sin,
        b=lambda n: pd.Categorical((n % 3).astype(str)),
        label=lambda n: (np.sin(n) > 0.3) | (n % 3 == 0) | (n % 50 == 1),
    )
    learner = C45RuleClassifier(sampleRows=500, leafCol="rule", pathCol="why")
    model = learner.fit(rows)
    assert model.toText() == learner.fit(rows[::-1]).toText()
    rules = model.rules()
    undecided = rows.assign(number=range(len(rows)))
    for rule in rules[:-1].itertuples():
        decided = duckdb.sql(f"select * from undecided where {rule.conditions}").df()
        undecided, labels = undecided[~undecided.number.isin(decided.number)], decided.label
        assert (rule.coverage, rule.errors) == (len(labels), (labels != rule.prediction).sum())
    for fired in model.transform(rows).drop_duplicates("rule").itertuples():
        assert fired.predictedLabel == rules.prediction[fired.rule]
        assert rules.conditions[fired.rule] in fired.why
    assert model.numRules <= 4
    assert model.evaluate(rows).accuracy > 0.97
