"""Fitted boosted trees, or a fitted forest."""

from collections.abc import Callable
from typing import NoReturn

from .._errors import InputError
from .._model.fitted_ensemble import FittedEnsemble
from .keywords import ClassificationTreeKeywords
from .model import FittedClassifier
from .params import BOOSTING_PARAMS, FOREST_PARAMS
from .tree_models import TreeClassificationModel


def _only_for_one_tree(
    name: str, other: str = "importances() and contributions()"
) -> Callable[..., NoReturn]:
    def refuse(self: object, *arguments: object, **keywords: object) -> NoReturn:
        raise InputError(
            f"An ensemble has no {name}, since each of its trees has its own. Use "
            f"model.trees[i].{name} for one tree, or {other} for the whole."
        )

    refuse.__doc__ = f"Refuses. Use trees[i].{name}."
    return refuse


class EnsembleModel(ClassificationTreeKeywords, FittedClassifier):
    """Trees that vote with their probabilities. Boosting and the forest fit it.

    >>> forest.trees[0].toText(maxDepth=2)
    """

    _declared = BOOSTING_PARAMS | FOREST_PARAMS
    _fitted: FittedEnsemble

    segments = _only_for_one_tree("segments", "evaluate(table).reliability")
    prune = _only_for_one_tree("prune", "a new fit with maxLeaves")
    candidates = _only_for_one_tree("candidates", "rankFeatures")
    split = _only_for_one_tree("split", "refit")
    grow = _only_for_one_tree("grow", "refit")
    rules = _only_for_one_tree("rules")
    nodes = _only_for_one_tree("nodes")
    plot = _only_for_one_tree("plot")
    toText = _only_for_one_tree("toText")
    toDot = _only_for_one_tree("toDot")
    toSVG = _only_for_one_tree("toSVG")
    pruningPath = _only_for_one_tree("pruningPath")
    plotPruningPath = _only_for_one_tree("plotPruningPath")

    @property
    def trees(self) -> list[TreeClassificationModel]:
        """Each tree as a model of its own, without the ensemble's calibration."""
        models = []
        for fitted in self._fitted.members:
            model = self._copyValues(TreeClassificationModel())
            model._become(fitted)
            models.append(model)
        return models

    @property
    def treeWeights(self) -> list[float]:
        """The weight of each tree's vote."""
        return list(self._fitted.tree_weights.tolist())

    @property
    def numLeaves(self) -> int:
        """Of all trees together."""
        return self._fitted.leaf_count

    @property
    def numNodes(self) -> int:
        """Of all trees together."""
        return sum(len(tree.nodes) for tree in self._fitted.trees)

    totalNumNodes = numNodes

    @property
    def depth(self) -> int:
        """The most tests on a path of any tree."""
        return max(int(tree.nodes["depth"].max()) for tree in self._fitted.trees)

    @property
    def outOfBagError(self) -> float | None:
        """A forest's error where each training row is judged by the trees that did not see it."""
        return self._fitted.out_of_bag_error

    @property
    def heldOutErrors(self) -> list[float]:
        """Boosting's error on the held-out rows after each trial, if rows were held out."""
        return list(self._fitted.held_out_errors)

    @property
    def toDebugString(self) -> str:
        """Every tree as text, under a line that gives the model's size."""
        trees = enumerate(zip(self.trees, self.treeWeights, strict=True))
        texts = (
            f"Tree {number} (weight {weight:.3g}):\n{tree.toText()}"
            for number, (tree, weight) in trees
        )
        return "\n".join([repr(self), *texts])

    def _apply(self, name: str, value: object) -> bool:
        refuse_leaf_output(name, value)
        return super()._apply(name, value)


def refuse_leaf_output(name: str, value: object) -> None:
    if name in ("leafCol", "pathCol") and value:
        raise InputError(
            f"An ensemble has no {name}, since a row has a leaf in each tree. Use reasonsCol, "
            f"or set {name} on model.trees[i]."
        )
