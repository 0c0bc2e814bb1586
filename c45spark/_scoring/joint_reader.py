"""Reading what several models need of a table in one pass."""

from dataclasses import replace

from .._data.blocks import Cells, Layout
from .._data.roles import GROUP
from .._errors import InputError
from .._schema.columns import NUMBER, Column
from .encoding import ScoringEncoder


class JointReader:
    """The encoders must agree on the label and the weights. `group` names a column of numbers."""

    def __init__(self, encoders: list[ScoringEncoder], group: str | None = None) -> None:
        # In a layout, the slots of a vector come before any plain column.
        self._order = sorted(encoders, key=lambda each: not each.layout.schema.vector)
        features = [column for each in self._order for column in each.layout.schema.features]
        first = self._order[0].layout
        vectors = (each.layout.schema.vector for each in encoders)
        names = sorted({name.lower() for name in vectors if name})
        if len(names) > 1:
            raise InputError(
                f"The models read the vectors {names[0]!r} and {names[1]!r}, so they cannot be "
                "compared. Give both the same featuresCol."
            )
        self.layout = Layout(
            replace(first.schema, features=tuple(features)),
            has_label=first.has_label,
            roles={**first.roles, GROUP: Column(group, NUMBER, "double")} if group else first.roles,
        )

    def cells_of(self, encoder: ScoringEncoder, cells: Cells) -> Cells:
        """Its features then come first, and the label is still last."""
        before = self._order[: self._order.index(encoder)]
        skipped = [column for each in before for column in each.layout.schema.features]
        texts = sum(column.is_categorical for column in skipped)
        numbers = len(skipped) - texts
        return cells._replace(numbers=cells.numbers[numbers:], texts=cells.texts[texts:])
