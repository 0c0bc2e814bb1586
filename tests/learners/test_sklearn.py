import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator
from support.tables import mixed

from c45spark import sklearn


@pytest.mark.parametrize("name", sklearn.__all__)
def test_scikit_learns_own_checks(name):
    results = check_estimator(getattr(sklearn, name)(), on_fail=None, on_skip=None)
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
