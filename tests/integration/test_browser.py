import shutil

import pytest
from support import local
from support.pictures import LEARNERS, long_named_model, long_named_rows
from support.sql import ODD_NAME, odd_rows

from c45spark import C45Classifier, CompactTreeClassifier


@pytest.fixture
def open_page(tmp_path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
            offline=True
        )
        outside = []
        page.on(
            "request",
            lambda request: request.url.startswith("file:") or outside.append(request.url),
        )

        def open_model(text):
            (tmp_path / "tree.html").write_text(text, "utf-8")
            page.goto((tmp_path / "tree.html").as_uri())
            return page

        yield open_model
        assert outside == []


def test_the_tree_folds_and_odd_values_stay_text(open_page):
    page = open_page(C45Classifier(featureCols=[ODD_NAME, "x"]).fit(odd_rows(0)).toHTML())
    assert page.locator("script").count() == 0
    assert "<script>alert(1)</script>" in page.locator("body").text_content()
    assert page.locator("h2").all_inner_texts() == ["Tree", "Feature importances", "Rules"]
    assert page.locator(".end:visible").count() > 0
    page.locator("summary").first.click()
    assert page.locator(".end:visible").count() == 0


def test_a_huge_tree_shows_its_top_and_says_what_is_left_out(open_page):
    model = local.noise_model(220_000)
    page = open_page(model.toHTML())
    shown = page.locator("summary, .end").count()
    assert shown <= 2001 < 100_000 < model.numNodes
    assert f"{model.numNodes - shown:,} more are left out" in page.locator("body").inner_text()


def test_the_report_has_every_section_and_keeps_odd_values_as_text(open_page):
    rows = odd_rows(0).drop(columns="score")
    page = open_page(CompactTreeClassifier(positiveClass="a,b").fit(rows).report(rows))
    assert page.locator("script").count() == 0
    assert ", ".join(page.locator("h2").all_inner_texts()) == (
        "Verdict, About, On 500 rows, Confusion matrix, By class, The model, Segments, "
        "Feature importances, Drift, Constraints, Params"
    )
    assert page.locator("svg:visible").count() == 4
    assert "<script>alert(1)</script>" in page.locator("body").text_content()


@pytest.mark.parametrize("kind", LEARNERS)
def test_no_text_of_the_picture_overlaps_in_the_browser(open_page, kind):
    page = open_page(f"<meta charset=utf-8>{long_named_model(kind).toSVG()}")
    overlaps = """texts => {
        const boxes = texts.map(text => text.getBBox());
        const meet = (a, b) => a !== b && a.x < b.x + b.width && b.x < a.x + a.width
            && Math.abs(a.y + a.height / 2 - b.y - b.height / 2) < 10;
        return [boxes.length > 10, boxes.some(a => boxes.some(b => meet(a, b)))];
    }"""
    assert page.locator("text").evaluate_all(overlaps) == [True, False]


@pytest.mark.parametrize("kind", LEARNERS)
def test_a_printed_report_cuts_nothing_off(open_page, kind):
    page = open_page(long_named_model(kind).report(long_named_rows()))
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 1000})  # A4, less the margins.
    assert page.evaluate("document.documentElement.scrollWidth") <= 690
