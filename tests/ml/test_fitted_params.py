import copy
import io
import pickle
import warnings

import joblib
import numpy as np
import pytest
from support.tables import mixed

from c45spark import C45Classifier, InputError, load

ALWAYS_TOP = {"top": {"low": 1e6, "mid": 1e6}}


def test_params_of_scoring_take_effect_and_are_saved(fitted, tmp_path):
    params = {"thresholds": [1, 1, 1e-6], "smoothing": 2}
    expected = C45Classifier(weightCol="weight", **params).fit(mixed())
    model = fitted.copy().setParams(**params)
    model.save(tmp_path / "model")
    through_copy = fitted.copy({fitted.getParam(name): value for name, value in params.items()})
    for each in (model, through_copy, load(tmp_path / "model")):
        assert each.toJSON() == expected.toJSON() != fitted.toJSON()
    assert set(model.transform(mixed()).predictedLabel) == {"top"}
    model.setThresholds(None).setCostMatrix(ALWAYS_TOP)
    assert set(model.predict(mixed())) == {"top"}
    assert model.setParams(costMatrix=None, smoothing=None).toJSON() == fitted.toJSON()
    with pytest.raises(InputError, match="costMatrix names the class 'nope'"):
        model.setCostMatrix({"nope": {"low": 1}})
    assert model.getCostMatrix() is None


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.setMaxDepth(2),
        lambda model: model.set(model.maxDepth, 2) or model,
        lambda model: model.copy({model.maxDepth: 2}),
        lambda model: model.setWeightCol(None),
    ],
)
def test_any_other_param_is_refused_and_stays_as_fitted(model, change, tmp_path):
    with pytest.raises(InputError, match="needs a new fit"):
        change(model)
    model.save(tmp_path / "model")
    with warnings.catch_warnings(action="error"):
        loaded = load(tmp_path / "model").copy().setMinInstancesPerNode(2).setLeafCol("leaf")
    assert (loaded.getMaxDepth(), loaded.getWeightCol()) == (None, "weight")


def test_models_and_estimators_go_through_pickle_joblib_and_a_broadcast(spark, model, rule_model):
    for each in (model.setSmoothing(1), rule_model):
        joblib.dump(each, stream := io.BytesIO())
        stream.seek(0)
        for twin in (pickle.loads(pickle.dumps(each)), joblib.load(stream), copy.deepcopy(each)):
            assert twin.explainParams() == each.explainParams()
            np.testing.assert_array_equal(twin.predictProba(mixed()), each.predictProba(mixed()))
    assert pickle.loads(pickle.dumps(C45Classifier(maxDepth=3))).getMaxDepth() == 3
    shared = spark.sparkContext.broadcast(model)
    tasks = spark.sparkContext.parallelize([mixed()], 1)
    [predicted] = tasks.map(lambda rows: shared.value.predict(rows).tolist()).collect()
    assert predicted == model.predict(mixed()).tolist()
