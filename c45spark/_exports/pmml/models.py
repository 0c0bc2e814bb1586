"""An ensemble, or a tree that shares rows, as a chain of models: the vote, then the answer.

Evaluators break a tie of votes each in their own way, so the decision is spelled out.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..._model.calibration import Calibration
from ..._model.description import Description
from ..._targets.target import Decision
from .expressions import apply, computed, element, field, figure
from .fields import own_prefix
from .sharing import SharingTree, average, estimate_figures, flag_model, repeating, shared_flags
from .trees import LeafIds, TreeNodes, function_name, mining_schema, tree_model


class Chain:
    def __init__(self, description: Description) -> None:
        self._description, self._schema, votes = description, description.schema, description.votes
        self._shares = votes.shares.tolist() if votes else [1.0]
        self._calibration = votes.calibration if votes else None
        self._prefix, self._count = own_prefix(self._schema), len(description.estimate_names)
        self._has_classes, self._flags = (
            bool(description.target.decision),
            shared_flags(description),
        )
        self._columns = [self._schema.features[feature].name for feature in description.inputs]
        self._inputs = [*self._columns, *self._flags.values()]
        self.leaf = f"{self._prefix}leaf"
        self.estimates = self._names("probability" if self._has_classes else "vote")

    def model(self, output: Element) -> Element:
        """`output` may read the fields that `estimates` name, and in a single tree `leaf`."""
        models = [flag_model(self._description, *each) for each in self._flags.items()]
        models += self._vote()
        results = list(self.estimates)
        if not self._description.votes:
            models.append(self._leaf_model())
            results.append(self.leaf)
        if self._has_classes:
            models.append(self._decision(results, output))
        else:
            models.append(repeating(self.estimates, (), self._mining_schema(results), output))
        segments = (element("Segment", element("True"), each) for each in models)
        return element(
            "MiningModel",
            self._mining_schema(self._columns),
            element("Segmentation", *segments, multipleModelMethod="modelChain"),
            functionName=function_name(self._has_classes),
        )

    def _names(self, kind: str) -> list[str]:
        return [f"{self._prefix}{kind}{label}" for label in range(self._count)]

    def _mining_schema(self, inputs: list[str]) -> Element:
        return mining_schema(inputs, self._schema.label.name)

    def _leaf_model(self) -> Element:
        """An average has no nodes, so a tree of its own tells the leaf."""
        root = LeafIds(self._description, self._description.trees[0]).root()
        output = element("Output", figure(self.leaf, feature="predictedValue"))
        return tree_model(root, mining_schema(self._inputs), output, has_classes=False)

    def _vote(self) -> Iterator[Element]:
        """The pieces of any tall trees, and then the average of all trees."""
        inputs, segments = set(self._columns), []
        for number, tree in enumerate(self._description.trees):
            if tree.branches.shares_rows:
                sharing = SharingTree(self._description, tree, f"{self._prefix}piece{number}_")
                yield from sharing.pieces
                model = sharing.root.model
                inputs |= sharing.root.inputs
            else:
                root = TreeNodes(self._description, tree).root()
                model = tree_model(root, self._mining_schema(self._columns))
            segments.append(element("Segment", element("True"), model, weight=self._shares[number]))
        figures = estimate_figures(self._names("vote"), self._schema.classes)
        output = element("Output", *figures, *(self._figures() if self._has_classes else ()))
        header = self._mining_schema(sorted(inputs)), output
        yield average(segments, *header, has_classes=self._has_classes)

    def _figures(self) -> Iterator[Element]:
        """Each class's probability and merit, and by how much that merit is enough."""
        probabilities = list(map(field, self._names("vote")))
        if self._calibration:
            yield from self._rates(self._calibration)
            probabilities = self._shares_of_rates()
        yield from map(computed, self._names("probability"), probabilities)
        yield from map(computed, self._names("merit"), self._merits())
        best = apply("max", *map(field, self._names("merit")))
        yield computed(f"{self._prefix}enough", apply("-", best, Decision.tie))
        for name, merit in zip(self._names("lead"), self._names("merit"), strict=True):
            yield computed(name, apply("-", field(merit), field(f"{self._prefix}enough")))

    def _rates(self, calibration: Calibration) -> Iterator[Element]:
        for name, vote, scores, rates in zip(
            self._names("rate"), self._names("vote"), *calibration, strict=True
        ):
            points = (
                element("LinearNorm", orig=score, norm=rate)
                for score, rate in zip(scores, rates, strict=True)
            )
            yield computed(
                name, element("NormContinuous", *points, field=vote, outliers="asExtremeValues")
            )

    def _shares_of_rates(self) -> list[Element]:
        names = self._names("rate")
        if self._count == 2:
            return [apply("-", 1, field(names[1])), field(names[1])]
        return [apply("/", field(name), apply("sum", *map(field, names))) for name in names]

    def _merits(self) -> Iterator[Element]:
        decision, names = self._description.target.decision, self._names("probability")
        matrix = decision.merits if decision else None
        if matrix is None:
            yield from map(field, names)
            return
        for column in matrix.T.tolist():
            terms = (
                apply("*", field(name), merit)
                for name, merit in zip(names, column, strict=True)
                if merit
            )
            yield apply("sum", 0, *terms)

    def _decision(self, results: list[str], output: Element) -> Element:
        """The first class whose merit is enough."""
        leads = self._names("lead")
        choices = (
            element(
                "Node",
                element("SimplePredicate", field=lead, operator="greaterOrEqual", value=0),
                score=value,
            )
            for lead, value in zip(leads, self._schema.classes, strict=True)
        )
        header = self._mining_schema([*leads, *results]), output
        return tree_model(element("Node", element("True"), *choices), *header)
