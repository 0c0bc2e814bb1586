import numpy as np
import pandas as pd
import pytest
from support.tables import mixed

from c45spark import C45Classifier, CARTClassifier, ID3Classifier, InputError, load


@pytest.mark.integration
def test_a_tree_2000_levels_deep(tmp_path):
    rows = pd.DataFrame({"x": np.arange(2001.0), "label": np.arange(2001) % 2})
    ID3Classifier().fit(rows).save(tmp_path / "deep")
    model = load(tmp_path / "deep").setPathCol("path")
    assert model.depth == 2000
    assert len(model.transform(rows).query("prediction == label and path != ''")) == 2001


@pytest.mark.parametrize("factor", [1e-9, 1000, 1e15])
def test_the_unit_of_weights_does_not_change_carts_tree(factor):
    one, other = (
        CARTClassifier(weightCol="weight").fit(mixed().eval(f"weight = weight * {each}"))
        for each in (1, factor)
    )
    assert one.nodes().feature.tolist() == other.nodes().feature.tolist()
    np.testing.assert_allclose(one.predictProba(mixed()), other.predictProba(mixed()), atol=1e-9)


@pytest.mark.parametrize(
    ("weights", "message"),
    [([1e18] + [1] * 49, "too wide a range"), (1e-320, "too small"), (1e308, "too large")],
)
def test_weights_that_sums_cannot_hold_are_refused(weights, message):
    with pytest.raises(InputError, match=f"weights in 'weight'.*{message}"):
        C45Classifier(weightCol="weight").fit(mixed(50).assign(weight=weights))


def test_a_few_negligible_weights_are_no_reason_to_refuse():
    rows = mixed().assign(weight=[1e-30] + [1] * 399)
    assert C45Classifier(weightCol="weight").fit(rows).nodes().weight[0] == pytest.approx(400)
