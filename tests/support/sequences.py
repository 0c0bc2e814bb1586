"""Random tables, learners and sequences of edits, all from one seed."""

import pickle
from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import c45spark
from c45spark import Dataset, InputError

GRADES = list("ABCDE")
FEATURES = ["x", "count", "kind", "shop", "grade", "flag"]
COLUMNS = [*FEATURES, "extra"]  # Only an edit makes the last a feature.
TREES = ["C45Classifier"] * 4 + ["CompactTreeClassifier", "CARTClassifier", "ID3Classifier"]
REGRESSORS = ["CompactTreeRegressor", "CARTRegressor"]
OTHERS = ["C45RuleClassifier", "BoostedC45Classifier", "C45ForestClassifier"]
# What a random edit may rightly be refused for. Any other error fails the test.
WEIGHTS, COUNTS = {"weightCol": "weight"}, {"countCol": "n"}
REFUSALS = (
    "leaves no row on one side",
    "has no best test",
    "No row of the table",
    "monotone constraint",
    "monotone needs two classes",
    "has no category",
    "is pooled",
    "missing must be",
    "needs as many branches",
    "no feature of the Dataset",
    "cannot calibrate",
    "would undo the calibration",
)


def check_what_a_person_chose(before, after, named):
    """Growth leaves a cut alone, and adds no test of a feature that is excluded at or above it."""
    excluded = {-1: set()}
    for node in after.itertuples():
        excluded[node.id] = excluded[node.parent] | set(node.excluded or ())
        if node.id >= len(before) or before.feature[node.id] is None:
            assert node.feature not in excluded[node.id]
    cuts = before[before.forced & before.feature.isna() & before.excluded.isna()]
    assert after.feature[cuts.id[cuts.id != named]].isna().all()


class State(NamedTuple):
    model: Any
    counted: pd.DataFrame  # The rows that its counts are of.
    steps: tuple[str, ...]


