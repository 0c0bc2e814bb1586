"""Small files, each after a fault met in a public one, through the commands."""

import json
import shutil
import unicodedata

import pandas as pd
import pytest
from support.processes import ROOT

from c45spark import C45Classifier, C45Warning, load

INPUTS = ROOT / "tests" / "fixtures" / "inputs"


@pytest.fixture
def train(run, engine, tmp_path):
    shutil.copytree(INPUTS, tmp_path, dirs_exist_ok=True)

    def train_on(line):
        result = run(f"train --model @model --overwrite --input @{line}")
        return load(tmp_path / "model"), result

    return train_on


@pytest.fixture
def predict(run, tmp_path):
    def predictions(line):
        run(f"predict --model @model --output @out --overwrite --input @{line}")
        return pd.read_parquet(tmp_path / "out")

    return predictions


@pytest.mark.parametrize(
    ("line", "weight", "features"),
    [
        ("comment.arff", 12, "size colour"),
        ("weights.arff", 12, "size colour"),
        ("weights_space.arff", 12, "size colour"),
        ("tabs.arff", 12, "size colour"),
        ("spaces.arff", 12, "size colour"),
        ("sparse.arff", 12, "size colour"),
        ("excluded.data", 18, "boxes"),
        ("noheader.csv --no-header --label _c2", 20, "_c0 _c1"),
        ("uci.data --no-header --label _c2", 18, "_c0 _c1"),
        ("r_na.csv --label kind", 18, "width soil"),
        ("r_table.csv --label kind", 20, "width"),
        ("footer.csv --label late --skip-starting Total", 18, "kg boxes"),
        ("book.xlsx --label late", 18, "kg"),
    ],
)
def test_rows_classes_and_features(train, line, weight, features):
    model, _ = train(line)
    assert (model.nodes().weight[0], model.numClasses) == (weight, 2)
    assert model.featureNames == features.split()


@pytest.mark.parametrize(
    ("line", "test"),
    [
        ("date_compact.arff", "day <= 2024-06-15"),
        ("date_dmy.arff", "day <= 2024-06-01"),
        ("time.data", "left at <= "),
        ("c50.data", "size = small"),
        ("padded.csv --label late --number-cols minutes", "minutes <= "),
        ("percent.csv --label bad --number-cols rate", "rate <= "),
    ],
)
def test_one_test_separates_the_classes(train, line, test):
    model, _ = train(line)
    assert (model.numLeaves, model.rules().errors.sum()) == (2, 0)
    assert model.toText().startswith(test)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("undeclared.arff", "'rde'"),
        ("implicit.data", ":="),
        ("uci.data", "--no-header"),
        ("footer.csv --label late", "totals line, and not a row of data"),
    ],
)
def test_refusals(run, engine, line, message):
    name, *flags = line.split()
    assert message in run("train --model @model --input", INPUTS / name, *flags, status=2).err


def test_case_weight_weighs_the_rows(train):
    model, _ = train("caseweight.data")
    weights = pd.read_csv(INPUTS / "caseweight.data", header=None)[1]
    classes = pd.read_csv(INPUTS / "caseweight.data", header=None)[2]
    expected = weights.groupby(classes).sum() / weights.mean()
    assert model.featureNames == ["kg"]
    assert model.nodes().distribution[0] == pytest.approx(expected.tolist())


def test_hints_name_their_flags(train):
    assert "--number-cols" in train("padded.csv --label late --feature-cols minutes")[1].out
    assert "number, in %" in train("percent.csv --label bad")[1].out


def test_cases_and_a_libsvm_file_without_the_last_index_are_scored(train, predict):
    assert train("c50.data")[0].getOrderedCols() == {"size": ["small", "medium", "large"]}
    assert predict("c50.cases").predictedLabel.tolist() == ["no", "yes", "yes"] * 6
    train("tiny.libsvm")
    assert predict("tiny_new.libsvm").predictedLabel.tolist() == [-1, 1]


def test_na_is_missing_in_text_where_it_is_in_numbers(run, train, predict):
    assert "text; NA is missing" in train("r_na.csv --label kind")[1].out
    assert json.loads(run("evaluate --model @model --input @r_na.csv --json").out)["rows"] == 18
    assert set(predict("r_na.csv").soil) == {"NA", "clay", "sand"}
    assert "NA" in train("r_na.csv --label kind --text-cols kind,soil")[0].classes
    assert json.loads(run("evaluate --model @model --input @r_na.csv --json").out)["rows"] == 20
    assert predict("r_na.csv").soil.notna().all()


def test_a_model_remembers_how_its_training_file_was_read(train, predict, tmp_path):
    rows = ["süß;1,5;31/01/2024;-999;5%;-", "sauer;2,5;01/02/2024;3;6%;x"]
    (tmp_path / "old.csv").write_text("\n".join(rows * 3), "cp1252")
    train("old.csv --no-header --label _c0 --encoding cp1252 --missing=-999,- --number-cols _c4")
    (tmp_path / "new.csv").write_text("1,234;02/03/2024;-999;7%;-\n1;02/03/2024;1;7%;ü", "cp1252")
    first, second = predict("new.csv").iloc[:, :5].astype(object).to_numpy()
    assert (first[0], str(first[1]), first[3], second[4]) == (1.234, "2024-03-02", 7, "ü")
    assert (first[2], first[4]) == (-999, "-")


@pytest.mark.parametrize("other", ["Café", "ca fé", unicodedata.normalize("NFD", "café")])
def test_values_that_look_alike_get_a_warning(other):
    with pytest.warns(C45Warning) as said:
        C45Classifier().fit(pd.DataFrame({"shop": ["café", other], "label": [0, 1]}))
    assert "'shop' has values that differ only in case" in str(said[0].message)
