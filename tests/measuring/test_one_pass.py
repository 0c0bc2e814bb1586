"""Each table is read once, whatever is measured on it."""

import pytest
from pyspark.ml.feature import VectorAssembler
from support.feeds import month
from support.tables import to_spark

from c45spark import C45Classifier, CompactTreeRegressor, Evaluator
from c45spark._backends.local import LocalBackend
from c45spark._ml.estimator import C45Estimator


@pytest.fixture
def reads(monkeypatch):
    """The rows of each table that the local engine has read since the last fit."""
    sizes, read, fit = [], LocalBackend.read, C45Estimator.fit

    def noted_read(backend, *arguments, **keywords):
        sizes.append(len(backend.fields))
        return read(backend, *arguments, **keywords)

    def noted_fit(*arguments):
        model = fit(*arguments)
        sizes.clear()
        return model

    monkeypatch.setattr(LocalBackend, "read", noted_read)
    monkeypatch.setattr(C45Estimator, "fit", noted_fit)
    return sizes


@pytest.mark.parametrize("learner", [C45Classifier(), CompactTreeRegressor(labelCol="income")])
def test_each_measure_of_a_model_is_one_pass(reads, learner):
    other, model, rows = learner.fit(month(0, 300)), learner.fit(month(1, 300)), month(2, 200)
    for method in (model.evaluate, model.segments, model.drift, model.report):
        method(rows)
    model.compare(other, rows)
    metric = "auc" if isinstance(learner, C45Classifier) else "r2"
    Evaluator(metricName=metric).evaluate(model.transform(rows))
    assert reads == [200] * 6


@pytest.mark.parametrize("factor", [1, 100])
@pytest.mark.parametrize("flags", ["", "--holdout-key age", "--validation-input @check.parquet"])
def test_retrain_reads_its_input_and_its_judging_rows_once(reads, retrain, tmp_path, flags, factor):
    month(2, 300).to_parquet(tmp_path / "check.parquet")
    first = retrain(month(0, 600), "a", flags)
    assert reads == [first["heldOutRows"]]
    second = retrain(month(1, 600).eval(f"income = income * {factor}"), "b", flags)
    assert ("another unit" in second["reason"]) == (factor > 1)
    assert reads == [600, second["heldOutRows"]]


def test_a_report_under_other_weights_has_the_drift_of_the_models_own():
    rows = month(1, 600).assign(own=lambda rows: rows.debt.round(), other=1.0)
    model = C45Classifier(weightCol="own", maxDepth=2).fit(month(0, 600).assign(own=1.0))
    psi, unweighted = (model.drift(each).psi[0] for each in (rows, rows.drop(columns="own")))
    assert psi > unweighted + 1
    assert f"{psi:.3f}, strong" in model.report(rows, "other")


@pytest.mark.integration
def test_two_models_read_the_same_slots_of_a_vector(spark):
    assembler = VectorAssembler(inputCols=["income", "debt"], outputCol="features")
    one, other = (assembler.transform(to_spark(spark, month(seed, 200))) for seed in (0, 1))
    learner = C45Classifier(featuresCol="features", maxDepth=2)
    model, rival = learner.fit(one), learner.fit(other)
    accuracies = model.compare(rival, other).metrics.loc["accuracy"].tolist()
    assert accuracies == pytest.approx([each.evaluate(other).accuracy for each in (model, rival)])
