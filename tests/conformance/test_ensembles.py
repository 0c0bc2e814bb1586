import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from support.conformance import NAMES, data_set, needs_sets

from c45spark import BoostedC45Classifier, C45ForestClassifier

pytestmark = [needs_sets, pytest.mark.slow]


def mean_error(predict):
    """Over the sets, each in its ten folds. `predict` takes a set and its test rows."""
    errors = []
    for data in map(data_set, NAMES):
        labels, tests = data.table["class"].to_numpy(), (data.folds == fold for fold in range(10))
        errors.append(
            sum((predict(data, test) != labels[test]).sum() for test in tests) / len(labels)
        )
    return 100 * np.mean(errors)


def by(learner):
    return lambda data, test: learner.fit(data.table[~test]).predict(data.table[test])


def by_scikit_learn(data, test):
    """A category becomes a column for each of its values."""
    columns = [
        np.equal.outer(values, np.arange(count)) if count else values[:, None]
        for values, count in zip(data.rows.values, data.categories, strict=True)
    ]
    rows, labels = np.hstack(columns).astype(float), data.table["class"].to_numpy()
    return (
        RandomForestClassifier(random_state=0).fit(rows[~test], labels[~test]).predict(rows[test])
    )


def test_ten_boosted_trials_beat_those_of_c50():
    error = mean_error(by(BoostedC45Classifier(labelCol="class")))
    print(f"boosted: {error:.2f}%")
    assert error < 14.08


def test_a_forest_is_as_good_as_scikit_learns():
    ours = mean_error(by(C45ForestClassifier(labelCol="class", numTrees=100)))
    theirs = mean_error(by_scikit_learn)
    print(f"forest: {ours:.2f}%, scikit-learn's: {theirs:.2f}%")
    assert ours < theirs + 0.3
