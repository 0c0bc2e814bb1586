import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support.tables import mixed

from c45spark import sklearn

REASON = "Two copies of a row draw apart, where a row of weight 2 draws once."
BAGGING = {"check_sample_weight_equivalence_on_dense_data": REASON}


@pytest.mark.parametrize("name", sklearn.__all__)
@pytest.mark.integration
def test_scikit_learns_own_checks(name):
    expected = BAGGING if "Forest" in name else None
    results = check_estimator(
        getattr(sklearn, name)(), expected_failed_checks=expected, on_fail=None, on_skip=None
    )
    assert len(results) > 40
    assert [
        (each["check_name"], each["exception"]) for each in results if each["status"] == "failed"
    ] == []


def test_a_pipeline_is_searched_on_raw_columns(fitted):
    rows = mixed()
    features = rows.drop(columns=["label", "weight"])
    pipeline = make_pipeline(FunctionTransformer(), sklearn.C45Classifier())
    search = GridSearchCV(pipeline, {"c45classifier__max_depth": [0, None]}, cv=3)
    search.fit(features, rows.label, c45classifier__sample_weight=rows.weight)
    tree = search.best_estimator_[-1]
    assert tree.model_.toJSON() == fitted.toJSON()
    assert tree.feature_importances_.tolist() == list(fitted.featureImportances)
    assert search.predict(features).tolist() == fitted.predict(rows).tolist()
