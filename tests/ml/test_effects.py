import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.questions import EFFECTS, campaign, true_effects

from c45spark import C45Warning, InputError, UpliftTree

ROWS, LATER = campaign(), campaign(seed=1)


@pytest.fixture(scope="module")
def effects():
    return UpliftTree(**EFFECTS, leafCol="leaf").fit(ROWS)


def share_of_clear_leaves(tables, **params):
    leaves = pd.concat(UpliftTree(**EFFECTS | params).fit(each).segments() for each in tables)
    assert len(leaves) > 3 * len(tables)
    return ((leaves.low > 0) | (leaves.high < 0)).mean()


def shuffled(table, seed):
    return table.assign(arm=np.random.default_rng(seed).permutation(table.arm))


def test_it_finds_the_true_effects_from_half_of_the_rows(effects):
    assert effects.numLeaves == 8
    assert np.abs(effects.predict(LATER) - true_effects(LATER)).mean() < 0.04
    own = effects.segments()
    assert (own.treatedRows + own.controlRows).sum() == pytest.approx(len(ROWS) / 2, rel=0.03)
    np.testing.assert_allclose(own.effect, own.prediction)
    assert "may be 0" in effects.toSVG()
    assert effects.toText().count("may be 0") == ((own.low <= 0) & (own.high >= 0)).sum()


def test_an_interval_is_welchs():
    table = LATER.assign(bought=1e9 + (LATER.bought == "yes") + LATER.index % 7 / 3)
    model = UpliftTree(**EFFECTS, leafCol="leaf", maxLeaves=3).fit(table)
    few = table.head(150)
    segments = model.segments(few).set_index("id")
    for leaf, own in model.transform(few).groupby("leaf"):
        treated, control = (own.bought[own.arm == arm] - 1e9 for arm in ("mail", "none"))
        welch = stats.ttest_ind(treated, control, equal_var=False).confidence_interval()
        np.testing.assert_allclose(segments.loc[leaf, ["low", "high"]].tolist(), welch, atol=1e-3)


@pytest.mark.parametrize("scale", [1, 0.1])
def test_a_leaf_of_one_outcome_has_no_effect(scale):
    model = UpliftTree(**EFFECTS, maxLeaves=1).fit(LATER.assign(bought=LATER.index % 2 * scale))
    [leaf] = model.segments(LATER.head(77).assign(bought=scale)).to_dict("records")
    assert leaf["effect"] == 0
    # Of two classes, 77 rows cannot rule out the other.
    assert leaf["high"] == -leaf["low"] == pytest.approx(0.08 if scale == 1 else 0, abs=0.02)


def test_the_qini_area_is_that_of_the_curve(effects):
    scored = effects.transform(LATER).assign(bought=LATER.bought == "yes")
    shares, gains = [0], [0]
    for least in sorted(set(scored.prediction), reverse=True):
        means = scored[scored.prediction >= least].groupby("arm").bought.mean()
        shares.append((scored.prediction >= least).mean())
        gains.append(shares[-1] * (means["mail"] - means["none"]))
    summary = effects.evaluate(LATER)
    area = np.diff(shares) @ np.add(gains[1:], gains[:-1]) / 2 - gains[-1] / 2
    assert (summary.qini, summary.averageEffect) == pytest.approx((area, gains[-1]))
    np.testing.assert_allclose(summary.gains.gain, gains[1:])
    assert f"treating all 12,000 people (100.0%) gains +{gains[-1] * 12_000:,.0f}" in (
        effects.report(LATER)
    )


@pytest.mark.integration
@pytest.mark.parametrize("kind", ["plain", "rare", "counted", "households"])
def test_with_no_effect_few_leaves_seem_to_have_one(kind):
    def table(seed):
        rows, random = shuffled(campaign(4000, seed), seed), np.random.default_rng(seed)
        if kind == "rare":
            rows["arm"] = np.where(random.random(4000) < 0.15, "mail", "none")
            return rows.assign(bought=random.random(4000) < 0.02)
        if kind == "households":
            return rows.assign(home=rows.index).loc[rows.index.repeat(4)]
        if kind == "counted":
            rows = rows.head(600).assign(n=random.binomial(10_000, 0.5, 600))
            others = rows.assign(n=10_000 - rows.n, arm="mail")
            return pd.concat([rows.assign(arm="none"), others])
        return rows

    params = {"counted": {"countCol": "n"}, "households": {"groupCol": "home"}}.get(kind, {})
    tables = list(map(table, range(20 if kind == "counted" else 50)))
    assert share_of_clear_leaves(tables, **params) < 0.085


@pytest.mark.integration
def test_the_interval_of_few_shops_holds_and_one_leaf_uses_all_rows():
    shops, clear = np.repeat(np.arange(8), 50), []
    learner = UpliftTree(treatmentCol="arm", groupCol="shop", maxLeaves=1)
    for random in map(np.random.default_rng, range(300)):
        label = random.normal(size=400) + random.normal(size=8)[shops]
        table = pd.DataFrame({"x": random.random(400), "shop": shops, "arm": shops % 2})
        [leaf] = learner.fit(table.assign(label=label)).segments().to_dict("records")
        assert (leaf["treatedRows"], leaf["controlRows"]) == (200, 200)
        clear.append(not leaf["low"] <= 0 <= leaf["high"])
    assert np.mean(clear) < 0.08


