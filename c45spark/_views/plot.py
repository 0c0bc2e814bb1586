"""The pruning path as a chart."""

from typing import TYPE_CHECKING

import pandas as pd

from .._errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_path(path: pd.DataFrame, leaves: int) -> "Figure":
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError:
        raise InputError(
            "The plot needs matplotlib. Install it with: pip install matplotlib"
        ) from None
    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    for column, name in (("heldOutError", "held-out error"), ("impurity", "training impurity")):
        if column in path:
            axes.plot(path["leaves"], path[column], drawstyle="steps-pre", label=name)
    axes.axvline(leaves, color="grey", linestyle=":", label="this tree")
    axes.set(xscale="log", xlabel="leaves", ylabel="error")
    axes.legend()
    pyplot.close(figure)  # or a notebook would show it twice
    return figure
