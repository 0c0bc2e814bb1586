"""The README and the tutorial run as written, and the docs' links lead somewhere."""

import re

import pytest
from support.pages import BLOCK, assert_prints_what_it_shows, link_project, steps_of
from support.processes import ROOT
from support.questions import campaign, policies, trips

import c45spark

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


@pytest.fixture
def in_project(tmp_path, monkeypatch):
    link_project(tmp_path)
    monkeypatch.chdir(tmp_path)


@pytest.mark.integration
def test_the_tutorial_prints_what_it_shows(in_project, tmp_path):
    assert_prints_what_it_shows(steps_of("docs/tutorial.md"))
    assert len(list(tmp_path.glob("build/credit-store/versions/*"))) == 2


@pytest.mark.integration
def test_the_other_questions_print_what_they_show(in_project):
    assert_prints_what_it_shows(steps_of("docs/questions.md"))


def test_the_readmes_python_prints_what_it_shows(spark, monkeypatch):
    monkeypatch.chdir(ROOT)  # Spark reads a relative path from the folder that it started in.
    steps = [step for step in steps_of("README.md") if step[0] == "python"]
    assert len(steps) == 2
    assert_prints_what_it_shows(steps)


def test_each_question_of_the_readme_gets_an_answer(in_project):
    names = {name: getattr(c45spark, name) for name in c45spark.__all__}
    exec(steps_of("README.md")[0][1].partition("tree.plot")[0], names)
    tables = {"defaulted": names["loans"], "minutes": trips(300)}
    tables |= {"claims": policies(300), "bought": campaign(600)}
    section = (ROOT / "README.md").read_text().partition("## What a tree can")[2].partition("##")[0]
    answers = [eval(code, names) for code in re.findall("`(.*?)`", section)]
    assert len(answers) == 7
    for learner in answers[:4]:
        rows = tables[learner.getLabelCol()]
        assert learner.fit(rows).transform(rows).prediction.nunique() > 1
    assert answers[4].numLeaves == names["tree"].numLeaves


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = BLOCK.sub("", page.read_text())
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
