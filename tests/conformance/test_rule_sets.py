from functools import cache

import numpy as np
import pytest
from support import local
from support.conformance import NAMES, data_set, needs_sets

from c45spark._algorithm.learner import Pruning
from c45spark._algorithm.rules.matching import count_decided
from c45spark._algorithm.rules.rule_set import make_rules
from c45spark._model.fitted_rules import FittedRules
from c45spark._schema.columns import Column
from c45spark._targets.classes import Classes

pytestmark = needs_sets


@cache
def error_and_size(name):
    data, wrong, sizes = data_set(name), 0, []
    for fold in range(10):
        train, test = (
            data.rows.take(np.flatnonzero((data.folds == fold) == side)) for side in (False, True)
        )
        learner = local.learner_for(train, data.categories, Pruning("none"), len(data.classes))
        rules = make_rules(learner, train, 45)
        covered = np.zeros((len(rules.labels), len(data.classes)))
        count_decided(rules, train, covered)
        totals = np.bincount(train.targets.astype(int), minlength=len(data.classes)).astype(float)
        target = Classes(Column("class", "text", "string", tuple(data.classes)))
        fitted = FittedRules(
            schema=None, target=target, rules=rules, covered=covered, totals=totals
        )
        wrong += (fitted.target.choices(fitted.score(test.values).estimates) != test.targets).sum()
        sizes.append(len(rules.labels) - 1)
    return 100 * wrong / len(data.folds), np.mean(sizes)


@pytest.mark.integration
def test_rule_sets_are_about_as_good_and_as_short_as_the_originals():
    names = [name for name in NAMES if data_set(name).read("cv.json").get("c45rules")]
    error, size = np.mean(list(map(error_and_size, names)), axis=0)
    print(
        f"{len(names)} sets: mean error {error:.2f}%, {size:.1f} rules; "
        f"monk1 {error_and_size('monk1')[0]:.2f}%"
    )
    assert len(names) == 30
    assert error <= 16.2
    assert size <= 20


def test_rules_solve_monk1():
    assert error_and_size("monk1")[0] < 5
