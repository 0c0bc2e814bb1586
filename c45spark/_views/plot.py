"""The pruning path as a chart."""

from types import ModuleType
from typing import TYPE_CHECKING, cast

import pandas as pd

from .._errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def pyplot_or_advice() -> ModuleType:
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError:
        raise InputError(
            "The plot needs matplotlib. Install it with: pip install matplotlib"
        ) from None
    return pyplot


def plot_path(path: pd.DataFrame, leaves: int) -> "Figure":
    pyplot = pyplot_or_advice()
    curves = {"heldOutError": "held-out error", "impurity": "training impurity"}
    curves = {column: name for column, name in curves.items() if column in path}
    # An error and an impurity have different units, so each has a panel of its own.
    figure, panels = pyplot.subplots(
        len(curves),
        figsize=(6.4, 1.2 + 2.4 * len(curves)),
        sharex=True,
        squeeze=False,
        layout="constrained",
    )
    for axes, (column, name) in zip(panels.flat, curves.items(), strict=True):
        axes.plot(path["leaves"], path[column], drawstyle="steps-pre", label=name)
        axes.axvline(leaves, color="grey", linestyle=":", label="this tree")
        axes.set(xscale="log", ylabel=name)
    panels[-1, 0].set(xlabel="leaves")
    panels[0, 0].legend()
    pyplot.close(figure)  # or a notebook would show it twice
    return cast("Figure", figure)