def test_time_does_not_decide_which_rows_give_the_effects():
    table = ROWS.sort_values("arm").assign(day=range(len(ROWS)))
    model = UpliftTree(**EFFECTS, timeCol="day").fit(table)
    assert np.abs(model.predict(LATER) - true_effects(LATER)).mean() < 0.05


@pytest.mark.parametrize(
    ("arms", "outcomes", "params"),
    [
        ([0, 1], [0, 1], {}),
        ([False, True], [False, True], {}),
        (["0", "1"], ["N", "Y"], {}),
        ([2.0, 1.0], ["stayed", "left"], {"control": "2"}),
        (["b", "a"], [1, 0], {"treatment": "a", "positiveClass": 0}),
        (["b", "a"], ["yes", "no"], {"control": "b", "treatment": "a", "positiveClass": "no"}),
    ],
)
def test_arms_and_outcomes_may_have_any_type(effects, arms, outcomes, params):
    table = LATER.assign(
        arm=np.take(arms, LATER.arm == "mail"), bought=np.take(outcomes, LATER.bought == "yes")
    )
    model = UpliftTree(labelCol="bought", treatmentCol="arm", **params).fit(table)
    assert model.evaluate(table).averageEffect == pytest.approx(
        effects.evaluate(LATER).averageEffect
    )


def test_other_arms_are_left_out_only_if_both_are_named(effects):
    table = pd.concat([ROWS, LATER.assign(arm="call")])
    with pytest.raises(InputError, match=r"'call', 'mail', 'none'\. Say which .* in treatment"):
        UpliftTree(**EFFECTS).fit(table)
    with pytest.raises(InputError, match="holds 'call', but the model compares"):
        effects.evaluate(table)
    with pytest.warns(C45Warning, match="other arms in 'arm': 'call'"):
        named = UpliftTree(**EFFECTS, treatment="mail").fit(table)
    assert named.toText() == effects.toText()
    assert named.evaluate(table).toDict() == pytest.approx(effects.evaluate(ROWS).toDict())


def test_confounded_arms_need_a_propensity():
    def chances(table):
        return np.where(table.town == "north", 0.8, 0.2)

    table = campaign(20_000, chances=chances)
    with pytest.raises(InputError, match=r"'town' predicts the arm.*propensityCol"):
        UpliftTree(**EFFECTS).fit(table)
    table["p"] = chances(table)
    model = UpliftTree(**EFFECTS, propensityCol="p").fit(table)
    assert np.abs(model.predict(table) - true_effects(table)).mean() < 0.05
    assert model.evaluate(table).averageEffect == pytest.approx(
        true_effects(table).mean(), abs=0.02
    )


def test_the_order_of_rows_changes_no_effect():
    table = ROWS.drop(columns="idle")  # Its rows have many copies, in both arms.
    one, other = (UpliftTree(**EFFECTS).fit(rows) for rows in (table, table[::-1]))
    pd.testing.assert_frame_equal(one.segments(), other.segments())


def test_edits_stay_honest_and_a_refit_on_new_rows_uses_them_all(effects):
    def arm_sizes(model):
        return model.segments()[["treatedRows", "controlRows"]].sum().tolist()

    edits = effects.split(0, ROWS, "idle"), effects.grow(ROWS, maxLeaves=10), effects.refit(ROWS)
    assert [arm_sizes(each) for each in edits] == [arm_sizes(effects)] * 3
    assert sum(arm_sizes(effects.refit(pd.concat([ROWS, LATER])))) < 13_000
    later, seen = effects.refit(LATER).segments(), effects.segments(LATER)
    np.testing.assert_allclose(
        *(each.set_index("id").effect.sort_index() for each in (later, seen))
    )


@pytest.mark.parametrize(
    ("cells", "params", "message"),
    [
        ({"arm": None}, {}, "no arm in 'arm'"),
        ({}, {"control": None}, "Say which to compare, in control and treatment"),
        ({}, {"control": "None"}, "control is 'None', but 'arm' holds 'mail', 'none'"),
        ({}, {"treatment": "none"}, "Name two arms"),
        ({}, {"treatmentCol": None, "control": None}, "needs treatmentCol"),
        ({"bought": "maybe"}, {}, "a number, or two classes"),
        ({}, {"positiveClass": "perhaps"}, "must be 'no' or 'yes'"),
        ({"age": 1.0}, {"propensityCol": "age"}, "above 0 and below 1"),
        ({}, {"shrinkage": 10}, "needs shrinkage=0"),
    ],
)
def test_what_gives_no_effect_is_refused(cells, params, message):
    table = ROWS.head(300).copy()
    table.loc[0, list(cells)] = list(cells.values())
    with pytest.raises(InputError, match=message):
        UpliftTree(**EFFECTS | params).fit(table)


@pytest.mark.integration
def test_experiments_on_few_kinds_of_rows_do_not_all_err_the_same_way():
    def error(seed):
        random = np.random.default_rng(seed)
        cells = random.integers(0, 2, (4000, 4))
        table = pd.DataFrame(cells, columns=["a", "b", "arm", "label"])
        leaves = UpliftTree(treatmentCol="arm").fit(table).segments()
        return leaves.set_index("conditions").effect.sort_index().to_numpy()

    errors = np.array([error(seed).mean() for seed in range(100)])
    assert abs(errors.mean()) < 3 * errors.std() / 10
