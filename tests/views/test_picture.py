import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from support.credit import CONSTRAINED, loans
from support.pictures import LEARNERS, long_named_model

from c45spark import C45Classifier, CARTClassifier, CompactTreeClassifier, ID3Classifier


def assert_nothing_overlaps(figure):
    texts = [text.get_window_extent() for text in figure.axes[0].texts]
    boxes = [
        box.get_window_extent() for box in figure.axes[0].patches if hasattr(box, "get_boxstyle")
    ]
    boxes = [box for box in boxes if box.height > 20]  # Not those of the legend.
    assert len(boxes) > 10
    for shapes in (texts, boxes):
        assert not any(one.overlaps(other) for one, other in itertools.combinations(shapes, 2))
    for text, box in itertools.product(texts, boxes):
        assert not text.overlaps(box) or box.x0 < text.x0 < text.x1 < box.x1
    assert all(figure.bbox.contains(*corner) for text in texts for corner in text.corners())


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.filterwarnings("ignore:Glyph")
def test_no_text_overlaps_or_leaves_its_box_or_the_page(kind):
    assert_nothing_overlaps(long_named_model(kind).plot())


@pytest.mark.parametrize(
    "name", ["รายได้ต่อเดือน", "मासिकआय", "월별소득", "Месячный доход", "Thu nhập"]
)
@pytest.mark.filterwarnings("ignore:(Glyph|Matplotlib currently does not support)")
def test_a_name_in_any_script_stays_in_its_box_with_or_without_a_font(name):
    names = dict.fromkeys(loans().columns, name * 2)
    model = CompactTreeClassifier(**CONSTRAINED, maxLeaves=12, displayNames=names).fit(loans())
    assert_nothing_overlaps(model.plot())


def test_leaves_show_their_rate_and_share_and_are_coloured_by_the_rate():
    model = CompactTreeClassifier(**CONSTRAINED, maxLeaves=6, displayNames={"bad": "Default"}).fit(
        loans()
    )
    scored = model.setLeafCol("leaf").transform(loans()).groupby("leaf").probability_yes
    root = ElementTree.fromstring(model.toSVG())
    texts = [text.text for text in root.iterfind("{*}text")]
    assert texts[0] == "How often Default is yes"
    assert "shows how often Default is yes. The model has 6 leaves" in model.toSVG(
        title="Who defaults?"
    )
    leaves = [pair for pair in itertools.pairwise(texts) if pair[1].endswith("% of rows")]
    assert sorted(leaves) == sorted(
        (f"{rate:.1%}", f"{rows / 3000:.1%} of rows")
        for rate, rows in zip(scored.first(), scored.size(), strict=True)
    )
    fills = [box.get("fill") for box in root.iterfind("{*}rect[@rx='4']")][-6:]
    rates = [
        float(text[:-1]) for text, after in itertools.pairwise(texts) if after.endswith("of rows")
    ]
    lightness = [sum(bytes.fromhex(fill[1:])) for _, fill in sorted(zip(rates, fills, strict=True))]
    assert lightness == sorted(lightness, reverse=True)
    assert lightness[0] > 3 * lightness[-1]


def test_a_set_of_categories_shows_its_heaviest_members():
    rows = loans().assign(
        purpose=["zebra"] * 300 + [f"kind{number % 20}" for number in range(2700)]
    )
    rows["bad"] = rows.purpose.str.contains("zebra|kind[2-9]")
    assert "{zebra, " in CompactTreeClassifier(labelCol="bad", maxLeaves=2).fit(rows).toSVG()


def test_a_numbered_class_stands_apart_from_its_rate():
    rows = loans().assign(bad=lambda rows: rows.grade.map(ord) % 3)
    assert re.search(r">2: 99\.\d%<", CompactTreeClassifier(labelCol="bad").fit(rows).toSVG())


@pytest.mark.parametrize(("first", "second"), [(3000, 1), (10, 12), (2, 250)])
def test_tests_of_many_branches_keep_to_the_limit_on_leaves(first, second):
    pairs = list(itertools.product(range(first), range(second))) * 3 + [(first - 1, 0)] * 50
    rows = pd.DataFrame(pairs, columns=["a", "b"])
    rows = rows.astype(str).assign(label=(rows.a % 2 == 0) | (rows.b % 2 == 1))
    root = ID3Classifier(featureCols=["a", "b"], categoricalCols=["a", "b"], maxDepth=0).fit(rows)
    model = root.split(0, rows, "a").grow(rows, maxDepth=2)
    texts = [text.text for text in ElementTree.fromstring(model.toSVG()).iterfind("{*}text")]
    shares = [float(text.split("%")[0]) for text in texts if text.endswith("% of rows")]
    assert 50 < len(shares) <= 64 < model.numLeaves
    assert sum(shares) == pytest.approx(100, abs=3)
    assert f"a = {first - 1}" in texts
    assert ("2,937 more branches" in texts) == (first == 3000)
    assert model._repr_html_().count('class="end"') <= 100


def test_a_large_tree_spends_its_leaves_on_where_the_rows_are():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.pareto(1, (20_000, 3)), columns=list("abc"))
    rows["label"] = random.random(len(rows)) < np.where(rows.a > 1, 0.6, 0.3)
    model = CARTClassifier(maxDepth=16).fit(rows)
    texts = [text.text for text in ElementTree.fromstring(model.toSVG()).iterfind("{*}text")]
    shares = [float(text[:-9]) for text in texts if re.fullmatch(r"[\d.]+% of rows", text)]
    assert model.numLeaves > 500
    assert min(shares) >= 0.3
    assert 8 <= len(shares) <= 64
    assert sum(shares) > 90


def test_inner_nodes_give_their_rates_and_a_compact_trees_text_is_in_words():
    rows = pd.DataFrame({"x": [0] * 200 + [1] * 100 + [2] * 100})
    rows["label"] = np.repeat([0, 1, 0, 1, 0, 1], [190, 10, 68, 32, 10, 90])
    model = CompactTreeClassifier(shrinkage=0).fit(rows)
    assert ">14.0%<" in model.toSVG()  # Of the first two values together.
    assert "predicts 0, chance of 1 32.0% (seen in 32 of 100 rows)" in model.toText()
    assert "0 (300.0/42.0)" in C45Classifier().fit(rows).toText()


def test_a_calibrated_inner_node_shows_the_mean_of_its_rows_estimates():
    model = CompactTreeClassifier(labelCol="bad").fit(loans()).calibrate(loans(500, 1))
    mean = model.predictProba(loans())[:, 1].mean()
    assert re.search(rf">All rows<.*\n.*>{mean:.1%}<", model.toSVG())
