"""What a format can hold. A model that it cannot is refused before any work is done."""

from .._errors import InputError
from .._model.description import Description


def require_plain_columns(description: Description, format_name: str) -> None:
    if description.schema.vector:
        raise InputError(
            f"{format_name} cannot read an MLlib vector. Train on the raw columns in place of "
            "featuresCol."
        )


def require_size(description: Description, format_name: str, leaves: int, estimates: int) -> None:
    """The limits are on the leaves, and on the leaves times the classes."""
    own = description.leaf_count
    own_estimates = own * len(description.estimate_names)
    if own > leaves or own_estimates > estimates:
        raise InputError(
            f"The model is too large for {format_name}: it has {own:,} leaves with "
            f"{own_estimates:,} estimates, and the limits are {leaves:,} and {estimates:,}. Train "
            "with maxLeaves or fewer trees, cut one tree back with prune, or use transform."
        )
