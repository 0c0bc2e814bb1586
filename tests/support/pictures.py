"""Models whose pictures are hard to lay out."""

import numpy as np
import pandas as pd

from c45spark import C45Classifier, C45RuleClassifier, CARTRegressor, CompactTreeClassifier

NAMES = [
    "Months since the most recent WORKING MOMENT of the applicant, $x_1$",
    "申请人最近十二个月的平均月收入（人民币元）",
    "kind",
]
LEARNERS = {
    "rates": CompactTreeClassifier(maxLeaves=40),
    "classes": C45Classifier(labelCol="class", maxLeaves=40),
    "means": CARTRegressor(labelCol="score", maxLeaves=40),
    "rules": C45RuleClassifier(maxDepth=4),
}


def long_named_rows():
    random = np.random.default_rng(0)
    first, second, codes = (
        random.normal(size=8000),
        random.normal(size=8000),
        random.integers(0, 15, 8000),
    )
    score = np.sin(3 * first) + second * np.cos(codes) + random.normal(0, 0.2, 8000)
    kinds = [f"第{code}类 WWW category <{code}>" for code in codes]
    rows = pd.DataFrame(dict(zip(NAMES, (first, second, kinds), strict=True))).mask(
        random.random((8000, 3)) < 0.02
    )
    classes = [f"等级 class number {int(3 * value)}" for value in score]
    return rows.assign(label=score > 0.5, score=1e5 * score, **{"class": classes})


def long_named_model(kind):
    return LEARNERS[kind].setFeatureCols(NAMES).fit(long_named_rows())
