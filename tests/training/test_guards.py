"""Checks and weights whose loss would leave every tree in the other tests as it is."""

import numpy as np
import pandas as pd
import pytest
from support.tables import mixed

from c45spark import (
    BoostedC45Classifier,
    C45Classifier,
    C45ForestClassifier,
    C45RuleClassifier,
    CARTClassifier,
    CARTRegressor,
    InputError,
    tune,
)
from c45spark._backends.interface import Message
from c45spark._backends.spark import messages
from c45spark._training import fitting
from c45spark._training.encoded_table import TaskBlocks


@pytest.mark.parametrize(
    "learner",
    [
        C45Classifier(),
        C45Classifier(localRows=150, pruning="reduced_error"),
        C45ForestClassifier(numTrees=2, localRows=150),
        BoostedC45Classifier(trials=2, localRows=150),
        C45RuleClassifier(),
    ],
)
def test_every_pass_notices_other_rows(learner, monkeypatch):
    """The passes are found by watching them read, and not by the checks that they make."""
    start, changed, passes = TaskBlocks.__init__, [None], []

    def reading(blocks, *arguments):
        start(blocks, *arguments)
        passes.append(None)
        if len(passes) == changed[0]:
            blocks.checksum = blocks.checksum._replace(rows=1)

    monkeypatch.setattr(TaskBlocks, "__init__", reading)
    learner = learner.copy().setParams(maxDepth=3, numPartitions=1)
    learner.fit(mixed())
    assert passes
    for number in range(1, len(passes) + 1):
        changed[0] = number
        passes.clear()
        with pytest.raises(InputError, match="gave other rows"):
            learner.fit(mixed())


def test_a_message_is_whole_in_whatever_order_its_rows_come():
    content = np.arange(2000.0) / 3
    [batch] = messages.send(lambda: [Message(3, content)], whole=False)
    runs = [batch.slice(start, 3) for start in range(0, len(batch), 3)]
    [message] = messages.receive(runs[::-1])
    assert (len(runs), message.key, message.content.tolist()) == (6, 3, content.tolist())
    with pytest.raises(InputError, match="gave other rows"):
        list(messages.receive(runs[1:]))


def with_held_out_rows():
    rows = mixed(600).assign(held=np.arange(600) < 200)
    return rows.assign(weight=np.where(rows.label == "top", 9.0, 1.0))


HELD_OUT = {"weightCol": "weight", "validationIndicatorCol": "held"}


def test_boosting_weighs_its_held_out_errors():
    rows = with_held_out_rows()
    model = BoostedC45Classifier(trials=3, **HELD_OUT).fit(rows)
    accuracy = model.evaluate(rows[rows.held], weightCol="weight").accuracy
    assert min(model.heldOutErrors) == pytest.approx(1 - accuracy)


def test_pruning_weighs_its_held_out_errors():
    rows = with_held_out_rows().dropna()
    held, options = rows[rows.held], {"pruning": "cost_complexity", **HELD_OUT}
    tree = CARTClassifier(**options).fit(rows)
    assert tree.pruningPath().heldOutError.min() == pytest.approx(
        1 - tree.evaluate(held, weightCol="weight").accuracy
    )
    means = CARTRegressor(labelCol="x", **options).fit(rows)
    assert means.pruningPath().heldOutError.min() == pytest.approx(
        means.evaluate(held, weightCol="weight").rmse ** 2
    )


def test_a_forest_weighs_its_out_of_bag_error():
    """Every tree predicts the class that has 1/4 of the rows and 3/4 of the weight."""
    rows = pd.DataFrame({"x": 1, "label": [0, 0, 0, 1] * 250, "weight": [1, 1, 1, 9] * 250})
    model = C45ForestClassifier(numTrees=30, weightCol="weight").fit(rows)
    assert model.outOfBagError == pytest.approx(0.25, abs=0.01)


def test_folds_pruning_and_a_test_share_draw_independently(monkeypatch, run, tmp_path):
    """With one seed for two of them, a fold would take all that pruning holds out."""
    shares, sizes, prepare = [], [], fitting.prepare

    def note(*arguments):
        training = prepare(*arguments)
        sizes.append(training.rows + training.held_out_rows)
        shares.append(training.held_out_rows / sizes[-1])
        return training

    monkeypatch.setattr(fitting, "prepare", note)
    rows = mixed(2000)
    learner = C45Classifier(pruning="reduced_error", validationFraction=0.2, maxDepth=1)
    tune(learner, rows, {"smoothing": [0]}, folds=4)
    rows.to_parquet(tmp_path / "rows.parquet")
    flags = "--pruning reduced_error --validation-fraction 0.2 --test-fraction 0.25 --folds 4"
    run(f"train --input @rows.parquet --model @model --max-depth 1 {flags}")
    assert shares == pytest.approx([0.2] * 10, abs=0.04)
    assert sizes == pytest.approx([*[1500] * 4, 2000, 1500, *[1125] * 4], abs=80)
