"""From training rows to an ordered rule set."""

import numpy as np

from ..learner import Learner
from ..pruning.estimates import confidence_at
from ..routing import Rows
from ..splitting.thresholds import shown_threshold
from .generalising import generalised_rules
from .matching import Rules, matching_rows
from .ordering import order_rules
from .selecting import rule_bits, select_rules


def make_rules(learner: Learner, rows: Rows, seed: int) -> Rules:
    """The learner must not prune. The last rule is the default, and has no tests."""
    confidence = confidence_at(learner.pruning.confidence_factor)
    tree = learner.fit_locally(rows)
    # A rule keeps no training values, so its thresholds take the form in which they are shown.
    neighbours = tree.nodes[["threshold", "below", "above"]].tolist()
    tree.nodes["threshold"] = [shown_threshold(*each) for each in neighbours]
    rules, rates = generalised_rules(tree, rows, confidence)
    bits = rule_bits(rules, rows, learner.features)
    selected = np.zeros(len(rates), bool)
    for label in np.unique(rules.labels):
        own = np.flatnonzero(rules.labels == label)
        matches = [matching_rows(rules, rule, rows.values) for rule in own.tolist()]
        selected[own] = select_rules(bits[own], matches, rows.targets == label, rows.weights, seed)
    rules = rules.take(np.flatnonzero(selected))
    matches = [matching_rows(rules, rule, rows.values) for rule in range(len(rules.labels))]
    order, default = order_rules(rules.labels, rates[selected], matches, rows)
    rules = rules.take(np.array(order, np.int64))
    labels = np.append(rules.labels, default).astype(np.int32)
    return rules._replace(starts=np.append(rules.starts, rules.starts[-1]), labels=labels)
