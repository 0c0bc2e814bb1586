import pytest
from support.conformance import data_set, needs_sets
from support.tables import to_spark

from c45spark import C45Classifier

pytestmark = [needs_sets, pytest.mark.integration]


@pytest.mark.parametrize(
    ("name", "variant", "params"),
    [
        ("golf", "default", {}),
        ("vote", "gain", {"criterion": "gain"}),
        ("colic", "unpruned", {"pruning": "none"}),
        ("soybean", "m10_cf10", {"minInstancesPerNode": 10, "confidenceFactor": 0.1}),
        ("iris", "no_raising", {"subtreeRaising": False, "localRows": 0}),
    ],
)
def test_the_estimator_gives_release_8s_tree(spark, name, variant, params):
    data = data_set(name)
    model = C45Classifier(labelCol="class", **params).fit(to_spark(spark, data.table))
    data.assert_same_tree(model._fitted.tree, data.read("trees.json")[variant]["tree"])