class Sequence:
    def __init__(self, seed, folder):
        self._random, self._folder = np.random.default_rng(seed), folder
        self.learner = self._choice(TREES + REGRESSORS + OTHERS)
        self.is_regression, self._is_tree = self.learner in REGRESSORS, self.learner not in OTHERS
        self._class_count, self._gaps = self._choice([2, 2, 3]), self._choice([0, 0.05, 0.3])
        self._effects = self._random.normal(size=6) * self._random.integers(0, 2, 6)
        self._roles = self._choice([{}] * 6 + [WEIGHTS, COUNTS, WEIGHTS | COUNTS])

    def states(self, length):
        """After the fit, and after each edit that is not refused."""
        rows, params = self.table(self._choice([30, 100, 200, 400])), self._params()
        model = getattr(c45spark, self.learner)(**params).fit(rows)
        state = State(model, rows, (f"{self.learner}({params})",))
        yield state
        edits = [self._refit, self._refit, self._save_and_load, self._set_param]
        edits += [] if self.is_regression else [self._calibrate]
        edits += [self._split, self._split, self._prune, self._grow, self._grow] * self._is_tree
        for _ in range(length):
            try:
                model, rows, step = self._choice(edits)(state.model)
            except InputError as error:
                if not any(words in str(error) for words in REFUSALS):
                    raise
                continue
            state = State(model, state.counted if rows is None else rows, (*state.steps, step))
            yield state

    def table(self, size, is_new=False):
        """Few values and much noise, so that counts tie. A new table may have new values."""
        random = self._random
        kinds, shops = random.integers(0, 4 + is_new * self._chance(0.5), size), self._shops(size)
        grades, flags = random.integers(0, 5, size), random.random(size) < 0.4
        x, counts = random.normal(size=size).round(1), random.poisson(2, size)
        signs = np.array([x, counts - 2, kinds % 2, shops % 3 - 1, grades - 2, flags])
        score = self._effects @ signs + x * (kinds == 1) + random.normal(0, 1.5, size)
        table = pd.DataFrame(
            {
                "x": x,
                "count": counts.astype(float),
                "kind": np.array(["car", "home", "it's", "study", "boat"])[kinds],
                "shop": [f"s{shop + 2 * is_new}" for shop in shops],
                "grade": np.array(GRADES)[grades],
                "flag": pd.array(flags, "boolean"),
            }
        )
        table["extra"] = (counts + grades) % 4 / 1
        table = table.mask(random.random(table.shape) < self._gaps)
        table["weight"], table["n"] = random.integers(1, 4, (2, size))
        if self.is_regression:
            return table.assign(label=score.round())
        cuts = np.quantile(score, np.arange(1, self._class_count) / self._class_count)
        labels = np.array(["no", "yes", "late"])[np.digitize(score, cuts)]
        if is_new and self._chance(0.1):
            labels = np.where(random.random(size) < 0.2, "fraud", labels)
        return table.assign(label=labels)

    def _shops(self, size):
        return self._random.geometric(0.25, size).clip(max=12)

    def _params(self):
        params = {"featureCols": FEATURES, **self._roles}
        options = {
            "categoricalSplit": ["multiway", "binary"] + ["subset"] * (not self.is_regression),
            "minCategoryWeight": [8],
            "thresholdStyle": ["observed", "midpoint", "round"],
            "minInstancesPerNode": [1, 5],
        }
        if self.learner != "C45RuleClassifier":
            options |= {
                "missing": ["fractional", "learned"],
                "orderedCols": [{"grade": GRADES}],
                "localRows": [0, 60],
                "maxBins": [8],
                "shrinkage": [5],
            }
        if self._is_tree:
            options["pruning"] = ["none"] if self.is_regression else ["none", "pessimistic", "pep"]
        if self.learner == "C45ForestClassifier":
            params |= {"numTrees": 3, "maxDepth": 5}
            options["pruning"] = ["pessimistic"]
        if self.learner == "BoostedC45Classifier":
            params["trials"] = 3
        params |= {name: self._choice(own) for name, own in options.items() if self._chance(0.3)}
        if self.learner.startswith("Compact") and self._class_count == 2 and self._chance(0.3):
            params |= {"monotone": {"x": 1}, "categoricalSplit": None, "missing": None}
            params |= {} if self.is_regression else {"positiveClass": "yes"}
        return params

    def _new_rows(self):
        return self.table(self._choice([10, 60, 200]), is_new=self._chance(0.6))

    def _given(self, rows, model):
        """The table itself, or now and then a Dataset of it."""
        if not self._chance(0.2):
            return nullcontext(rows)
        names = ("featureCols", *self._roles, "orderedCols", "minCategoryWeight", "maxBins")
        params = {name: model.getOrDefault(name) for name in names if model.hasParam(name)}
        return Dataset(rows, **params)

    def _refit(self, model):
        rows = self._new_rows()
        with self._given(rows, model) as table:
            return model.refit(table), rows, f"refit on {len(rows)}"

    def _split(self, model):
        rows, node, feature = self._new_rows(), self._node(model), self._choice(COLUMNS)
        tested = model.nodes().feature[node]
        if keeps := tested is not None and self._chance(0.5):
            feature = tested
        test = {"missing": self._choice([None, None, 0, 1])}
        if feature in ("x", "count") and self._chance(0.6):
            test["at"] = self._choice([-0.5, 0, 1, 1.25, [0, 1], [-0.5, 0.5, 2]])
        elif feature in ("kind", "grade") and self._chance(0.6):
            first, second, third = self._random.permutation(
                GRADES if feature == "grade" else ["car", "home", "study"]
            )[:3].tolist()
            test["groups"] = self._choice([[[first]], [[first], [second, third]]])
        elif feature == "extra" and self._chance(0.6):
            test["at"] = 1
        if keeps:
            test["keep"] = True
        with self._given(rows, model) as table:
            return model.split(node, table, feature, **test), rows, f"split {node} {feature} {test}"

    def _grow(self, model):
        rows, node = self._new_rows(), self._choice([None, self._node(model)])
        params = {"maxLeaves": model.numLeaves + 5} if self._chance(0.5) else {}
        if self._chance(0.4):
            params["excludeCols"] = self._choice([[], ["x"], ["kind", "grade"]])
        with self._given(rows, model) as table:
            grown = model.grow(table, node, **params)
        check_what_a_person_chose(model.nodes(), grown.nodes(), node or 0)
        return grown, rows, f"grow {node} {params}"

    def _prune(self, model):
        limits = [{"node": self._node(model)}, {"maxLeaves": max(1, model.numLeaves // 2)}]
        limit = self._choice([*limits, {"ccpAlpha": 0.01}])
        return model.prune(**limit), None, f"prune {limit}"

    def _calibrate(self, model):
        return model.calibrate(self.table(300)), None, "calibrate"

    def _set_param(self, model):
        params = [{"displayNames": {"x": "X"}}]
        if not self.is_regression:
            count, random = model.numClasses, self._random
            costs = random.integers(1, 4, (count, count)) * (1 - np.eye(count))
            params = [
                {"smoothing": 1},
                {"costMatrix": None, "thresholds": random.integers(1, 4, count).tolist()},
                {"thresholds": None, "costMatrix": costs.tolist()},
            ]
        chosen = self._choice(params)
        return model.copy().setParams(**chosen), None, f"set {chosen}"

    def _save_and_load(self, model):
        model.write().overwrite().save(str(self._folder))
        loaded = pickle.loads(pickle.dumps(c45spark.load(self._folder)))
        assert (loaded.toJSON(), loaded.explainParams()) == (model.toJSON(), model.explainParams())
        return loaded, None, "save and load"

    def _node(self, model):
        """Mostly near the top, where rows arrive."""
        return int(min(self._random.geometric(0.3) - 1, model.numNodes - 1))

    def _choice(self, options):
        return options[self._random.integers(len(options))]

    def _chance(self, share):
        return bool(self._random.random() < share)
