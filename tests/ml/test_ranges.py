import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_pinball_loss
from support.questions import RANGES, trips

from c45spark import CARTRegressor, CompactTreeRegressor, InputError

ROWS, LATER = trips(), trips(seed=1)


@pytest.mark.parametrize("kind", [CompactTreeRegressor, CARTRegressor])
def test_ranges_cover_new_rows_after_any_edit_on_the_same_rows(kind):
    model = kind(**RANGES).fit(ROWS)
    with_more = pd.concat([ROWS, trips(300, 2)])
    for each in (model, model.refit(ROWS), model.refit(with_more), model.prune(maxLeaves=3)):
        assert each.evaluate(LATER).coverage == pytest.approx(0.9, abs=0.025)


def test_the_metrics_follow_from_the_columns():
    model = CompactTreeRegressor(labelCol="minutes", quantiles=[0.9, 0.5, 0.1]).fit(ROWS)
    scored, summary = model.transform(LATER), model.evaluate(LATER)
    assert list(scored)[-4:] == ["prediction", "quantile_0.1", "quantile_0.5", "quantile_0.9"]
    inside = scored.minutes.between(scored["quantile_0.1"], scored["quantile_0.9"])
    losses = [
        mean_pinball_loss(scored.minutes, scored[f"quantile_{each}"], alpha=each)
        for each in (0.1, 0.5, 0.9)
    ]
    assert (summary.coverage, summary.pinball) == pytest.approx((inside.mean(), np.mean(losses)))
    widths = (scored["quantile_0.9"] - scored["quantile_0.1"]).groupby(scored.town == "north")
    np.testing.assert_allclose(widths.median(), np.log(9) * np.array([2, 10]), rtol=0.2)
    assert "quantile_0.5_" in model.transform(LATER.assign(**{"quantile_0.5": 0}))


def test_a_refit_on_other_rows_takes_the_quantiles_of_them_all():
    model = CompactTreeRegressor(**RANGES, maxLeaves=4, leafCol="leaf").fit(ROWS)
    shifted = LATER.assign(minutes=LATER.minutes + 1e9)
    for _, own in model.refit(shifted).transform(shifted).groupby("leaf"):
        exact = np.quantile(own.minutes, [0.05, 0.95], method="weibull")
        found = own[["quantile_0.05", "quantile_0.95"]].iloc[0]
        np.testing.assert_allclose(found - 1e9, exact - 1e9, rtol=0.005)


def test_a_value_that_many_rows_have_is_a_quantile_exactly():
    table = ROWS.assign(minutes=ROWS.minutes.where(ROWS.index % 3 == 0, 0.0))
    scored = CompactTreeRegressor(**RANGES).fit(table).transform(table)
    assert set(scored["quantile_0.05"]) == {0}


def test_a_thin_leaf_takes_a_quantile_from_above():
    table = pd.DataFrame({"x": [0] * 2000 + [1] * 45, "minutes": np.arange(2045.0)})
    table.loc[table.x == 1, "minutes"] += 10_000
    model = CARTRegressor(labelCol="minutes", quantiles=[0.05, 0.5]).fit(table)
    [thin] = model.transform(table.tail(1)).to_dict("records")
    assert thin["quantile_0.05"] < 200 < 12_000 < thin["quantile_0.5"]


def test_a_range_that_so_few_rows_cannot_give_is_refused():
    with pytest.raises(InputError, match=r"Only 6 rows .* 14\.3% of new labels"):
        CompactTreeRegressor(**RANGES).fit(ROWS.head(6))


@pytest.mark.parametrize("quantiles", [[], [0], [0.5, 1], 0.5, "0.5", [np.nan]])
def test_other_quantiles_are_refused(quantiles):
    with pytest.raises(InputError, match="quantiles must be a list"):
        CARTRegressor(quantiles=quantiles)


def test_19_rows_are_the_fewest_for_5_percent():
    learner = CompactTreeRegressor(**RANGES, maxLeaves=1)
    assert learner.fit(ROWS.head(19)).evaluate(ROWS.head(19)).coverage == 1
    with pytest.raises(InputError, match="Only 18 rows"):
        learner.fit(ROWS.head(18))


def test_a_small_leaf_far_from_its_parent_still_covers_its_rows():
    def table(rows, seed):
        random = np.random.default_rng(seed)
        is_dear = np.arange(rows) % 25 == 0
        return pd.DataFrame({"is_dear": is_dear, "label": 100 * is_dear + random.normal(size=rows)})

    model = CompactTreeRegressor(quantiles=[0.1, 0.9]).fit(table(1000, 0))
    assert model.evaluate(table(5000, 1), by="is_dear").coverage.min() > 0.7
