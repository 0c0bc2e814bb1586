"""The scorer by itself, and the one description of its columns."""

import pandas as pd
import pyarrow.parquet as pq
import pytest
from support.tables import mixed

from c45spark import C45Classifier, InputError, TreeClassificationModel

EXPLANATIONS = {
    "leafCol": "leaf",
    "pathCol": "path",
    "reasonsCol": "reasons",
    "contributionsCol": "contributions",
}


def test_spark_pandas_and_the_command_give_the_same_outputs(model, table, run, tmp_path):
    in_pandas = model.setParams(**EXPLANATIONS).transform(mixed())
    each_class = [f"probability_{name}" for name in model.classes]
    shared = ["prediction", "predictedLabel", *EXPLANATIONS.values()]
    rows = model.transform(table).collect()
    for name in [*shared, "labelIndex"]:
        assert [row[name] for row in rows] == in_pandas[name].tolist()
    assert [list(row.probability) for row in rows] == in_pandas[each_class].to_numpy().tolist()

    model.save(tmp_path / "model")
    mixed().to_parquet(tmp_path / "rows.parquet")
    for engine in ("local", "spark"):
        run(f"predict --model @model --input @rows.parquet --output @{engine} --engine {engine}")
        written = pq.read_table(tmp_path / engine)
        assert written.column_names == [*mixed().columns, *shared, *each_class]
        for name in ["prediction", "predictedLabel", "leaf", "path", "reasons", *each_class]:
            assert written[name].to_pylist() == in_pandas[name].tolist()


def test_a_table_whose_outputs_are_all_turned_off_stays_as_it_is(
    regression_model, table, run, tmp_path
):
    model = regression_model.copy().setPredictionCol("")
    assert model.transform(table).columns == table.columns
    pd.testing.assert_frame_equal(model.transform(mixed()), mixed(), check_column_type=False)
    model.save(tmp_path / "model")
    mixed().to_parquet(tmp_path / "rows.parquet")
    run("predict --model @model --input @rows.parquet --output @out --engine local")
    assert pq.read_table(tmp_path / "out").shape == mixed().shape


def test_a_rule_set_says_that_it_has_no_contributions(rule_model):
    with pytest.raises(InputError, match="A rule set has no contributions"):
        rule_model.contributions(mixed())


def test_a_fitted_model_keeps_none_of_the_working_fields(fitted, regression_model):
    in_passes = C45Classifier(localRows=100, orderedCols={"size": ["small", "large"]}).fit(mixed())
    for model in (fitted, regression_model, in_passes, in_passes.prune(maxLeaves=3)):
        assert len(model._fitted.tree.working) == 0


def test_a_users_subclass_loads_as_itself(model, tmp_path):
    class Mine(TreeClassificationModel):
        pass

    model.save(tmp_path)
    assert Mine.load(tmp_path).toJSON() == model.toJSON()
    assert type(Mine.load(tmp_path)) is Mine
