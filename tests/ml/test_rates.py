import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import d2_tweedie_score, mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor
from support.questions import RATES, policies, true_rates

from c45spark import CARTRegressor, CompactTreeRegressor, InputError

ROWS, LATER = policies(), policies(seed=1)


@pytest.fixture(scope="module")
def rates():
    return CompactTreeRegressor(**RATES).fit(ROWS)


def test_it_finds_the_true_rates_and_nothing_else(rates):
    assert set(rates.nodes().feature.dropna()) == {"age", "town"}
    assert rates.featureNames == ["age", "town", "idle"]
    np.testing.assert_allclose(rates.predict(LATER), true_rates(LATER), rtol=0.15)


@pytest.mark.parametrize("local_rows", [None, 0])
def test_cart_grows_scikit_learns_poisson_tree(local_rows):
    random = np.random.default_rng(3)
    x, years = random.integers(0, 40, (3000, 3)), random.uniform(0.2, 2, 3000)
    claims = random.poisson(years * np.exp(x @ [0.06, -0.04, 0.02]))
    table = pd.DataFrame(x).add_prefix("x").assign(years=years, claims=claims)
    ours = CARTRegressor(**RATES, maxDepth=3, localRows=local_rows, leafCol="leaf").fit(table)
    leaves = ours.transform(table).leaf

    def is_divided_as(criterion):
        theirs = DecisionTreeRegressor(criterion=criterion, max_depth=3)
        others = theirs.fit(x, claims / years, sample_weight=years).apply(x)
        return len(set(zip(leaves, others, strict=True))) == ours.numLeaves == 8

    assert is_divided_as("poisson")
    assert not is_divided_as("squared_error")


def test_the_metrics_are_scikit_learns(rates):
    summary, scored = rates.evaluate(LATER), rates.transform(LATER)
    np.testing.assert_allclose(scored.expected, scored.prediction * LATER.years)
    assert summary.deviance == pytest.approx(mean_poisson_deviance(LATER.claims, scored.expected))
    observed = LATER.claims / LATER.years
    d2 = d2_tweedie_score(observed, scored.prediction, sample_weight=LATER.years, power=1)
    assert (summary.d2, summary.events) == pytest.approx((d2, LATER.claims.sum()))
    assert "expected" not in rates.transform(LATER.drop(columns="years"))


def test_no_rate_is_0():
    table = pd.DataFrame({"x": [0, 1] * 50, "years": 2.0, "claims": [0, 4] * 50})
    # The parent's rate is 1, so each side gains one event in one year.
    found = CARTRegressor(**RATES).fit(table).predict(table.head(2))
    np.testing.assert_allclose(found, [1 / 101, 201 / 101])


def test_an_interval_is_poissons_or_as_much_wider_as_the_rows_show():
    table = pd.DataFrame({"x": 1.0, "years": 0.5, "claims": [1] * 30 + [0] * 970})
    model = CARTRegressor(**RATES).fit(table)
    [plain] = model.segments(table).to_dict("records")
    exact = stats.gamma.ppf([0.025, 0.975], [30, 31]) / 500
    assert (plain["exposure"], plain["events"], plain["rate"]) == (500, 30, 0.06)
    np.testing.assert_allclose([plain["low"], plain["high"]], exact, rtol=0.002)
    [in_tens] = model.segments(table.assign(claims=10 * table.claims)).to_dict("records")
    np.testing.assert_allclose([in_tens["low"], in_tens["high"]], 10 * exact, rtol=0.01)
    [none] = model.segments(table.assign(claims=0)).to_dict("records")
    assert (none["low"], none["high"]) == pytest.approx((0, 3.689 / 500), rel=0.01)


def test_units_change_no_tree_and_counts_are_rows(rates):
    in_days = CompactTreeRegressor(**RATES).fit(ROWS.assign(years=365 * ROWS.years))
    np.testing.assert_allclose(365 * in_days.predict(LATER), rates.predict(LATER))
    weighted = CompactTreeRegressor(**RATES, weightCol="w").fit(ROWS.assign(w=0.001))
    np.testing.assert_allclose(weighted.predict(LATER), rates.predict(LATER))
    counted = CompactTreeRegressor(**RATES, countCol="n").fit(ROWS.assign(n=2))
    doubled = CompactTreeRegressor(**RATES).fit(pd.concat([ROWS, ROWS]))
    np.testing.assert_allclose(counted.predict(LATER), doubled.predict(LATER))


def test_with_a_models_expected_counts_as_exposure_it_shows_where_that_errs():
    expected = LATER.years * np.where(LATER.age <= 30, 0.6, 0.1)
    table = LATER.drop(columns="years").assign(theirs=expected)
    errs = CompactTreeRegressor(labelCol="claims", exposureCol="theirs").fit(table)
    assert errs.nodes().feature.dropna().tolist() == ["town"]
    np.testing.assert_allclose(sorted(errs.rules().prediction), [1, 2], rtol=0.1)


@pytest.mark.parametrize(
    ("cells", "params", "message"),
    [
        ({"claims": -1}, {}, "cannot be negative"),
        ({"years": -1}, {}, "'years' holds -1"),
        ({"years": np.nan}, {}, "null or NaN"),
        ({"years": 0, "claims": 1}, {}, "events in 'claims' but no exposure"),
        ({}, {"quantiles": [0.5]}, "A rate has no quantiles"),
        ({}, {"missing": "fractional"}, "exposureCol needs missing='learned'"),
        ({}, {"exposureCol": "claims"}, "names the label"),
    ],
)
def test_what_gives_no_rate_is_refused(cells, params, message):
    table = ROWS.head(100).copy()
    table.loc[0, list(cells)] = list(cells.values())
    with pytest.raises(InputError, match=message):
        CompactTreeRegressor(**RATES | params).fit(table)


def test_events_that_end_a_tiny_exposure_do_not_hide_the_signal():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.integers(50, 100, 4000)})
    lives = random.exponential(np.exp((100 - table.age) / 10))
    lives[:20] = 0.001
    table = table.assign(years=lives.clip(max=10), died=(lives < 10).astype(int))
    learner = CompactTreeRegressor(labelCol="died", exposureCol="years")
    assert learner.fit(table).numLeaves >= 6
    assert learner.fit(table.assign(age=random.permutation(table.age))).numLeaves == 1
