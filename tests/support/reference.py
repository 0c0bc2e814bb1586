"""C4.5, written as plainly as possible, to hold the kernels against.

A case is (values, class, weight). A node is a dict.
"""

import math
from itertools import combinations, pairwise

import numpy as np

EPSILON, TIE, SLACK = 1e-3, 1e-9, 1e-6


def info(amounts):
    return sum(-x * math.log2(x / sum(amounts)) for x in amounts if x > 0)


def weight_of(cases):
    return sum(weight for _, _, weight in cases)


def added_errors(n, e, confidence):
    z = {0.25: 0.6925, 0.1: 1.28}[confidence]
    if e < 1e-6:
        return n * (1 - confidence ** (1 / n))
    if e < 0.9999:
        return (1 - e) * added_errors(n, 0, confidence) + e * added_errors(n, 1, confidence)
    if e + 0.5 >= n:
        return 0.67 * (n - e)
    h = e + 0.5
    return n * (h + z * z / 2 + z * math.sqrt(h * (1 - h / n) + z * z / 4)) / (n + z * z) - e


class Reference:
    def __init__(
        self, rows, categories, classes, least=2, confidence=0.25, by_gain=False, grouping=False
    ):
        self.confidence, self.by_gain, self.grouping = confidence, by_gain, grouping
        self.cases = list(
            zip(rows.values.T.tolist(), map(int, rows.targets), rows.weights, strict=True)
        )
        self.categories, self.classes, self.least = categories, classes, least

    def counts(self, cases):
        return [weight_of([case for case in cases if case[1] == c]) for c in range(self.classes)]

    def score(self, cases, parts):
        known, weight = [case for part in parts for case in part], weight_of(cases)
        gain = info(self.counts(known)) - sum(info(self.counts(part)) for part in parts)
        return gain / weight, info([*map(weight_of, parts), weight - weight_of(known)]) / weight

    def best_test(self, cases, feature):
        """(gain, split information, threshold), or None."""
        known = [case for case in cases if not math.isnan(case[0][feature])]
        if self.grouping and self.categories[feature] > 2:
            return self.best_grouping(cases, known, feature)
        if self.categories[feature]:
            parts = [
                [c for c in known if c[0][feature] == v] for v in range(self.categories[feature])
            ]
            heavy = sum(weight_of(part) >= self.least - SLACK for part in parts)
            return (*self.score(cases, parts), None) if heavy >= 2 else None
        side = max(self.least, min(0.1 * weight_of(known) / self.classes, 25))
        cuts = []
        for low, high in pairwise(sorted({case[0][feature] for case in known})):
            parts = [
                [c for c in known if (c[0][feature] > low) == above] for above in (False, True)
            ]
            if min(map(weight_of, parts)) >= side - SLACK:
                bound = (low + high) / 2 + 1e-9 * (high - low)
                cuts.append(
                    (
                        *self.score(cases, parts),
                        max(v[feature] for v, _, _ in self.cases if v[feature] <= bound),
                    )
                )
        if not cuts:
            return None
        gain, split, threshold = first_best(cuts, lambda cut: cut[0])
        gain -= math.log2(len(cuts)) / weight_of(cases)
        return (gain, split, threshold) if gain > TIE else None

    def best_grouping(self, cases, known, feature):
        """(gain, split information, lists of values), or None. It compares by gain ratio."""
        weight, unknown = weight_of(cases), weight_of(cases) - weight_of(known)
        by_value = {
            v: [c for c in known if c[0][feature] == v]
            for v in sorted({c[0][feature] for c in known})
        }
        counts = {value: np.array(self.counts(part)) for value, part in by_value.items()}

        def sums(group):
            return sum(counts[value] for value in group)

        def scores(groups, searching=True):
            weights = [sums(group).sum() for group in groups]
            gain = (info(self.counts(known)) - sum(info(sums(group)) for group in groups)) / weight
            split = info([*weights, unknown]) / weight
            if searching and sum(each >= 1 - SLACK for each in weights) < 2:
                return -EPSILON, split, -EPSILON
            return gain, split, gain / split if gain > -TIE and split > EPSILON else -EPSILON

        def merged(groups, i, j):
            groups = [*groups]
            groups[i], groups[j] = groups[i] + groups[j], groups[-1]
            return groups[:-1]

        def heavy(groups):
            return sum(sums(group).sum() >= self.least - SLACK for group in groups)

        current = scores([[value] for value in counts], searching=False)
        groups = listed = [[value] for value in counts if counts[value].sum() > 0.5 + SLACK]
        for i in range(len(listed)):
            label = int(np.argmax(sums(groups[i]) >= 0.1)) if i < len(groups) else 0
            j = i + 1
            while j < len(groups) and sums(groups[i]).sum() - sums(groups[i])[label] < 0.1:
                if sums(groups[j]).sum() - sums(groups[j])[label] < 0.1:
                    groups = merged(groups, i, j)
                else:
                    j += 1
        current = scores(groups) if len(groups) < len(listed) else current
        fair = current[0] / 2
        while len(groups) > 2:
            barred = (
                first_best(range(len(groups)), lambda i, g=groups: sums(g[i]).sum())
                if heavy(groups) < 3
                else None
            )
            best, pair = (-EPSILON, 0, 0), None
            for i, j in combinations(range(len(groups)), 2):
                own = scores(merged(groups, i, j))
                is_forced = pair is None and heavy(groups) < 2
                if barred not in (i, j) and (
                    own[2] >= best[2] - TIE or own[0] >= fair > best[0] or is_forced
                ):
                    best, pair = own, (i, j)
            if pair is None or (heavy(groups) >= 2 and best[2] < current[2] + 1e-5):
                break
            groups, current = merged(groups, *pair), best
        if current[2] <= TIE or heavy(groups) < 2:
            return None
        aside = [value for value in counts if [value] not in listed]
        return scores(groups, searching=False)[0], current[1], [*groups, aside]

    def divide(self, node, cases):
        feature, threshold = node["feature"], node["threshold"]
        groups = threshold if isinstance(threshold, list) else None
        parts = [[] for _ in groups or range(self.categories[feature] or 2)]
        unknown = [case for case in cases if math.isnan(case[0][feature])]
        for case in cases:
            if math.isnan(value := case[0][feature]):
                continue
            if groups:
                parts[[value in group for group in groups].index(True)].append(case)
            else:
                parts[int(value if threshold is None else value > threshold)].append(case)
        shares = [weight_of(part) / sum(map(weight_of, parts)) for part in parts]
        return [
            part and part + [(values, label, weight * share) for values, label, weight in unknown]
            for part, share in zip(parts, shares, strict=True)
        ]

    def grow(self, cases):
        leaf = {"counts": self.counts(cases)}
        leaf["errors"] = weight_of(cases) - max(leaf["counts"])
        if leaf["errors"] < 1e-12 or weight_of(cases) < 2 * self.least - SLACK:
            return leaf
        tests = {f: test for f in range(len(self.categories)) if (test := self.best_test(cases, f))}
        many = [count >= 0.3 * len(self.cases) for count in self.categories]
        gains = [tests[f][0] for f in tests if not many[f] or all(many) or self.grouping]
        least_gain = np.mean(gains or [math.inf]) - EPSILON
        allowed = [
            f
            for f, (gain, split, _) in tests.items()
            if self.by_gain or (gain >= least_gain and split > EPSILON)
        ]
        if not allowed:
            return leaf
        feature = first_best(allowed, lambda f: tests[f][0] / (1 if self.by_gain else tests[f][1]))
        node = leaf | {"feature": feature, "threshold": tests[feature][2]}
        node["children"] = [self.grow(part) for part in self.divide(node, cases)]
        node["errors"] = sum(child["errors"] for child in node["children"])
        return leaf if node["errors"] >= leaf["errors"] - EPSILON else node

    def estimate(self, node, cases):
        if not cases:
            return 0
        if "children" in node:
            return sum(map(self.estimate, node["children"], self.divide(node, cases)))
        errors = weight_of(cases) - max(self.counts(cases))
        return errors + added_errors(weight_of(cases), errors, self.confidence)

    def prune(self, node, cases, raising):
        leaf = {"counts": self.counts(cases)}
        if "children" not in node or not cases:
            return leaf
        parts = self.divide(node, cases)
        children = [
            self.prune(*pair, raising) for pair in zip(node["children"], parts, strict=True)
        ]
        node = node | leaf | {"children": children}
        largest = first_best(
            range(len(parts))[::-1], lambda i: weight_of(parts[i]) / weight_of(cases)
        )
        as_leaf, as_is = self.estimate(leaf, cases), self.estimate(node, cases)
        raised = self.estimate(children[largest], cases) if raising else math.inf
        if as_leaf <= min(raised, as_is) + 0.1:
            return leaf
        return self.prune(children[largest], cases, raising) if raised <= as_is + 0.1 else node


def first_best(items, key):
    best = items[0]
    for item in items:
        best = item if key(item) > key(best) + TIE else best
    return best


def classify(node, values, parent=None):
    if "children" not in node:
        counts = node["counts"] if sum(node["counts"]) else parent["counts"]
        return np.array(counts) / sum(counts)
    value = values[node["feature"]]
    if math.isnan(value):
        shared = [
            sum(child["counts"]) * classify(child, values, node) for child in node["children"]
        ]
        return sum(shared) / sum(node["counts"])
    branch = value if node["threshold"] is None else value > node["threshold"]
    return classify(node["children"][int(branch)], values, node)


def level_by_level(root):
    nodes = [root]
    for node in nodes:
        nodes += [child for child in node.get("children", ()) if sum(child["counts"])]
    return nodes
