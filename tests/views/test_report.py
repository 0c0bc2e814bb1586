"""What a report says, for two classes, many, and a number."""

import re
from html import unescape

import pandas as pd
import pytest
from support.credit import loans
from support.tables import mixed

import c45spark
from c45spark import C45Classifier, C45ForestClassifier, CompactTreeClassifier, CompactTreeRegressor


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


def verdict_of(report):
    return unescape(re.sub("<.*?>", " ", re.search("<h2>Verdict</h2>(.*?)<h2>", report)[1]))


LOANS = CompactTreeClassifier(labelCol="bad", maxLeaves=5)
OTHER_WAY = {"yes": "no", "no": "yes"}
VERDICTS = {
    "ranks them clearly better than the base rate.*nothing to worry about": lambda rows: rows,
    "not clearly better": lambda rows: rows.assign(bad=rows.bad.to_numpy()[::-1]),
    "clearly worse.*Calibrate.*clearly off": lambda rows: rows.assign(bad=rows.bad.map(OTHER_WAY)),
    "'income' have drifted": lambda rows: rows.assign(income=rows.income / 10),
    "trained on these rows": lambda rows: loans(),
    "only 20 rows": lambda rows: rows.head(20),
}


@pytest.mark.parametrize("words", VERDICTS)
def test_it_opens_with_the_date_the_data_and_a_verdict(words):
    model = LOANS.copy().setThresholds([0.7, 0.3]).fit(loans())
    rows = VERDICTS[words](loans(2000, 1))
    report = model.report(rows, source="<June>")
    opening = report.partition("</h1>")[2].partition("<h2>")[0]
    assert re.search(rf"\d{{4}}-\d\d-\d\d, from {len(rows):,} rows of &lt;June&gt;", opening)
    assert re.search(words, verdict_of(report))


def test_the_verdict_names_a_group_that_the_model_fails():
    rows = loans(4000, 1).assign(region=["<north>", "south"] * 2000)
    rows.loc[::2, "bad"] = rows.bad[::2].to_numpy()[::-1]
    report = LOANS.fit(loans()).report(rows, by="region")
    assert "much less well where region is '<north>'" in verdict_of(report)
    assert [row[:2] for row in sections_of(report)["By region"][1:]] == [
        ["<north>", "2,000"],
        ["south", "2,000"],
    ]


def test_every_rule_is_whole_with_its_long_sets_in_the_appendix():
    shops = [f"<shop {number}>" for number in range(60)]
    rows = pd.DataFrame({"shop": shops * 40, "label": [0, 1, 1] * 800})
    model = CompactTreeClassifier().fit(rows)
    report = model.report(rows)
    assert " more" not in report.partition("<h2>The model")[2].partition("<h2>Feature")[0]
    conditions = {row[1]: row[2] for row in sections_of(report)["Segments"][1:]}
    assert conditions == {"shop in set 1": "0", "shop not in set 1": "1"}
    listed = re.search("Set 1, 20 values of shop:</b> (.*?)</p>", report)[1]
    assert set(unescape(listed).split(", ")) == set(shops[::3])


@pytest.mark.parametrize("learner", [LOANS, C45ForestClassifier(labelCol="bad", numTrees=3)])
def test_each_printed_cutoff_flags_what_it_says(learner):
    model, rows = learner.fit(loans()), loans(1000, 1)
    printed = sections_of(model.report(rows))["Cutoffs"][1:]
    assert 5 <= len(printed) <= 25
    for threshold, flagged, *_ in printed:
        expected = 100 * (model.predictProba(rows)[:, 1] >= float(threshold.split()[0])).mean()
        assert float(flagged[:-1]) == pytest.approx(expected)


def test_only_the_params_that_the_learner_used_are_listed():
    def listed(learner):
        model = learner.setLabelCol("bad").fit(loans(300))
        return set(dict(sections_of(model.report(loans(100, 1)))["Params"]))

    of_pruning = {"confidenceFactor", "subtreeRaising", "leafPenalty", "validationFraction", "seed"}
    assert not listed(CompactTreeClassifier()) & {*of_pruning, "minFragment", "numReasons"}
    assert {"maxLeaves", "shrinkage"} <= listed(CompactTreeClassifier(shrinkage=0))
    assert listed(C45Classifier()) & of_pruning == {"confidenceFactor", "subtreeRaising"}
    assert listed(C45Classifier(pruning="reduced_error")) & of_pruning == {
        "validationFraction",
        "seed",
    }


@pytest.mark.filterwarnings("ignore::c45spark.C45Warning")
@pytest.mark.parametrize(
    ("params", "by", "words"),
    [
        ({"costMatrix": {"yes": {"no": 9}}}, None, "mean cost for a row is 0.* always naming yes"),
        ({"maxLeaves": 1}, None, "not clearly better.*tests nothing"),
        ({"labelCol": "grade"}, None, "never predicts 'A'"),
        ({"featureCols": ["day"]}, None, "tests the time 'day'"),
        ({"thresholds": [0.8, 0.2]}, "has_job", "of the rows where has_job is 'false', but"),
    ],
)
def test_the_verdict_speaks_of_costs_classes_times_and_groups(params, by, words):
    def table(seed):
        rows = loans(3000, seed)
        days = pd.to_datetime(rows.grade.map(ord), unit="D")
        return rows.assign(
            has_job=rows.years.notna(), **{"day": days} if "featureCols" in params else {}
        )

    model = LOANS.copy().setParams(**{"maxLeaves": 12} | params).fit(table(0))
    assert re.search(words, verdict_of(model.report(table(1), by=by)))
