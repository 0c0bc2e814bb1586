"""What a report says, for two classes, many, and a number."""

import re
from html import unescape

import pandas as pd
import pytest
from support.credit import loans
from support.tables import mixed

import c45spark
from c45spark import C45ForestClassifier, CompactTreeClassifier, CompactTreeRegressor


def sections_of(report):
    """Each section's table rows, as lists of texts."""
    titles_and_bodies = re.split("<h2>(.*?)</h2>", report)[1:]
    return {
        title: [
            [
                unescape(re.sub("<.*?>", "", cell))
                for cell in re.findall("<t[dh]>(.*?)</t[dh]>", row)
            ]
            for row in re.findall("<tr>(.*?)</tr>", body)
        ]
        for title, body in zip(titles_and_bodies[::2], titles_and_bodies[1::2], strict=True)
    }


def test_a_saved_model_says_what_it_is_and_what_it_was_trained_and_judged_on(run, tmp_path):
    mixed().to_csv(tmp_path / "old.csv", index=False)
    mixed(300, 1).to_csv(tmp_path / "new.csv", index=False)
    run("train --input @old.csv --model @model --algorithm compact --weight-col weight")
    run("report --input @new.csv --model @model --output @report.html")
    about = dict(sections_of((tmp_path / "report.html").read_text("utf-8"))["About"])
    assert about["Model"].startswith("CompactTreeClassifier: ")
    assert re.fullmatch("400 rows of .*old.csv, weighted by weight", about["Trained on"])
    assert re.fullmatch("300 rows of .*new.csv, weighted by weight", about["Judged on"])
    assert about["Model made by"] == f"c45spark {c45spark.__version__}"


@pytest.mark.parametrize("learner", [CompactTreeClassifier(), C45ForestClassifier(numTrees=3)])
def test_each_figure_is_the_summarys_and_has_its_meaning(learner):
    model, rows = learner.setLabelCol("bad").fit(loans()), loans(500, 1)
    report, summary = model.report(rows), model.evaluate(rows)
    sections = sections_of(report)
    figures = {name: (value, meaning) for name, value, meaning in sections["On 500 rows"][1:]}
    assert float(figures["precision"][0]) == pytest.approx(summary.precision, abs=1e-4)
    assert all(len(meaning) > 30 for _, meaning in figures.values())
    counts = [list(map(int, row[1:])) for row in sections["Confusion matrix"][1:]]
    assert counts == summary.confusionMatrix.to_numpy().tolist()
    assert "Gains" in report


@pytest.mark.filterwarnings("ignore:.*unseen")
def test_segments_name_their_class_and_have_their_ids_in_the_picture():
    rows = pd.DataFrame({"x": [0, 1, 2, 3] * 50, "label": ["normal", "smurf", "pod", "new"] * 50})
    model = CompactTreeClassifier().fit(rows[rows.x < 3])
    report = model.report(rows)
    sections, picture = sections_of(report), report.partition('class="picture')[2]
    assert {row[2] for row in sections["Segments"][1:]} == {"normal", "smurf", "pod"}
    assert all(f"{row[0]}, " in picture.partition("</svg>")[0] for row in sections["Segments"][1:])
    assert ["new (unseen in training)", "50"] in [row[:2] for row in sections["By class"]]


def test_a_small_tree_for_a_number_and_its_residuals():
    rows = mixed(2000).dropna(subset="x")
    model = CompactTreeRegressor(labelCol="x").fit(rows)
    assert 3 < model.numLeaves <= 20
    assert model.evaluate(mixed(2000, 1)).r2 > 0.4
    expected = (rows.x - model.predict(rows)).quantile([0.05, 0.25, 0.5, 0.75, 0.95])
    shown = list(map(float, sections_of(model.report(rows))["Residuals"][1]))
    assert shown == pytest.approx(expected.tolist(), abs=0.02)


def test_the_reliability_of_many_classes_is_not_lost_among_the_zeros(model):
    table = model.evaluate(mixed(2000, 1)).reliability
    assert (table.high - table.low).max() <= 0.1
    assert table.predicted.iloc[-1] > 0.9
